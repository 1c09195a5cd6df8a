//! A reduction's loops, in the order that suits memory rather than that of the axes.

use core::ops::{Add, Deref};

use crate::{Layout, MAX_RANK, Tiling};

/// A position, or a distance between two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offsets {
    /// In the view.
    pub x: isize,
    /// In the second view, or in the first again.
    pub y: isize,
    /// Among the results.
    pub result: isize,
    /// In the row-major order of the elements that make one result.
    pub index: isize,
}

impl Offsets {
    /// This many elements on, in both views.
    #[inline(always)]
    pub fn elements(count: usize) -> Self {
        Self { x: count as isize, y: count as isize, result: 0, index: 0 }
    }

    /// Wraps, as a stride that is never taken may be out of range.
    #[inline(always)]
    pub fn times(self, count: usize) -> Self {
        let times = |stride: isize| stride.wrapping_mul(count as isize);
        Self { x: times(self.x), y: times(self.y), result: times(self.result), index: times(self.index) }
    }
}

impl Add for Offsets {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            x: self.x.wrapping_add(other.x),
            y: self.y.wrapping_add(other.y),
            result: self.result.wrapping_add(other.result),
            index: self.index.wrapping_add(other.index),
        }
    }
}

/// `len` positions, `stride` apart.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub len: usize,
    pub stride: Offsets,
}

impl Loop {
    pub const ONCE: Self = Self { len: 1, stride: Offsets { x: 1, y: 1, result: 1, index: 1 } };

    /// How far apart its elements lie, with a broadcast counted as the farthest.
    #[inline]
    pub fn reach(&self) -> usize {
        self.stride.x.unsigned_abs().wrapping_sub(1)
    }
}

/// Loops within loops, the one with the shortest stride first.
#[derive(Clone, Copy, Debug)]
pub struct Loops {
    loops: [Loop; MAX_RANK],
    depth: usize,
}

impl Loops {
    const NONE: Self = Self { loops: [Loop::ONCE; MAX_RANK], depth: 0 };

    /// The number of positions.
    #[inline]
    pub fn count(&self) -> usize {
        self.iter().map(|each| each.len).product()
    }

    #[inline]
    pub fn insert(&mut self, new: Loop) {
        if new.len > 1 && self.depth < MAX_RANK {
            let mut at = self.depth;
            while at > 0 && self.loops[at - 1].reach() > new.reach() {
                self.loops[at] = self.loops[at - 1];
                at -= 1;
            }
            self.loops[at] = new;
            self.depth += 1;
        }
    }

    /// Takes out the loop at `at`, or gives a loop of length 1 if there is none.
    #[inline]
    pub fn remove(&mut self, at: usize) -> Loop {
        let Some(&removed) = self.get(at) else { return Loop::ONCE };
        for at in (at + 1..self.len()).take_while(|at| (1..MAX_RANK).contains(at)) {
            self.loops[at - 1] = self.loops[at];
        }
        self.depth -= 1;
        removed
    }

    /// Joins each loop that goes on where the one inside it ends.
    #[inline]
    fn join(&mut self) {
        for at in (1..self.len()).rev() {
            let inner = self.loops[at - 1];
            if inner.stride.times(inner.len) == self.loops[at].stride {
                self.loops[at - 1].len *= self.remove(at).len;
            }
        }
    }

    /// The positions from the `skipped`-th on, starting from `origin`; it never ends.
    #[inline]
    pub fn walk(&self, origin: Offsets, mut skipped: usize) -> Walk<'_> {
        let mut walk = Walk { loops: self, counters: [0; MAX_RANK], at: origin };
        for (counter, each) in walk.counters.iter_mut().zip(self.iter()) {
            if skipped > 0 {
                (skipped, *counter) = (skipped / each.len.max(1), skipped % each.len.max(1));
                walk.at = walk.at + each.stride.times(*counter);
            }
        }
        walk
    }
}

impl Deref for Loops {
    type Target = [Loop];

