//! The loops that every reduction runs: rows folded into lanes, and lanes merged.
//!
//! They are scalar code, shaped so that the compiler turns each loop over lanes into vectors.

mod columns;
mod merges;
mod runs;

use core::ops::Range;

pub use columns::{fold_columns, fold_line};
pub use merges::{merge_groups, merge_rows};
pub use runs::{fold_runs, run_lanes};

use super::folds::Fold;
use crate::simd::prefetch_bytes;

/// The rows that one pass over the lanes takes in.
const STEP_ROWS: usize = 8;

/// Rows of elements that lie side by side, in the view and in the second view.
#[derive(Clone, Copy)]
pub struct Rows<T> {
    pub x: *const T,
    pub y: *const T,
    pub x_stride: isize,
    pub y_stride: isize,
    pub len: usize,
    /// The index of the first row, and the step to each next one.
    pub index: usize,
    pub index_step: usize,
    /// How many elements past those being read to prefetch, or 0 for data that is in the cache.
    pub ahead: usize,
}

impl<T: Copy> Rows<T> {
    /// `len` rows that follow one another, of `width` elements each, indexed by element.
    #[inline(always)]
    pub fn dense(x: *const T, y: *const T, len: usize, width: usize) -> Self {
        let stride = width as isize;
        Self { x, y, x_stride: stride, y_stride: stride, len, index: 0, index_step: width, ahead: 0 }
    }

    /// At most `len` rows, from the `first` on.
    #[inline(always)]
    pub fn part(self, first: usize, len: usize) -> Self {
        Self {
            x: self.x.wrapping_offset(self.x_stride.wrapping_mul(first as isize)),
            y: self.y.wrapping_offset(self.y_stride.wrapping_mul(first as isize)),
            len: len.min(self.len - first),
            index: self.index.wrapping_add(first.wrapping_mul(self.index_step)),
            ..self
        }
    }

    /// The elements of `lane` in rows `row..row + R`, which must exist, from both views.
    #[inline(always)]
    unsafe fn read<const R: usize>(self, row: usize, lane: usize) -> [[T; R]; 2] {
        let read = |first: *const T, stride: isize, at: usize| {
            // SAFETY: the caller's promise.
            unsafe { first.offset(stride.wrapping_mul(row.wrapping_add(at) as isize)).add(lane).read() }
        };
        let mut columns = [[read(self.x, self.x_stride, 0); R]; 2];
        #[allow(clippy::needless_range_loop)]
        for at in 0..R {
            (columns[0][at], columns[1][at]) =
                (read(self.x, self.x_stride, at), read(self.y, self.y_stride, at));
        }
        columns
    }

    /// Prefetches for `bytes` of each of `rows`, from `lane` on.
    #[inline(always)]
    fn prefetch<F: Fold<T>>(self, rows: Range<usize>, lane: usize, bytes: usize) {
        for row in rows {
            let at = |first: *const T, stride: isize| {
                first.wrapping_offset(stride.wrapping_mul(row as isize)).wrapping_add(lane)
            };
            prefetch_bytes(at(self.x, self.x_stride), bytes);
            if F::IS_PAIRED {
                prefetch_bytes(at(self.y, self.y_stride), bytes);
            }
        }
    }
}
