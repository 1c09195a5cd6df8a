//! What the sampled mode promises, through the calls that users make.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use spectile::{
    Axis, Bins, Complex, Cpu, Error, Evidence, Found, Loader, Mode, Peaks, SampleSource, SourceError, View,
};

use crate::judge::{self, limit};
use crate::steady::{Steady, tone};

const LEN: usize = 1 << 18;

fn three_tones(len: usize) -> Steady {
    Steady::new(
        len,
        false,
        vec![tone(1000.0, 1.0, 0.5), tone(20_000.3, 0.5, -1.0), tone(77_777.5, 0.01, 2.0)],
    )
}

fn borrowed<Item>(found: &Found<Vec<Item>>) -> Found<&[Item]> {
    Found { list: &found.list, report: found.report }
}

#[test]
fn clean_peaks_are_as_precise_as_exact_ones() {
    for len in [LEN, 262_147] {
        let signal = three_tones(len);
        let found = spectile::sampled_peaks(&signal.real_samples(), 10, 1).unwrap();
        judge::peaks(&signal, &borrowed(&found)).assert_perfect();
        assert!(found.len() == 3 && limit(&found) < 1e-4 && found.report.samples_read < len / 8, "{found:?}");
        for peak in &found {
            assert!(
                peak.bound.frequency * (len as f64) < 1e-3 && peak.bound.amplitude < 1e-3 * peak.amplitude
            );
        }
    }
}

#[test]
fn fifty_tones_on_bins_take_a_few_thousand_samples() {
    let mut random = SmallRng::seed_from_u64(0);
    let tones = (1..=50).map(|i| tone(random.random_range(0..1 << 22).into(), 1.0, f64::from(i)));
    let signal = Steady::new(1 << 22, true, tones.collect());
    let found = Cpu::new()
        .sample::<Complex<f32>, _>(1 << 22, Bins::top(50), 0, &mut &signal, || unreachable!())
        .unwrap();
    judge::bins(&signal, &borrowed(&found)).assert_perfect();
    assert!(found.len() == 50 && found.report.samples_read < 5000, "{:?}", found.report);
}

