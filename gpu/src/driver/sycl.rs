//! SYCL, through the C interface of Intel's dpctl. It builds OpenCL C, which only SYCL's OpenCL back end takes.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use spectile_core::{Api, Device, Fault};
use spectile_std::devices::DeviceInfo;

use super::library::{functions, load, string};
use super::queued::{Grid, Handle, Queue, Queued, Queues};
use super::{Driver, Failure, Limits, Outcome, Setup, nth};
use crate::c::{Dialect, ENTRY};

functions!(Calls {
    devices = "DPCTLDeviceMgr_GetDevices": fn(c_int) -> usize;
    count = "DPCTLDeviceVector_Size": fn(usize) -> usize;
    device = "DPCTLDeviceVector_GetAt": fn(usize, usize) -> usize;
    drop_devices = "DPCTLDeviceVector_Delete": fn(usize);
    drop_device = "DPCTLDevice_Delete": fn(usize);
    name = "DPCTLDevice_GetName": fn(usize) -> *const c_char;
    version = "DPCTLDevice_GetDriverVersion": fn(usize) -> *const c_char;
    drop_string = "DPCTLCString_Delete": fn(*const c_char);
    has = "DPCTLDevice_HasAspect": fn(usize, c_int) -> bool;
    memory = "DPCTLDevice_GetGlobalMemSize": fn(usize) -> u64;
    largest = "DPCTLDevice_GetMaxMemAllocSize": fn(usize) -> u64;
    shared_bytes = "DPCTLDevice_GetLocalMemSize": fn(usize) -> u64;
    units = "DPCTLDevice_GetMaxComputeUnits": fn(usize) -> u32;
    threads = "DPCTLDevice_GetMaxWorkGroupSize": fn(usize) -> usize;
    new_context = "DPCTLContext_Create": fn(usize, extern "C" fn(c_int), c_int) -> usize;
    drop_context = "DPCTLContext_Delete": fn(usize);
    new_queue = "DPCTLQueue_Create": fn(usize, usize, extern "C" fn(c_int), c_int) -> usize;
    drop_queue = "DPCTLQueue_Delete": fn(usize);
    allocate = "DPCTLaligned_alloc_device": fn(usize, usize, usize) -> usize;
    pin = "DPCTLaligned_alloc_host": fn(usize, usize, usize) -> usize;
    free = "DPCTLfree_with_context": fn(usize, usize);
    build = "DPCTLKernelBundle_CreateFromOCLSource": fn(usize, usize, *const c_char, *const c_char) -> usize;
    drop_bundle = "DPCTLKernelBundle_Delete": fn(usize);
    kernel = "DPCTLKernelBundle_GetKernel": fn(usize, *const c_char) -> usize;
    drop_kernel = "DPCTLKernel_Delete": fn(usize);
    copy = "DPCTLQueue_Memcpy": fn(usize, usize, usize, usize) -> usize;
    launch = "DPCTLQueue_SubmitNDRange":
        fn(usize, usize, *const *const c_void, *const c_int, usize, *const usize, *const usize, usize, *const usize, usize) -> usize;
    barrier = "DPCTLQueue_SubmitBarrierForEvents": fn(usize, *const usize, usize) -> usize;
    status = "DPCTLEvent_GetCommandExecutionStatus": fn(usize) -> c_int;
    drop_event = "DPCTLEvent_Delete": fn(usize);
});

const OPENCL_DEVICES: c_int = (1 << 18) | 63;
const IN_ORDER: c_int = 2;
const COMPLETE: c_int = 3;
const WORD_ARGUMENT: c_int = 5;
const POINTER_ARGUMENT: c_int = 10;
const IS_GPU: c_int = 2;
const HAS_F16: c_int = 5;
const HAS_F64: c_int = 6;
const HAS_DEVICE_POINTERS: c_int = 12;

/// The runtime reports a kernel's failure to a callback that is not told which device it is for.
static FAILURES: AtomicU64 = AtomicU64::new(0);

extern "C" fn count_failure(_: c_int) {
    FAILURES.fetch_add(1, Relaxed);
}

