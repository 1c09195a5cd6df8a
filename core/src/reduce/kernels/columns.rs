//! Rows folded into lanes, one lane for each column.

use super::{Rows, STEP_ROWS};
use crate::reduce::fields::{Fields, Lanes};
use crate::reduce::folds::{Feed, Fold};
use crate::reduce::plan::FEW_ROWS;
use crate::simd::HAS_VECTORS;

/// The bytes of each row that are read between one round of prefetches and the next.
const STRETCH_BYTES: usize = 128;
/// How far ahead to prefetch along each of a few rows, which later panels go on with.
const FEW_ROWS_AHEAD_BYTES: usize = 4096;

/// Folds `rows` into the first `width` totals, or in place of them if `is_first`.
///
/// # Safety
/// Each row has `width <= N` readable elements, and those totals are set unless `is_first`.
#[inline(always)]
pub unsafe fn fold_columns<T: Copy, F: Fold<T>, const N: usize>(
    fold: F,
    totals: &mut Lanes<F::Total, N>,
    parts: &mut Lanes<F::Part, N>,
    rows: Rows<T>,
    width: usize,
    is_first: bool,
) {
    // With a known bound, the compiler sees that no field's array runs into the next.
    let width = width.min(N);
    if const { N > 1 && F::IS_LIGHT } && rows.len <= FEW_ROWS {
        // SAFETY: the caller's promise.
        return unsafe { fold_few_rows(fold, totals, rows, width, is_first) };
    }
    let mut done = 0;
    while done < rows.len {
        let block = rows.part(done, F::ROWS);
        // SAFETY: the caller's promise; each part is set before it is read.
        unsafe {
            for lane in 0..width {
                parts.set(lane, fold.start(block.x.add(lane).read()));
            }
            if const { N == 1 && !HAS_VECTORS } {
                parts.set(0, fold.in_turn(parts.get(0), Block(block)));
            } else {
                let row = steps::<T, F, N, STEP_ROWS>(fold, parts, block, 0, width);
                steps::<T, F, N, 1>(fold, parts, block, row, width);
            }
            totals.absorb(
                0,
                width,
                is_first && done == 0,
                #[inline(always)]
                |lane| fold.place(fold.close(parts.get(lane), block.len), block.index, block.index_step),
                #[inline(always)]
                |a, b| fold.merge(a, b),
            );
        }
        done += block.len;
    }
}

/// One lane of a block, whose elements are readable.
#[derive(Clone, Copy)]
struct Block<T>(Rows<T>);

impl<T: Copy> Feed<T> for Block<T> {
    #[inline(always)]
    fn feed<F: Fold<T>>(self, fold: F, part: F::Part) -> F::Part {
        let mut parts = Lanes::<_, 1>::UNSET;
        // SAFETY: the elements are readable, and the part is set.
        unsafe {
            parts.set(0, part);
            // Comparisons branch, which keeps more values waiting in registers.
            let row = match const { F::IS_INDEXED } {
                true => steps::<T, F, 1, 4>(fold, &mut parts, self.0, 0, 1),
                false => steps::<T, F, 1, STEP_ROWS>(fold, &mut parts, self.0, 0, 1),
            };
            steps::<T, F, 1, 1>(fold, &mut parts, self.0, row, 1);
            parts.get(0)
        }
    }
}

/// [`fold_columns`] in a single pass, since with so few rows the passes would be most of the work.
#[inline(always)]
unsafe fn fold_few_rows<T: Copy, F: Fold<T>, const N: usize>(
    fold: F,
    totals: &mut Lanes<F::Total, N>,
    rows: Rows<T>,
    width: usize,
    is_first: bool,
) {
    if rows.ahead != 0 {
        rows.prefetch::<F>(0..rows.len, FEW_ROWS_AHEAD_BYTES / size_of::<T>(), width * size_of::<T>());
    }
    // SAFETY: the caller's promise; in place of a missing row the last is read, and then ignored.
    unsafe {
        totals.absorb(
            0,
            width,
            is_first,
            #[inline(always)]
            |lane| {
                let mut part = fold.start(rows.x.add(lane).read());
                for row in 0..FEW_ROWS {
                    let [x, y] = rows.read::<1>(row.min(rows.len - 1), lane);
                    part = Fields::select(
                        row == 0 || row < rows.len,
                        fold.step(part, x, y, row as u32, 1),
                        part,
                    );
                }
                fold.place(fold.close(part, rows.len), rows.index, rows.index_step)
            },
            #[inline(always)]
            |a, b| fold.merge(a, b),
        );
    }
}

/// Takes in the block's rows from `row` on, `R` at a time, and returns the first that is left.
#[inline(always)]
unsafe fn steps<T: Copy, F: Fold<T>, const N: usize, const R: usize>(
    fold: F,
    parts: &mut Lanes<F::Part, N>,
    block: Rows<T>,
    mut row: usize,
    width: usize,
) -> usize {
    let stretch = STRETCH_BYTES * (STEP_ROWS / R) / size_of::<T>();
    while block.len - row >= R {
        let mut first = 0;
        while first < width {
            let end = if block.ahead == 0 { width } else { width.min(first + stretch) };
            if block.ahead != 0 {
                let (target, bytes) = (first + block.ahead, stretch * size_of::<T>());
                if R == 1 {
                    block.prefetch::<F>(row..row + R, first + width, bytes);
                } else if target < width {
                    block.prefetch::<F>(row..row + R, target, bytes);
                } else if row + R < block.len || block.len == F::ROWS {
                    block.prefetch::<F>(row + R..row + 2 * R, target - width, bytes);
                } else {
                    // After the last step comes the first one of the next panel.
                    block.prefetch::<F>(0..R, target, bytes);
                }
            }
            for lane in first..end {
                // SAFETY: as in `fold_columns`.
                unsafe {
                    let [x, y] = block.read::<R>(row, lane);
                    parts.set(lane, fold.step(parts.get(lane), x, y, row as u32, 1));
                }
            }
            first = end;
        }
        row += R;
    }
    row
}

/// Folds one element from each of `rows`, without vectors.
///
/// # Safety
/// There is at least one row, and those elements are readable.
#[inline(always)]
pub unsafe fn fold_line<T: Copy, F: Fold<T>>(fold: F, rows: Rows<T>) -> F::Total {
    let (mut total, mut part) = (Lanes::<F::Total, 1>::UNSET, Lanes::UNSET);
    // SAFETY: the caller's promise; the first row sets the total.
    unsafe {
        core::hint::assert_unchecked(rows.len > 0);
        fold_columns(fold, &mut total, &mut part, Rows { ahead: 0, ..rows }, 1, true);
        total.get(0)
    }
}
