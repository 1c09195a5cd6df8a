//! Runs a job on the CPU.

use std::fmt::Debug;

use spectile::reduce::{Element, Host, Reduction};
use spectile::{Axis, Error, Threads, View, levels};

use crate::jobs::Grouping;

/// The results, which must be the same on each instruction set and for each thread count.
pub fn run<T: Element, R: Reduction<T, Output: Debug>>(
    view: View<'_, T>,
    (grouping, reduced, tile): (Grouping, &[Axis], &[usize]),
    reduction: R,
) -> Result<Vec<R::Output>, Error> {
    let mut runs = hosts().map(|host| match grouping {
        Grouping::All => host.all(view, reduction).map(|result| vec![result]),
        Grouping::Axes => host.axes(view, reduced, reduction).map(|results| results.into_vec()),
        Grouping::Tiles => host.tiles(&view.partition(tile)?, reduction).map(|results| results.into_vec()),
    });
    let first = runs.next().unwrap();
    // Debug output tells any two floats apart, and lets NaN equal NaN.
    let text = format!("{first:?}");
    assert!(runs.all(|other| format!("{other:?}") == text), "the results depend on the level or the threads");
    first
}

/// Each instruction set, with one, two, three and seven threads in turn.
fn hosts() -> impl Iterator<Item = Host> {
    static POOLS: std::sync::LazyLock<[Threads; 4]> = std::sync::LazyLock::new(|| {
        let pool = |threads| {
            Threads::Pool(rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().into())
        };
        [Threads::AtMost(1), pool(7), pool(2), pool(3)]
    });
    levels()
        .zip(POOLS.iter().cycle())
        .map(|(level, threads)| spectile::Cpu::new().level(level).threads(threads.clone()).reducer())
}
