//! Every reduction on random views, against the oracle.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use spectile::reduce::*;
use spectile::{Complex, Error, View};

use crate::jobs::{Job, jobs};
use crate::oracle::{self, Exact, Sample, Wide, assert_close, samples};

/// A job with its data.
struct Trial<'a, T> {
    job: &'a Job,
    view: View<'a, T>,
    groups: Vec<Vec<Wide>>,
}

/// Many small jobs, and a few that are large enough for threads.
fn for_trials<T: Sample>(cases: u32, test: fn(&Trial<'_, T>)) {
    for (cases, most) in [(cases, 12_000), (cases / 12, 900_000)] {
        let rng_seed = RngSeed::Fixed(std::any::type_name::<T>().bytes().map(u64::from).sum());
        let config = ProptestConfig {
            cases,
            rng_seed,
            max_shrink_iters: 200,
            failure_persistence: None,
            ..Default::default()
        };
        let run = |job: Job| {
            try_job(&job, 20_000, test);
            Ok(())
        };
        TestRunner::new(config).run(&jobs(most), run).unwrap();
    }
}

/// Checking a result takes far longer than finding it, so a job with too many is left out.
fn try_job<T: Sample>(job: &Job, most_results: usize, test: fn(&Trial<'_, T>)) {
    let data = samples::<T>(job.stored_len(), job.seed);
    let view = job.view(&data);
    let groups: Vec<Vec<_>> =
        job.groups(view).iter().map(|group| group.iter().map(|x| x.exact()).collect()).collect();
    if groups.len() <= most_results {
        test(&Trial { job, view, groups });
    }
}

impl<T: Sample> Trial<'_, T> {
    /// Gives `check` each result with its elements. An empty group must be an error if `needs_some`.
    fn check<R: Reduction<T, Output: Debug>>(
        &self,
        reduction: R,
        needs_some: bool,
        check: impl Fn(R::Output, &[Wide]),
    ) {
        let results = self.job.run(self.view, reduction);
        if needs_some && self.groups.iter().any(Vec::is_empty) {
            return assert_eq!(results.err(), Some(Error::Empty));
        }
        let results = results.unwrap();
        assert_eq!(results.len(), self.groups.len());
        results.into_iter().zip(&self.groups).for_each(|(result, group)| check(result, group));
    }

    /// As `check`, for a reduction that skips NaN and gives `None` where nothing is left.
    fn check_numbers<O: Debug, R: Reduction<T, Output = Option<O>>>(
        &self,
        reduction: R,
        check: impl Fn(O, &[Wide], &[usize]),
    ) {
        self.check(reduction, false, |result, x| {
            let (places, numbers): (Vec<_>, Vec<_>) =
                x.iter().copied().enumerate().filter(|(_, x)| !x.is_nan()).unzip();
            assert_eq!(result.is_some(), !numbers.is_empty());
            result.into_iter().for_each(|result| check(result, &numbers, &places));
        });
    }
}

fn numbers(x: &[Wide]) -> Vec<Wide> {
    x.iter().copied().filter(|x| !x.is_nan()).collect()
}

/// The true value of each figure, and the error that it is allowed.
struct Truth<T>(T);

impl<T: Sample> Truth<T> {
    #[track_caller]
    fn close(name: &str, got: impl Exact, truth: impl Into<Wide>, error: f64) {
        assert_close(name, size_of::<T::Real>() == 4, got, truth.into(), error);
    }
    fn sum(got: T::Sum, x: &[Wide]) {
        // An integer sum is exact, and so is the oracle's at these lengths.
        let is_integer = T::from_unit(f64::NAN, 0.0).exact().is_finite();
        let error = if is_integer { 0.0 } else { T::SUM_ERROR * oracle::finite_size(x) };
        Self::close("sum", got, oracle::sum(x, &|x| x), error);
    }
    fn mean(got: T::Mean, x: &[Wide]) {
        let count = x.len() as f64;
        Self::close(
            "mean",
            got,
            oracle::sum(x, &|x| x) / count,
            T::SUM_ERROR * oracle::finite_size(x) / count,
        );
    }
    fn relative(name: &str, got: T::Real, truth: f64, error: f64) {
        Self::close(name, got, truth, error * truth);
    }
    fn variance(got: T::Real, x: &[Wide]) {
        Self::relative("variance", got, oracle::variance(x), T::VARIANCE_ERROR);
    }
    fn std_dev(got: T::Real, x: &[Wide]) {
        Self::relative("std dev", got, oracle::variance(x).sqrt(), T::VARIANCE_ERROR);
    }
    fn rms(got: T::Real, x: &[Wide], error: f64) {
        Self::relative("rms", got, (oracle::energy(x) / x.len() as f64).sqrt(), error);
    }
    fn norm_l1(got: T::Real, x: &[Wide]) {
        Self::relative("L1", got, oracle::norm_l1(x), T::SUM_ERROR);
    }
    fn norm_l2(got: T::Real, x: &[Wide]) {
        Self::relative("L2", got, oracle::energy(x).sqrt(), T::SUM_ERROR);
    }
    fn norm_max(got: T::Real, x: &[Wide]) {
        let truth = x.get(oracle::position(x, oracle::abs)).map_or(0.0, |&x| oracle::abs(x));
        Self::relative("max norm", got, truth, T::SUM_ERROR / 10.0);
    }
    fn extreme(got: T, x: &[Wide], sign: f64) {
        Self::close("extreme", got, x[position(x, sign)], 0.0);
    }
    /// `place` turns a position in `x` into the one that a result should name.
    fn stats(got: Stats<T>, x: &[Wide], place: impl Fn(usize) -> usize) {
        assert_eq!(
            (got.count, got.argmin, got.argmax),
            (x.len(), place(position(x, -1.0)), place(position(x, 1.0)))
        );
        Self::sum(got.sum, x);
        Self::mean(got.mean, x);
        Self::variance(got.variance, x);
        Self::std_dev(got.std_dev, x);
        Self::rms(got.rms, x, T::VARIANCE_ERROR);
        Self::extreme(got.min, x, -1.0);
        Self::extreme(got.max, x, 1.0);
    }
}

fn position(x: &[Wide], sign: f64) -> usize {
    oracle::position(x, |x| x.re * sign)
}

fn sums<T: Sample>(trial: &Trial<'_, T>) {
    trial.check(Sum, false, Truth::<T>::sum);
    trial.check(Mean, true, Truth::<T>::mean);
    trial.check(Variance, true, Truth::<T>::variance);
    trial.check(StdDev, true, Truth::<T>::std_dev);
}

fn norms<T: Sample>(trial: &Trial<'_, T>) {
    trial.check(Rms, true, |got, x| Truth::<T>::rms(got, x, T::SUM_ERROR));
    trial.check(NormL1, false, Truth::<T>::norm_l1);
    trial.check(NormL2, false, Truth::<T>::norm_l2);
    trial.check(NormMax, false, Truth::<T>::norm_max);
}

fn extremes<T: Sample + OrderedElement>(trial: &Trial<'_, T>) {
    trial.check(Min, true, |got, x| Truth::extreme(got, x, -1.0));
    trial.check(Max, true, |got, x| Truth::extreme(got, x, 1.0));
    trial.check(ArgMin, true, |got, x| assert_eq!(got, position(x, -1.0)));
    trial.check(ArgMax, true, |got, x| assert_eq!(got, position(x, 1.0)));
}

fn stats<T: Sample + OrderedElement>(trial: &Trial<'_, T>) {
    trial.check(AllStats, true, |got, x| Truth::stats(got, x, |at| at));
}

/// The second view is row-major, or laid out as the first is.
fn dots<T: Sample>(trial: &Trial<'_, T>) {
    let Trial { job, view, groups } = trial;
    let data = samples::<T>(job.stored_len().max(view.len()), 15 << 40);
    let other = match job.seed & 4 {
        0 => View::new(&data[..view.len()], view.shape().dims()).unwrap(),
        _ => job.view(&data[..job.stored_len()]),
    };
    let products: Vec<Vec<_>> = (groups.iter().zip(job.groups(other)))
        .map(|(x, y)| {
            x.iter()
                .zip(y)
                .map(|(x, y)| if y.exact().im == 0.0 { (x.re * y.exact().re).into() } else { x * y.exact() })
                .collect()
        })
        .collect();
    match job.run(*view, Dot(&other)) {
        Ok(results) => results.into_iter().zip(&products).for_each(|(got, x)| {
            let error = T::SUM_ERROR * oracle::finite_size(x);
            Truth::<T>::close("dot", got, oracle::sum(x, &|x| x), error);
        }),
        Err(error) => {
            assert_eq!((error, size_of::<T>()), (Error::Overflow, size_of::<i32>()));
            assert!(products.iter().any(|x| oracle::sum(x, &|x| x).re.abs() >= i64::MAX as f64));
        }
    }
}

fn skipping_sums<T: Sample>(trial: &Trial<'_, T>) {
    trial.check(SkipNan(Sum), false, |got, x| Truth::<T>::sum(got, &numbers(x)));
    trial.check_numbers(SkipNan(Mean), |got, x, _| Truth::<T>::mean(got, x));
}

fn skipping_stats<T: Sample + OrderedElement>(trial: &Trial<'_, T>) {
    trial.check_numbers(SkipNan(AllStats), |got, x, places| Truth::stats(got, x, |at| places[at]));
}

fn skipping_others(trial: &Trial<'_, f32>) {
    trial.check(SkipNan(NormL1), false, |got, x| Truth::<f32>::norm_l1(got, &numbers(x)));
    trial.check(SkipNan(NormL2), false, |got, x| Truth::<f32>::norm_l2(got, &numbers(x)));
    trial.check(SkipNan(NormMax), false, |got, x| Truth::<f32>::norm_max(got, &numbers(x)));
    trial.check_numbers(SkipNan(Rms), |got, x, _| Truth::<f32>::rms(got, x, 1e-6));
    trial.check_numbers(SkipNan(Variance), |got, x, _| Truth::<f32>::variance(got, x));
    trial.check_numbers(SkipNan(Min), |got, x, _| Truth::extreme(got, x, -1.0));
    trial.check_numbers(SkipNan(ArgMax), |got, x, places| assert_eq!(got, places[position(x, 1.0)]));
}

/// The histogram is too large for lanes, so it takes the path that microcontrollers do.
fn customs(trial: &Trial<'_, u8>) {
    trial.check(Custom::new(0, |a: u8, b: u8| a ^ b), false, |got, x| {
        assert_eq!(got, x.iter().fold(0, |all, x| all ^ x.re as u8));
    });
    let one = |x: u8| std::array::from_fn(|bin| u32::from(usize::from(x) / 7 == bin));
    let add = |a: [u32; 37], b: [u32; 37]| std::array::from_fn(|bin| a[bin] + b[bin]);
    trial.check(Custom::mapped([0; 37], one, add), false, |got, x| {
        assert_eq!(got, x.iter().map(|x| one(x.re as u8)).fold([0; 37], add));
    });
}

macro_rules! properties {
    ($($name:ident: $sample:ty, $cases:literal, $($check:ident),+;)*) => {$(
        #[test]
        fn $name() {
            for_trials::<$sample>($cases, |trial| { $($check(trial);)+ });
        }
    )*};
}

properties! {
    f32_results_keep_their_bounds: f32, 900, sums, norms, extremes, stats, dots;
    f32_skips_nan: f32, 400, skipping_sums, skipping_stats, skipping_others;
    f64_results_keep_their_bounds: f64, 300, sums, norms, extremes, stats, dots, skipping_sums;
    complex_f32_results_keep_their_bounds: Complex<f32>, 200, sums, norms, dots, skipping_sums;
    complex_f64_results_keep_their_bounds: Complex<f64>, 100, sums;
    u8_results_are_right: u8, 300, sums, norms, extremes, stats, dots, customs;
    i16_results_are_right: i16, 300, sums, norms, extremes, stats, dots;
    i32_results_are_right: i32, 200, sums, norms, extremes, stats, dots;
    i8_results_are_right: i8, 100, stats, dots;
    u16_results_are_right: u16, 100, stats, dots;
}

/// Each way to feed the kernels, with several panels, slabs and blocks, and with prefetching.
#[test]
fn large_matrices_are_right_along_each_axis_and_in_tiles() {
    let along =
        [[700_003, 3], [3, 100_003], [131, 17_001], [15_001, 21], [22_001, 100], [1201, 301], [7, 150_001]];
    let along = along.into_iter().flat_map(|dims| [0, 1].map(|axis| Job::matrix(dims, Some(axis), 1)));
    for job in along.chain([3, 16, 200].map(|tile| Job::matrix([1031, 2063], None, tile))) {
        try_job::<f32>(&job, usize::MAX, |trial| {
            trial.check(Sum, false, Truth::<f32>::sum);
            trial.check(ArgMax, true, |got, x| assert_eq!(got, position(x, 1.0)));
        });
        try_job::<u8>(&job, usize::MAX, |trial| trial.check(Sum, false, Truth::<u8>::sum));
        try_job::<i16>(&job, 20_000, stats);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn chunks_of_a_stream_merge(lens in prop::collection::vec(0..300usize, 1..8), seed: u64) {
        let data = samples::<f32>(1 + lens.iter().sum::<usize>(), seed);
        let (mut rest, mut stream) = (&data[..], Partial::new(AllStats));
        for len in lens.into_iter().chain([1]) {
            stream.merge(&all(rest.split_off(..len).unwrap(), Unfinished(AllStats)).unwrap());
        }
        Truth::stats(stream.finish().unwrap(), &data.iter().map(|x| x.exact()).collect::<Vec<_>>(), |at| at);
    }
}
