//! The entry points: arguments are checked here, once.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;
use core::sync::atomic::{AtomicBool, Ordering};

use super::element::Element;
use super::engine::{Engine, ROOM, Shared, Sink, TASK_ELEMENTS};
use super::fields::Lanes;
use super::folds::Fold;
use super::nest::{Grouping, Nest};
use super::number::Float;
use super::ops::{Reduction, TotalOf};
use crate::{Axis, Error, Level, OneThread, Partition, ShapeError, Team, View};

/// Runs reductions on the CPU, with one instruction set and one team of threads. It never allocates.
///
/// ```
/// use spectile_core::reduce::{Max, Mean, Reducer};
/// use spectile_core::{Axis, View};
///
/// let frames = View::new(&[1i16, 10, 3, 20, 5, 60], &[3, 2])?;
/// let mut means = [0.0; 2];
/// Reducer::new().axes_into(frames, &[Axis(0)], Mean, &mut means)?;
/// assert_eq!((means, Reducer::new().all(frames, Max)?), ([3.0, 30.0], 60));
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reducer<W = OneThread> {
    level: Level,
    team: W,
}

/// A place for a result of type `O`: an `O`, or a `MaybeUninit<O>`.
pub trait Slot<O>: sealed::HoldsOne<O> {}

impl<O, S: sealed::HoldsOne<O>> Slot<O> for S {}

mod sealed {
    /// Has the layout of `O`, and may be given any `O`.
    pub trait HoldsOne<O> {}

    impl<O> HoldsOne<O> for O {}
    impl<O> HoldsOne<O> for core::mem::MaybeUninit<O> {}
}

impl Reducer {
    /// One thread, and the best instruction set that the build target guarantees.
    pub const fn new() -> Self {
        Self { level: Level::baseline(), team: OneThread }
    }
}

impl Default for Reducer {
    fn default() -> Self {
        Self::new()
    }
}

impl<W: Team> Reducer<W> {
    /// The given instruction set and threads. Neither changes any bit of a result.
    pub const fn with(level: Level, team: W) -> Self {
        Self { level, team }
    }

    /// Reduces a whole view, or a slice, to one result.
    #[inline]
    pub fn all<'a, T: Element, R: Reduction<T>>(
        &self,
        view: impl Into<View<'a, T>>,
        reduction: R,
    ) -> Result<R::Output, Error> {
        let view = view.into();
        // A short slice needs no plan.
        if let Some(x) = view.as_slice().filter(|x| (1..2 * TASK_ELEMENTS).contains(&x.len()))
            && let Some(y) =
                reduction.other().map_or(Some(x), |y| y.as_slice().filter(|_| y.shape() == view.shape()))
        {
            let (fold, _) = reduction.folds();
            // SAFETY: both slices have this length.
            let total = unsafe {
                engine::<T, _, true>(fold, self.level, &view, &view).run(x.as_ptr(), y.as_ptr(), x.len())
            };
            if !needs_range::<T, R>() || fold.is_in_range(total) {
                return Ok(reduction.finish(total, x.len()));
            }
        }
        let mut result = MaybeUninit::uninit();
        run(
            self.level,
            &self.team,
            &{ view },
            Grouping::Axes(u32::MAX),
            reduction,
            slice::from_mut(&mut result),
        )?;
        // SAFETY: `run` has set every result.
        Ok(unsafe { result.assume_init() })
    }

    /// Reduces `axes`, and writes the results in the row-major order of the other axes.
    ///
    /// `results` must have the length of [`Shape::without`](crate::Shape::without). Each is set on `Ok`.
    #[inline]
    pub fn axes_into<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
        results: &mut [impl Slot<R::Output>],
    ) -> Result<(), Error> {
        let set = view.shape().axis_set(axes.iter().copied())?;
        view.shape().without_set(set).expect_len(results.len())?;
        run(self.level, &self.team, &view, Grouping::Axes(set), reduction, as_uninit(results))
    }

    /// Reduces each tile (pooling), and writes the results in the tiles' order.
    ///
    /// `results` must have one place for each tile. Each is set on `Ok`.
    pub fn tiles_into<T: Element, R: Reduction<T>>(
        &self,
        tiles: &Partition<View<'_, T>>,
        reduction: R,
        results: &mut [impl Slot<R::Output>],
    ) -> Result<(), Error> {
        tiles.counts().expect_len(results.len())?;
        run(
            self.level,
            &self.team,
            tiles.view(),
            Grouping::Tiles(tiles.tiling()),
            reduction,
            as_uninit(results),
        )
    }
}

fn as_uninit<O>(slots: &mut [impl Slot<O>]) -> &mut [MaybeUninit<O>] {
    // SAFETY: a slot has the layout of `O`, and `run` writes only valid values.
    unsafe { slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), slots.len()) }
}

#[inline(always)]
fn engine<'a, T, F, const FAST: bool>(
    fold: F,
    level: Level,
    x: &View<'a, T>,
    y: &View<'a, T>,
) -> Engine<'a, T, F, FAST> {
    Engine { fold, level, x: x.as_ptr(), y: y.as_ptr(), borrow: PhantomData }
}