#[test]
fn fifty_clean_tones_between_bins_are_always_settled() {
    for seed in 0..60 {
        let mut random = SmallRng::seed_from_u64(seed);
        let tones =
            (0..50).map(|i| tone(random.random_range(0.0..4e6), random.random_range(0.5..1.0), f64::from(i)));
        let signal = Steady::new(1 << 22, true, tones.collect());
        let found = Cpu::new().sample::<Complex<f32>, _>(
            1 << 22,
            Bins::top(50),
            seed,
            &mut &signal,
            || unreachable!(),
        );
        judge::bins(&signal, &borrowed(&found.unwrap())).assert_perfect();
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_trillion_samples_take_no_more() {
    for len in [1 << 40, 999_999_999_989] {
        let signal = Steady::new(len, true, vec![tone(123_456_789_012.25, 1.0, 1.0), tone(77.0, 0.1, 0.0)]);
        let found = Cpu::new()
            .sample::<Complex<f32>, _>(len, Bins::top(6), 0, &mut &signal, || unreachable!())
            .unwrap();
        judge::bins(&signal, &borrowed(&found)).assert_perfect();
        assert!(found.len() == 6 && found.report.samples_read < 30_000, "{found:?}");
    }
}

#[test]
fn the_mean_and_the_last_bin_are_bins_but_not_peaks() {
    for (len, offset) in [(LEN, 0.0), (LEN, 0.3), (LEN + 2, 0.3)] {
        let tones =
            vec![tone(0.0, 3.0, 0.0), tone(5000.0 + offset, 1.0, 1.0), tone(len as f64 / 2.0, 0.25, 0.0)];
        let signal = Steady::new(len, false, tones);
        let samples = signal.real_samples();
        let bins = spectile::sampled_bins(&samples, 6, 2).unwrap();
        judge::bins(&signal, &borrowed(&bins)).assert_perfect();
        assert!(bins[0].index == 0 && bins.iter().any(|bin| bin.index == len / 2));
        let peaks = spectile::sampled_peaks(&samples, 1, 2).unwrap();
        assert!(limit(&peaks) < 0.6 && (peaks[0].amplitude - 1.0).abs() < 1e-4);
    }
}

#[test]
fn a_seed_gives_the_same_bits_at_every_level_and_another_reads_other_samples() {
    let samples = three_tones(LEN).with_noise(10.0, 0).real_samples();
    let first = spectile::sampled_bins(&samples, 4, 5).unwrap();
    for level in spectile::levels() {
        assert_eq!(Cpu::new().level(level).sampled_bins(&samples, 4, 5).unwrap(), first, "{level}");
    }
    assert_ne!(spectile::sampled_bins(&samples, 4, 6).unwrap()[0].value, first[0].value);
}

#[test]
fn what_sampling_cannot_settle_is_exact() {
    let time = |t: usize| t as f64 / LEN as f64;
    let noise = Steady::new(LEN, false, vec![]).with_noise(0.0, 0).real_samples();
    let sweep = (0..LEN).map(|t| (TAU * 20_000.0 * time(t).powi(2)).sin() as f32).collect();
    let click = (0..LEN).map(|t| f32::from(t == 12_345)).collect();
    let scaled = |scale: f32| three_tones(LEN).real_samples().iter().map(|sample| sample * scale).collect();
    for samples in [noise, sweep, click, vec![0.0; LEN], vec![1.0, 2.0, 3.0], scaled(1e20), scaled(1e-25)] {
        let (found, exact) =
            (spectile::sampled_bins(&samples, 5, 0).unwrap(), spectile::bins(&samples, 5).unwrap());
        assert!(found.iter().all(|bin| bin.bound == 0.0));
        assert_eq!(found.map(|list| Vec::from_iter(list.iter().map(|bin| bin.item))), exact);
    }
}

#[test]
fn a_line_that_is_not_steady_is_one_peak() {
    let drifting = |time: f64| (TAU * (30_000.0 + 6.0 * time) * time).cos();
    let fading = |time: f64| (-3.0 * time).exp() * (TAU * 30_000.0 * time).cos();
    for line in [drifting, fading] {
        let samples: Vec<_> = (0..LEN).map(|t| line(t as f64 / LEN as f64) as f32).collect();
        for (seed, k) in (0..8).zip([1, 5].repeat(4)) {
            let found = spectile::sampled_peaks(&samples, k, seed).unwrap();
            assert_eq!((found.len(), found.report.evidence), (1, Evidence::Exact));
        }
    }
}

#[test]
fn peaks_keep_to_their_band_and_least_amplitude() {
    let samples = three_tones(LEN).real_samples();
    let job = Peaks::top(5).rate(LEN as f64);
    let frequencies = |job: Peaks| {
        let found = spectile::sampled_peaks(&samples, job, 0).unwrap();
        assert!(limit(&found) < 0.02);
        Vec::from_iter(found.iter().map(|peak| (peak.frequency * 10.0).round() / 10.0))
    };
    assert_eq!(frequencies(job.band(2000.0, 1e6)), [20_000.3, 77_777.5]);
    assert_eq!(frequencies(job.min_amplitude(0.1)), [1000.0, 20_000.3]);
}

#[test]
fn the_rounding_of_integers_is_no_peak_and_any_stride_serves() {
    let left = |t: usize| (2048.0 + 1000.0 * (TAU * t as f64 / 48.0).sin()).round() as i16;
    let frames: Vec<i16> = (0..4 * LEN).flat_map(|t| [left(t), 7]).collect();
    let channel = View::new(&frames, &[4 * LEN, 2]).unwrap().index_axis(Axis(1), 0).unwrap();
    for view in [channel, channel.step(Axis(0), -1).unwrap()] {
        let found = spectile::sampled_peaks(&view, 10, 0).unwrap();
        assert!(
            found.len() == 1 && (found[0].amplitude - 1000.0).abs() < 0.5 && limit(&found) < 1.0,
            "{found:?}"
        );
    }
}

struct Counted<'a> {
    samples: &'a [f32],
    read: usize,
    fails_after: usize,
}

impl SampleSource for Counted<'_> {
    type Sample = f32;
    type Error = &'static str;

    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn read(&mut self, start: usize, out: &mut [f32]) -> Result<(), &'static str> {
        out.copy_from_slice(&self.samples[start..][..out.len()]);
        self.read += out.len();
        if self.read > self.fails_after { Err("unplugged") } else { Ok(()) }
    }
}

