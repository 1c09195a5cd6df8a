//! The signals that are sampled.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use spectile::{Complex, Model, Peak};

/// Tones of random frequency and phase, with amplitudes from 0.5 to 1, in white noise.
#[derive(Clone, Copy)]
pub struct Tones {
    pub len: usize,
    pub count: usize,
    pub on_bins: bool,
    /// The power of all the tones over that of the noise. With no tones, the noise has unit power.
    pub snr_db: f64,
}

impl Tones {
    fn model(&self, random: &mut SmallRng, complex: bool) -> Model {
        let tone = |_| {
            let bin = random.random_range(0.01..0.49) * self.len as f64 * if complex { 2.0 } else { 1.0 };
            Peak {
                frequency: if self.on_bins { bin.round() } else { bin } / self.len as f64,
                amplitude: random.random_range(0.5..1.0),
                phase: random.random_range(0.0..TAU),
                snr_db: self.snr_db,
            }
        };
        let tones: Vec<_> = (0..self.count).map(tone).collect();
        if complex { Model::complex(self.len, 1.0) } else { Model::real(self.len, 1.0) }.with_peaks(&tones)
    }

    fn add_noise(&self, model: &Model, random: &mut SmallRng, values: &mut [f32]) {
        let power: f64 = model.tones.iter().map(|tone| tone.amplitude.powi(2)).sum();
        let power = if self.count == 0 { 1.0 } else { power * 0.1_f64.powf(self.snr_db / 10.0) };
        let deviation = (power / 2.0).sqrt() as f32;
        if deviation > 0.0 {
            values.iter_mut().for_each(|value| *value += deviation * random.sample::<f32, _>(StandardNormal));
        }
    }

    pub fn complex(&self, seed: u64) -> Vec<Complex<f32>> {
        let random = &mut SmallRng::seed_from_u64(seed);
        let model = self.model(random, true);
        let mut samples = model.rebuild().expect("samples");
        self.add_noise(&model, random, bytemuck::cast_slice_mut(&mut samples));
        samples
    }

    pub fn real(&self, seed: u64) -> Vec<f32> {
        let random = &mut SmallRng::seed_from_u64(seed);
        let model = self.model(random, false);
        let mut samples = model.rebuild().expect("samples");
        self.add_noise(&model, random, &mut samples);
        samples
    }
}
