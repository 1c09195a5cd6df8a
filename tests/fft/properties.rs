//! Random lengths, types, layouts and caps, on signals made to hurt.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use spectile::{Axis, Bins, Complex, Cpu, Job, Level, Peaks, Threads, View, Window};

use crate::conformance::WINDOWS;
use crate::oracle::{CLEAN, assert_bins, assert_has, assert_peaks};
use crate::signals::{C64, Shape, Signal, TestSample, Tone};

pub fn config(cases: u32) -> Config {
    // `PROPTEST_CASES` asks for a longer run.
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2027),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}

fn lengths() -> impl Strategy<Value = usize> {
    let smooth = (0..12u32, 0..4u32, 0..3u32, 0..3u32, select(vec![1, 1, 1, 11, 139]))
        .prop_map(|(a, b, c, d, rough)| 2usize.pow(a) * 3usize.pow(b) * 5usize.pow(c) * 7usize.pow(d) * rough)
        .prop_filter("a quick length", |&len| len <= 60_000);
    prop_oneof![1..300usize, 300..30_000usize, (4..17u32).prop_map(|bits| 1 << bits), smooth]
}

/// How a job is run, which must not change its answer.
#[derive(Clone, Debug)]
struct Setting {
    level: Level,
    /// Which divisor of the length to take as the number of rows, in place of the cost model's.
    rows: Option<Index>,
    /// From the least cap at 0 to an ample one at 1.
    memory: f64,
}

fn settings() -> impl Strategy<Value = Setting> {
    let memory = prop_oneof![Just(0.0), 0.0..0.05, 0.0..1.0, Just(1.0)];
    (select(spectile::levels().collect::<Vec<_>>()), any::<Option<Index>>(), memory)
        .prop_map(|(level, rows, memory)| Setting { level, rows, memory })
}

impl Setting {
    fn run<S: TestSample, J: Job>(&self, samples: &[S], job: J) -> Vec<J::Item<S::Real>> {
        let mut cpu = Cpu::new().threads(Threads::AtMost(1)).level(self.level);
        if let Some(index) = self.rows {
            let padded = [samples.len(), 1 << samples.len().ilog2().saturating_sub(3)];
            let divisors = (1..=2048).filter(|rows| padded.iter().any(|len| len % rows == 0));
            let taken: Vec<_> = divisors
                .filter(|&rows| cpu.clone().rows(rows).plan::<S, J>(samples.len(), job).is_ok())
                .collect();
            cpu = cpu.rows(*index.get(&taken));
        }
        let plan = cpu.plan::<S, J>(samples.len(), job).unwrap();
        let (least, ample) = (plan.least_scratch_bytes(), plan.ample_scratch_bytes());
        let cap = least + ((ample - least) as f64 * self.memory) as usize;
        let mut plan = cpu.max_memory(cap).plan(samples.len(), job).unwrap();
        assert!(plan.scratch_bytes() <= cap);
        // A plan's second run must not see its first.
        let mut other = samples.to_vec();
        other[0] = S::round(C64::new(f64::NAN, 99.0));
        let _ = plan.run(&other);
        plan.run(samples).unwrap().to_vec()
    }
}

macro_rules! with_type {
    ($index:expr, $function:ident $arguments:tt) => {
        match $index {
            0 => $function::<f32> $arguments,
            1 => $function::<Complex<f32>> $arguments,
            2 => $function::<f64> $arguments,
            3 => $function::<Complex<f64>> $arguments,
            4 => $function::<i16> $arguments,
            _ => $function::<Complex<i16>> $arguments,
        }
    };
}

fn check_bins<S: TestSample>(signal: &Signal, k: usize, setting: &Setting) {
    let samples = signal.to::<S>();
    assert_bins(&samples, k, &setting.run(&samples, Bins::top(k)), "");
}