    #[inline]
    fn deref(&self) -> &[Loop] {
        &self.loops[..self.depth.min(MAX_RANK)]
    }
}

/// An odometer over some loops.
pub struct Walk<'a> {
    loops: &'a [Loop],
    counters: [usize; MAX_RANK],
    at: Offsets,
}

impl Walk<'_> {
    #[inline]
    pub fn next(&mut self) -> Offsets {
        let current = self.at;
        for (counter, each) in self.counters.iter_mut().zip(self.loops) {
            *counter += 1;
            if *counter < each.len {
                self.at = self.at + each.stride;
                break;
            }
            self.at = self.at + each.stride.times(1usize.wrapping_sub(each.len));
            *counter = 0;
        }
        current
    }
}

/// Which elements make which result.
#[derive(Clone, Copy, Debug)]
pub enum Grouping<'a> {
    /// A bit for each axis that is reduced.
    Axes(u32),
    Tiles(&'a Tiling),
}

/// The loops over a set of results that each have the same number of elements, at least one.
#[derive(Clone, Copy, Debug)]
pub struct Nest {
    pub origin: Offsets,
    /// The loops from result to result.
    pub kept: Loops,
    /// The loops within a result.
    pub reduced: Loops,
}

impl Nest {
    pub const EMPTY: Self =
        Self { origin: Offsets { x: 0, y: 0, result: 0, index: 0 }, kept: Loops::NONE, reduced: Loops::NONE };

    /// Calls `each` with nests that together give every result once. The layouts are not empty.
    ///
    /// Axes need one nest. Tiles need one for the full ones, and one for each kind of edge.
    pub fn for_each(
        x: &Layout,
        y: &Layout,
        grouping: Grouping<'_>,
        is_indexed: bool,
        each: &mut dyn FnMut(&mut Self),
    ) {
        let mut ragged = 0;
        if let Grouping::Tiles(tiling) = grouping {
            for (axis, (len, &side)) in x.shape().dims().iter().zip(tiling.tile_size()).enumerate() {
                ragged |= u32::from(*len > side && !len.is_multiple_of(side)) << axis;
            }
        }
        for edges in (0..=ragged).filter(|edges| edges & !ragged == 0) {
            let mut nest = Self::EMPTY;
            let (mut result, mut index) = (1, isize::from(is_indexed));
            for (axis, ((len, x), (_, y))) in x.axes().zip(y.axes()).enumerate().rev() {
                let (side, full, results) = match grouping {
                    Grouping::Axes(set) if set >> axis & 1 == 1 => (len, 1, 1),
                    Grouping::Axes(_) => (1, len, len),
                    Grouping::Tiles(tiling) => {
                        let side = tiling.tile_size().get(axis).map_or(1, |&side| side.min(len).max(1));
                        (side, len / side, len.div_ceil(side))
                    }
                };
                let within = Offsets { x, y, result: 0, index };
                let between = Offsets { result, index: 0, ..within.times(side) };
                let (groups, size) =
                    if edges >> axis & 1 == 1 { (1, len - full * side) } else { (full, side) };
                nest.origin = nest.origin + between.times(if size < side { full } else { 0 });
                let between = nest.forwards(groups, between);
                nest.kept.insert(between);
                // Kernels take the first of equals to be the one met first, so indices must rise.
                let within =
                    if is_indexed { Loop { len: size, stride: within } } else { nest.forwards(size, within) };
                nest.reduced.insert(within);
                result *= results as isize;
                index *= size as isize;
            }
            nest.kept.join();
            nest.reduced.join();
            each(&mut nest);
        }
    }

    /// A loop that visits the same positions, towards higher addresses.
    #[inline]
    fn forwards(&mut self, len: usize, mut stride: Offsets) -> Loop {
        if stride.x < 0 {
            self.origin = self.origin + stride.times(len - 1);
            stride = stride.times(usize::MAX);
        }
        Loop { len, stride }
    }
}
