//! k found for the user, in both modes.

use proptest::prelude::*;
use spectile::{Bins, Cpu, Error, Evidence, OnePass};

use crate::judge::limit;
use crate::steady::{Steady, dft, tone};

/// Tones on bins 3, 10, 17 and 24, whose powers are 64, 16, 4 and 1 parts of 85.
fn halving(len: usize) -> Steady {
    Steady::new(len, false, (0..4).map(|i| tone(f64::from(3 + 7 * i), 0.5_f64.powi(i), 1.0)).collect())
}

fn exact(samples: &[f32], job: Bins) -> Vec<usize> {
    let mut plan = Cpu::new().plan(samples.len(), job).unwrap();
    plan.run(samples).unwrap().iter().map(|bin| bin.index).collect()
}

#[test]
fn each_rule_ends_the_list_in_both_modes() {
    for (len, snr_db) in [(64, 200.0), (1001, 60.0), (1 << 18, 200.0), (1 << 18, 30.0), (441_000, 30.0)] {
        let (samples, all) = (halving(len).with_noise(snr_db, 0).real_samples(), Bins::top(100));
        let rules = [
            (all.above_floor(), 4),
            (all.above(0.1 * len as f64), 3),
            (all.share(0.9), 2),
            (all.above(1e9), 0),
        ];
        for (job, count) in rules.into_iter().chain([(Bins::top(1).share(0.99), 1)]) {
            assert_eq!(exact(&samples, job), [3, 10, 17, 24][..count], "{len}, {job:?}");
            let sampled = spectile::sampled_bins(&samples, job, 0).unwrap();
            assert_eq!(
                Vec::from_iter(sampled.iter().map(|bin| bin.index)),
                [3, 10, 17, 24][..count],
                "{len}, {job:?}"
            );
            assert!(len < 1 << 18 || limit(&sampled) > 0.0);
        }
    }
}

#[test]
fn noise_and_silence_have_no_bin_above_the_floor() {
    let noise = Steady::new(1 << 18, false, vec![]).with_noise(0.0, 0).real_samples();
    let job = Bins::top(1000).above_floor();
    for len in [64, 1000, 4096] {
        let alarms =
            noise.chunks_exact(len).take(60).filter(|samples| !exact(samples, job).is_empty()).count();
        assert!(alarms <= 1, "{alarms} at {len}");
    }
    assert!(exact(&noise, job).is_empty() && exact(&[0.0; 100], job).is_empty());
}

#[test]
fn the_floor_does_not_depend_on_k() {
    let weak = |count: u32| (0..count).map(|i| tone(f64::from(7001 + 333 * i), 5e-5, 1.0));
    let under = |count: u32| [tone(1000.0, 1.0, 0.0), tone(5000.0, 1e-4, 1.0)].into_iter().chain(weak(count));
    let equal = |count: u32| (0..count).map(|i| tone(f64::from(1 + 2 * i), 1.0, f64::from(i * i)));
    for signal in [
        Steady::new(1 << 16, false, under(0).collect()).with_noise(117.0, 0),
        Steady::new(1 << 16, false, under(20).collect()).with_noise(117.0, 0),
        Steady::new(1 << 16, false, under(20).collect()).with_noise(70.0, 0),
        Steady::new(64, false, equal(5).collect()),
        Steady::new(4096, false, equal(400).collect()).with_noise(30.0, 0),
    ] {
        let (samples, tones) = (signal.real_samples(), signal.tones.len());
        for k in [1, 2, 3, 10, tones / 2, tones, 2 * tones, signal.len] {
            assert_eq!(exact(&samples, Bins::top(k).above_floor()).len(), k.min(tones), "{tones}, k = {k}");
        }
    }
}

/// Checks that the bins at `indices` are the fewest that hold `share` of a real signal's energy.
#[track_caller]
fn assert_share(signal: &Steady, indices: impl Iterator<Item = usize>, share: f64) {
    let energy = signal.samples().iter().map(|sample| sample.norm_sqr()).sum::<f64>() * signal.len as f64;
    let copies = |index: usize| if (2 * index).is_multiple_of(signal.len) { 1.0 } else { 2.0 };
    let parts = Vec::from_iter(indices.map(|index| signal.bin(index).norm_sqr() * copies(index) / energy));
    let held: f64 = parts.iter().sum();
    assert!(held > share - 2e-4 && held - parts[parts.len() - 1] < share + 2e-4, "{held} for {share}");
}

