//! One plan, shared by many threads.

use rayon::prelude::*;
use spectile::{Bins, FixedPlan, Peaks, Plan};

use crate::oracle::assert_bins;
use crate::signals::Shape;

const LEN: usize = 1 << 18;

#[test]
fn clones_of_a_plan_give_the_same_bits_on_many_threads() {
    let signals = [Shape::Tones, Shape::Noise].map(|shape| shape.signal(LEN, 1).to::<f32>());
    let (mut bins, mut peaks) =
        (Plan::new(LEN, Bins::top(20)).unwrap(), Plan::new(LEN, Peaks::top(5)).unwrap());
    let alone = signals.each_ref().map(|x| (bins.run(x).unwrap().to_vec(), peaks.run(x).unwrap().to_vec()));
    signals.iter().zip(&alone).for_each(|(x, (bins, _))| assert_bins(x, 20, bins, ""));
    let work = |thread: usize| {
        let (mut bins, mut peaks) = (bins.try_clone().unwrap(), peaks.try_clone().unwrap());
        for turn in (thread..thread + 10).map(|turn| turn % 2) {
            assert_eq!(bins.run(&signals[turn]).unwrap().list, alone[turn].0);
            assert_eq!(peaks.run(&signals[turn]).unwrap().list, alone[turn].1);
        }
    };
    // From outside the pool that the plans use, and from within it.
    std::thread::scope(|scope| {
        for thread in 0..24 {
            scope.spawn(move || work(thread));
        }
        (0..24).into_par_iter().for_each(work);
    });
}

#[test]
fn a_constant_plan_serves_many_threads() {
    static PLAN: FixedPlan<f32, Bins> = spectile::const_plan!(FixedPlan::bins(4096, Bins::top(5), 4096));
    std::thread::scope(|scope| {
        for seed in 0..32 {
            scope.spawn(move || {
                let samples = Shape::Tones.signal(4096, seed).to::<f32>();
                assert_bins(&samples, 5, &PLAN.run(&samples, &mut [0; 4096]).unwrap(), "");
            });
        }
    });
}
