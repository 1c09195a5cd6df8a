//! Conversions from and to `ndarray` views. They copy no element.

use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Dimension, RawData, ShapeBuilder, StrideShape};

use super::{Layout, Shape, View, ViewMut};
use crate::{Error, ShapeError};

fn layout_of(dims: &[usize], strides: &[isize]) -> Result<Layout, Error> {
    Shape::new(dims)?;
    Ok(Layout::from_axes(dims.iter().copied().zip(strides.iter().copied())))
}

/// `ndarray` makes views from positive strides only. So `make` gets those, with the offset of the
/// element at the lowest address, and the backward axes are turned round afterwards.
fn array_of<S: RawData, D: Dimension>(
    layout: &Layout,
    make: impl FnOnce(StrideShape<D>, isize) -> ArrayBase<S, D>,
) -> Result<ArrayBase<S, D>, Error> {
    let rank = layout.shape().rank();
    if let Some(given) = D::NDIM.filter(|&given| given != rank) {
        return Err(ShapeError::WrongRank { list: "ndarray axes", rank, given }.into());
    }
    let (mut dims, mut strides, mut lowest) = (D::zeros(rank), D::zeros(rank), 0);
    for (axis, (len, stride)) in layout.axes().enumerate() {
        dims[axis] = len;
        if len > 1 {
            strides[axis] = stride.unsigned_abs();
            lowest += (len as isize - 1) * stride.min(0);
        }
    }
    let mut array = make(if layout.shape().is_empty() { dims.into() } else { dims.strides(strides) }, lowest);
    for (axis, _) in layout.axes().enumerate().filter(|&(_, (_, stride))| stride < 0) {
        array.invert_axis(ndarray::Axis(axis));
    }
    Ok(array)
}

/// Fails only if the array has more than [`MAX_RANK`](crate::MAX_RANK) axes.
impl<'a, T, D: Dimension> TryFrom<ArrayView<'a, T, D>> for View<'a, T> {
    type Error = Error;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self, Error> {
        let layout = layout_of(array.shape(), array.strides())?;
        // SAFETY: the layout names the array's elements, which are shared for `'a`.
        Ok(unsafe { Self::from_raw(array.as_ptr(), layout) })
    }
}

/// Fails only if the array has more than [`MAX_RANK`](crate::MAX_RANK) axes.
impl<'a, T, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a, T> {
    type Error = Error;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self, Error> {
        let layout = layout_of(array.shape(), array.strides())?;
        // SAFETY: the layout names the array's elements, and the array is consumed.
        Ok(unsafe { Self::from_raw(array.as_mut_ptr(), layout) })
    }
}

/// Fails only if `D` has a fixed rank that is not the view's.
impl<'a, T, D: Dimension> TryFrom<View<'a, T>> for ArrayView<'a, T, D> {
    type Error = Error;

    fn try_from(view: View<'a, T>) -> Result<Self, Error> {
        // SAFETY: the shape names the view's elements, from the one at the lowest address.
        array_of(view.layout(), |shape, lowest| unsafe {
            Self::from_shape_ptr(shape, view.as_ptr().offset(lowest))
        })
    }
}

/// Fails only if `D` has a fixed rank that is not the view's.
impl<'a, T, D: Dimension> TryFrom<ViewMut<'a, T>> for ArrayViewMut<'a, T, D> {
    type Error = Error;

    fn try_from(mut view: ViewMut<'a, T>) -> Result<Self, Error> {
        let first = view.as_mut_ptr();
        // SAFETY: as for a shared view, and this one is consumed.
        array_of(view.layout(), |shape, lowest| unsafe { Self::from_shape_ptr(shape, first.offset(lowest)) })
    }
}
