//! Runs a nest: panels of results, shared among threads, through the kernels.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;

use super::element::Element;
use super::fields::{Aligned, Fields, Lanes};
use super::folds::Fold;
use super::kernel::{Panel, Rows, fold_line, fold_run, run_lanes};
use super::nest::{Loop, Nest, Offsets};
use super::plan::{Method, PACK_BYTES, PANEL_LANES, Plan};
use crate::simd::{HAS_VECTORS, Strided, pack, with_baseline};
use crate::{Level, OneThread, Team};

/// Up to this many elements, planning would cost more than it saves.
const TINY: usize = 32;
/// The fewest elements that are worth a task of their own.
pub const TASK_ELEMENTS: usize = 1 << 17;
/// The most slabs that the elements of a few results are cut into.
const MOST_SLABS: usize = 64;
/// A total larger than this would take too much stack, once for each lane.
const LARGEST_TOTAL: usize = 128;

/// A little longer than a panel, so that its fields do not all fall in the same cache sets.
pub const ROOM: usize = PANEL_LANES + 16;

/// Where finished totals go.
pub trait Sink<V: Fields>: Sync {
    /// # Safety
    /// `result` belongs to the nest, and is put only once.
    unsafe fn put(&self, result: isize, total: V);

    /// Puts the first `count` of `totals` at the results `first`, `first + stride` and so on.
    ///
    /// # Safety
    /// As for `put`, and those totals are set.
    unsafe fn put_all(&self, first: isize, stride: isize, totals: &Lanes<V, ROOM>, count: usize) {
        for lane in 0..count {
            // SAFETY: the caller's promise.
            unsafe { self.put(first + lane as isize * stride, totals.get(lane)) }
        }
    }
}

/// Places that several threads write, each its own.
pub struct Shared<V>(pub *mut V);

// SAFETY: no two threads touch the same place, so this only sends values.
unsafe impl<V: Send> Sync for Shared<V> {}

impl<V: Fields> Sink<V> for Shared<V> {
    unsafe fn put(&self, result: isize, total: V) {
        // SAFETY: there is a place for each result of the nest.
        unsafe { self.0.offset(result).write(total) }
    }
}

/// A fold and the views that it reads. `FAST` is false for one too rare to compile for each level.
#[derive(Clone, Copy)]
pub struct Engine<'a, T, F, const FAST: bool> {
    pub fold: F,
    pub level: Level,
    pub x: *const T,
    pub y: *const T,
    pub borrow: PhantomData<&'a T>,
}

// SAFETY: the pointers stand for shared views.
unsafe impl<T: Sync, F: Sync, const FAST: bool> Sync for Engine<'_, T, F, FAST> {}

type PackBuffer = MaybeUninit<Aligned<[u8; PACK_BYTES]>>;

