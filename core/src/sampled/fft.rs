//! The transform down a lattice's columns. Each round has a length of its own, so it keeps no tables.

use super::COLUMNS;
use super::row::{Row, row_by_row, whole};
use crate::Real;

/// Where a transform of `len` rows leaves `bucket`. Bucket `len`, of a real signal, comes last.
#[inline(always)]
pub(super) fn place(bucket: usize, len: usize) -> usize {
    (bucket as u32).reverse_bits().wrapping_shr(32 - len.trailing_zeros()) as usize | (bucket & len)
}

/// `e^(−2πi·multiple·j/len)` for sixteen `j` from `first` on.
#[inline(always)]
fn roots<T: Real>(multiple: u64, first: usize, len: usize) -> Row<T> {
    let step = multiple.wrapping_shl(64 - len.trailing_zeros()).wrapping_neg();
    Row::turned(|j| step.wrapping_mul((first + j) as u64))
}

/// Transforms a power of two of rows in place, by decimation in frequency.
#[inline(always)]
pub(super) fn transform<T: Real>(rows: &mut [Row<T>]) {
    let mut len = rows.len();
    while len >= 4 {
        let span = len / 4;
        for first in (0..span).step_by(COLUMNS) {
            let twiddles = whole([roots::<T>(1, first, len), roots(2, first, len), roots(3, first, len)]);
            for run in rows.chunks_exact_mut(len) {
                let (low, high) = run.split_at_mut(2 * span);
                let ((a, b), (c, d)) = (low.split_at_mut(span), high.split_at_mut(span));
                for j in first..span.min(first + COLUMNS) {
                    row_by_row();
                    let x = [a[j], b[j], c[j], d[j]];
                    let (even, odd) = (x[0] + x[2], x[1] + x[3]);
                    let (step, turned) = (x[0] - x[2], x[1].across_from(x[3]));
                    a[j] = even + odd;
                    b[j] = (even - odd).times(twiddles[1].at(j));
                    c[j] = (step + turned).times(twiddles[0].at(j));
                    d[j] = (step - turned).times(twiddles[2].at(j));
                }
            }
        }
        len = span;
    }
    if len == 2 {
        for [a, b] in rows.as_chunks_mut().0 {
            row_by_row();
            (*a, *b) = (*a + *b, *a - *b);
        }
    }
}

/// Turns the transform of a real signal's pairs of rows into its buckets, of which there is one more.
#[inline(always)]
pub(super) fn unpair<T: Real>(rows: &mut [Row<T>]) {
    let len = rows.len() - 1;
    rows[len] = rows[0];
    for first in (0..=len / 2).step_by(COLUMNS) {
        let twiddles = roots::<T>(1, first, 2 * len);
        for bucket in first..(len / 2 + 1).min(first + COLUMNS) {
            row_by_row();
            let (low, high) = (place(bucket, len), place(len - bucket, len));
            let (value, opposite) = (rows[low].scale(T::of(0.5)), rows[high].conj().scale(T::of(0.5)));
            let (even, odd) = (value + opposite, value.across_from(opposite).times(twiddles.at(bucket)));
            rows[high] = (even - odd).conj();
            rows[low] = even + odd;
        }
    }
}
