//! Spectile on a host: threads, run-time SIMD choice, dense FFTs and files.
//! Most programs use it through the `spectile` crate.

mod cpu;
mod dense;
pub mod devices;
#[cfg(feature = "files")]
pub mod files;
mod memory;
mod pieces;
mod plan;
pub mod reduce;
mod signal;
mod simd;
pub mod spectra;
mod threads;

pub use cpu::{Cpu, bins, peaks};
pub use plan::Plan;
pub use signal::{Ready, Signal};
pub use simd::{best_level, levels};
pub use threads::Threads;
