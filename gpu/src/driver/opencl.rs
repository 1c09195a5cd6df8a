//! OpenCL 1.2 and later.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use cl3::error_codes::{self as codes, ClError};
use cl3::{command_queue as queue, context, device, event, kernel, memory, platform, program};
use spectile_core::{Api, Device, Fault};
use spectile_std::devices::DeviceInfo;

use super::queued::{Grid, Handle, Queue, Queued, Queues};
use super::{Driver, Failure, Limits, Outcome, Setup, nth};
use crate::c::{Dialect, ENTRY};

fn failure(code: i32) -> Failure {
    let fault = match code {
        codes::DLOPEN_RUNTIME_LOAD_FAILED => {
            return Failure::new(Fault::NoLibrary, "looked for the OpenCL loader");
        }
        codes::DLOPEN_FUNCTION_NOT_AVAILABLE => Fault::DriverTooOld,
        codes::CL_PLATFORM_NOT_FOUND_KHR => Fault::NoDevice,
        codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_OUT_OF_HOST_MEMORY => Fault::OutOfMemory,
        _ => Fault::Lost,
    };
    Failure::new(fault, ClError(code))
}

/// Takes what a call has made, with the call that releases it.
fn own(
    made: Result<*mut c_void, i32>,
    release: unsafe fn(*mut c_void) -> Result<(), i32>,
) -> Outcome<Handle> {
    let raw = made.map_err(failure)? as usize;
    // SAFETY: a handle is released once. OpenCL keeps an object until the work that uses it is done.
    Ok(Handle::new(raw, move || _ = unsafe { release(raw as *mut c_void) }))
}

fn devices() -> Outcome<Vec<*mut c_void>> {
    // While one thread starts PoCL, another finds no device, or one that is half made.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = crate::lock(&ONE_AT_A_TIME);
    let platforms = platform::get_platform_ids().map_err(failure)?.into_iter();
    let devices = platforms.flat_map(|platform| device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL));
    let mut devices: Vec<_> = devices.flatten().collect();
    devices.sort_by_key(|&device| is_software(device));
    Ok(devices)
}

fn fact<T: From<cl3::info_type::InfoType>>(device: *mut c_void, name: u32) -> Option<T> {
    device::get_device_info(device, name).ok().map(T::from)
}

fn is_software(device: *mut c_void) -> bool {
    fact(device, device::CL_DEVICE_TYPE).is_none_or(|kind: u64| kind & device::CL_DEVICE_TYPE_CPU != 0)
}

fn describe(index: usize, device: *mut c_void) -> DeviceInfo {
    let name = fact(device, device::CL_DEVICE_NAME).unwrap_or_default();
    let mut info = DeviceInfo::new(Device::Gpu(Api::OpenCl, index as u8), name);
    let extensions: String = fact(device, device::CL_DEVICE_EXTENSIONS).unwrap_or_default();
    let has = |name| extensions.split(' ').any(|extension| extension == name);
    info.is_software = is_software(device);
    info.driver = fact(device, device::CL_DEVICE_VERSION);
    info.memory_bytes = fact(device, device::CL_DEVICE_GLOBAL_MEM_SIZE);
    info.compute_units = fact(device, device::CL_DEVICE_MAX_COMPUTE_UNITS);
    info.workgroup_threads = fact(device, device::CL_DEVICE_MAX_WORK_GROUP_SIZE).map(|n: usize| n as u32);
    info.workgroup_bytes = fact(device, device::CL_DEVICE_LOCAL_MEM_SIZE).map(|n: u64| n as u32);
    (info.f16, info.f64) = (Some(has("cl_khr_fp16")), Some(has("cl_khr_fp64")));
    info.int8 = has("cl_khr_integer_dot_product").then_some(true);
    if has("cl_khr_pci_bus_info") {
        let bytes: Vec<u8> = fact(device, device::CL_DEVICE_PCI_BUS_INFO_KHR).unwrap_or_default();
        let words = bytemuck::try_pod_read_unaligned::<[u32; 4]>(&bytes).ok();
        info.bus_address = words
            .map(|[domain, bus, slot, function]| format!("{domain:04x}:{bus:02x}:{slot:02x}.{function:x}"));
    }
    info
}

pub fn list() -> Outcome<Vec<DeviceInfo>> {
    Ok(devices()?.into_iter().enumerate().map(|(index, device)| describe(index, device)).collect())
}

