//! Which loop the lanes follow, and how the work is cut into panels and slabs.

use super::nest::{Loop, Loops, Nest, Offsets};
use crate::simd::PACK_BYTES;

/// The most lanes in a panel whose lanes are merged or packed.
pub const MERGED_LANES: usize = 1024;
/// The most results in a panel of runs.
pub const RUN_RESULTS: usize = 512;
/// Up to this many rows are folded in a single pass.
pub const FEW_ROWS: usize = 4;
/// The fewest elements that are worth a task of their own.
pub const TASK_ELEMENTS: usize = 1 << 17;
/// The bytes that a panel takes from streamed data at one time, if its lanes are short-lived.
/// Memory is idle while a panel is finished, so that must be brief.
const BRIEF_BYTES: usize = 4096;
/// From this many on, a line of results makes good lanes, and a loop makes good rows.
const ENOUGH: usize = 8;
/// A line of fewer results than this is wrapped, where it can be.
const NARROW: usize = 128;
/// The most slabs that the elements of a few results are cut into.
const MOST_SLABS: usize = 64;

/// What a plan has to fit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The lanes that a panel has room for: at least `MERGED_LANES`.
    pub lanes: usize,
    pub element_bytes: usize,
    /// From this many elements on, a run is better folded by itself than beside its neighbours.
    pub long_run: usize,
    /// Whether the data is large enough to prefetch.
    pub is_streamed: bool,
}

/// How a panel of results takes in one `rows` loop.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Each result folds its own run, dealt out to lanes that are merged at the end.
    Runs,
    /// Each result has a lane.
    Columns,
    /// This many rows that follow one another count as one, and each result has a lane in each.
    Wrapped(usize),
    /// Each result has a lane for each position of this short loop, as in pooling.
    Grouped(Loop),
}

/// A nest with its innermost loops chosen. It follows from the layout alone, as does the order of
/// the arithmetic.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    pub method: Method,
    pub origin: Offsets,
    /// The results that are cut into panels.
    pub line: Loop,
    pub rows: Loop,
    /// The distance from one lane's element to the next one's.
    pub lane_stride: Offsets,
    /// The loops over panels. They use `index` to count the results that come earlier in the line.
    pub panels: &'a Loops,
    /// The loops over `rows` loops.
    pub strips: &'a Loops,
    /// The most results in a panel.
    pub width: usize,
    /// The rows that are packed at one time, or 0 if the lanes lie side by side as they are.
    pub packed_rows: usize,
    /// Whether the data is large enough to prefetch.
    pub is_streamed: bool,
}

impl<'a> Plan<'a> {
    /// Follows the loop with the shortest stride among those that are long enough to fill vectors.
    ///
    /// No lane depends on another, so the width of a panel may follow the number of `workers`.
    pub fn new(nest: &'a mut Nest, limits: Limits, workers: usize) -> Self {
        let Limits { lanes, element_bytes, long_run, is_streamed } = limits;
        let Nest { origin, kept, reduced } = nest;
        let (method, line, rows) = choose(kept, reduced, long_run);
        let lane_stride = match method {
            Method::Runs => rows.stride,
            Method::Grouped(group) => group.stride,
            Method::Columns | Method::Wrapped(_) => line.stride,
        };
        let is_packed = lane_stride.x != 1 || lane_stride.y != 1;
        let room = PACK_BYTES / element_bytes;
        let (mut width, unit, packed_rows) = match method {
            Method::Runs => (RUN_RESULTS, 1, room),
            Method::Wrapped(wrap) => (line.len, line.len, (room / (wrap * line.len)).min(16)),
            Method::Grouped(group) => (whole_vectors(MERGED_LANES / group.len), 16, room / MERGED_LANES),
            // Such rows share cache lines, so all of them are taken while those are at hand.
            Method::Columns if is_packed && rows.reach() < line.reach() => {
                let packed_rows = rows.len.min(room / 16);
                let room = if is_streamed {
                    (BRIEF_BYTES / element_bytes).max(64 * packed_rows).min(room)
                } else {
                    room
                };
                (
                    if line.len * packed_rows <= room {
                        line.len.min(lanes)
                    } else {
                        whole_vectors((room / packed_rows).min(lanes))
                    },
                    16,
                    packed_rows,
                )
            }
            Method::Columns if is_packed => (room.min(8 * lanes) / 8, 16, 8),
            Method::Columns if is_streamed && rows.len <= FEW_ROWS => {
                ((BRIEF_BYTES / 2 / FEW_ROWS / element_bytes).min(lanes), 16, 0)
            }
            Method::Columns => (lanes, 16, 0),
        };
        let packed_rows = if is_packed { packed_rows } else { 0 };
        if workers > 1 && workers > kept.count() {
            width = width.min(line.len.div_ceil(workers.div_ceil(kept.count())).next_multiple_of(unit));
        }
        if line.len > width {
            let stride = Offsets { index: width as isize, ..line.stride.times(width) };
            // Other lines within a panel's span come first, while their memory is in the cache.
            kept.insert(Loop { len: line.len.div_ceil(width), stride });
        }
        Self {
            method,
            origin: *origin,
            line,
            rows,
            lane_stride,
            panels: kept,
            strips: reduced,
            width,
            packed_rows,
            is_streamed,
        }
    }
}

