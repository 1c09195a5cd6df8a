//! Spectile finds the strongest frequencies in a signal.

#![no_std]

pub use spectile_core::{
    Bin, Bins, Complex, Device, Error, Evidence, FixedPlan, Found, Item, Job, Level, MAX_LEN, Peak, Peaks,
    Real, Report, Sample, Samples, Scratch, Window,
};
#[cfg(feature = "std")]
pub use spectile_std::{Cpu, Plan, Ready, Signal, Threads, best_level, bins, levels, peaks};
#[cfg(feature = "files")]
pub use spectile_std::{FileError, Format, Recorded, Recording, open, open_as, read};
