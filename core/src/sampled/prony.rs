//! Prony's method: the frequencies of a few tones, from adjacent samples of their sum.

use core::array::from_fn;
use core::f64::consts::TAU;

use num_complex::Complex;
use num_traits::Float;

use super::row::TURN;

type Number = Complex<f64>;

/// How many samples it takes.
pub(super) const SAMPLES: usize = 8;

/// Solves a Hermitian, positive system. A singular one gives NaN.
#[inline(always)]
pub(super) fn solve<const N: usize>(mut matrix: [[Number; N]; N], mut values: [Number; N]) -> [Number; N] {
    for pivot in 0..N {
        let scale = matrix[pivot][pivot].re.recip();
        let (pivot_row, pivot_value) = (matrix[pivot].map(|entry| entry * scale), values[pivot] * scale);
        for row in (0..N).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot];
            (pivot..N).for_each(|column| matrix[row][column] -= factor * pivot_row[column]);
            values[row] -= factor * pivot_value;
        }
        (matrix[pivot], values[pivot]) = (pivot_row, pivot_value);
    }
    values
}

/// The frequencies of the `N` steady tones, at most four, that `samples` is the sum of.
pub(super) fn frequencies<const N: usize>(samples: [Number; SAMPLES]) -> [u64; N] {
    let product = |i: usize, j: usize| {
        let mut sum = Number::ZERO;
        for at in 0..SAMPLES - N {
            sum += samples[at + i].conj() * samples[at + j];
        }
        sum
    };
    // One recurrence predicts each sample from those before it, and each conjugate from those after it.
    let entry = |i: usize, j: usize| product(i, j) + product(N - j, N - i);
    let coefficients: [Number; N] = solve(from_fn(|i| from_fn(|j| entry(i, j))), from_fn(|i| -entry(i, N)));
    roots(coefficients).map(|root| (libm::atan2(root.im, root.re) * (TURN / TAU)) as i64 as u64)
}

/// The roots of the monic polynomial with these lower coefficients, by Durand and Kerner's iteration.
fn roots<const N: usize>(coefficients: [Number; N]) -> [Number; N] {
    let mut roots: [Number; N] = from_fn(|i| [(0.8, 0.5), (-0.9, -0.3), (-0.4, 0.9), (0.3, -1.0)][i])
        .map(|(re, im)| Number::new(re, im));
    if N == 2 {
        // Most are pairs, which the quadratic formula starts on their roots.
        let middle = coefficients[1] * -0.5;
        let square = middle * middle - coefficients[0];
        let size = Float::sqrt(square.norm_sqr());
        let halfway = if square.re < 0.0 { (size - square) * Number::I } else { size + square };
        let half_gap = halfway * Float::sqrt(size / halfway.norm_sqr());
        (roots[0], roots[1]) = (middle + half_gap, middle - half_gap);
    }
    for _ in 0..40 {
        let mut moved = 0.0;
        for i in 0..N {
            let root = roots[i];
            let value = coefficients.iter().rev().fold(Number::ONE, |value, term| value * root + term);
            let others = (0..N).filter(|&j| j != i);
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
