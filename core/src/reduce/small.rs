//! Shortcuts for a short slice and a small matrix, where a plan would cost more than the work.

use core::mem::MaybeUninit;

use super::element::Element;
use super::engine::{Engine, TINY};
use super::fields::Lanes;
use super::folds::Fold;
use super::job::{finish_lanes, is_final};
use super::kernels::{Rows, fold_columns, fold_line, fold_runs, merge_rows, run_lanes};
use super::nest::{Loop, Offsets};
use super::ops::Reduction;
use super::plan::TASK_ELEMENTS;
use super::scale::Scale;
use crate::simd::{HAS_VECTORS, PACK_BYTES, PackBuffer, Strided, pack};

/// The most results of a small matrix.
const LANES: usize = 64;

/// The result for the views' `len` elements, unless they need the full path.
///
/// # Safety
/// Both views are row-major slices of that length.
#[inline(always)]
pub unsafe fn slice<T: Element, R: Reduction<T>>(
    engine: &Engine<'_, T, R::Fold, true>,
    reduction: R,
    len: usize,
) -> Option<R::Output> {
    let fold = engine.fold;
    let Rows { x, y, .. } = engine.rows(Offsets::default(), Loop::ONCE);
    let total = if len == 0 || len >= 2 * TASK_ELEMENTS {
        return None;
    } else if const { !Engine::<T, R::Fold, true>::USES_LANES } || len < run_lanes::<T>().max(TINY) {
        // SAFETY: the caller's promise.
        unsafe { fold_line(fold, Rows::dense(x, y, len, 1)) }
    } else {
        engine.compile(
            &mut (),
            &mut (),
            #[inline(always)]
            // SAFETY: the caller's promise; the run sets each of its lanes.
            move |(), ()| unsafe {
                let mut lanes = Lanes::<_, LANES>::UNSET;
                fold_runs(fold, &mut lanes, Rows::dense(x, y, 1, 0), len);
                merge_rows(fold, &mut lanes, 1, run_lanes::<T>(), 1);
                lanes.get(0)
            },
        )
    };
    is_final(reduction, total).then(|| reduction.finish(total, len, Scale::ONE))
}

/// Reduces one axis of a matrix. False if it needs the full path.
///
/// # Safety
/// Both views are row-major slices of these lengths, and `results` is as long as the other axis.
#[inline(always)]
pub unsafe fn matrix<T: Element, R: Reduction<T>>(
    engine: &Engine<'_, T, R::Fold, true>,
    reduction: R,
    [height, width]: [usize; 2],
    axis: usize,
    results: &mut [MaybeUninit<R::Output>],
) -> bool {
    let (fold, elements, lanes) = (engine.fold, height * width, results.len());
    let (len, row_stride, lane_stride) = if axis == 0 { (height, width, 1) } else { (width, 1, width) };
    let line = Loop { len, stride: Offsets { index: 1, ..Offsets::elements(row_stride) } };
    if const { R::Fold::IS_LIGHT } && (1..=TINY).contains(&elements) {
        let mut is_in_range = true;
        for (lane, result) in results.iter_mut().enumerate() {
            // SAFETY: these are the elements of one row or one column.
            let total = unsafe { fold_line(fold, engine.rows(Offsets::elements(lane * lane_stride), line)) };
            is_in_range &= is_final(reduction, total);
            result.write(reduction.finish(total, len, Scale::ONE));
        }
        return is_in_range;
    }
    if const { !HAS_VECTORS || !R::Fold::IS_LIGHT || R::Fold::IS_PAIRED }
        || (axis == 1 && width >= Engine::<T, R::Fold, true>::LONG_RUN)
        || !(8..=LANES).contains(&lanes)
        || !(1..=PACK_BYTES / size_of::<T>()).contains(&elements)
    {
        return false;
    }
    // SAFETY: the caller's promise, and the matrix is small.
    unsafe { in_lanes(engine, reduction, engine.rows(Offsets::default(), line), lane_stride, results) }
}

#[inline(never)]
unsafe fn in_lanes<T: Element, R: Reduction<T>>(
    engine: &Engine<'_, T, R::Fold, true>,
    reduction: R,
    mut rows: Rows<T>,
    lane_stride: usize,
    results: &mut [MaybeUninit<R::Output>],
) -> bool {
    let (fold, lanes) = (engine.fold, results.len());
    let mut buffer = PackBuffer::UNSET;
    if lane_stride != 1 {
        let from = Strided {
            first: rows.x,
            rows: rows.len,
            row_stride: 1,
            lanes,
            lane_stride: lane_stride as isize,
            ahead: 0,
        };
        // SAFETY: as in `matrix`; the buffer holds all of it.
        let packed = unsafe { pack(engine.level, from, &mut buffer) };
        rows = Rows { index_step: 1, ..Rows::dense(packed, packed, rows.len, lanes) };
    }
    engine.compile(
        results,
        &mut (),
        #[inline(always)]
        // SAFETY: as in `matrix`; the first row sets the totals.
        move |results, ()| unsafe {
            let (mut totals, mut parts) = (Lanes::<_, LANES>::UNSET, Lanes::UNSET);
            fold_columns(fold, &mut totals, &mut parts, Rows { ahead: 0, ..rows }, lanes, true);
            finish_lanes(reduction, &totals, rows.len, results)
        },
    )
}
