//! One job on every signal that lies along an axis of a view.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use spectile_core::backend::fetch_early;
use spectile_core::{Axis, Bin, Bins, Error, Found, Item, Job, Peak, Peaks, Sample, Team, View};

use crate::{Cpu, Plan, Threads};

/// Signals are handed out, and copied if they are strided, this many at a time.
const BLOCK: usize = 32;
/// A signal of this size keeps threads busy by itself, and a block of them would not stay in the cache.
const LONG_BYTES: usize = 1 << 20;
/// Signals up to this size are fetched into the cache before their turn.
const FETCHED_BYTES: usize = 32 << 10;
/// A thread is worth waking for this many samples.
const WORKER_SAMPLES: usize = 1 << 16;

type Outcome<Item> = Result<Found<Vec<Item>>, Error>;

/// One result for each signal.
type Results<Item> = Result<Vec<Found<Vec<Item>>>, Error>;

/// A job laid out once for batches of signals of one length, which its threads share out.
pub struct Batch<S: Sample, J: Job> {
    len: usize,
    threads: Threads,
    workers: Vec<Worker<S, J>>,
}

struct Worker<S: Sample, J: Job> {
    plan: Plan<S, J>,
    /// Room for a block of signals, or none.
    staged: Vec<S>,
}

impl Cpu {
    /// Plans `job` for batches of signals of `len` samples. The cap covers all but the results.
    ///
    /// # Errors
    /// As for [`Cpu::plan`].
    pub fn batch<S: Sample, J: Job>(&self, len: usize, job: J) -> Result<Batch<S, J>, Error> {
        let is_long = len >= LONG_BYTES / size_of::<S>();
        let threads = if is_long { self.threads.clone() } else { Threads::AtMost(1) };
        let mut count = if is_long { 1 } else { self.threads.workers() };
        let (plan, staged_len) = loop {
            let (share, staged_len) = (self.cap / count, if is_long { 0 } else { BLOCK * pitch::<S>(len) });
            let staged_len = if staged_len * size_of::<S>() <= share / 4 { staged_len } else { 0 };
            let within = |staged_len: usize| {
                let cpu =
                    self.clone().threads(threads.clone()).max_memory(share - staged_len * size_of::<S>());
                cpu.plan::<S, J>(len, job).map(|plan| (plan, staged_len))
            };
            match within(staged_len).or_else(|_| within(0)) {
                Err(Error::TooLittleMemory { .. }) if count > 1 => count /= 2,
                planned => break planned?,
            }
        };
        let mut plans = (1..count).map(|_| plan.try_clone()).collect::<Result<Vec<_>, _>>()?;
        plans.push(plan);
        let workers = plans.into_iter().map(|plan| Worker { plan, staged: bytemuck::zeroed_vec(staged_len) });
        Ok(Batch { len, threads: self.threads.clone(), workers: workers.collect() })
    }
}

/// From one staged signal to the next: a cache line more than its length, so that they share no cache set.
fn pitch<S>(len: usize) -> usize {
    len + 64 / size_of::<S>()
}

