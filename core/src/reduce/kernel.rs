//! The one loop that every reduction runs: rows folded into lanes.

use super::fields::Lanes;
use super::folds::Fold;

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
}

impl<T: Copy> Rows<T> {
    /// `len` rows that follow one another, of `width` elements each, indexed by element.
    #[inline(always)]
    pub fn dense(x: *const T, y: *const T, len: usize, width: usize) -> Self {
        Self { x, y, x_stride: width as isize, y_stride: width as isize, len, index: 0, index_step: width }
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

    /// Takes rows `row..row + R` of `lane` into `part`.
    #[inline(always)]
    unsafe fn step<F: Fold<T>, const R: usize>(
        self,
        fold: F,
        part: F::Part,
        row: usize,
        lane: usize,
    ) -> F::Part {
        // SAFETY: the caller names rows and a lane that exist.
        let (x, y) = unsafe {
            (read::<T, R>(self.x, self.x_stride, row, lane), read(self.y, self.y_stride, row, lane))
        };
        fold.step(part, x, y, row as u32)
    }
}

#[inline(always)]
unsafe fn read<T: Copy, const R: usize>(first: *const T, stride: isize, row: usize, lane: usize) -> [T; R] {
    // SAFETY: the caller names rows and a lane that exist.
    let element = |at: usize| unsafe {
        first.offset(stride.wrapping_mul(row.wrapping_add(at) as isize)).add(lane).read()
    };
    let mut column = [element(0); R];
    for (at, slot) in column.iter_mut().enumerate() {
        *slot = element(at);
    }
    column
}

/// The state of `N` lanes.
pub struct Panel<T, F: Fold<T>, const N: usize> {
    parts: Lanes<F::Part, N>,
    pub totals: Lanes<F::Total, N>,
}

impl<T: Copy, F: Fold<T>, const N: usize> Panel<T, F, N> {
    pub const UNSET: Self = Self { parts: Lanes::UNSET, totals: Lanes::UNSET };

    /// Folds `rows` into the first `width` totals, or in place of them if `is_first`.
    ///
    /// # Safety
    /// Each row has `width <= N` readable elements, and those totals are set unless `is_first`.
    #[inline(always)]
    pub unsafe fn fold(&mut self, fold: F, rows: Rows<T>, width: usize, mut is_first: bool) {
        let mut done = 0;
        while done < rows.len {
            let block = rows.part(done, F::ROWS);
            // SAFETY: the caller's promise; each part is set before it is read.
            unsafe {
                for lane in 0..width {
                    self.parts.set(lane, fold.start(block.x.add(lane).read()));
                }
                let row = self.steps::<STEP_ROWS>(fold, block, 0, width);
                self.steps::<1>(fold, block, row, width);
                if is_first {
                    for lane in 0..width {
                        self.totals.set(lane, self.close(fold, block, lane));
                    }
                } else {
                    for lane in 0..width {
                        self.totals
                            .set(lane, fold.merge(self.totals.get(lane), self.close(fold, block, lane)));
                    }
                }
            }
            (done, is_first) = (done + block.len, false);
        }
    }

    /// Takes in the block's rows from `row` on, `R` at a time, and returns the first that is left.
    #[inline(always)]
    unsafe fn steps<const R: usize>(
        &mut self,
        fold: F,
        block: Rows<T>,
        mut row: usize,
        width: usize,
    ) -> usize {
        while block.len - row >= R {
            for lane in 0..width {
                // SAFETY: as in `fold`.
                unsafe { self.parts.set(lane, block.step::<F, R>(fold, self.parts.get(lane), row, lane)) }
            }
            row += R;
        }
        row
    }

    #[inline(always)]
    unsafe fn close(&self, fold: F, block: Rows<T>, lane: usize) -> F::Total {
        // SAFETY: as in `fold`.
        fold.place(fold.close(unsafe { self.parts.get(lane) }, block.len), block.index, block.index_step)
    }

    /// Merges the totals `half..2 * half`, whose indices count from `index`, into those before them.
    ///
    /// # Safety
    /// All those totals are set.
    #[inline(always)]
    pub unsafe fn halve(&mut self, fold: F, half: usize, index: usize) {
        for lane in 0..half {
            // SAFETY: the caller's promise.
            unsafe {
                let later = fold.place(self.totals.get(half + lane), index, 1);
                self.totals.set(lane, fold.merge(self.totals.get(lane), later));
            }
        }
    }
}

/// Folds one element from each of `rows`, without vectors.
///
/// # Safety
/// There is at least one row, and those elements are readable.
#[inline(always)]
pub unsafe fn fold_line<T: Copy, F: Fold<T>>(fold: F, rows: Rows<T>) -> F::Total {
    let mut panel = Panel::<T, F, 1>::UNSET;
    // SAFETY: the caller's promise; the first row sets the total.
    unsafe {
        panel.fold(fold, rows, 1, true);
        panel.totals.get(0)
    }
}

/// The lanes that a run of `T` is dealt out to: the same on every instruction set.
pub const fn run_lanes<T>() -> usize {
    if size_of::<T>() < 4 { 64 / size_of::<T>() } else { 16 }
}

/// Folds `len` elements that lie side by side. Indices count them.
///
/// # Safety
/// Those elements are readable, and `len >= run_lanes()`.
#[inline(always)]
pub unsafe fn fold_run<T: Copy, F: Fold<T>>(fold: F, x: *const T, y: *const T, len: usize) -> F::Total {
    let width = const { run_lanes::<T>() };
    let mut panel = Panel::<T, F, 64>::UNSET;
    // SAFETY: the rows and the tail are the caller's elements; the first row sets every total.
    unsafe {
        core::hint::assert_unchecked(len >= width);
        panel.fold(fold, Rows::dense(x, y, len / width, width), width, true);
        // Spelt out, so that each length is a constant.
        macro_rules! halve {
            ($($half:literal),*) => { $(if width > $half { panel.halve(fold, $half, $half) })* };
        }
        halve!(32, 16, 8, 4, 2, 1);
        let total = panel.totals.get(0);
        match len % width {
            0 => total,
            tail => fold.merge(total, fold_line(fold, Rows::dense(x, y, len, 1).part(len - tail, tail))),
        }
    }
}
