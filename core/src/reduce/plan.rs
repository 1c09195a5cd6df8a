//! Which loop the lanes follow, and how the results are cut into panels.

use super::nest::{Loop, Loops, Nest, Offsets};

/// The most lanes in a panel.
pub const PANEL_LANES: usize = 1024;
/// The size of the buffer that strided elements are packed into.
pub const PACK_BYTES: usize = 16 * 1024;
/// From this many bytes on, a run is better folded by itself than beside its neighbours.
const LONG_RUN_BYTES: usize = 384;
/// From this many results in a line on, they make good lanes.
const ENOUGH_LANES: usize = 8;
/// A line of fewer results than this is wrapped, where it can be.
const NARROW: usize = 128;

/// How a panel of results takes in one `rows` loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Each result folds its own run, dealt out to lanes that are merged at the end.
    Runs,
    /// Each result has a lane. With a `wrap` above 1, that many rows that follow one another in
    /// memory count as one, and each result has a lane in each of them.
    Columns { wrap: usize },
}

/// A nest with its two innermost loops chosen. It follows from the layout alone, as does the order
/// of the arithmetic.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    pub method: Method,
    pub origin: Offsets,
    /// The results of one line, which is cut into panels.
    pub lanes: Loop,
    pub rows: Loop,
    /// The loops over lines.
    pub kept: &'a Loops,
    /// The loops over `rows` loops.
    pub reduced: &'a Loops,
}

impl<'a> Plan<'a> {
    /// Follows the loop with the shortest stride among those that are long enough to fill vectors.
    pub fn new(nest: &'a mut Nest, element_bytes: usize) -> Self {
        let Nest { origin, kept, reduced } = nest;
        let first_rows = reduced.first().copied().unwrap_or(Loop::ONCE);
        let longest = |loops: &Loops| (0..loops.len()).max_by_key(|&at| (loops[at].len, !at)).unwrap_or(0);
        let good_lanes = kept.iter().position(|line| line.len >= ENOUGH_LANES || wrap(line, &first_rows) > 2);
        let good_run = reduced.iter().position(|run| run.len >= LONG_RUN_BYTES / element_bytes.min(4));
        let (by_runs, lanes, rows) = match (good_lanes, good_run) {
            (Some(lanes), Some(run)) if reduced[run].reach() < kept[lanes].reach() => (true, 0, run),
            (Some(lanes), _) => (false, lanes, 0),
            (None, Some(run)) => (true, 0, run),
            (None, None) => (true, 0, longest(reduced)),
        };
        let (lanes, rows) = (kept.remove(lanes), reduced.remove(rows));
        let method = if by_runs { Method::Runs } else { Method::Columns { wrap: wrap(&lanes, &rows) } };
        Self { method, origin: *origin, lanes, rows, kept, reduced }
    }

    /// Whether the lanes of a row have to be brought side by side first.
    pub fn is_packed(&self) -> bool {
        self.lanes.stride.x != 1 || self.lanes.stride.y != 1
    }

    /// The most results in a panel, and the number that a narrower panel should be a multiple of.
    pub fn panel_width(&self, element_bytes: usize) -> (usize, usize) {
        match self.method {
            Method::Runs => (PANEL_LANES, 1),
            Method::Columns { wrap: 2.. } => (self.lanes.len, self.lanes.len),
            Method::Columns { .. } if self.is_packed() => {
                let room = PACK_BYTES / element_bytes / self.packed_rows(element_bytes);
                (room.min(PANEL_LANES) / 16 * 16, 16)
            }
            Method::Columns { .. } => (PANEL_LANES, 64),
        }
    }

    /// The rows that are packed at one time.
    pub fn packed_rows(&self, element_bytes: usize) -> usize {
        let most = match self.method {
            Method::Columns { wrap: wrap @ 2.. } => PACK_BYTES / element_bytes / (wrap * self.lanes.len),
            // Such rows share cache lines, so all of them are taken while those are at hand.
            _ if self.rows.reach() < self.lanes.reach() => PACK_BYTES / element_bytes / 32,
            _ => 16,
        };
        self.rows.len.min(most).max(1)
    }
}

/// How many of `rows` can count as one row of `line`: a power of two.
fn wrap(line: &Loop, rows: &Loop) -> usize {
    let next = line.stride.times(line.len);
    if line.len >= NARROW || (rows.stride.x, rows.stride.y) != (next.x, next.y) {
        return 1;
    }
    // A vector's worth of rows at least, if there are enough that each lane gets several.
    let wanted = (256 / line.len).max(16).min(PANEL_LANES / line.len);
    1 << wanted.min(rows.len / 8).max(1).ilog2()
}
