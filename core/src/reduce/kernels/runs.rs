//! Runs of neighbouring elements, each dealt out to lanes of its own.

use super::{Rows, STEP_ROWS};
use crate::reduce::fields::{Fields, Lanes};
use crate::reduce::folds::Fold;

/// The lanes that a run of `T` is dealt out to: the same on every instruction set.
pub const fn run_lanes<T>() -> usize {
    if size_of::<T>() == 1 { 64 } else { 16 }
}

/// A window into this marks the last lanes of a vector, with one load.
static LAST_LANES: [[u8; 64]; 2] = [[0; 64], [1; 64]];

/// Deals the `len` elements from each of `runs` on out to [`run_lanes`] totals of their own.
/// An index counts from the start of the run, less the lane's number.
///
/// # Safety
/// Those elements are readable, `len >= run_lanes()`, and the totals fit.
#[inline(always)]
pub unsafe fn fold_runs<T: Copy, F: Fold<T>, const N: usize>(
    fold: F,
    totals: &mut Lanes<F::Total, N>,
    runs: Rows<T>,
    len: usize,
) {
    let width = const { run_lanes::<T>() };
    let (rows, tail) = (len / width, len % width);
    // SAFETY: the caller's promise; a run's first block sets its totals.
    unsafe {
        // Short runs share the work of cutting blocks. Long ones are read in address order.
        let together = if rows <= F::ROWS { runs.len } else { 1 };
        let mut first = 0;
        while first < runs.len {
            let start = runs.part(first, 1);
            let all = Rows { ahead: runs.ahead, ..Rows::dense(start.x, start.y, rows, width) };
            let mut done = 0;
            while done < rows {
                let mut block = all.part(done, F::ROWS);
                let tail = if done + block.len == rows { tail } else { 0 };
                for run in first..first + together {
                    deal(fold, totals, run * width, block, tail, done == 0);
                    block.x = block.x.wrapping_offset(runs.x_stride);
                    block.y = block.y.wrapping_offset(runs.y_stride);
                }
                done += block.len;
            }
            first += together;
        }
    }
}

/// Folds one block of a run, and the `tail` elements after it, into the totals from `first` on.
#[inline(always)]
unsafe fn deal<T: Copy, F: Fold<T>, const N: usize>(
    fold: F,
    totals: &mut Lanes<F::Total, N>,
    first: usize,
    block: Rows<T>,
    tail: usize,
    is_first: bool,
) {
    let width = const { run_lanes::<T>() };
    let mut parts = Lanes::<F::Part, 64>::UNSET;
    let has_tail = &LAST_LANES.as_flattened()[64 - width + tail % width..][..width];
    let prefetch = |row: usize| {
        if block.ahead != 0 {
            block.prefetch::<F>(row..row + 1, block.ahead, STEP_ROWS * width * size_of::<T>());
        }
    };
    // SAFETY: as in `fold_runs`; each part is set before it is read.
    unsafe {
        for lane in 0..width {
            parts.set(lane, fold.start(block.x.add(lane).read()));
        }
        let mut row = 0;
        while block.len - row >= STEP_ROWS {
            prefetch(row);
            for lane in 0..width {
                let [x, y] = block.read::<STEP_ROWS>(row, lane);
                parts.set(lane, fold.step(parts.get(lane), x, y, (row * width) as u32, width as u32));
            }
            row += STEP_ROWS;
        }
        // What is left goes in one loop. The compiler would unroll a lighter one, and then often
        // fail to put vectors together from the pieces.
        if row < block.len || tail > 0 {
            prefetch(row);
            let last = (block.len - 1) * width;
            #[allow(clippy::needless_range_loop)]
            for lane in 0..width {
                let step_if = |is_new, part, position: usize| {
                    let [x, y] = block.read::<1>(0, position + lane);
                    Fields::select(is_new, fold.step(part, x, y, position as u32, 0), part)
                };
                let mut part = parts.get(lane);
                for at in 0..STEP_ROWS - 1 {
                    part = step_if(row + at < block.len, part, last.min((row + at) * width));
                }
                // The last vector ends with the run, and only its lanes that are new take part.
                parts.set(lane, step_if(has_tail[lane] != 0, part, last + tail));
            }
        }
        totals.absorb(
            first,
            width,
            is_first,
            #[inline(always)]
            |lane| {
                let rows = block.len as u32 + u32::from(has_tail[lane]);
                fold.place(fold.close(parts.get(lane), rows as usize), block.index, 1)
            },
            #[inline(always)]
            |a, b| fold.merge(a, b),
        );
    }
}
