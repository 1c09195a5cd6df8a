//! Shapes, strided views of borrowed data, and their partitions into tiles.

mod error;
mod iter;
mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod partition;
mod shape;
mod shared;
mod unique;

pub use error::ShapeError;
pub use iter::{Iter, IterMut};
pub use layout::{Layout, Order};
pub use partition::{Partition, Tile, Tiles, Tiling};
pub use shape::{Axis, MAX_RANK, Shape};
pub use shared::View;
pub use unique::ViewMut;

/// The methods that [`View`] and [`ViewMut`] share. None makes two indices name one element.
macro_rules! common_methods {
    () => {
        /// The shape and the strides.
        #[inline]
        pub fn layout(&self) -> &Layout {
            &self.layout
        }

        /// The length of each axis.
        #[inline]
        pub fn shape(&self) -> &Shape {
            self.layout.shape()
        }

        /// How many elements apart the neighbours along each axis lie.
        #[inline]
        pub fn strides(&self) -> &[isize] {
            self.layout.strides()
        }

        /// The number of axes.
        #[inline]
        pub fn rank(&self) -> usize {
            self.shape().rank()
        }

        /// The number of elements.
        #[inline]
        pub fn len(&self) -> usize {
            self.shape().len()
        }

        /// Whether there are no elements.
        #[inline]
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// The order in which the elements fill one block of memory, if they do.
        #[inline]
        pub fn order(&self) -> Option<Order> {
            self.layout.order()
        }

        /// Whether the elements fill one block of memory, in row-major or column-major order.
        #[inline]
        pub fn is_contiguous(&self) -> bool {
            self.order().is_some()
        }

        /// Keeps `range` of `axis`, as `x[a:b]` does in NumPy. A range past the end is an error.
        pub fn slice(self, axis: Axis, range: impl core::ops::RangeBounds<usize>) -> Result<Self, Error> {
            let (offset, layout) = self.layout.slice(axis, range)?;
            Ok(self.narrowed(offset, layout))
        }

        /// Keeps every `step`-th index of `axis`, from its end if `step` is negative: `x[::step]`.
        pub fn step(self, axis: Axis, step: isize) -> Result<Self, Error> {
            let (offset, layout) = self.layout.step(axis, step)?;
            Ok(self.narrowed(offset, layout))
        }

        /// Fixes `axis` at `index` and removes it: one row, or one channel of interleaved data.
        pub fn index_axis(self, axis: Axis, index: usize) -> Result<Self, Error> {
            let (offset, layout) = self.layout.index_axis(axis, index)?;
            Ok(self.narrowed(offset, layout))
        }

        /// Reverses the order of the axes.
        #[must_use]
        pub fn transpose(self) -> Self {
            let layout = self.layout.transpose();
            self.narrowed(0, layout)
        }

        /// Reorders the axes: axis `i` of the result is axis `order[i]` of this view.
        pub fn permute(self, order: &[usize]) -> Result<Self, Error> {
            let layout = self.layout.permute(order)?;
            Ok(self.narrowed(0, layout))
        }

        /// Gives the same elements, in row-major order, another shape.
        ///
        /// It never copies: where NumPy would, the error is
        /// [`NeedsCopy`](crate::ShapeError::NeedsCopy).
        pub fn reshape(self, dims: &[usize]) -> Result<Self, Error> {
            let layout = self.layout.reshape(Shape::new(dims)?)?;
            Ok(self.narrowed(0, layout))
        }

        /// Removes every axis of length 1.
        #[must_use]
        pub fn squeeze(self) -> Self {
            let layout = self.layout.squeeze();
            self.narrowed(0, layout)
        }

        /// Inserts an axis of length 1, which becomes `axis`.
        pub fn unsqueeze(self, axis: Axis) -> Result<Self, Error> {
            let layout = self.layout.unsqueeze(axis)?;
            Ok(self.narrowed(0, layout))
        }

        /// Cuts the view into tiles of shape `tile`, which has one length for each axis.
        pub fn partition(self, tile: &[usize]) -> Result<Partition<Self>, Error> {
            let tiling = Tiling::new(*self.shape(), tile)?;
            Ok(Partition::new(self, tiling))
        }

        /// Cuts the last two axes into tiles of 16 × 16. Along any other axis a tile is 1 long.
        pub fn tiles(self) -> Partition<Self> {
            let tiling = Tiling::standard(*self.shape());
            Partition::new(self, tiling)
        }

        /// `layout`, placed at `offset`, must name only elements that this view names.
        #[inline]
        pub(super) fn narrowed(&self, offset: isize, layout: Layout) -> Self {
            Self { first: self.first.wrapping_offset(offset), layout, borrow: PhantomData }
        }
    };
}
use common_methods;