fn calls() -> Outcome<&'static Calls> {
    static CALLS: LazyLock<Outcome<Calls>> = LazyLock::new(|| {
        Calls::load(load(&["libDPCTLSyclInterface.so", "DPCTLSyclInterface.dll"], &[], Fault::NoLibrary)?, 0)
    });
    CALLS.as_ref().map_err(Failure::clone)
}

/// Takes what a call has made, which is null if it failed, with the call that releases it.
fn own(raw: usize, release: unsafe extern "C" fn(usize), fault: Fault) -> Outcome<Handle> {
    // SAFETY: a handle is released once.
    let handle = (raw != 0).then(|| Handle::new(raw, move || unsafe { release(raw) }));
    handle.ok_or_else(|| Failure::new(fault, "DPCTL_VERBOSITY=error has the runtime say why"))
}

fn devices() -> Outcome<Vec<(Handle, DeviceInfo)>> {
    let calls = calls()?;
    // SAFETY: each call is given a live list or device, and each string is released after it is copied.
    unsafe {
        let list = own((calls.devices)(OPENCL_DEVICES), calls.drop_devices, Fault::NoDevice)?;
        let device = |index| own((calls.device)(list.raw, index), calls.drop_device, Fault::NoDevice);
        let mut devices: Vec<_> = (0..(calls.count)(list.raw)).map(device).collect::<Outcome<_>>()?;
        devices.retain(|device| (calls.has)(device.raw, HAS_DEVICE_POINTERS));
        devices.sort_by_key(|device| !(calls.has)(device.raw, IS_GPU));
        let text = |text| (string(text), (calls.drop_string)(text)).0;
        let describe = |(index, handle): (usize, Handle)| {
            let device = handle.raw;
            let mut info = DeviceInfo::new(Device::Gpu(Api::Sycl, index as u8), text((calls.name)(device)));
            info.is_software = !(calls.has)(device, IS_GPU);
            info.driver = Some(text((calls.version)(device)));
            info.memory_bytes = Some((calls.memory)(device));
            info.compute_units = Some((calls.units)(device));
            info.workgroup_threads = Some((calls.threads)(device) as u32);
            info.workgroup_bytes = Some((calls.shared_bytes)(device) as u32);
            (info.f16, info.f64) = (Some((calls.has)(device, HAS_F16)), Some((calls.has)(device, HAS_F64)));
            (handle, info)
        };
        Ok(devices.into_iter().enumerate().map(describe).collect())
    }
}

pub fn list() -> Outcome<Vec<DeviceInfo>> {
    Ok(devices()?.into_iter().map(|(_, info)| info).collect())
}

pub fn open(index: usize, setup: Setup) -> Outcome<(Box<dyn Driver>, DeviceInfo)> {
    let (calls, (device, info)) = (calls()?, nth(devices()?, index)?);
    // SAFETY: the device and its context are live.
    let (context, queues, largest) = unsafe {
        let context =
            own((calls.new_context)(device.raw, count_failure, 0), calls.drop_context, Fault::Lost)?;
        let new = || {
            own(
                (calls.new_queue)(context.raw, device.raw, count_failure, IN_ORDER),
                calls.drop_queue,
                Fault::Lost,
            )
        };
        let queues = [new()?, new()?];
        (Arc::new(context), queues, (calls.largest)(device.raw))
    };
    let shared_bytes = info.workgroup_bytes.unwrap_or(0) as usize;
    let limits = Limits { binding_bytes: largest as usize, shared_bytes, groups: 1 << 22 };
    let sycl = Sycl { calls, queues, context, device, failures: FAILURES.load(Relaxed) };
    Ok((Box::new(Queued::new(sycl, limits, setup)), info))
}

struct Sycl {
    calls: &'static Calls,
    queues: [Handle; 2],
    context: Arc<Handle>,
    device: Handle,
    /// How many there had been when this device was opened.
    failures: u64,
}

impl Sycl {
    fn queue(&self, queue: Queue) -> usize {
        self.queues[queue as usize].raw
    }

