//! The variance, in one pass and safe under a large offset.
//!
//! A block sums deviations from its own first element. Those exceed the deviations from its mean
//! by no more than the block's length allows, so cancellation is bounded. Blocks then merge by
//! the rule of Chan, Golub and LeVeque.

use super::sum::SquareSum;
use super::{Fold, Nans, Precision, tree};
use crate::reduce::element::Element;
use crate::reduce::fields::{Both, Fields, several_fields};
use crate::reduce::number::{Addend, Float};

/// The fold behind the variance.
#[derive(Clone, Copy, Default)]
pub struct Moments<P, N>(P, N);

/// A block's sums of deviations from `pivot`.
#[derive(Clone, Copy)]
pub struct Deviations<F: Float, C> {
    pivot: F,
    sum: F,
    squares: SquareSum<F::Real>,
    skipped: C,
}

several_fields!([F: Float, C: Fields] Deviations<F, C> {
    0 pivot: F, 1 sum: F, 2 squares: SquareSum<F::Real>, 3 skipped: C
});

/// A count, a mean and the sum of squared deviations from it.
#[derive(Clone, Copy)]
pub struct Spread<W> {
    count: f64,
    /// The mean is `pivot + excess`; apart, they keep its digits under a large offset.
    pivot: W,
    excess: W,
    squares: f64,
}

several_fields!([W: Fields] Spread<W> { 0 count: f64, 1 pivot: W, 2 excess: W, 3 squares: f64 });

impl<W> Spread<W> {
    /// The population variance.
    #[inline(always)]
    pub fn variance(self) -> f64 {
        self.squares / self.count
    }
}

impl<T: Element, P: Precision<T>, N: Nans<T>> Fold<T> for Moments<P, N> {
    type Part = Deviations<P::Float, N::Part>;
    type Total = Spread<<T::Mean as Float>::Wide>;
    const ROWS: usize = P::Float::TERMS;

    #[inline(always)]
    fn start(self, first: T) -> Self::Part {
        Deviations {
            pivot: P::float(first),
            sum: Addend::ZERO,
            squares: Addend::ZERO,
            skipped: self.1.start(first),
        }
    }

    #[inline(always)]
    fn step<const R: usize>(self, part: Self::Part, x: [T; R], y: [T; R], row: u32) -> Self::Part {
        let first_number = |a: P::Float, b| if a.has_nan() { b } else { a };
        let pivot = match N::ARE_SKIPPED {
            true => first_number(part.pivot, tree::<_, R>(|at| P::float(x[at]), first_number)),
            false => part.pivot,
        };
        let Both(sum, squares) = tree::<_, R>(
            #[inline(always)]
            |at| {
                let deviation = if N::skips(x[at]) { Addend::ZERO } else { P::float(x[at]) - pivot };
                Both(deviation, SquareSum::of(deviation))
            },
            #[inline(always)]
            |a, b| Both(a.0 + b.0, a.1.plus(b.1)),
        );
        let skipped = self.1.step(part.skipped, x, y, row);
        Deviations { pivot, sum: part.sum + sum, squares: part.squares.plus(squares), skipped }
    }

    #[inline(always)]
    fn close(self, part: Self::Part, rows: usize) -> Self::Total {
        let count = f64::from(rows.wrapping_sub(N::skipped(self.1.close(part.skipped, rows))) as i32);
        let is_empty = N::ARE_SKIPPED && count == 0.0;
        let excess = part.sum.widen().scale(if is_empty { 0.0 } else { 1.0 / count });
        let pivot = if is_empty { Addend::ZERO } else { part.pivot.widen() };
        Spread { count, pivot, excess, squares: part.squares.widen() - excess.norm_sqr() * count }
    }

    #[inline(always)]
    fn merge(self, a: Self::Total, b: Self::Total) -> Self::Total {
        let count = a.count + b.count;
        let share = b.count / count;
        let gap = (b.pivot - a.pivot) + (b.excess - a.excess);
        let squares = (a.squares + b.squares) + gap.norm_sqr() * (a.count * share);
        match (N::ARE_SKIPPED && a.count == 0.0, N::ARE_SKIPPED && b.count == 0.0) {
            (true, _) => b,
            (_, true) => a,
            _ => Spread { count, pivot: a.pivot, excess: a.excess + gap.scale(share), squares },
        }
    }

    #[inline(always)]
    fn is_in_range(self, total: Self::Total) -> bool {
        total.squares.is_finite()
    }
}
