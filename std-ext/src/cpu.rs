//! The CPU as a device: its settings, and the calls that plan and run in one step.

use spectile_core::backend::{DenseLibrary, Resources};
use spectile_core::{Bin, Bins, Error, Found, Job, Level, Peak, Peaks, Sample, Team};

use crate::{Plan, Signal, Threads, best_level};

/// How jobs use the CPU. The default is the best instruction set, every thread, and no memory cap.
#[derive(Clone, Debug)]
pub struct Cpu {
    pub(crate) threads: Threads,
    pub(crate) level: Level,
    pub(crate) cap: usize,
    rows: Option<usize>,
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Cpu {
    /// The default settings.
    #[inline]
    pub fn new() -> Self {
        Self { threads: Threads::All, level: best_level(), cap: usize::MAX, rows: None }
    }

    /// Sets which threads jobs may use. Results do not depend on it.
    pub fn threads(self, threads: Threads) -> Self {
        Self { threads, ..self }
    }

    /// Caps the memory that a plan holds, the samples aside. A tight cap costs passes, not accuracy.
    pub fn max_memory(self, bytes: usize) -> Self {
        Self { cap: bytes, ..self }
    }

    /// The cap that [`Cpu::max_memory`] set, or `usize::MAX`.
    pub fn memory_cap(&self) -> usize {
        self.cap
    }

    /// Uses `level`, one of [`crate::levels`], for Spectile's own kernels.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Views signals as this many rows, whatever the cost model says. For tests and tuning.
    #[doc(hidden)]
    pub fn rows(self, rows: usize) -> Self {
        Self { rows: Some(rows), ..self }
    }

    pub(crate) fn resources(&self, len: usize, costly_reads: bool) -> Resources {
        // Asking rayon for its size starts its threads, which a short signal would never use.
        let workers = if len < 1 << 16 { 1 } else { self.threads.workers() };
        Resources {
            level: self.level,
            library: DenseLibrary::Rustfft,
            workers,
            cap: self.cap,
            rows: self.rows,
            costly_reads,
        }
    }

    /// Plans `job` for signals of `len` samples.
    ///
    /// # Errors
    /// If `len` is 0, a setting is out of range, or there is too little memory.
    pub fn plan<S: Sample, J: Job>(&self, len: usize, job: J) -> Result<Plan<S, J>, Error> {
        Plan::on(self, len, job, false)
    }

    /// As [`Cpu::plan`], for a signal that is not in memory: [`Plan::run_source`] will ask for it in
    /// runs of several kilobytes, where the cap allows.
    ///
    /// # Errors
    /// As for [`Cpu::plan`].
    pub fn plan_source<S: Sample, J: Job>(&self, len: usize, job: J) -> Result<Plan<S, J>, Error> {
        Plan::on(self, len, job, true)
    }

    /// [`bins`], with these settings.
    ///
    /// # Errors
    /// As for [`bins`], and if the memory cap is too small.
    pub fn bins<S, X: Signal<S> + ?Sized>(
        &self,
        signal: &X,
        job: impl Into<Bins>,
    ) -> Result<Found<Vec<Bin<X::Real>>>, Error> {
        signal.plan_bins(self, job.into())?.run()
    }

    /// [`peaks`], with these settings.
    ///
    /// # Errors
    /// As for [`peaks`], and if the memory cap is too small.
    pub fn peaks<S>(
        &self,
        signal: &(impl Signal<S> + ?Sized),
        job: impl Into<Peaks>,
    ) -> Result<Found<Vec<Peak>>, Error> {
        signal.plan_peaks(self, job.into())?.run()
    }
}

/// The largest bins of a signal's DFT. `job` is how many, or a [`Bins`] with a cut.
/// For many signals of one length, make a [`Plan`].
///
/// # Errors
/// If the signal is empty, a sample is not finite, or a bin overflows its type.
pub fn bins<S, X: Signal<S> + ?Sized>(
    signal: &X,
    job: impl Into<Bins>,
) -> Result<Found<Vec<Bin<X::Real>>>, Error> {
    Cpu::new().bins(signal, job)
}

/// A signal's strongest tones. `job` is how many at most, or a [`Peaks`] with further settings.
/// For many signals of one length, make a [`Plan`].
///
/// # Errors
/// If the signal is empty, a sample is not finite, or a setting is out of range.
pub fn peaks<S>(
    signal: &(impl Signal<S> + ?Sized),
    job: impl Into<Peaks>,
) -> Result<Found<Vec<Peak>>, Error> {
    Cpu::new().peaks(signal, job)
}
