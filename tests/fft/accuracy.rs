//! Frequency error in noise, against the Cramér–Rao bound, and the rate of false peaks.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use spectile::{Complex, Peaks, Plan, Window};

use crate::conformance::WINDOWS;
use crate::signals::Signal;

#[test]
fn frequency_error_is_near_the_cramer_rao_bound() {
    const LEN: usize = 1024;
    const TRIALS: u64 = 1500;
    let n = LEN as f64;
    for (window, limit) in [(Window::Rectangular, 1.15), (Window::Hann, 1.5)] {
        let mut plan = Plan::new(LEN, Peaks::top(1).window(window)).unwrap();
        for snr_db in [-10, 0, 10, 20, 30, 40] {
            let snr = 10f64.powf(f64::from(snr_db) / 10.0);
            let mut random = SmallRng::seed_from_u64(snr.to_bits());
            let squares = (0..TRIALS).map(|_| {
                let tone = (random.random_range(20.0..500.0), 1.0, random.random_range(0.0..TAU));
                let samples = Signal::tones(LEN, &[tone])
                    .noisy((0.5 / snr).sqrt(), random.random())
                    .to::<Complex<f32>>();
                let found = plan.run(&samples).unwrap();
                assert_eq!(found.len(), 1, "{window} at {snr_db} dB missed {tone:?}");
                (found[0].frequency - tone.0 / n).powi(2)
            });
            let bound = (6.0 / (TAU * TAU * snr * n * (n * n - 1.0))).sqrt();
            let ratio = (squares.sum::<f64>() / TRIALS as f64).sqrt() / bound;
            println!("{window} at {snr_db} dB: {ratio:.2} times the bound");
            assert!((0.9..limit).contains(&ratio), "{window} at {snr_db} dB: {ratio}");
        }
    }
}

#[test]
fn white_noise_seldom_gives_a_peak() {
    for window in WINDOWS {
        for (len, trials) in [(16, 2000), (64, 2000), (300, 2000), (4096, 500), (40_000, 100)] {
            let job = Peaks::top(5).window(window);
            let (mut real, mut complex) = (Plan::new(len, job).unwrap(), Plan::new(len, job).unwrap());
            let alarms: usize = (0..trials)
                .map(|seed| Signal::noise(len, seed))
                .map(|noise| {
                    real.run(&noise.to::<f32>()).unwrap().len()
                        + complex.run(&noise.to::<Complex<f32>>()).unwrap().len()
                })
                .sum();
            println!("{window}, n = {len}: {alarms} in {}", 2 * trials);
            assert!(alarms as u64 <= 1 + 2 * trials / 200, "{window}, n = {len}: {alarms} in {}", 2 * trials);
        }
    }
}

#[test]
fn the_height_over_the_noise_is_the_true_one() {
    for (window, bandwidth) in [(Window::Rectangular, 1.0), (Window::Hann, 1.5), (Window::FlatTop, 3.77)] {
        for (len, deviation) in [(2000, 1.0), (2000, 1e-3), (300_000, 1.0)] {
            let heights = (0..8).map(|seed| {
                let samples = Signal::tones(len, &[(400.4, 2.0, 0.0)]).noisy(deviation, seed).to::<f32>();
                spectile::peaks(&samples, Peaks::top(1).window(window)).unwrap()[0].snr_db
            });
            let (mean, truth) = (
                heights.sum::<f64>() / 8.0,
                10.0 * (len as f64 / bandwidth / (deviation * deviation)).log10(),
            );
            assert!(
                (mean - truth).abs() < 1.5,
                "{window}, n = {len}, deviation {deviation}: {mean} dB, not {truth}"
            );
        }
    }
}
