//! What a reduction does to one lane, as scalar code. The kernels run it on many lanes at once.

mod extreme;
mod moments;
mod scaled;
#[cfg_attr(target_os = "none", path = "widened_position.rs")]
mod short_position;
mod sum;

pub use extreme::{Extreme, Located, Magnitude, Plain, Position};
pub use moments::{Moments, ShortMoments, Spread};
pub use scaled::{Scaled, Scaling};
pub use short_position::ShortPosition;
pub use sum::{Absolute, Adding, Products, Squares, Values, WideProducts, WideValues};

use super::element::Element;
use super::fields::{Both, Fields};
use super::number::Float;
use super::scale::Scale;
use super::tally::{Needs, Tally};

/// A reduction in two levels: a block of rows is folded in narrow types, and blocks merge in wide ones.
pub trait Fold<T>: Copy + Send + Sync {
    /// The state of one lane within a block.
    type Part: Fields;
    /// The result of any number of elements.
    type Total: Fields;
    /// The most rows in a block.
    const ROWS: usize;
    /// Whether a total holds an index, so that it matters which element came first.
    const IS_INDEXED: bool = false;
    /// Whether `y` is a second view's elements. If not, it repeats `x`.
    const IS_PAIRED: bool = false;
    /// Whether the work is so little that shortcuts are worth the time they take to compile.
    const IS_LIGHT: bool = size_of::<Self::Total>() <= 16;
    /// What a device must measure for [`Fold::tallied`].
    const NEEDS: Needs = Needs::CUSTOM;

    /// The total that a device has measured.
    fn tallied(self, _tally: &Tally) -> Option<Self::Total> {
        None
    }

    /// The state before a block whose first element is `first`.
    fn start(self, first: T) -> Self::Part;

    /// Takes in `R` rows, 1, 4 or 8, whose positions in the block are `first`, `first + gap` and so on.
    fn step<const R: usize>(self, part: Self::Part, x: [T; R], y: [T; R], first: u32, gap: u32)
    -> Self::Part;

    /// Takes in a whole block, on a core with few registers.
    #[inline(always)]
    fn in_turn(self, part: Self::Part, block: impl Feed<T>) -> Self::Part {
        block.feed(self, part)
    }

    /// Ends a block of `rows`. An index in the result is a position in the block.
    fn close(self, part: Self::Part, rows: usize) -> Self::Total;

    /// Joins the totals of two disjoint sets of elements.
    fn merge(self, a: Self::Total, b: Self::Total) -> Self::Total;

    /// Turns each index `i` in `total` into `first + i * step`.
    #[inline(always)]
    fn place(self, total: Self::Total, _first: usize, _step: usize) -> Self::Total {
        total
    }

    /// False if a sum left the range of its type, or met NaN or infinity.
    #[inline(always)]
    fn is_in_range(self, _total: Self::Total) -> bool {
        true
    }

    /// Whether a sum of products is so small that underflow may have changed it.
    #[inline(always)]
    fn is_faint(self, _total: Self::Total) -> bool {
        false
    }

    /// The total of one element. What a fold adds up is multiplied by `scale` first.
    fn one_scaled(self, x: T, y: T, _scale: Scale) -> Self::Total
    where
        T: Copy,
    {
        one(self, x, y)
    }

    /// Takes a total from one scale to another.
    fn rescale(self, total: Self::Total, _from: Scale, _to: Scale) -> Self::Total {
        total
    }
}

/// A block of rows, which can be given to any fold.
pub trait Feed<T>: Copy {
    fn feed<F: Fold<T>>(self, fold: F, part: F::Part) -> F::Part;
}

/// The total of one element.
fn one<T: Copy, F: Fold<T>>(fold: F, x: T, y: T) -> F::Total {
    fold.close(fold.step(fold.start(x), [x], [y], 0, 0), 1)
}

/// Merges `R` leaves pairwise, each with a later one on its right. `R` is at most 8.
#[inline(always)]
pub fn tree<A, const R: usize>(leaf: impl Fn(usize) -> A, merge: impl Fn(A, A) -> A) -> A {
    match R {
        1 => leaf(0),
        2 => merge(leaf(0), leaf(1)),
        4 => merge(merge(leaf(0), leaf(1)), merge(leaf(2), leaf(3))),
        _ => merge(
            merge(merge(leaf(0), leaf(1)), merge(leaf(2), leaf(3))),
            merge(merge(leaf(4), leaf(5)), merge(leaf(6), leaf(7))),
        ),
    }
}

/// What becomes of NaN. As a fold, it counts the elements that are left out.
pub trait Nans<T>: Fold<T> + Default {
    const ARE_SKIPPED: bool;

    fn skipped(total: Self::Total) -> usize;

    #[inline(always)]
    fn skips(x: T) -> bool
    where
        T: Element,
    {
        Self::ARE_SKIPPED && !T::IS_INTEGER && x.float().has_nan()
    }
}

/// NaN makes the result NaN.
#[derive(Clone, Copy, Default)]
pub struct Propagate;

impl<T> Nans<T> for Propagate {
    const ARE_SKIPPED: bool = false;

    #[inline(always)]
    fn skipped((): ()) -> usize {
        0
    }
}

