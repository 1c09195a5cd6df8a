//! Working memory, and how plans divide it.

use core::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// Buffers start on a cache line where there is a cache to speak of.
pub(crate) const ALIGN: usize = if cfg!(target_os = "none") { 8 } else { 64 };

/// Working memory of a fixed size, for the stack or a `static`. Any other byte slice serves too.
#[derive(Clone, Debug)]
pub struct Scratch<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> Scratch<BYTES> {
    /// Zeroed scratch. Plans do not depend on what it holds.
    pub const fn new() -> Self {
        Self([0; BYTES])
    }
}

impl<const BYTES: usize> Default for Scratch<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const BYTES: usize> Deref for Scratch<BYTES> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl<const BYTES: usize> DerefMut for Scratch<BYTES> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// The bytes that [`Arena::take`] uses for `count` items of `item_bytes`.
pub(crate) const fn room(count: usize, item_bytes: usize) -> usize {
    (count * item_bytes).next_multiple_of(ALIGN)
}

/// How many bytes at the front of `bytes` come before the first aligned one.
#[inline]
pub(crate) fn unaligned_head(bytes: &[u8]) -> usize {
    bytes.as_ptr().addr().wrapping_neg() % ALIGN
}

/// Cuts typed buffers off the front of scratch, whose size its plan has checked.
pub struct Arena<'a>(&'a mut [u8]);

impl<'a> Arena<'a> {
    /// Loses fewer than [`ALIGN`] bytes, and none if `bytes` came from another arena.
    #[inline]
    pub fn new(bytes: &'a mut [u8]) -> Self {
        let skipped = unaligned_head(bytes);
        // An empty arena must be aligned too.
        Self(bytes.get_mut(skipped..).unwrap_or(bytemuck::must_cast_slice_mut::<u64, _>(&mut [])))
    }

    /// A plan that miscounted would get a short buffer, since firmware may have no way to panic.
    #[inline(always)]
    pub fn take<T: Pod>(&mut self, count: usize) -> &'a mut [T] {
        const { assert!(align_of::<T>() <= align_of::<u64>()) };
        let bytes = self.cut(room(count, size_of::<T>()));
        debug_assert!(count * size_of::<T>() <= bytes.len());
        let count = if bytes.is_empty() { 0 } else { count };
        // SAFETY: each buffer is aligned, as it follows whole multiples of `ALIGN`, and it is either
        // empty or has room for the items, whose bits may be any.
        unsafe { core::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), count) }
    }

    /// All of the first `len` bytes, or none.
    #[inline]
    fn cut(&mut self, len: usize) -> &'a mut [u8] {
        let len = if len <= self.0.len() { len } else { 0 };
        self.0.split_off_mut(..len).unwrap_or_default()
    }

    /// An arena over what is left, which is free again when that is dropped.
    #[inline(always)]
    pub fn lend(&mut self) -> Arena<'_> {
        Arena(self.0)
    }

    /// An arena over the next `len` bytes.
    #[inline(always)]
    pub fn split(&mut self, len: usize) -> Self {
        Self(self.cut(room(len, 1)))
    }

    #[inline]
    pub fn rest(self) -> &'a mut [u8] {
        self.0
    }
}
