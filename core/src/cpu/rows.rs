//! Kernels on rows: from a panel into a slot, and from there to the input of the dense transform.

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::butterfly::{Group, Pair};
use super::layout::Layout;
use super::slots::SharedSlots;
use super::tables::{LANE_STEP, Table, Tables};
use crate::Real;
use crate::simd::{Kernel, Lanes, prefetch_lines, prefetch_slice};

/// Copies a transformed panel's share of each kept row to its slot.
pub(super) struct Keep<'a, T> {
    layout: &'a Layout,
    tables: Tables<'a>,
    panel: &'a [T],
    index: usize,
    keep: &'a [u32],
    slots: &'a SharedSlots<'a, T>,
    /// Where in a slot the share goes.
    start: usize,
}

impl<'a, T> Keep<'a, T> {
    /// # Safety
    /// While this lives, nothing else may use the panel's share of `slots`, which begins at `start`.
    pub unsafe fn new(
        layout: &'a Layout,
        tables: Tables<'a>,
        (index, panel): (usize, &'a [T]),
        keep: &'a [u32],
        slots: &'a SharedSlots<'a, T>,
        start: usize,
    ) -> Self {
        Self { layout, tables, panel, index, keep, slots, start }
    }
}

impl<T: Real> Kernel<T> for Keep<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        const SLOTS_AHEAD: usize = 4;
        let geometry = self.layout.geometry;
        let positions: &[u32] = self.tables.get(Table::Positions);
        let panel: &[Group<T, L>] = cast_slice(self.panel);
        let stride = self.layout.group_stride();
        let range = self.start..self.start + self.layout.kept_values(self.index).len();
        for (slot, &bucket) in self.keep.iter().enumerate() {
            if slot + SLOTS_AHEAD < self.keep.len() {
                // SAFETY: the maker of `self` has these columns alone, and no other part is live.
                prefetch_slice(unsafe { self.slots.part(slot + SLOTS_AHEAD, range.clone()) });
            }
            // SAFETY: as above.
            let out: &mut [Group<T, L>] = cast_slice_mut(unsafe { self.slots.part(slot, range.clone()) });
            let place = |row: usize| self.layout.panel_place(row, positions[row] as usize);
            let position = place(bucket as usize);
            if geometry.complex {
                for (group, out) in out.iter_mut().enumerate() {
                    *out = Pair::load(lanes, &panel[group * stride + position]).store(lanes);
                }
            } else {
                let opposite = if bucket == 0 { 0 } else { place(geometry.rows - bucket as usize) };
                for (group, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
                    let value = Pair::load(lanes, &panel[group * stride + position]);
                    let (left, right) =
                        value.untangle(lanes, Pair::load(lanes, &panel[group * stride + opposite]));
                    *out = [left.store(lanes), right.store(lanes)];
                }
            }
        }
    }
}

/// Adds to each bucket's energy its row's share, from a worker's running sums, times `factor`.
pub(super) struct AddEnergies<'a, T> {
    pub layout: &'a Layout,
    pub tables: Tables<'a>,
    pub sums: &'a [T],
    pub factor: T,
    pub energies: &'a mut [T],
}

impl<T: Real> Kernel<T> for AddEnergies<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let geometry = self.layout.geometry;
        let positions: &[u32] = self.tables.get(Table::Positions);
        let sums: &[L::Block] = cast_slice(self.sums);
        // Two real columns' powers at a frequency sum to half those of their pair at it and its opposite.
        let factor = if geometry.complex { self.factor } else { self.factor * T::of(0.5) };
        for (bucket, energy) in self.energies.iter_mut().enumerate() {
            let mut sum = lanes.load(&sums[positions[bucket] as usize]);
            if !geometry.complex {
                let opposite = if bucket == 0 { 0 } else { positions[geometry.rows - bucket] as usize };
                sum = sum + lanes.load(&sums[opposite]);
            }
            *energy += lanes.sum_lanes(sum) * factor;
        }
    }
}

/// Turns column `c` of a kept row by `e^(−2πi·bucket·c/n)`, and interleaves its parts.
pub(super) struct Twiddle<'a, T> {
    pub tables: Tables<'a>,
    pub bucket: usize,
    pub columns: usize,
    pub row: &'a mut [T],
    /// How many values on the next row to be opened starts; it is prefetched.
    pub ahead: usize,
}

impl<T: Real> Kernel<T> for Twiddle<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let roots = self.tables.roots::<T>();
        let across = match self.tables.get::<Group<T, L>>(Table::LaneRoots).split_at_checked(LANE_STEP) {
            Some((fine, coarse)) => Pair::load(lanes, &fine[self.bucket % LANE_STEP])
                .times(lanes, Pair::load(lanes, &coarse[self.bucket / LANE_STEP])),
            // One lane holds column 0 alone.
            None => Pair::splat(lanes, Complex::from(T::one())),
        };
        let groups: &mut [Group<T, L>] =
            cast_slice_mut(&mut self.row[..2 * self.columns.next_multiple_of(L::LEN)]);
        // Four groups share each look-up.
        let mut steps = [across; 4];
        for (index, step) in steps.iter_mut().enumerate().take(groups.len()).skip(1) {
            *step = across.times(lanes, Pair::splat(lanes, roots.get(self.bucket * index * L::LEN)));
        }
        for (index, groups) in groups.chunks_mut(4).enumerate() {
            let first = Pair::splat(lanes, roots.get(self.bucket * index * 4 * L::LEN));
            for (group, step) in groups.iter_mut().zip(steps) {
                prefetch_lines(core::ptr::from_ref(group).wrapping_byte_add(self.ahead * size_of::<T>()));
                *group =
                    Pair::load(lanes, group).times(lanes, step.times(lanes, first)).zip(lanes).store(lanes);
            }
        }
    }
}
