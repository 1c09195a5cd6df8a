//! How a GPU is opened, and what it has done since.

use std::time::Duration;

use crate::driver::{STAGING_BLOCKS, Setup};

const LEAST_STAGING: usize = 1 << 10;
const MOST_STAGING: usize = 4 << 20;

/// The settings of one GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub(crate) cap: usize,
    timeout: Duration,
    pub(crate) short_len: usize,
    pub(crate) hides_f64: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// No memory cap, and a timeout of 30 seconds.
    pub const fn new() -> Self {
        Self { cap: usize::MAX, timeout: Duration::from_secs(30), short_len: 1 << 15, hides_f64: false }
    }

    /// Caps all the buffers that are held for the device: tensors, scratch, tables and staging memory.
    /// Jobs that share the cap take turns.
    pub const fn max_memory(self, bytes: usize) -> Self {
        Self { cap: bytes, ..self }
    }

    /// Sets how long any one wait for the device may last. After that it counts as hung.
    pub const fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Prunes buckets in jobs of this many samples or more. For tests and tuning.
    #[doc(hidden)]
    pub const fn prune_from(self, len: usize) -> Self {
        Self { short_len: len, ..self }
    }

    /// Acts as if the device had no `f64`. For tests.
    #[doc(hidden)]
    pub const fn without_f64(self) -> Self {
        Self { hides_f64: true, ..self }
    }

    /// Staging takes an eighth of a cap, within limits.
    pub(crate) fn setup(&self, blocks: bool) -> Setup {
        let staging_bytes = (self.cap / (8 * STAGING_BLOCKS) / 64 * 64).clamp(LEAST_STAGING, MOST_STAGING);
        Setup { staging_bytes, timeout: self.timeout, blocks }
    }

    /// A cap that leaves `bytes` beside its staging.
    pub(crate) fn cap_for(bytes: usize) -> usize {
        bytes.saturating_add(
            bytes.div_ceil(7).clamp(STAGING_BLOCKS * LEAST_STAGING, STAGING_BLOCKS * MOST_STAGING),
        )
    }
}

/// What a GPU holds, and what it has been asked to do since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// In tensors, tables and the scratch of running jobs.
    pub bytes_in_use: usize,
    /// In buffers that wait for the next job.
    pub bytes_idle: usize,
    /// The most that those two and the staging memory have been, or 0 before the first buffer.
    /// It is never over the cap.
    pub peak_bytes: usize,
    /// Spent on compiling kernels, each when it was first needed.
    pub compiling: Duration,
    /// Kernels launched.
    pub launches: u64,
    /// Times that the host has waited for data from the device.
    pub readbacks: u64,
    /// Sent to the device.
    pub bytes_uploaded: u64,
    /// Read back from it.
    pub bytes_downloaded: u64,
}
