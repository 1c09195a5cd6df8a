//! Spectile finds the strongest frequencies in a signal, with an exact sparse FFT.
//!
//! ```
//! let samples: Vec<f32> = (0..8000).map(|t| 0.5 * (0.25 * t as f32).cos()).collect();
//! for peak in spectile::peaks(&samples, spectile::Peaks::top(3).rate(8000.0))? {
//!     println!("{peak}");
//! }
//! # Ok::<(), spectile::Error>(())
//! ```
//!
//! [`peaks`] and [`bins`] plan and run in one call. A [`Plan`] is for many signals of one length, and a
//! [`FixedPlan`] for programs with no allocator. The manual is in the repository's `docs` folder.

#![no_std]

#[cfg(feature = "files")]
extern crate std;

#[cfg(feature = "files")]
mod compute;
#[cfg(feature = "files")]
mod config;

#[cfg(feature = "files")]
pub use compute::{Backend, Compute};
#[cfg(feature = "files")]
pub use config::Config;
#[cfg(not(feature = "std"))]
pub use spectile_core::reduce;
pub use spectile_core::{
    Api, Bin, Bins, Complex, Device, DeviceSet, Error, Evidence, Fault, FixedPlan, Found, Frame, Item, Job,
    Level, MAX_LEN, Overrun, Peak, Peaks, Real, Report, Ring, Sample, SampleSource, Samples, Scratch,
    ShortSample, SourceError, SourcePlan, Window, const_plan, heapless,
};
pub use spectile_core::{
    Axis, Iter, IterMut, Layout, MAX_RANK, Order, Partition, Shape, ShapeError, Tile, Tiles, Tiling, View,
    ViewMut,
};
pub use spectile_core::{Bounded, Estimate, Listener, OnePass, OnePassError, PeakBounds, SampledJob};
#[cfg(feature = "gpu")]
pub use spectile_gpu as gpu;
#[cfg(feature = "std")]
pub use spectile_std::devices;
#[cfg(feature = "files")]
pub use spectile_std::files::{
    self, Array, Figure, FileError, Format, Loader, Mode, Recorded, Recording, Summaries, Summary, Verify,
    open, open_as, read,
};
#[cfg(feature = "std")]
pub use spectile_std::reduce;
#[cfg(feature = "std")]
pub use spectile_std::spectra::{
    Batch, FloatSample, Model, NdPlan, SampledPlan, SampledSignal, bins_along, bins_nd, peaks_along,
    sampled_bins, sampled_peaks,
};
#[cfg(feature = "std")]
pub use spectile_std::{Cpu, Plan, Ready, Signal, Threads, best_level, bins, levels, peaks};

/// For those who sample a signal of their own, or sample without `std`.
pub mod sampling {
    pub use spectile_core::backend::{COLUMNS, Gather, Lattice, Picker, Sampler};
}

/// The manual's examples are tests.
#[cfg(all(doctest, feature = "files", feature = "csv"))]
#[cfg_attr(feature = "gpu", doc = include_str!("../README.md"))]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/files.md")]
#[doc = include_str!("../docs/firmware.md")]
#[doc = include_str!("../docs/reductions.md")]
#[doc = include_str!("../docs/sampled.md")]
#[doc = include_str!("../docs/spectra.md")]
struct Manual;
