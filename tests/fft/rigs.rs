//! Each back end, set up to run the conformance suite.

use std::sync::Arc;

use spectile::{Bin, Cpu, Error, Found, Peak, Peaks, Sample, Threads};

use crate::compact::Core;
use crate::conformance::{Rig, run_suite};

impl Rig for Cpu {
    fn bins<S: Sample>(&self, samples: &[S], k: usize) -> Result<Found<Vec<Bin<S::Real>>>, Error> {
        Cpu::bins(self, samples, k)
    }

    fn peaks<S: Sample>(&self, samples: &[S], job: Peaks) -> Result<Found<Vec<Peak>>, Error> {
        Cpu::peaks(self, samples, job)
    }
}

#[test]
fn core_conforms() {
    run_suite(&Core::Vectors);
}

#[test]
fn the_compact_engine_conforms() {
    run_suite(&Core::Whole);
}

#[test]
fn the_compact_engine_conforms_in_little_memory() {
    run_suite(&Core::Times(2));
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
