//! Each back end, set up to run the conformance suite.

use std::sync::Arc;

use spectile::{Bin, Bins, Cpu, Error, FixedPlan, Found, Item, Job, Peak, Peaks, Sample, Threads};

use crate::conformance::{Rig, run_suite};

impl Rig for Cpu {
    fn bins<S: Sample>(&self, samples: &[S], k: usize) -> Result<Found<Vec<Bin<S::Real>>>, Error> {
        Cpu::bins(self, samples, k)
    }

    fn peaks<S: Sample>(&self, samples: &[S], job: Peaks) -> Result<Found<Vec<Peak>>, Error> {
        Cpu::peaks(self, samples, job)
    }
}

/// Core alone, with this many times the least scratch that it can work in.
pub struct Core(pub usize);

impl Core {
    fn run<S: Sample, J: Job>(
        &self,
        samples: &[S],
        plan: impl Fn(usize) -> Result<FixedPlan<S, J>, Error>,
    ) -> Result<Found<Vec<Item<S, J>>>, Error> {
        let plan = plan(plan(usize::MAX)?.least_scratch_bytes().saturating_mul(self.0))?;
        // Dirty, and at no particular alignment.
        let mut scratch = vec![0xFF; plan.scratch_bytes() + 1];
        Ok(plan.run(samples, &mut scratch[1..])?.map(<[_]>::to_vec))
    }
}

impl Rig for Core {
    fn takes_bins(&self, mut len: usize) -> bool {
        for factor in [2, 3, 5, 7] {
            while len.is_multiple_of(factor) {
                len /= factor;
            }
        }
        len == 1
    }

    fn bins<S: Sample>(&self, samples: &[S], k: usize) -> Result<Found<Vec<Bin<S::Real>>>, Error> {
        self.run(samples, |cap| FixedPlan::bins(samples.len(), Bins::top(k), cap))
    }

    fn peaks<S: Sample>(&self, samples: &[S], job: Peaks) -> Result<Found<Vec<Peak>>, Error> {
        self.run(samples, |cap| FixedPlan::peaks(samples.len(), job, cap))
    }
}

#[test]
fn core_conforms() {
    run_suite(&Core(usize::MAX));
}

#[test]
fn core_conforms_in_little_memory() {
    run_suite(&Core(2));
}

#[test]
fn every_instruction_set_conforms() {
    let names: Vec<_> = spectile::levels().map(|level| level.name()).collect();
    assert_eq!(names.last(), Some(&"one-lane"));
    for level in spectile::levels() {
        println!("{level}");
        run_suite(&Cpu::new().threads(Threads::AtMost(1)).level(level));
    }
}

#[test]
fn rayon_conforms() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    run_suite(&Cpu::new().threads(Threads::Pool(Arc::new(pool))));
}