#[test]
fn a_sampled_share_counts_what_close_tones_and_images_add() {
    for (tones, share) in [
        (vec![tone(1000.3, 1.0, 0.0), tone(1003.6, 1.0, 2.0)], 0.95),
        (vec![tone(2.3, 1.0, 2.0)], 0.99),
        (vec![tone(32_764.3, 1.0, 1.0)], 0.95),
    ] {
        let (signal, job) = (Steady::new(1 << 16, false, tones), Bins::top(100).share(share));
        let (samples, mut scratch) = (signal.real_samples(), vec![0; 1 << 15]);
        let found = spectile::sampled_bins(&samples, job, 0).unwrap();
        assert!(limit(&found) > 0.0);
        assert_share(&signal, found.iter().map(|bin| bin.index), share);

        let mut listener = OnePass::bins(1 << 16, job, 1 << 15).unwrap().start(0, &mut scratch).unwrap();
        listener.push(&samples);
        assert_share(&signal, listener.finish().unwrap().iter().map(|bin| bin.index), share);
    }
}

#[test]
fn a_share_in_noise_is_reached_by_sampling_or_exactly() {
    let mut sampled = 0;
    for seed in 0..48 {
        let tones = vec![tone(1000.0 + 0.37 * seed as f64, 1.0, 0.0), tone(9000.5, 0.5, 1.0)];
        let signal = Steady::new(1 << 16, false, tones).with_noise([21.0, 30.0, 50.0][seed % 3], 999 * seed);
        let share = [0.5, 0.8, 0.95, 0.99][seed % 4];
        let found = spectile::sampled_bins(&signal.real_samples(), Bins::top(4000).share(share), seed as u64);
        let found = found.unwrap();
        assert_share(&signal, found.iter().map(|bin| bin.index), share);
        sampled += usize::from(found.report.evidence != Evidence::Exact);
    }
    assert!((16..48).contains(&sampled), "{sampled}");
}

#[test]
fn a_rule_that_is_out_of_range_is_an_error() {
    let all = Bins::top(5);
    for job in [all.share(0.0), all.share(1.5), all.share(f64::NAN), all.above(-1.0), all.above(f64::NAN)] {
        assert!(matches!(Cpu::new().plan::<f32, _>(8, job), Err(Error::BadSetting { .. })));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(8), ..Default::default() })]

    #[test]
    fn shares_and_thresholds_are_those_of_a_dense_fft(
        len in prop::sample::select(vec![50, 333, 4096, 45_000, 65_536]),
        share in 0.05..0.97,
        scale in prop::sample::select(vec![1.0, 1e20, 1e-25]),
        offset in 0.0..1.0,
    ) {
        let tones = vec![tone(0.0, offset, 0.0), tone(7.4, 1.0, 0.0), tone(len as f64 / 2.0, 0.4, 0.0)];
        let signal = Steady::new(len, false, tones).with_noise(20.0, 0);
        let spectrum = dft(signal.samples());
        let samples: Vec<_> = signal.real_samples().iter().map(|sample| sample * scale as f32).collect();
        let held = |bins: &[usize]| {
            let is_held = |index: usize| bins.contains(&index.min(len - index));
            let power = |index: usize| spectrum[index].norm_sqr();
            (0..len).filter(|&index| is_held(index)).map(power).sum::<f64>() / (0..len).map(power).sum::<f64>()
        };
        let bins = exact(&samples, Bins::top(200).share(share));
        prop_assert!(held(&bins) > share - 2e-4 && held(&bins[..bins.len() - 1]) < share + 2e-4);

        let least = 0.2 * share * len as f64;
        let expected = spectrum[..=len / 2].iter().filter(|bin| bin.norm() >= least).count();
        prop_assert_eq!(exact(&samples, Bins::top(200).above(least * scale)).len(), expected);
    }
}
