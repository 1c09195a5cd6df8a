//! The sampled mode, with the exact method to end in.

use std::fmt;

use spectile_core::backend::{Gather, Picker, Sampler, signal_len};
use spectile_core::{
    Bin, Bins, Bounded, Error, Estimate, Found, Item, Level, Peak, PeakBounds, Peaks, Sample, SampleSource,
    SampledJob, Samples, SourceError,
};

use crate::memory::Memory;
use crate::{Cpu, Plan, Signal};

type Estimates<Item, Bound> = Found<Vec<Bounded<Item, Bound>>>;

/// What sampling found, unless it gave up.
pub(super) type Attempt<Item, Bound> = Result<Option<Estimates<Item, Bound>>, Error>;

/// A [`Signal`] that can be sampled, as all of Spectile's can.
pub trait SampledSignal<S>: Signal<S> {
    /// Samples it for bins. `None` says that only the exact method can settle it.
    ///
    /// # Errors
    /// If it is empty or cannot be read, or a setting is out of range.
    fn try_bins(&self, cpu: &Cpu, job: Bins, seed: u64) -> Attempt<Bin<Self::Real>, f64>;

    /// Samples it for peaks, in the same way.
    ///
    /// # Errors
    /// As for [`SampledSignal::try_bins`].
    fn try_peaks(&self, cpu: &Cpu, job: Peaks, seed: u64) -> Attempt<Peak, PeakBounds>;
}

impl<S: Sample, X: Samples<S> + ?Sized> SampledSignal<S> for X {
    fn try_bins(&self, cpu: &Cpu, job: Bins, seed: u64) -> Attempt<Bin<S::Real>, f64> {
        cpu.attempt::<S, _>(signal_len(&self.as_view())?, job, seed, &mut self.as_view())
    }

    fn try_peaks(&self, cpu: &Cpu, job: Peaks, seed: u64) -> Attempt<Peak, PeakBounds> {
        cpu.attempt::<S, _>(signal_len(&self.as_view())?, job, seed, &mut self.as_view())
    }
}

fn exactly<Item, Bound: Default>(item: Item) -> Bounded<Item, Bound> {
    Bounded { item, bound: Bound::default() }
}

fn or_exact<Item, Bound: Default>(
    attempt: Option<Estimates<Item, Bound>>,
    exact: impl FnOnce() -> Result<Found<Vec<Item>>, Error>,
) -> Result<Estimates<Item, Bound>, Error> {
    attempt.map_or_else(|| Ok(exact()?.map(|list| list.into_iter().map(exactly).collect())), Ok)
}

impl Cpu {
    pub(super) fn attempt<S: Sample, J: SampledJob>(
        &self,
        len: usize,
        job: J,
        seed: u64,
        signal: &mut dyn Gather<S::Real>,
    ) -> Attempt<Item<S, J>, J::Bound> {
        let sampler = Sampler::<S, J>::new(len, job, seed, self.cap)?;
        let mut scratch = Memory::new(sampler.scratch_bytes())?;
        Ok(sampler.run(signal, self.level, &mut scratch)?.map(|found| found.map(<[_]>::to_vec)))
    }

    /// Samples any `signal` of `len` samples, such as one on a device, and calls `exact` only if that
    /// cannot settle it.
    ///
    /// # Errors
    /// If `len` is 0, a setting is out of range, or `signal` or `exact` fails.
    pub fn sample<S: Sample, J: SampledJob>(
        &self,
        len: usize,
        job: J,
        seed: u64,
        signal: &mut dyn Gather<S::Real>,
        exact: impl FnOnce() -> Result<Found<Vec<Item<S, J>>>, Error>,
    ) -> Result<Found<Vec<Estimate<S, J>>>, Error> {
        or_exact(self.attempt::<S, J>(len, job, seed, signal)?, exact)
    }

    /// [`sampled_bins`], with these settings.
    ///
    /// # Errors
    /// As for [`Cpu::bins`].
    pub fn sampled_bins<S, X: SampledSignal<S> + ?Sized>(
        &self,
        signal: &X,
        job: impl Into<Bins>,
        seed: u64,
    ) -> Result<Estimates<Bin<X::Real>, f64>, Error> {
        let job = job.into();
        or_exact(signal.try_bins(self, job, seed)?, || signal.plan_bins(self, job)?.run())
    }

    /// [`sampled_peaks`], with these settings.
    ///
    /// # Errors
    /// As for [`Cpu::peaks`].
    pub fn sampled_peaks<S>(
        &self,
        signal: &(impl SampledSignal<S> + ?Sized),
        job: impl Into<Peaks>,
        seed: u64,
    ) -> Result<Estimates<Peak, PeakBounds>, Error> {
        let job = job.into();
        or_exact(signal.try_peaks(self, job, seed)?, || signal.plan_peaks(self, job)?.run())
    }

