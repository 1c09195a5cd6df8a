//! The read-only view.

use core::marker::PhantomData;
use core::{fmt, slice};

use super::iter::Offsets;
use super::{Axis, Iter, Layout, Order, Partition, Shape, Tiling, common_methods};
use crate::Error;

/// A tensor over borrowed data. Making or reshaping one never copies and never allocates.
///
/// ```
/// use spectile_core::{Axis, View};
///
/// let stereo = [1, -1, 2, -2, 3, -3];
/// let right = View::new(&stereo, &[3, 2])?.index_axis(Axis(1), 1)?;
/// assert!(right.iter().eq(&[-1, -2, -3]));
/// # Ok::<(), spectile_core::Error>(())
/// ```
pub struct View<'a, T> {
    /// Every offset that `layout` names leads from here to an element borrowed for `'a`.
    /// The gaps between them may belong to someone else.
    first: *const T,
    layout: Layout,
    borrow: PhantomData<&'a T>,
}

// SAFETY: a view is a set of shared references.
unsafe impl<T: Sync> Send for View<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for View<'_, T> {}

impl<'a, T> View<'a, T> {
    /// Views all of `data` as a row-major tensor.
    #[inline]
    pub fn new(data: &'a [T], dims: &[usize]) -> Result<Self, Error> {
        Self::with_order(data, dims, Order::RowMajor)
    }

    /// Views all of `data` as a row-major or column-major tensor.
    #[inline]
    pub fn with_order(data: &'a [T], dims: &[usize], order: Order) -> Result<Self, Error> {
        let shape = Shape::new(dims)?;
        shape.expect_len(data.len())?;
        Ok(Self { first: data.as_ptr(), layout: Layout::contiguous(shape, order), borrow: PhantomData })
    }

    /// Views `data` through explicit strides, which may be negative or zero.
    ///
    /// The element at the lowest address is `data[0]`, so a stride of −1 reads a slice backwards.
    pub fn with_strides(data: &'a [T], dims: &[usize], strides: &[isize]) -> Result<Self, Error> {
        let (first, layout) = Layout::strided(Shape::new(dims)?, strides, data.len())?;
        Ok(Self { first: data.as_ptr().wrapping_offset(first), layout, borrow: PhantomData })
    }

    /// # Safety
    /// `first` is aligned and not null, and each element that `layout` names from it is shared for `'a`.
    #[inline]
    pub(super) unsafe fn from_raw(first: *const T, layout: Layout) -> Self {
        Self { first, layout, borrow: PhantomData }
    }

    common_methods!();

    /// Repeats the view along new leading axes and along its axes of length 1, by NumPy's rule.
    pub fn broadcast(self, dims: &[usize]) -> Result<Self, Error> {
        Ok(self.narrowed(0, self.layout.broadcast(Shape::new(dims)?)?))
    }

    /// The address of the element whose indices are all 0.
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        self.first
    }

    /// The elements as one slice, if they are contiguous and in row-major order.
    #[inline]
    pub fn as_slice(&self) -> Option<&'a [T]> {
        // SAFETY: a row-major layout names exactly the first `len` offsets.
        (self.order() == Some(Order::RowMajor))
            .then(|| unsafe { slice::from_raw_parts(self.first, self.len()) })
    }

    /// The element at `index`, which has one entry for each axis.
    #[inline]
    pub fn get(&self, index: &[usize]) -> Option<&'a T> {
        // SAFETY: the layout names this offset.
        self.layout.offset(index).map(|offset| unsafe { &*self.first.offset(offset) })
    }

    /// The elements in row-major order, whatever their order in memory.
    #[inline]
    pub fn iter(&self) -> Iter<'a, T> {
        Iter { first: self.first, offsets: Offsets::new(&self.layout), borrow: PhantomData }
    }

    /// Copies the elements, in row-major order, to a slice of the same length.
    pub fn copy_to(&self, out: &mut [T]) -> Result<(), Error>
    where
        T: Copy,
    {
        self.shape().expect_len(out.len())?;
        let mut rest = out;
        Offsets::new(&self.layout).for_each_row(|offset, len, stride| {
            let Some(row) = rest.split_off_mut(..len) else { return };
            // SAFETY: the layout names each element of the row.
            unsafe { crate::simd::gather(self.first.offset(offset), stride, row.as_mut_ptr(), len) }
        });
        Ok(())
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

/// A slice is a view of rank 1. One of zero-sized elements is cut at `isize::MAX`.
impl<'a, T> From<&'a [T]> for View<'a, T> {
    #[inline]
    fn from(data: &'a [T]) -> Self {
        let shape = Shape::within([data.len().min(isize::MAX as usize)].into_iter());
        Self { first: data.as_ptr(), layout: Layout::contiguous(shape, Order::RowMajor), borrow: PhantomData }
    }
}

impl<'a, T, const N: usize> From<&'a [T; N]> for View<'a, T> {
    #[inline]
    fn from(data: &'a [T; N]) -> Self {
        data.as_slice().into()
    }
}

impl<'a, T> IntoIterator for View<'a, T> {
    type Item = &'a T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("View").field(&self.layout).finish()
    }
}
