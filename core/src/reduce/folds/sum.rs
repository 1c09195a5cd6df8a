//! Sums of values, magnitudes, squares and products.

use num_complex::Complex;

use super::{Fold, Nans, Precision, one, tree};
use crate::reduce::element::{Element, Total};
use crate::reduce::fields::{Fields, several_fields};
use crate::reduce::number::{Addend, Float};
use crate::reduce::scale::{LEAST_SAFE, Scale};
use crate::reduce::tally::{Needs, Tally};

/// Above this, 10¹⁴ products of `f32` lose less than one rounding to underflow.
const LEAST_SAFE_NARROW_DOT: f64 = 1e-24;

/// What a sum adds for each element.
pub trait Term<T>: Copy + Default + Send + Sync {
    type Addend: Addend;
    const IS_PAIRED: bool = false;
    /// How many elements are multiplied in a term.
    const DEGREE: u8;
    const NEEDS: Needs;

    fn of(x: T, y: T) -> Self::Addend;
}

/// The sum of the terms `K`, with NaN treated as `N` says.
#[derive(Clone, Copy, Default)]
pub struct Adding<K, N>(K, N);

impl<T: Element, K: Term<T>, N: Nans<T>> Fold<T> for Adding<K, N> {
    type Part = K::Addend;
    type Total = Total<K::Addend>;
    const ROWS: usize = K::Addend::TERMS;
    const IS_PAIRED: bool = K::IS_PAIRED;
    const NEEDS: Needs = K::NEEDS;

    fn tallied(self, tally: &Tally) -> Option<Self::Total> {
        Some(Addend::tallied(tally.added, tally.added_exactly))
    }

    #[inline(always)]
    fn start(self, _: T) -> K::Addend {
        Addend::ZERO
    }
    #[inline(always)]
    fn step<const R: usize>(self, part: K::Addend, x: [T; R], y: [T; R], _: u32, _: u32) -> K::Addend {
        part.plus(tree::<_, R>(
            #[inline(always)]
            |at| K::of(if N::skips(x[at]) { T::zeroed() } else { x[at] }, y[at]),
            Addend::plus,
        ))
    }
    #[inline(always)]
    fn close(self, part: K::Addend, _: usize) -> Self::Total {
        part.widen()
    }
    #[inline(always)]
    fn merge(self, a: Self::Total, b: Self::Total) -> Self::Total {
        a.plus(b)
    }
    #[inline(always)]
    fn is_in_range(self, total: Self::Total) -> bool {
        total.is_in_range()
    }
    #[inline(always)]
    fn is_faint(self, total: Self::Total) -> bool {
        match (K::DEGREE == 2 && !T::IS_INTEGER, T::Mean::IS_NARROW) {
            (false, _) => false,
            (true, false) => total.is_below(LEAST_SAFE),
            // Squares of `f32` notice it themselves.
            (true, true) => K::IS_PAIRED && total.is_below(LEAST_SAFE_NARROW_DOT),
        }
    }
    fn one_scaled(self, x: T, y: T, scale: Scale) -> Self::Total {
        one(self, x.scaled(scale), y.scaled(scale))
    }
    fn rescale(self, total: Self::Total, from: Scale, to: Scale) -> Self::Total {
        from.convert(total, K::DEGREE, to)
    }
}

macro_rules! term {
    ($name:ident $(<$precision:ident>)?, $needs:ident, $degree:literal, |$x:ident, $y:pat_param| -> $addend:ty $of:block) => {
        #[derive(Clone, Copy, Default)]
        pub struct $name$(<$precision>($precision))?;

        impl<T: Element $(, $precision: Precision<T>)?> Term<T> for $name$(<$precision>)? {
            type Addend = $addend;
            const IS_PAIRED: bool = Needs::$needs.has(Needs::PRODUCTS);
            const NEEDS: Needs = Needs::$needs;
            const DEGREE: u8 = $degree;

            #[inline(always)]
            fn of($x: T, $y: T) -> $addend $of
        }
    };
}

term!(Values, VALUES, 1, |x, _| -> T::Term { x.into() });
term!(WideValues, VALUES, 1, |x, _| -> T::WideTerm { x.wide_term() });
term!(Products, PRODUCTS, 2, |x, y| -> T::Product { x.product(y) });
term!(WideProducts, PRODUCTS, 2, |x, y| -> T::WideProduct { x.wide_product(y) });
term!(Absolute<P>, ABSOLUTE, 1, |x, _| -> <P::Float as Float>::Real { P::float(x).abs() });
term!(Squares<P>, SQUARES, 2, |x, _| -> SquareSum<<P::Float as Float>::Real> { SquareSum::of(P::float(x)) });

/// A sum of squares that notices when they were too small for `f32`.
#[derive(Clone, Copy)]
pub struct SquareSum<R> {
    sum: R,
    /// The bits of all that was squared, or-ed: they tell true zeros from underflow.
    trace: u32,
}

several_fields!([R: Fields] SquareSum<R> { 0 sum: R, 1 trace: u32 });

impl<R: Float<Wide = f64>> SquareSum<R> {
    /// Above this, all that a block's squares can lose to underflow is far below one rounding.
    const LEAST_SAFE: f64 = 1e-33;

    #[inline(always)]
    pub fn of(x: impl Float<Real = R>) -> Self {
        Self { sum: x.norm_sqr(), trace: x.trace() }
    }
}

impl<R: Float<Wide = f64>> Addend for SquareSum<R> {
    type Total = f64;
    const ZERO: Self = Self { sum: R::ZERO, trace: 0 };
    const TERMS: usize = R::TERMS;

    fn tallied(float: Complex<f64>, exact: i128) -> Self {
        Self { sum: R::tallied(float, exact), trace: 0 }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, trace: self.trace | other.trace }
    }
    /// Underflow gives NaN, which sends the job to double precision.
    #[inline(always)]
    fn widen(self) -> f64 {
        let sum = self.sum.widen();
        if R::IS_NARROW & (sum < Self::LEAST_SAFE) & (self.trace << 1 != 0) { f64::NAN } else { sum }
    }
    #[inline(always)]
    fn is_in_range(self) -> bool {
        self.sum.is_in_range()
    }
}
