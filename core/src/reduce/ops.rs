//! The built-in reductions.

use super::element::{Element, OrderedElement, Total};
use super::fields::Both;
use super::folds::{
    Absolute, Adding, Double, Extreme, Fold, Located, Magnitude, Moments, Nans, Own, Plain, Products,
    Propagate, Skip, Spread, Squares, Values, WideProducts, WideValues,
};
use super::number::{Addend, Float};
use super::scale::{Scale, root_in_range};
use crate::View;

/// Something that turns many elements of type `T` into one [`Output`](Self::Output).
///
/// The types of this module implement it; [`Custom`](super::Custom) takes an operation of your own.
pub trait Reduction<T>: Copy + Send + Sync {
    /// The result for one view, lane or tile.
    type Output: Copy + Send;

    #[doc(hidden)]
    type Fold: Fold<T>;
    /// The fold to run again with, if `f32`'s range was too small.
    #[doc(hidden)]
    type WideFold: Fold<T, Total = TotalOf<T, Self>>;
    /// Whether a total can be out of range.
    #[doc(hidden)]
    const ADDS: bool;

    #[doc(hidden)]
    fn folds(self) -> (Self::Fold, Self::WideFold);
    /// The result for `count` elements, at least one, that were multiplied by `scale`.
    #[doc(hidden)]
    fn finish(self, total: TotalOf<T, Self>, count: usize, scale: Scale) -> Self::Output;
    /// The result for no elements, if there is one.
    #[doc(hidden)]
    fn of_nothing(self) -> Option<Self::Output>;
    /// The second view, for a fold that is paired.
    #[doc(hidden)]
    fn other(&self) -> Option<&View<'_, T>> {
        None
    }
}

pub type TotalOf<T, R> = <<R as Reduction<T>>::Fold as Fold<T>>::Total;

/// Leaves NaN out of a reduction: `SkipNan(Mean)` is NumPy's `nanmean`.
///
/// Indices still count the NaNs. A reduction that has no value for nothing gives an `Option`, which
/// is `None` where only NaNs were found.
#[derive(Clone, Copy, Debug, Default)]
pub struct SkipNan<R>(pub R);

