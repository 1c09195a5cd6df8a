//! Reusable plans on a host CPU.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use spectile_core::backend::{Converted, CpuBackend, Layout, Resources, Searcher, Shelf, Source, signal_len};
use spectile_core::{Error, Found, Item, Job, OneThread, Sample, SampleSource, Samples, SourceError, Team};

use crate::dense::{self, SharedDense};
use crate::memory::Memory;
use crate::pieces::Pieces;
use crate::{Cpu, Threads};

/// The result of a job on a source whose reads fail with `E`.
type Outcome<'a, S, J, E> = Result<Found<&'a [Item<S, J>]>, SourceError<E>>;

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
        Self::on(&Cpu::new(), len, job, false)
    }

    pub(crate) fn on(cpu: &Cpu, len: usize, job: J, costly_reads: bool) -> Result<Self, Error> {
        let searcher = Searcher::new(len, job)?;
        let resources = cpu.resources(len, costly_reads);
        let layout = Layout::choose(searcher.request(), &resources)?;
        let search_bytes = searcher.request().search_bytes(&layout.geometry(), layout.slots());
        let scratch = Memory::new(layout.scratch_bytes() + search_bytes)?;
        // A panel that is wide enough for long reads spans thousands of small pages.
        #[cfg(target_os = "linux")]
        let scratch = if costly_reads { scratch.with_huge_pages() } else { scratch };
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
        self.searcher.request().expect_len(signal_len(&samples.as_view())?)?;
        self.run_on(&Converted::new(samples.as_view(), self.layout.level())?, None)
    }

    /// Runs the job on a signal that is read in pieces. Threads take turns to read, and work side by side.
    ///
    /// # Errors
    /// As for [`Plan::run`], and the first error that the source gives.
    pub fn run_source<X>(&mut self, source: &mut X) -> Outcome<'_, S, J, X::Error>
    where
        X: SampleSource<Sample = S, Error: Send> + Send + ?Sized,
    {
        self.searcher.request().expect_len(source.samples())?;
        let source = Mutex::new(source);
        self.run_with(|start, out| source.lock().unwrap_or_else(PoisonError::into_inner).read(start, out))
    }

    /// As [`Plan::run_source`], where several threads can read at once.
    /// `read` fills a buffer with the samples from an index on.
    ///
    /// # Errors
    /// As for [`Plan::run_source`].
    pub fn run_with<E: Send>(
        &mut self,
        read: impl Fn(usize, &mut [S]) -> Result<(), E> + Sync,
    ) -> Outcome<'_, S, J, E> {
        let pieces = Pieces::new(&read, self.layout.level());
        self.run_on(&pieces, None)
            .map_err(|error| pieces.into_failure().map_or(error.into(), SourceError::Read))
    }

    /// Runs the job on a source of the planned length.
    #[doc(hidden)]
    #[inline]
    pub fn run_on(
        &mut self,
        source: &dyn Source<S::Real>,
        shelf: Option<&dyn Shelf>,
    ) -> Result<Found<&[Item<S, J>]>, Error> {
        let Self { searcher, layout, threads, tables, dense, scratch, .. } = self;
        let run = |team: &dyn Team| {
            let (work, search) = { scratch }.split_at_mut(layout.scratch_bytes());
            let mut backend = CpuBackend::new(layout, tables, &**dense, team, work)?;
            shelf.into_iter().for_each(|shelf| backend.use_shelf(shelf));
            searcher.run_on(&mut backend, source, search)
        };
        if layout.workers() == 1 { run(&OneThread) } else { threads.install(|| run(threads)) }
    }

    /// The length of the signals that it is planned for.
    pub fn signal_len(&self) -> usize {
        self.layout.geometry().len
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
