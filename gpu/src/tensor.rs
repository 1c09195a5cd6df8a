//! Tensors that stay on a device between calls.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;
use spectile_core::{Axis, Device, Error, Layout, Order, Shape, ShapeError, View};
use spectile_std::reduce::Tensor;

use crate::context::Context;
use crate::data::{Data, Place, span};
use crate::pool::Buffer;

/// A tensor's elements, in chunks that a kernel can be given and can index.
pub struct Storage {
    pub context: Arc<Context>,
    pub chunks: Vec<Buffer>,
    /// The elements in each chunk but the last.
    pub chunk_len: usize,
    /// The elements in all of them.
    len: usize,
}

impl Storage {
    pub fn chunk_len(context: &Context, element_bytes: usize) -> usize {
        (context.limits.binding_bytes / element_bytes).min(1 << 31)
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.context.info.id.fmt(f)
    }
}

/// The size of `T`, if chunks and copies end between elements of it.
pub fn element_bytes<T>() -> Result<usize, Error> {
    let bytes = Some(size_of::<T>()).filter(|bytes| 16usize.is_multiple_of(*bytes));
    bytes.ok_or(Error::BadSetting { name: "size of an element", expected: "1, 2, 4, 8 or 16 bytes" })
}

/// A tensor in a GPU's memory.
///
/// A clone, a slice or a transpose shares the elements, as a [`View`] does, and they are freed with the last.
pub struct GpuTensor<T> {
    pub(crate) storage: Arc<Storage>,
    pub(crate) first: isize,
    pub(crate) layout: Layout,
    /// An application's buffer may not allow it.
    pub(crate) is_readable: bool,
    element: PhantomData<T>,
}

impl<T> GpuTensor<T> {
    pub(crate) fn new(context: &Arc<Context>, chunks: Vec<Buffer>, shape: Shape) -> Self {
        let chunk_len = Storage::chunk_len(context, size_of::<T>());
        let storage = Arc::new(Storage { context: Arc::clone(context), chunks, chunk_len, len: shape.len() });
        Self {
            storage,
            first: 0,
            layout: Layout::contiguous(shape, Order::RowMajor),
            is_readable: true,
            element: PhantomData,
        }
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.storage.context.info.id
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        self.layout.shape()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn narrowed(&self, (offset, layout): (isize, Layout)) -> Self {
        Self { storage: Arc::clone(&self.storage), first: self.first + offset, layout, ..*self }
    }

    /// As [`View::slice`].
    pub fn slice(&self, axis: Axis, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        Ok(self.narrowed(self.layout.slice(axis, range)?))
    }

    /// As [`View::step`].
    pub fn step(&self, axis: Axis, step: isize) -> Result<Self, Error> {
        Ok(self.narrowed(self.layout.step(axis, step)?))
    }

    /// As [`View::index_axis`].
    pub fn index_axis(&self, axis: Axis, index: usize) -> Result<Self, Error> {
        Ok(self.narrowed(self.layout.index_axis(axis, index)?))
    }

    /// As [`View::transpose`].
    #[must_use]
    pub fn transpose(&self) -> Self {
        self.narrowed((0, self.layout.transpose()))
    }

    /// As [`View::permute`].
    pub fn permute(&self, order: &[usize]) -> Result<Self, Error> {
        Ok(self.narrowed((0, self.layout.permute(order)?)))
    }

    /// As [`View::reshape`].
    pub fn reshape(&self, dims: &[usize]) -> Result<Self, Error> {
        Ok(self.narrowed((0, self.layout.reshape(Shape::new(dims)?)?)))
    }

    /// As [`View::broadcast`].
    pub fn broadcast(&self, dims: &[usize]) -> Result<Self, Error> {
        Ok(self.narrowed((0, self.layout.broadcast(Shape::new(dims)?)?)))
    }
}

impl<T: Pod + Sync> GpuTensor<T> {
    pub(crate) fn upload(context: &Arc<Context>, data: Data<'_, T>) -> Result<Self, Error> {
        let (len, chunk_len) = (data.shape().len(), Storage::chunk_len(context, element_bytes::<T>()?));
        let bytes = len.saturating_mul(size_of::<T>());
        if bytes > context.options.cap || context.info.memory_bytes.unwrap_or(1 << 40) < bytes as u64 {
            return Err(context.too_little(bytes.saturating_add(crate::pool::GRAIN)));
        }
        let chunks = (0..len)
            .step_by(chunk_len)
            .map(|start| context.allocate(chunk_len.min(len - start) * size_of::<T>()));
        let mut tensor = Self::new(context, chunks.collect::<Result<_, _>>()?, *data.shape());
        tensor.write(data).map(|()| tensor)
    }

