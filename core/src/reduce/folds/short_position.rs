//! The place of an extreme among 16-bit integers, for vectors.

use num_traits::AsPrimitive;

use super::extreme::{Located, Position, better, extreme_needs};
use super::{Fold, Propagate, tree};
use crate::reduce::number::Ordered;
use crate::reduce::tally::{Needs, Tally};

/// [`Position`] for 16-bit integers: with its position in the low bits of a value, one
/// comparison serves for both.
#[derive(Clone, Copy, Default)]
pub struct ShortPosition<const MAX: bool>;

const POSITION_BITS: u32 = 15;
const POSITION_MASK: i32 = (1 << POSITION_BITS) - 1;

impl<const MAX: bool> ShortPosition<MAX> {
    /// Turns positions round, so that of equal values the first has the best key.
    const FLIP: i32 = if MAX { POSITION_MASK } else { 0 };
    const WIDE: Position<MAX, Propagate> = Position(Propagate);
}

impl<const MAX: bool, T: Ordered + Into<i32> + 'static> Fold<T> for ShortPosition<MAX>
where
    i32: AsPrimitive<T>,
{
    type Part = i32;
    type Total = Located<T, usize>;
    /// The rows of a run lie 16 positions apart.
    const ROWS: usize = (1 << POSITION_BITS) / 16 - 8;
    const IS_INDEXED: bool = true;
    const NEEDS: Needs = extreme_needs(MAX).and(Needs::POSITIONS);

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        Self::WIDE.tallied(tally)
    }

    #[inline(always)]
    fn start(self, _: T) -> i32 {
        if MAX { i32::MIN } else { i32::MAX }
    }

    #[inline(always)]
    fn step<const R: usize>(self, part: i32, x: [T; R], _: [T; R], first: u32, gap: u32) -> i32 {
        let key =
            |at: usize| (x[at].into() << POSITION_BITS) | ((first + at as u32 * gap) as i32 ^ Self::FLIP);
        better::<MAX, _>(part, tree::<_, R>(key, better::<MAX, _>))
    }

    #[inline(always)]
    fn close(self, key: i32, _: usize) -> Self::Total {
        Located { value: (key >> POSITION_BITS).as_(), index: ((key & POSITION_MASK) ^ Self::FLIP) as usize }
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
