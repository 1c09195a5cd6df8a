//! CUDA's driver interface and HIP's, which differ only in their names.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use spectile_core::{Device, Fault};
use spectile_std::devices::DeviceInfo;

use super::library::{functions, string};
use super::queued::{Grid, Handle, Queue, Queued, Queues};
use super::rtc::Compiler;
use super::{Failure, Limits, Outcome, Setup};
use crate::c::{Dialect, ENTRY};

functions!(Calls {
    init = "cuInit" | "hipInit": fn(c_uint) -> c_int;
    version = "cuDriverGetVersion" | "hipDriverGetVersion": fn(*mut c_int) -> c_int;
    count = "cuDeviceGetCount" | "hipGetDeviceCount": fn(*mut c_int) -> c_int;
    device = "cuDeviceGet" | "hipDeviceGet": fn(*mut c_int, c_int) -> c_int;
    name = "cuDeviceGetName" | "hipDeviceGetName": fn(*mut c_char, c_int, c_int) -> c_int;
    bus = "cuDeviceGetPCIBusId" | "hipDeviceGetPCIBusId": fn(*mut c_char, c_int, c_int) -> c_int;
    attribute = "cuDeviceGetAttribute" | "hipDeviceGetAttribute": fn(*mut c_int, c_int, c_int) -> c_int;
    total_memory = "cuDeviceTotalMem_v2" | "hipDeviceTotalMem": fn(*mut usize, c_int) -> c_int;
    free_memory = "cuMemGetInfo_v2" | "hipMemGetInfo": fn(*mut usize, *mut usize) -> c_int;
    allocate = "cuMemAlloc_v2" | "hipMalloc": fn(*mut usize, usize) -> c_int;
    free = "cuMemFree_v2" | "hipFree": fn(usize) -> c_int;
    pin = "cuMemHostAlloc" | "hipHostMalloc": fn(*mut usize, usize, c_uint) -> c_int;
    unpin = "cuMemFreeHost" | "hipHostFree": fn(usize) -> c_int;
    upload = "cuMemcpyHtoDAsync_v2" | "hipMemcpyHtoDAsync": fn(usize, *const u8, usize, usize) -> c_int;
    download = "cuMemcpyDtoHAsync_v2" | "hipMemcpyDtoHAsync": fn(*mut u8, usize, usize, usize) -> c_int;
    new_stream = "cuStreamCreate" | "hipStreamCreateWithFlags": fn(*mut usize, c_uint) -> c_int;
    drop_stream = "cuStreamDestroy_v2" | "hipStreamDestroy": fn(usize) -> c_int;
    hold = "cuStreamWaitEvent" | "hipStreamWaitEvent": fn(usize, usize, c_uint) -> c_int;
    new_event = "cuEventCreate" | "hipEventCreateWithFlags": fn(*mut usize, c_uint) -> c_int;
    drop_event = "cuEventDestroy_v2" | "hipEventDestroy": fn(usize) -> c_int;
    record = "cuEventRecord" | "hipEventRecord": fn(usize, usize) -> c_int;
    query = "cuEventQuery" | "hipEventQuery": fn(usize) -> c_int;
    load_module = "cuModuleLoadData" | "hipModuleLoadData": fn(*mut usize, *const u8) -> c_int;
    unload_module = "cuModuleUnload" | "hipModuleUnload": fn(usize) -> c_int;
    function = "cuModuleGetFunction" | "hipModuleGetFunction": fn(*mut usize, usize, *const c_char) -> c_int;
    launch = "cuLaunchKernel" | "hipModuleLaunchKernel":
        fn(usize, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, usize, *mut *mut c_void, *mut *mut c_void) -> c_int;
});

pub const OUT_OF_MEMORY: c_int = 2;
pub const INSUFFICIENT_DRIVER: c_int = 35;
pub const NO_DEVICE: c_int = 100;
pub const NOT_READY: c_int = 600;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;

