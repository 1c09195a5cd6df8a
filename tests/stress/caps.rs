//! Every cap from the least upward gives the same answer, and the byte below it is refused.

use spectile::{Bins, Cpu, Error, FixedPlan, Peaks};

use crate::oracle::{assert_bins, assert_peaks};
use crate::signals::{Signal, Tone};

const TONES: [Tone; 3] = [(50.3, 1.0, 0.0), (123.5, 0.5, 1.0), (401.0, 0.1, 2.0)];
const NOISY: (f64, f64, f64) = (0.05, 0.03, 0.1);

/// `plan` gives a plan's bytes, its least and ample caps, and a way to check it. Each new layout is checked.
fn sweep<P: std::fmt::Debug>(plan: impl Fn(usize) -> Result<(P, [usize; 3]), Error>, check: impl Fn(P)) {
    let (_, [_, least, ample]) = plan(usize::MAX).unwrap();
    assert_eq!(plan(least - 1).unwrap_err(), Error::TooLittleMemory { needed: least, given: least - 1 });
    let (mut last, mut layouts) = (String::new(), 0);
    // Every part of a layout is a multiple of 16 bytes.
    for cap in (least..ample + 16).step_by(16) {
        let (plan, [bytes, ..]) = plan(cap).unwrap();
        assert!(bytes <= cap, "{plan:?} under {cap}");
        if std::mem::replace(&mut last, format!("{plan:?}")) != last {
            check(plan);
            layouts += 1;
        }
    }
    assert!(layouts > 3, "{layouts} layouts");
}

#[test]
fn every_cap_of_both_engines_gives_the_answer() {
    macro_rules! sized {
        ($plan:expr) => {
            $plan.map(|plan| {
                let sizes = [plan.scratch_bytes(), plan.least_scratch_bytes(), plan.ample_scratch_bytes()];
                (plan, sizes)
            })
        };
    }
    for len in [2100, 8192] {
        let samples = Signal::tones(len, &TONES).noisy(0.01, 1).to::<f32>();
        let (bins, peaks, cpu) = (Bins::top(12), Peaks::top(5), |cap| Cpu::new().max_memory(cap));
        let check_bins = |found: &[_]| assert_bins(&samples, 12, found, "");
        let check_peaks = |found: &[_]| assert_peaks(len, &TONES, found, NOISY, "");
        sweep(|cap| sized!(cpu(cap).plan(len, bins)), |mut plan| check_bins(&plan.run(&samples).unwrap()));
        sweep(|cap| sized!(cpu(cap).plan(len, peaks)), |mut plan| check_peaks(&plan.run(&samples).unwrap()));
        sweep(
            |cap| sized!(FixedPlan::bins(len, bins, cap)),
            |plan| check_bins(&plan.run(&samples, &mut vec![0; plan.scratch_bytes()]).unwrap()),
        );
        sweep(
            |cap| sized!(FixedPlan::peaks(len, peaks, cap)),
            |plan| check_peaks(&plan.run(&samples, &mut vec![0; plan.scratch_bytes()]).unwrap()),
        );
    }
}
