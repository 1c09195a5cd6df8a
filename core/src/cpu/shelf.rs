//! Rows put by outside memory, so that a search which needs far more of them than its cap holds
//! fetches each batch with a few reads, and not with a pass over the signal.

use core::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{cast_slice, cast_slice_mut};

use super::layout::Layout;
use super::panel::{FIRST_RADIX, Workspace};
use super::rows::Keep;
use super::slots::SharedSlots;
use super::tables::Tables;
use crate::{Real, Team};

/// Storage that a cap does not count, such as a temporary file. Each method says whether it
/// succeeded; a failure costs only passes.
pub trait Shelf: Sync {
    /// Makes room for this many bytes.
    fn reserve(&self, bytes: u64) -> bool;
    /// Stores `bytes` from the place `at` on.
    fn write(&self, at: u64, bytes: &[u8]) -> bool;
    /// Fills `bytes` with what was stored from `at` on.
    fn read(&self, at: u64, bytes: &mut [u8]) -> bool;
}

/// A shelf in use by one search. It holds panel after panel, each with its share of every row.
pub(super) struct Shelving<'a> {
    shelf: &'a dyn Shelf,
    /// Passes made since the first.
    passes: usize,
    /// Whether it holds every row, or will when the current pass ends.
    is_whole: AtomicBool,
}

impl<'a> Shelving<'a> {
    pub fn new(shelf: &'a dyn Shelf) -> Self {
        Self { shelf, passes: 0, is_whole: AtomicBool::new(false) }
    }

    fn place(layout: &Layout, panel: usize, bucket: usize) -> u64 {
        let share_bytes = layout.kept_values(0).len() * layout.value_bytes;
        (panel as u64 * layout.geometry.buckets() as u64 + bucket as u64) * share_bytes as u64
    }

    /// Counts a pass, and says whether it should fill the shelf.
    /// That costs a few passes, so it waits until the search has shown that it needs many.
    pub fn begin_pass(&mut self, layout: &Layout, is_first: bool) -> bool {
        self.passes = if is_first { 0 } else { self.passes + 1 };
        let fills = self.passes == 2
            && layout.geometry.buckets() > 4 * layout.slots
            && self.shelf.reserve(Self::place(layout, layout.panels(), 0));
        *self.is_whole.get_mut() = fills;
        fills
    }

    /// Stores every row of the transformed panel `index`.
    pub fn store<T: Real>(&self, layout: &Layout, tables: Tables<'_>, index: usize, part: &mut [u8]) {
        let Workspace { panel, staged, .. } = Workspace::<T>::new(layout, part);
        let (share, buckets) = (layout.kept_values(0).len(), layout.geometry.buckets());
        let batch = (staged.len() / share).min(FIRST_RADIX);
        for first in (0..buckets).step_by(batch) {
            let keep: [u32; FIRST_RADIX] = core::array::from_fn(|step| (first + step) as u32);
            let keep = &keep[..batch.min(buckets - first)];
            let slots = SharedSlots::new(staged, share);
            // SAFETY: these slots are this call's own.
            T::dispatch(layout.level, unsafe { Keep::new(layout, tables, (index, panel), keep, &slots, 0) });
            let bytes = cast_slice(&staged[..keep.len() * share]);
            if !(self.is_whole.load(Ordering::Relaxed)
                && self.shelf.write(Self::place(layout, index, first), bytes))
            {
                return self.is_whole.store(false, Ordering::Relaxed);
            }
        }
    }

    /// Fills the slots with the rows of `keep`, and says whether it could.
    pub fn fetch<T: Real>(
        &self,
        layout: &Layout,
        team: &dyn Team,
        keep: &[u32],
        slots: &SharedSlots<'_, T>,
    ) -> bool {
        if !self.is_whole.load(Ordering::Relaxed) {
            return false;
        }
        team.run(keep.len(), &mut [], 0, &|slot, _| {
            for panel in 0..layout.panels() {
                // SAFETY: a team gives out each slot once.
                let values = unsafe { slots.part(slot, layout.kept_values(panel)) };
                if !self.shelf.read(Self::place(layout, panel, keep[slot] as usize), cast_slice_mut(values)) {
                    return self.is_whole.store(false, Ordering::Relaxed);
                }
            }
        });
        self.is_whole.load(Ordering::Relaxed)
    }
}
