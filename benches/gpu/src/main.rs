//! Spectile on GPUs, beside its peers and beside its own predictions.
//!
//! Usage: `spectile-gpu-benches [WORD...]`. Only the rows whose names contain every word are run.

mod cards;
mod predictions;
#[allow(dead_code)]
#[path = "../../src/report.rs"]
mod report;
mod signals;
#[allow(dead_code)]
#[path = "../../src/timing.rs"]
mod timing;

use std::process::ExitCode;

use report::Report;
use spectile::Error;

/// The seconds that `job` takes once it has compiled its kernels. It must not fail.
fn seconds<T>(mut job: impl FnMut() -> Result<T, Error>) -> f64 {
    let mut run = || drop(std::hint::black_box(job().expect("a timed job failed")));
    run();
    timing::race(&mut [Box::new(run)])[0]
}

fn main() -> Result<ExitCode, Error> {
    let (mut report, inventory) =
        (Report::new(std::env::args().skip(1).collect()), spectile::gpu::discover());
    cards::run(&mut report, &inventory)?;
    predictions::run(&mut report, &inventory)?;
    Ok(report.finish())
}
