//! The memory that holds kept rows, shared out among workers.

use core::marker::PhantomData;
use core::ops::Range;

/// Slots of equal length, of which several threads may each change a part.
pub(super) struct SharedSlots<'a, T> {
    start: *mut T,
    count: usize,
    slot_len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the values are reached only through `part`, whose callers keep their parts disjoint.
unsafe impl<T: Send> Sync for SharedSlots<'_, T> {}

impl<'a, T> SharedSlots<'a, T> {
    pub fn new(values: &'a mut [T], slot_len: usize) -> Self {
        Self { start: values.as_mut_ptr(), count: values.len() / slot_len, slot_len, borrow: PhantomData }
    }

    /// The values `range` of `slot`.
    ///
    /// # Safety
    /// No other live part may overlap this one.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn part(&self, slot: usize, range: Range<usize>) -> &mut [T] {
        assert!(slot < self.count && range.start <= range.end && range.end <= self.slot_len);
        // SAFETY: the part is within the borrowed values, and the caller has it alone.
        unsafe {
            core::slice::from_raw_parts_mut(self.start.add(slot * self.slot_len + range.start), range.len())
        }
    }
}
