//! The rayon team.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPool;
use spectile_core::{Task, Team};

/// Which threads a job may use. Small jobs stay on the calling thread whatever this says.
#[derive(Clone, Debug, Default)]
pub enum Threads {
    /// All of rayon's current pool: the global one, unless the caller is inside another.
    #[default]
    All,
    /// At most this many of rayon's current pool. With one, rayon is not used.
    AtMost(usize),
    /// All of the caller's own pool.
    Pool(Arc<ThreadPool>),
}

impl Threads {
    /// Runs `job` inside the pool, so that its several parallel steps wake the pool only once.
    pub(crate) fn install<R: Send>(&self, job: impl FnOnce() -> R + Send) -> R {
        match self {
            Self::Pool(pool) => pool.install(job),
            Self::AtMost(0 | 1) => job(),
            Self::All | Self::AtMost(_) => rayon::join(job, || ()).0,
        }
    }
}

// SAFETY: indices come from one atomic counter.
unsafe impl Team for Threads {
    fn workers(&self) -> usize {
        match self {
            Self::All => rayon::current_num_threads(),
            Self::AtMost(0 | 1) => 1,
            Self::AtMost(most) => rayon::current_num_threads().min(*most),
            Self::Pool(pool) => pool.current_num_threads(),
        }
    }

    fn run(&self, tasks: usize, scratch: &mut [u8], part_bytes: usize, task: &Task<'_>) {
        let next = AtomicUsize::new(0);
        let work = |part: &mut [u8]| {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= tasks {
                    break;
                }
                task(index, part);
            }
        };
        let parts = scratch.len().checked_div(part_bytes).unwrap_or(usize::MAX);
        match parts.min(tasks).min(self.workers()) {
            0 | 1 => work(&mut scratch[..part_bytes]),
            workers => self.install(|| fork(workers, scratch, part_bytes, &work)),
        }
    }
}

/// Runs `work` on each of the first `workers` parts. Unlike a scope, `join` does not allocate.
fn fork(workers: usize, scratch: &mut [u8], part_bytes: usize, work: &(dyn Fn(&mut [u8]) + Sync)) {
    if workers == 1 {
        return work(&mut scratch[..part_bytes]);
    }
    let half = workers / 2;
    let (left, right) = scratch.split_at_mut(half * part_bytes);
    rayon::join(|| fork(half, left, part_bytes, work), || fork(workers - half, right, part_bytes, work));
}
