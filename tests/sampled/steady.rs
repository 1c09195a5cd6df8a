//! Steady signals whose samples and spectrum are known without making the whole of either.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};
use std::sync::{Arc, LazyLock, Mutex};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use spectile::sampling::{COLUMNS, Gather, Lattice};
use spectile::{Complex, Error, Real};

pub type Number = Complex<f64>;

/// `value·e^(2πi·position·t/n)`, or its real part.
#[derive(Clone, Copy, Debug)]
pub struct Tone {
    pub position: f64,
    pub value: Number,
}

pub fn tone(position: f64, amplitude: f64, phase: f64) -> Tone {
    Tone { position, value: Number::from_polar(amplitude, phase) }
}

pub fn dft(samples: impl IntoIterator<Item = Number>) -> Vec<Number> {
    let mut values: Vec<_> = samples.into_iter().collect();
    rustfft::FftPlanner::new().plan_fft_forward(values.len()).process(&mut values);
    values
}

/// White noise of unit power, and its DFT.
struct Noise {
    samples: Vec<Number>,
    spectrum: Vec<Number>,
}

fn noise(len: usize, complex: bool) -> Arc<Noise> {
    type Records = HashMap<(usize, bool), Arc<Noise>>;
    static RECORDS: LazyLock<Mutex<Records>> = LazyLock::new(Mutex::default);
    let make = || {
        let mut random = SmallRng::seed_from_u64(len as u64);
        let mut draw = || random.sample::<f64, _>(StandardNormal);
        let sample = |_| if complex { Number::new(draw(), draw()) * 0.5_f64.sqrt() } else { draw().into() };
        let samples: Vec<_> = (0..len).map(sample).collect();
        Arc::new(Noise { spectrum: dft(samples.iter().copied()), samples })
    };
    Arc::clone(RECORDS.lock().unwrap().entry((len, complex)).or_insert_with(make))
}

#[derive(Clone)]
pub struct Steady {
    pub len: usize,
    pub complex: bool,
    pub tones: Vec<Tone>,
    /// A record of noise, its scale, and how far it is rotated.
    noise: Option<(Arc<Noise>, f64, usize)>,
}

impl Steady {
    pub fn new(len: usize, complex: bool, tones: Vec<Tone>) -> Self {
        Self { len, complex, tones, noise: None }
    }

    /// Adds noise that is `snr_db` below all the tones together.
    pub fn with_noise(self, snr_db: f64, rotation: usize) -> Self {
        let power: f64 = self.tones.iter().map(|tone| tone.value.norm_sqr()).sum();
        let power = if self.tones.is_empty() { 1.0 } else { power * if self.complex { 1.0 } else { 0.5 } };
        let scale = (power * 0.1_f64.powf(snr_db / 10.0)).sqrt();
        Self { noise: Some((noise(self.len, self.complex), scale, rotation % self.len)), ..self }
    }

    fn turn(&self, position: f64, time: usize) -> Number {
        let whole = position.floor() as i128 * time as i128 % self.len as i128;
        Number::cis(TAU * (whole as f64 + (position - position.floor()) * time as f64) / self.len as f64)
    }

    /// The samples at `starts[column] + row·stride`, row by row.
    fn pick(&self, rows: usize, stride: usize, starts: &[usize]) -> Vec<Number> {
        let mut values = vec![Number::ZERO; rows * starts.len()];
        for tone in &self.tones {
            let across: Vec<_> = starts.iter().map(|&start| self.turn(tone.position, start)).collect();
            let (mut down, step) = (tone.value, self.turn(tone.position, stride));
            for row in values.chunks_exact_mut(starts.len()) {
                row.iter_mut().zip(&across).for_each(|(value, across)| *value += down * across);
                down *= step;
            }
        }
        for (at, value) in values.iter_mut().enumerate() {
            value.im *= f64::from(self.complex);
            if let Some((noise, scale, rotation)) = &self.noise {
                let time = starts[at % starts.len()] + at / starts.len() * stride;
                *value += noise.samples[(time + rotation) % self.len] * scale;
            }
        }
        values
    }

    pub fn samples(&self) -> Vec<Number> {
        let mut samples = self.pick(self.len.div_ceil(512), 512, &Vec::from_iter(0..512));
        samples.truncate(self.len);
        samples
    }

    pub fn real_samples(&self) -> Vec<f32> {
        self.samples().iter().map(|sample| sample.re as f32).collect()
    }

    /// One bin of its DFT, from the sum of a geometric series.
    pub fn bin(&self, index: usize) -> Number {
        let len = self.len as f64;
        let series = |apart: f64| {
            let apart = apart - (apart / len).round() * len;
            match apart - apart.round() {
                _ if apart == 0.0 => Number::from(len),
                rest => Number::cis(PI * (rest - apart / len)) * (PI * rest).sin() / (PI * apart / len).sin(),
            }
        };
        let part = |tone: &Tone| match self.complex {
            true => tone.value * series(tone.position - index as f64),
            false => {
                0.5 * (tone.value * series(tone.position - index as f64)
                    + tone.value.conj() * series(-tone.position - index as f64))
            }
        };
        let noise = self.noise.as_ref().map(|(noise, scale, rotation)| {
            noise.spectrum[index] * self.turn(index as f64, *rotation) * scale
        });
        self.tones.iter().map(part).sum::<Number>() + noise.unwrap_or_default()
    }
}

impl<T: Real> Gather<T> for &Steady {
    fn gather(&mut self, lattice: &Lattice, out: &mut [T]) -> Result<(), Error> {
        assert!(lattice.starts.iter().all(|start| start + (lattice.rows - 1) * lattice.stride < self.len));
        let values = self.pick(lattice.rows, lattice.stride, &lattice.starts);
        let parts = values.chunks(COLUMNS).flat_map(|row| {
            row.iter().map(|value| value.re).chain(row.iter().map(|value| value.im).filter(|_| self.complex))
        });
        out.iter_mut().zip(parts).for_each(|(out, part)| *out = T::from(part).unwrap());
        Ok(())
    }
}

#[test]
fn the_closed_form_is_the_dft_of_the_samples() {
    for complex in [false, true] {
        let signal = Steady::new(1001, complex, vec![tone(3.0, 1.0, 0.3), tone(417.25, 0.5, -2.0)])
            .with_noise(10.0, 77);
        for (index, bin) in dft(signal.samples()).into_iter().enumerate() {
            assert!((bin - signal.bin(index)).norm() < 1e-9, "{index}");
        }
    }
}