fn check_same_peaks<S: TestSample>(signal: &Signal, job: Peaks, setting: &Setting) {
    let (samples, len) = (signal.to::<S>(), signal.0.len());
    let (plain, set) = (spectile::peaks(&samples, job).unwrap(), setting.run(&samples, job));
    // Rounding differs between layouts, and may tip a peak that is barely one.
    for (these, those) in [(&plain[..], &set[..]), (&set, &plain)] {
        let last = these.last().map_or(0.0, |peak| peak.amplitude);
        for peak in these.iter().filter(|peak| {
            peak.snr_db > 25.0 && peak.amplitude > (1.01 * last).max(1e-3 * these[0].amplitude)
        }) {
            assert_has(
                len,
                (peak.frequency * len as f64, peak.amplitude, peak.phase),
                those,
                (0.01, 0.01, 0.05),
                "",
            );
        }
    }
    assert!(set.len().abs_diff(plain.len()) <= 1, "{plain:#?} {set:#?}");
}

fn check_sane<S: TestSample>(
    signal: &Signal,
    job: Peaks,
    (low, high): (f64, f64),
    least: f64,
    setting: &Setting,
) {
    let found = setting.run(&signal.to::<S>(), job.band(low, high).min_amplitude(least));
    let least_db = 10.0 * ((signal.0.len() as f64).ln() + 7.0).log10();
    let (low, high) = (low.max(if S::IS_COMPLEX { -0.5 } else { 0.0 }), high.min(0.5));
    for peak in &found {
        assert!(
            (low..=high).contains(&peak.frequency) && peak.phase.abs() <= std::f64::consts::PI,
            "{peak:?}"
        );
        assert!(
            (least..f64::INFINITY).contains(&peak.amplitude)
                && (least_db - 1e-9..400.0).contains(&peak.snr_db),
            "{peak:?}"
        );
    }
    assert!(found.is_sorted_by(|a, b| a.amplitude >= b.amplitude), "{found:?}");
}

