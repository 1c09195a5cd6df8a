//! Where each element of a shape lies in memory.

use core::fmt;
use core::ops::{Bound, RangeBounds};

use super::{Axis, MAX_RANK, Shape, ShapeError};
use crate::Error;

/// The order of a contiguous tensor's elements in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// The last index changes fastest, as in C.
    #[default]
    RowMajor,
    /// The first index changes fastest, as in Fortran.
    ColumnMajor,
}

/// A shape and its strides, with no data. Strides count elements, not bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout {
    shape: Shape,
    /// The distance between any two elements fits an `isize`. An empty layout has strides of 0.
    strides: [isize; MAX_RANK],
    order: Option<Order>,
}

impl Layout {
    /// The layout of `shape` with no gaps.
    #[inline]
    pub fn contiguous(shape: Shape, order: Order) -> Self {
        let mut strides = [0; MAX_RANK];
        let mut stride = isize::from(!shape.is_empty());
        for axis in fastest_first(shape.rank(), order) {
            strides[axis] = stride;
            stride *= shape.dims()[axis] as isize;
        }
        match order {
            Order::RowMajor => Self { shape, strides, order: Some(order) },
            Order::ColumnMajor => Self::from_parts(shape, strides),
        }
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// How many elements apart the neighbours along each axis lie.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides[..self.shape.rank()]
    }

    /// The order in which the elements fill one block of memory; row-major if both apply.
    #[inline]
    pub fn order(&self) -> Option<Order> {
        self.order
    }

    /// How far the element at `index` lies from the first one.
    #[inline]
    pub fn offset(&self, index: &[usize]) -> Option<isize> {
        if index.len() != self.shape.rank() {
            return None;
        }
        let mut axes = index.iter().zip(self.axes());
        axes.try_fold(0, |offset, (&at, (len, stride))| (at < len).then(|| offset + at as isize * stride))
    }

    /// Checks explicit strides against data of `data_len` elements, and finds the first element.
    pub(super) fn strided(shape: Shape, strides: &[isize], data_len: usize) -> Result<(isize, Self), Error> {
        shape.expect_rank("strides", strides.len())?;
        let (mut first, mut needed) = (0isize, usize::from(!shape.is_empty()));
        if !shape.is_empty() {
            for (&len, &stride) in shape.dims().iter().zip(strides) {
                let span = (len - 1).saturating_mul(stride.unsigned_abs());
                needed = needed.saturating_add(span);
                // It can wrap only if the check below fails.
                first = first.wrapping_add_unsigned(if stride < 0 { span } else { 0 });
            }
        }
        let given = data_len.min(isize::MAX as usize);
        if needed > given {
            return Err(ShapeError::DataTooShort { needed, given }.into());
        }
        Ok((first, Self::from_axes(shape.dims().iter().copied().zip(strides.iter().copied()))))
    }

    /// Checks that each stride steps over all that the shorter ones span, so no elements coincide.
    pub(super) fn expect_disjoint(&self) -> Result<(), Error> {
        let moving = || self.axes().enumerate().filter(|&(_, (len, _))| len > 1 && !self.shape.is_empty());
        for (axis, (_, stride)) in moving() {
            let inner = moving().filter(|&(other, (_, by))| (by.abs(), other) < (stride.abs(), axis));
            if inner.map(|(_, (len, by))| (len as isize - 1) * by.abs()).sum::<isize>() >= stride.abs() {
                return Err(ShapeError::Overlap { axis }.into());
            }
        }
        Ok(())
    }

    /// The length and the stride of each axis.
    #[inline]
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator + Clone {
        self.shape.dims().iter().copied().zip(self.strides().iter().copied())
    }

    /// As [`View::slice`](crate::View::slice), with the offset of the new first element.
    pub fn slice(&self, axis: Axis, range: impl RangeBounds<usize>) -> Result<(isize, Self), Error> {
        let len = self.shape.dim(axis)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        if start > end || end > len {
            return Err(ShapeError::BadRange { axis: axis.0, start, end }.into());
        }
        Ok(self.pick(axis, start, end - start, 1))
    }

    /// As [`View::step`](crate::View::step), with the offset of the new first element.
    pub fn step(&self, axis: Axis, step: isize) -> Result<(isize, Self), Error> {
        let len = self.shape.dim(axis)?;
        if step == 0 {
            return Err(ShapeError::ZeroStep { axis: axis.0 }.into());
        }
        let start = if step < 0 { len.saturating_sub(1) } else { 0 };
        Ok(self.pick(axis, start, len.div_ceil(step.unsigned_abs()), step))
    }

    /// As [`View::index_axis`](crate::View::index_axis), with the offset of the new first element.
    pub fn index_axis(&self, axis: Axis, index: usize) -> Result<(isize, Self), Error> {
        let len = self.shape.dim(axis)?;
        if index >= len {
            return Err(ShapeError::BadIndex { axis: axis.0, index, len }.into());
        }
        let (offset, _) = self.pick(axis, index, 1, 1);
        let others = self.axes().enumerate().filter(|&(other, _)| other != axis.0);
        Ok((offset, Self::from_axes(others.map(|(_, pair)| pair))))
    }