/// Defines a reduction, and its form that skips NaN. `N` in the folds stands for the NaN rule.
macro_rules! reduction {
    (
        $(#[$doc:meta])* $name:ident for $bound:ident, adds: $adds:literal $(, of nothing: $nothing:expr)?;
        $fold:ty, $wide_fold:ty, |$total:pat_param, $count:pat_param, $scale:pat_param| -> $output:ty $finish:block
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        impl<T: $bound> Recipe<T> for $name {
            type Fold<N: Nans<T>> = $fold;
            type WideFold<N: Nans<T>> = $wide_fold;
        }

        impl<T: $bound> Reduction<T> for $name {
            type Output = $output;
            type Fold = <Self as Recipe<T>>::Fold<Propagate>;
            type WideFold = <Self as Recipe<T>>::WideFold<Propagate>;
            const ADDS: bool = $adds;

            #[inline(always)]
            fn folds(self) -> (Self::Fold, Self::WideFold) {
                Default::default()
            }
            #[inline(always)]
            fn finish(self, $total: TotalOf<T, Self>, $count: usize, $scale: Scale) -> $output $finish
            fn of_nothing(self) -> Option<$output> {
                None $(.or(Some($nothing)))?
            }
        }

        impl<T: $bound> Reduction<T> for SkipNan<$name> {
            type Output = reduction!(@skipping_type $output $(, $nothing)?);
            type Fold = Both<<$name as Recipe<T>>::Fold<Skip>, Skip>;
            type WideFold = Both<<$name as Recipe<T>>::WideFold<Skip>, Skip>;
            const ADDS: bool = $adds;

            #[inline(always)]
            fn folds(self) -> (Self::Fold, Self::WideFold) {
                Default::default()
            }
            #[inline(always)]
            fn finish(self, Both(total, nans): TotalOf<T, Self>, count: usize, scale: Scale) -> Self::Output {
                let result = Reduction::<T>::finish($name, total, count.wrapping_sub(nans), scale);
                (nans < count).then_some(result) $(.unwrap_or($nothing))?
            }
            fn of_nothing(self) -> Option<Self::Output> {
                Some(None $(.unwrap_or($nothing))?)
            }
        }
    };
    (@skipping_type $output:ty) => { Option<$output> };
    (@skipping_type $output:ty, $nothing:expr) => { $output };
}

/// A reduction's folds, for either NaN rule.
pub trait Recipe<T> {
    type Fold<N: Nans<T>>;
    type WideFold<N: Nans<T>>;
}

reduction! {
    /// The sum. Integers widen to 64 bits, and a sum that does not fit those is an error.
    Sum for Element, adds: true, of nothing: T::sum_of(Addend::ZERO);
    Adding<Values, N>, Adding<WideValues, N>, |total, _, scale| -> T::Sum { T::sum_of(scale.undo(total, 1)) }
}

reduction! {
    /// The arithmetic mean.
    Mean for Element, adds: true;
    Adding<Values, N>, Adding<WideValues, N>, |total, count, scale| -> T::Mean {
        Float::narrow(scale.undo(mean::<T>(total, count), 1))
    }
}

reduction! {
    /// The least element.
    Min for OrderedElement, adds: false;
    Extreme<false, Plain, N>, Extreme<false, Plain, N>, |least, _, _| -> T { least }
}

reduction! {
    /// The greatest element.
    Max for OrderedElement, adds: false;
    Extreme<true, Plain, N>, Extreme<true, Plain, N>, |greatest, _, _| -> T { greatest }
}

reduction! {
    /// The row-major position, among the reduced elements, of the first least one or the first NaN.
    ArgMin for OrderedElement, adds: false;
    T::Position<false, N>, T::Position<false, N>, |least, _, _| -> usize { least.index }
}

reduction! {
    /// The row-major position, among the reduced elements, of the first greatest one or the first NaN.
    ArgMax for OrderedElement, adds: false;
    T::Position<true, N>, T::Position<true, N>, |greatest, _, _| -> usize { greatest.index }
}

reduction! {
    /// The population variance: the mean of |x − mean|².
    Variance for Element, adds: true;
    T::Moments<N>, Moments<Double, N>, |spread, _, scale| -> T::Real {
        Float::narrow(scale.undo(spread.variance(), 2))
    }
}

reduction! {
    /// The square root of the [`Variance`].
    StdDev for Element, adds: true;
    T::Moments<N>, Moments<Double, N>, |spread, _, scale| -> T::Real { root(spread.variance(), scale) }
}

reduction! {
    /// The root of the mean of |x|².
    Rms for Element, adds: true;
    Adding<Squares<Own>, N>, Adding<Squares<Double>, N>, |total, count, scale| -> T::Real {
        root(total / count as f64, scale)
    }
}

reduction! {
    /// The sum of |x|.
    NormL1 for Element, adds: true, of nothing: <T::Real as Addend>::ZERO;
    Adding<Absolute<Own>, N>, Adding<Absolute<Double>, N>, |total, _, scale| -> T::Real {
        Float::narrow(scale.undo(total, 1))
    }
}

reduction! {
    /// The root of the sum of |x|².
    NormL2 for Element, adds: true, of nothing: <T::Real as Addend>::ZERO;
    Adding<Squares<Own>, N>, Adding<Squares<Double>, N>, |total, _, scale| -> T::Real { root(total, scale) }
}

reduction! {
    /// The greatest |x|, or 0 for no elements.
    NormMax for Element, adds: false, of nothing: <T::Real as Addend>::ZERO;
    Extreme<true, Magnitude, N>, Extreme<true, Magnitude, N>, |greatest, _, _| -> T::Real { greatest }
}

reduction! {
    /// Every figure of [`Stats`], from one read of the data.
    AllStats for OrderedElement, adds: true;
    Both<Both<Adding<Values, N>, T::Moments<N>>, Both<T::Position<false, N>, T::Position<true, N>>>,
    Both<Both<Adding<WideValues, N>, Moments<Double, N>>, Both<T::Position<false, N>, T::Position<true, N>>>,
    |Both(Both(total, spread), Both(least, greatest)), count, scale| -> Stats<T> {
        Stats::new(count, total, spread, least, greatest, scale)
    }
}

#[inline(always)]
fn mean<T: Element>(total: Total<T::Term>, count: usize) -> <T::Mean as Float>::Wide {
    T::float_of(total).divide(count as f64)
}

#[inline(always)]
fn root<R: Float<Wide = f64>>(square: f64, scale: Scale) -> R {
    R::narrow(scale.undo(libm::sqrt(square), 1))
}

/// What [`AllStats`] finds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Stats<T: Element> {
    /// The number of elements, less any NaNs that were skipped.
    pub count: usize,
    /// As [`Sum`].
    pub sum: T::Sum,
    /// As [`Mean`].
    pub mean: T::Mean,
    /// As [`Variance`].
    pub variance: T::Real,
    /// As [`StdDev`].
    pub std_dev: T::Real,
    /// As [`Rms`].
    pub rms: T::Real,
    /// As [`Min`].
    pub min: T,
    /// As [`Max`].
    pub max: T,
    /// As [`ArgMin`].
    pub argmin: usize,
    /// As [`ArgMax`].
    pub argmax: usize,
}

