//! Reductions on a host: the best instruction set, threads, and results that own their memory.

use std::ops::{Deref, DerefMut};

pub use spectile_core::reduce::*;
use spectile_core::{Axis, Device, Error, Partition, Shape, View};

use crate::{Cpu, Threads};

/// Reduces a whole view, or a slice, to one result.
///
/// ```
/// use spectile_std::reduce::{self, Rms};
///
/// assert_eq!(reduce::all(&[20i16, -20, 20, -20], Rms)?, 20.0);
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[inline]
pub fn all<'a, T: Element, R: Reduction<T>>(
    view: impl Into<View<'a, T>>,
    reduction: R,
) -> Result<R::Output, Error> {
    Host::default().all(view, reduction)
}

/// Reduces `axes`. The result has the other axes, in their order.
#[inline]
pub fn axes<T: Element, R: Reduction<T>>(
    view: View<'_, T>,
    axes: &[Axis],
    reduction: R,
) -> Result<Tensor<R::Output>, Error> {
    Host::default().axes(view, axes, reduction)
}

/// Reduces each tile (pooling). The result has the shape of the tile counts.
#[inline]
pub fn tiles<T: Element, R: Reduction<T>>(
    tiles: &Partition<View<'_, T>>,
    reduction: R,
) -> Result<Tensor<R::Output>, Error> {
    Host::default().tiles(tiles, reduction)
}

macro_rules! plain_helpers {
    ($($(#[$doc:meta])* $name:ident: $bound:ident, $reduction:ident -> $output:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// `data` must hold exactly `height` rows of `width` elements.
        #[inline]
        pub fn $name<T: $bound>(data: &[T], width: usize, height: usize) -> Result<$output, Error> {
            all(View::new(data, &[height, width])?, $reduction)
        }
    )*};
}

plain_helpers! {
    /// The sum of an image.
    sum_2d: Element, Sum -> T::Sum;
    /// The mean of an image.
    mean_2d: Element, Mean -> T::Mean;
    /// The least element of an image.
    min_2d: OrderedElement, Min -> T;
    /// The greatest element of an image.
    max_2d: OrderedElement, Max -> T;
    /// All the statistics of an image, in one pass.
    stats_2d: OrderedElement, AllStats -> Stats<T>;
}

/// A [`Reducer`] that can also allocate its results, from [`Cpu::reducer`].
/// The default is what the free functions use.
#[derive(Clone, Debug)]
pub struct Host(Reducer<Threads>);

impl Cpu {
    /// Reductions with this instruction set and these threads. Neither changes any bit of a result.
    #[inline]
    pub fn reducer(self) -> Host {
        Host(Reducer::with(self.level, self.threads))
    }
}

impl Host {
    /// As [`axes`].
    #[inline]
    pub fn axes<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
    ) -> Result<Tensor<R::Output>, Error> {
        let shape = view.shape().without(axes)?;
        if view.is_empty() && !shape.is_empty() {
            // The other axes may be vast, and then a failed allocation would hide this fault.
            reduction.of_nothing().ok_or(Error::Empty)?;
        }
        let mut data = reserve(shape.len())?;
        self.axes_into(view, axes, reduction, &mut data.spare_capacity_mut()[..shape.len()])?;
        // SAFETY: that call has set every result.
        unsafe { data.set_len(shape.len()) };
        Ok(Tensor { shape, data })
    }

    /// As [`tiles`].
    pub fn tiles<T: Element, R: Reduction<T>>(
        &self,
        tiles: &Partition<View<'_, T>>,
        reduction: R,
    ) -> Result<Tensor<R::Output>, Error> {
        let mut data = reserve(tiles.len())?;
        self.tiles_into(tiles, reduction, &mut data.spare_capacity_mut()[..tiles.len()])?;
        // SAFETY: that call has set every result.
        unsafe { data.set_len(tiles.len()) };
        Ok(Tensor { shape: *tiles.counts(), data })
    }
}

/// A result, and what made it. It dereferences to the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Done<T> {
    /// The result.
    pub value: T,
    /// The devices that did the work, and any that failed.
    pub device: Device,
}

impl<T> Deref for Done<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Something that reduces views in the host's memory: a [`Host`], or `spectile::gpu::Devices`.
pub trait AxesReducer {
    /// As [`axes`].
    ///
    /// # Errors
    /// As for [`axes`], and if the devices fail.
    fn reduce_axes<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
    ) -> Result<Done<Tensor<R::Output>>, Error>;
}

impl AxesReducer for Host {
    #[inline]
    fn reduce_axes<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
    ) -> Result<Done<Tensor<R::Output>>, Error> {
        Ok(Done { value: self.axes(view, axes, reduction)?, device: Device::Cpu })
    }
}

impl Default for Host {
    #[inline]
    fn default() -> Self {
        Cpu::new().reducer()
    }
}

impl Deref for Host {
    type Target = Reducer<Threads>;

    #[inline]
    fn deref(&self) -> &Reducer<Threads> {
        &self.0
    }
}

#[inline]
fn reserve<O>(len: usize) -> Result<Vec<O>, Error> {
    let mut data = Vec::new();
    data.try_reserve_exact(len)
        .map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<O>()) })?;
    #[cfg(target_os = "linux")]
    if len * size_of::<O>() >= 2 * HUGE_PAGE {
        ask_for_huge_pages(data.spare_capacity_mut());
    }
    Ok(data)
}

#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

/// Faulting in large results a small page at a time takes several times as long as computing them.
#[cfg(target_os = "linux")]
pub(crate) fn ask_for_huge_pages<O>(memory: &mut [O]) {
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let bytes = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the range is ours, and this advice changes no contents. It may be refused.
    unsafe { libc::madvise(start.wrapping_add(skipped).cast(), bytes, libc::MADV_HUGEPAGE) };
}

/// Results in row-major order, with their shape. It dereferences to a slice.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor<T> {
    shape: Shape,
    data: Vec<T>,
}

impl<T> Tensor<T> {
    /// Gives `data`, in row-major order, a shape.
    ///
    /// # Errors
    /// If it has not just as many elements.
    pub fn new(data: Vec<T>, dims: &[usize]) -> Result<Self, Error> {
        Ok(Self { shape: *View::new(&data, dims)?.shape(), data })
    }

    /// Takes each result from `next`, in row-major order.
    #[cfg(feature = "files")]
    pub(crate) fn repeat_with(shape: Shape, next: impl FnMut() -> T) -> Result<Self, Error> {
        let mut data = reserve(shape.len())?;
        data.resize_with(shape.len(), next);
        Ok(Self { shape, data })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// A view of the results, to index, reshape or reduce further.
    pub fn view(&self) -> View<'_, T> {
        View::new(&self.data, self.shape.dims()).expect("a tensor has as many results as its shape")
    }

    /// Applies `change` to each result. It fails only if memory runs out.
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Result<Tensor<U>, Error> {
        let mut data = reserve(self.data.len())?;
        data.extend(self.data.into_iter().map(change));
        Ok(Tensor { shape: self.shape, data })
    }

    /// The results, without the shape.
    pub fn into_vec(self) -> Vec<T> {
        self.data
    }
}

impl<T> Deref for Tensor<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.data
    }
}

impl<T> DerefMut for Tensor<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.data
    }
}
