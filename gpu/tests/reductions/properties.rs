//! Every reduction on random views. Each new shape of job compiles a kernel, so the cases are few.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use spectile::Complex;
use spectile::reduce::{Sum, Variance};

use crate::checks::*;
use crate::common::gpu;
use crate::jobs::{Job, jobs};
use crate::need;
use crate::oracle::Sample;
use crate::rig::{WAY, Way};

fn for_trials<T: Sample>(name: &str, cases: u32, test: fn(&Trial<'_, T>)) {
    if need!(gpu()).info().f64 != Some(true)
        && size_of::<T>() == 8 * (1 + usize::from(name.contains("complex")))
    {
        return eprintln!("skipped: the device has no f64");
    }
    let share: f64 = std::env::var("SPECTILE_TEST_CASES").map_or(1.0, |share| share.parse().unwrap());
    let (cases, rng_seed) =
        ((share * f64::from(cases)).ceil() as u32, RngSeed::Fixed(name.bytes().map(u64::from).sum()));
    let config = ProptestConfig {
        cases,
        rng_seed,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Default::default()
    };
    let ways = prop::sample::select(&[Way::FromHost, Way::Streamed, Way::Resident, Way::Chunked]);
    let run = |(job, way): (Job, Way)| {
        WAY.set(way);
        try_job(&job, 3000, test);
        Ok(())
    };
    TestRunner::new(config).run(&(jobs(30_000), ways), run).unwrap();
}

fn sum<T: Sample>(trial: &Trial<'_, T>) {
    trial.check(Sum, false, Truth::<T>::sum);
}

fn variance<T: Sample>(trial: &Trial<'_, T>) {
    trial.check(Variance, true, Truth::<T>::variance);
}

macro_rules! properties {
    ($($name:ident: $sample:ty, $cases:literal, $($check:ident),+;)*) => {$(
        #[test]
        fn $name() {
            for_trials::<$sample>(stringify!($name), $cases, |trial| { $($check(trial);)+ });
        }
    )*};
}

properties! {
    f32_sums_keep_their_bounds: f32, 100, sum;
    f32_stats_keep_their_bounds: f32, 60, stats;
    f32_results_keep_their_bounds: f32, 3, sums, norms, extremes, dots;
    f32_skips_nan: f32, 3, skipping_sums, skipping_stats, skipping_others;
    f64_results_keep_their_bounds: f64, 4, stats, dots, skipping_sums;
    complex_f32_results_keep_their_bounds: Complex<f32>, 3, sum, variance, norms, dots;
    complex_f64_results_keep_their_bounds: Complex<f64>, 3, sum, variance;
    u8_results_are_right: u8, 4, stats, dots;
    i8_results_are_right: i8, 3, stats, dots;
    i16_results_are_right: i16, 3, stats, norms;
    u16_results_are_right: u16, 3, stats, dots;
    i32_results_are_right: i32, 3, stats, norms, dots;
}
