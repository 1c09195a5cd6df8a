//! CUDA. Contexts and slices are cudarc's, so that an application can share its own.

use std::sync::{Arc, LazyLock};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DriverError};
use spectile_core::{Api, Device, Fault};
use spectile_std::devices::DeviceInfo;

use super::queued::{Handle, Queued};
use super::rtc::Compiler;
use super::streams::{Attributes, Calls, Streams, check, output};
use super::{Driver, Failure, Memory, Outcome, Setup, nth};

const ATTRIBUTES: Attributes = Attributes {
    threads: Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK as _,
    shared_bytes: Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK as _,
    units: Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT as _,
    major: Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as _,
    minor: Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as _,
};

/// The driver's calls and its version, as 12040 for CUDA 12.4.
fn driver() -> Outcome<&'static (Calls, i32)> {
    static DRIVER: LazyLock<Outcome<(Calls, i32)>> = LazyLock::new(|| {
        // SAFETY: this loads NVIDIA's library. cudarc panics if it is missing, so that is asked first.
        let library = unsafe { sys::is_culib_present().then(|| sys::culib()) };
        let missing = || Failure::new(Fault::NoLibrary, "looked for libcuda.so.1 or nvcuda.dll");
        let calls = Calls::load(library.ok_or_else(missing)?, 0)?;
        // SAFETY: the call is given a place for its answer.
        match output(|version| unsafe { (calls.version)(version) })? {
            version @ 12_000.. => Ok((calls, version)),
            version => {
                Err(Failure::new(Fault::DriverTooOld, format!("it is for {}, not 12", named(version))))
            }
        }
    });
    DRIVER.as_ref().map_err(Failure::clone)
}

fn named(version: i32) -> String {
    format!("CUDA {}.{}", version / 1000, version % 1000 / 10)
}

fn describe(ordinal: usize) -> Outcome<(DeviceInfo, Compiler)> {
    let (calls, version) = driver()?;
    let mut info = calls.describe(Device::Gpu(Api::Cuda, ordinal as u8), ordinal, &ATTRIBUTES)?;
    info.driver = Some(named(*version));
    // What each compute capability has is part of CUDA's definition of it.
    let has = |least| info.compute_capability.map(|capability| capability >= least);
    (info.f16, info.int8, info.tensor_cores) = (has((5, 3)), has((6, 1)), has((7, 0)));
    if info.compute_capability == Some((7, 5)) {
        // Some of these cards have the instructions without the cores.
        info.tensor_cores = None;
    }
    let (major, minor) = info.compute_capability.unwrap_or_default();
    Ok((info, Compiler::nvidia((10 * major + minor) as i32, version / 1000)?))
}

fn failure(error: DriverError) -> Failure {
    check(error.0 as i32).err().unwrap_or_else(|| Failure::new(Fault::Lost, ""))
}

/// The cards that there is a compiler for.
pub fn list() -> Outcome<Vec<DeviceInfo>> {
    let (found, failed): (Vec<_>, Vec<_>) = (0..driver()?.0.start()?).map(describe).partition(Result::is_ok);
    let all = if found.is_empty() { failed } else { found };
    all.into_iter().map(|described| described.map(|(info, _)| info)).collect()
}

pub fn open(index: usize, setup: Setup) -> Outcome<(Box<dyn Driver>, DeviceInfo)> {
    let ordinal = nth((0..driver()?.0.start()?).collect(), index)?;
    let (driver, info) = open_in(CudaContext::new(ordinal).map_err(failure)?, None, setup)?;
    Ok((Box::new(driver), info))
}

fn open_in(
    context: Arc<CudaContext>,
    stream: Option<Handle>,
    setup: Setup,
) -> Outcome<(Queued<Streams>, DeviceInfo)> {
    let (mut info, compiler) = describe(context.ordinal())?;
    let enter = Arc::new(move || context.bind_to_thread().map_err(failure));
    Ok((Streams::driver((&driver()?.0, enter, compiler), stream, &mut info, setup)?, info))
}

/// A driver that computes in an application's stream.
pub struct Shared {
    pub driver: Arc<Queued<Streams>>,
    pub stream: Arc<CudaStream>,
}

impl Shared {
    pub fn new(stream: Arc<CudaStream>, setup: Setup) -> Outcome<(Self, DeviceInfo)> {
        let kept = Arc::clone(&stream);
        let handle = Handle::new(stream.cu_stream() as usize, move || drop(kept));
        let (driver, info) = open_in(Arc::clone(stream.context()), Some(handle), setup)?;
        Ok((Self { driver: Arc::new(driver), stream }, info))
    }

    /// Where a slice starts. The stream waits for what has been written to it.
    pub fn address<T>(&self, slice: &CudaSlice<T>) -> usize {
        slice.device_ptr(&self.stream).0 as usize
    }

    /// The memory from `address` on, which lies in `slice`.
    pub fn window<T: 'static>(&self, address: usize, slice: Arc<CudaSlice<T>>) -> Memory {
        self.driver.adopt(Handle::new(address, move || drop(slice)))
    }
}
