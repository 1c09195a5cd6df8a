//! One task: panels of results, fed to the kernels as their plan says.

use core::ops::Range;

use super::element::Element;
use super::engine::{Engine, Sink};
use super::fields::Lanes;
use super::folds::Fold;
use super::kernels::{Rows, fold_columns, fold_runs, merge_groups, merge_rows, run_lanes};
use super::nest::{Loop, Offsets};
use super::plan::{MERGED_LANES, Method, Plan, RUN_RESULTS};
use crate::simd::{PackBuffer, Strided, pack};

/// How far ahead to prefetch along one stream, and along each of the rows of a step.
const STREAM_AHEAD_BYTES: usize = 8 * 1024;
const ROW_AHEAD_BYTES: usize = 1024;

/// The lanes of the runs that are merged together.
const BATCH_LANES: usize = MERGED_LANES - RUN_RESULTS;

/// What a task works in, with room for `N >= MERGED_LANES` lanes. None of it is set at first.
pub struct Workspace<T, F: Fold<T>, const N: usize> {
    totals: Lanes<F::Total, N>,
    parts: Lanes<F::Part, N>,
    pairs: Lanes<F::Total, { MERGED_LANES / 2 + 16 }>,
    buffers: [PackBuffer; 2],
}

impl<T: Element, F: Fold<T>, const FAST: bool> Engine<'_, T, F, FAST> {
    /// Finishes the panels with these `numbers`.
    ///
    /// # Safety
    /// The plan is for `N` lanes, and for a nest that keeps the promise of [`Engine::nest`].
    #[inline(never)]
    pub unsafe fn panels<const N: usize>(
        &self,
        plan: &Plan<'_>,
        numbers: Range<usize>,
        work: &mut Workspace<T, F, N>,
        sink: &dyn Sink<F::Total, N>,
    ) {
        let fold = self.fold;
        let mut origins = plan.panels.walk(plan.origin, numbers.start);
        for _ in numbers {
            let origin = origins.next();
            let count = plan.width.min(plan.line.len - (origin.index - plan.origin.index) as usize);
            let mut strips = plan.strips.walk(Offsets { index: plan.origin.index, ..origin }, 0);
            // SAFETY: the caller's promise; the first strip sets the totals.
            unsafe {
                for strip in 0..plan.strips.count() {
                    match plan.method {
                        Method::Runs => self.runs(plan, strips.next(), count, strip == 0, work),
                        _ => self.columns(plan, strips.next(), count, strip == 0, work),
                    }
                }
                match plan.method {
                    Method::Columns => {}
                    Method::Runs => {
                        (0..count).for_each(|at| work.totals.set(at, work.totals.get(BATCH_LANES + at)))
                    }
                    Method::Grouped(group) => {
                        self.merge_groups(count, group.len, group.stride.index as usize, work)
                    }
                    Method::Wrapped(wrap) => self.compile(
                        &mut work.totals,
                        &mut (),
                        #[inline(always)]
                        move |totals, ()| {
                            merge_rows(fold, totals, count, wrap, plan.rows.stride.index as usize)
                        },
                    ),
                }
                sink.put_line(origin.result, Loop { len: count, ..plan.line }, &work.totals);
            }
        }
    }

    /// Folds one `rows` loop into the lanes of `count` results.
    #[inline(always)]
    unsafe fn columns<const N: usize>(
        &self,
        plan: &Plan<'_>,
        origin: Offsets,
        count: usize,
        is_first: bool,
        work: &mut Workspace<T, F, N>,
    ) {
        let (wrap, lanes) = match plan.method {
            Method::Wrapped(wrap) => (wrap, count),
            Method::Grouped(group) => (1, count * group.len),
            Method::Runs | Method::Columns => (1, count),
        };
        let (full, rest) = (plan.rows.len >> wrap.trailing_zeros(), plan.rows.len & (wrap - 1));
        let mut all = self
            .rows(origin, Loop { len: full + usize::from(rest > 0), stride: plan.rows.stride.times(wrap) });
        if plan.is_streamed {
            // A short row prefetches the same lanes of the next step.
            let ahead = ROW_AHEAD_BYTES / size_of::<T>();
            all.ahead = if wrap * lanes <= 2 * ahead { wrap * lanes } else { ahead };
        }
        let piece = if plan.packed_rows > 0 { plan.packed_rows } else { full };
        let mut done = 0;
        while done < all.len {
            let (len, width) =
                if done < full { (piece.min(full - done), wrap * lanes) } else { (1, rest * lanes) };
            let (fold, mut rows, is_first) = (self.fold, all.part(done, len), is_first && done == 0);
            // SAFETY: as in `panels`; a piece fits the buffers, and a full row comes before a short one.
            unsafe {
                if plan.packed_rows > 0 {
                    rows = self.packed(plan, rows, width, &mut work.buffers);
                }
                self.compile(
                    &mut work.totals,
                    &mut work.parts,
                    #[inline(always)]
                    move |totals, parts| fold_columns(fold, totals, parts, rows, width, is_first),
                );
            }
            done += len;
        }
    }

    /// Folds one run into each of `count` totals, which lie after the lanes of a batch.
    #[inline(never)]
    unsafe fn runs<const N: usize>(
        &self,
        plan: &Plan<'_>,
        origin: Offsets,
        count: usize,
        is_first: bool,
        work: &mut Workspace<T, F, N>,
    ) {
        let (fold, run, most_runs) = (self.fold, plan.rows, BATCH_LANES / run_lanes::<T>());
        let (piece, batch) = match plan.packed_rows {
            0 => (run.len, most_runs),
            room => (room.min(run.len), (room / run.len).clamp(1, most_runs)),
        };
        let (mut first, mut done) = (0, 0);
        while first < count {
            let len = piece.min(run.len - done);
            let start = origin + run.stride.times(done) + plan.line.stride.times(first);
            let mut runs = self.rows(start, Loop { len: batch.min(count - first), ..plan.line });
            // SAFETY: as in `panels`; the pieces fit the batch and the buffers.
            unsafe {
                if plan.packed_rows > 0 {
                    runs = self.packed(plan, runs, len, &mut work.buffers);
                } else if plan.is_streamed {
                    runs.ahead = STREAM_AHEAD_BYTES / size_of::<T>();
                }
                if len >= run_lanes::<T>() {
                    self.compile(
                        &mut work.totals,
                        &mut (),
                        #[inline(always)]
                        move |totals, ()| fold_runs(fold, totals, runs, len),
                    );
                    self.merge_groups(runs.len, run_lanes::<T>(), 1, work);
                } else {
                    for at in 0..runs.len {
                        let run = runs.part(at, 1);
                        work.totals.set(at, self.line(Rows::dense(run.x, run.y, len, 1)));
                    }
                }
                for at in 0..runs.len {
                    let total =
                        fold.place(work.totals.get(at), start.index as usize, run.stride.index as usize);
                    let lane = BATCH_LANES + first + at;
                    work.totals.set(
                        lane,
                        if is_first && done == 0 { total } else { fold.merge(work.totals.get(lane), total) },
                    );
                }
            }
            (first, done) = if done + len < run.len { (first, done + len) } else { (first + batch, 0) };
        }
    }

    #[inline(always)]
    unsafe fn merge_groups<const N: usize>(
        &self,
        count: usize,
        size: usize,
        index_step: usize,
        work: &mut Workspace<T, F, N>,
    ) {
        let fold = self.fold;
        self.compile(
            &mut work.totals,
            &mut work.pairs,
            #[inline(always)]
            // SAFETY: as in `panels`; a plan merges at most `MERGED_LANES` lanes.
            move |totals, pairs| unsafe { merge_groups(fold, totals, pairs, count, size, index_step) },
        );
    }

    /// Copies `lanes` lanes of `rows` to the buffers, where they must fit.
    #[inline(always)]
    unsafe fn packed(
        &self,
        plan: &Plan<'_>,
        rows: Rows<T>,
        lanes: usize,
        [x_buffer, y_buffer]: &mut [PackBuffer; 2],
    ) -> Rows<T> {
        let ahead = if plan.is_streamed { STREAM_AHEAD_BYTES } else { 0 };
        let copy = |first, row_stride, lane_stride, buffer: &mut PackBuffer| {
            let from = Strided { first, rows: rows.len, row_stride, lanes, lane_stride, ahead };
            // SAFETY: as in `panels`.
            unsafe { pack(self.level, from, buffer) }
        };
        let x = copy(rows.x, rows.x_stride, plan.lane_stride.x, x_buffer);
        let y = if F::IS_PAIRED { copy(rows.y, rows.y_stride, plan.lane_stride.y, y_buffer) } else { x };
        Rows { x, y, x_stride: lanes as isize, y_stride: lanes as isize, ahead: 0, ..rows }
    }
}
