//! A count of the bytes read, for another thread to watch.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// How much of a file has been read. Clones share one count.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    read: AtomicU64,
    /// What had been read when the current stage began, and the bytes in each of its passes, or 0.
    start: AtomicU64,
    size: AtomicU64,
}

impl Progress {
    /// A count of zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// All the bytes read so far, from the file and from any temporary copy. Mapped pages are not counted.
    pub fn bytes_read(&self) -> u64 {
        self.0.read.load(Relaxed)
    }

    /// The pass over the file that is under way, from 1, and the share of it that is done.
    /// There is none for a pipe, or once the samples are in memory.
    pub fn pass(&self) -> Option<(u64, f64)> {
        let (done, size) =
            (self.bytes_read().saturating_sub(self.0.start.load(Relaxed)), self.0.size.load(Relaxed));
        // A pass that has just ended is shown as full, and not as the next one's start.
        let earlier = done.saturating_sub(size / 1000 + 1).checked_div(size)?;
        Some((earlier + 1, ((done - earlier * size) as f64 / size as f64).min(1.0)))
    }

    pub(super) fn begin(&self, size: u64) {
        self.0.start.store(self.bytes_read(), Relaxed);
        self.0.size.store(size, Relaxed);
    }

    pub(super) fn add(&self, bytes: usize) {
        self.0.read.fetch_add(bytes as u64, Relaxed);
    }
}
