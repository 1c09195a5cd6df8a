//! The lengths of a tensor's axes.

use core::fmt;

use super::ShapeError;
use crate::Error;

/// The most axes that a shape has.
pub const MAX_RANK: usize = 6;

/// An axis, counted from 0 at the left of a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Axis(pub usize);

/// The length of each axis, with no data. The element count is known to fit an `isize`.
///
/// ```
/// use spectile_core::{Axis, Shape};
///
/// let batch = Shape::new(&[8, 3, 32, 32])?;
/// assert_eq!(batch.len(), 24_576);
/// assert_eq!(batch.without(&[Axis(2), Axis(3)])?.dims(), [8, 3]);
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Entries past the rank are 1.
    dims: [usize; MAX_RANK],
    rank: usize,
    len: usize,
}

#[cfg(feature = "defmt")]
impl defmt::Format for Shape {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.dims().format(f);
    }
}

impl Shape {
    /// The shape with no axes, which has one element.
    pub const SCALAR: Self = Self { dims: [1; MAX_RANK], rank: 0, len: 1 };

    /// Checks the rank and the element count.
    #[inline]
    pub const fn new(dims: &[usize]) -> Result<Self, Error> {
        if dims.len() > MAX_RANK {
            return Err(Error::Shape(ShapeError::TooManyAxes { rank: dims.len() }));
        }
        let mut shape = Self::SCALAR;
        // Empty axes are left out of the check, so that any subset of the axes is a shape too.
        let mut count = 1usize;
        while shape.rank < dims.len() {
            let (axis, len) = (shape.rank, dims[shape.rank]);
            count = count.saturating_mul(if len == 0 { 1 } else { len });
            if count > isize::MAX as usize {
                return Err(Error::Shape(ShapeError::TooLarge { axis, len }));
            }
            shape.push(len);
        }
        Ok(shape)
    }

    /// The length of each axis.
    #[inline]
    pub const fn dims(&self) -> &[usize] {
        self.dims.split_at(self.rank()).0
    }

    /// The number of axes.
    #[inline]
    pub const fn rank(&self) -> usize {
        // The comparison lets the compiler drop every bounds check on an axis.
        if self.rank < MAX_RANK { self.rank } else { MAX_RANK }
    }

    /// The number of elements.
    #[inline]
    pub const fn len(&self) -> usize {
        self.len
    }

    /// Whether an axis has length 0.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length of one axis.
    #[inline]
    pub fn dim(&self, Axis(axis): Axis) -> Result<usize, Error> {
        self.dims().get(axis).copied().ok_or(ShapeError::NoSuchAxis { axis, rank: self.rank }.into())
    }

    /// The shape that is left when `axes` are reduced.
    #[inline]
    pub fn without(&self, axes: &[Axis]) -> Result<Self, Error> {
        Ok(self.without_set(self.axis_set(axes.iter().copied())?))
    }

    #[inline]
    pub(crate) fn without_set(&self, set: u32) -> Self {
        // Shifting at constant places keeps the shape in registers.
        let mut shape = Self::SCALAR;
        for axis in (0..self.rank()).rev().filter(|axis| set >> axis & 1 == 0) {
            let [a, b, c, d, e, _] = shape.dims;
            let len = self.dims[axis];
            shape = Self { dims: [len, a, b, c, d, e], rank: shape.rank + 1, len: shape.len * len };
        }
        shape
    }

    /// The index along each axis of the element at row-major `position`, such as an argmax.
    /// Entries past the rank are 0.
    pub fn unravel(&self, mut position: usize) -> Option<[usize; MAX_RANK]> {
        if position >= self.len {
            return None;
        }
        let mut index = [0; MAX_RANK];
        for (index, &len) in index.iter_mut().zip(self.dims()).rev() {
            (position, *index) = (position.checked_div(len)?, position.checked_rem(len)?);
        }
        Some(index)
    }

    /// A bit for each of `axes`, which must exist and differ.
    #[inline]
    pub(crate) fn axis_set(&self, axes: impl Iterator<Item = Axis>) -> Result<u32, Error> {
        let mut set = 0;
        for axis in axes {
            self.dim(axis)?;
            if set >> axis.0 & 1 == 1 {
                return Err(ShapeError::RepeatedAxis { axis: axis.0 }.into());
            }
            set |= 1 << axis.0;
        }
        Ok(set)
    }

    /// Checks that the shape has `given` elements.
    #[inline]
    pub(crate) fn expect_len(&self, given: usize) -> Result<(), Error> {
        if given == self.len {
            Ok(())
        } else {
            Err(ShapeError::WrongCount { expected: self.len, given }.into())
        }
    }

    /// Checks that a `list` of `given` entries has one for each axis.
    pub(crate) fn expect_rank(&self, list: &'static str, given: usize) -> Result<(), Error> {
        let rank = self.rank;
        if given == rank { Ok(()) } else { Err(ShapeError::WrongRank { list, rank, given }.into()) }
    }

    /// A shape that needs no check, because it is no larger than one that had it.
    #[inline]
    pub(super) fn within(dims: impl Iterator<Item = usize>) -> Self {
        let mut shape = Self::SCALAR;
        dims.for_each(|len| shape.push(len));
        shape
    }

    #[inline]
    pub(super) const fn push(&mut self, len: usize) {
        if self.rank < MAX_RANK {
            self.dims[self.rank] = len;
            self.rank += 1;
            self.len *= len;
        }
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dims().fmt(f)
    }
}

/// Writes `2 × 3`, or `scalar` for rank 0.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.dims().split_first() else { return f.write_str("scalar") };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|len| write!(f, " × {len}"))
    }
}
