//! Prony's method: the frequencies of a few tones, from adjacent samples of their sum.

use num_complex::Complex;

use super::row::TURN;

type Number = Complex<f64>;

/// How many samples it takes.
pub(super) const SAMPLES: usize = 8;
/// The most tones that it parts.
pub(super) const MOST: usize = 4;

/// Solves the first `count` equations of a Hermitian, positive system. A singular one gives NaN.
#[inline]
pub(super) fn solve(
    mut matrix: [[Number; MOST]; MOST],
    mut values: [Number; MOST],
    count: usize,
) -> [Number; MOST] {
    for pivot in 0..count {
        let scale = matrix[pivot][pivot].re.recip();
        let (pivot_row, pivot_value) = (matrix[pivot].map(|entry| entry * scale), values[pivot] * scale);
        for row in (0..count).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot];
            (pivot..count).for_each(|column| matrix[row][column] -= factor * pivot_row[column]);
            values[row] -= factor * pivot_value;
        }
        (matrix[pivot], values[pivot]) = (pivot_row, pivot_value);
    }
    values
}

/// The frequencies of the `count` steady tones that `samples` is the sum of.
#[inline]
pub(super) fn frequencies(samples: [Number; SAMPLES], count: usize) -> [u64; MOST] {
    // One recurrence predicts each sample from those before it, and each conjugate from those after it.
    let (mut matrix, mut values) = ([[Number::ZERO; MOST]; MOST], [Number::ZERO; MOST]);
    let backwards: [Number; SAMPLES] = core::array::from_fn(|at| samples[SAMPLES - 1 - at].conj());
    for run in samples.windows(count + 1).chain(backwards.windows(count + 1)) {
        for i in 0..count {
            (0..count).for_each(|j| matrix[i][j] += run[i].conj() * run[j]);
            values[i] -= run[i].conj() * run[count];
        }
    }
    let roots = roots(&solve(matrix, values, count)[..count]);
    core::array::from_fn(|i| match i < count {
        true => (libm::atan2(roots[i].im, roots[i].re) * (TURN / core::f64::consts::TAU)) as i64 as u64,
        false => 0,
    })
}

/// The roots of the monic polynomial with these lower coefficients, by Durand and Kerner's iteration.
#[inline]
fn roots(coefficients: &[Number]) -> [Number; MOST] {
    let mut roots = [(0.8, 0.5), (-0.9, -0.3), (-0.4, 0.9), (0.3, -1.0)].map(|(re, im)| Number::new(re, im));
    for _ in 0..40 {
        let mut moved = 0.0;
        for i in 0..coefficients.len() {
            let root = roots[i];
            let value = coefficients.iter().rev().fold(Number::ONE, |value, term| value * root + term);
            let others = (0..coefficients.len()).filter(|&j| j != i);
            let step = value / others.fold(Number::ONE, |product, j| product * (root - roots[j]));
            roots[i] -= step;
            moved += step.norm_sqr();
        }
        if moved.is_nan() || moved < 1e-12 {
            break;
        }
    }
    roots
}
