//! One open device: its driver, with the pool, the compiled kernels and the cached tables above it.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use spectile_core::{Api, Device, Error, Fault};
use spectile_std::devices::DeviceInfo;

use crate::driver::{Driver, Failure, Fill, Limits, Object, Outcome, STAGING_BLOCKS, Setup};
use crate::fft::Table;
use crate::kernels::{Launch, THREADS, Variant};
use crate::lock;
use crate::options::{Options, Usage};
use crate::pool::{Buffer, GRAIN, Pool};
use crate::turns::{Turn, Turns};

/// What jobs plan on where the driver does not say how much memory there is.
const ASSUMED_BYTES: usize = 1 << if usize::BITS < 64 { 29 } else { 31 };
const MOST_TABLES: usize = 48;

pub struct Context {
    pub info: DeviceInfo,
    pub driver: Arc<dyn Driver>,
    pub limits: Limits,
    pub options: Options,
    pub blocks: bool,
    /// Whether the reductions, and the transforms, have passed their check.
    pub checked: [AtomicBool; 2],
    pool: Arc<Pool>,
    turns: Turns,
    staging_bytes: usize,
    /// The device's memory, as far as jobs should count on it.
    capacity: Option<usize>,
    kernels: Mutex<HashMap<Variant, Arc<Object>>>,
    /// The most recently used last.
    tables: Mutex<Vec<(Table, Arc<Buffer>)>>,
    usage: Mutex<Usage>,
    failure: Mutex<Option<Failure>>,
}

pub fn fault_of(id: Device, fault: Fault) -> Error {
    let (api, index) = if let Device::Gpu(api, index) = id { (api, index) } else { (Api::Wgpu, 0) };
    Error::Gpu { api, index, fault }
}

/// Whether a device that has had this fault can do nothing more.
fn is_fatal(fault: Fault) -> bool {
    matches!(fault, Fault::Lost | Fault::Hung | Fault::WrongAnswer)
}

impl Context {
    pub fn new(
        driver: Arc<dyn Driver>,
        mut info: DeviceInfo,
        options: Options,
        setup: Setup,
    ) -> Result<Arc<Self>, Error> {
        let mut limits = driver.limits();
        limits.binding_bytes = limits.binding_bytes / GRAIN * GRAIN;
        if limits.shared_bytes < 15 << 10
            || info.workgroup_threads.is_some_and(|threads| (threads as usize) < THREADS)
        {
            return Err(fault_of(info.id, Fault::TooLimited));
        }
        info.f64 = info.f64.map(|has| has && !options.hides_f64);
        let staging_bytes = STAGING_BLOCKS * setup.staging_bytes;
        let capacity = info.free_memory_bytes.or(info.memory_bytes);
        let capacity = capacity.map(|bytes| (bytes / 4 * 3).try_into().unwrap_or(usize::MAX));
        let pool = Pool::new(options.cap.saturating_sub(staging_bytes), capacity.unwrap_or(ASSUMED_BYTES));
        Ok(Arc::new(Self {
            info,
            driver,
            limits,
            options,
            blocks: setup.blocks,
            checked: Default::default(),
            pool: Arc::new(pool),
            turns: Turns::default(),
            staging_bytes,
            capacity,
            kernels: Mutex::default(),
            tables: Mutex::default(),
            usage: Mutex::default(),
            failure: Mutex::default(),
        }))
    }

    pub fn fail(&self, failure: Failure) -> Error {
        let error = fault_of(self.info.id, failure.fault);
        let last = &mut *lock(&self.failure);
        if !last.as_ref().is_some_and(|last| is_fatal(last.fault)) {
            *last = Some(failure);
        }
        error
    }

    pub fn last_failure(&self) -> Option<Failure> {
        lock(&self.failure).clone()
    }

