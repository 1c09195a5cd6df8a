//! Chooses the layout that should run a job fastest within a memory cap.

use super::cost::PANEL_BYTES;
use super::layout::Layout;
use crate::dense::{DenseLibrary, rough_part};
use crate::plan::Request;
use crate::{Error, Level};

/// What a CPU back end has to work with.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    /// The instruction set.
    pub level: Level,
    /// The dense FFT library.
    pub library: DenseLibrary,
    /// The most threads to use.
    pub workers: usize,
    /// The most bytes to hold, tables and the library's own included.
    pub cap: usize,
    /// Use this many rows, whatever the cost model says. For tests and tuning.
    pub rows: Option<usize>,
    /// Whether each read of the signal is a system call or the like, so that reads should be long.
    pub costly_reads: bool,
}

/// Signals up to this size stay in the last cache, and need no prefetching.
const CACHED_BYTES: usize = 12 << 20;
/// Memory is read near its full speed in runs of this length.
const RUN_BYTES: usize = 1024;
/// With costly reads, a panel takes a small share of the signal, between these sizes, in runs of at most the last.
const WIDE_PANEL_BYTES: [usize; 2] = [4 << 20, 16 << 20];
const LONG_RUN_BYTES: usize = 16 << 10;
/// A thread is worth waking for this much of the signal.
const WORKER_BYTES: usize = 512 << 10;
/// Slots and positions are counted in 32 bits, less a few flags.
const MOST_ROWS: usize = 1 << 26;

impl Layout {
    /// The layout that should be fastest.
    ///
    /// # Errors
    /// If no layout takes the length, or none fits the cap.
    pub const fn choose(request: &Request, resources: &Resources) -> Result<Self, Error> {
        let survey = Survey::new(request, resources);
        match survey.best {
            Some(layout) => Ok(layout),
            None if survey.least_bytes == usize::MAX => Err(Error::UnsupportedLength { len: request.len }),
            None => Err(Error::TooLittleMemory { needed: survey.least_bytes, given: resources.cap }),
        }
    }

    /// The least cap that [`Layout::choose`] accepts.
    pub const fn least_bytes(request: &Request, resources: &Resources) -> usize {
        Survey::new(request, &Resources { cap: 0, ..*resources }).least_bytes
    }

    /// What [`Layout::choose`] takes with no cap: enough to hold every row.
    pub const fn ample_bytes(request: &Request, resources: &Resources) -> usize {
        match Survey::new(request, &Resources { cap: usize::MAX, ..*resources }).best {
            Some(layout) => layout.total_bytes(request),
            None => usize::MAX,
        }
    }

    /// All the memory that running `request` in this layout takes.
    pub const fn total_bytes(&self, request: &Request) -> usize {
        let library = self.library.table_bytes(self.dense_len(), self.value_bytes);
        self.table_bytes() + library + self.scratch_bytes() + request.search_bytes(&self.geometry, self.slots)
    }

