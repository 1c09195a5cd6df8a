//! Working on an application's own device and buffers.

use std::sync::Arc;

use spectile_core::{Error, Shape, ShapeError};

use crate::context::{Context, fault_of};
use crate::driver::Memory;
use crate::pool::Buffer;
use crate::tensor::{GpuTensor, Storage};
use crate::{Gpu, Options};

/// A tensor over memory of `bytes`. `window` gives the part from an offset on, of a length, both in bytes.
fn adopt<T>(
    context: &Arc<Context>,
    bytes: usize,
    dims: &[usize],
    window: impl Fn(usize, usize) -> Memory,
) -> Result<GpuTensor<T>, Error> {
    let (shape, element_bytes) = (Shape::new(dims)?, crate::tensor::element_bytes::<T>()?);
    if shape.len() > bytes / element_bytes {
        return Err(ShapeError::DataTooShort { needed: shape.len(), given: bytes / element_bytes }.into());
    }
    let (needed, chunk_bytes) =
        (shape.len() * element_bytes, Storage::chunk_len(context, element_bytes) * element_bytes);
    let chunk = |start: usize| {
        let len = chunk_bytes.min(needed - start);
        Buffer::foreign(window(start, len), len)
    };
    Ok(GpuTensor::new(context, (0..needed).step_by(chunk_bytes).map(chunk).collect(), shape))
}

const NOT_SHARED: Error =
    Error::BadSetting { name: "GPU", expected: "made from the device or stream that the buffer belongs to" };

#[cfg(feature = "wgpu")]
mod with_wgpu {
    use spectile_core::{Api, Device};

    use super::*;
    use crate::AsyncGpu;
    use crate::driver::wgpu::{Wgpu, Window, describe};

    macro_rules! calls {
        ($($gpu:ident: $blocks:literal),*) => {$(
            impl $gpu {
                /// Works on an application's device, whose error handlers it leaves alone. Results call it `wgpu:0`.
                /// Jobs in `f64` need it to have the features `SHADER_F64` and `SHADER_INT64`.
                ///
                /// # Errors
                /// If its limits are below WebGPU's defaults, or it is lost.
                pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue, options: Options) -> Result<Self, Error> {
                    if $blocks {
                        crate::ensure_may_block()?;
                    }
                    let info = describe(0, device.adapter_info(), device.features(), &device.limits());
                    let setup = options.setup($blocks);
                    let driver = Wgpu::new(device.clone(), queue.clone(), setup);
                    let driver = driver.map_err(|failure| fault_of(Device::Gpu(Api::Wgpu, 0), failure.fault))?;
                    Context::new(Arc::new(driver), info, options, setup).map(Self)
                }

                /// Views the start of one of that device's buffers as a row-major tensor, with no copy.
                /// Jobs see what has been submitted to the queue before them. `download` needs `COPY_SRC` too.
                ///
                /// # Errors
                /// If the buffer is too short, is not for `STORAGE`, or its size is not a multiple of 4.
                pub fn wrap_wgpu<T: bytemuck::Pod>(
                    &self,
                    buffer: &wgpu::Buffer,
                    dims: &[usize],
                ) -> Result<GpuTensor<T>, Error> {
                    wrap(&self.0, buffer, dims)
                }
            }
        )*};
    }
    calls!(Gpu: true, AsyncGpu: false);

    fn wrap<T>(context: &Arc<Context>, buffer: &wgpu::Buffer, dims: &[usize]) -> Result<GpuTensor<T>, Error> {
        if !matches!(context.info.id, Device::Gpu(Api::Wgpu, _)) {
            return Err(NOT_SHARED);
        }
        if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) || !buffer.size().is_multiple_of(4) {
            return Err(Error::BadSetting {
                name: "buffer",
                expected: "for STORAGE, and a whole number of words",
            });
        }
        let window = |offset, len: usize| {
            Memory::new(Window {
                buffer: buffer.clone(),
                offset: offset as u64,
                len: len.next_multiple_of(4) as u64,
            })
        };
        let mut tensor = adopt(context, buffer.size().try_into().unwrap_or(usize::MAX), dims, window)?;
        tensor.is_readable = buffer.usage().contains(wgpu::BufferUsages::COPY_SRC);
        Ok(tensor)
    }
}

#[cfg(feature = "cuda")]
mod with_cuda {
    use cudarc::driver::{CudaSlice, CudaStream};
    use spectile_core::{Api, Device};

    use super::*;
    use crate::driver::cuda::Shared;

    /// A [`Gpu`] that computes in an application's CUDA stream, and so in order with its work.
    /// It dereferences to the `Gpu`.
    pub struct CudaGpu {
        gpu: Gpu,
        shared: Shared,
    }

    impl Gpu {
        /// Works in an application's stream, and in that stream's context.
        ///
        /// # Errors
        /// If NVRTC is missing, or the driver is too old or fails.
        pub fn from_cuda(stream: &Arc<CudaStream>, options: Options) -> Result<CudaGpu, Error> {
            let (id, setup) = (Device::Gpu(Api::Cuda, stream.context().ordinal() as u8), options.setup(true));
            let (shared, info) =
                Shared::new(Arc::clone(stream), setup).map_err(|failure| fault_of(id, failure.fault))?;
            Ok(CudaGpu { gpu: Self(Context::new(shared.driver.clone(), info, options, setup)?), shared })
        }
    }

    impl CudaGpu {
        /// Views the start of a slice as a row-major tensor of `T`, with no copy. A slice of `f32` may be viewed as
        /// complex. The tensor shares the slice until it is dropped.
        ///
        /// # Errors
        /// If the slice is too short, is of another context, or does not start at a multiple of 16 bytes.
        pub fn wrap_cuda<T: bytemuck::Pod, Stored: bytemuck::Pod>(
            &self,
            slice: &Arc<CudaSlice<Stored>>,
            dims: &[usize],
        ) -> Result<GpuTensor<T>, Error> {
            if slice.context() != self.shared.stream.context() {
                return Err(NOT_SHARED);
            }
            let address = self.shared.address(slice);
            if !address.is_multiple_of(16) {
                return Err(Error::BadSetting { name: "slice's address", expected: "a multiple of 16" });
            }
            adopt(&self.gpu.0, slice.num_bytes(), dims, |offset, _| {
                self.shared.window(address + offset, Arc::clone(slice))
            })
        }
    }

    impl std::ops::Deref for CudaGpu {
        type Target = Gpu;

        fn deref(&self) -> &Gpu {
            &self.gpu
        }
    }
}
#[cfg(feature = "cuda")]
pub use with_cuda::CudaGpu;
