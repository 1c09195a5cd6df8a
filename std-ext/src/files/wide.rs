//! Exact statistics of integers that are too wide for the vector kernels.

use spectile_core::{Axis, Error, View};

use super::{Figure, Summary};
use crate::reduce::Tensor;

/// The statistics over `axes`, which must not be empty of elements if there are any results.
pub(super) fn stats<T: Copy + Ord + Into<i128>>(
    view: View<'_, T>,
    axes: &[Axis],
) -> Result<Tensor<Summary>, Error> {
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
        let (whole, fraction) = (sum / count as i128, (sum % count as i128) as f64 / count as f64);
        let squares = second_read.by_ref().take(count).map(|value| {
            // The distance is exact before it is rounded, and a `u64` converts quickly.
            let distance = value.into().abs_diff(whole) as u64 as f64;
            (if value.into() < whole { distance + fraction } else { distance - fraction }).powi(2)
        });
        let (mean, variance) = (whole as f64 + fraction, compensated_sum(squares) / count as f64);
        Summary {
            count,
            sum: Figure::Integer(sum),
            mean: Figure::Real(mean),
            variance,
            rms: (variance + mean * mean).sqrt(),
            min: Some((Figure::Integer(min.0), min.1)),
            max: Some((Figure::Integer(max.0), max.1)),
        }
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
