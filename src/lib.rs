//! Spectile finds the strongest frequencies in a signal.

#![no_std]

pub use spectile_core::{Complex, Error, Level};
#[cfg(feature = "std")]
pub use spectile_std::{Threads, best_level, levels};
