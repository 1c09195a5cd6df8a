//! Writes `pump.wav`, the synthetic recording that the README uses, to the current folder.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// The shaft, its second harmonic, mains hum, the vanes, and a faint bearing fault: Hz and amplitude.
const TONES: [(f64, f64); 5] = [(24.7, 0.4), (49.4, 0.15), (60.0, 0.02), (172.9, 0.25), (1243.3, 0.004)];
const RATE: u32 = 8000;

fn main() -> Result<(), hound::Error> {
    let format = hound::WavSpec {
        channels: 1,
        sample_rate: RATE,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut file = hound::WavWriter::create("pump.wav", format)?;
    let mut random = SmallRng::seed_from_u64(1);
    for sample in 0..4 * RATE {
        let seconds = f64::from(sample) / f64::from(RATE);
        let tones: f64 = TONES.iter().map(|(hz, amplitude)| amplitude * (TAU * hz * seconds).cos()).sum();
        file.write_sample((32768.0 * (tones + random.random_range(-0.02..0.02))).round() as i16)?;
    }
    file.finalize()
}
