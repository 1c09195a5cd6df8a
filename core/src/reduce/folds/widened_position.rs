//! The place of an extreme among 16-bit integers, for small cores.

use num_traits::AsPrimitive;

use super::extreme::{Located, Position, extreme_needs};
use super::{Fold, LONG_BLOCK, Propagate};
use crate::reduce::number::Ordered;
use crate::reduce::tally::{Needs, Tally};
use crate::simd::unrolled;

/// [`Position`] with the best so far in a whole register, so that no comparison has to widen it.
#[derive(Clone, Copy, Default)]
pub struct ShortPosition<const MAX: bool>;

impl<const MAX: bool> ShortPosition<MAX> {
    const WIDE: Position<MAX, Propagate> = Position(Propagate);
}

impl<const MAX: bool, T: Ordered + Into<i32> + 'static> Fold<T> for ShortPosition<MAX>
where
    i32: AsPrimitive<T>,
{
    type Part = Located<i32, u32>;
    type Total = Located<T, usize>;
    const ROWS: usize = LONG_BLOCK;
    const IS_INDEXED: bool = true;
    const NEEDS: Needs = extreme_needs(MAX).and(Needs::POSITIONS);

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        Self::WIDE.tallied(tally)
    }

    #[inline(always)]
    fn start(self, _: T) -> Self::Part {
        Self::WIDE.start(if MAX { i32::MIN } else { i32::MAX })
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
        let mut wide = [0; R];
        unrolled!(at < R => wide[at] = x[at].into());
        Self::WIDE.step(part, wide, wide, first, gap)
    }

    #[inline(always)]
    fn close(self, part: Self::Part, _: usize) -> Self::Total {
        Located { value: part.value.as_(), index: part.index as usize }
    }

    #[inline(always)]
    fn merge(self, a: Self::Total, b: Self::Total) -> Self::Total {
        Self::WIDE.merge(a, b)
    }

    #[inline(always)]
    fn place(self, total: Self::Total, first: usize, step: usize) -> Self::Total {
        Self::WIDE.place(total, first, step)
    }
}
