//! The signals that are timed.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use spectile::Complex;

use super::vector::Value;

/// Tones of random frequency and phase, with amplitudes from 0.5 to 1, in white noise of the same
/// total power. With no tones it is noise alone.
#[derive(Clone, Copy)]
pub struct Tones {
    pub len: usize,
    pub complex: bool,
    pub count: usize,
    pub on_grid: bool,
}

impl Tones {
    /// Interleaved if complex.
    pub fn values<T: Value>(&self) -> Vec<T> {
        const BLOCK: usize = 1024;
        let mut random = SmallRng::seed_from_u64((self.len + self.count) as u64);
        let mut samples = vec![Complex::<f64>::ZERO; self.len];
        let mut power = if self.count == 0 { 1.0 } else { 0.0 };
        for _ in 0..self.count {
            let bin =
                random.random_range(0.01..0.49) * self.len as f64 * if self.complex { 2.0 } else { 1.0 };
            let step = TAU * if self.on_grid { bin.round() } else { bin } / self.len as f64;
            let start = Complex::from_polar(random.random_range(0.5..1.0), random.random_range(0.0..TAU));
            power += start.norm_sqr();
            let within: Vec<_> = (0..BLOCK).map(|t| Complex::cis(step * t as f64)).collect();
            for (block, samples) in samples.chunks_mut(BLOCK).enumerate() {
                let first = start * Complex::cis(step * (block * BLOCK) as f64);
                samples.iter_mut().zip(&within).for_each(|(sample, turn)| *sample += first * turn);
            }
        }
        let deviation = (power / 2.0_f64).sqrt();
        let parts = samples
            .iter()
            .flat_map(|sample| [sample.re, sample.im].into_iter().take(1 + usize::from(self.complex)));
        parts.map(|part| T::cast(part + deviation * random.sample::<f64, _>(StandardNormal))).collect()
    }
}

/// The first channel of a PCM WAV file, scaled to ±1.
pub fn wav_channel(path: &std::path::Path) -> Vec<f32> {
    let mut reader = hound::WavReader::open(path).expect("a WAV file");
    let (channels, scale) =
        (reader.spec().channels, 0.5_f32.powi(i32::from(reader.spec().bits_per_sample) - 1));
    reader
        .samples::<i32>()
        .step_by(channels.into())
        .map(|sample| sample.expect("a sample") as f32 * scale)
        .collect()
}