    fn memory(
        &self,
        allocate: unsafe extern "C" fn(usize, usize, usize) -> usize,
        bytes: usize,
    ) -> Outcome<Handle> {
        let (free, context) = (self.calls.free, Arc::clone(&self.context));
        // SAFETY: the queue is live.
        match unsafe { allocate(256, bytes, self.queue(Queue::Compute)) } {
            0 => Err(Failure::new(Fault::OutOfMemory, format!("{bytes} bytes were refused"))),
            // SAFETY: the memory is this context's, and is freed once.
            raw => Ok(Handle::new(raw, move || unsafe { free(raw, context.raw) })),
        }
    }

    fn event(&self, raw: usize) -> Outcome<Handle> {
        own(raw, self.calls.drop_event, Fault::Lost)
    }
}

impl Queues for Sycl {
    const DIALECT: Dialect = Dialect::OpenCl;

    fn allocate(&self, bytes: usize) -> Outcome<Handle> {
        self.memory(self.calls.allocate, bytes)
    }

    fn pin(&self, bytes: usize) -> Outcome<Handle> {
        self.memory(self.calls.pin, bytes)
    }

    fn compile(&self, code: &str) -> Outcome<Handle> {
        let (calls, code) =
            (self.calls, CString::new(code).map_err(|error| Failure::new(Fault::Compile, error))?);
        // SAFETY: the context and the device are live, and a kernel keeps its bundle.
        unsafe {
            let bundle = (calls.build)(self.context.raw, self.device.raw, code.as_ptr(), c"-w".as_ptr());
            let bundle = own(bundle, calls.drop_bundle, Fault::Compile)?;
            own((calls.kernel)(bundle.raw, ENTRY.as_ptr()), calls.drop_kernel, Fault::Compile)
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
        self.event(unsafe { (self.calls.copy)(self.queue(queue), to.raw + offset, from as usize, len) })
            .map(drop)
    }

    unsafe fn download(&self, from: &Handle, offset: usize, to: *mut u8, len: usize) -> Outcome<()> {
        let queue = self.queue(Queue::Compute);
        // SAFETY: the caller's promise.
        self.event(unsafe { (self.calls.copy)(queue, to as usize, from.raw + offset, len) }).map(drop)
    }

    unsafe fn launch(&self, kernel: &Handle, buffers: &[usize], words: &[u32], grid: Grid) -> Outcome<()> {
        // A pointer is passed as itself, and a word by its address.
        let pointers = buffers.iter().map(|&raw| (raw as *const c_void, POINTER_ARGUMENT));
        let words = words.iter().map(|word| ((&raw const *word).cast(), WORD_ARGUMENT));
        let (arguments, types): (Vec<_>, Vec<_>) = pointers.chain(words).unzip();
        let (all, group) = ([grid.groups * grid.threads, 1, 1], [grid.threads, 1, 1]);
        let (queue, count) = (self.queue(Queue::Compute), types.len());
        // SAFETY: the caller's promise.
        let event = unsafe {
            (self.calls.launch)(
                kernel.raw,
                queue,
                arguments.as_ptr(),
                types.as_ptr(),
                count,
                all.as_ptr(),
                group.as_ptr(),
                1,
                null(),
                0,
            )
        };
        self.event(event).map(drop)
    }

    fn mark(&self, queue: Queue) -> Outcome<Handle> {
        // SAFETY: the queue is live.
        self.event(unsafe { (self.calls.barrier)(self.queue(queue), null(), 0) })
    }

    fn hold(&self, queue: Queue, event: &Handle) -> Outcome<()> {
        // SAFETY: the list has one live event.
        self.event(unsafe { (self.calls.barrier)(self.queue(queue), &event.raw, 1) }).map(drop)
    }

    fn is_done(&self, event: &Handle) -> Outcome<bool> {
        // SAFETY: the event is live.
        let status = unsafe { (self.calls.status)(event.raw) };
        if FAILURES.load(Relaxed) > self.failures {
            return Err(Failure::new(Fault::Lost, "the runtime reported a failure"));
        }
        Ok(status == COMPLETE)
    }
}
