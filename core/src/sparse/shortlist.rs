//! The best bins seen so far.

use core::cmp::Reverse;

use num_complex::Complex;

use super::{Bin, Geometry};
use crate::Real;

/// Orders bins: the greater power first, and of equals the lower index.
pub(crate) type Standing = (Reverse<u64>, usize);

#[inline(always)]
pub(crate) fn standing<T: Real>(bin: &Bin<T>) -> Standing {
    (Reverse(bin.value.norm_sqr().rank()), bin.index)
}

/// Collects the `wanted` strongest of the bins that it is offered, in any order.
///
/// Offers pile up and are cut back when the buffer is full, so each costs constant time.
pub struct Shortlist<'a, T> {
    buffer: &'a mut [Bin<T>],
    len: usize,
    wanted: usize,
    threshold: T,
    /// Bins that stand at or after this have already lost.
    beaten: Standing,
    /// Bins that stand at or before this belong to an earlier list.
    taken: Option<Standing>,
}

impl<'a, T: Real> Shortlist<'a, T> {
    /// The buffer that a list of `wanted` bins works in.
    pub(crate) const fn capacity(wanted: usize) -> usize {
        2 * wanted + 16
    }

    /// A list of the `wanted` strongest bins, at least one, whose power reaches `threshold`.
    pub(crate) fn new(buffer: &'a mut [Bin<T>], wanted: usize, threshold: T) -> Self {
        let buffer = &mut buffer[..Self::capacity(wanted)];
        Self { buffer, len: 0, wanted, threshold, beaten: (Reverse(0), usize::MAX), taken: None }
    }

    /// Leaves out `last` and every bin that is stronger.
    pub(crate) fn after(self, last: Option<Bin<T>>) -> Self {
        Self { taken: last.as_ref().map(standing), ..self }
    }

    /// A bin of less power than this cannot win.
    #[inline(always)]
    pub fn threshold(&self) -> T {
        self.threshold
    }

    /// How many bins are wanted.
    pub fn wanted(&self) -> usize {
        self.wanted
    }

    /// Whether every bin that reaches the threshold has a claim, so that [`Shortlist::raise`] can be used.
    pub fn takes_all(&self) -> bool {
        self.taken.is_none()
    }

    /// Says that at least the wanted number of bins with `power` or more are offered.
    pub fn raise(&mut self, power: T) {
        if power > self.threshold {
            self.threshold = power;
        }
    }

    /// Offers the bin at `place` in the opened row of `bucket`.
    #[inline(always)]
    pub fn offer(&mut self, geometry: &Geometry, bucket: usize, place: usize, value: Complex<T>) {
        let index = bucket + geometry.rows * place;
        let bin = if geometry.complex || 2 * index <= geometry.padded() {
            Bin::new(index, value)
        } else {
            Bin::new(geometry.padded() - index, value.conj())
        };
        let standing = standing(&bin);
        if standing < self.beaten && self.taken < Some(standing) {
            self.buffer[self.len] = bin;
            self.len += 1;
            if self.len == self.buffer.len() {
                self.settle();
            }
        }
    }

    /// Drops all but the wanted number, which brings the threshold up to date.
    pub(crate) fn settle(&mut self) {
        if self.len >= self.wanted {
            let (_, last, _) = self.buffer[..self.len].select_nth_unstable_by_key(self.wanted - 1, standing);
            let power = last.value.norm_sqr();
            self.beaten = standing(last);
            self.raise(power);
            self.len = self.wanted;
        }
    }

    /// The list, strongest first.
    pub(crate) fn finish(mut self) -> &'a mut [Bin<T>] {
        if self.len > self.wanted + 8 {
            self.settle();
        }
        let list = &mut self.buffer[..self.len];
        list.sort_unstable_by_key(standing);
        &mut list[..self.len.min(self.wanted)]
    }
}
