//! The driver for every interface that has queues, events and pinned memory: CUDA, HIP, OpenCL and SYCL.
//!
//! Copies go through a ring of pinned blocks. Large uploads have a queue of their own, so that they overlap
//! the kernels before them.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use spectile_core::Fault;

use super::{
    Driver, Failure, Fill, Limits, Memory, Object, Outcome, Reading, STAGING_BLOCKS, Setup, wait_until,
};
use crate::c::{Dialect, translate};
use crate::kernels::Source;
use crate::lock;

/// A pointer or a handle of the interface's, and what releases it.
pub struct Handle {
    pub raw: usize,
    release: Option<Box<dyn FnOnce() + Send + Sync>>,
}

impl Handle {
    pub fn new(raw: usize, release: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self { raw, release: Some(Box::new(release)) }
    }

    pub fn pointer<T>(&self) -> *mut T {
        self.raw as *mut T
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.release.take().into_iter().for_each(|release| release());
    }
}

/// One of a device's two queues, each of which keeps its order.
#[derive(Clone, Copy)]
pub enum Queue {
    Compute,
    Copy,
}

/// The calls of one interface. None waits for the device.
pub trait Queues: Send + Sync + 'static {
    const DIALECT: Dialect;

    fn allocate(&self, bytes: usize) -> Outcome<Handle>;
    /// Host memory that the device can copy without the driver's help. The handle is its address.
    fn pin(&self, bytes: usize) -> Outcome<Handle>;
    fn compile(&self, code: &str) -> Outcome<Handle>;
    /// # Safety
    /// `from` is pinned and stays as it is until the copy is done, and the copy lies within `to`.
    unsafe fn upload(
        &self,
        queue: Queue,
        to: &Handle,
        offset: usize,
        from: *const u8,
        len: usize,
    ) -> Outcome<()>;
    /// # Safety
    /// As for `upload`.
    unsafe fn download(&self, from: &Handle, offset: usize, to: *mut u8, len: usize) -> Outcome<()>;
    /// # Safety
    /// As for [`Driver::launch`]. No other launch is being made.
    unsafe fn launch(&self, kernel: &Handle, buffers: &[usize], words: &[u32], grid: Grid) -> Outcome<()>;
    /// An event that is done once all that is now in `queue` is. The device will get to it unprompted.
    fn mark(&self, queue: Queue) -> Outcome<Handle>;
    /// Holds back what is queued from now on until `event` is done.
    fn hold(&self, queue: Queue, event: &Handle) -> Outcome<()>;
    fn is_done(&self, event: &Handle) -> Outcome<bool>;
}

#[derive(Clone, Copy)]
pub struct Grid {
    pub groups: usize,
    pub threads: usize,
}

/// Releasing anything on a device that hangs may block for ever, so then everything is leaked.
struct Device<Q> {
    queues: Q,
    setup: Setup,
    is_hung: AtomicBool,
}

impl<Q: Queues> Device<Q> {
    fn wait(&self, event: &Handle) -> Outcome<()> {
        let outcome = wait_until(self.setup.timeout, || self.queues.is_done(event));
        outcome.inspect_err(|failure| _ = self.is_hung.fetch_or(failure.fault == Fault::Hung, Relaxed))
    }
}

/// A handle that is released only once the device has finished with it.
struct Held<Q: Queues> {
    handle: Handle,
    device: Arc<Device<Q>>,
    /// The number of the last operation in the compute queue that used it.
    last_use: AtomicU64,
    threads: usize,
}

impl<Q: Queues> Drop for Held<Q> {
    fn drop(&mut self) {
        let device = &self.device;
        if !device.is_hung.load(Relaxed) {
            _ = device.queues.mark(Queue::Compute).and_then(|event| device.wait(&event));
        }
        if device.is_hung.load(Relaxed) {
            std::mem::forget((self.handle.release.take(), Arc::clone(device)));
        }
    }
}

struct Ring<Q: Queues> {
    /// Each with the event after which it is free. They are pinned when they are first needed.
    blocks: Vec<(Held<Q>, Option<Handle>)>,
    current: usize,
    used: usize,
    operations: u64,
    /// An event in the compute queue, and the number of the last operation before it.
    fence: Option<(u64, Handle)>,
}

pub struct Queued<Q: Queues> {
    ring: Mutex<Ring<Q>>,
    device: Arc<Device<Q>>,
    limits: Limits,
}

impl<Q: Queues> Queued<Q> {
    pub fn new(queues: Q, limits: Limits, setup: Setup) -> Self {
        let ring = Ring { blocks: Vec::new(), current: 0, used: 0, operations: 0, fence: None };
        let device = Arc::new(Device { queues, setup, is_hung: AtomicBool::new(false) });
        Self { ring: Mutex::new(ring), device, limits }
    }

    fn held(&self, handle: Handle, threads: usize) -> Held<Q> {
        Held { handle, device: Arc::clone(&self.device), last_use: AtomicU64::new(0), threads }
    }