    /// Adds workers, a wider panel and slots while the cap allows, giving rows at least half of it.
    const fn grown(mut self, request: &Request, resources: &Resources) -> Self {
        if self.geometry.is_whole() {
            return self;
        }
        let signal_bytes = self.geometry.rows * self.row_len() * self.value_bytes;
        let group_bytes = self.group_len() * self.value_bytes;
        let least = self.total_bytes(request);
        let allowed = least + (resources.cap - least) / 2;
        let wide_bytes = min(max(signal_bytes / 128, WIDE_PANEL_BYTES[0]), WIDE_PANEL_BYTES[1]);
        let run_bytes = match resources.costly_reads {
            true => min(max(wide_bytes / self.geometry.rows, RUN_BYTES), LONG_RUN_BYTES),
            false if signal_bytes > CACHED_BYTES => RUN_BYTES,
            false => RUN_BYTES / 2,
        };
        // Without SIMD there is no cache to feed, and memory is scarce.
        self.groups = if group_bytes >= 32 { run_bytes / group_bytes } else { 1 };
        let workers = max(min(resources.workers, signal_bytes / WORKER_BYTES), 1);
        self.groups = min(self.groups, self.groups_in_row().div_ceil(2 * workers));
        // Another worker is worth more than the last doubling of a long run.
        while self.groups * group_bytes > RUN_BYTES
            && self.total_bytes(request).saturating_add((workers - 1) * self.part_bytes()) > allowed
        {
            self.groups = self.groups * 3 / 4;
        }
        while self.groups > 1 && self.total_bytes(request) > allowed {
            self.groups /= 2;
        }
        self.prefetches =
            signal_bytes > CACHED_BYTES || self.groups * group_bytes * self.geometry.rows > PANEL_BYTES;
        let affordable = 1 + (allowed - self.total_bytes(request)) / max(self.part_bytes(), 1);
        self.workers = min(min(workers, affordable), self.panels());

        let (mut fits, mut too_many) = (self.slots, self.geometry.buckets() + 1);
        self.slots = self.geometry.buckets();
        while too_many - fits > 1 {
            if self.total_bytes(request) <= resources.cap {
                fits = self.slots;
            } else {
                too_many = self.slots;
            }
            self.slots = fits.midpoint(too_many);
        }
        self.slots = fits;
        self
    }
}

/// Every way to split a length, weighed.
struct Survey {
    best: Option<Layout>,
    best_cost: f32,
    least_bytes: usize,
}

impl Survey {
    const fn new(request: &Request, resources: &Resources) -> Self {
        let mut survey = Self { best: None, best_cost: f32::INFINITY, least_bytes: usize::MAX };
        survey.weigh_splits(request, resources);
        // Under a tight cap, narrower vectors and a transform with no tables leave more room for rows.
        if !matches!(survey.best, Some(best) if best.slots == best.geometry.buckets()) {
            let levels = [resources.level, Level::baseline(), Level::ONE_LANE];
            let libraries = [resources.library, DenseLibrary::Microfft];
            let mut other = 1;
            while other < levels.len() * libraries.len() {
                let (level, library) = (levels[other / 2], libraries[other % 2]);
                if level.lanes(4) <= resources.level.lanes(4) {
                    survey.weigh_splits(request, &Resources { level, library, ..*resources });
                }
                other += 1;
            }
        }
        survey
    }

    const fn weigh_splits(&mut self, request: &Request, resources: &Resources) {
        match resources.rows {
            Some(rows) if rough_part(rows) == 1 && request.padded.is_multiple_of(rows) => {
                self.weigh(request, resources, rows)
            }
            Some(_) => {}
            None => self.weigh_multiples(request, resources, 1, &[7, 5, 3, 2]),
        }
    }

    /// Weighs each divisor of the length that is `rows` times a product of `factors`.
    const fn weigh_multiples(
        &mut self,
        request: &Request,
        resources: &Resources,
        mut rows: usize,
        factors: &[usize],
    ) {
        let Some((&factor, smaller)) = factors.split_first() else {
            return self.weigh(request, resources, rows);
        };
        loop {
            self.weigh_multiples(request, resources, rows, smaller);
            if !(request.padded / rows).is_multiple_of(factor) || rows * factor > MOST_ROWS {
                break;
            }
            rows *= factor;
        }
    }

    const fn weigh(&mut self, request: &Request, resources: &Resources, rows: usize) {
        let layout = Layout::narrowest(request, rows, resources.level, resources.library);
        if !resources.library.takes(layout.dense_len(), request.value_bytes) {
            return;
        }
        let bytes = layout.total_bytes(request);
        self.least_bytes = min(self.least_bytes, bytes);
        if bytes <= resources.cap {
            let layout = layout.grown(request, resources);
            let cost = layout.cost(request, resources.costly_reads);
            if cost < self.best_cost {
                (self.best, self.best_cost) = (Some(layout), cost);
            }
        }
    }
}

const fn min(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}