    /// Replaces the elements with as many from the host, in row-major order.
    ///
    /// # Errors
    /// If the lengths differ, `data` is on a device, the tensor is a slice or shares its elements with another,
    /// or the device fails.
    pub fn write<'a>(&mut self, data: impl Into<Data<'a, T>>) -> Result<(), Error> {
        let (data, storage) = (data.into().0, &*self.storage);
        let (len, given) = (self.len(), data.layout.shape().len());
        if given != len {
            return Err(ShapeError::WrongCount { expected: len, given }.into());
        }
        let Place::Host(host) = data.place else {
            return Err(Error::BadSetting { name: "data to upload", expected: "on the host" });
        };
        // A write may be rounded up to whole words, which is harmless only if no other tensor has those elements.
        let is_own = Arc::strong_count(&self.storage) == 1 && storage.chunks.iter().all(Buffer::is_pooled);
        if !is_own || len != storage.len || self.first != 0 || self.layout.order() != Some(Order::RowMajor) {
            return Err(Error::BadSetting {
                name: "tensor to write to",
                expected: "whole, uploaded, and shared with no other",
            });
        }
        let axes = data.axes();
        for (chunk, first) in storage.chunks.iter().zip((0..len).step_by(storage.chunk_len)) {
            let bytes = storage.chunk_len.min(len - first) * size_of::<T>();
            // SAFETY: the box is the view itself, and the chunks hold just as many elements.
            let mut fill =
                |start, out: &mut [u8]| unsafe { host.copy(0, &axes, first * size_of::<T>() + start, out) };
            storage.context.fill(chunk, bytes, &mut fill)?;
        }
        Ok(())
    }

    /// Copies the elements to the host. A slice with gaps is sent with them.
    ///
    /// # Errors
    /// If the device fails.
    #[cfg(not(target_family = "wasm"))]
    pub fn download(&self) -> Result<Tensor<T>, Error> {
        pollster::block_on(self.download_async())
    }

    /// The same for a tensor of an [`AsyncGpu`](crate::AsyncGpu), without blocking.
    ///
    /// # Errors
    /// If the device fails.
    pub async fn download_async(&self) -> Result<Tensor<T>, Error> {
        let (storage, dims, strides) = (&*self.storage, self.shape().dims(), self.layout.strides());
        if !self.is_readable {
            return Err(Error::BadSetting { name: "buffer to download", expected: "for COPY_SRC" });
        }
        if self.is_empty() {
            return Tensor::new(Vec::new(), dims);
        }
        let [low, high] = span(self.first, dims.iter().copied().zip(strides.iter().copied()));
        // Copies start on a word.
        let start = low / 4 * 4;
        let mut stored: Vec<T> = crate::zeroed(high + 1 - start)?;
        let mut done = 0;
        while done < stored.len() {
            let (chunk, first) = ((start + done) / storage.chunk_len, (start + done) % storage.chunk_len);
            let count = (storage.chunk_len - first).min(stored.len() - done);
            let to = bytemuck::cast_slice_mut(&mut stored[done..][..count]);
            storage.context.read_into(&storage.chunks[chunk], first * size_of::<T>(), to).await?;
            done += count;
        }
        if start == low && self.layout.order() == Some(Order::RowMajor) {
            return Tensor::new(stored, dims);
        }
        let mut values = crate::zeroed(self.len())?;
        View::with_strides(&stored[low - start..], dims, strides)?.copy_to(&mut values)?;
        Tensor::new(values, dims)
    }
}

impl<T> Clone for GpuTensor<T> {
    fn clone(&self) -> Self {
        self.narrowed((0, self.layout))
    }
}

impl<T> fmt::Debug for GpuTensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GpuTensor").field("device", &self.storage).field("layout", &self.layout).finish()
    }
}
