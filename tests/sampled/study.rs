//! The promise of the sampled mode, over many seeded signals. `SPECTILE_SIGNALS=10000` runs the whole study.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use spectile::sampling::Sampler;
use spectile::{Bins, Complex, Peaks, Sample, best_level};

use crate::judge::{self, Score};
use crate::steady::{Steady, tone};

const LENGTHS: [usize; 6] = [1 << 18, 1 << 20, 1 << 22, 441_000, 1_000_003, 3 << 19];
const SNRS_DB: [f64; 7] = [f64::INFINITY, f64::INFINITY, 60.0, 20.0, 10.0, 0.0, -10.0];
const LAYOUTS: [&str; 4] = ["scattered", "comb", "clusters", "60 dB spread"];

struct Case {
    signal: Steady,
    k: usize,
    labels: [String; 5],
}

fn case(seed: u64) -> Case {
    let random = &mut SmallRng::seed_from_u64(seed);
    let (len, complex, on_bins) = (*LENGTHS.choose(random).unwrap(), random.random(), random.random());
    let (snr_db, layout) = (*SNRS_DB.choose(random).unwrap(), *LAYOUTS.choose(random).unwrap());
    let count: usize = *[1, 2, 3, 5, 10, 20, 50].choose(random).unwrap();
    let end = if complex { len } else { len / 2 } as f64;
    // Half the combs are spaced by a power of two, and half are in phase, which makes them pulses.
    let spacing = if random.random() {
        f64::from(1 << random.random_range(3..12))
    } else {
        random.random_range(8.0..2000.0)
    };
    let (first, in_phase) =
        (if random.random() { spacing } else { random.random_range(8.0..20_000.0) }, random.random());
    let mut tones = Vec::new();
    let mut position = 0.0;
    for index in 0..count {
        position = match layout {
            "comb" => first + spacing * index as f64,
            "clusters" if index % 5 > 0 => position + random.random_range(1.0..8.0),
            _ => random.random_range(5.0..end - 50.0),
        };
        position = if on_bins { position.ceil() } else { position };
        let amplitude = match layout {
            "60 dB spread" => 0.001_f64.powf(index as f64 / (count.max(2) - 1) as f64),
            _ => random.random_range(0.5..1.0),
        };
        tones.push(tone(
            position,
            amplitude,
            if layout == "comb" && in_phase { 0.0 } else { random.random_range(0.0..TAU) },
        ));
    }
    let signal = Steady::new(len, complex, tones);
    let signal =
        if snr_db.is_finite() { signal.with_noise(snr_db, random.random_range(0..len)) } else { signal };
    let (k, asked) =
        *[(count, "k right"), (count.div_ceil(3), "k too small"), (2 * count + 3, "k too large")]
            .choose(random)
            .unwrap();
    let labels = [
        format!("SNR {snr_db} dB"),
        format!("n = {len}"),
        format!("tones {} bins", if on_bins { "on" } else { "between" }),
    ];
    let [snr, len, grid] = labels;
    Case { signal, k, labels: [snr, len, grid, layout.into(), asked.into()] }
}

/// The score and the share of the samples read, unless sampling gave up.
fn run<S: Sample>(Case { signal, k, .. }: &Case, seed: u64, wants_peaks: bool) -> Option<(Score, f64)> {
    let (len, mut signal_ref) = (signal.len, signal);
    let (score, report) = if wants_peaks {
        let sampler = Sampler::<S, _>::new(len, Peaks::top(*k), seed, usize::MAX).unwrap();
        let mut scratch = vec![0xFF; sampler.scratch_bytes()];
        let found = sampler.run(&mut signal_ref, best_level(), &mut scratch).unwrap()?;
        (judge::peaks(signal, &found), found.report)
    } else {
        let sampler = Sampler::<S, _>::new(len, Bins::top(*k), seed, usize::MAX).unwrap();
        let mut scratch = vec![0xFF; sampler.scratch_bytes()];
        let found = sampler.run(&mut signal_ref, best_level(), &mut scratch).unwrap()?;
        (judge::bins(signal, &found), found.report)
    };
    Some((score, report.samples_read as f64 / len as f64))
}

#[test]
fn no_tone_over_the_limit_is_missed_and_values_keep_their_bounds() {
    let signals: u64 = std::env::var("SPECTILE_SIGNALS").map_or(600, |count| count.parse().unwrap());
    let mut table = BTreeMap::<String, (usize, Vec<f64>, Score)>::new();
    for seed in 0..signals {
        let (case, wants_peaks, is_wide) = (case(seed), seed % 2 == 1, seed % 10 < 2);
        let outcome = match (case.signal.complex, is_wide) {
            (false, false) => run::<f32>(&case, seed, wants_peaks),
            (true, false) => run::<Complex<f32>>(&case, seed, wants_peaks),
            (false, true) => run::<f64>(&case, seed, wants_peaks),
            (true, true) => run::<Complex<f64>>(&case, seed, wants_peaks),
        };
        let job = if wants_peaks { "peaks" } else { "bins" };
        if let Some((score, _)) = outcome.filter(|(score, _)| score.outside + score.wrong > 0) {
            println!("seed {seed}, {job}, {} tones, {:?}: {score:?}", case.signal.tones.len(), case.labels);
        }
        for label in case.labels.into_iter().chain([job.into(), "all".into()]) {
            let (runs, shares, total) = table.entry(label).or_default();
            *runs += 1;
            shares.extend(outcome.map(|(_, share)| share));
            *total += outcome.unwrap_or_default().0;
        }
    }
    println!(
        "| signals | runs | settled by sampling | median share read | values | out of bounds | missed or false |"
    );
    for (label, (runs, shares, Score { values, outside, wrong, .. })) in &mut table {
        shares.sort_by(f64::total_cmp);
        let (settled, read) = (
            100.0 * shares.len() as f64 / *runs as f64,
            100.0 * shares.get(shares.len() / 2).unwrap_or(&1.0),
        );
        println!("| {label} | {runs} | {settled:.0}% | {read:.2}% | {values} | {outside} | {wrong} |");
    }
    let (runs, shares, score) = &table["all"];
    assert!(score.wrong == 0 && score.outside * 1000 <= score.values, "{score:?}");
    assert!(shares.len() * 10 >= runs * 7, "sampling gave up on {} of {runs}", runs - shares.len());
}
