//! The best few of many, in a heap whose root is the worst of them. Core's sorts take kilobytes of flash.

use super::word::Word;
use crate::scalar::Scalar;

/// Puts `item` in the place of the one at `place`, and lets it sink.
#[inline(always)]
pub(super) fn sink<T: Copy>(heap: &mut [T], mut place: usize, item: T, is_worse: impl Fn(&T, &T) -> bool) {
    while place < heap.len() {
        let mut child = 2 * place + 1;
        if child < heap.len() - 1 && is_worse(&heap[child + 1], &heap[child]) {
            child += 1;
        }
        match heap.get(child).copied().filter(|child| is_worse(child, &item)) {
            Some(worse) => (heap[place], place) = (worse, child),
            None => return heap[place] = item,
        }
    }
}

/// Puts a heap in order, the best first.
#[inline]
pub(super) fn sort<T: Copy>(mut heap: &mut [T], sink: impl Fn(&mut [T], T)) {
    while let [rest @ .., last] = heap
        && let Some(&worst) = rest.first()
    {
        sink(rest, core::mem::replace(last, worst));
        heap = rest;
    }
}

#[inline(never)]
fn sink_key(heap: &mut [usize], place: usize, key: usize) {
    sink(heap, place, key, |a, b| a < b);
}

/// The places with the greatest powers. A key has the top bits of a power, and then a place.
pub(super) struct Strongest<'a> {
    /// The heap grows from the end: the keys before `first` are unset.
    keys: &'a mut [usize],
    first: usize,
    /// The worst key that is held, or 0 while there is room.
    pub worst: usize,
    place_mask: usize,
}

impl<'a> Strongest<'a> {
    /// For places below `places`.
    #[inline]
    pub fn new(keys: &'a mut [usize], places: usize) -> Self {
        Self { first: keys.len(), keys, worst: 0, place_mask: usize::MAX >> (places | 1).leading_zeros() }
    }

    #[inline]
    pub fn key<W: Word>(&self, power: W, place: usize) -> usize {
        // Of equal powers, the lower place wins.
        ((power.scalar().single().to_bits() as usize) << (usize::BITS - 31) | self.place_mask) ^ place
    }

    /// A power that no key that was left out exceeds by much.
    #[inline]
    pub fn threshold<F: Scalar>(&self) -> F {
        F::from_single(f32::from_bits(((self.worst & !self.place_mask) >> (usize::BITS - 31)) as u32))
    }

    #[inline]
    pub fn offer(&mut self, key: usize) {
        if key >= self.worst {
            self.first = self.first.saturating_sub(1);
            sink_key(self.keys, self.first, key);
            self.worst = self.keys.first().filter(|_| self.first == 0).map_or(0, |&worst| worst);
        }
    }

    /// The places, strongest first.
    #[inline]
    pub fn into_places(self) -> &'a mut [usize] {
        self.sorted(usize::MAX)
    }

    /// The places, in rising order.
    #[inline]
    pub fn into_sorted_places(self) -> &'a mut [usize] {
        let place_mask = self.place_mask;
        self.sorted(place_mask)
    }

    /// The places, in falling order of these bits of their keys.
    #[inline(never)]
    fn sorted(self, bits: usize) -> &'a mut [usize] {
        let keys = self.keys.get_mut(self.first..).unwrap_or_default();
        let is_heap = self.first == 0 && bits == usize::MAX;
        for place in (0..keys.len()).rev().take_while(|_| !is_heap) {
            sink_key(keys, place, keys.get(place).map_or(0, |key| key & bits));
        }
        sort(keys, |heap, key| sink_key(heap, 0, key));
        keys.iter_mut().for_each(|key| *key = !*key & self.place_mask);
        keys
    }
}
