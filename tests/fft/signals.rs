//! Test signals, made in f64 and then rounded to each sample type.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use spectile::{Complex, Sample};

pub type C64 = Complex<f64>;

/// A sample type, to and from f64. A real one takes the real part.
pub trait TestSample: Sample + std::fmt::Debug {
    const IS_COMPLEX: bool;
    fn round(value: C64) -> Self;
    fn exact(self) -> C64;
}

macro_rules! test_samples {
    ($($part:ty: $round:expr),*) => {$(
        impl TestSample for $part {
            const IS_COMPLEX: bool = false;
            fn round(value: C64) -> Self {
                $round(value.re) as $part
            }
            fn exact(self) -> C64 {
                f64::from(self).into()
            }
        }
        impl TestSample for Complex<$part> {
            const IS_COMPLEX: bool = true;
            fn round(value: C64) -> Self {
                Complex::new($round(value.re) as $part, $round(value.im) as $part)
            }
            fn exact(self) -> C64 {
                Complex::new(self.re.into(), self.im.into())
            }
        }
    )*};
}
test_samples!(f32: f64::from, f64: f64::from, i8: f64::round, u8: f64::round, i16: f64::round, u16: f64::round, i32: f64::round);

/// A tone's frequency in cycles per signal, its amplitude and its phase.
pub type Tone = (f64, f64, f64);

#[derive(Clone)]
pub struct Signal(pub Vec<C64>);

impl Signal {
    pub fn from_fn(len: usize, sample: impl FnMut(usize) -> C64) -> Self {
        Self((0..len).map(sample).collect())
    }

    pub fn tones(len: usize, tones: &[Tone]) -> Self {
        const BLOCK: usize = 256;
        let mut samples = vec![C64::ZERO; len];
        for &(cycles, amplitude, phase) in tones {
            // Whole turns are dropped exactly, so that long signals keep every digit.
            let turn = |t: usize| {
                let whole = (cycles.floor() * t as f64).rem_euclid(len as f64);
                C64::cis(TAU * (whole + (cycles - cycles.floor()) * t as f64) / len as f64)
            };
            let within: Vec<_> = (0..BLOCK.min(len)).map(turn).collect();
            for (block, samples) in samples.chunks_mut(BLOCK).enumerate() {
                let first = C64::from_polar(amplitude, phase) * turn(block * BLOCK);
                samples.iter_mut().zip(&within).for_each(|(sample, turn)| *sample += first * turn);
            }
        }
        Self(samples)
    }

    pub fn plus(mut self, mut term: impl FnMut(usize) -> C64) -> Self {
        self.0.iter_mut().enumerate().for_each(|(t, sample)| *sample += term(t));
        self
    }

    /// Adds white Gaussian noise of this deviation to each part.
    pub fn noisy(self, deviation: f64, seed: u64) -> Self {
        let mut random = SmallRng::seed_from_u64(seed);
        self.plus(|_| C64::new(random.sample(StandardNormal), random.sample(StandardNormal)) * deviation)
    }

    pub fn noise(len: usize, seed: u64) -> Self {
        Self::tones(len, &[]).noisy(1.0, seed)
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.0.iter_mut().for_each(|sample| *sample *= factor);
        self
    }

    pub fn to<S: TestSample>(&self) -> Vec<S> {
        self.0.iter().map(|&sample| S::round(sample)).collect()
    }
}

/// Signals made to hurt a sparse FFT. No part of a sample is much over 10.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Tones,
    Noise,
    Impulses,
    Burst,
    Chirp,
    LateTones,
    Comb,
    Spread,
    NearTies,
    Offset,
    Constant,
    Silence,
}

impl Shape {
    pub const ALL: [Self; 12] = {
        use Shape::*;
        [Tones, Noise, Impulses, Burst, Chirp, LateTones, Comb, Spread, NearTies, Offset, Constant, Silence]
    };

    pub fn signal(self, len: usize, seed: u64) -> Signal {
        let mut random = SmallRng::seed_from_u64(seed);
        let n = len as f64;
        let mut tones = |count: usize, place: &dyn Fn(usize, f64) -> (f64, f64)| {
            let tone = |i| {
                let (cycles, amplitude) = place(i, random.random_range(0.0..n));
                (cycles, amplitude, random.random_range(0.0..TAU))
            };
            Signal::tones(len, &(0..count).map(tone).collect::<Vec<_>>())
        };
        let anywhere = |i: usize, cycles: f64| (cycles, 1.0 / (1.0 + 0.2 * i as f64));
        let start = (seed % 1000) as usize * len / 1000;
        match self {
            Self::Tones => tones(12, &anywhere).noisy(0.3, seed),
            Self::Noise => Signal::noise(len, seed),
            Self::Impulses => Signal::from_fn(len, |t| C64::from(f64::from(t == start || t == start / 3))),
            Self::Burst => tones(5, &|_, cycles| (cycles.floor(), 0.01))
                .plus(|t| C64::cis(0.7 * t as f64) * 9.0 * f64::from((start..start + 256).contains(&t))),
            Self::Chirp => {
                Signal::from_fn(len, |t| C64::cis((0.3 + t as f64 / n * (seed % 7) as f64 / 9.0) * t as f64))
            }
            Self::LateTones => {
                let late = tones(6, &anywhere);
                tones(6, &anywhere).scaled(0.1).plus(|t| late.0[t] * f64::from(t >= start))
            }
            Self::Comb => {
                let spacing = (1 << (len.ilog2() * 2 / 3)) as f64;
                tones(16, &|i, _| (3.0 + spacing * i as f64, 0.5 - 0.01 * i as f64))
            }
            Self::Spread => tones(11, &|i, cycles| (cycles.floor(), 10f64.powf(-0.5 * i as f64))),
            Self::NearTies => tones(20, &|i, cycles| (cycles.floor(), 0.5 + 1e-6 * i as f64)),
            Self::Offset => tones(5, &anywhere).noisy(0.1, seed).scaled(1e-4).plus(|_| C64::new(9.0, -7.0)),
            Self::Constant => Signal::from_fn(len, |_| C64::new(3.0, 1.0)),
            Self::Silence => Signal::tones(len, &[]),
        }
    }
}
