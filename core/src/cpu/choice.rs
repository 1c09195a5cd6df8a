//! Chooses the layout that should run a job fastest within a memory cap.

use super::layout::Layout;
use crate::dense::{DenseLibrary, rough_part};
use crate::plan::{Goal, Request};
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
}

/// Signals up to this size stay in the last cache, and need no prefetching.
const CACHED_BYTES: usize = 12 << 20;
/// A panel of this size leaves room in the L2 cache for what streams past it.
const PANEL_BYTES: usize = 512 << 10;
/// Memory is read near its full speed in runs of this length.
const RUN_BYTES: usize = 1024;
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
        let run_bytes = if signal_bytes > CACHED_BYTES { RUN_BYTES } else { RUN_BYTES / 2 };
        // Without SIMD there is no cache to feed, and memory is scarce.
        self.groups = if group_bytes >= 32 { run_bytes / group_bytes } else { 1 };
        let workers = max(min(resources.workers, signal_bytes / WORKER_BYTES), 1);
        self.groups = min(self.groups, self.groups_in_row().div_ceil(2 * workers));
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

    /// The expected time for each complex value, roughly in picoseconds with 64-byte vectors.
    const fn cost(&self, request: &Request) -> f32 {
        let geometry = self.geometry;
        let values = 0.5 * (geometry.rows * self.row_len()) as f32;
        let whole_len = Self::whole_dense_len(geometry.padded(), geometry.complex);
        let library = if matches!(self.library, DenseLibrary::Microfft) { 5.0 } else { 1.0 };
        let whole = (library * dense_cost(whole_len, self.value_bytes) + 100.0) * whole_len as f32 / values;
        if geometry.is_whole() {
            return whole;
        }
        let group_bytes = self.group_len() * self.value_bytes;
        let mut sweep = 110.0;
        let mut stage = 0;
        while stage < self.radices().len() {
            sweep += match self.radices()[stage] {
                1..=3 => 45.0,
                4 | 5 => 58.0,
                7 | 8 => 65.0,
                _ => 95.0,
            } * slowdown(group_bytes / self.value_bytes / 2);
            stage += 1;
        }
        sweep *= (self.groups_in_row() * self.group_len()) as f32 / self.row_len() as f32;
        let panel_bytes = (self.groups * group_bytes * geometry.rows) as f32;
        sweep += 75.0 * (panel_bytes / PANEL_BYTES as f32).min(4.0)
            + 30_000.0 / (self.groups * group_bytes) as f32;

        // Noise as strong as the tones outweighs them until each has a number of buckets to itself.
        let buckets = geometry.buckets() as f32;
        let (k, opened_each, needed_each) = match request.goal {
            Goal::Bins { k } => (k as f32, 1.2, 8.0),
            Goal::Peaks { k, .. } => (k as f32, 5.0, 20.0),
        };
        let crowding = (needed_each * k / buckets).min(1.0);
        let sparse = (opened_each * k + 2.0) / buckets + (crowding * crowding) * (crowding * crowding);
        // Some signals open every bucket, whatever the layout.
        let share = sparse.min(1.0) * 0.95 + 0.05;
        let open = library * dense_cost(geometry.columns, self.value_bytes)
            + 250.0
            + 100_000.0 / geometry.columns as f32;
        let mut passes = (share * buckets / self.slots as f32).max(1.0);
        if matches!(request.goal, Goal::Peaks { .. }) && self.slots < geometry.buckets() {
            // Lines that are not steady take several rounds of the buckets, and fetches for their valleys.
            passes += (0.3 * buckets + 200.0) / self.slots as f32;
        }
        let bookkeeping = (12_000.0 * buckets + 1_000_000.0) / values;
        // At its worst, a split must not be much slower than the dense transform.
        let regret = (sweep + open + bookkeeping - 1.15 * whole).max(0.0);
        passes * sweep + share * open + bookkeeping + 4.0 * regret
    }
}

/// How much longer a stage takes with this many lanes than with sixteen. Memory hides part of it.
const fn slowdown(lanes: usize) -> f32 {
    0.5 + 8.0 / lanes as f32
}

const fn dense_cost(len: usize, value_bytes: usize) -> f32 {
    let bits = len.ilog2() as f32;
    // rustfft takes further passes over more than 512 values, and slows as they leave each cache.
    let size = (len * 2 * value_bytes).ilog2();
    let uncached = 0.3 * size.saturating_sub(12) as f32 + 0.7 * size.saturating_sub(18) as f32;
    let awkward = match rough_part(len) {
        1 if len.is_power_of_two() => 1.0,
        1 if len.is_multiple_of(8) => 1.4,
        1 => 1.7,
        ..=31 => 2.5,
        _ => 6.0,
    };
    (65.0 * bits + 250.0 * uncached) * awkward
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
        if !matches!(survey.best, Some(best) if best.slots == best.geometry.buckets() ) {
            let narrow = Resources { level: Level::ONE_LANE, ..*resources };
            if Level::baseline().lanes(4) < resources.level.lanes(4) {
                survey.weigh_splits(request, &Resources { level: Level::baseline(), ..*resources });
                survey.weigh_splits(
                    request,
                    &Resources { level: Level::baseline(), library: DenseLibrary::Microfft, ..*resources },
                );
            }
            survey.weigh_splits(request, &narrow);
            survey.weigh_splits(request, &Resources { library: DenseLibrary::Microfft, ..narrow });
            survey.weigh_splits(request, &Resources { library: DenseLibrary::Microfft, ..*resources });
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
            let cost = layout.cost(request);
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