fn check_clean<S: TestSample>(len: usize, tones: &[Tone], k: usize, offset: f64, setting: &Setting) {
    let mut tones = tones.to_vec();
    let samples = Signal::tones(len, &tones).plus(|_| offset.into()).to::<S>();
    tones.sort_by(|a, b| b.1.total_cmp(&a.1));
    tones.truncate(k);
    assert_peaks(len, &tones, &setting.run(&samples, Peaks::top(k)), CLEAN, "");
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn bins_are_those_of_a_dense_fft(
        len in lengths(),
        k in prop_oneof![0..4usize, 4..60usize, 60..5000usize],
        shape in select(&Shape::ALL[..]),
        seed: u64,
        sample_type in 0..6,
        scale in select(vec![1.0, 1.0, 1e-25, 1e-9, 1e12, 1e20]),
        setting in settings(),
    ) {
        let signal = shape.signal(len, seed).scaled(if sample_type < 4 { scale } else { 3000.0 });
        with_type!(sample_type, check_bins(&signal, k, &setting));
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn any_peaks_are_within_their_stated_ranges(
        len in prop_oneof![1..40usize, 1..300usize, 1..3000usize],
        k in prop_oneof![1..12usize, Just(usize::MAX)],
        (shape, seed) in (select(&Shape::ALL[..]), any::<u64>()),
        sample_type in 0..6,
        scale in select(vec![1.0, 3000.0, 3000.0, 1e-42, 1e-25, 1e20, 1e36]),
        window in prop_oneof![select(&WINDOWS[..]), (0.0..20.0).prop_map(|beta| Window::Kaiser { beta })],
        band in prop_oneof![Just((f64::NEG_INFINITY, f64::INFINITY)), (-0.6..0.6, 0.0..0.7).prop_map(|(low, width)| (low, low + width))],
        least in select(vec![0.0, 0.0, 0.01, 0.5]),
        setting in settings(),
    ) {
        let signal = shape.signal(len, seed).scaled(scale);
        with_type!(sample_type, check_sane(&signal, Peaks::top(k).window(window), band, least * scale, &setting));
    }

    #[test]
    fn peaks_do_not_depend_on_the_layout_or_the_cap(
        len in lengths().prop_map(|len| len % 20_000 + 1),
        k in 0..25usize,
        shape in select(&Shape::ALL[..]),
        seed: u64,
        sample_type in 0..6,
        window in select(&WINDOWS[..]),
        setting in settings(),
    ) {
        let signal = shape.signal(len, seed).scaled(3000.0);
        with_type!(sample_type, check_same_peaks(&signal, Peaks::top(k).window(window), &setting));
    }

    #[test]
    fn clean_tones_five_bins_apart_meet_the_contract(
        len in 256..20_000usize,
        tones in prop::collection::vec((prop_oneof![5.0..6.0, 5.0..14.0], 0.0..1.0f64, -3.0..3.0), 1..8),
        (start, spread_db) in (prop_oneof![Just(0.0), Just(1.0), 0.0..1.0], select(vec![6.0, 30.0, 60.0])),
        k in 1..10usize,
        sample_type in 0..4,
        offset in select(vec![0.0, 0.0, 0.3, 20.0]),
        setting in settings(),
    ) {
        let span: f64 = tones.iter().map(|tone| tone.0).sum();
        let mut cycles = start * (len as f64 / 2.0 - 5.0 - span);
        let tones: Vec<Tone> = tones.into_iter().map(|(gap, depth, phase)| {
            cycles += gap;
            (cycles, 10f64.powf(-depth * spread_db / 20.0), phase)
        }).collect();
        with_type!(sample_type, check_clean(len, &tones, k, offset, &setting));
    }
}

#[test]
fn a_burst_among_tones_is_not_missed() {
    let len = 1 << 22;
    let tones: Vec<Tone> = (1..=50).map(f64::from).map(|i| (i * 81_799.0, 1.0, i)).collect();
    let burst = |t: usize| C64::cis(t as f64) * 30_000.0 * f64::from((3_000_000..3_000_256).contains(&t));
    let samples = Signal::tones(len, &tones).plus(burst).to::<Complex<f32>>();
    let found = spectile::bins(&samples, 50).unwrap();
    assert_bins(&samples, 50, &found, "");
    assert!(
        found.iter().all(|bin| bin.index.abs_diff((len as f64 / std::f64::consts::TAU) as usize) < 20_000)
    );
}

#[test]
fn sparse_signals_open_few_buckets_in_one_pass() {
    let tones: Vec<Tone> = (1..=10).map(f64::from).map(|i| (i * 40_111.37, 1.0, i)).collect();
    let samples = Signal::tones(1 << 20, &tones).noisy(2.0, 1).to::<f32>();
    for report in
        [spectile::bins(&samples, 10).unwrap().report, spectile::peaks(&samples, 10).unwrap().report]
    {
        assert!(report.passes == 1 && report.buckets_opened * 5 < report.buckets, "{report:?}");
    }
    let least = Peaks::top(30).min_amplitude(0.5);
    let report = spectile::peaks(&samples, least).unwrap().report;
    assert!(report.passes == 1 && report.buckets_opened * 5 < report.buckets, "{report:?}");
}

#[test]
fn threads_do_not_change_a_bit() {
    for shape in [Shape::Tones, Shape::Noise, Shape::LateTones] {
        let samples = shape.signal(1_000_000, 5).to::<f32>();
        let results = [1, 2, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                (spectile::bins(&samples, 20).unwrap().list, spectile::peaks(&samples, 20).unwrap().list)
            })
        });
        assert!(results.iter().all(|result| *result == results[0]), "{shape:?}");
    }
}

fn check_channel<S: TestSample>(len: usize, step: isize) {
    let interleaved = Shape::Tones.signal(3 * len, 9).scaled(1000.0).to::<S>();
    let frames = View::new(&interleaved, &[len, 3]).unwrap();
    let channel = frames.index_axis(Axis(1), 1).unwrap().step(Axis(0), step).unwrap();
    let copy: Vec<S> = channel.iter().copied().collect();
    assert_bins(&copy, 10, &spectile::bins(&channel, 10).unwrap(), "");
    assert_eq!(spectile::peaks(&channel, 10).unwrap().list, spectile::peaks(&copy, 10).unwrap().list);
    assert!(spectile::bins(&frames, 10).unwrap_err().to_string().contains("one axis"));
}

#[test]
fn a_strided_view_gives_what_its_copy_gives() {
    for (len, step) in [(1, 1), (1000, -1), (65_536, 1), (150_000, -2)] {
        (0..6).for_each(|sample_type| with_type!(sample_type, check_channel(len, step)));
    }
}