impl<T: Element, F: Fold<T>, const FAST: bool> Engine<'_, T, F, FAST> {
    const USES_LANES: bool = HAS_VECTORS && size_of::<F::Total>() <= LARGEST_TOTAL;

    #[inline(always)]
    fn compile<S, R>(&self, state: &mut S, body: impl FnOnce(&mut S) -> R) -> R {
        if FAST { self.level.compile(state, body) } else { with_baseline(state, body) }
    }

    /// Folds the `len` elements, at least one, that lie side by side from `x` and `y` on.
    ///
    /// # Safety
    /// They are readable.
    #[inline(always)]
    pub unsafe fn run(&self, x: *const T, y: *const T, len: usize) -> F::Total {
        let fold = self.fold;
        // SAFETY: the caller's promise.
        unsafe {
            if !Self::USES_LANES || len < run_lanes::<T>().max(TINY) {
                return fold_line(fold, Rows::dense(x, y, len, 1));
            }
            self.compile(
                &mut (),
                #[inline(always)]
                move |()| fold_run(fold, x, y, len),
            )
        }
    }

    /// Gives `sink` the total of each of `nest`'s results. If `is_alone`, they are numbered from 0 on.
    ///
    /// # Safety
    /// `nest` names only elements of the views, and only results that `sink` has.
    pub unsafe fn nest(&self, nest: &mut Nest, is_alone: bool, team: &dyn Team, sink: &dyn Sink<F::Total>) {
        let results = nest.kept.count();
        let elements = results * nest.reduced.count();
        // SAFETY: the caller's promise.
        unsafe {
            if !Self::USES_LANES || elements <= TINY {
                self.without_lanes(nest, sink);
            } else if is_alone && results <= PANEL_LANES / 4 && elements >= 2 * TASK_ELEMENTS {
                self.in_slabs(nest, team, sink);
            } else {
                self.in_panels(nest, team, sink);
            }
        }
    }

    /// One result after another, in a few hundred bytes of stack.
    pub unsafe fn without_lanes(&self, nest: &mut Nest, sink: &dyn Sink<F::Total>) {
        let rows = nest.reduced.remove(0);
        let mut results = nest.kept.walk(nest.origin, 0);
        for _ in 0..nest.kept.count() {
            let origin = results.next();
            let mut lines = nest.reduced.walk(origin, 0);
            // SAFETY: as in `nest`.
            unsafe {
                let totals =
                    (0..nest.reduced.count()).map(|_| fold_line(self.fold, self.rows(lines.next(), rows)));
                if let Some(total) = totals.reduce(|a, b| self.fold.merge(a, b)) {
                    sink.put(origin.result, total);
                }
            }
        }
    }

    /// With few results, threads share each one's elements. The cut ignores how many threads there are.
    #[inline(never)]
    unsafe fn in_slabs(&self, nest: &mut Nest, team: &dyn Team, sink: &dyn Sink<F::Total>) {
        let results = nest.kept.count();
        let wanted =
            (nest.reduced.count() * results / TASK_ELEMENTS).min(PANEL_LANES / results).min(MOST_SLABS);
        let outermost = nest.reduced.iter().rposition(|each| each.len >= wanted).unwrap_or(0);
        let cut = nest.reduced.remove(outermost);
        // Whole vectors and whole steps, where the slabs are long enough.
        let unit = if cut.len / wanted >= 1024 { 512 } else { 1 };
        let thickness = cut.len.div_ceil(wanted).next_multiple_of(unit);
        let slabs = cut.len.div_ceil(thickness);

        let mut totals = [const { MaybeUninit::<F::Total>::uninit() }; PANEL_LANES];
        let (nest, places) = (&*nest, &Shared(totals.as_mut_ptr().cast::<F::Total>()));
        team.run(slabs, &mut [], 0, &|slab, _| {
            let mut part = *nest;
            part.reduced.insert(Loop { len: thickness.min(cut.len - slab * thickness), ..cut });
            part.origin = part.origin + cut.stride.times(slab * thickness);
            part.origin.result += (slab * results) as isize;
            // SAFETY: a slab is part of the nest, and has `results` places of its own.
            unsafe { self.in_panels(&mut part, &OneThread, places) }
        });
        for result in 0..results {
            // SAFETY: each slab has put each of its results.
            unsafe {
                let parts = (0..slabs).map(|slab| totals[slab * results + result].assume_init());
                if let Some(total) = parts.reduce(|a, b| self.fold.merge(a, b)) {
                    sink.put(result as isize, total);
                }
            }
        }
    }

    /// Threads share the results. No lane depends on another, so the cut may follow the thread count.
    unsafe fn in_panels(&self, nest: &mut Nest, team: &dyn Team, sink: &dyn Sink<F::Total>) {
        let most_tasks = nest.kept.count() * nest.reduced.count() / TASK_ELEMENTS;
        let workers = if most_tasks > 1 { team.workers().min(most_tasks) } else { 1 };
        let plan = Plan::new(nest, size_of::<T>());
        let (mut width, unit) = plan.panel_width(size_of::<T>());
        let lines = plan.kept.count();
        if workers > lines {
            width = width.min(plan.lanes.len.div_ceil(workers.div_ceil(lines)).next_multiple_of(unit));
        }
        let panels = lines * if plan.lanes.len <= width { 1 } else { plan.lanes.len.div_ceil(width) };
        if workers <= 1 {
            // SAFETY: as in `nest`.
            return unsafe { self.panels(&plan, width, 0..panels, sink) };
        }
        let share = panels.div_ceil(most_tasks.min(8 * workers));
        team.run(panels.div_ceil(share), &mut [], 0, &|task, _| {
            // SAFETY: as in `nest`, and each panel belongs to one task.
            unsafe { self.panels(&plan, width, task * share..panels.min((task + 1) * share), sink) }
        });
    }

    /// Finishes the panels with these `numbers`, each of at most `width` results.
    #[inline(never)]
    unsafe fn panels(&self, plan: &Plan<'_>, width: usize, numbers: Range<usize>, sink: &dyn Sink<F::Total>) {
        let mut panel = Panel::<T, F, ROOM>::UNSET;
        let mut buffers = [const { PackBuffer::uninit() }; 2];
        // Lines that lie within a panel's span come first, while their memory is in the cache.
        let (near, far) =
            plan.kept.split_at(plan.kept.partition_point(|each| each.reach() < plan.lanes.reach()));
        let (near_lines, cuts) =
            (near.iter().map(|each| each.len).product::<usize>(), plan.lanes.len.div_ceil(width));
        let _ = far;
        for number in numbers {
            let (line, first) = match number {
                0 => (0, 0),
                _ => (
                    number % near_lines + number / (near_lines * cuts) * near_lines,
                    number / near_lines % cuts * width,
                ),
            };
            let origin = plan.kept.walk(plan.origin, line).next() + plan.lanes.stride.times(first);
            let count = width.min(plan.lanes.len - first);
            let mut strips = plan.reduced.walk(origin, 0);
            // SAFETY: the plan names the nest's elements, and the first strip sets `count` totals.
            unsafe {
                for strip in 0..plan.reduced.count() {
                    let (at, is_first) = (strips.next(), strip == 0);
                    match plan.method {
                        Method::Runs => self.runs(plan, at, count, is_first, &mut panel, &mut buffers),
                        Method::Columns { wrap } => {
                            self.columns(plan, at, count, wrap, is_first, &mut panel, &mut buffers)
                        }
                    }
                }
                if let Method::Columns { wrap: wrap @ 2.. } = plan.method {
                    let (fold, index_step) = (self.fold, plan.rows.stride.index as usize);
                    self.compile(
                        &mut panel,
                        #[inline(always)]
                        move |panel| {
                            for rows in (0..wrap.ilog2()).rev().map(|power| 1 << power) {
                                panel.halve(fold, rows * count, rows * index_step);
                            }
                        },
                    );
                }
                sink.put_all(origin.result, plan.lanes.stride.result, &panel.totals, count);
            }
        }
    }

    /// Folds one run into each of `count` totals.
    unsafe fn runs(
        &self,
        plan: &Plan<'_>,
        origin: Offsets,
        count: usize,
        is_first: bool,
        panel: &mut Panel<T, F, ROOM>,
        buffers: &mut [PackBuffer; 2],
    ) {
        let Loop { len, stride } = plan.rows;
        let is_packed = stride.x != 1 || stride.y != 1;
        let piece = if is_packed { PACK_BYTES / size_of::<T>() } else { len };
        let mut done = 0;
        while done < len {
            let len = piece.min(len - done);
            let start = origin + stride.times(done);
            for lane in 0..count {
                let mut row = self.rows(start + plan.lanes.stride.times(lane), Loop::ONCE);
                // SAFETY: as in `panels`; a piece fits the buffers.
                unsafe {
                    if is_packed {
                        row = self.packed(row, Loop { len, stride }, buffers);
                    }
                    let mut total = self.fold.place(
                        self.run(row.x, row.y, len),
                        start.index as usize,
                        stride.index as usize,
                    );
                    if !is_first || done > 0 {
                        total = self.fold.merge(panel.totals.get(lane), total);
                    }
                    panel.totals.set(lane, total);
                }
            }
            done += len;
        }
    }

    /// Folds one `rows` loop into `wrap` lanes for each of `count` results.
    #[allow(clippy::too_many_arguments)]
    unsafe fn columns(
        &self,
        plan: &Plan<'_>,
        origin: Offsets,
        count: usize,
        wrap: usize,
        mut is_first: bool,
        panel: &mut Panel<T, F, ROOM>,
        buffers: &mut [PackBuffer; 2],
    ) {
        let fold = self.fold;
        let (full, rest) = (plan.rows.len >> wrap.ilog2(), plan.rows.len & (wrap - 1));
        let all = self
            .rows(origin, Loop { len: full + usize::from(rest > 0), stride: plan.rows.stride.times(wrap) });
        let piece = if plan.is_packed() { plan.packed_rows(size_of::<T>()) } else { full };
        let mut done = 0;
        while done < all.len {
            let (len, width) =
                if done < full { (piece.min(full - done), wrap * count) } else { (1, rest * count) };
            let mut rows = all.part(done, len);
            // SAFETY: as in `panels`; a piece fits the buffers, and a full row comes before a short one.
            unsafe {
                if plan.is_packed() {
                    rows = self.packed(rows, Loop { len: width, ..plan.lanes }, buffers);
                }
                self.compile(
                    panel,
                    #[inline(always)]
                    move |panel| panel.fold(fold, rows, width, is_first),
                );
            }
            (done, is_first) = (done + len, false);
        }
    }

    #[inline(always)]
    fn rows(&self, at: Offsets, Loop { len, stride }: Loop) -> Rows<T> {
        Rows {
            x: self.x.wrapping_offset(at.x),
            y: self.y.wrapping_offset(at.y),
            x_stride: stride.x,
            y_stride: stride.y,
            len,
            index: at.index as usize,
            index_step: stride.index as usize,
        }
    }

    /// Copies `rows`, whose elements follow `lanes`, to the buffers, where they must fit.
    #[inline(always)]
    unsafe fn packed(
        &self,
        rows: Rows<T>,
        lanes: Loop,
        [x_buffer, y_buffer]: &mut [PackBuffer; 2],
    ) -> Rows<T> {
        assert!(rows.len * lanes.len * size_of::<T>() <= PACK_BYTES);
        let copy = |first, row_stride, lane_stride, buffer: &mut PackBuffer| {
            let from = Strided { first, rows: rows.len, row_stride, lanes: lanes.len, lane_stride };
            // SAFETY: the elements are readable, and the buffer is aligned and large enough.
            unsafe {
                let to = core::slice::from_raw_parts_mut(buffer.as_mut_ptr().cast(), rows.len * lanes.len);
                pack(self.level, from, to, lanes.len);
                to.as_ptr().cast::<T>()
            }
        };
        let x = copy(rows.x, rows.x_stride, lanes.stride.x, x_buffer);
        let y = if F::IS_PAIRED { copy(rows.y, rows.y_stride, lanes.stride.y, y_buffer) } else { x };
        Rows { x, y, x_stride: lanes.len as isize, y_stride: lanes.len as isize, ..rows }
    }
}
