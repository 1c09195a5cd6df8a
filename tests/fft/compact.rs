//! Core alone: the compact engine under every cap, in floats and in fixed point, from memory and from a source.

use proptest::prelude::*;
use proptest::sample::select;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use spectile::{Bin, Bins, Complex, Error, FixedPlan, Found, Item, Job, Peak, Peaks, Sample, Window};

use crate::conformance::{Rig, WINDOWS};
use crate::oracle::{CLEAN, assert_bins, assert_has, assert_peaks, dense};
use crate::properties::config;
use crate::signals::{C64, Shape, Signal, TestSample, Tone};

/// A cap for a [`FixedPlan`].
#[derive(Clone, Copy, Debug)]
pub enum Core {
    /// Enough for the vector engine.
    Vectors,
    /// One byte too few for that, which is enough for the compact engine to hold the whole spectrum.
    Whole,
    /// This many times the least.
    Times(usize),
    /// From the least at 0 to the most at 1.
    Share(f64),
}

impl Core {
    pub fn plan<S: Sample, J: Job>(
        self,
        plan: impl Fn(usize) -> Result<FixedPlan<S, J>, Error>,
    ) -> Result<FixedPlan<S, J>, Error> {
        let ample = plan(usize::MAX)?;
        let (least, most) = (ample.least_scratch_bytes(), ample.ample_scratch_bytes());
        let cap = match self {
            Self::Vectors => most,
            Self::Whole => most - 1,
            Self::Times(times) => times * least,
            Self::Share(share) => least + ((most - least) as f64 * share) as usize,
        };
        plan(cap.max(least)).inspect(|plan| assert!(plan.scratch_bytes() <= cap.max(least)))
    }

    pub fn peaks_plan<S: Sample>(self, len: usize, job: Peaks) -> FixedPlan<S, Peaks> {
        self.plan(|cap| FixedPlan::peaks(len, job, cap)).unwrap()
    }
}

pub fn run<S: Sample, J: Job>(plan: FixedPlan<S, J>, samples: &[S]) -> Result<Found<Vec<Item<S, J>>>, Error> {
    // Dirty, and at no particular alignment.
    let mut scratch = vec![0xFF; plan.scratch_bytes() + 1];
    let found = plan.run(samples, &mut scratch[1..])?.map(<[_]>::to_vec);
    assert!(found.report.passes <= plan.most_passes(), "{:?} with {plan:?}", found.report);
    Ok(found)
}

pub fn is_smooth(mut len: usize) -> bool {
    for factor in [2, 3, 5, 7] {
        while len.is_multiple_of(factor) {
            len /= factor;
        }
    }
    len == 1
}

impl Rig for Core {
    fn takes_bins(&self, len: usize) -> bool {
        is_smooth(len)
    }

    fn longest(&self) -> usize {
        if matches!(self, Self::Times(_)) { 1 << 16 } else { usize::MAX }
    }

    fn bins<S: Sample>(&self, samples: &[S], k: usize) -> Result<Found<Vec<Bin<S::Real>>>, Error> {
        run(self.plan(|cap| FixedPlan::bins(samples.len(), Bins::top(k), cap))?, samples)
    }

    fn peaks<S: Sample>(&self, samples: &[S], job: Peaks) -> Result<Found<Vec<Peak>>, Error> {
        run(self.plan(|cap| FixedPlan::peaks(samples.len(), job, cap))?, samples)
    }
}

fn caps() -> impl Strategy<Value = Core> {
    prop_oneof![
        Just(Core::Whole),
        Just(Core::Times(1)),
        (0.0..0.1).prop_map(Core::Share),
        (0.0..0.6).prop_map(Core::Share)
    ]
}

fn lengths(most: usize) -> impl Strategy<Value = usize> {
    prop_oneof![
        1..300usize,
        300..most,
        (5..=most.ilog2()).prop_map(|bits| 1 << bits),
        (8..=most.ilog2()).prop_map(|bits| 1 << bits)
    ]
}

fn smooth_lengths() -> impl Strategy<Value = usize> {
    lengths(10_000).prop_map(|len| (len..).find(|&len| is_smooth(len)).unwrap())
}

