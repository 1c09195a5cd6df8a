//! Finding a machine's GPUs, and measuring them.

use std::fmt;

use spectile_core::reduce::Sum;
use spectile_core::{Api, Axis, Complex, Device, DeviceSet, Error, Fault, View};
use spectile_std::Cpu;
use spectile_std::devices::{Advice, DeviceInfo, Inventory, Speeds, Unavailable, Workload, advise};

use crate::{Gpu, Options, driver};

/// The CPU, each GPU that a back end can reach, and the reason for each back end that has none. Nothing is opened.
pub fn discover() -> Inventory {
    let mut inventory = Inventory::of_cpu();
    for api in Api::ALL.into_iter().filter(|_| crate::ensure_may_block().is_ok()) {
        let (fault, detail) = match pollster::block_on(driver::list(api)) {
            Ok(devices) if devices.is_empty() => (Fault::NoDevice, String::new()),
            Ok(devices) => {
                devices.into_iter().take(DeviceSet::PER_API.into()).for_each(|device| inventory.add(device));
                continue;
            }
            Err(failure) => (failure.fault, failure.message),
        };
        inventory.unavailable.push(Unavailable { api, fault, detail });
    }
    inventory
}

impl Gpu {
    /// Measures the device. Once its kernels are compiled, that takes under half a second.
    ///
    /// # Errors
    /// If it fails, or its cap is under a few megabytes.
    pub fn probe(&self) -> Result<Speeds, Error> {
        /// A measurement grows until it takes this long, or is this large.
        const ENOUGH_SECONDS: f64 = 2e-3;
        let most_bytes = (self.0.room() / 4).min(128 << 20);
        let grown = |bytes: usize, seconds: f64| {
            let factor = ((ENOUGH_SECONDS / seconds) as usize + 1).next_power_of_two();
            Some(bytes.saturating_mul(factor.max(4)).min(1 << most_bytes.max(1).ilog2()))
                .filter(|&next| seconds < ENOUGH_SECONDS && next > bytes)
        };
        let few = self.upload(&[1.0f32; 8192])?;
        let latency = Speeds::time(|| self.all(&few.slice(Axis(0), ..16)?, Sum).map(drop))?;
        let rate = |amount: f64, seconds: f64| amount / (seconds - latency).max(0.1 * seconds);

        // One tone, a quarter of the way round the spectrum.
        let block = [Complex::<f32>::ONE, Complex::I, -Complex::ONE, -Complex::I].repeat(1 << 14);
        let (mut next, mut speeds) = (Some(2 << 20), None);
        while let Some(bytes) = next {
            let blocks = View::from(&*block).broadcast(&[bytes / size_of_val(&*block), block.len()])?;
            let mut tensor = self.upload(blocks)?;
            let sending = Speeds::time(|| tensor.write(blocks).and_then(|()| self.all(&few, Sum)).map(drop))?;
            let reading = Speeds::time(|| self.all(&tensor, Sum).map(drop))?;
            let signal = tensor.reshape(&[tensor.len()])?;
            let searching = Speeds::time(|| self.bins(&signal, 1).map(drop))?;
            let operations = Workload::search::<Complex<f32>>(signal.len()).operations;
            let (memory, transfer) = (rate(bytes as f64, reading), Some(rate(bytes as f64, sending)));
            speeds = Some(Speeds {
                memory,
                cache: memory,
                transfer,
                latency,
                arithmetic: rate(operations, searching),
            });
            next = grown(bytes, searching);
        }
        self.trim();
        speeds.ok_or(Error::Empty)
    }
}

/// A machine's devices with their measured speeds. It prints as a report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Readiness {
    /// What there is.
    pub inventory: Inventory,
    /// The CPU's and each card's, or why it could not be measured.
    pub speeds: Vec<(Device, Result<Speeds, Error>)>,
}

