//! A driver that wraps a real one, lowers its limits, checks that they are kept, and fails on cue.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use spectile::{Device, Fault};
use spectile_gpu::driver::{Driver, Failure, Fill, Limits, Memory, Object, Outcome, Reading, Source};

#[derive(Clone, Copy, Debug)]
pub struct Script {
    pub binding_bytes: usize,
    pub groups: usize,
    pub shared_bytes: usize,
    /// The memory that the device has.
    pub memory_bytes: usize,
    /// From this call on, counting from 0, every call has this fault.
    pub fails: Option<(usize, Fault)>,
    /// Whether kernels silently do nothing.
    pub skips_kernels: bool,
}

impl Script {
    pub const SOUND: Self = Self {
        binding_bytes: usize::MAX,
        groups: usize::MAX,
        shared_bytes: usize::MAX,
        memory_bytes: usize::MAX,
        fails: None,
        skips_kernels: false,
    };
}

pub struct Faulty {
    device: Device,
    driver: Arc<dyn Driver>,
    pub script: Mutex<Script>,
    pub calls: AtomicUsize,
    allocated: Arc<AtomicUsize>,
    pub most_allocated: AtomicUsize,
    pub sources: Mutex<Vec<Source>>,
}

struct Counted {
    memory: Memory,
    bytes: usize,
    allocated: Arc<AtomicUsize>,
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.allocated.fetch_sub(self.bytes, Relaxed);
    }
}

/// Compiling takes most of the time, so the wrappers of one driver share their kernels.
type Kernels = HashMap<(usize, String), (Arc<dyn Driver>, Arc<Object>)>;
static KERNELS: LazyLock<Mutex<Kernels>> = LazyLock::new(Mutex::default);

impl Faulty {
    pub fn new(device: Device, driver: Arc<dyn Driver>, script: Script) -> Self {
        let (calls, most_allocated, allocated, sources) = Default::default();
        Self { device, driver, script: Mutex::new(script), calls, allocated, most_allocated, sources }
    }

    /// Has the call that is `calls` from now, and every later one, fail.
    pub fn fail_in(&self, calls: usize, fault: Fault) {
        self.script.lock().unwrap().fails = Some((self.calls.load(Relaxed) + calls, fault));
    }

    fn call(&self) -> Outcome<Script> {
        let (number, script) = (self.calls.fetch_add(1, Relaxed), *self.script.lock().unwrap());
        match script.fails {
            Some((first, fault)) if number >= first => {
                Err(Failure::new(fault, format!("injected into {}", self.device)))
            }
            _ => Ok(script),
        }
    }
}

fn within(memory: &Memory, end: usize) -> Outcome<&Memory> {
    let counted: &Counted = memory.get()?;
    assert!(end <= counted.bytes, "a copy ends at {end}, in a buffer of {}", counted.bytes);
    Ok(&counted.memory)
}

impl Driver for Faulty {
    fn limits(&self) -> Limits {
        let (real, script) = (self.driver.limits(), self.script.lock().unwrap());
        Limits {
            binding_bytes: real.binding_bytes.min(script.binding_bytes),
            shared_bytes: real.shared_bytes.min(script.shared_bytes),
            groups: real.groups.min(script.groups),
        }
    }

    fn allocate(&self, bytes: usize) -> Outcome<Memory> {
        let script = self.call()?;
        assert!(bytes <= script.binding_bytes, "a buffer of {bytes} bytes is past the limit");
        if self.allocated.load(Relaxed) + bytes > script.memory_bytes {
            return Err(Failure::new(Fault::OutOfMemory, "injected"));
        }
        let memory = self.driver.allocate(bytes)?;
        // Nothing may depend on what a new buffer holds.
        self.driver.write(&memory, 0, bytes, &mut |_, block| block.fill(0xFF))?;
        self.most_allocated.fetch_max(self.allocated.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        Ok(Object::new(Counted { memory, bytes, allocated: Arc::clone(&self.allocated) }))
    }

    fn compile(&self, source: &Source) -> Outcome<Object> {
        self.call()?;
        self.sources.lock().unwrap().push(source.clone());
        let key = (Arc::as_ptr(&self.driver).addr(), source.wgsl.clone());
        let cached = KERNELS.lock().unwrap().get(&key).map(|entry| Arc::clone(&entry.1));
        let compile = || self.driver.compile(source).inspect_err(|failure| eprintln!("{}", failure.message));
        let kernel = cached.map_or_else(|| compile().map(Arc::new), Ok)?;
        KERNELS.lock().unwrap().insert(key, (Arc::clone(&self.driver), Arc::clone(&kernel)));
        Ok(Object::new(kernel))
    }

    fn write(&self, to: &Memory, offset: usize, len: usize, fill: Fill<'_>) -> Outcome<()> {
        self.call()?;
        self.driver.write(within(to, offset + len)?, offset, len, fill)
    }

    unsafe fn launch(
        &self,
        kernel: &Object,
        buffers: &[&Memory],
        parameters: &[u32],
        groups: usize,
    ) -> Outcome<()> {
        let script = self.call()?;
        assert!((1..=script.groups).contains(&groups), "a launch of {groups} workgroups is past the limit");
        let buffers: Vec<_> = buffers.iter().map(|buffer| within(buffer, 0)).collect::<Outcome<_>>()?;
        if script.skips_kernels {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.driver.launch(kernel.get::<Arc<Object>>()?, &buffers, parameters, groups) }
    }

    fn flush(&self) -> Outcome<()> {
        self.call().and_then(|_| self.driver.flush())
    }

    fn read<'a>(&'a self, from: &'a Memory, offset: usize, to: &'a mut [u8]) -> Reading<'a> {
        Box::pin(async move {
            self.call()?;
            self.driver.read(within(from, offset + to.len())?, offset, to).await
        })
    }
}
