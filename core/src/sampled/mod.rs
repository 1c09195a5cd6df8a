//! The sampled mode: a sublinear sparse FFT for steady signals. docs/sampled.md has the method.
//!
//! Each *round* reads a [`Lattice`] of sixteen columns, subtracts the tones found so far, and transforms
//! the columns. The last round is a check, on columns that the tones owe nothing to.

mod aligned;
mod bins;
mod fft;
mod fit;
mod gather;
mod kept;
mod lattice;
mod leakage;
mod listing;
mod one_pass;
mod panel;
mod peaks;
mod prony;
mod row;
mod sampler;
mod sampling;
mod tones;

pub use gather::{Gather, Picker};
pub use lattice::{COLUMNS, Lattice};
pub use listing::{Bounded, Estimate, SampledJob};
pub use one_pass::{Listener, OnePass, OnePassError};
pub use peaks::PeakBounds;
pub use sampler::Sampler;

use crate::Real;
use crate::plan::Goal;
use crate::scratch::ALIGN;

/// The memory in which a job lists what this many tones give.
const fn list_bytes<T: Real>(goal: Goal, tones: usize, grid: &tones::Grid) -> usize {
    ALIGN
        + match goal {
            Goal::Bins { k } => bins::scratch_bytes::<T>(k, tones, grid),
            Goal::Peaks { k, .. } => peaks::scratch_bytes(k, tones),
        }
}
