//! Minima, maxima, and where they are.

use core::hint::black_box;

use super::{Fold, LONG_BLOCK, Nans, tree};
use crate::reduce::element::Element;
use crate::reduce::fields::{Fields, several_fields};
use crate::reduce::number::{Float, Ordered};
use crate::reduce::tally::{Needs, Tally};
use crate::simd::{HAS_VECTORS, cold_path, unrolled};

pub(super) const fn extreme_needs(is_max: bool) -> Needs {
    if is_max { Needs::GREATEST } else { Needs::LEAST }
}

/// What elements are compared by.
pub trait Key<T>: Copy + Default + Send + Sync {
    type Value: Ordered;
    const IS_MAGNITUDE: bool = false;

    fn of(x: T) -> Self::Value;
}

/// The element itself.
#[derive(Clone, Copy, Default)]
pub struct Plain;

/// The element's absolute value.
#[derive(Clone, Copy, Default)]
pub struct Magnitude;

impl<T: Ordered> Key<T> for Plain {
    type Value = T;

    #[inline(always)]
    fn of(x: T) -> T {
        x
    }
}

impl<T: Element> Key<T> for Magnitude {
    type Value = T::Real;
    const IS_MAGNITUDE: bool = true;

    #[inline(always)]
    fn of(x: T) -> T::Real {
        x.float().abs()
    }
}

/// The greatest key if `MAX`, else the least.
#[derive(Clone, Copy, Default)]
pub struct Extreme<const MAX: bool, K, N>(K, N);

/// The better of the two, or `a` if either is NaN: one instruction on most chips.
#[inline(always)]
pub(super) fn better<const MAX: bool, V: Ordered>(a: V, b: V) -> V {
    if (MAX && b > a) || (!MAX && b < a) { b } else { a }
}

impl<const MAX: bool, T: Element, K: Key<T>, N: Nans<T>> Fold<T> for Extreme<MAX, K, N> {
    type Part = K::Value;
    type Total = K::Value;
    const ROWS: usize = LONG_BLOCK;
    const NEEDS: Needs = if K::IS_MAGNITUDE { Needs::MAGNITUDE } else { extreme_needs(MAX) };

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        let extreme = tally.extremes[usize::from(MAX)].map(|(value, _)| value);
        let value = if K::IS_MAGNITUDE { Some(tally.magnitude) } else { extreme };
        Some(value.map_or(self.start(T::zeroed()), Ordered::narrowed))
    }

    #[inline(always)]
    fn start(self, _: T) -> K::Value {
        if MAX { Ordered::LEAST } else { Ordered::GREATEST }
    }

    #[inline(always)]
    fn step<const R: usize>(self, part: K::Value, x: [T; R], _: [T; R], _: u32, _: u32) -> K::Value {
        if N::ARE_SKIPPED {
            let worst = self.start(x[0]);
            let numbers = tree::<_, R>(|at| better::<MAX, _>(worst, K::of(x[at])), better::<MAX, _>);
            return better::<MAX, _>(part, numbers);
        }
        let best = better::<MAX, _>(part, tree::<_, R>(|at| K::of(x[at]), better::<MAX, _>));
        if tree::<_, R>(|at| K::of(x[at]).is_unordered(), |a, b| a | b) { Ordered::NAN } else { best }
    }

    #[inline(always)]
    fn close(self, part: K::Value, _: usize) -> K::Value {
        part
    }

    #[inline(always)]
    fn merge(self, a: K::Value, b: K::Value) -> K::Value {
        if b.is_unordered() { b } else { better::<MAX, _>(a, b) }
    }
}

/// The greatest element if `MAX`, else the least, with its index.
#[derive(Clone, Copy, Default)]
pub struct Position<const MAX: bool, N>(pub(super) N);

/// An element and its index.
#[derive(Clone, Copy)]
pub struct Located<T, I> {
    pub value: T,
    pub index: I,
}

several_fields!([T: Fields, I: Fields] Located<T, I> { 0 value: T, 1 index: I });

impl<const MAX: bool, N> Position<MAX, N> {
    /// Whether `later` takes the place of `earlier`. Equals never do.
    #[inline(always)]
    #[allow(clippy::neg_cmp_op_on_partial_ord)]
    fn displaces<T: Ordered>(later: T, earlier: T) -> bool
    where
        N: Nans<T>,
    {
        let is_better_or_nan = if MAX { !(later <= earlier) } else { !(later >= earlier) };
        is_better_or_nan & !(if N::ARE_SKIPPED { later } else { earlier }).is_unordered()
    }
}

impl<const MAX: bool, T: Ordered, N: Nans<T>> Fold<T> for Position<MAX, N> {
    type Part = Located<T, u32>;
    type Total = Located<T, usize>;
    const ROWS: usize = LONG_BLOCK;
    const IS_INDEXED: bool = true;
    const NEEDS: Needs = extreme_needs(MAX).and(Needs::POSITIONS);

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        let (value, index) = tally.extremes[usize::from(MAX)].unwrap_or((f64::NAN, 0));
        Some(Located { value: T::narrowed(value), index })
    }

    #[inline(always)]
    fn start(self, first: T) -> Self::Part {
        Located { value: first, index: 0 }
    }

    #[inline(always)]
    fn step<const R: usize>(
        self,
        part: Self::Part,
        x: [T; R],
        _: [T; R],
        first: u32,
        gap: u32,
    ) -> Self::Part {
        if const { !HAS_VECTORS } {
            // A new extreme is rare, and on a small core a branch that is not taken is the cheapest test.
            let mut part = part;
            unrolled!(at < R => if !(if MAX { x[at] <= part.value } else { x[at] >= part.value }) {
                cold_path();
                if Self::displaces(x[at], part.value) {
                    // Hidden, or the compiler would work out the index ahead of every test.
                    part = Located { value: x[at], index: black_box(first) + at as u32 * gap };
                }
            });
            return part;
        }
        let in_order = |a: Self::Part, b: Self::Part| Fields::select(Self::displaces(b.value, a.value), b, a);
        let best = tree::<_, R>(|at| Located { value: x[at], index: at as u32 * gap }, in_order);
        in_order(part, Located { index: best.index.wrapping_add(first), ..best })
    }

    #[inline(always)]
    fn close(self, part: Self::Part, _: usize) -> Self::Total {
        Located { value: part.value, index: part.index as usize }
    }

    #[inline(always)]
    fn merge(self, a: Self::Total, b: Self::Total) -> Self::Total {
        let wins_a_tie = (b.index < a.index) & !Self::displaces(a.value, b.value);
        Fields::select(Self::displaces(b.value, a.value) | wins_a_tie, b, a)
    }

    #[inline(always)]
    fn place(self, total: Self::Total, first: usize, step: usize) -> Self::Total {
        Located { index: total.index.wrapping_mul(step).wrapping_add(first), ..total }
    }
}
