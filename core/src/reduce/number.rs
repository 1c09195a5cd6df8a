//! The arithmetic that folds are written in.

use core::ops::{Add, Mul, Sub};

use num_complex::Complex;

use super::fields::Fields;
use super::scale::{ORDINARY, root_in_range};

/// A real or complex floating-point number.
pub trait Float:
    Addend<Total = Self::Wide> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// The type of its magnitude.
    type Real: Float<Real = Self::Real, Wide = f64> + Ordered;
    /// The same kind of number in double precision.
    type Wide: Float<Real = f64, Wide = Self::Wide>;
    /// Whether the range is `f32`'s, which sums and squares can leave.
    const IS_NARROW: bool;

    /// Rounds, and gives every NaN the same bits: which one an operation passes on varies by chip.
    fn narrow(wide: Self::Wide) -> Self;
    fn scale(self, by: Self::Real) -> Self;
    fn divide(self, by: Self::Real) -> Self;
    fn norm_sqr(self) -> Self::Real;
    fn abs(self) -> Self::Real;
    fn has_nan(self) -> bool;
    /// Not 0 below the sign bit if the number is narrow and not 0.
    fn trace(self) -> u32;
    /// Whether a part is finite and not 0, but far from [`ORDINARY`] sizes.
    fn is_extreme(self) -> bool;
}

/// A number that a block of terms is summed in, before it is widened.
pub trait Addend: Fields {
    /// What blocks are summed in.
    type Total: Addend;
    const ZERO: Self;
    /// The most terms in a block.
    const TERMS: usize;

    /// A number that a device gives as a float and, if it is one, as an integer.
    fn tallied(float: Complex<f64>, exact: i128) -> Self;
    fn plus(self, other: Self) -> Self;
    fn widen(self) -> Self::Total;
    /// Whether this total is finite, or fits the 64 bits that it is returned in.
    fn is_in_range(self) -> bool;

    /// A float times a power of two. Nothing else is ever scaled.
    #[inline(always)]
    fn times(self, _factor: f64) -> Self {
        self
    }
    /// Whether this is a float with no part as large as `size`.
    #[inline(always)]
    fn is_below(self, _size: f64) -> bool {
        false
    }
}

/// A number that has a minimum and a maximum.
pub trait Ordered: Fields + PartialOrd {
    const LEAST: Self;
    const GREATEST: Self;
    /// NaN, in the types that have it.
    const NAN: Self;

    /// The number that `wide` was widened from.
    fn narrowed(wide: f64) -> Self;

    #[inline(always)]
    #[allow(clippy::eq_op)]
    fn is_unordered(self) -> bool {
        self != self
    }
}

/// A block adds rows in trees of 8, then up to 7 alone. So a term meets at most 14 roundings, and
/// with one for a product and one for the result the error stays under 16 · 2⁻²⁴ < 1e-6.
const FLOAT_TERMS: usize = 48;

