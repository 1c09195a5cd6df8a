//! The mutable view.

use core::marker::PhantomData;
use core::{fmt, slice};

use super::iter::Offsets;
use super::{Axis, IterMut, Layout, Order, Partition, Shape, Tiling, View, common_methods};
use crate::Error;

/// A tensor over mutably borrowed data. No two of its indices name the same element.
///
/// ```
/// use spectile_core::{Axis, ViewMut};
///
/// let mut pixels = [0u8; 6];
/// ViewMut::new(&mut pixels, &[2, 3])?.step(Axis(1), 2)?.fill(9);
/// assert_eq!(pixels, [9, 0, 9, 9, 0, 9]);
/// # Ok::<(), spectile_core::Error>(())
/// ```
pub struct ViewMut<'a, T> {
    /// Every offset that `layout` names leads from here to a different element, ours alone for `'a`.
    first: *mut T,
    layout: Layout,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: a mutable view is a set of mutable references.
unsafe impl<T: Send> Send for ViewMut<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for ViewMut<'_, T> {}

impl<'a, T> ViewMut<'a, T> {
    /// Views all of `data` as a row-major tensor.
    pub fn new(data: &'a mut [T], dims: &[usize]) -> Result<Self, Error> {
        Self::with_order(data, dims, Order::RowMajor)
    }

    /// Views all of `data` as a row-major or column-major tensor.
    pub fn with_order(data: &'a mut [T], dims: &[usize], order: Order) -> Result<Self, Error> {
        let layout = *View::with_order(data, dims, order)?.layout();
        Ok(Self { first: data.as_mut_ptr(), layout, borrow: PhantomData })
    }

    /// As [`View::with_strides`], but strides that could name one element twice are an error.
    pub fn with_strides(data: &'a mut [T], dims: &[usize], strides: &[isize]) -> Result<Self, Error> {
        let (first, layout) = Layout::strided(Shape::new(dims)?, strides, data.len())?;
        layout.expect_disjoint()?;
        Ok(Self { first: data.as_mut_ptr().wrapping_offset(first), layout, borrow: PhantomData })
    }

    /// # Safety
    /// `first` is aligned and not null, and the elements that `layout` names from it are distinct
    /// and borrowed uniquely for `'a`.
    #[cfg(feature = "ndarray")]
    pub(super) unsafe fn from_raw(first: *mut T, layout: Layout) -> Self {
        Self { first, layout, borrow: PhantomData }
    }

    common_methods!();

    /// A read-only view of the same elements.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the elements cannot change while `self` is borrowed.
        unsafe { View::from_raw(self.first, self.layout) }
    }

    /// A shorter loan of this view, to give to a method that consumes one.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        self.narrowed(0, self.layout)
    }

    /// The address of the element whose indices are all 0.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.first
    }

    /// The elements as one slice, if they are contiguous and in row-major order.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        let is_slice = self.order() == Some(Order::RowMajor);
        // SAFETY: a row-major layout names exactly the first `len` offsets.
        is_slice.then(|| unsafe { slice::from_raw_parts_mut(self.first, self.len()) })
    }

    /// The element at `index`, which has one entry for each axis.
    pub fn get_mut(&mut self, index: &[usize]) -> Option<&mut T> {
        // SAFETY: the layout names this offset.
        self.layout.offset(index).map(|offset| unsafe { &mut *self.first.offset(offset) })
    }

    /// The elements in row-major order, whatever their order in memory.
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        self.reborrow().into_iter()
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        self.iter_mut().for_each(|element| element.clone_from(&value));
    }
}

impl<'a, T> From<ViewMut<'a, T>> for View<'a, T> {
    fn from(view: ViewMut<'a, T>) -> Self {
        // SAFETY: the unique borrow is given up for a shared one.
        unsafe { View::from_raw(view.first, view.layout) }
    }
}

impl<'a, T> IntoIterator for ViewMut<'a, T> {
    type Item = &'a mut T;
    type IntoIter = IterMut<'a, T>;

    fn into_iter(self) -> IterMut<'a, T> {
        IterMut { first: self.first, offsets: Offsets::new(&self.layout), borrow: PhantomData }
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ViewMut").field(&self.layout).finish()
    }
}
