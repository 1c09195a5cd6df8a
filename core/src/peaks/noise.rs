//! What a window does to white noise: how neighbouring bins go together.

use super::lobe::Measures;
use crate::scalar::constant::{cis_pi, sqrt};
use crate::scalar::{Scalar, num};

type Matrix = [[f64; 5]; 5];

/// For five bins a pitch apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Noise<F> {
    /// The Cholesky factor of their covariance, with the reciprocals of its diagonal.
    factor: [[F; 5]; 5],
    /// Their weights that give the spectrum a third and two thirds of a pitch above the middle one.
    pub between: [[F; 5]; 2],
}

impl<F: Scalar> Noise<F> {
    pub(super) const fn new(measures: &Measures) -> Self {
        let squares = Squares::new(measures);
        let covariances = squares.covariances(0.0);
        // Without a good deal of loading, a fit would lean on differences so small that any leakage swamps them.
        let (loaded, plain) = (cholesky(covariances, 4e-3), cholesky(covariances, 1e-4));
        let mut noise = Self { factor: [[num(0.0); 5]; 5], between: [[num(0.0); 5]; 2] };
        let mut row = 0;
        while row < 5 {
            noise.factor[row] = scaled(loaded[row], 1.0);
            if row < 2 {
                let weights = solve(&plain, squares.covariances(-2.0 - (row + 1) as f64 / 3.0));
                noise.between[row] = scaled(weights, 1.0 / covariances[0]);
            }
            row += 1;
        }
        noise
    }

    /// Combines the bins so that their noise is independent.
    #[inline]
    pub fn whiten(&self, values: &mut [num_complex::Complex<F>; 5]) {
        for (i, row) in self.factor.iter().enumerate() {
            let mut value = values[i];
            for (&weight, earlier) in row.iter().zip(&*values).take(i) {
                value -= earlier.scale(weight);
            }
            values[i] = value.scale(row[i]);
        }
    }
}

/// The squared window, whose spectrum is the covariance of noise.
pub(super) struct Squares {
    values: [f64; Self::POINTS],
    bins_per_pitch: f64,
}

impl Squares {
    /// Half the window is integrated over this many points.
    const POINTS: usize = 16;

    const fn abscissa(point: usize) -> f64 {
        (point as f64 + 0.5) / Self::POINTS as f64
    }

    pub const fn new(measures: &Measures) -> Self {
        let (mut values, mut point) = ([0.0; Self::POINTS], 0);
        while point < Self::POINTS {
            let weight = measures.window.weight(Self::abscissa(point));
            values[point] = weight * weight / Self::POINTS as f64;
            point += 1;
        }
        Self { values, bins_per_pitch: measures.pitch * measures.fill }
    }

    pub const fn mean(&self) -> f64 {
        let (mut sum, mut point) = (0.0, 0);
        while point < Self::POINTS {
            (sum, point) = (sum + self.values[point], point + 1);
        }
        sum
    }

    /// At distances of `first` pitches and up to four more.
    const fn covariances(&self, first: f64) -> [f64; 5] {
        let (mut covariances, mut point) = ([0.0; 5], 0);
        while point < Self::POINTS {
            let angle = Self::abscissa(point) * self.bins_per_pitch;
            let (mut term, step, mut distance) = (cis_pi(angle * first), cis_pi(angle), 0);
            while distance < 5 {
                covariances[distance] += term.re * self.values[point];
                (term.re, term.im) =
                    (term.re * step.re - term.im * step.im, term.re * step.im + term.im * step.re);
                distance += 1;
            }
            point += 1;
        }
        covariances
    }
}

const fn scaled<F: Scalar>([a, b, c, d, e]: [f64; 5], factor: f64) -> [F; 5] {
    [num(a * factor), num(b * factor), num(c * factor), num(d * factor), num(e * factor)]
}

/// The lower factor of the symmetric matrix with these diagonals, scaled to a main one of `1 + loading`.
/// Its own diagonal holds reciprocals.
const fn cholesky(diagonals: [f64; 5], loading: f64) -> Matrix {
    let (mut factor, mut entry) = ([[0.0; 5]; 5], 0);
    while entry < 25 {
        let (i, j) = (entry / 5, entry % 5);
        if j <= i {
            let (mut rest, mut k) = (diagonals[i - j] / diagonals[0], 0);
            while k < j {
                (rest, k) = (rest - factor[i][k] * factor[j][k], k + 1);
            }
            factor[i][j] = if i == j { 1.0 / sqrt(rest + loading) } else { rest * factor[j][j] };
        }
        entry += 1;
    }
    factor
}

/// Divides `values` by the matrix that has this factor: down its rows, and then up its columns.
const fn solve(factor: &Matrix, mut values: [f64; 5]) -> [f64; 5] {
    let mut step = 0;
    while step < 10 {
        let (i, mut j) = (if step < 5 { step } else { 9 - step }, 0);
        while j < 5 {
            if step < 5 && j < i {
                values[i] -= factor[i][j] * values[j];
            } else if step >= 5 && j > i {
                values[i] -= factor[j][i] * values[j];
            }
            j += 1;
        }
        values[i] *= factor[i][i];
        step += 1;
    }
    values
}
