//! The vector engine of hosts, with microfft for its dense transforms.

use crate::cpu::{CpuBackend, Layout, Resources};
use crate::dense::{DenseLibrary, Microfft};
use crate::plan::{Request, Searcher};
use crate::{Error, Found, Item, Job, Level, OneThread, Sample, View};

/// A layout that keeps every row. It takes no room on a target with no vector instructions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Vectors([Layout; Vectors::EXIST as usize]);

impl Vectors {
    pub const EXIST: bool = Level::baseline().lanes(4) > 1;
    /// One pass if the signal must be scaled, one that its first columns mislead, and the last.
    pub const MOST_PASSES: usize = 3;

    pub const fn within(request: &Request, cap: usize) -> Option<Self> {
        if const { !Self::EXIST } {
            return None;
        }
        let resources = Resources {
            level: Level::baseline(),
            library: DenseLibrary::Microfft,
            workers: 1,
            cap: usize::MAX,
            rows: None,
            costly_reads: false,
        };
        match Layout::choose(request, &resources) {
            Ok(layout) if layout.total_bytes(request) <= cap => Some(Self([layout; _])),
            _ => None,
        }
    }

    pub const fn bytes(&self, request: &Request) -> usize {
        match self.0.first() {
            Some(layout) => layout.total_bytes(request),
            None => 0,
        }
    }

    pub fn run<'s, S: Sample, J: Job>(
        &self,
        request: &Request,
        job: J,
        samples: View<'_, S>,
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s [Item<S, J>]>, Error> {
        let (needed, given) = (self.bytes(request), scratch.len());
        let layout =
            self.0.first().filter(|_| given >= needed).ok_or(Error::TooLittleMemory { needed, given })?;
        let (tables, scratch) = scratch.split_at_mut(layout.table_bytes());
        let (work, scratch) = scratch.split_at_mut(layout.scratch_bytes());
        CpuBackend::<S::Real>::fill_tables(layout, tables)?;
        let mut backend = CpuBackend::new(layout, tables, &Microfft, &OneThread, work)?;
        Searcher::new(request.len, job)?.run(&mut backend, &samples, layout.level(), scratch)
    }
}