impl<T: OrderedElement> Stats<T> {
    #[inline(always)]
    fn new(
        count: usize,
        total: Total<T::Term>,
        spread: Spread<<T::Mean as Float>::Wide>,
        least: Located<T, usize>,
        greatest: Located<T, usize>,
        scale: Scale,
    ) -> Self {
        let (mean, variance) = (mean::<T>(total, count), spread.variance());
        // An infinite element leaves no variance, but its square is still infinite.
        let is_infinite = |x: T| x.float().abs().widen() == f64::INFINITY;
        let has_infinity = is_infinite(least.value) | is_infinite(greatest.value);
        let square = |factor: f64| variance * factor * factor + mean.times(factor).norm_sqr();
        let rms = if T::IS_DOUBLE { root_in_range(square) } else { libm::sqrt(square(1.0)) };
        Self {
            count,
            sum: T::sum_of(scale.undo(total, 1)),
            mean: Float::narrow(scale.undo(mean, 1)),
            variance: Float::narrow(scale.undo(variance, 2)),
            std_dev: root(variance, scale),
            rms: Float::narrow(if has_infinity { f64::INFINITY } else { scale.undo(rms, 1) }),
            min: least.value,
            max: greatest.value,
            argmin: least.index,
            argmax: greatest.index,
        }
    }
}

/// The sum of products with a second view of the same shape. Complex values are not conjugated.
///
/// ```
/// use spectile_core::View;
/// use spectile_core::reduce::{Dot, Reducer};
///
/// let weights = View::from(&[4i16, 5, 6]);
/// assert_eq!(Reducer::new().all(&[1i16, 2, 3], Dot(&weights))?, 32);
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Dot<'a, T>(pub &'a View<'a, T>);

impl<T: Element> Reduction<T> for Dot<'_, T> {
    type Output = T::Sum;
    type Fold = Adding<Products, Propagate>;
    type WideFold = Adding<WideProducts, Propagate>;
    const ADDS: bool = true;

    #[inline(always)]
    fn folds(self) -> (Self::Fold, Self::WideFold) {
        Default::default()
    }
    #[inline(always)]
    fn finish(self, total: Total<T::Product>, _: usize, scale: Scale) -> T::Sum {
        T::dot_of(scale.undo(total, 2))
    }
    fn of_nothing(self) -> Option<T::Sum> {
        Some(T::dot_of(Addend::ZERO))
    }
    #[inline(always)]
    fn other(&self) -> Option<&View<'_, T>> {
        Some(self.0)
    }
}
