//! Where a transformed column holds each frequency.

use super::fft::CLASSES;

/// A column's length and form.
///
/// A real column whose length is a multiple of 32 is *packed* into half the memory. Its frequencies fall
/// in 16 classes by their remainder. Classes 1 to 7 take seven places in every eight, and 9 to 15 are
/// their mirror images. Each eighth place holds the frequency of its own number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub len: usize,
    pub is_real: bool,
    pub is_packed: bool,
}

impl Order {
    pub const fn new(len: usize, is_real: bool) -> Self {
        Self { len, is_real, is_packed: is_real && len.is_multiple_of(4 * CLASSES) }
    }

    /// How many values its transform works in.
    #[inline(always)]
    pub const fn buffer_len(&self) -> usize {
        if self.is_packed { self.places() } else { self.len }
    }

    /// The length of the transforms that it is made of.
    #[inline(always)]
    pub const fn transform_len(&self) -> usize {
        if self.is_packed { self.len / (2 * CLASSES) } else { self.len }
    }

    /// How many of those values, at the start, are distinct.
    #[inline(always)]
    pub const fn places(&self) -> usize {
        if self.is_real { self.len / 2 + 1 } else { self.len }
    }

    #[inline(always)]
    pub fn frequency(&self, place: usize) -> usize {
        if self.is_packed && !place.is_multiple_of(CLASSES) {
            place + (place & !(CLASSES - 1))
        } else {
            place
        }
    }

    /// The place of a frequency below the length, and whether what it holds is the mirror image.
    #[inline(always)]
    pub fn place(&self, frequency: usize) -> (usize, bool) {
        if self.is_packed && !frequency.is_multiple_of(CLASSES) {
            let is_mirrored = frequency & CLASSES != 0;
            let held = if is_mirrored { self.len - frequency } else { frequency };
            ((held + held % CLASSES) / 2, is_mirrored)
        } else if self.is_real && 2 * frequency > self.len {
            (self.len - frequency, true)
        } else {
            (frequency, false)
        }
    }
}
