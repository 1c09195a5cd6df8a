//! Exports for the sampled mode, batches and reconstruction.

pub use spectile_core::{Bounded, Estimate, Listener, OnePass, OnePassError, PeakBounds, SampledJob};
#[cfg(feature = "std")]
pub use spectile_std::spectra::{
    Batch, FloatSample, Model, NdPlan, SampledPlan, SampledSignal, bins_along, bins_nd, peaks_along,
    sampled_bins, sampled_peaks,
};

/// For those who sample a signal of their own, or sample without `std`.
pub mod sampling {
    pub use spectile_core::backend::{COLUMNS, Gather, Lattice, Picker, Sampler};
}