    /// The block of shape `size` whose corner is at `origin`; it must lie inside.
    pub(super) fn block(&self, origin: &[usize], size: Shape) -> (isize, Self) {
        (self.offset(origin).unwrap_or(0), Self::from_parts(size, self.strides))
    }

    /// Reverses the order of the axes.
    pub fn transpose(&self) -> Self {
        Self::from_axes(self.axes().rev())
    }

    /// As [`View::permute`](crate::View::permute).
    pub fn permute(&self, order: &[usize]) -> Result<Self, Error> {
        self.shape.expect_rank("axes to permute", order.len())?;
        self.shape.axis_set(order.iter().copied().map(Axis))?;
        Ok(Self::from_axes(order.iter().filter_map(|&axis| self.axes().nth(axis))))
    }

    pub(super) fn squeeze(&self) -> Self {
        Self::from_axes(self.axes().filter(|&(len, _)| len != 1))
    }

    pub(super) fn unsqueeze(&self, Axis(axis): Axis) -> Result<Self, Error> {
        let rank = self.shape.rank() + 1;
        if rank > MAX_RANK {
            return Err(ShapeError::TooManyAxes { rank }.into());
        }
        if axis >= rank {
            return Err(ShapeError::BadNewAxis { axis, rank: self.shape.rank() }.into());
        }
        Ok(Self::from_axes(self.axes().take(axis).chain([(1, 0)]).chain(self.axes().skip(axis))))
    }

    /// As [`View::broadcast`](crate::View::broadcast).
    pub fn broadcast(&self, shape: Shape) -> Result<Self, Error> {
        let (rank, given) = (self.shape.rank(), shape.rank());
        let added = given.checked_sub(rank).ok_or(ShapeError::WrongRank { list: "lengths", rank, given })?;
        let mut strides = [0; MAX_RANK];
        let targets = shape.dims().iter().zip(&mut strides).skip(added);
        for (axis, ((len, stride), (&wanted, new_stride))) in self.axes().zip(targets).enumerate() {
            if len == wanted {
                *new_stride = stride;
            } else if len != 1 {
                return Err(ShapeError::Mismatch { axis, len, wanted }.into());
            }
        }
        Ok(Self::from_parts(shape, strides))
    }

    /// As [`View::reshape`](crate::View::reshape).
    pub fn reshape(&self, shape: Shape) -> Result<Self, Error> {
        shape.expect_len(self.shape.len())?;
        if self.order == Some(Order::RowMajor) {
            return Ok(Self::contiguous(shape, Order::RowMajor));
        }
        // From the right, each new axis takes its length out of an evenly spaced run of old axes.
        let mut old = self.axes().rev().filter(|&(len, _)| len != 1);
        let (mut run, mut stride) = (1usize, 0isize);
        let mut strides = [0; MAX_RANK];
        for (&len, new_stride) in shape.dims().iter().zip(&mut strides).rev() {
            while !run.is_multiple_of(len) {
                let (next_len, next_stride) = old.next().ok_or(ShapeError::NeedsCopy)?;
                if run == 1 {
                    stride = next_stride;
                } else if stride.checked_mul(run as isize) != Some(next_stride) {
                    return Err(ShapeError::NeedsCopy.into());
                }
                run *= next_len;
            }
            *new_stride = stride;
            run /= len.max(1);
            stride = if run > 1 { stride * len as isize } else { 0 };
        }
        Ok(Self::from_parts(shape, strides))
    }

    /// Keeps `len` indices of `axis`, `step` apart from `start` on; they must exist.
    fn pick(&self, Axis(axis): Axis, start: usize, len: usize, step: isize) -> (isize, Self) {
        let mut offset = 0;
        let layout = Self::from_axes(self.axes().enumerate().map(|(other, (old_len, stride))| {
            if other != axis {
                return (old_len, stride);
            }
            offset = if len > 0 { start as isize * stride } else { 0 };
            (len, if len > 1 { stride * step } else { stride })
        }));
        (offset, layout)
    }

    /// The axes must span no more than those of some checked layout.
    pub(super) fn from_axes(axes: impl Iterator<Item = (usize, isize)>) -> Self {
        let (mut shape, mut strides) = (Shape::SCALAR, [0; MAX_RANK]);
        for (slot, (len, stride)) in strides.iter_mut().zip(axes) {
            shape.push(len);
            *slot = stride;
        }
        Self::from_parts(shape, strides)
    }

    fn from_parts(shape: Shape, strides: [isize; MAX_RANK]) -> Self {
        if shape.is_empty() {
            return Self { shape, strides: [0; MAX_RANK], order: Some(Order::RowMajor) };
        }
        let has_no_gaps = |&order: &Order| {
            let mut expected = 1;
            fastest_first(shape.rank(), order).all(|axis| {
                let len = shape.dims()[axis] as isize;
                let fits = len == 1 || strides[axis] == expected;
                expected *= len;
                fits
            })
        };
        Self { shape, strides, order: [Order::RowMajor, Order::ColumnMajor].into_iter().find(has_no_gaps) }
    }
}

#[inline]
fn fastest_first(rank: usize, order: Order) -> impl Iterator<Item = usize> {
    (0..rank).map(move |axis| if order == Order::RowMajor { rank - 1 - axis } else { axis })
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layout").field("shape", &self.shape).field("strides", &self.strides()).finish()
    }
}