/// The signal with this `number`, counting row by row over the axes of `view` before its last, and around again.
fn signal<S>(mut view: View<'_, S>, mut number: usize) -> Result<View<'_, S>, Error> {
    for axis in (0..view.rank() - 1).rev() {
        let dim = view.shape().dims()[axis];
        (view, number) = (view.index_axis(Axis(axis), number % dim)?, number / dim);
    }
    Ok(view)
}

impl<S: Sample, J: Job> Batch<S, J> {
    /// Runs the job on each signal along `axis`. The results come in the row-major order of the other axes.
    ///
    /// # Errors
    /// If there is no such axis, or it has another length than was planned; otherwise the error of the
    /// first signal that fails. A sample that is not finite is named by its row-major index in `view`.
    pub fn run(&mut self, view: View<'_, S>, axis: Axis) -> Results<Item<S, J>> {
        let (len, given) = (self.len, view.shape().dim(axis)?);
        if given != len {
            return Err(Error::WrongLength { planned: len, given });
        }
        let inner: usize = view.shape().dims()[axis.0 + 1..].iter().product();
        let order: Vec<usize> = (0..view.rank()).filter(|&other| other != axis.0).chain([axis.0]).collect();
        let (view, count) = (view.permute(&order)?, view.len() / len);

        let mut results = Vec::new();
        results
            .try_reserve_exact(count)
            .map_err(|_| Error::OutOfMemory { bytes: count.saturating_mul(128) })?;
        results.resize_with(count, || Err(Error::Empty));
        let tasks = self.workers.len().min(view.len() / WORKER_SAMPLES).max(1);
        let block_len = BLOCK.min(count.div_ceil(tasks)).max(1);
        let (blocks, workers) =
            (Mutex::new(results.chunks_mut(block_len).enumerate()), Mutex::new(self.workers.iter_mut()));
        let work = |_: usize, _: &mut [u8]| {
            let Some(worker) = take(&workers) else { return };
            while let Some((block, results)) = take(&blocks) {
                if let Err(error) = worker.run(view, block * block_len, results) {
                    results[0] = Err(error);
                }
            }
        };
        if tasks == 1 {
            work(0, &mut [])
        } else {
            self.threads.run(tasks, &mut [], 0, &work)
        }

        let placed = |number: usize, error: Error| match error {
            Error::NotFinite { index } => {
                Error::NotFinite { index: (number / inner * len + index) * inner + number % inner }
            }
            error => error,
        };
        results
            .into_iter()
            .enumerate()
            .map(|(number, result)| result.map_err(|error| placed(number, error)))
            .collect()
    }

    /// The most memory that it holds, in bytes: never more than its cap.
    pub fn scratch_bytes(&self) -> usize {
        self.workers.iter().map(|worker| worker.plan.scratch_bytes() + size_of_val(&*worker.staged)).sum()
    }
}

fn take<I: Iterator>(shared: &Mutex<I>) -> Option<I::Item> {
    shared.lock().unwrap_or_else(PoisonError::into_inner).next()
}

impl<S: Sample, J: Job> Worker<S, J> {
    /// Fills `results` from the signals along the last axis of `view`, from number `first` on.
    fn run(
        &mut self,
        view: View<'_, S>,
        first: usize,
        results: &mut [Outcome<Item<S, J>>],
    ) -> Result<(), Error> {
        let (len, stride) = (view.shape().dims()[view.rank() - 1], view.strides()[view.rank() - 1]);
        if stride == 1 || self.staged.is_empty() {
            for (result, number) in results.iter_mut().zip(first..) {
                // A short signal's transform would read it from memory out of order, which is slow.
                if let Some(next) =
                    signal(view, number + 1)?.as_slice().filter(|next| size_of_val(*next) <= FETCHED_BYTES)
                {
                    fetch_early(next);
                }
                *result = self.plan.run(&signal(view, number)?).map(|found| found.map(<[_]>::to_vec));
            }
            return Ok(());
        }
        // Neighbouring signals mostly share their cache lines, so they are copied side by side.
        let mut starts = [view.as_ptr(); BLOCK];
        for (start, number) in starts.iter_mut().zip(first..first + results.len()) {
            *start = signal(view, number)?.as_ptr();
        }
        for tile in (0..len).step_by(8) {
            for (staged, start) in self.staged.chunks_exact_mut(pitch::<S>(len)).zip(&starts[..results.len()])
            {
                for (staged, at) in staged[tile..len.min(tile + 8)].iter_mut().zip(tile..) {
                    // SAFETY: `start` is the first sample of a signal that has `len`, `stride` apart.
                    *staged = unsafe { *start.offset(at as isize * stride) };
                }
            }
        }
        for (result, staged) in results.iter_mut().zip(self.staged.chunks_exact(pitch::<S>(len))) {
            *result = self.plan.run(&staged[..len]).map(|found| found.map(<[_]>::to_vec));
        }
        Ok(())
    }
}

impl<S: Sample, J: Job> fmt::Debug for Batch<S, J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("len", &self.len)
            .field("workers", &self.workers.len())
            .finish_non_exhaustive()
    }
}

/// [`crate::bins`] of each signal along `axis`; see [`Batch::run`].
///
/// # Errors
/// As for [`crate::bins`] and [`Batch::run`].
pub fn bins_along<S: Sample>(view: View<'_, S>, axis: Axis, job: impl Into<Bins>) -> Results<Bin<S::Real>> {
    Cpu::new().batch(view.shape().dim(axis)?, job.into())?.run(view, axis)
}

/// [`crate::peaks`] of each signal along `axis`; see [`Batch::run`].
///
/// # Errors
/// As for [`crate::peaks`] and [`Batch::run`].
pub fn peaks_along<S: Sample>(view: View<'_, S>, axis: Axis, job: impl Into<Peaks>) -> Results<Peak> {
    Cpu::new().batch(view.shape().dim(axis)?, job.into())?.run(view, axis)
}
