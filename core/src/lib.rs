//! The core of Spectile: `no_std`, with no allocator. Most programs use it through the `spectile` crate.
//!
//! Core decides and back ends measure: the searches for [`Bins`] and [`Peaks`] are written once, here,
//! and ask a [`backend::Backend`] for a few bulk operations.

#![no_std]

mod compact;
mod cpu;
mod cut;
mod dense;
mod device;
mod error;
mod fixed;
mod found;
mod operations;
mod peaks;
mod plan;
mod real;
pub mod reduce;
mod ring;
mod sample;
mod sampled;
mod scalar;
mod scratch;
mod simd;
mod source;
mod sparse;
mod team;
mod trig;
mod view;
mod window;

pub use device::{Api, Device, DeviceSet, Fault};
pub use error::Error;
pub use fixed::{FixedPlan, SourcePlan, refusal};
pub use found::{Evidence, Found, Report};
pub use heapless;
pub use num_complex::Complex;
pub use peaks::{Peak, Peaks};
pub use plan::{Item, Job, MAX_LEN};
pub use real::Real;
pub use ring::{Frame, Overrun, Ring};
pub use sample::{Sample, Samples, ShortSample};
pub use sampled::{Bounded, Estimate, Listener, OnePass, OnePassError, PeakBounds, SampledJob};
pub use scratch::Scratch;
pub use simd::Level;
pub use source::{SampleSource, SourceError};
pub use sparse::{Bin, Bins};
pub use team::{OneThread, Task, Team};
pub use view::{
    Axis, Iter, IterMut, Layout, MAX_RANK, Order, Partition, Shape, ShapeError, Tile, Tiles, Tiling, View,
    ViewMut,
};
pub use window::Window;

/// For those who write a back end, or give the CPU back end threads and a dense FFT library.
pub mod backend {
    pub use crate::cpu::{CpuBackend, Layout, Resources, Shelf};
    pub use crate::dense::{Dense, DenseLibrary, Microfft};
    pub use crate::operations::{Backend, Load, Remote, Row, prove};
    pub use crate::plan::{Request, Searcher};
    pub use crate::sample::{Converted, Source, signal_len};
    pub use crate::sampled::{COLUMNS, Gather, Lattice, Picker, Sampler};
    pub use crate::simd::fetch_early;
    pub use crate::sparse::{Geometry, Shortlist};
}
