//! The lanes of one result, merged into one.

use crate::reduce::fields::Lanes;
use crate::reduce::folds::Fold;

/// Merges `wrap` rows of `count` totals, whose indices lie `index_step` apart, into the first row.
///
/// # Safety
/// All those totals are set, and `wrap` is a power of two.
#[inline(always)]
pub unsafe fn merge_rows<T, F: Fold<T>, const N: usize>(
    fold: F,
    totals: &mut Lanes<F::Total, N>,
    count: usize,
    mut wrap: usize,
    index_step: usize,
) {
    while wrap > 1 {
        wrap /= 2;
        let half = (wrap * count).min(N / 2);
        for lane in 0..half {
            // SAFETY: the caller's promise.
            unsafe {
                let later = fold.place(totals.get(half + lane), wrap * index_step, 1);
                totals.set(lane, fold.merge(totals.get(lane), later));
            }
        }
    }
}

/// Merges each of `count` groups of `size` neighbours, whose indices lie `index_step` apart, and
/// leaves the results in the first `count` totals.
///
/// # Safety
/// All those totals are set, and `pairs` has room for half of them.
#[inline(always)]
pub unsafe fn merge_groups<T, F: Fold<T>, const N: usize, const HALF: usize>(
    fold: F,
    totals: &mut Lanes<F::Total, N>,
    pairs: &mut Lanes<F::Total, HALF>,
    count: usize,
    mut size: usize,
    mut index_step: usize,
) {
    // SAFETY: the caller's promise; each pass reads only what the one before it set.
    unsafe {
        // A pass spans all the groups, so its vectors are full however small they are.
        while size.is_multiple_of(4) {
            size /= 4;
            merge_pairs(fold, totals, pairs, 2 * size * count, index_step);
            merge_pairs(fold, pairs, totals, size * count, 2 * index_step);
            index_step *= 4;
        }
        for group in 0..if size > 1 { count } else { 0 } {
            let mut total = totals.get(group * size);
            for at in 1..size {
                total = fold.merge(total, fold.place(totals.get(group * size + at), at * index_step, 1));
            }
            totals.set(group, total);
        }
    }
}

#[inline(always)]
unsafe fn merge_pairs<T, F: Fold<T>, const N: usize, const M: usize>(
    fold: F,
    from: &Lanes<F::Total, N>,
    to: &mut Lanes<F::Total, M>,
    count: usize,
    index_step: usize,
) {
    for at in 0..count.min(N / 2).min(M) {
        // SAFETY: as in `merge_groups`.
        unsafe { to.set(at, fold.merge(from.get(2 * at), fold.place(from.get(2 * at + 1), index_step, 1))) }
    }
}
