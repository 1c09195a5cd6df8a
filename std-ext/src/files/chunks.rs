//! Statistics of a tensor that is read a block at a time.

use std::cmp::Reverse;

use bytemuck::{Pod, cast_slice_mut};
use spectile_core::{Axis, Error, MAX_RANK, Shape, View};

use super::store::Store;
use super::{Figure, Problem, Summaries, Summary};
use crate::reduce::Tensor;

/// Where a tensor's elements are among a store's numbers.
#[derive(Clone, Debug)]
pub(super) struct Placement {
    pub shape: Shape,
    /// None is negative.
    pub strides: Vec<isize>,
    pub first: usize,
}

/// The statistics of some elements, which can take in those of others.
pub(super) trait Total: Copy + Send + Sync + 'static {
    fn merge(&mut self, later: &Self);
    fn summary(&self) -> Result<Summary, Error>;
}

/// A result's least and greatest elements, with their positions.
type Extremes = [Option<(Figure, usize)>; 2];

impl Placement {
    pub fn view<'a, T>(&self, numbers: &'a [T]) -> Result<View<'a, T>, Error> {
        View::with_strides(numbers.get(self.first..).unwrap_or_default(), self.shape.dims(), &self.strides)
    }

    /// Whether blocks may meet the elements of a result out of row-major order.
    fn is_out_of_order(&self, axes: &[Axis]) -> bool {
        axes.len() > 1 && !self.strides.is_sorted_by(|outer, inner| outer >= inner)
    }

    /// The bytes that [`Placement::reduce`] takes for each result, if a total takes `total`.
    pub fn bytes_each(&self, axes: &[Axis], total: usize) -> usize {
        total + if self.is_out_of_order(axes) { size_of::<Extremes>() } else { 0 }
    }

    /// The largest block that spans at most `numbers`, and gives at most `results`.
    fn block(
        &self,
        axes: &[Axis],
        inner_first: &[usize],
        numbers: usize,
        mut results: usize,
    ) -> [usize; MAX_RANK] {
        let (mut block, mut left) = ([1; MAX_RANK], numbers.saturating_sub(1));
        for &axis in inner_first {
            let (len, stride) = (self.shape.dims()[axis], (self.strides[axis] as usize).max(1));
            block[axis] = len.min(1 + left / stride);
            if !axes.contains(&Axis(axis)) {
                block[axis] = block[axis].min(results.max(1));
                results /= block[axis];
            }
            left -= (block[axis] - 1) * stride;
            if block[axis] < len {
                break;
            }
        }
        block
    }

    /// Reduces `axes`, in blocks whose numbers and totals each take at most `budget` bytes. The tensor is not empty.
    pub fn reduce<T: Pod, P: Total>(
        &self,
        store: &Store,
        axes: &[Axis],
        budget: usize,
        totals_of: impl Fn(View<'_, T>) -> Result<Tensor<P>, Error>,
    ) -> Result<Summaries, Problem> {
        let (dims, shape) = (self.shape.dims(), self.shape.without(axes)?);
        let (reduced, kept): (Vec<_>, Vec<_>) = (0..dims.len()).partition(|&axis| axes.contains(&Axis(axis)));
        let mut inner_first: Vec<_> = (0..dims.len()).collect();
        inner_first.sort_by_key(|&axis| (self.strides[axis], Reverse(axis)));
        let block = self.block(axes, &inner_first, budget / size_of::<T>(), budget / size_of::<P>());

        let (mut totals, mut extremes, mut buffer) =
            (Vec::<P>::new(), Vec::<Extremes>::new(), Vec::<T>::new());
        let (mut origin, number_bytes) = ([0; MAX_RANK], store.header.encoding.bytes);
        loop {
            let size: Vec<_> =
                (0..dims.len()).map(|axis| block[axis].min(dims[axis] - origin[axis])).collect();
            let offset = |index: &dyn Fn(usize) -> usize| {
                (0..dims.len()).map(|axis| index(axis) * self.strides[axis] as usize).sum::<usize>()
            };
            buffer.resize(1 + offset(&|axis| size[axis] - 1), T::zeroed());
            let at = (self.first + offset(&|axis| origin[axis])) as u64 * number_bytes as u64;
            store.decode(at, number_bytes, 1, cast_slice_mut(&mut buffer))?;
            let found = totals_of(View::with_strides(&buffer, &size, &self.strides)?)?;

            if totals.is_empty() {
                totals = filled(shape.len(), found[0])?;
                extremes = filled(if self.is_out_of_order(axes) { shape.len() } else { 0 }, [None; 2])?;
            }
            // From a row-major position among some axes of the block to the same in the whole.
            let globally = |axes: &[usize], mut position: usize| {
                let (mut global, mut scale) = (0, 1);
                for &axis in axes.iter().rev() {
                    global += scale * (origin[axis] + position % size[axis]);
                    (position, scale) = (position / size[axis], scale * dims[axis]);
                }
                global
            };
            let is_first = reduced.iter().all(|&axis| origin[axis] == 0);
            for (position, total) in found.iter().enumerate() {
                let result = globally(&kept, position);
                if is_first {
                    totals[result] = *total
                } else {
                    totals[result].merge(total)
                }
                if let Some([min, max]) = extremes.get_mut(result) {
                    let summary = total.summary()?;
                    let placed = |(value, position)| (value, globally(&reduced, position));
                    *min = Figure::extreme(*min, summary.min.map(placed), std::cmp::Ordering::Less);
                    *max = Figure::extreme(*max, summary.max.map(placed), std::cmp::Ordering::Greater);
                }
            }

            let step = |&axis: &usize| {
                origin[axis] =
                    if origin[axis] + block[axis] < dims[axis] { origin[axis] + block[axis] } else { 0 };
                origin[axis] > 0
            };
            if !inner_first.iter().any(step) {
                break;
            }
        }
        totals.iter().try_for_each(|total| total.summary().map(drop))?;
        Ok(Summaries::from_fn(shape, move |result| {
            let summary = totals[result].summary().unwrap_or(Summary::NOTHING);
            extremes.get(result).map_or(summary, |&[min, max]| Summary { min, max, ..summary })
        }))
    }
}

fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, Error> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })?;
    values.resize(len, value);
    Ok(values)
}
