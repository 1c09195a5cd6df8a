//! Each row as a user of ndarray or trueno would write it for speed.

use std::hint::black_box;

use ndarray::{Array2, ArrayView, ArrayView2, ArrayView4, Axis, Dimension, Ix2, Ix4, NdFloat, Zip};
use spectile::View;
use trueno::Vector;
use trueno::backends::gpu::{MaxOp, SumOp, tiled_reduce_partial};

use super::rows::{Form, Op, Over, Row};
use crate::timing::Contender;

/// A peer's name, and one call of it.
pub type Peer<'a> = (&'static str, Contender<'a>);

fn peer<'a, I: 'a, O>(name: &'static str, input: I, call: impl Fn(&I) -> O + 'a) -> Peer<'a> {
    (name, Box::new(move || _ = black_box(&call(black_box(&input)))))
}

fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

fn smaller<T: PartialOrd>(a: T, b: T) -> T {
    if b < a { b } else { a }
}

/// ndarray has no minimum or maximum, so these are folds, which do not even look for NaN.
pub fn ndarray_extremes<'a, T: PartialOrd + Copy>(row: &Row, view: View<'a, T>) -> Option<Peer<'a>> {
    match row.op {
        Op::Max => ndarray_fold(row, view, *view.iter().next()?, larger),
        Op::Min => ndarray_fold(row, view, *view.iter().next()?, smaller),
        _ => None,
    }
}

/// Integer sums widen, as ours do.
pub fn ndarray_integers<'a, T: PartialOrd + Copy + Into<i64>>(
    row: &Row,
    view: View<'a, T>,
) -> Vec<Option<Peer<'a>>> {
    let sum = ndarray_fold(row, view, 0, |sum, x| sum + x.into()).filter(|_| row.op == Op::Sum);
    vec![ndarray_extremes(row, view), sum]
}

/// A fold along whichever direction is contiguous.
fn ndarray_fold<'a, T: Copy, A: Copy + 'a>(
    row: &Row,
    view: View<'a, T>,
    start: A,
    step: impl Fn(A, T) -> A + Copy + 'a,
) -> Option<Peer<'a>> {
    let array = ArrayView2::try_from(view).ok()?;
    let step = move |state, element: &T| step(state, *element);
    Some(match row.over {
        Over::All => peer("ndarray", array, move |x| x.fold(start, step)),
        Over::Axes(&[axis]) if array.strides()[axis] < array.strides()[1 - axis] => {
            peer("ndarray", array, move |x| x.map_axis(Axis(axis), |lane| lane.fold(start, step)))
        }
        Over::Axes(&[axis]) => {
            peer("ndarray", array, move |x| x.fold_axis(Axis(axis), start, |&state, x| step(state, x)))
        }
        Over::Axes(_) => return None,
        Over::Tiles(side) => {
            peer("ndarray", array, move |x| per_tile(x, side, |tile| tile.fold(start, step)))
        }
    })
}

fn per_tile<T, A>(x: &ArrayView2<'_, T>, side: usize, each: impl Fn(ArrayView2<'_, T>) -> A) -> Array2<A> {
    Zip::from(x.exact_chunks((side, side))).map_collect(each)
}

pub fn ndarray_floats<'a, T: NdFloat + num_traits::FromPrimitive>(
    row: &Row,
    view: View<'a, T>,
    other: View<'a, T>,
) -> Option<Peer<'a>> {
    if view.rank() == 4 {
        let sums = |x: &ArrayView4<'_, T>| {
            let channel = |x: ndarray::ArrayView3<'_, T>| {
                x.outer_iter().fold(T::zero(), |sum, plane| sum + plane.sum())
            };
            x.axis_iter(Axis(1)).map(channel).collect::<Vec<_>>()
        };
        return (row.op == Op::Sum).then_some(peer("ndarray", typed::<_, Ix4>(view)?, sums));
    }
    let x = typed::<_, Ix2>(view)?;
    let flat = |view: View<'a, T>| view.as_slice().map(ndarray::aview1);
    Some(match (row.op, row.over) {
        (Op::Sum, Over::All) => peer("ndarray", x, |x| x.sum()),
        (Op::Sum, Over::Axes(&[axis])) => peer("ndarray", x, move |x| x.sum_axis(Axis(axis))),
        (Op::Sum, Over::Tiles(side)) => peer("ndarray", x, move |x| per_tile(x, side, |tile| tile.sum())),
        (Op::Variance, Over::All) => peer("ndarray", x, |x| x.var(T::zero())),
        (Op::Variance, Over::Axes(&[axis])) => peer("ndarray", x, move |x| x.var_axis(Axis(axis), T::zero())),
        (Op::Variance, Over::Tiles(side)) => {
            peer("ndarray", x, move |x| per_tile(x, side, |tile| tile.var(T::zero())))
        }
        (Op::NormL2, Over::All) => peer("ndarray", flat(view)?, |x| x.dot(x).sqrt()),
        (Op::Dot, Over::All) => peer("ndarray", (flat(view)?, flat(other)?), |(x, y)| x.dot(y)),
        _ => return None,
    })
}

fn typed<T, D: Dimension>(view: View<'_, T>) -> Option<ArrayView<'_, T, D>> {
    view.try_into().ok()
}

/// trueno reduces whole `f32` vectors that it owns, and tiles of 16 × 16. The copy is not timed.
pub fn trueno<'a>(row: &Row, data: &'a [f32], other: &[f32]) -> Option<Peer<'a>> {
    let x = || Vector::from_slice(data);
    let (height, width) = (row.dims[0], row.dims[1]);
    Some(match (row.op, row.over, row.form) {
        (_, _, Form::Stepped) => return None,
        (Op::Sum, Over::All, _) => peer("trueno", x(), |x| x.sum()),
        (Op::Min, Over::All, _) => peer("trueno", x(), |x| x.min()),
        (Op::Max, Over::All, _) => peer("trueno", x(), |x| x.max()),
        (Op::ArgMax, Over::All, Form::Dense) => peer("trueno", x(), |x| x.argmax()),
        (Op::Variance, Over::All, _) => peer("trueno", x(), |x| x.variance()),
        (Op::NormL2, Over::All, _) => peer("trueno", x(), |x| x.norm_l2()),
        (Op::Dot, Over::All, _) => peer("trueno", (x(), Vector::from_slice(other)), |(x, y)| x.dot(y)),
        (Op::Stats, Over::All, _) => {
            peer("trueno", x(), |x| (x.sum(), x.variance(), x.min(), x.max(), x.argmin(), x.argmax()))
        }
        (Op::Sum, Over::Tiles(16), _) => {
            peer("trueno", data, move |x| tiled_reduce_partial::<SumOp>(x, width, height))
        }
        (Op::Max, Over::Tiles(16), _) => {
            peer("trueno", data, move |x| tiled_reduce_partial::<MaxOp>(x, width, height))
        }
        _ => return None,
    })
}