macro_rules! with_type {
    ($index:expr, $function:ident $arguments:tt) => {
        match $index {
            0 => $function::<i16> $arguments,
            1 => $function::<Complex<i16>> $arguments,
            2 => $function::<f32> $arguments,
            _ => $function::<Complex<f64>> $arguments,
        }
    };
}

fn check_bins<S: TestSample>(signal: &Signal, k: usize, core: Core) {
    let samples = signal.to::<S>();
    assert_bins(&samples, k, &core.bins(&samples, k).unwrap(), "");
}

/// Each peak that `these` are sure of, `those` must have too. They may have one more: under a tight cap
/// each band gets its own patience, and so may find a tone on the skirts of a burst.
pub fn assert_same_peaks(len: usize, these: &[Peak], those: &[Peak], depth: f64) {
    let least = these.last().map_or(0.0, |last| (1.1 * last.amplitude).max(depth * these[0].amplitude));
    for peak in these.iter().filter(|peak| peak.snr_db > 25.0 && peak.amplitude > least) {
        // Their estimates weigh the bins differently, so they differ by about the noise.
        let nearest =
            those.iter().find(|other| (other.frequency - peak.frequency).abs() * (len as f64) < 0.5);
        let slack = 0.02 + 3.0 * 0.1_f64.powf(peak.snr_db.min(nearest.unwrap_or(peak).snr_db) / 20.0);
        let tone = (peak.frequency * len as f64, peak.amplitude, peak.phase);
        assert_has(len, tone, those, (slack, slack, 5.0 * slack), &format!("{these:#?}"));
    }
    let sure = |peaks: &[Peak]| {
        peaks.iter().filter(|peak| peak.snr_db > 20.0 && peak.amplitude > depth * peaks[0].amplitude).count()
    };
    assert!(sure(these) <= those.len() + 1 && sure(those) <= these.len() + 1, "{these:#?} {those:#?}");
}

fn check_same_peaks<S: TestSample>(signal: &Signal, job: Peaks, core: Core) {
    let samples = signal.to::<S>();
    assert_same_peaks(
        samples.len(),
        &Core::Vectors.peaks(&samples, job).unwrap(),
        &core.peaks(&samples, job).unwrap(),
        1e-3,
    );
}

/// Tones at least five bins apart, strongest first.
fn spaced_tones(len: usize, start: f64, spread_db: f64, gaps: &[(f64, f64, f64)]) -> Vec<Tone> {
    let span: f64 = gaps.iter().map(|gap| gap.0).sum();
    let shrink = ((len as f64 / 2.0 - 5.0 - 5.0 * gaps.len() as f64) / span).min(1.0);
    let mut cycles = start * (len as f64 / 2.0 - 5.0 - 5.0 * gaps.len() as f64 - shrink * span);
    let tone = |&(gap, depth, phase): &(f64, f64, f64)| {
        cycles += 5.0 + shrink * gap;
        (cycles, 0.1_f64.powf(depth * spread_db / 20.0), phase)
    };
    let mut tones: Vec<Tone> = gaps.iter().map(tone).collect();
    tones.sort_by(|a, b| b.1.total_cmp(&a.1));
    tones
}

