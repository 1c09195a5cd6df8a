//! Runs a nest: its results, or the elements of a few, are shared among threads.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::element::Element;
use super::fields::{Fields, Lanes};
use super::folds::Fold;
use super::kernels::{Rows, fold_line};
use super::nest::{Loop, Nest, Offsets};
use super::plan::{Limits, Plan, Slabs, TASK_ELEMENTS};
use crate::simd::{HAS_VECTORS, with_baseline, with_large};
use crate::{Level, OneThread, Team};

/// Up to this many elements, planning would cost more than it saves.
pub const TINY: usize = 32;
/// Data smaller than this is taken to be in a cache, where prefetching only costs.
pub const CACHED_BYTES: usize = 8 << 20;
/// A fold whose total is larger than this would take too much stack, once for each lane.
const LARGEST_TOTAL: usize = 96;

/// Where finished totals go, from panels with room for `N`.
pub trait Sink<V: Fields, const N: usize>: Sync {
    /// # Safety
    /// `result` belongs to the nest, and is put only once.
    unsafe fn put(&self, result: isize, total: V);

    /// Puts the first `line.len` of `totals` at the results of `line`, which starts at `first`.
    ///
    /// # Safety
    /// As for `put`, and those totals are set.
    unsafe fn put_line(&self, first: isize, line: Loop, totals: &Lanes<V, N>) {
        // SAFETY: the caller's promise.
        unsafe { put_each(self, first, line, totals) }
    }
}

/// [`Sink::put_line`], one total at a time.
#[inline(always)]
pub unsafe fn put_each<V: Fields, const N: usize>(
    sink: &(impl Sink<V, N> + ?Sized),
    first: isize,
    line: Loop,
    totals: &Lanes<V, N>,
) {
    for lane in 0..line.len {
        // SAFETY: the caller's promise.
        unsafe { sink.put(first + lane as isize * line.stride.result, totals.get(lane)) }
    }
}

/// Places that several threads write, each its own.
pub struct Shared<V>(pub *mut V);

// SAFETY: no two threads touch the same place, so this only sends values.
unsafe impl<V: Send> Sync for Shared<V> {}

impl<V: Fields, const N: usize> Sink<V, N> for Shared<V> {
    unsafe fn put(&self, result: isize, total: V) {
        // SAFETY: there is a place for each result of the nest.
        unsafe { self.0.offset(result).write(total) }
    }
}

/// A fold and the views that it reads. `FAST` is false for one too rare to compile for each level.
pub struct Engine<'a, T, F, const FAST: bool> {
    pub fold: F,
    pub level: Level,
    x: *const T,
    y: *const T,
    borrow: PhantomData<&'a T>,
}

// SAFETY: the pointers stand for shared views.
unsafe impl<T: Sync, F: Sync, const FAST: bool> Sync for Engine<'_, T, F, FAST> {}

impl<'a, T: Element, F: Fold<T>, const FAST: bool> Engine<'a, T, F, FAST> {
    pub const USES_LANES: bool = HAS_VECTORS && size_of::<F::Total>() <= LARGEST_TOTAL;
    /// A run pays for merging its lanes, so the heavier that is, the longer it has to be.
    pub const LONG_RUN: usize = if size_of::<F::Total>() <= 8 && size_of::<T>() > 1 { 80 } else { 160 };

    #[inline(always)]
    pub fn new(fold: F, level: Level, x: &crate::View<'a, T>, y: &crate::View<'a, T>) -> Self {
        Self { fold, level, x: x.as_ptr(), y: y.as_ptr(), borrow: PhantomData }
    }

    /// As [`Level::compile`].
    #[inline(always)]
    pub fn compile<A: ?Sized, B, R>(
        &self,
        a: &mut A,
        b: &mut B,
        body: impl FnOnce(&mut A, &mut B) -> R,
    ) -> R {
        if const { FAST } { self.level.compile(a, b, body) } else { with_baseline(a, b, body) }
    }

    /// The rows of a loop that starts `at` some position.
    #[inline(always)]
    pub fn rows(&self, at: Offsets, Loop { len, stride }: Loop) -> Rows<T> {
        Rows {
            x: self.x.wrapping_offset(at.x),
            y: self.y.wrapping_offset(at.y),
            x_stride: stride.x,
            y_stride: stride.y,
            len,
            index: at.index as usize,
            index_step: stride.index as usize,
            ahead: 0,
        }
    }

