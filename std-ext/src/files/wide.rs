//! Exact statistics of integers that are too wide for the vector kernels.

use std::cmp::Ordering;

use spectile_core::{Axis, Error, View};

use super::chunks::{Placement, Total};
use super::store::Store;
use super::{Figure, Problem, Summaries, Summary};
use crate::reduce::Tensor;

/// The statistics of a stored tensor, whole if it is in memory and else in blocks of `budget` bytes.
pub(super) fn of_store<T: bytemuck::Pod + Ord + Into<i128>>(
    store: &Store,
    placement: &Placement,
    axes: &[Axis],
    budget: usize,
) -> Result<Summaries, Problem> {
    match store.as_numbers::<T>() {
        Some(numbers) => Ok(Summaries::new(stats(placement.view(numbers)?, axes)?)),
        None => placement.reduce(store, axes, budget, |view: View<'_, T>| stats(view, axes)),
    }
}

/// A mean as a whole number and a fraction, so that close means of large numbers can be told apart.
fn split_mean(sum: i128, count: usize) -> (i128, f64) {
    (sum / count as i128, (sum % count as i128) as f64 / count as f64)
}

impl Total for Summary {
    fn merge(&mut self, later: &Self) {
        let (Figure::Integer(sum), Figure::Integer(later_sum)) = (self.sum, later.sum) else { return };
        let (count, [first, second]) =
            (self.count + later.count, [split_mean(sum, self.count), split_mean(later_sum, later.count)]);
        let (share, distance) =
            (later.count as f64 / count as f64, (second.0 - first.0) as f64 + (second.1 - first.1));
        let variance = (1.0 - share) * (self.variance + share * distance * distance) + share * later.variance;
        let placed = |(value, position)| (value, self.count + position);
        let min = Figure::extreme(self.min, later.min.map(placed), Ordering::Less);
        let max = Figure::extreme(self.max, later.max.map(placed), Ordering::Greater);
        *self = summary(count, sum + later_sum, variance, [min, max]);
    }

    fn summary(&self) -> Result<Summary, Error> {
        Ok(*self)
    }
}

fn summary(count: usize, sum: i128, variance: f64, [min, max]: [Option<(Figure, usize)>; 2]) -> Summary {
    let (whole, fraction) = split_mean(sum, count);
    let mean = whole as f64 + fraction;
    Summary {
        count,
        sum: Figure::Integer(sum),
        mean: Figure::Real(mean),
        variance,
        rms: (variance + mean * mean).sqrt(),
        min,
        max,
    }
}

/// The statistics over `axes`, which must not be empty of elements if there are any results.
fn stats<T: Copy + Ord + Into<i128>>(view: View<'_, T>, axes: &[Axis]) -> Result<Tensor<Summary>, Error> {
    let shape = view.shape().without(axes)?;
    let count = view.len().checked_div(shape.len()).unwrap_or(0);
    // With the reduced axes last, the elements of each result come together and in their order.
    let mut order: Vec<_> = (0..view.rank()).collect();
    order.sort_by_key(|&axis| axes.contains(&Axis(axis)));
    let view = view.permute(&order)?;
    let (mut first_read, mut second_read) = (view.iter().copied(), view.iter().copied());

    Tensor::repeat_with(shape, || {
        let (mut sum, mut min, mut max) = (0, (i128::MAX, 0), (i128::MIN, 0));
        for (position, value) in first_read.by_ref().take(count).map(Into::into).enumerate() {
            sum += value;
            min = if value < min.0 { (value, position) } else { min };
            max = if value > max.0 { (value, position) } else { max };
        }
        let (whole, fraction) = split_mean(sum, count);
        let squares = second_read.by_ref().take(count).map(|value| {
            // The distance is exact before it is rounded, and a `u64` converts quickly.
            let distance = value.into().abs_diff(whole) as u64 as f64;
            (if value.into() < whole { distance + fraction } else { distance - fraction }).powi(2)
        });
        let extremes = [min, max].map(|(value, position)| Some((Figure::Integer(value), position)));
        summary(count, sum, compensated_sum(squares) / count as f64, extremes)
    })
}

/// Kahan's sum, whose error does not grow with the number of terms.
fn compensated_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let add = |(sum, excess): (f64, f64), term: f64| {
        let next = sum + (term - excess);
        (next, (next - sum) - (term - excess))
    };
    terms.fold((0.0, 0.0), add).0
}