fn gaps() -> impl Strategy<Value = Vec<(f64, f64, f64)>> {
    prop::collection::vec((prop_oneof![0.01..1.0, 0.01..12.0, 0.01..400.0], 0.0..1.0, -3.0..3.0), 1..8)
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn bins_are_those_of_a_dense_fft(
        len in smooth_lengths(),
        k in prop_oneof![0..4usize, 4..60usize, 60..2000usize],
        (shape, seed) in (select(&Shape::ALL[..]), any::<u64>()),
        sample_type in 0..4,
        scale in select(vec![1.0, 1e-25, 1e20]),
        core in caps(),
    ) {
        let signal = shape.signal(len, seed).scaled(if sample_type < 2 { 3000.0 } else { scale });
        with_type!(sample_type, check_bins(&signal, k, core));
    }

    #[test]
    fn peaks_are_those_of_the_vector_engine(
        len in lengths(20_000),
        k in 0..15usize,
        (shape, seed) in (select(&Shape::ALL[..]), any::<u64>()),
        sample_type in 0..4,
        window in prop_oneof![Just(Window::Hann), select(&WINDOWS[..])],
        core in caps(),
    ) {
        // As integers, those tones are under one count, and whether they are rounding is a close call.
let sample_type = if matches!(shape, Shape::Offset) { 2 + sample_type % 2 } else { sample_type };
with_type!(sample_type, check_same_peaks(&shape.signal(len, seed).scaled(3000.0), Peaks::top(k).window(window), core));
    }

    #[test]
    fn clean_tones_five_bins_apart_meet_the_contract(
        len in lengths(20_000).prop_map(|len| len.max(128)),
        gaps in gaps(),
        (start, spread_db) in (prop_oneof![Just(0.0), Just(1.0), 0.0..1.0], select(vec![6.0, 30.0, 60.0])),
        k in 1..10usize,
        (is_complex, offset) in (any::<bool>(), select(vec![0.0, 0.0, 0.3, 20.0])),
        core in caps(),
    ) {
        let tones = spaced_tones(len, start, spread_db, &gaps);
        let signal = Signal::tones(len, &tones).plus(|_| offset.into());
        let found = if is_complex { core.peaks(&signal.to::<Complex<f32>>(), k.into()) } else { core.peaks(&signal.to::<f32>(), k.into()) };
        assert_peaks(len, &tones[..k.min(tones.len())], &found.unwrap(), CLEAN, "");
    }

    #[test]
    fn fixed_point_bins_keep_their_bound(
        len in smooth_lengths(),
        k in 1..40usize,
        (shape, seed) in (select(&Shape::ALL[..]), any::<u64>()),
        scale in select(vec![1.0, 30.0, 3000.0, 1e6]),
        is_complex: bool,
        core in caps(),
    ) {
        fn check<S: TestSample + spectile::ShortSample>(samples: &[S], k: usize, core: Core) {
            let plan = core.plan(|cap| FixedPlan::bins(samples.len(), Bins::top(k), cap)).unwrap();
            assert_fixed_point_bins(samples, k, &run(plan.fixed_point(), samples).unwrap());
        }
        let signal = shape.signal(len, seed).scaled(scale);
        if is_complex { check(&signal.to::<Complex<i16>>(), k, core) } else { check(&signal.to::<i16>(), k, core) }
    }

    #[test]
    fn fixed_point_peaks_are_those_of_floats(
        len in lengths(8192).prop_map(|len| len.max(256)),
        k in 1..10usize,
        (shape, seed) in (select(&Shape::ALL[..]), any::<u64>()),
        scale in select(vec![30.0, 3000.0]),
        window in prop_oneof![Just(Window::Hann), select(&WINDOWS[..])],
        core in caps(),
    ) {
        let (samples, job) = (shape.signal(len, seed).scaled(scale).to::<i16>(), Peaks::top(k).window(window));
        let plan = core.peaks_plan(len, job);
        assert_same_peaks(len, &run(plan, &samples).unwrap(), &run(plan.fixed_point(), &samples).unwrap(), 0.02);
    }
}

/// The stated bound: each bin within `n·2e-4` times the largest part of a sample.
pub fn assert_fixed_point_bins<S: TestSample<Real = f32>>(samples: &[S], k: usize, found: &[Bin<f32>]) {
    let exact: Vec<C64> = samples.iter().map(|sample| sample.exact()).collect();
    let largest = exact.iter().map(|sample| sample.re.abs().max(sample.im.abs())).fold(0.0, f64::max);
    let (error, mut spectrum) = (2e-4 * largest * samples.len() as f64, dense(exact));
    spectrum.truncate(if S::IS_COMPLEX { samples.len() } else { samples.len() / 2 + 1 });
    assert_eq!(found.len(), k.min(spectrum.len()));
    assert!(found.is_sorted_by(|a, b| a.value.norm() >= b.value.norm() * (1.0 - 1e-6)), "{found:?}");
    for bin in found {
        let (value, exact) =
            (C64::new(bin.value.re.into(), bin.value.im.into()), std::mem::take(&mut spectrum[bin.index]));
        assert!(
            (value - exact).norm() <= error,
            "bin {} is {value}, not {exact}, by over {error}",
            bin.index
        );
    }
    let last = f64::from(found[found.len() - 1].value.norm());
    assert!(spectrum.iter().all(|left_out| left_out.norm() <= last + error));
}

