//! The input of a job: a strided tensor in the host's memory or a device's.

use std::marker::PhantomData;

use spectile_core::{Error, Layout, Shape, View};

use crate::context::Context;
use crate::tensor::{GpuTensor, Storage};

/// What a job reads: a `&`[`GpuTensor`], or a [`View`], a slice, an array or a `Vec` on the host.
///
/// Data on the host is sent in tiles, so it may be larger than the device's memory.
#[derive(Debug)]
pub struct Data<'a, T>(pub(crate) Operand<'a>, pub(crate) Option<View<'a, T>>);

impl<T> Clone for Data<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Data<'_, T> {}

impl<T> Data<'_, T> {
    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        self.0.layout.shape()
    }
}

impl<'a, T: bytemuck::Pod + Sync> From<View<'a, T>> for Data<'a, T> {
    fn from(view: View<'a, T>) -> Self {
        let host = Host { first: view.as_ptr().cast(), element_bytes: size_of::<T>(), borrow: PhantomData };
        Self(Operand { place: Place::Host(host), first: 0, layout: *view.layout() }, Some(view))
    }
}

impl<'a, T: bytemuck::Pod + Sync> From<&'a [T]> for Data<'a, T> {
    fn from(values: &'a [T]) -> Self {
        View::from(values).into()
    }
}

impl<'a, T: bytemuck::Pod + Sync, const N: usize> From<&'a [T; N]> for Data<'a, T> {
    fn from(values: &'a [T; N]) -> Self {
        View::from(values).into()
    }
}

impl<'a, T: bytemuck::Pod + Sync> From<&'a Vec<T>> for Data<'a, T> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T> From<&'a GpuTensor<T>> for Data<'a, T> {
    fn from(tensor: &'a GpuTensor<T>) -> Self {
        Self(
            Operand { place: Place::Device(&tensor.storage), first: tensor.first, layout: tensor.layout },
            None,
        )
    }
}

/// [`Data`] without its type. Offsets and strides count elements.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub place: Place<'a>,
    pub first: isize,
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    Host(Host<'a>),
    Device(&'a Storage),
}

impl Operand<'_> {
    /// An error if it is on another device.
    pub fn ensure_reachable(&self, context: &Context) -> Result<(), Error> {
        match self.place {
            Place::Device(storage) if !std::ptr::eq(&*storage.context, context) => {
                Err(Error::BadSetting { name: "tensor", expected: "on the GPU that is given the job" })
            }
            _ => context.ensure_alive(),
        }
    }

    /// Each axis's length and stride.
    pub fn axes(&self) -> Vec<(usize, isize)> {
        self.layout.shape().dims().iter().copied().zip(self.layout.strides().iter().copied()).collect()
    }
}

/// The lowest and the highest offset in a box that is not empty.
pub fn span(first: isize, axes: impl IntoIterator<Item = (usize, isize)>) -> [usize; 2] {
    let reach = |[low, high]: [isize; 2], (len, stride): (usize, isize)| {
        [low + (len as isize - 1) * stride.min(0), high + (len as isize - 1) * stride.max(0)]
    };
    axes.into_iter().fold([first; 2], reach).map(|offset| offset as usize)
}

/// The elements of a view, as bytes.
#[derive(Clone, Copy, Debug)]
pub struct Host<'a> {
    first: *const u8,
    element_bytes: usize,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it is a shared borrow of elements that are `Sync`.
unsafe impl Send for Host<'_> {}
// SAFETY: as above.
unsafe impl Sync for Host<'_> {}

impl Host<'_> {
    /// Fills `out` from the box with these `axes` at `first`, in row-major order, from its byte `start` on.
    ///
    /// # Safety
    /// The box lies within the view, and `out` ends within the box.
    pub unsafe fn copy(&self, first: isize, axes: &[(usize, isize)], start: usize, mut out: &mut [u8]) {
        let (bytes, mut outer) = (self.element_bytes, axes);
        let (mut run, mut stride) = (1, 1);
        while let Some((&(len, next), rest)) = outer.split_last()
            && (run == 1 || len == 1 || next == stride * run as isize)
        {
            (stride, run, outer) = (if run == 1 { next } else { stride }, run * len, rest);
        }
        let mut position = start / bytes;
        while !out.is_empty() {
            let (mut offset, mut rest) = (first + (position % run) as isize * stride, position / run);
            for &(len, stride) in outer.iter().rev() {
                (offset, rest) = (offset + (rest % len) as isize * stride, rest / len);
            }
            let count = (run - position % run).min(out.len() / bytes);
            let to;
            (to, out) = out.split_at_mut(count * bytes);
            // SAFETY: the caller's promise.
            unsafe {
                let from = self.first.offset(offset * bytes as isize);
                match bytes {
                    _ if stride == 1 => from.copy_to_nonoverlapping(to.as_mut_ptr(), to.len()),
                    1 => copy_strided(from, stride, 1, to),
                    2 => copy_strided(from, stride, 2, to),
                    4 => copy_strided(from, stride, 4, to),
                    8 => copy_strided(from, stride, 8, to),
                    _ => copy_strided(from, stride, bytes, to),
                }
            }
            position += count;
        }
    }
}

/// Inlined, so that a constant size becomes one move.
///
/// # Safety
/// There is an element at each step that `to` has room for.
#[inline(always)]
unsafe fn copy_strided(from: *const u8, stride: isize, bytes: usize, to: &mut [u8]) {
    for (index, element) in to.chunks_exact_mut(bytes).enumerate() {
        // SAFETY: the caller's promise.
        unsafe {
            from.offset(index as isize * stride * bytes as isize)
                .copy_to_nonoverlapping(element.as_mut_ptr(), bytes)
        }
    }
}