impl<T> Fold<T> for Propagate {
    type Part = ();
    type Total = ();
    const ROWS: usize = usize::MAX;
    const NEEDS: Needs = Needs::NOTHING;

    #[inline(always)]
    fn start(self, _: T) {}
    #[inline(always)]
    fn step<const R: usize>(self, (): (), _: [T; R], _: [T; R], _: u32, _: u32) {}
    #[inline(always)]
    fn close(self, (): (), _: usize) {}
    #[inline(always)]
    fn merge(self, (): (), (): ()) {}
}

/// NaN is left out.
#[derive(Clone, Copy, Default)]
pub struct Skip;

impl<T: Element> Nans<T> for Skip {
    const ARE_SKIPPED: bool = true;

    #[inline(always)]
    fn skipped(total: usize) -> usize {
        total
    }
}

impl<T: Element> Fold<T> for Skip {
    type Part = u32;
    type Total = usize;
    const ROWS: usize = LONG_BLOCK;
    const NEEDS: Needs = Needs::SKIPPING;

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        Some(tally.skipped)
    }

    #[inline(always)]
    fn start(self, _: T) -> u32 {
        0
    }
    #[inline(always)]
    fn step<const R: usize>(self, part: u32, x: [T; R], _: [T; R], _: u32, _: u32) -> u32 {
        part.wrapping_add(tree::<_, R>(|at| u32::from(Self::skips(x[at])), u32::wrapping_add))
    }
    #[inline(always)]
    fn close(self, part: u32, _: usize) -> usize {
        part as usize
    }
    #[inline(always)]
    fn merge(self, a: usize, b: usize) -> usize {
        a.wrapping_add(b)
    }
}

/// The rows in a block, for a fold that only needs positions to fit a `u32`.
pub const LONG_BLOCK: usize = 1 << 24;

impl<T: Copy, A: Fold<T>, B: Fold<T>> Fold<T> for Both<A, B> {
    type Part = Both<A::Part, B::Part>;
    type Total = Both<A::Total, B::Total>;
    const ROWS: usize = if A::ROWS < B::ROWS { A::ROWS } else { B::ROWS };
    const IS_INDEXED: bool = A::IS_INDEXED || B::IS_INDEXED;
    const IS_PAIRED: bool = A::IS_PAIRED || B::IS_PAIRED;
    const NEEDS: Needs = A::NEEDS.and(B::NEEDS);

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        Some(Both(self.0.tallied(tally)?, self.1.tallied(tally)?))
    }

    #[inline(always)]
    fn start(self, first: T) -> Self::Part {
        Both(self.0.start(first), self.1.start(first))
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
        Both(self.0.step(part.0, x, y, first, gap), self.1.step(part.1, x, y, first, gap))
    }
    #[inline(always)]
    fn in_turn(self, part: Self::Part, block: impl Feed<T>) -> Self::Part {
        // Reading a block twice costs less than keeping sums and extremes on the stack.
        match const { !A::IS_INDEXED && B::IS_INDEXED } {
            true => Both(block.feed(self.0, part.0), block.feed(self.1, part.1)),
            false => block.feed(self, part),
        }
    }
    #[inline(always)]
    fn close(self, part: Self::Part, rows: usize) -> Self::Total {
        Both(self.0.close(part.0, rows), self.1.close(part.1, rows))
    }
    #[inline(always)]
    fn merge(self, a: Self::Total, b: Self::Total) -> Self::Total {
        Both(self.0.merge(a.0, b.0), self.1.merge(a.1, b.1))
    }
    #[inline(always)]
    fn place(self, total: Self::Total, first: usize, step: usize) -> Self::Total {
        Both(self.0.place(total.0, first, step), self.1.place(total.1, first, step))
    }
    #[inline(always)]
    fn is_in_range(self, total: Self::Total) -> bool {
        self.0.is_in_range(total.0) & self.1.is_in_range(total.1)
    }
    #[inline(always)]
    fn is_faint(self, total: Self::Total) -> bool {
        self.0.is_faint(total.0) | self.1.is_faint(total.1)
    }
    fn one_scaled(self, x: T, y: T, scale: Scale) -> Self::Total {
        Both(self.0.one_scaled(x, y, scale), self.1.one_scaled(x, y, scale))
    }
    fn rescale(self, total: Self::Total, from: Scale, to: Scale) -> Self::Total {
        Both(self.0.rescale(total.0, from, to), self.1.rescale(total.1, from, to))
    }
}

/// The float that an element is worked on in: its mean's type, or that in double precision.
pub trait Precision<T: Element>: Copy + Default + Send + Sync {
    type Float: Float<Wide = <T::Mean as Float>::Wide>;

    fn float(x: T) -> Self::Float;
}

/// The precision of the result.
#[derive(Clone, Copy, Default)]
pub struct Own;

/// Double precision, whose range no `f32` sum or square leaves.
#[derive(Clone, Copy, Default)]
pub struct Double;

impl<T: Element> Precision<T> for Own {
    type Float = T::Mean;

    #[inline(always)]
    fn float(x: T) -> T::Mean {
        x.float()
    }
}

impl<T: Element> Precision<T> for Double {
    type Float = <T::Mean as Float>::Wide;

    #[inline(always)]
    fn float(x: T) -> Self::Float {
        super::number::Addend::widen(x.float())
    }
}