/// What fixed point promises of `peaks`, whatever runs it.
pub fn check_fixed_point_peaks(peaks: impl Fn(&[i16], Peaks) -> Vec<Peak>) {
    let mut random = SmallRng::seed_from_u64(5);
    for len in [256, 1000, 1024, 4096] {
        let mut cycles = |low: f64, high: f64| len as f64 * random.random_range(low..high);
        // Quiet and full-scale signals, with and without the offset of an ADC.
        for (amplitude, offset, tolerance) in [
            (32_767.0, 0.0, CLEAN),
            (2000.0, 30_000.0, CLEAN),
            (3.0, 0.0, (0.06, 0.04, 0.2)),
            (20.0, 512.0, (0.01, 0.01, 0.03)),
        ] {
            let tone = (cycles(0.03, 0.47), amplitude, 1.0);
            let samples = Signal::tones(len, &[tone]).plus(|_| offset.into()).to();
            assert_peaks(len, &[tone], &peaks(&samples, Peaks::top(5)), tolerance, "one tone");
        }
        for _ in 0..5 {
            let tones = [(cycles(0.03, 0.2), 32_000.0, 0.5), (cycles(0.25, 0.47), 32.0, 2.0)];
            let found = peaks(&Signal::tones(len, &tones).to(), Peaks::top(5));
            assert_peaks(len, &tones, &found, (0.06, 0.07, 0.2), "60 dB apart");
        }
        for signal in [
            Signal::noise(len, 1).plus(|_| 512.0.into()),
            Signal::noise(len, 2).scaled(8000.0),
            Signal::tones(len, &[]),
        ] {
            assert_eq!(peaks(&signal.to(), Peaks::top(5)), [], "n = {len}");
        }
    }
}

#[test]
fn fixed_point_spans_sixty_decibels_under_a_window_of_low_gain() {
    let tones = [(175.0, 2000.0, 0.0), (296.6, 2.0, 0.0)];
    let plan = Core::Whole.peaks_plan(1024, Peaks::top(5).window(Window::FlatTop)).fixed_point();
    let found = run(plan, &Signal::tones(1024, &tones).to::<i16>()).unwrap();
    assert_peaks(1024, &tones, &found, (0.2, 0.15, 0.6), "");
}

#[test]
fn fixed_point_scales_itself_and_spans_sixty_decibels() {
    for core in [Core::Whole, Core::Times(1), Core::Times(2)] {
        check_fixed_point_peaks(|samples, job| {
            run(core.peaks_plan(samples.len(), job).fixed_point(), samples).unwrap().list
        });
    }
}

#[test]
fn frequency_error_is_near_the_cramer_rao_bound() {
    let mut random = SmallRng::seed_from_u64(3);
    for (len, core, deviation) in
        [(1024, Core::Whole, 0.5), (1024, Core::Whole, 0.1), (4096, Core::Times(2), 0.3)]
    {
        let (n, plan) = (len as f64, core.peaks_plan(len, Peaks::top(1)));
        let squares = (0..300).map(|_| {
            let tone = (n * random.random_range(0.05..0.45), 1.0, random.random_range(0.0..6.0));
            let found = run(plan, &Signal::tones(len, &[tone]).noisy(deviation, random.random()).to::<f32>())
                .unwrap();
            (found[0].frequency * n - tone.0).powi(2)
        });
        let ratio =
            (squares.sum::<f64>() / 300.0).sqrt() / (deviation * (24.0 / n).sqrt() / std::f64::consts::TAU);
        assert!((0.9..1.8).contains(&ratio), "{core:?}, deviation {deviation}: {ratio}");
    }
}

