//! Reductions over a whole view, over some of its axes, or tile by tile.
//!
//! A reduction is a value, such as [`Sum`] or [`AllStats`], that is given to a [`Reducer`].

// A job passes through the modules in this order. `reducer` checks it, and takes a shortcut in
// `small` if it can. `job` has `nest` turn its axes into loops, and `plan` picks the loop that
// vector lanes follow. `engine` shares the work among threads, and each feeds a `panel` of lanes to
// the `kernels`, which run one of the `folds`.

mod custom;
mod element;
mod engine;
mod fields;
mod fixed_capacity;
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
mod scale;
mod small;
#[doc(hidden)]
pub mod tally;

pub use custom::Custom;
pub use element::{Element, OrderedElement};
pub use ops::{
    AllStats, ArgMax, ArgMin, Dot, Max, Mean, Min, NormL1, NormL2, NormMax, Reduction, Rms, SkipNan, Stats,
    StdDev, Sum, Variance,
};
pub use partial::{Partial, Unfinished};
pub use reducer::{Reducer, Slot};
