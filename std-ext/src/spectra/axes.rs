//! A dense transform over several axes, which opens the buckets of an N-D search.

use std::f64::consts::TAU;

use spectile_core::backend::Dense;
use spectile_core::{Complex, Real};

use crate::dense::{self, SharedDense};

/// This many lines along a strided axis are gathered at a time: a cache line of `f32`.
const LINES: usize = 8;

pub(super) struct Axes<T> {
    /// Each axis's length and transform, the last axis first.
    axes: Vec<(usize, SharedDense<T>)>,
    /// What to multiply the values by first, if anything.
    turns: Vec<Complex<T>>,
}

impl<T: Real> Axes<T> {
    /// A transform of a row-major array. With a `period`, it first turns value `c` by `e^(2πi·c/period)`.
    pub fn new(dims: &[usize], period: Option<usize>) -> Self {
        let turn = |column: usize, period: usize| {
            let turn = Complex::cis(TAU * column as f64 / period as f64);
            Complex::new(T::of(turn.re), T::of(turn.im))
        };
        let turns = period
            .iter()
            .flat_map(|&period| (0..dims.iter().product()).map(move |column| turn(column, period)));
        Self {
            axes: dims.iter().rev().map(|&dim| (dim, dense::of_len(dim))).collect(),
            turns: turns.collect(),
        }
    }

    /// Each axis's length, the distance between its values, how many lines to gather, and its transform.
    fn steps(&self) -> impl Iterator<Item = (usize, usize, usize, &SharedDense<T>)> {
        self.axes.iter().scan(1, |inner, (dim, dense)| {
            let stride = std::mem::replace(inner, *inner * dim);
            Some((*dim, stride, if stride == 1 { 0 } else { LINES.min(stride) }, dense))
        })
    }
}

impl<T: Real> Dense<T> for Axes<T> {
    fn scratch_len(&self) -> usize {
        self.steps().map(|(dim, _, lines, dense)| lines * dim + dense.scratch_len()).max().unwrap_or(0)
    }

    fn transform(&self, data: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        data.iter_mut().zip(&self.turns).for_each(|(value, turn)| *value *= turn);
        for (dim, stride, lines, dense) in self.steps() {
            let (gathered, scratch) = scratch.split_at_mut(lines * dim);
            for plane in data.chunks_exact_mut(dim * stride) {
                if stride == 1 {
                    dense.transform(plane, scratch);
                    continue;
                }
                for first in (0..stride).step_by(lines) {
                    let columns = first..stride.min(first + lines);
                    for (at, row) in plane.chunks_exact(stride).enumerate() {
                        gathered[at..]
                            .iter_mut()
                            .step_by(dim)
                            .zip(&row[columns.clone()])
                            .for_each(|(to, from)| *to = *from);
                    }
                    gathered
                        .chunks_exact_mut(dim)
                        .take(columns.len())
                        .for_each(|line| dense.transform(line, scratch));
                    for (at, row) in plane.chunks_exact_mut(stride).enumerate() {
                        gathered[at..]
                            .iter()
                            .step_by(dim)
                            .zip(&mut row[columns.clone()])
                            .for_each(|(from, to)| *to = *from);
                    }
                }
            }
        }
    }
}