pub fn check(status: c_int) -> Outcome<()> {
    let fault = match status {
        0 => return Ok(()),
        OUT_OF_MEMORY => Fault::OutOfMemory,
        INSUFFICIENT_DRIVER => Fault::DriverTooOld,
        NO_DEVICE => Fault::NoDevice,
        _ => Fault::Lost,
    };
    Err(Failure::new(fault, format!("the driver's error {status}")))
}

/// What a call writes to its first argument.
pub fn output<T: Default>(call: impl FnOnce(&mut T) -> c_int) -> Outcome<T> {
    let mut value = T::default();
    check(call(&mut value)).map(|()| value)
}

/// A vendor's numbers for the attributes of a device.
pub struct Attributes {
    pub threads: c_int,
    pub shared_bytes: c_int,
    pub units: c_int,
    pub major: c_int,
    pub minor: c_int,
}

impl Calls {
    /// Starts the driver, and gives its number of devices.
    pub fn start(&self) -> Outcome<usize> {
        // SAFETY: the calls take a flag and a place for their answer.
        unsafe {
            check((self.init)(0))?;
            output(|count| (self.count)(count)).map(|count: c_int| count as usize)
        }
    }

    pub fn describe(&self, id: Device, ordinal: usize, attributes: &Attributes) -> Outcome<DeviceInfo> {
        // SAFETY: each call is given a place of the size that it is told or expects.
        unsafe {
            let device = output(|device| (self.device)(device, ordinal as c_int))?;
            let text = |call: unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int| {
                let mut text = [0; 256];
                check(call(text.as_mut_ptr(), 255, device)).map(|()| string(text.as_ptr()))
            };
            let number =
                |name| output(|value| (self.attribute)(value, name, device)).ok().map(|n: c_int| n as u32);
            let mut info = DeviceInfo::new(id, text(self.name)?);
            info.bus_address = text(self.bus).ok().map(|address| address.to_lowercase());
            info.memory_bytes =
                output(|bytes| (self.total_memory)(bytes, device)).ok().map(|n: usize| n as u64);
            info.compute_capability = number(attributes.major).zip(number(attributes.minor));
            info.compute_units = number(attributes.units);
            info.workgroup_threads = number(attributes.threads);
            info.workgroup_bytes = number(attributes.shared_bytes);
            info.f64 = Some(true);
            Ok(info)
        }
    }
}

/// Makes a device the calling thread's.
pub type Enter = Arc<dyn Fn() -> Outcome<()> + Send + Sync>;

pub struct Streams {
    streams: [Handle; 2],
    calls: &'static Calls,
    enter: Enter,
    compiler: Compiler,
}

impl Streams {
    /// A driver that computes in `stream`, or else in a new one. It fills in the device's free memory.
    pub fn driver(
        (calls, enter, compiler): (&'static Calls, Enter, Compiler),
        stream: Option<Handle>,
        info: &mut DeviceInfo,
        setup: Setup,
    ) -> Outcome<Queued<Self>> {
        let mut streams = Self { streams: [0, 0].map(|raw| Handle::new(raw, || ())), calls, enter, compiler };
        // SAFETY: the call is given a place for its answer.
        let new =
            || streams.make(|raw| unsafe { (calls.new_stream)(raw, STREAM_NON_BLOCKING) }, calls.drop_stream);
        streams.streams = [stream.map_or_else(new, Ok)?, new()?];
        // SAFETY: as above.
        let free = output(|free| unsafe { (calls.free_memory)(free, &mut 0) });
        info.free_memory_bytes = free.ok().map(|bytes: usize| bytes as u64);
        let shared_bytes = info.workgroup_bytes.unwrap_or(0) as usize;
        Ok(Queued::new(streams, Limits { binding_bytes: usize::MAX, shared_bytes, groups: 1 << 22 }, setup))
    }

    fn call(&self, call: impl FnOnce(&Calls) -> c_int) -> Outcome<()> {
        (self.enter)().and_then(|()| check(call(self.calls)))
    }

    fn make(
        &self,
        create: impl FnOnce(&mut usize) -> c_int,
        release: unsafe extern "C" fn(usize) -> c_int,
    ) -> Outcome<Handle> {
        (self.enter)()?;
        let (raw, enter) = (output(create)?, Arc::clone(&self.enter));
        // SAFETY: `release` is the call that undoes `create`, and a handle is released once.
        Ok(Handle::new(raw, move || _ = enter().map(|()| unsafe { release(raw) })))
    }

    fn stream(&self, queue: Queue) -> usize {
        self.streams[queue as usize].raw
    }
}

impl Queues for Streams {
    const DIALECT: Dialect = Dialect::Cuda;

