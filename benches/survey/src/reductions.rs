//! Reductions beside ndarray, on shapes that are odd, strided or unaligned.

use ndarray::{ArrayView2, s};
use num_traits::{AsPrimitive, Bounded};
use spectile::reduce::{AllStats, Dot, Max, OrderedElement, Sum, Variance};
use spectile::{Axis, View};

use crate::signals::{floats, real};
use crate::{Survey, cpu};

pub fn run(survey: &mut Survey) {
    for (height, width) in [(5, 7), (333, 777), (3333, 777)] {
        let len = height * width + 1;
        shapes(survey, "f32", &floats(len)[1..], width, |array| array.sum().into());
        shapes(survey, "f64", &real(len, |x| x)[1..], width, |array| array.sum());
        shapes(survey, "i16", &real(len, |x| x as i16)[1..], width, |array| {
            array.fold(0, |sum, &x| sum + i64::from(x)) as f64
        });
        shapes(survey, "u8", &real(len, |x| (x + 128.0) as u8)[1..], width, |array| {
            array.fold(0, |sum, &x| sum + u64::from(x)) as f64
        });

        let (data, reducer) = (floats(len - 1), cpu().reducer());
        let array = ArrayView2::from_shape((height, width), &data).expect("a shape");
        let (view, flat) = (View::try_from(array).expect("a view"), ndarray::aview1(&data));
        let name = |job: &str| format!("{job} f32 {height}x{width}");
        for axis in [0, 1] {
            let along = ndarray::Axis(axis);
            survey.row(
                &name(&format!("sum axis {axis}")),
                || reducer.axes(view, &[Axis(axis)], Sum),
                || array.sum_axis(along),
            );
            survey.row(
                &name(&format!("variance axis {axis}")),
                || reducer.axes(view, &[Axis(axis)], Variance),
                || array.var_axis(along, 0.0),
            );
        }
        survey.row(&name("dot"), || reducer.all(view, Dot(&view)), || flat.dot(&flat));
        survey.row(
            &name("stats"),
            || reducer.all(view, AllStats),
            || (array.mean(), array.var(0.0), largest(array)),
        );
        let tiles = || array.exact_chunks((5, 7)).into_iter().map(|tile| tile.sum()).collect::<Vec<_>>();
        survey.row(&name("sum tiles of 5x7"), || reducer.tiles(&view.partition(&[5, 7])?, Sum), tiles);
    }
}

fn largest<T: Copy + PartialOrd + Bounded>(array: ArrayView2<'_, T>) -> T {
    array.fold(T::min_value(), |most, &x| if x > most { x } else { most })
}

fn shapes<T>(
    survey: &mut Survey,
    kind: &str,
    data: &[T],
    width: usize,
    sum: impl Fn(ArrayView2<'_, T>) -> f64,
) where
    T: OrderedElement + PartialOrd + Bounded + AsPrimitive<f64>,
{
    let (height, reducer) = (data.len() / width, cpu().reducer());
    let whole = ArrayView2::from_shape((height, width), data).expect("a shape");
    let parts = [
        ("", whole),
        (" cropped", whole.slice_move(s![1.., 2..])),
        (" every third column", whole.slice_move(s![.., ..;3])),
    ];
    for (part, array) in parts {
        let view = View::try_from(array).expect("a view");
        survey.row(&format!("sum {kind} {height}x{width}{part}"), || reducer.all(view, Sum), || sum(array));
        survey.row(
            &format!("max {kind} {height}x{width}{part}"),
            || reducer.all(view, Max),
            || largest(array),
        );
    }
}
