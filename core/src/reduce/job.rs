//! One job from start to end: its nests go through the engine, and their totals become results.

use core::mem::MaybeUninit;
use core::slice;
use core::sync::atomic::{AtomicBool, Ordering};

use super::custom::Custom;
use super::element::Element;
use super::engine::{CACHED_BYTES, Engine, Shared, Sink, put_each};
use super::fields::{Lanes, Whole};
use super::folds::{Fold, Scaled, Scaling};
use super::nest::{Grouping, Loop, Nest};
use super::number::Float;
use super::ops::{Reduction, TotalOf};
use super::plan::MERGED_LANES;
use super::scale::Scale;
use super::tally::check_paired;
use crate::simd::prefetch_bytes;
use crate::{Error, Level, Team, View};

/// Memory serves rows at full speed only in stretches of about this length.
const ROW_BYTES: usize = 16 * 1024;
/// The most stack that a panel's lanes take.
const PANEL_BYTES: usize = 416 * 1024;
/// How far ahead to prefetch the places of results, when there are many.
const RESULTS_AHEAD_BYTES: usize = 4096;
/// Extra lanes, so that a panel's arrays do not all start in the same cache set.
const SKEW: usize = 16;

/// False for a total that calls for an error or for a second look, as it may have left its range.
#[inline(always)]
pub fn is_final<T: Element, R: Reduction<T>>(reduction: R, total: TotalOf<T, R>) -> bool {
    let (fold, _) = reduction.folds();
    !R::ADDS | (fold.is_in_range(total) & !fold.is_faint(total))
}

/// Refuses so many elements that a count or an integer total could wrap.
pub fn check_count<T: Element, R: Reduction<T>>(count: usize) -> Result<(), Error> {
    let most = if R::ADDS { usize::try_from(T::MOST).unwrap_or(usize::MAX) } else { usize::MAX };
    let limit = most.min(usize::MAX - 1);
    if count > limit { Err(Error::TooLong { limit }) } else { Ok(()) }
}

/// A float out of range is a result like any other, but an integer is not.
pub fn check_range<T: Element>(is_in_range: bool) -> Result<(), Error> {
    if is_in_range || !T::IS_INTEGER { Ok(()) } else { Err(Error::Overflow) }
}

/// Sets each of `results`, of which there is one for each group.
#[inline(never)]
pub fn run<T: Element, R: Reduction<T>>(
    level: Level,
    team: &dyn Team,
    x: &View<'_, T>,
    grouping: Grouping<'_>,
    reduction: R,
    results: &mut [MaybeUninit<R::Output>],
) -> Result<(), Error> {
    let y = reduction.other().unwrap_or(x);
    if !core::ptr::addr_eq(x, y) {
        check_paired(x.shape(), y.shape())?;
    }
    if x.is_empty() {
        for result in results {
            result.write(reduction.of_nothing().ok_or(Error::Empty)?);
        }
        return Ok(());
    }
    check_count::<T, R>(x.len())?;

    let places = Shared(results.as_mut_ptr().cast());
    let is_in_range = AtomicBool::new(true);
    let job = Job { reduction, level, x, y, grouping, places, results: results.len(), is_in_range };
    let (fold, wide_fold) = reduction.folds();
    job.pass::<_, true>(fold, team);
    let is_in_range = job.is_in_range.load(Ordering::Relaxed);
    if const { R::ADDS && T::Mean::IS_NARROW } && !is_in_range {
        job.pass::<_, false>(wide_fold, team);
    }
    if const { R::ADDS && T::IS_DOUBLE }
        && !is_in_range
        && (has_extremes(level, team, x)? || (R::Fold::IS_PAIRED && has_extremes(level, team, y)?))
    {
        job.scaled_pass(fold);
    }
    check_range::<T>(is_in_range)
}

/// Whether any element could have sent a total out of range. NaN, infinity and zeros look the same
/// in a total, and this quick read spares them the slow pass.
fn has_extremes<T: Element>(level: Level, team: &dyn Team, view: &View<'_, T>) -> Result<bool, Error> {
    let any = Custom::mapped(0, |x: T| u64::from(x.float().is_extreme()), |a, b| a | b);
    let mut found = [MaybeUninit::new(0)];
    run(level, team, view, Grouping::Axes(u32::MAX), any, &mut found)?;
    // SAFETY: it was set from the start.
    Ok(unsafe { found[0].assume_init() } != 0)
}

/// Views of one shape, not empty, and a place for the result of each of their groups.
struct Job<'a, T, R: Reduction<T>> {
    reduction: R,
    level: Level,
    x: &'a View<'a, T>,
    y: &'a View<'a, T>,
    grouping: Grouping<'a>,
    places: Shared<R::Output>,
    results: usize,
    is_in_range: AtomicBool,
}

