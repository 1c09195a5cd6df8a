//! The best bins seen so far.

use core::cmp::Reverse;

use num_complex::Complex;

use super::{Bin, Geometry};
use crate::Real;
use crate::scratch::{Arena, room};

/// Orders bins: the greater power first, and of equals the lower index.
pub(crate) type Standing = (Reverse<u64>, usize);

#[inline(always)]
pub(crate) fn standing<T: Real>(bin: &Bin<T>) -> Standing {
    (Reverse(bin.value.norm_sqr().rank()), bin.index)
}

/// The top bits of a power, inverted. Selecting and sorting by this alone is several times faster.
#[inline(always)]
fn rough_standing<T: Real>(bin: &Bin<T>) -> u64 {
    !(bin.value.norm_sqr().rank() << (64 - 8 * size_of::<T>())) & !PLACE
}

/// The bits of a key below its rough standing, which say where its bin is.
const PLACE: u64 = u32::MAX as u64;

/// The memory that a [`Shortlist`] works in.
pub(crate) struct Buffers<'a, T> {
    bins: &'a mut [Bin<T>],
    pub keys: &'a mut [u64],
}

impl<'a, T: Real> Buffers<'a, T> {
    const fn capacity(wanted: usize) -> usize {
        2 * (wanted + SLACK)
    }

    pub const fn scratch_bytes(wanted: usize) -> usize {
        room(Self::capacity(wanted), size_of::<Bin<T>>()) + room(Self::capacity(wanted), size_of::<u64>())
    }

    /// For lists of up to `wanted` bins.
    #[inline]
    pub fn new(wanted: usize, arena: &mut Arena<'a>) -> Self {
        Self { bins: arena.take(Self::capacity(wanted)), keys: arena.take(Self::capacity(wanted)) }
    }

    #[inline]
    pub fn reborrow(&mut self) -> Buffers<'_, T> {
        Buffers { bins: self.bins, keys: self.keys }
    }
}

/// A cut may leave this many bins more than are wanted.
const SLACK: usize = 12;

/// Collects the `wanted` strongest of the bins that it is offered, in any order.
///
/// Offers pile up and are cut back when the buffer is full, so each costs constant time.
pub struct Shortlist<'a, T> {
    bins: &'a mut [Bin<T>],
    keys: &'a mut [u64],
    len: usize,
    wanted: usize,
    threshold: T,
    /// Bins that stand at or before this belong to an earlier list.
    taken: Option<Standing>,
    /// Ranges of indices that are of no interest.
    skipped: &'a [[u64; 2]],
}

impl<'a, T: Real> Shortlist<'a, T> {
    /// A list of the `wanted` strongest bins, at least one, whose power reaches `threshold`.
    #[inline]
    pub(crate) fn new(Buffers { bins, keys }: Buffers<'a, T>, wanted: usize, threshold: T) -> Self {
        Self {
            bins: &mut bins[..Buffers::<T>::capacity(wanted)],
            keys,
            len: 0,
            wanted,
            threshold,
            taken: None,
            skipped: &[],
        }
    }

    /// Leaves out `last`, every bin that is stronger, and those from the first to the second index of any of `skipped`.
    pub(crate) fn after(self, last: &Bin<T>, skipped: &'a [[u64; 2]]) -> Self {
        Self { taken: Some(standing(last)), skipped, ..self }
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
        let is_skipped = |&[first, last]: &[u64; 2]| (first..=last).contains(&(bin.index as u64));
        if self.taken.is_none_or(|taken| taken < standing(&bin) && !self.skipped.iter().any(is_skipped)) {
            self.bins[self.len] = bin;
            self.len += 1;
            if self.len == self.bins.len() {
                self.settle();
            }
        }
    }

    /// If the first threshold has proved too high to fill the list, starts again with none, and says so.
    pub(crate) fn restart_if_short(&mut self) -> bool {
        let is_short = self.len < self.wanted;
        if is_short {
            (self.len, self.threshold) = (0, T::zero());
        }
        is_short
    }

    /// Drops the bins that have lost, all but a few, and brings the threshold up to date.
    pub fn settle(&mut self) {
        if self.len < self.wanted {
            return;
        }
        let place = self.wanted - 1;
        if let Some(keys) = self.make_keys() {
            let last = *keys.select_nth_unstable(place).1;
            // Others of its rough standing may be a little weaker.
            self.raise(self.bins[(last & PLACE) as usize].value.norm_sqr() * T::of(1.0 - 2e-6));
            let mut kept = 0;
            for first in (0..self.len).step_by(64) {
                // Judging a batch before moving any keeps each move from waiting on the last.
                let batch = self.bins[first..self.len.min(first + 64)].iter().rev();
                let mut staying =
                    batch.fold(0, |mask, bin| (mask << 1) | u64::from(rough_standing(bin) <= last));
                while staying != 0 {
                    self.bins[kept] = self.bins[first + staying.trailing_zeros() as usize];
                    (kept, staying) = (kept + 1, staying & (staying - 1));
                }
            }
            self.len = kept;
        }
        if self.len > self.wanted + SLACK {
            let last = *self.bins[..self.len].select_nth_unstable_by_key(self.wanted - 1, standing).1;
            self.len = self.wanted;
            self.raise(last.value.norm_sqr());
        }
    }

    /// A key for each bin, unless there are too many to number.
    #[inline]
    fn make_keys(&mut self) -> Option<&mut [u64]> {
        let keys = &mut self.keys[..u32::try_from(self.len).ok()? as usize];
        for (place, (key, bin)) in keys.iter_mut().zip(&*self.bins).enumerate() {
            *key = rough_standing(bin) | place as u64;
        }
        Some(keys)
    }

    /// The list, strongest first.
    #[inline]
    pub(crate) fn finish(mut self) -> &'a mut [Bin<T>] {
        if self.len > self.wanted + SLACK {
            self.settle();
        }
        let has_keys = self.make_keys().map(|keys| keys.sort_unstable()).is_some();
        let (unsorted, list) = self.bins.split_at_mut(self.len);
        let (list, keys) = (&mut list[..self.len], &self.keys[..self.len]);
        if has_keys {
            list.iter_mut().zip(keys).for_each(|(bin, key)| *bin = unsorted[(key & PLACE) as usize]);
        } else {
            list.copy_from_slice(unsorted);
        }
        // Only bins of the same rough standing can still be out of order.
        if !has_keys || keys.windows(2).fold(false, |tied, pair| tied | (pair[0] ^ pair[1] <= PLACE)) {
            let runs = list.chunk_by_mut(|a, b| !has_keys || rough_standing(a) == rough_standing(b));
            runs.filter(|run| run.len() > 1).for_each(|run| run.sort_unstable_by_key(standing));
        }
        &mut list[..self.len.min(self.wanted)]
    }
}
