//! The cost model that layouts are weighed by. Its constants were fitted to timings on a Zen 5 core.

use super::layout::Layout;
use crate::dense::{DenseLibrary, rough_part};
use crate::plan::{Goal, Request};

/// A panel of this size leaves room in the L2 cache for what streams past it.
pub(super) const PANEL_BYTES: usize = 512 << 10;

impl Layout {
    /// The expected time for each complex value, roughly in picoseconds with 64-byte vectors.
    pub(super) const fn cost(&self, request: &Request, costly_reads: bool) -> f32 {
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
        let each_run = if costly_reads { 2_400_000.0 } else { 30_000.0 };
        sweep += 75.0 * (panel_bytes / PANEL_BYTES as f32).min(4.0)
            + each_run / (self.groups * group_bytes) as f32;

        // Noise as strong as the tones outweighs them until each has a number of buckets to itself.
        let buckets = geometry.buckets() as f32;
        let (k, opened_each, needed_each) = match request.goal {
            Goal::Bins { k } => (k as f32, 1.2, 8.0),
            Goal::Peaks { k, .. } => (k as f32, 5.0, 20.0),
        };
        let crowding = (needed_each * k / buckets).min(1.0);
        let sparse = (opened_each * k + 2.0) / buckets + (crowding * crowding) * (crowding * crowding);
        // Some signals open every bucket, whatever the layout.
        let dense_odds = if matches!(request.goal, Goal::Peaks { .. }) { 0.15 } else { 0.05 };
        let share = sparse.min(1.0) * (1.0 - dense_odds) + dense_odds;
        let open = library * dense_cost(geometry.columns, self.value_bytes)
            + 250.0
            + 100_000.0 / geometry.columns as f32;
        let mut passes = (share * buckets / self.slots as f32).max(1.0);
        if matches!(request.goal, Goal::Peaks { .. }) && self.slots < geometry.buckets() {
            // Lines that are not steady take several rounds of the buckets, and fetches for their valleys.
            passes += (0.3 * buckets + 200.0) / self.slots as f32;
        }
        if costly_reads {
            // Such a signal is in a file, and so has a shelf to spare it most passes.
            passes = passes.min(2.0 + passes / 4.0);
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
        1 if len.is_multiple_of(8) => 1.6,
        1 => 1.9,
        ..=31 => 2.5,
        _ => 6.0,
    };
    (65.0 * bits + 250.0 * uncached) * awkward
}
