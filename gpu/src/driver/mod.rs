//! The drivers, under one trait. Caps, pools, tiling and scheduling sit above it.

#[cfg(feature = "cuda")]
pub(crate) mod cuda;
#[cfg(feature = "hip")]
pub mod hip;
#[cfg(any(feature = "cuda", feature = "hip", feature = "sycl"))]
mod library;
#[cfg(feature = "opencl")]
mod opencl;
#[cfg(any(feature = "cuda", feature = "hip", feature = "opencl", feature = "sycl"))]
mod queued;
#[cfg(any(feature = "cuda", feature = "hip"))]
pub mod rtc;
#[cfg(any(feature = "cuda", feature = "hip"))]
mod streams;
#[cfg(feature = "sycl")]
mod sycl;
#[cfg(feature = "wgpu")]
pub(crate) mod wgpu;

use std::any::Any;
use std::pin::Pin;
use std::time::Duration;

use spectile_core::{Api, Fault};
use spectile_std::devices::DeviceInfo;

#[cfg(feature = "c")]
pub use crate::c::{Dialect, translate};
pub use crate::kernels::Source;

/// A fault, in the driver's own words.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Its kind.
    pub fault: Fault,
    /// What the driver said.
    pub message: String,
}

impl Failure {
    /// A failure of this kind.
    pub fn new(fault: Fault, message: impl ToString) -> Self {
        Self { fault, message: message.to_string() }
    }
}

/// What a driver's call gives.
pub type Outcome<T> = Result<T, Failure>;

/// A driver's buffer or compiled kernel. Dropping it is safe while work that uses it is queued.
pub struct Object(Box<dyn Any + Send + Sync>);

/// A buffer on a device.
pub type Memory = Object;

impl Object {
    /// Wraps what a driver has made.
    pub fn new(own: impl Any + Send + Sync) -> Self {
        Self(Box::new(own))
    }

    /// What [`Object::new`] was given.
    ///
    /// # Errors
    /// If that was another type, and so another driver's.
    pub fn get<T: Any>(&self) -> Outcome<&T> {
        self.0.downcast_ref().ok_or_else(|| Failure::new(Fault::Lost, "an object belongs to another driver"))
    }
}

/// What jobs must keep within.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest buffer that a kernel can be given.
    pub binding_bytes: usize,
    /// The shared memory of a workgroup.
    pub shared_bytes: usize,
    /// The most workgroups in one launch.
    pub groups: usize,
}

/// How a driver is set up.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// The size of each of [`STAGING_BLOCKS`] blocks of host memory that copies go through.
    pub staging_bytes: usize,
    /// How long to wait for the device.
    pub timeout: Duration,
    /// Whether a read may wait on the calling thread.
    pub blocks: bool,
}

/// How many blocks of staging memory a driver may hold.
pub const STAGING_BLOCKS: usize = 4;

/// Fills a block of a write, given where in the write it starts: at a multiple of 16 bytes.
pub type Fill<'a> = &'a mut dyn FnMut(usize, &mut [u8]);

/// A read under way.
pub type Reading<'a> = Pin<Box<dyn Future<Output = Outcome<()>> + Send + 'a>>;

/// One device. Its operations take effect in the order of their calls, and no wait is unbounded.
///
/// Offsets are multiples of 4, and a copy may be rounded up to one. Callers keep copies within their buffers.
pub trait Driver: Send + Sync {
    /// The device's limits.
    fn limits(&self) -> Limits;
    /// A buffer, with any contents.
    fn allocate(&self, bytes: usize) -> Outcome<Memory>;
    /// Compiles a kernel.
    fn compile(&self, source: &Source) -> Outcome<Object>;
    /// Queues a copy to the device.
    fn write(&self, to: &Memory, offset: usize, len: usize, fill: Fill<'_>) -> Outcome<()>;
    /// Queues a kernel.
    ///
    /// # Safety
    /// The buffers and parameters are those that its source declares, and keep it within the buffers.
    unsafe fn launch(
        &self,
        kernel: &Object,
        buffers: &[&Memory],
        parameters: &[u32],
        groups: usize,
    ) -> Outcome<()>;
    /// Has the device start on what is queued.
    fn flush(&self) -> Outcome<()>;
    /// Copies from the device. It fails if any earlier operation did.
    fn read<'a>(&'a self, from: &'a Memory, offset: usize, to: &'a mut [u8]) -> Reading<'a>;
}

/// The devices of an interface, none of them opened.
pub(crate) async fn list(api: Api) -> Outcome<Vec<DeviceInfo>> {
    match api {
        #[cfg(feature = "cuda")]
        Api::Cuda => cuda::list(),
        #[cfg(feature = "hip")]
        Api::Hip => hip::list(),
        #[cfg(feature = "wgpu")]
        Api::Wgpu => wgpu::list().await,
        #[cfg(feature = "opencl")]
        Api::OpenCl => opencl::list(),
        #[cfg(feature = "sycl")]
        Api::Sycl => sycl::list(),
        _ => Err(Failure::new(Fault::FeatureOff, "")),
    }
}

/// Opens the device at `index` in [`list`].
#[allow(unused_variables, reason = "there may be no driver")]
pub(crate) async fn open(api: Api, index: usize, setup: Setup) -> Outcome<(Box<dyn Driver>, DeviceInfo)> {
    match api {
        #[cfg(feature = "cuda")]
        Api::Cuda => cuda::open(index, setup),
        #[cfg(feature = "hip")]
        Api::Hip => hip::open(index, setup),
        #[cfg(feature = "wgpu")]
        Api::Wgpu => wgpu::open(index, setup).await,
        #[cfg(feature = "opencl")]
        Api::OpenCl => opencl::open(index, setup),
        #[cfg(feature = "sycl")]
        Api::Sycl => sycl::open(index, setup),
        _ => Err(Failure::new(Fault::FeatureOff, "")),
    }
}

/// The entry at `index` of a driver's devices.
pub fn nth<T>(devices: Vec<T>, index: usize) -> Outcome<T> {
    let count = devices.len();
    devices
        .into_iter()
        .nth(index)
        .ok_or_else(|| Failure::new(Fault::NoDevice, format!("the driver has {count}")))
}

/// Asks `is_done` until it says so. Most waits are far shorter than a sleep, so it starts by spinning.
pub fn wait_until(timeout: Duration, mut is_done: impl FnMut() -> Outcome<bool>) -> Outcome<()> {
    let start = web_time::Instant::now();
    while !is_done()? {
        match start.elapsed() {
            waited if waited > timeout => {
                return Err(Failure::new(Fault::Hung, format!("waited for {timeout:?}")));
            }
            waited if waited < Duration::from_millis(2) => std::thread::yield_now(),
            waited => std::thread::sleep((waited / 64).min(Duration::from_millis(2))),
        }
    }
    Ok(())
}
