//! A note with its harmonics, as an instrument or a machine gives it.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use spectile::Complex;

/// Ten harmonics that fall as 1/h, with a swing of about ±100, and noise 40 dB below them.
pub fn note(len: usize) -> Vec<Complex<f64>> {
    let mut random = SmallRng::seed_from_u64(len as u64);
    let step = Complex::cis(TAU * random.random_range(0.041..0.047));
    let mut turn = Complex::ONE;
    let mut sample = |_| {
        turn *= step;
        let note =
            (1..=10).rev().fold(Complex::ZERO, |sum, harmonic| (sum + 40.0 / f64::from(harmonic)) * turn);
        note + Complex::new(random.random_range(-0.6..0.6), random.random_range(-0.6..0.6))
    };
    (0..len).map(&mut sample).collect()
}

pub fn real<S>(len: usize, round: impl Fn(f64) -> S) -> Vec<S> {
    note(len).iter().map(|value| round(value.re)).collect()
}

pub fn floats(len: usize) -> Vec<f32> {
    real(len, |value| value as f32)
}