    /// An error if the device has failed for good.
    pub fn ensure_alive(&self) -> Result<(), Error> {
        let fault = lock(&self.failure).as_ref().map(|failure| failure.fault);
        fault.filter(|&fault| is_fatal(fault)).map_or(Ok(()), |fault| Err(fault_of(self.info.id, fault)))
    }

    pub fn ensure_precision(&self, is_double: bool) -> Result<(), Error> {
        let is_lacking = is_double && self.info.f64 != Some(true);
        if is_lacking { Err(fault_of(self.info.id, Fault::NoDoublePrecision)) } else { Ok(()) }
    }

    fn call<T>(&self, call: impl FnOnce(&dyn Driver) -> Outcome<T>) -> Result<T, Error> {
        self.ensure_alive()?;
        call(&*self.driver).map_err(|failure| self.fail(failure))
    }

    pub fn usage(&self) -> Usage {
        let [bytes_in_use, bytes_idle, peak] = self.pool.usage();
        let peak_bytes = if peak == 0 { 0 } else { peak + self.staging_bytes };
        Usage { bytes_in_use, bytes_idle, peak_bytes, ..*lock(&self.usage) }
    }

    pub fn is_capped(&self) -> bool {
        self.options.cap < usize::MAX
    }

    /// Under a cap, waits for the jobs that came earlier. See [`crate::turns`] for what its holder must not do.
    pub async fn turn(&self) -> Option<Turn<'_>> {
        if self.is_capped() { Some(self.turns.take().await) } else { None }
    }

    /// The bytes that are in use and that no job could free.
    fn taken(&self) -> usize {
        let tables = lock(&self.tables);
        let idle = tables.iter().filter(|(_, table)| Arc::strong_count(table) == 1);
        self.pool.usage()[0].saturating_sub(idle.map(|(_, table)| table.bytes()).sum())
    }

    /// The most that a job should hold.
    pub fn room(&self) -> usize {
        let taken = self.taken();
        // Tensors may have filled the share that was counted on, and yet there may be more.
        let free =
            self.capacity.map_or(ASSUMED_BYTES, |capacity| capacity.saturating_sub(taken).max(capacity / 8));
        free.min(self.options.cap.saturating_sub(self.staging_bytes + taken))
    }

    /// The error for a job that needs `bytes` of [`Context::room`].
    pub fn too_little(&self, bytes: usize) -> Error {
        let needed = Options::cap_for(bytes.saturating_add(self.taken()));
        match self.options.cap {
            given if needed > given => Error::TooLittleMemory { needed, given },
            _ => self.fail(Failure::new(Fault::OutOfMemory, format!("the job needs {bytes} bytes"))),
        }
    }

    /// Runs a job in the room that there should be, and in less if the device turns out not to have it.
    pub async fn within_room<T, F>(&self, mut job: impl FnMut(usize) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let mut room = self.room();
        loop {
            match job(room).await {
                Err(Error::Gpu { fault: Fault::OutOfMemory, .. }) if room >= 1 << 20 => room /= 4,
                outcome => return outcome,
            }
        }
    }

    /// Frees all that is held only for later jobs.
    pub fn trim(&self) {
        lock(&self.tables).clear();
        self.pool.release_idle();
    }

    pub fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        let claim = self.pool.claim(bytes).or_else(|_| {
            lock(&self.tables).clear();
            self.pool.claim(bytes).map_err(|_| self.too_little(bytes.saturating_add(GRAIN)))
        });
        claim?.backed(|bytes| {
            self.call(|driver| match driver.allocate(bytes) {
                Err(failure) if failure.fault == Fault::OutOfMemory => {
                    self.trim();
                    driver.allocate(bytes)
                }
                outcome => outcome,
            })
        })
    }

    fn check_range(buffer: &Buffer, offset: usize, len: usize) -> Result<(), Error> {
        let is_inside = offset.checked_add(len).is_some_and(|end| end <= buffer.bytes());
        if is_inside {
            Ok(())
        } else {
            Err(Error::BadSetting { name: "copy", expected: "within its buffer" })
        }
    }

    pub fn fill(&self, to: &Buffer, len: usize, fill: Fill<'_>) -> Result<(), Error> {
        Self::check_range(to, 0, len)?;
        lock(&self.usage).bytes_uploaded += len as u64;
        self.call(|driver| driver.write(to, 0, len, fill))
    }

    pub fn write<T: Pod>(&self, to: &Buffer, values: &[T]) -> Result<(), Error> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        self.fill(to, bytes.len(), &mut |start, block| block.copy_from_slice(&bytes[start..][..block.len()]))
    }

    /// A new buffer that holds `values`.
    pub fn holding<T: Pod>(&self, values: &[T]) -> Result<Buffer, Error> {
        let buffer = self.allocate(size_of_val(values))?;
        self.write(&buffer, values).map(|()| buffer)
    }

    /// `offset` is a multiple of 4.
    pub async fn read_into(&self, from: &Buffer, offset: usize, to: &mut [u8]) -> Result<(), Error> {
        Self::check_range(from, offset, to.len())?;
        self.ensure_alive()?;
        {
            let usage = &mut *lock(&self.usage);
            (usage.readbacks, usage.bytes_downloaded) =
                (usage.readbacks + 1, usage.bytes_downloaded + to.len() as u64);
        }
        self.driver.read(from, offset, to).await.map_err(|failure| self.fail(failure))
    }

    /// The first `len` values of a buffer.
    pub async fn read<T: Pod>(&self, from: &Buffer, len: usize) -> Result<Vec<T>, Error> {
        let mut values = crate::zeroed(len)?;
        self.read_into(from, 0, bytemuck::cast_slice_mut(&mut values)).await.map(|()| values)
    }

    pub fn table(&self, table: Table) -> Result<Arc<Buffer>, Error> {
        let cached = {
            let tables = &mut *lock(&self.tables);
            tables.iter().position(|entry| entry.0 == table).map(|place| tables.remove(place).1)
        };
        let buffer = cached.map_or_else(|| self.holding(&table.contents()).map(Arc::new), Ok)?;
        let tables = &mut *lock(&self.tables);
        tables.drain(..tables.len().saturating_sub(MOST_TABLES));
        tables.push((table, Arc::clone(&buffer)));
        Ok(buffer)
    }

    /// Queues `groups` workgroups, each of which moves about `group_bytes`. They go in launches that are short
    /// enough for a desktop's watchdog.
    pub fn launch(&self, mut launch: Launch<'_>, groups: usize, group_bytes: usize) -> Result<(), Error> {
        /// About 50 ms on the slowest GPU.
        const LAUNCH_BYTES: usize = 1 << 30;
        /// Enough to keep a device busy while the launches after it are made.
        const HEAD_START_BYTES: usize = 32 << 20;
        let cached = lock(&self.kernels).get(&launch.variant).cloned();
        let kernel = match cached {
            Some(kernel) => kernel,
            None => {
                let start = web_time::Instant::now();
                let kernel = Arc::new(self.call(|driver| driver.compile(&launch.source()))?);
                lock(&self.usage).compiling += start.elapsed();
                lock(&self.kernels).insert(launch.variant.clone(), Arc::clone(&kernel));
                kernel
            }
        };
        let most = (LAUNCH_BYTES / group_bytes.max(1)).clamp(1, self.limits.groups);
        let step = groups.div_ceil(groups.div_ceil(most).max(1)).max(1);
        for first in (0..groups).step_by(step) {
            let count = step.min(groups - first);
            launch.parameters[0] = first as u32;
            lock(&self.usage).launches += 1;
            self.call(|driver| {
                // SAFETY: the source was made from this launch, and each job keeps its kernels within their buffers.
                unsafe { driver.launch(&kernel, &launch.buffers, &launch.parameters, count) }?;
                if count.saturating_mul(group_bytes) >= HEAD_START_BYTES { driver.flush() } else { Ok(()) }
            })?;
        }
        Ok(())
    }
}
