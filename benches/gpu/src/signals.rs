//! Signals of tones on random bins, in noise of the same power.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;
use spectile::Complex;

const BLOCK: usize = 256;

/// A signal of `len` samples, a multiple of 256, and the bins of its `count` tones in rising order.
pub fn tones(len: usize, count: usize, seed: u64) -> (Vec<Complex<f32>>, Vec<usize>) {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut bins = rand::seq::index::sample(&mut random, len, count).into_vec();
    bins.sort_unstable();
    let turn = |bin: usize, time: usize| {
        let turn = Complex::cis(TAU * (bin * time % len) as f64 / len as f64);
        Complex::new(turn.re as f32, turn.im as f32)
    };
    let within: Vec<Vec<_>> =
        bins.iter().map(|&bin| (0..BLOCK).map(|time| turn(bin, time)).collect()).collect();
    let (mut samples, reach) = (vec![Complex::ZERO; len], (1.5 * count as f32).sqrt());
    samples.par_chunks_mut(BLOCK).enumerate().for_each(|(block, samples)| {
        let mut random = SmallRng::seed_from_u64((seed << 32) + block as u64);
        samples.fill_with(|| {
            Complex::new(random.random_range(-reach..reach), random.random_range(-reach..reach))
        });
        for (&bin, within) in bins.iter().zip(&within) {
            let first = turn(bin, block * BLOCK);
            samples.iter_mut().zip(within).for_each(|(sample, turn)| *sample += first * turn);
        }
    });
    (samples, bins)
}
