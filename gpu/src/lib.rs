//! Spectile on GPUs. Most programs use it as `spectile::gpu`, with a feature for each back end that they want.
//!
//! A [`Gpu`] runs the searches and the reductions on one device. [`Devices`] chooses among devices, or splits
//! a job over several. The kernels are written once, in WGSL, and every driver's library is loaded at run time.

#[cfg(feature = "c")]
mod c;
mod check;
mod context;
mod data;
#[doc(hidden)]
pub mod driver;
mod fft;
mod gpu;
mod group;
mod kernels;
mod kind;
mod options;
mod pool;
mod readiness;
mod reduce;
mod sampled;
#[cfg(any(feature = "wgpu", feature = "cuda"))]
mod shared;
mod tensor;
mod turns;

use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(feature = "cuda")]
pub use cudarc;
pub use data::Data;
pub use gpu::{AsyncGpu, Gpu};
#[doc(hidden)]
pub use group::internals;
pub use group::{Choice, DevicePlan, Devices, Settings, Share, Split, Spread};
pub use options::{Options, Usage};
pub use readiness::{Readiness, discover};
#[cfg(feature = "cuda")]
pub use shared::CudaGpu;
use spectile_core::Error;
pub use tensor::GpuTensor;
#[cfg(feature = "wgpu")]
pub use wgpu;

/// No lock here guards anything that a panic could leave half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>, Error> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
}

fn reserved<T>(len: usize) -> Result<Vec<T>, Error> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })?;
    Ok(values)
}

fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, Error> {
    let mut values = reserved(len)?;
    values.resize(len, value);
    Ok(values)
}

fn ensure_may_block() -> Result<(), Error> {
    let refusal = Error::BadSetting { name: "GPU of a browser", expected: "an `AsyncGpu`" };
    if cfg!(target_family = "wasm") { Err(refusal) } else { Ok(()) }
}

/// The manual's examples are tests. They need a wgpu adapter.
#[cfg(all(doctest, feature = "wgpu", feature = "cuda"))]
#[doc = include_str!("../../docs/gpus.md")]
#[doc = include_str!("../../docs/devices.md")]
struct Manual;
