//! The types that can be reduced.

use core::fmt::Debug;

use bytemuck::Pod;
use num_complex::Complex;

use super::folds::{Fold, Located, Moments, Nans, Own, Position, ShortMoments, ShortPosition, Spread};
use super::number::{Addend, Float, Ordered};
use super::scale::Scale;

/// A type that can be reduced: `f32`, `f64`, `i8`, `u8`, `i16`, `u16`, `i32`, or a complex float.
pub trait Element: Pod + Send + Sync + Debug + PartialEq + Arithmetic<Self::Sum, Self::Mean> {
    /// The type of a sum or a dot product: a float's own, and `i64` or `u64` for integers.
    type Sum: Copy + Send + Sync + Debug + PartialEq;
    /// The type of a mean: a float's own, and `f64` for integers.
    type Mean: Float<Real = Self::Real> + Debug + PartialEq;
    /// The type of a variance or a norm: `f32` for `f32` and `Complex<f32>`, else `f64`.
    type Real: Float<Real = Self::Real, Wide = f64> + Ordered + Debug + Into<f64>;
}

/// An [`Element`] that has a minimum and a maximum: any but a complex one.
pub trait OrderedElement: Element + Ranked {}

impl<T: Element + Ranked> OrderedElement for T {}

/// How the place of an extreme is found.
pub trait Ranked: Ordered {
    type Position<const MAX: bool, N: Nans<Self>>: Fold<Self, Total = Located<Self, usize>> + Default;
}

macro_rules! ranked {
    ($($element:ty),* => $position:ty) => {$(
        impl Ranked for $element {
            type Position<const MAX: bool, N: Nans<Self>> = $position;
        }
    )*};
}

ranked!(f32, f64, i8, u8, i32 => Position<MAX, N>);
ranked!(i16, u16 => ShortPosition<MAX>);

/// What blocks of `A` are summed in.
pub type Total<A> = <A as Addend>::Total;

/// How an element enters a sum of type `S` and a mean of type `M`.
pub trait Arithmetic<S, M: Float>: Sized {
    /// What a block of elements is summed in.
    type Term: Addend + From<Self>;
    /// The same, where that overflowed.
    type WideTerm: Addend<Total = Total<Self::Term>>;
    /// What a block of products is summed in.
    type Product: Addend;
    /// The same, where that overflowed.
    type WideProduct: Addend<Total = Total<Self::Product>>;
    /// The fold behind the variance.
    type Moments<N: Nans<Self>>: Fold<Self, Total = Spread<M::Wide>> + Default;
    const IS_INTEGER: bool;
    /// Whether it is made of `f64`, for which there is no wider float to fall back on.
    const IS_DOUBLE: bool = !Self::IS_INTEGER && !M::IS_NARROW;
    /// The most elements whose total cannot wrap.
    const MOST: u64;

    fn float(self) -> M;
    fn scaled(self, scale: Scale) -> Self;
    fn wide_term(self) -> Self::WideTerm;
    fn product(self, other: Self) -> Self::Product;
    fn wide_product(self, other: Self) -> Self::WideProduct;
    fn sum_of(total: Total<Self::Term>) -> S;
    fn dot_of(total: Total<Self::Product>) -> S;
    fn float_of(total: Total<Self::Term>) -> M::Wide;
}

macro_rules! float {
    ($($float:ty => $real:ty),*) => {$(
        impl Element for $float {
            type Sum = Self;
            type Mean = Self;
            type Real = $real;
        }

        impl Arithmetic<Self, Self> for $float {
            type Term = Self;
            type WideTerm = Total<Self>;
            type Product = Self;
            type WideProduct = Total<Self>;
            type Moments<N: Nans<Self>> = Moments<Own, N>;
            const IS_INTEGER: bool = false;
            const MOST: u64 = u64::MAX;

            #[inline(always)]
            fn float(self) -> Self {
                self
            }
            fn scaled(self, scale: Scale) -> Self {
                self.times(scale.factor())
            }
            #[inline(always)]
            fn wide_term(self) -> Total<Self> {
                self.widen()
            }
            #[inline(always)]
            fn product(self, other: Self) -> Self {
                self * other
            }
            #[inline(always)]
            fn wide_product(self, other: Self) -> Total<Self> {
                self.widen() * other.widen()
            }
            #[inline(always)]
            fn sum_of(total: Total<Self>) -> Self {
                Self::narrow(total)
            }
            #[inline(always)]
            fn dot_of(total: Total<Self>) -> Self {
                Self::narrow(total)
            }
            #[inline(always)]
            fn float_of(total: Total<Self>) -> Total<Self> {
                total
            }
        }
    )*};
}

float!(f32 => f32, f64 => f64, Complex<f32> => f32, Complex<f64> => f64);

macro_rules! integer {
    ($($integer:ty => $term:ty, $product:ty, $sum:ty, $moments:ty;)*) => {$(
        impl Element for $integer {
            type Sum = $sum;
            type Mean = f64;
            type Real = f64;
        }

        impl Arithmetic<$sum, f64> for $integer {
            type Term = $term;
            type WideTerm = $term;
            type Product = $product;
            type WideProduct = $product;
            type Moments<N: Nans<Self>> = $moments;
            const IS_INTEGER: bool = true;
            const MOST: u64 = if size_of::<Total<$term>>() == 8 { 1 << 47 } else { u64::MAX };

            #[inline(always)]
            fn float(self) -> f64 {
                self.into()
            }
            fn scaled(self, _: Scale) -> Self {
                self
            }
            #[inline(always)]
            fn wide_term(self) -> $term {
                self.into()
            }
            #[inline(always)]
            fn product(self, other: Self) -> $product {
                (<$term>::from(self) * <$term>::from(other)).into()
            }
            #[inline(always)]
            fn wide_product(self, other: Self) -> $product {
                self.product(other)
            }
            #[inline(always)]
            fn sum_of(total: Total<$term>) -> $sum {
                total as $sum
            }
            #[inline(always)]
            fn dot_of(total: Total<$product>) -> $sum {
                total as $sum
            }
            #[inline(always)]
            fn float_of(total: Total<$term>) -> f64 {
                total as f64
            }
        }
    )*};
}

integer! {
    i8 => i16, i32, i64, ShortMoments;
    u8 => u16, u32, u64, ShortMoments;
    i16 => i32, i64, i64, ShortMoments;
    u16 => u32, u64, u64, ShortMoments;
    i32 => i64, i128, i64, Moments<Own, N>;
}
