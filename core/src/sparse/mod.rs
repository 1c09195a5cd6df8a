//! The exact sparse FFT's decisions: which rows to keep, which buckets to open, and when to stop.

mod bins;
mod buckets;
mod forecast;
mod geometry;
mod range;
mod shortlist;

pub use bins::{Bin, Bins};
pub(crate) use buckets::Buckets;
pub(crate) use forecast::Forecast;
pub use geometry::Geometry;
pub(crate) use shortlist::Buffers;
pub use shortlist::Shortlist;