/// Whether a total that is out of range calls for an error or for a second pass.
const fn needs_range<T: Element, R: Reduction<T>>() -> bool {
    R::ADDS && (T::IS_INTEGER || T::Mean::IS_NARROW)
}

/// Refuses so many elements that a count or an integer total could wrap.
pub(super) fn check_count<T: Element, R: Reduction<T>>(count: usize) -> Result<(), Error> {
    let most = if R::ADDS { usize::try_from(T::MOST).unwrap_or(usize::MAX) } else { usize::MAX };
    let limit = most.min(usize::MAX - 1);
    if count > limit { Err(Error::TooLong { limit }) } else { Ok(()) }
}

/// A float out of range is a result like any other, but an integer is not.
pub(super) fn check_range<T: Element>(is_in_range: bool) -> Result<(), Error> {
    if is_in_range || !T::IS_INTEGER { Ok(()) } else { Err(Error::Overflow) }
}

/// Sets each of `results`, of which there is one for each group.
#[inline(never)]
fn run<T: Element, R: Reduction<T>>(
    level: Level,
    team: &dyn Team,
    x: &View<'_, T>,
    grouping: Grouping<'_>,
    reduction: R,
    results: &mut [MaybeUninit<R::Output>],
) -> Result<(), Error> {
    let y = reduction.other().unwrap_or(x);
    if R::Fold::IS_PAIRED {
        x.shape().expect_rank("axes in the second view", y.rank())?;
        let mut axes = y.shape().dims().iter().zip(x.shape().dims()).enumerate();
        if let Some((axis, (&len, &wanted))) = axes.find(|(_, (len, wanted))| len != wanted) {
            return Err(ShapeError::Mismatch { axis, len, wanted }.into());
        }
    }
    if x.is_empty() {
        for result in results {
            result.write(reduction.of_nothing().ok_or(Error::Empty)?);
        }
        return Ok(());
    }
    check_count::<T, R>(x.len())?;

    let (fold, wide_fold) = reduction.folds();
    let is_in_range = AtomicBool::new(true);
    let (places, wanted) = (Shared(results.as_mut_ptr().cast()), results.len());
    let pass = |each: &dyn Fn(&mut Nest, bool, &dyn Sink<TotalOf<T, R>>)| {
        Nest::for_each(x.layout(), y.layout(), grouping, R::Fold::IS_INDEXED, &mut |nest| {
            let (count, is_alone) = (nest.reduced.count(), nest.kept.count() == wanted);
            each(
                nest,
                is_alone,
                &Finisher { reduction, level, count, places: &places, is_in_range: &is_in_range },
            );
        });
    };
    // SAFETY: the nests come from the views' layouts, and there is a place for each result.
    pass(&|nest, is_alone, sink| unsafe {
        engine::<T, _, true>(fold, level, x, y).nest(nest, is_alone, team, sink)
    });
    let is_in_range = is_in_range.load(Ordering::Relaxed);
    if const { R::ADDS && T::Mean::IS_NARROW } && !is_in_range {
        // SAFETY: as above.
        pass(&|nest, is_alone, sink| unsafe {
            engine::<T, _, false>(wide_fold, level, x, y).nest(nest, is_alone, team, sink)
        });
    }
    check_range::<T>(is_in_range)
}

/// Turns totals of `count` elements into results.
struct Finisher<'a, T, R: Reduction<T>> {
    reduction: R,
    level: Level,
    count: usize,
    places: &'a Shared<R::Output>,
    is_in_range: &'a AtomicBool,
}

impl<T: Element, R: Reduction<T>> Finisher<'_, T, R> {
    fn report(&self, is_in_range: bool) {
        if needs_range::<T, R>() && !is_in_range {
            self.is_in_range.store(false, Ordering::Relaxed);
        }
    }
}

impl<T: Element, R: Reduction<T>> Sink<TotalOf<T, R>> for Finisher<'_, T, R> {
    unsafe fn put(&self, result: isize, total: TotalOf<T, R>) {
        // SAFETY: the caller's promise.
        unsafe { self.places.0.offset(result).write(self.reduction.finish(total, self.count)) }
        self.report(self.reduction.folds().0.is_in_range(total));
    }

    unsafe fn put_all(&self, first: isize, stride: isize, totals: &Lanes<TotalOf<T, R>, ROOM>, count: usize) {
        if stride != 1 {
            // SAFETY: the caller's promise.
            return (0..count)
                .for_each(|lane| unsafe { self.put(first + lane as isize * stride, totals.get(lane)) });
        }
        let (reduction, elements) = (self.reduction, self.count);
        // SAFETY: these results lie side by side, and are this call's alone.
        let places =
            unsafe { slice::from_raw_parts_mut(self.places.0.offset(first).cast::<MaybeUninit<_>>(), count) };
        self.report(self.level.compile(
            places,
            #[inline(always)]
            move |places| {
                let mut is_in_range = true;
                for (lane, place) in places.iter_mut().enumerate() {
                    // SAFETY: the caller's promise.
                    let total = unsafe { totals.get(lane) };
                    place.write(reduction.finish(total, elements));
                    is_in_range &= !needs_range::<T, R>() | reduction.folds().0.is_in_range(total);
                }
                is_in_range
            },
        ));
    }
}
