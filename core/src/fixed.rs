//! Plans for core alone: one thread, microfft, and the caller's memory.

use core::marker::PhantomData;

use crate::cpu::{CpuBackend, Layout, Resources};
use crate::dense::{DenseLibrary, Microfft};
use crate::plan::{Goal, Request, Searcher};
use crate::{Bins, Error, Found, Item, Job, Level, OneThread, Peaks, Sample, Samples};

/// A plan that needs no allocator, and can be made at compile time.
///
/// `peaks` takes any length, and `bins` any whose factors are 2, 3, 5 and 7.
///
/// ```
/// use spectile_core::{FixedPlan, Peaks, Scratch};
///
/// const PLAN: FixedPlan<i16, Peaks> = match FixedPlan::peaks(4096, Peaks::top(5), 32 * 1024) {
///     Ok(plan) => plan,
///     Err(_) => panic!("the plan is over its cap"),
/// };
/// let adc: [i16; 4096] = core::array::from_fn(|t| (1000.0 * (0.3 * t as f32).sin()) as i16);
/// let mut scratch = Scratch::<{ PLAN.scratch_bytes() }>::new();
/// let found = PLAN.run(&adc, &mut scratch)?;
/// assert!((found[0].amplitude - 1000.0).abs() < 1.0);
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FixedPlan<S, J> {
    job: J,
    request: Request,
    layout: Layout,
    sample: PhantomData<fn(S)>,
}

const fn resources(cap: usize) -> Resources {
    Resources {
        level: Level::baseline(),
        library: DenseLibrary::Microfft,
        workers: 1,
        cap,
        rows: None,
        costly_reads: false,
    }
}

impl<S: Sample> FixedPlan<S, Bins> {
    /// Plans `job` for `len` samples within `cap` bytes of scratch.
    ///
    /// # Errors
    /// If the length is not one that core takes, or the cap is too small; that error names the least.
    pub const fn bins(len: usize, job: Bins, cap: usize) -> Result<Self, Error> {
        Self::new(len, job, job.goal(), cap)
    }
}

impl<S: Sample> FixedPlan<S, Peaks> {
    /// Plans `job` for `len` samples within `cap` bytes of scratch.
    ///
    /// # Errors
    /// If the length is 0, a setting is out of range, or the cap is too small; that error names the least.
    pub const fn peaks(len: usize, job: Peaks, cap: usize) -> Result<Self, Error> {
        Self::new(len, job, job.goal(), cap)
    }
}

impl<S: Sample, J: Job> FixedPlan<S, J> {
    const fn new(len: usize, job: J, goal: Result<Goal, Error>, cap: usize) -> Result<Self, Error> {
        match Request::new::<S>(len, goal) {
            Ok(request) => match Layout::choose(&request, &resources(cap)) {
                Ok(layout) => Ok(Self { job, request, layout, sample: PhantomData }),
                Err(error) => Err(error),
            },
            Err(error) => Err(error),
        }
    }

    /// The scratch that [`FixedPlan::run`] needs: at most the cap.
    pub const fn scratch_bytes(&self) -> usize {
        self.layout.total_bytes(&self.request)
    }

    /// The least cap that this job can work in.
    pub const fn least_scratch_bytes(&self) -> usize {
        Layout::least_bytes(&self.request, &resources(0))
    }

    /// The cap at which every row can be kept, so that no signal needs extra passes for want of memory.
    pub const fn ample_scratch_bytes(&self) -> usize {
        Layout::ample_bytes(&self.request, &resources(0))
    }

    /// Runs the job. The result lies in `scratch`.
    ///
    /// # Errors
    /// If `samples` has another length than was planned, or one that is not finite, or `scratch` is
    /// shorter than [`FixedPlan::scratch_bytes`].
    pub fn run<'s>(
        &self,
        samples: &(impl Samples<S> + ?Sized),
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s [Item<S, J>]>, Error> {
        let layout = &self.layout;
        if scratch.len() < self.scratch_bytes() {
            return Err(Error::TooLittleMemory { needed: self.scratch_bytes(), given: scratch.len() });
        }
        let (tables, scratch) = scratch.split_at_mut(layout.table_bytes());
        let (work, scratch) = scratch.split_at_mut(layout.scratch_bytes());
        CpuBackend::<S::Real>::fill_tables(layout, tables)?;
        let mut backend = CpuBackend::new(layout, tables, &Microfft, &OneThread, work)?;
        Searcher::new(self.request.len, self.job)?.run(&mut backend, samples, layout.level(), scratch)
    }
}