impl<T: Element, R: Reduction<T>> Job<'_, T, R> {
    /// Whether a panel of `lanes` is of use, and fits the stack.
    const fn has_room(lanes: usize) -> bool {
        let lane_bytes = size_of::<TotalOf<T, R>>() + size_of::<<R::Fold as Fold<T>>::Part>();
        lanes * size_of::<T>() <= ROW_BYTES && lanes.saturating_mul(lane_bytes) <= PANEL_BYTES
    }

    /// Sets every result. The conditions are constants, so only one width is compiled.
    #[inline(always)]
    fn pass<F: Fold<T, Total = TotalOf<T, R>>, const FAST: bool>(&self, fold: F, team: &dyn Team) {
        if const { FAST && Self::has_room(16 * MERGED_LANES) } {
            self.pass_with::<F, FAST, { 16 * MERGED_LANES + SKEW }>(fold, team);
        } else if const { FAST && Self::has_room(4 * MERGED_LANES) } {
            self.pass_with::<F, FAST, { 4 * MERGED_LANES + SKEW }>(fold, team);
        } else if const { FAST && Self::has_room(2 * MERGED_LANES) } {
            self.pass_with::<F, FAST, { 2 * MERGED_LANES + SKEW }>(fold, team);
        } else {
            self.pass_with::<F, FAST, { MERGED_LANES + SKEW }>(fold, team);
        }
    }

    #[inline(always)]
    fn pass_with<F: Fold<T, Total = TotalOf<T, R>>, const FAST: bool, const N: usize>(
        &self,
        fold: F,
        team: &dyn Team,
    ) {
        let engine = Engine::<T, F, FAST>::new(fold, self.level, self.x, self.y);
        Nest::for_each(self.x.layout(), self.y.layout(), self.grouping, F::IS_INDEXED, &mut |nest| {
            let finisher = Finisher::<T, R, FAST> { job: self, count: nest.reduced.count() };
            let is_alone = nest.kept.count() == self.results;
            // SAFETY: the nest comes from the views' layouts, and there is a place for each result.
            unsafe { engine.nest::<N>(nest, is_alone, team, &finisher) }
        });
    }

    /// Sets every result from scaled totals. It is too rare to be worth lanes or threads.
    #[cold]
    fn scaled_pass(&self, fold: R::Fold) {
        let engine = Engine::<T, _, false>::new(Scaling(fold), self.level, self.x, self.y);
        Nest::for_each(self.x.layout(), self.y.layout(), self.grouping, R::Fold::IS_INDEXED, &mut |nest| {
            let finisher = ScaledFinisher(Finisher { job: self, count: nest.reduced.count() });
            // SAFETY: as in `pass_with`.
            unsafe { engine.without_lanes(nest, &finisher) }
        });
    }
}

/// Turns totals of `count` elements into a job's results.
struct Finisher<'a, T, R: Reduction<T>, const FAST: bool> {
    job: &'a Job<'a, T, R>,
    count: usize,
}

impl<T: Element, R: Reduction<T>, const FAST: bool> Finisher<'_, T, R, FAST> {
    fn report(&self, is_in_range: bool) {
        if R::ADDS && !is_in_range {
            self.job.is_in_range.store(false, Ordering::Relaxed);
        }
    }

    /// # Safety
    /// As for [`Sink::put`].
    #[inline(always)]
    unsafe fn write(&self, result: isize, total: TotalOf<T, R>, scale: Scale) {
        // SAFETY: the caller's promise.
        unsafe { self.job.places.0.offset(result).write(self.job.reduction.finish(total, self.count, scale)) }
    }
}

/// A [`Finisher`] for totals that carry a scale.
struct ScaledFinisher<'a, T, R: Reduction<T>>(Finisher<'a, T, R, false>);

impl<T: Element, R: Reduction<T>> Sink<Whole<Scaled<TotalOf<T, R>>>, 1> for ScaledFinisher<'_, T, R> {
    unsafe fn put(&self, result: isize, Whole(scaled): Whole<Scaled<TotalOf<T, R>>>) {
        // SAFETY: the caller's promise.
        unsafe { self.0.write(result, scaled.total, scaled.scale) }
    }
}

impl<T: Element, R: Reduction<T>, const FAST: bool, const N: usize> Sink<TotalOf<T, R>, N>
    for Finisher<'_, T, R, FAST>
{
    unsafe fn put(&self, result: isize, total: TotalOf<T, R>) {
        // SAFETY: the caller's promise.
        unsafe { self.write(result, total, Scale::ONE) }
        self.report(is_final(self.job.reduction, total));
    }

    unsafe fn put_line(&self, first: isize, line: Loop, totals: &Lanes<TotalOf<T, R>, N>) {
        if const { !FAST } || line.stride.result != 1 {
            // SAFETY: the caller's promise.
            return unsafe { put_each(self, first, line, totals) };
        }
        let (reduction, count) = (self.job.reduction, self.count);
        // SAFETY: these results lie side by side, and are this call's alone.
        let places = unsafe {
            slice::from_raw_parts_mut(self.job.places.0.offset(first).cast::<MaybeUninit<_>>(), line.len)
        };
        if self.job.results >= CACHED_BYTES / size_of::<R::Output>().max(1) {
            prefetch_bytes(
                places.as_ptr().wrapping_byte_add(RESULTS_AHEAD_BYTES),
                size_of_val(places).min(RESULTS_AHEAD_BYTES),
            );
        }
        self.report(self.job.level.compile(
            places,
            &mut (),
            #[inline(always)]
            // SAFETY: the caller's promise.
            move |places, ()| unsafe { finish_lanes(reduction, totals, count, places) },
        ));
    }
}

/// Sets `results` from totals of `count` elements. False if one of those was out of range.
///
/// # Safety
/// A total is set for each result.
#[inline(always)]
pub unsafe fn finish_lanes<T: Element, R: Reduction<T>, const N: usize>(
    reduction: R,
    totals: &Lanes<TotalOf<T, R>, N>,
    count: usize,
    results: &mut [MaybeUninit<R::Output>],
) -> bool {
    let mut is_in_range = true;
    for (lane, result) in results.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        let total = unsafe { totals.get(lane) };
        result.write(reduction.finish(total, count, Scale::ONE));
        is_in_range &= is_final(reduction, total);
    }
    is_in_range
}