/// At most `lanes`, or 16: a number that leaves the widest loops no remainder.
fn whole_vectors(lanes: usize) -> usize {
    if lanes >= 64 { lanes / 64 * 64 } else { (lanes / 16 * 16).max(16) }
}

/// Takes the line of results and the rows out of the loops, and the group if there is one.
fn choose(kept: &mut Loops, reduced: &mut Loops, long_run: usize) -> (Method, Loop, Loop) {
    let inner = reduced.first().copied().unwrap_or(Loop::ONCE);
    let first_line = kept.first().copied().unwrap_or(Loop::ONCE);
    let is_group = inner.len <= MERGED_LANES / 16
        && inner.stride.x == 1
        && (kept.is_empty() || continues(&inner, &first_line));
    if is_group && first_line.len * inner.len >= 16 && reduced.get(1).is_some_and(|rows| rows.len >= ENOUGH) {
        return (Method::Grouped(reduced.remove(0)), kept.remove(0), reduced.remove(0));
    }
    let good_line = kept.iter().position(|line| line.len >= ENOUGH || wrap(line, &inner) > 2);
    let good_run = reduced.iter().position(|run| run.len >= long_run);
    let run = match (good_line, good_run) {
        (Some(line), run) if run.is_none_or(|run| reduced[run].reach() >= kept[line].reach()) => {
            let (line, rows) = (kept.remove(line), reduced.remove(0));
            let wrap = wrap(&line, &rows);
            return (if wrap > 1 { Method::Wrapped(wrap) } else { Method::Columns }, line, rows);
        }
        (_, Some(run)) => run,
        _ => (0..reduced.len()).rev().max_by_key(|&at| reduced[at].len).unwrap_or(0),
    };
    (Method::Runs, kept.remove(0), reduced.remove(run))
}

/// Whether `outer` steps to just where `inner` ends.
fn continues(inner: &Loop, outer: &Loop) -> bool {
    let next = inner.stride.times(inner.len);
    (outer.stride.x, outer.stride.y) == (next.x, next.y)
}

/// How many of `rows` can count as one row of `line`: a power of two.
fn wrap(line: &Loop, rows: &Loop) -> usize {
    if line.len >= NARROW || rows.len < 4 * ENOUGH || !continues(line, rows) {
        return 1;
    }
    // Enough to fill whole vectors, if each lane still gets several rows.
    let wanted = (512 / line.len).max(16).min(MERGED_LANES / line.len);
    1 << wanted.min(rows.len / ENOUGH).ilog2()
}

/// With few results, threads share each one's elements. This cut changes the order of the
/// arithmetic, so it ignores how many threads there are.
pub struct Slabs {
    rest: Nest,
    cut: Loop,
    thickness: usize,
}

impl Slabs {
    /// The most totals that all the slabs have.
    pub const TOTALS: usize = 1024;

    #[inline]
    pub fn are_wanted(results: usize, elements: usize) -> bool {
        results <= Self::TOTALS / 4 && elements >= 2 * TASK_ELEMENTS
    }

    pub fn new(mut rest: Nest) -> Self {
        let results = rest.kept.count();
        let wanted =
            (rest.reduced.count() * results / TASK_ELEMENTS).min(Self::TOTALS / results).clamp(1, MOST_SLABS);
        let loops = &rest.reduced;
        let longest = || (0..loops.len()).max_by_key(|&at| loops[at].len);
        let at = loops.iter().rposition(|each| each.len >= wanted).or_else(longest);
        let cut = rest.reduced.remove(at.unwrap_or(0));
        // Whole vectors and whole steps, where the slabs are thick enough.
        let unit = if cut.len / wanted >= 2048 {
            512
        } else if cut.len >= 64 {
            ENOUGH
        } else {
            1
        };
        Self { rest, cut, thickness: cut.len.div_ceil(wanted).next_multiple_of(unit) }
    }

    pub fn results(&self) -> usize {
        self.rest.kept.count()
    }

    pub fn count(&self) -> usize {
        self.cut.len.div_ceil(self.thickness)
    }

    /// One slab. Its results are numbered after those of the slabs before it.
    pub fn nest(&self, slab: usize) -> Nest {
        let mut nest = self.rest;
        nest.reduced
            .insert(Loop { len: self.thickness.min(self.cut.len - slab * self.thickness), ..self.cut });
        nest.origin = nest.origin + self.cut.stride.times(slab * self.thickness);
        nest.origin.result += (slab * self.results()) as isize;
        nest
    }
}