impl Readiness {
    /// Finds the devices, and opens and measures each card. Software adapters are listed but not measured.
    pub fn measure(cpu: &Cpu) -> Self {
        let mut inventory = discover();
        let mut speeds = vec![(Device::Cpu, Speeds::of_cpu(cpu))];
        for card in
            inventory.devices.iter_mut().filter(|device| device.backend().is_gpu() && !device.is_software)
        {
            let gpu = Gpu::open(card.id, Options::new());
            card.free_memory_bytes = gpu.as_ref().ok().and_then(|gpu| gpu.info().free_memory_bytes);
            speeds.push((card.id, gpu.and_then(|gpu| gpu.probe())));
        }
        Self { inventory, speeds }
    }

    /// What was measured of a device.
    pub fn speeds_of(&self, device: Device) -> Option<Speeds> {
        self.speeds.iter().find(|entry| entry.0 == device).and_then(|entry| entry.1.ok())
    }

    /// Which device suits a job. It does not count the time to start a GPU.
    pub fn advise(&self, workload: &Workload) -> Advice {
        let devices = &self.inventory.devices;
        let mut advice =
            advise(workload, devices.iter().filter_map(|info| Some((info, self.speeds_of(info.id)?))));
        let software = devices.iter().filter(|info| info.is_software);
        advice.reasons.extend(
            software.map(|info| format!("{}: it is a software adapter, which runs on the CPU", info.id)),
        );
        let failures = self.speeds.iter().filter_map(|(_, speeds)| speeds.err());
        advice.reasons.extend(failures.map(|error| error.to_string()));
        advice
    }
}

fn facts(info: &DeviceInfo) -> Vec<String> {
    let gibibytes = |bytes: u64| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30));
    let is_gpu = info.backend().is_gpu();
    let memory = info.memory_bytes.map_or("memory unknown".into(), gibibytes);
    let mut facts = vec![
        memory + &info.free_memory_bytes.map_or(String::new(), |free| format!(" ({} free)", gibibytes(free))),
    ];
    facts.extend(
        info.compute_units
            .map(|units| format!("{units} {}", if is_gpu { "compute units" } else { "threads" })),
    );
    facts.extend(info.simd.map(String::from));
    facts.extend(info.compute_capability.map(|(major, minor)| format!("compute capability {major}.{minor}")));
    let workgroup = info.workgroup_threads.zip(info.workgroup_bytes);
    facts.extend(
        workgroup.map(|(threads, bytes)| format!("workgroups of {threads} threads and {} KiB", bytes >> 10)),
    );
    let features =
        [("f16", info.f16), ("f64", info.f64), ("int8", info.int8), ("tensor cores", info.tensor_cores)];
    let said = |(name, has): (_, Option<bool>)| {
        format!("{name} {}", has.map_or("unknown", |has| if has { "yes" } else { "no" }))
    };
    facts.extend(features.into_iter().filter(|_| is_gpu).map(said));
    facts
}

impl fmt::Display for Readiness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for info in &self.inventory.devices {
            let aliases: String = info.aliases.iter().map(|alias| format!(", also {alias}")).collect();
            let driver = info.driver.as_ref().map_or(String::new(), |driver| format!(", {driver}"));
            writeln!(
                f,
                "{}{aliases}: {}{driver}{}",
                info.id,
                info.name,
                if info.is_software { " (software)" } else { "" }
            )?;
            writeln!(f, "  {}", facts(info).join(", "))?;
            if let Some(Speeds { memory, transfer, latency, arithmetic, .. }) = self.speeds_of(info.id) {
                let transfer =
                    transfer.map_or(String::new(), |rate| format!(", transfer {:.1} GB/s", rate / 1e9));
                let (memory, latency, arithmetic) = (memory / 1e9, latency * 1e6, arithmetic / 1e9);
                writeln!(
                    f,
                    "  measured: memory {memory:.1} GB/s{transfer}, latency {latency:.2} µs, arithmetic {arithmetic:.1} Gop/s"
                )?;
            }
        }
        self.inventory
            .unavailable
            .iter()
            .try_for_each(|missing| writeln!(f, "{} is unavailable: {missing}", missing.api))
    }
}
