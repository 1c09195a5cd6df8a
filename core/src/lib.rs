//! The core of Spectile: `no_std`, with no allocator.

#![no_std]

mod error;
mod simd;
mod team;

pub use error::Error;
pub use num_complex::Complex;
pub use simd::Level;
pub use team::{OneThread, Task, Team};