    fn allocate(&self, bytes: usize) -> Outcome<Handle> {
        // SAFETY: the call is given a place for its answer.
        self.make(|raw| unsafe { (self.calls.allocate)(raw, bytes) }, self.calls.free)
    }

    fn pin(&self, bytes: usize) -> Outcome<Handle> {
        // SAFETY: as above.
        self.make(|raw| unsafe { (self.calls.pin)(raw, bytes, 0) }, self.calls.unpin)
    }

    fn compile(&self, code: &str) -> Outcome<Handle> {
        (self.enter)()?;
        let (calls, (image, _)) = (self.calls, self.compiler.compile(code)?);
        // SAFETY: the image is the compiler's, and the function is used only while its module is held.
        unsafe {
            let module = self.make(|raw| (calls.load_module)(raw, image.as_ptr()), calls.unload_module);
            let module = module.map_err(|failure| Failure { fault: Fault::Compile, ..failure })?;
            let function = output(|raw| (calls.function)(raw, module.raw, ENTRY.as_ptr()))?;
            Ok(Handle::new(function, move || drop(module)))
        }
    }

    unsafe fn upload(
        &self,
        queue: Queue,
        to: &Handle,
        offset: usize,
        from: *const u8,
        len: usize,
    ) -> Outcome<()> {
        // SAFETY: the caller's promise.
        self.call(|calls| unsafe { (calls.upload)(to.raw + offset, from, len, self.stream(queue)) })
    }

    unsafe fn download(&self, from: &Handle, offset: usize, to: *mut u8, len: usize) -> Outcome<()> {
        // SAFETY: the caller's promise.
        self.call(|calls| unsafe {
            (calls.download)(to, from.raw + offset, len, self.stream(Queue::Compute))
        })
    }

    unsafe fn launch(&self, kernel: &Handle, buffers: &[usize], words: &[u32], grid: Grid) -> Outcome<()> {
        let mut arguments: Vec<*mut c_void> =
            buffers.iter().map(|raw| (&raw const *raw).cast_mut().cast()).collect();
        arguments.extend(words.iter().map(|word| (&raw const *word).cast_mut().cast::<c_void>()));
        let (groups, threads, stream) =
            (grid.groups as c_uint, grid.threads as c_uint, self.stream(Queue::Compute));
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        self.call(|calls| unsafe {
            (calls.launch)(
                kernel.raw,
                groups,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream,
                arguments.as_mut_ptr(),
                null_mut(),
            )
        })
    }

    fn mark(&self, queue: Queue) -> Outcome<Handle> {
        let calls = self.calls;
        // SAFETY: the event and the stream are live.
        unsafe {
            let event = self.make(|raw| (calls.new_event)(raw, EVENT_DISABLE_TIMING), calls.drop_event)?;
            check((calls.record)(event.raw, self.stream(queue))).map(|()| event)
        }
    }

    fn hold(&self, queue: Queue, event: &Handle) -> Outcome<()> {
        // SAFETY: as above.
        self.call(|calls| unsafe { (calls.hold)(self.stream(queue), event.raw, 0) })
    }

    fn is_done(&self, event: &Handle) -> Outcome<bool> {
        (self.enter)()?;
        // SAFETY: as above.
        match unsafe { (self.calls.query)(event.raw) } {
            NOT_READY => Ok(false),
            status => check(status).map(|()| true),
        }
    }
}