    /// Takes a buffer of the interface's.
    pub fn adopt(&self, buffer: Handle) -> Memory {
        Object::new(self.held(buffer, 0))
    }

    /// Pinned memory that nothing else uses. The compute queue must follow any copy that is made with it.
    fn stage(&self, ring: &mut Ring<Q>, len: usize) -> Outcome<*mut u8> {
        let (queues, block_bytes) = (&self.device.queues, self.device.setup.staging_bytes);
        if ring.used + len > block_bytes {
            ring.blocks[ring.current].1 = Some(queues.mark(Queue::Compute)?);
            (ring.current, ring.used) = ((ring.current + 1) % STAGING_BLOCKS, 0);
        }
        if ring.current == ring.blocks.len() {
            ring.blocks.push((self.held(queues.pin(block_bytes)?, 0), None));
        }
        let (block, event) = &mut ring.blocks[ring.current];
        event.take().map_or(Ok(()), |event| self.device.wait(&event))?;
        let start = block.handle.pointer::<u8>().wrapping_add(ring.used);
        ring.used += len.next_multiple_of(16);
        Ok(start)
    }

    fn read_now(&self, from: &Memory, offset: usize, to: &mut [u8]) -> Outcome<()> {
        let (from, ring, queues) = (from.get::<Held<Q>>()?, &mut *lock(&self.ring), &self.device.queues);
        let block_bytes = self.device.setup.staging_bytes;
        for (number, block) in to.chunks_mut(block_bytes).enumerate() {
            let staged = self.stage(ring, block.len())?;
            // SAFETY: the staged bytes are this call's alone, and are not read until the copy is done.
            unsafe {
                queues.download(&from.handle, offset + number * block_bytes, staged, block.len())?;
                self.device.wait(&queues.mark(Queue::Compute)?)?;
                staged.copy_to_nonoverlapping(block.as_mut_ptr(), block.len());
            }
        }
        Ok(())
    }
}

impl<Q: Queues> Driver for Queued<Q> {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn allocate(&self, bytes: usize) -> Outcome<Memory> {
        self.device.queues.allocate(bytes).map(|buffer| self.adopt(buffer))
    }

    fn compile(&self, source: &Source) -> Outcome<Object> {
        let code = translate(source, Q::DIALECT).map_err(|message| Failure::new(Fault::Compile, message))?;
        Ok(Object::new(self.held(self.device.queues.compile(&code)?, source.threads)))
    }

    fn write(&self, to: &Memory, offset: usize, len: usize, fill: Fill<'_>) -> Outcome<()> {
        let (to, ring, queues) = (to.get::<Held<Q>>()?, &mut *lock(&self.ring), &self.device.queues);
        let block_bytes = self.device.setup.staging_bytes;
        let overlaps = len >= block_bytes / 4;
        if overlaps {
            // The fence from the last large upload serves if this buffer has not been used since.
            let fence = ring.fence.take().filter(|&(number, _)| number >= to.last_use.load(Relaxed));
            queues.hold(
                Queue::Copy,
                &fence.map_or_else(|| queues.mark(Queue::Compute), |fence| Ok(fence.1))?,
            )?;
            ring.fence = Some((ring.operations, queues.mark(Queue::Compute)?));
        } else {
            ring.operations += 1;
            to.last_use.store(ring.operations, Relaxed);
        }
        for start in (0..len).step_by(block_bytes) {
            let len = block_bytes.min(len - start);
            let staged = self.stage(ring, len)?;
            // SAFETY: the staged bytes are this call's alone, and the ring keeps them until the copy is done.
            unsafe {
                fill(start, std::slice::from_raw_parts_mut(staged, len));
                let queue = if overlaps { Queue::Copy } else { Queue::Compute };
                queues.upload(queue, &to.handle, offset + start, staged, len)?;
            }
            if overlaps {
                queues.hold(Queue::Compute, &queues.mark(Queue::Copy)?)?;
            }
        }
        Ok(())
    }

    unsafe fn launch(
        &self,
        kernel: &Object,
        buffers: &[&Memory],
        parameters: &[u32],
        groups: usize,
    ) -> Outcome<()> {
        let (kernel, ring) = (kernel.get::<Held<Q>>()?, &mut *lock(&self.ring));
        ring.operations += 1;
        let raw = |buffer: &&Memory| {
            let buffer = buffer.get::<Held<Q>>()?;
            buffer.last_use.store(ring.operations, Relaxed);
            Ok(buffer.handle.raw)
        };
        let buffers: Vec<_> = buffers.iter().map(raw).collect::<Outcome<_>>()?;
        let grid = Grid { groups, threads: kernel.threads };
        // SAFETY: the caller's promise, and the lock.
        unsafe { self.device.queues.launch(&kernel.handle, &buffers, parameters, grid) }
    }

    fn flush(&self) -> Outcome<()> {
        self.device.queues.mark(Queue::Compute).map(drop)
    }

    fn read<'a>(&'a self, from: &'a Memory, offset: usize, to: &'a mut [u8]) -> Reading<'a> {
        Box::pin(std::future::ready(self.read_now(from, offset, to)))
    }
}
