//! Results that are not final yet, and merge.

use core::fmt;

use super::element::Element;
use super::folds::{Fold, Scaled};
use super::job::{check_count, check_range};
use super::ops::{Reduction, TotalOf};
use super::scale::Scale;
use super::tally::Tally;
use crate::{Error, View};

/// Stops a reduction before its last step, so that it gives a [`Partial`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Unfinished<R>(pub R);

/// The state of the reduction `R` after some of a stream. It is plain data of a fixed size.
///
/// ```
/// use spectile_core::reduce::{ArgMax, Partial, Reducer, Unfinished};
///
/// let mut loudest = Partial::new(ArgMax);
/// for chunk in [1.0f32, 4.0, 2.0, 9.0, 3.0].chunks(2) {
///     loudest.merge(&Reducer::new().all(chunk, Unfinished(ArgMax))?);
/// }
/// assert_eq!(loudest.finish()?, 3);
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Partial<T, R: Reduction<T>> {
    reduction: R,
    total: Option<Scaled<TotalOf<T, R>>>,
    /// Stops at `usize::MAX`, which `finish` refuses.
    count: usize,
}

impl<T: Element, R: Reduction<T>> Partial<T, R> {
    /// The state before any element.
    pub fn new(reduction: R) -> Self {
        Self { reduction, total: None, count: 0 }
    }

    /// The number of elements so far.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Takes in the elements that follow these. Their indices go on from this one's count.
    pub fn merge(&mut self, later: &Self) {
        let (fold, _) = self.reduction.folds();
        self.join(later.total.map(|total| total.place(fold, self.count, 1)), later.count);
    }

    /// Takes in elements that a device has measured, in any order. Their positions are final.
    #[doc(hidden)]
    pub fn add_tally(&mut self, tally: &Tally) {
        let total = self.reduction.folds().0.tallied(tally);
        self.join(total.map(|total| Scaled { total, scale: Scale::of(tally.scale) }), tally.count);
    }

    fn join(&mut self, next: Option<Scaled<TotalOf<T, R>>>, count: usize) {
        let (fold, _) = self.reduction.folds();
        if let Some(next) = next {
            self.total = Some(match self.total {
                None => next,
                Some(earlier) if const { R::ADDS && T::IS_DOUBLE } => earlier.merge(fold, next),
                Some(earlier) => Scaled { total: fold.merge(earlier.total, next.total), ..earlier },
            });
            self.count = self.count.saturating_add(count);
        }
    }

    /// The result for all the elements so far.
    pub fn finish(&self) -> Result<R::Output, Error> {
        let Some(Scaled { total, scale }) = self.total else {
            return self.reduction.of_nothing().ok_or(Error::Empty);
        };
        check_count::<T, R>(self.count)?;
        check_range::<T>(self.reduction.folds().0.is_in_range(total))?;
        Ok(self.reduction.finish(total, self.count, scale))
    }
}

impl<T, R: Reduction<T>> fmt::Debug for Partial<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Partial").field("count", &self.count).finish_non_exhaustive()
    }
}

impl<T: Element, R: Reduction<T>> Reduction<T> for Unfinished<R> {
    type Output = Partial<T, R>;
    type Fold = R::Fold;
    type WideFold = R::WideFold;
    // An integer total that is too large now may yet shrink, so `Partial::finish` checks it.
    const ADDS: bool = R::ADDS && !T::IS_INTEGER;

    #[inline(always)]
    fn folds(self) -> (R::Fold, R::WideFold) {
        self.0.folds()
    }
    #[inline(always)]
    fn finish(self, total: TotalOf<T, R>, count: usize, scale: Scale) -> Partial<T, R> {
        Partial { reduction: self.0, total: Some(Scaled { total, scale }), count }
    }
    fn of_nothing(self) -> Option<Partial<T, R>> {
        Some(Partial::new(self.0))
    }
    #[inline(always)]
    fn other(&self) -> Option<&View<'_, T>> {
        self.0.other()
    }
}