#[test]
fn a_source_is_read_only_in_part_and_its_errors_come_back() {
    let samples = three_tones(4 * LEN).real_samples();
    let mut plan = Cpu::new().sampled_plan::<f32, _>(4 * LEN, Bins::top(2), 3).unwrap();
    let from_slice = plan.run(&samples).unwrap().map(<[_]>::to_vec);
    let mut source = Counted { samples: &samples, read: 0, fails_after: usize::MAX };
    assert_eq!(plan.run_source(&mut source).unwrap().map(<[_]>::to_vec), from_slice);
    assert!(source.read < samples.len() / 20, "{}", source.read);
    let mut source = Counted { samples: &samples, read: 0, fails_after: 500 };
    assert_eq!(plan.run_source(&mut source).unwrap_err(), SourceError::Read("unplugged"));
    assert!(matches!(plan.run(&samples[1..]), Err(Error::WrongLength { .. })));
}

#[test]
fn a_file_is_sampled_in_its_own_units_in_every_mode() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("sampled.wav");
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 48_000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let signal = Steady::new(LEN, false, vec![tone(2400.5, 0.5, 1.0)]).with_noise(40.0, 0);
    let mut writer = hound::WavWriter::create(&path, spec).unwrap();
    signal
        .real_samples()
        .iter()
        .for_each(|sample| writer.write_sample((sample * 32_768.0).round() as i16).unwrap());
    writer.finalize().unwrap();
    for mode in [Mode::Eager, Mode::Mapped, Mode::Lazy] {
        let recording = Loader::new().mode(mode).open(&path).unwrap();
        let bins =
            recording.sample_bins(&Cpu::new(), Bins::top(9).above(0.1 * LEN as f64), 0).unwrap().unwrap();
        judge::bins(&signal, &borrowed(&bins)).assert_perfect();
        assert!(bins.len() == 2 && limit(&bins) < 0.06 * LEN as f64);
        let peak = recording.sample_peaks(&Cpu::new(), Peaks::top(1), 0).unwrap().unwrap()[0];
        assert!((peak.frequency - 2400.5 * 48_000.0 / LEN as f64).abs() <= peak.bound.frequency);
        assert!((peak.amplitude - 0.5).abs() <= peak.bound.amplitude && peak.bound.amplitude < 1e-3);
    }
}

#[test]
fn a_plan_keeps_to_its_cap_and_names_the_least() {
    let (signal, job) = (three_tones(LEN), Bins::top(2));
    let plan = |cap: usize| Cpu::new().max_memory(cap).sampled_plan::<f32, _>(LEN, job, 0);
    let Err(Error::TooLittleMemory { needed, .. }) = plan(100) else { panic!("100 bytes were enough") };
    assert!(plan(needed - 1).is_err());
    for cap in [needed, 2 * needed, 256 << 10] {
        let mut plan = plan(cap).unwrap();
        assert!(plan.scratch_bytes() <= cap);
        assert_eq!(plan.run(&signal.real_samples()).unwrap()[0].index, 1000);
    }
}

#[test]
fn bad_input_is_an_error() {
    let mut samples = three_tones(LEN).real_samples();
    samples[1000..].fill(f32::NAN);
    assert_eq!(spectile::sampled_bins(&samples, 3, 0).unwrap_err(), Error::NotFinite { index: 1000 });
    assert_eq!(spectile::sampled_peaks(&samples[..0], 3, 0).unwrap_err(), Error::Empty);
    assert!(matches!(
        spectile::sampled_peaks(&samples, Peaks::top(1).rate(0.0), 0),
        Err(Error::BadSetting { .. })
    ));
}

#[test]
fn a_complex_tone_at_half_the_rate_is_positive() {
    for len in [1 << 16, 65_538] {
        let samples = Steady::new(len, true, vec![tone(len as f64 / 2.0, 1.0, 0.0)]);
        let samples =
            Vec::from_iter(samples.samples().iter().map(|sample| spectile::Complex::from(sample.re as f32)));
        for seed in 0..4 {
            let found = spectile::sampled_peaks(&samples, 1, seed).unwrap();
            assert!((found[0].frequency - 0.5).abs() <= found[0].bound.frequency, "{len}: {}", found[0]);
            for job in [Peaks::top(1).band(0.4, 0.5), Peaks::top(1).band(-0.5, -0.4)] {
                let exact = spectile::peaks(&samples, job).unwrap();
                assert_eq!(spectile::sampled_peaks(&samples, job, seed).unwrap().len(), exact.len(), "{len}");
            }
        }
    }
}
