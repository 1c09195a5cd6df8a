//! The variance, in one pass and safe under a large offset.
//!
//! A block sums deviations from its own first element. Those exceed the deviations from its mean
//! by no more than the block's length allows, so cancellation is bounded. Blocks then merge by
//! the rule of Chan, Golub and LeVeque.

use super::sum::SquareSum;
use super::{Fold, Nans, Precision, one, tree};
use crate::reduce::element::Element;
use crate::reduce::fields::{Both, Fields, several_fields};
use crate::reduce::number::{Addend, Float};
use crate::reduce::scale::{LEAST_SAFE, ORDINARY, Scale};
use crate::reduce::tally::{Needs, Tally};
use crate::simd::{HAS_VECTORS, unrolled};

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

impl<W: Float<Real = f64>> Spread<W> {
    fn tallied(tally: &Tally) -> Self {
        let [pivot, excess] = [tally.pivot, tally.excess].map(|number| W::tallied(number, 0));
        Self { count: (tally.count - tally.skipped) as f64, pivot, excess, squares: tally.deviations }
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let count = self.count + other.count;
        let share = other.count / count;
        let gap = (other.pivot - self.pivot) + (other.excess - self.excess);
        let squares = (self.squares + other.squares) + gap.norm_sqr() * (self.count * share);
        Self { count, pivot: self.pivot, excess: self.excess + gap.scale(share), squares }
    }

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
    const NEEDS: Needs = Needs::SPREAD;

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        Some(Spread::tallied(tally))
    }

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
    fn step<const R: usize>(
        self,
        part: Self::Part,
        x: [T; R],
        y: [T; R],
        first: u32,
        gap: u32,
    ) -> Self::Part {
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
        let skipped = self.1.step(part.skipped, x, y, first, gap);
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
        match (N::ARE_SKIPPED && a.count == 0.0, N::ARE_SKIPPED && b.count == 0.0) {
            (true, _) => b,
            (_, true) => a,
            _ => a.merge(b),
        }
    }

    #[inline(always)]
    fn is_in_range(self, total: Self::Total) -> bool {
        // A merge with skipped NaNs does no arithmetic that would show an infinite pivot.
        total.squares.is_finite() & (!(T::IS_DOUBLE && N::ARE_SKIPPED) | total.pivot.is_in_range())
    }

    /// Numbers near a larger pivot differ by too much to underflow, so their 0 is a true one. That
    /// does not hold for complex numbers, which may differ in their smaller part alone.
    #[inline(always)]
    fn is_faint(self, total: Self::Total) -> bool {
        let is_complex = size_of::<T::Mean>() > size_of::<T::Real>();
        T::IS_DOUBLE & (total.squares < LEAST_SAFE) & (is_complex | total.pivot.is_below(1.0 / ORDINARY))
    }

    fn one_scaled(self, x: T, y: T, scale: Scale) -> Self::Total {
        one(self, x.scaled(scale), y)
    }

    fn rescale(self, total: Self::Total, from: Scale, to: Scale) -> Self::Total {
        Spread {
            count: total.count,
            pivot: from.convert(total.pivot, 1, to),
            excess: from.convert(total.excess, 1, to),
            squares: from.convert(total.squares, 2, to),
        }
    }
}

/// The fold behind the variance of integers of up to 16 bits. Within a block it is exact.
#[derive(Clone, Copy, Default)]
pub struct ShortMoments;

/// A block's sum, and its sum of squares in two parts that each fit 32-bit lanes: the sums of their
/// halves where there are vectors, and otherwise the halves of one 64-bit sum.
#[derive(Clone, Copy)]
pub struct Powers {
    sum: i32,
    low: u32,
    high: u32,
}

several_fields!([] Powers { 0 sum: i32, 1 low: u32, 2 high: u32 });

impl Powers {
    #[inline(always)]
    fn squares(self) -> i64 {
        (i64::from(self.high) << 32) | i64::from(self.low)
    }
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, low: self.low + other.low, high: self.high + other.high }
    }
}

impl<T: Element + Into<i32>> Fold<T> for ShortMoments {
    type Part = Powers;
    type Total = Spread<f64>;
    /// Few enough that the square of a sum is exact: in `f64` for vectors, and otherwise in 64 bits.
    const ROWS: usize = if HAS_VECTORS { 1000 } else { 1 << 15 };
    const NEEDS: Needs = Needs::SPREAD;

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        Some(Spread::tallied(tally))
    }

    #[inline(always)]
    fn start(self, _: T) -> Powers {
        Powers { sum: 0, low: 0, high: 0 }
    }

    #[inline(always)]
    fn step<const R: usize>(self, part: Powers, x: [T; R], _: [T; R], _: u32, _: u32) -> Powers {
        if const { !HAS_VECTORS } {
            // Summed as the plain sum is, so that the compiler keeps just one of the two.
            let (sum, mut squares) =
                (part.sum.wrapping_add(tree::<_, R>(|at| x[at].into(), i32::wrapping_add)), part.squares());
            unrolled!(at < R => {
            let x: i32 = x[at].into();
            // Only a core with a long multiply adds it in one instruction.
            let square = if cfg!(target_has_atomic = "32") { i64::from(x) * i64::from(x) } else { (x.wrapping_mul(x) as u32).into() };
            squares += square;
            });
            return Powers { sum, low: squares as u32, high: (squares >> 32) as u32 };
        }
        let powers = |at: usize| {
            let sum: i32 = x[at].into();
            let square = sum.wrapping_mul(sum) as u32;
            // The squares of bytes fit as they are.
            let (low, high) = if size_of::<T>() == 1 { (square, 0) } else { (square & 0xffff, square >> 16) };
            Powers { sum, low, high }
        };
        part.plus(tree::<_, R>(powers, Powers::plus))
    }

    #[inline(always)]
    fn close(self, part: Powers, rows: usize) -> Spread<f64> {
        let (count, sum) = (f64::from(rows as i32), f64::from(part.sum));
        let scaled_squares = match HAS_VECTORS {
            true => (f64::from(part.high as i32) * 65_536.0 + f64::from(part.low as i32)) * count - sum * sum,
            false => (part.squares() * rows as i64 - i64::from(part.sum).pow(2)) as f64,
        };
        // A pivot of few digits near the mean leaves an excess that is exact before the division.
        let inverse = 1.0 / count;
        let pivot = f64::from((sum * inverse) as f32);
        Spread { count, pivot, excess: (sum - pivot * count) * inverse, squares: scaled_squares * inverse }
    }

    #[inline(always)]
    fn merge(self, a: Spread<f64>, b: Spread<f64>) -> Spread<f64> {
        a.merge(b)
    }
}
