//! Reductions over a whole view, over some of its axes, or tile by tile.
//!
//! A job passes through these modules in turn. `reducer` checks it, `nest` turns its axes into
//! loops, `plan` picks the loop that vector lanes follow, `engine` hands panels of lanes to threads,
//! and `kernel` runs one of the `folds` on them.

mod custom;
mod element;
mod engine;
mod fields;
mod folds;
mod job;
mod kernels;
mod nest;
mod number;
mod ops;
mod panel;
mod partial;
mod plan;
mod reducer;
mod small;

pub use custom::Custom;
pub use element::{Element, OrderedElement};
pub use ops::{
    AllStats, ArgMax, ArgMin, Dot, Max, Mean, Min, NormL1, NormL2, NormMax, Reduction, Rms, SkipNan, Stats,
    StdDev, Sum, Variance,
};
pub use partial::{Partial, Unfinished};
pub use reducer::{Reducer, Slot};