    /// Plans the sampled mode for signals of `len` samples.
    ///
    /// # Errors
    /// As for [`Cpu::plan`].
    pub fn sampled_plan<S: Sample, J: SampledJob>(
        &self,
        len: usize,
        job: J,
        seed: u64,
    ) -> Result<SampledPlan<S, J>, Error> {
        // The exact method must fit. Sampling may have a quarter of the cap, if that leaves it enough.
        let sampler = Sampler::<S, J>::new(len, job, seed, self.cap / 4)?;
        let list_bytes = sampler.request().k().min(len) * size_of::<Estimate<S, J>>();
        let within = |sampler: Sampler<S, J>| {
            let own = sampler.scratch_bytes() + list_bytes;
            match self.clone().max_memory(self.cap.saturating_sub(own)).plan(len, job) {
                Ok(exact) => Ok((sampler, exact)),
                Err(Error::TooLittleMemory { needed, .. }) => {
                    Err(Error::TooLittleMemory { needed: needed + list_bytes, given: self.cap })
                }
                Err(error) => Err(error),
            }
        };
        let (sampler, exact) = within(sampler).or_else(|error| match error {
            Error::TooLittleMemory { needed, .. } if needed <= self.cap => {
                within(Sampler::new(len, job, seed, self.cap - needed)?)
            }
            error => Err(error),
        })?;
        let (scratch, mut list) = (Memory::new(sampler.scratch_bytes())?, Vec::new());
        list.try_reserve_exact(sampler.request().k().min(len))
            .map_err(|_| Error::OutOfMemory { bytes: list_bytes })?;
        Ok(SampledPlan { sampler, level: self.level, scratch, exact, list })
    }
}

/// The largest bins of a steady signal, from a few of its samples, each with a bound on its error.
/// `job` is how many at most, or a [`Bins`]. The `seed` chooses the samples.
///
/// If they do not settle it, it reads more, and in the end gives the exact answer; the report says which.
/// What lies between the samples read, such as a burst or a NaN, is not seen.
///
/// # Errors
/// As for [`crate::bins`].
pub fn sampled_bins<S, X: SampledSignal<S> + ?Sized>(
    signal: &X,
    job: impl Into<Bins>,
    seed: u64,
) -> Result<Estimates<Bin<X::Real>, f64>, Error> {
    Cpu::new().sampled_bins(signal, job, seed)
}

/// The strongest tones of a steady signal, found as [`sampled_bins`] finds bins.
///
/// # Errors
/// As for [`crate::peaks`].
pub fn sampled_peaks<S>(
    signal: &(impl SampledSignal<S> + ?Sized),
    job: impl Into<Peaks>,
    seed: u64,
) -> Result<Estimates<Peak, PeakBounds>, Error> {
    Cpu::new().sampled_peaks(signal, job, seed)
}

/// The sampled mode for many signals of one length and sample type. Running it allocates nothing.
pub struct SampledPlan<S: Sample, J: SampledJob> {
    sampler: Sampler<S, J>,
    level: Level,
    scratch: Memory,
    exact: Plan<S, J>,
    /// Room for an exact result.
    list: Vec<Estimate<S, J>>,
}

type Listed<'a, S, J> = Found<&'a [Estimate<S, J>]>;

fn relist<'a, Item: Copy, Bound: Default>(
    found: Found<&[Item]>,
    list: &'a mut Vec<Bounded<Item, Bound>>,
) -> Found<&'a [Bounded<Item, Bound>]> {
    list.clear();
    list.extend(found.iter().copied().map(exactly));
    found.map(|_| &**list)
}

impl<S: Sample, J: SampledJob> SampledPlan<S, J> {
    /// Runs the job. The result borrows the plan.
    ///
    /// # Errors
    /// As for [`Plan::run`].
    #[inline]
    pub fn run(&mut self, samples: &(impl Samples<S> + ?Sized)) -> Result<Listed<'_, S, J>, Error> {
        let mut view = samples.as_view();
        self.sampler.request().expect_len(signal_len(&view)?)?;
        match self.sampler.run(&mut view, self.level, &mut self.scratch)? {
            Some(found) => Ok(found),
            None => Ok(relist(self.exact.run(samples)?, &mut self.list)),
        }
    }

    /// Runs the job on a signal that is read in pieces, and asks it for just the samples that are needed.
    ///
    /// # Errors
    /// As for [`Plan::run_source`].
    pub fn run_source<X>(&mut self, source: &mut X) -> Result<Listed<'_, S, J>, SourceError<X::Error>>
    where
        X: SampleSource<Sample = S, Error: Send> + Send + ?Sized,
    {
        self.sampler.request().expect_len(source.samples())?;
        let mut picker = Picker::new(source);
        match self.sampler.run(&mut picker, self.level, &mut self.scratch) {
            Ok(Some(found)) => Ok(found),
            Ok(None) => Ok(relist(self.exact.run_source(source)?, &mut self.list)),
            Err(error) => Err(picker.into_failure().map_or(error.into(), SourceError::Read)),
        }
    }

    /// Chooses other samples for the runs that follow.
    pub fn set_seed(&mut self, seed: u64) {
        self.sampler.set_seed(seed);
    }

    /// The most memory that the plan holds, in bytes: never more than its cap.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch.len() + self.exact.scratch_bytes() + self.list.capacity() * size_of::<Estimate<S, J>>()
    }
}

impl<S: Sample, J: SampledJob> fmt::Debug for SampledPlan<S, J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SampledPlan").field("exact", &self.exact).finish_non_exhaustive()
    }
}