    /// The one copy of [`fold_line`] for the paths that are not in a hurry.
    #[inline(never)]
    pub unsafe fn line(&self, rows: Rows<T>) -> F::Total {
        // SAFETY: the caller keeps the promise of `fold_line`.
        unsafe { fold_line(self.fold, rows) }
    }

    /// Gives `sink` the total of each of `nest`'s results. If `is_alone`, they are numbered from 0 on.
    ///
    /// # Safety
    /// `nest` names only elements of the views, and only results that `sink` has.
    pub unsafe fn nest<const N: usize>(
        &self,
        nest: &mut Nest,
        is_alone: bool,
        team: &dyn Team,
        sink: &dyn Sink<F::Total, N>,
    ) {
        let results = nest.kept.count();
        let elements = results * nest.reduced.count();
        // SAFETY: the caller's promise.
        unsafe {
            if const { !Self::USES_LANES } || elements <= TINY {
                return self.without_lanes(nest, sink);
            }
            let is_streamed = elements >= CACHED_BYTES / size_of::<T>();
            let limits = Limits {
                lanes: N / 64 * 64,
                element_bytes: size_of::<T>(),
                long_run: Self::LONG_RUN,
                is_streamed,
            };
            if is_alone && Slabs::are_wanted(results, elements) {
                let slabs = Slabs::new(*nest);
                with_large(&mut |totals| self.in_slabs(&slabs, limits, totals, team, sink));
            } else {
                self.in_panels(nest, limits, elements / TASK_ELEMENTS, team, sink);
            }
        }
    }

    /// One result after another, in a few hundred bytes of stack.
    ///
    /// # Safety
    /// As for [`Self::nest`].
    #[inline(never)]
    pub unsafe fn without_lanes<const N: usize>(&self, nest: &mut Nest, sink: &dyn Sink<F::Total, N>) {
        let rows = nest.reduced.remove(0);
        let mut results = nest.kept.walk(nest.origin, 0);
        for _ in 0..nest.kept.count() {
            let origin = results.next();
            let mut lines = nest.reduced.walk(origin, 0);
            // SAFETY: as in `nest`.
            unsafe {
                let mut total = self.line(self.rows(lines.next(), rows));
                for _ in 1..nest.reduced.count() {
                    total = self.fold.merge(total, self.line(self.rows(lines.next(), rows)));
                }
                sink.put(origin.result, total);
            }
        }
    }

    /// Threads share the elements of each result.
    #[inline(never)]
    unsafe fn in_slabs<const N: usize>(
        &self,
        slabs: &Slabs,
        limits: Limits,
        totals: &mut MaybeUninit<[F::Total; Slabs::TOTALS]>,
        team: &dyn Team,
        sink: &dyn Sink<F::Total, N>,
    ) {
        let (count, results) = (slabs.count(), slabs.results());
        let places = &Shared(totals.as_mut_ptr().cast::<F::Total>());
        // SAFETY: a slab is part of the nest, and has `results` places of its own.
        team.run(count, &mut [], 0, &|slab, _| unsafe {
            self.in_panels::<N>(&mut slabs.nest(slab), limits, 1, &OneThread, places)
        });
        for result in 0..results {
            // SAFETY: each slab has put each of its results.
            unsafe {
                let part = |slab: usize| places.0.add(slab * results + result).read();
                sink.put(
                    result as isize,
                    (1..count).fold(part(0), |total, slab| self.fold.merge(total, part(slab))),
                );
            }
        }
    }

    /// Threads share the results, in at most `most_tasks` tasks.
    #[inline(never)]
    unsafe fn in_panels<const N: usize>(
        &self,
        nest: &mut Nest,
        limits: Limits,
        most_tasks: usize,
        team: &dyn Team,
        sink: &dyn Sink<F::Total, N>,
    ) {
        let workers = if most_tasks > 1 { team.workers().min(most_tasks) } else { 1 };
        let plan = Plan::new(nest, limits, workers);
        let panels = plan.panels.count();
        let task = |first, end| {
            // SAFETY: as in `nest`; each panel belongs to one task, and a workspace may be uninitialised.
            with_large(&mut |work| unsafe { self.panels(&plan, first..end, work.assume_init_mut(), sink) })
        };
        if workers <= 1 {
            return task(0, panels);
        }
        let share = panels.div_ceil(most_tasks.min(8 * workers));
        team.run(panels.div_ceil(share), &mut [], 0, &|number, _| {
            task(number * share, panels.min((number + 1) * share))
        });
    }
}