#[test]
fn noise_and_the_edge_of_a_filter_are_no_peaks_in_any_band() {
    for (len, core) in [(256, Core::Whole), (1024, Core::Times(1)), (4096, Core::Times(2))] {
        let plan = core.peaks_plan(len, Peaks::top(3));
        let alarms = (0..100).flat_map(|seed| {
            let white = Signal::noise(len, seed);
            let gain =
                |bin: usize| if len < 1024 || bin.min(len - bin) * 100 < 21 * len { 1.0 } else { 1e-3 };
            let filtered = dense(white.0.iter().enumerate().map(|(bin, value)| value * gain(bin)).collect());
            run(plan, &Signal(filtered).to::<f32>()).unwrap()
        });
        assert!(alarms.count() <= 1, "n = {len}");
    }
}

#[test]
fn a_list_of_bins_ends_where_the_vector_engine_ends_it() {
    let tones: Vec<Tone> = (1..=6).map(f64::from).map(|i| (37.0 * i, 3000.0 / i, i)).collect();
    let samples = Signal::tones(2048, &tones).noisy(100.0, 1).to::<i16>();
    let job = Bins::top(40);
    for (job, count) in [(job.above_floor(), 6), (job.above(900_000.0), 3), (job.share(0.9), 3)] {
        for core in [Core::Vectors, Core::Whole, Core::Times(1)] {
            let plan = core.plan(|cap| FixedPlan::bins(2048, job, cap)).unwrap();
            assert_bins(&samples, count, &run(plan, &samples).unwrap(), &format!("{job:?}"));
            assert_fixed_point_bins(&samples, count, &run(plan.fixed_point(), &samples).unwrap());
        }
    }
}

#[test]
fn an_offset_hides_no_bin_that_is_above_the_floor() {
    for (len, seed) in [(875, 1), (1024, 2), (20_000, 3)] {
        let tones: Vec<Tone> = (1..=7).map(|i| (f64::from(37 * i), 1.0, 0.0)).collect();
        let samples = Signal::tones(len, &tones).noisy(1.0, seed).plus(|_| 30_000.0.into()).to::<i16>();
        for core in [Core::Vectors, Core::Whole, Core::Times(1)] {
            for (k, count) in [(5, 5), (10, 8)] {
                let plan = core.plan(|cap| FixedPlan::bins(len, Bins::top(k).above_floor(), cap)).unwrap();
                assert_eq!(run(plan, &samples).unwrap().len(), count, "n = {len}, {core:?}");
            }
        }
    }
}

#[test]
fn a_strong_tone_is_not_its_own_noise() {
    let plan = FixedPlan::<i16, _>::peaks(4096, Peaks::top(1), 3700).unwrap();
    for seed in 0..20 {
        let clean = Signal::tones(4096, &[(100.0 + 91.37 * seed as f64, 1500.0, 0.0)]);
        let samples = clean.clone().noisy(20.0, seed).to::<i16>();
        let noise: f64 =
            samples.iter().zip(&clean.0).map(|(&x, tone)| (f64::from(x) - tone.re).powi(2)).sum();
        let truth = 10.0 * ((1500.0_f64 * 4096.0).powi(2) / 6.0 / noise).log10();
        for plan in [plan, plan.fixed_point()] {
            let snr_db = run(plan, &samples).unwrap()[0].snr_db;
            assert!((snr_db - truth).abs() < 7.0, "{snr_db} for {truth}");
        }
    }
}

#[test]
fn results_outlive_the_scratch_in_a_heapless_list() {
    let samples = Signal::tones(256, &[(20.0, 3.0, 0.0), (40.0, 2.0, 0.0), (60.0, 1.0, 0.0)]).to::<f32>();
    let plan = Core::Whole.peaks_plan(256, Peaks::top(5));
    let mut scratch = vec![0; plan.scratch_bytes()];
    let found = plan.run(&samples, &mut scratch).unwrap();
    let (all, two, copy) = (found.to_heapless::<5>(), found.to_heapless::<2>(), found.to_vec());
    drop(scratch);
    assert!(copy.len() == 3 && all[..] == copy && two[..] == copy[..2]);
}
