//! A reduction of the user's own.

use core::convert::identity;

use super::fields::Whole;
use super::folds::{Fold, LONG_BLOCK, tree};
use super::ops::Reduction;
use super::scale::Scale;

/// Your own reduction, given its identity and its merge. It runs on the same kernels and threads.
///
/// The merge must be associative and commutative: elements meet in an order that follows their
/// layout, though never the thread count or the instruction set.
///
/// ```
/// use spectile_core::reduce::{Custom, Reducer};
///
/// let samples = [3i16, 32_767, -5, 32_767];
/// let any_bits = Custom::new(0, |a: i16, b: i16| a | b);
/// let clipped = Custom::mapped(0, |x: i16| u32::from(x == i16::MAX), |a, b| a + b);
/// assert_eq!(Reducer::new().all(&samples, any_bits)?, -1);
/// assert_eq!(Reducer::new().all(&samples, clipped)?, 2);
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Custom<A, L, M> {
    identity: A,
    lift: L,
    merge: M,
}

impl<A: Copy, M: Fn(A, A) -> A> Custom<A, (), M> {
    /// Merges the elements themselves.
    pub fn new(neutral: A, merge: M) -> Custom<A, impl Fn(A) -> A + Copy, M> {
        Custom { identity: neutral, lift: identity, merge }
    }

    /// Merges what `lift` makes of each element.
    pub fn mapped<T, L: Fn(T) -> A>(identity: A, lift: L, merge: M) -> Custom<A, L, M> {
        Custom { identity, lift, merge }
    }
}

impl<T: Copy, A, L, M> Fold<T> for Custom<A, L, M>
where
    A: Copy + Send + Sync,
    L: Fn(T) -> A + Copy + Send + Sync,
    M: Fn(A, A) -> A + Copy + Send + Sync,
{
    type Part = Whole<A>;
    type Total = Whole<A>;
    const ROWS: usize = LONG_BLOCK;

    #[inline(always)]
    fn start(self, _: T) -> Whole<A> {
        Whole(self.identity)
    }
    #[inline(always)]
    fn step<const R: usize>(self, part: Whole<A>, x: [T; R], _: [T; R], _: u32, _: u32) -> Whole<A> {
        Whole((self.merge)(part.0, tree::<_, R>(|at| (self.lift)(x[at]), self.merge)))
    }
    #[inline(always)]
    fn close(self, part: Whole<A>, _: usize) -> Whole<A> {
        part
    }
    #[inline(always)]
    fn merge(self, a: Whole<A>, b: Whole<A>) -> Whole<A> {
        Whole((self.merge)(a.0, b.0))
    }
}

impl<T, A: Copy + Send + Sync, L, M> Reduction<T> for Custom<A, L, M>
where
    Self: Fold<T, Total = Whole<A>>,
{
    type Output = A;
    type Fold = Self;
    type WideFold = Self;
    const ADDS: bool = false;

    #[inline(always)]
    fn folds(self) -> (Self, Self) {
        (self, self)
    }
    #[inline(always)]
    fn finish(self, total: Whole<A>, _: usize, _: Scale) -> A {
        total.0
    }
    fn of_nothing(self) -> Option<A> {
        Some(self.identity)
    }
}