pub fn open(index: usize, setup: Setup) -> Outcome<(Box<dyn Driver>, DeviceInfo)> {
    let device = nth(devices()?, index)?;
    let info = describe(index, device);
    let context =
        own(context::create_context(&[device], null(), None, null_mut()), context::release_context)?;
    let new = || {
        own(
            // SAFETY: the context is the device's.
            unsafe { queue::create_command_queue(context.pointer(), device, 0) },
            queue::release_command_queue,
        )
    };
    let queues = [Arc::new(new()?), Arc::new(new()?)];
    let largest: u64 = fact(device, device::CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap_or(128 << 20);
    let limits = Limits {
        binding_bytes: largest.try_into().unwrap_or(usize::MAX),
        // Compilers keep a little for themselves.
        shared_bytes: (info.workgroup_bytes.unwrap_or(0) as usize).saturating_sub(64),
        groups: 1 << 22,
    };
    Ok((
        Box::new(Queued::new(OpenCl { queues, context, device: device as usize, setup }, limits, setup)),
        info,
    ))
}

struct OpenCl {
    queues: [Arc<Handle>; 2],
    context: Handle,
    device: usize,
    setup: Setup,
}

impl OpenCl {
    fn queue(&self, queue: Queue) -> *mut c_void {
        self.queues[queue as usize].pointer()
    }

    fn buffer(&self, flags: u64, bytes: usize) -> Outcome<Handle> {
        // SAFETY: no host memory is given.
        own(
            unsafe { memory::create_buffer(self.context.pointer(), flags, bytes, null_mut()) },
            memory::release_mem_object,
        )
    }
}

fn queued(event: Result<*mut c_void, i32>) -> Outcome<()> {
    own(event, event::release_event).map(drop)
}

impl Queues for OpenCl {
    const DIALECT: Dialect = Dialect::OpenCl;

    fn allocate(&self, bytes: usize) -> Outcome<Handle> {
        self.buffer(memory::CL_MEM_READ_WRITE, bytes)
    }

    fn pin(&self, bytes: usize) -> Outcome<Handle> {
        let (buffer, mut address) = (self.buffer(memory::CL_MEM_ALLOC_HOST_PTR, bytes)?, null_mut());
        let (copies, access) =
            (Arc::clone(&self.queues[Queue::Copy as usize]), memory::CL_MAP_READ | memory::CL_MAP_WRITE);
        // SAFETY: the whole buffer is mapped, and stays so until the handle is released.
        let mapped = unsafe {
            queue::enqueue_map_buffer(
                copies.pointer(),
                buffer.pointer(),
                0,
                access,
                0,
                bytes,
                &mut address,
                0,
                null(),
            )
        };
        let mapped = own(mapped, event::release_event)?;
        queue::flush(copies.pointer()).map_err(failure)?;
        super::wait_until(self.setup.timeout, || self.is_done(&mapped))?;
        let raw = address as usize;
        // SAFETY: this undoes the map.
        Ok(Handle::new(raw, move || unsafe {
            _ = queued(queue::enqueue_unmap_mem_object(
                copies.pointer(),
                buffer.pointer(),
                raw as _,
                0,
                null(),
            ));
            drop((copies, buffer));
        }))
    }

    fn compile(&self, code: &str) -> Outcome<Handle> {
        let built = own(
            program::create_program_with_source(self.context.pointer(), &[code]),
            program::release_program,
        )?;
        let device = self.device as *mut c_void;
        if let Err(code) = program::build_program(built.pointer(), &[device], c"-w", None, null_mut()) {
            let log = program::get_program_build_info(built.pointer(), device, program::CL_PROGRAM_BUILD_LOG);
            return Err(Failure::new(Fault::Compile, log.map_or(ClError(code).to_string(), String::from)));
        }
        own(kernel::create_kernel(built.pointer(), ENTRY), kernel::release_kernel)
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
        queued(unsafe {
            queue::enqueue_write_buffer(
                self.queue(queue),
                to.pointer(),
                0,
                offset,
                len,
                from.cast(),
                0,
                null(),
            )
        })
    }

    unsafe fn download(&self, from: &Handle, offset: usize, to: *mut u8, len: usize) -> Outcome<()> {
        let compute = self.queue(Queue::Compute);
        // SAFETY: the caller's promise.
        queued(unsafe {
            queue::enqueue_read_buffer(compute, from.pointer(), 0, offset, len, to.cast(), 0, null())
        })
    }

    unsafe fn launch(&self, kernel: &Handle, buffers: &[usize], words: &[u32], grid: Grid) -> Outcome<()> {
        let arguments = buffers.iter().map(bytemuck::bytes_of).chain(words.iter().map(bytemuck::bytes_of));
        let (compute, kernel, all) =
            (self.queue(Queue::Compute), kernel.pointer(), grid.groups * grid.threads);
        // SAFETY: the caller's promise.
        unsafe {
            for (index, bytes) in (0..).zip(arguments) {
                kernel::set_kernel_arg(kernel, index, bytes.len(), bytes.as_ptr().cast()).map_err(failure)?;
            }
            queued(queue::enqueue_nd_range_kernel(compute, kernel, 1, null(), &all, &grid.threads, 0, null()))
        }
    }

    fn mark(&self, queue: Queue) -> Outcome<Handle> {
        // SAFETY: the queue is live.
        let event = unsafe { queue::enqueue_marker_with_wait_list(self.queue(queue), 0, null()) };
        let event = own(event, event::release_event)?;
        queue::flush(self.queue(queue)).map_err(failure).map(|()| event)
    }

    fn hold(&self, queue: Queue, event: &Handle) -> Outcome<()> {
        // SAFETY: the list has one live event.
        queued(unsafe { queue::enqueue_barrier_with_wait_list(self.queue(queue), 1, &event.pointer()) })
    }

    fn is_done(&self, event: &Handle) -> Outcome<bool> {
        let status = event::get_event_info(event.pointer(), event::CL_EVENT_COMMAND_EXECUTION_STATUS);
        match i32::from(status.map_err(failure)?) {
            code @ ..0 => Err(failure(code)),
            status => Ok(status == event::CL_COMPLETE),
        }
    }
}
