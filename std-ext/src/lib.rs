//! Spectile on a host: threads, run-time SIMD choice, dense FFT libraries and files.

mod simd;
mod threads;

pub use simd::{best_level, levels};
pub use threads::Threads;
