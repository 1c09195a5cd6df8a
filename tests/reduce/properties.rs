//! Every reduction on random views, against the oracle.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use spectile::Complex;
use spectile::reduce::*;

use crate::checks::*;
use crate::jobs::{Job, jobs};
use crate::oracle::{Exact, Sample, samples};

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