macro_rules! real {
    ($($real:ident),*) => {$(
        impl Addend for $real {
            type Total = f64;
            const ZERO: Self = 0.0;
            const TERMS: usize = FLOAT_TERMS;

            fn tallied(float: Complex<f64>, _: i128) -> Self {
                float.re as Self
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn is_in_range(self) -> bool {
                self.is_finite()
            }
            #[inline(always)]
            fn times(self, factor: f64) -> Self {
                (self.widen() * factor) as Self
            }
            #[inline(always)]
            fn is_below(self, size: f64) -> bool {
                self.widen().abs() < size
            }
        }

        impl Ordered for $real {
            const LEAST: Self = $real::NEG_INFINITY;
            const GREATEST: Self = $real::INFINITY;
            const NAN: Self = $real::NAN;

            fn narrowed(wide: f64) -> Self {
                wide as Self
            }
        }

        impl Float for $real {
            type Real = Self;
            type Wide = f64;
            const IS_NARROW: bool = size_of::<Self>() == 4;

            #[inline(always)]
            fn narrow(wide: f64) -> Self {
                let narrow = wide as Self;
                // On the bits, since the compiler may take one NaN for another.
                let is_nan = narrow.abs().to_bits() > $real::INFINITY.to_bits();
                Self::from_bits(if is_nan { $real::NAN.to_bits() } else { narrow.to_bits() })
            }
            #[inline(always)]
            fn scale(self, by: Self) -> Self {
                self * by
            }
            #[inline(always)]
            fn divide(self, by: Self) -> Self {
                self / by
            }
            #[inline(always)]
            fn norm_sqr(self) -> Self {
                self * self
            }
            #[inline(always)]
            fn abs(self) -> Self {
                $real::abs(self)
            }
            #[inline(always)]
            fn has_nan(self) -> bool {
                self.is_nan()
            }
            #[inline(always)]
            fn trace(self) -> u32 {
                if Self::IS_NARROW { (self as f32).to_bits() } else { 0 }
            }
            #[inline(always)]
            fn is_extreme(self) -> bool {
                (self != 0.0) & self.is_finite() & (self.is_below(1.0 / ORDINARY) | !self.is_below(ORDINARY))
            }
        }

        impl Addend for Complex<$real> {
            type Total = Complex<f64>;
            const ZERO: Self = Complex::new(0.0, 0.0);
            const TERMS: usize = FLOAT_TERMS;

            fn tallied(float: Complex<f64>, _: i128) -> Self {
                Complex::new(float.re as $real, float.im as $real)
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }
            #[inline(always)]
            fn widen(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }
            #[inline(always)]
            fn is_in_range(self) -> bool {
                self.re.is_finite() & self.im.is_finite()
            }
            #[inline(always)]
            fn times(self, factor: f64) -> Self {
                Complex::new(self.re.times(factor), self.im.times(factor))
            }
            #[inline(always)]
            fn is_below(self, size: f64) -> bool {
                self.re.is_below(size) & self.im.is_below(size)
            }
        }

        impl Float for Complex<$real> {
            type Real = $real;
            type Wide = Complex<f64>;
            const IS_NARROW: bool = $real::IS_NARROW;

            #[inline(always)]
            fn narrow(wide: Complex<f64>) -> Self {
                Complex::new($real::narrow(wide.re), $real::narrow(wide.im))
            }
            #[inline(always)]
            fn scale(self, by: $real) -> Self {
                self * by
            }
            #[inline(always)]
            fn divide(self, by: $real) -> Self {
                self / by
            }
            #[inline(always)]
            fn norm_sqr(self) -> $real {
                self.re * self.re + self.im * self.im
            }
            #[inline(always)]
            fn abs(self) -> $real {
                let square = |factor| Float::norm_sqr(self.widen().times(factor));
                (if Self::IS_NARROW { libm::sqrt(square(1.0)) } else { root_in_range(square) }) as $real
            }
            #[inline(always)]
            fn has_nan(self) -> bool {
                self.re.is_nan() | self.im.is_nan()
            }
            #[inline(always)]
            fn trace(self) -> u32 {
                self.re.trace() | self.im.trace()
            }
            #[inline(always)]
            fn is_extreme(self) -> bool {
                self.re.is_extreme() | self.im.is_extreme()
            }
        }
    )*};
}

real!(f32, f64);

/// An integer sum: its type, the next wider one, the terms in a block, and what it must fit.
macro_rules! integer {
    ($($addend:ty => $total:ty, $terms:expr, $result:ty;)*) => {$(
        impl Addend for $addend {
            type Total = $total;
            const ZERO: Self = 0;
            const TERMS: usize = $terms;

            fn tallied(_: Complex<f64>, exact: i128) -> Self {
                exact as Self
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn widen(self) -> $total {
                self.into()
            }
            #[inline(always)]
            fn is_in_range(self) -> bool {
                <$result>::try_from(self).is_ok()
            }
        }
    )*};
}

integer! {
    u16 => u64, 248, u64;
    i16 => i64, 248, i64;
    u32 => u64, 1 << 15, u64;
    i32 => i64, 1 << 15, i64;
    u64 => u128, 1 << 30, u64;
    i64 => i128, 1 << 30, i64;
    u128 => u128, 1 << 30, u64;
    i128 => i128, 1 << 30, i64;
}

macro_rules! ordered_integer {
    ($($integer:ty),*) => {$(
        impl Ordered for $integer {
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
            const NAN: Self = 0;

            fn narrowed(wide: f64) -> Self {
                wide as Self
            }
        }
    )*};
}

ordered_integer!(i8, u8, i16, u16, i32);
