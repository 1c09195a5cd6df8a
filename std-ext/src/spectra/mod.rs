//! The sampled mode on a host, batches, N-D spectra, and using a result.

mod axes;
mod batch;
mod model;
mod nd;
#[cfg(feature = "files")]
mod recording;
mod sampled;
mod synthesis;

pub use batch::{Batch, bins_along, peaks_along};
pub use model::{FloatSample, Model};
pub use nd::{NdPlan, bins_nd};
pub use sampled::{SampledPlan, SampledSignal, sampled_bins, sampled_peaks};
