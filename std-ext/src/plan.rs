//! Reusable plans on a host CPU.

use std::fmt;
use std::sync::Arc;

use spectile_core::backend::{CpuBackend, Layout, Resources, Searcher};
use spectile_core::{Error, Found, Item, Job, OneThread, Sample, Samples, Team};

use crate::dense::{self, SharedDense};
use crate::memory::Memory;
use crate::{Cpu, Threads};

/// A job laid out for signals of one length and sample type, with the memory to run it in.
///
/// Running it allocates nothing. To run it on several threads at once, give each a [`Plan::try_clone`].
pub struct Plan<S: Sample, J: Job> {
    searcher: Searcher<S, J>,
    resources: Resources,
    layout: Layout,
    threads: Threads,
    tables: Arc<Memory>,
    dense: SharedDense<S::Real>,
    scratch: Memory,
}

impl<S: Sample, J: Job> Plan<S, J> {
    /// Plans `job` for signals of `len` samples, with the default [`Cpu`].
    ///
    /// # Errors
    /// If `len` is 0, a setting is out of range, or there is too little memory.
    pub fn new(len: usize, job: J) -> Result<Self, Error> {
        Self::on(&Cpu::new(), len, job)
    }

    pub(crate) fn on(cpu: &Cpu, len: usize, job: J) -> Result<Self, Error> {
        let searcher = Searcher::new(len, job)?;
        let resources = cpu.resources(len);
        let layout = Layout::choose(searcher.request(), &resources)?;
        let search_bytes = searcher.request().search_bytes(&layout.geometry(), layout.slots());
        let scratch = Memory::new(layout.scratch_bytes() + search_bytes)?;
        let mut tables = Memory::new(layout.table_bytes())?;
        CpuBackend::<S::Real>::fill_tables(&layout, &mut tables)?;
        let (tables, dense) = (Arc::new(tables), dense::plan(&layout));
        Ok(Self { searcher, resources, layout, threads: cpu.threads.clone(), tables, dense, scratch })
    }

    /// Runs the job. The result borrows the plan's scratch; [`Found::map`] can copy it out.
    ///
    /// # Errors
    /// If `samples` has another length than was planned, a sample is not finite, or a result overflows.
    #[inline]
    pub fn run(&mut self, samples: &(impl Samples<S> + ?Sized)) -> Result<Found<&[Item<S, J>]>, Error> {
        let Self { searcher, layout, threads, tables, dense, scratch, .. } = self;
        let run = |team: &dyn Team| {
            let (work, search) = { scratch }.split_at_mut(layout.scratch_bytes());
            let mut backend = CpuBackend::new(layout, tables, &**dense, team, work)?;
            searcher.run(&mut backend, samples, layout.level(), search)
        };
        if layout.workers() == 1 { run(&OneThread) } else { threads.install(|| run(threads)) }
    }

    /// The most memory that the plan holds, in bytes: never more than its cap.
    /// Pages that a signal does not need are never touched, so most runs use far less.
    pub fn scratch_bytes(&self) -> usize {
        self.layout.total_bytes(self.searcher.request())
    }

    /// The least cap that this job can work in.
    pub fn least_scratch_bytes(&self) -> usize {
        Layout::least_bytes(self.searcher.request(), &self.resources)
    }

    /// The cap at which every row can be kept, so that no signal needs extra passes for want of memory.
    pub fn ample_scratch_bytes(&self) -> usize {
        Layout::ample_bytes(self.searcher.request(), &self.resources)
    }

    /// A plan that shares this one's tables, and has scratch of its own.
    ///
    /// # Errors
    /// If that scratch cannot be allocated.
    pub fn try_clone(&self) -> Result<Self, Error> {
        Ok(Self {
            threads: self.threads.clone(),
            tables: Arc::clone(&self.tables),
            dense: Arc::clone(&self.dense),
            scratch: Memory::new(self.scratch.len())?,
            ..*self
        })
    }
}

impl<S: Sample, J: Job> fmt::Debug for Plan<S, J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("geometry", &self.layout.geometry())
            .field("level", &self.layout.level().name())
            .field("workers", &self.layout.workers())
            .field("slots", &self.layout.slots())
            .field("scratch_bytes", &self.scratch_bytes())
            .finish_non_exhaustive()
    }
}
