//! The devices of a machine, as their drivers describe them.

use std::fmt;

use spectile_core::{Api, Device, Fault};

/// A way of running jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendKind {
    /// One thread and no vectors, as on a microcontroller.
    Scalar,
    /// One thread, with vectors.
    Simd,
    /// A host's threads, with vectors.
    Threads,
    /// A GPU.
    Gpu(Api),
}

impl BackendKind {
    /// Whether it uses the CPU's vector instructions.
    pub const fn uses_simd(self) -> bool {
        matches!(self, Self::Simd | Self::Threads)
    }

    /// Whether it drives a GPU.
    pub const fn is_gpu(self) -> bool {
        matches!(self, Self::Gpu(_))
    }

    /// Whether it works only with NVIDIA's driver.
    pub const fn needs_nvidia_driver(self) -> bool {
        matches!(self, Self::Gpu(Api::Cuda))
    }

    /// Whether it needs the standard library.
    pub const fn needs_std(self) -> bool {
        !matches!(self, Self::Scalar | Self::Simd)
    }

    /// Its name in ids: `cpu`, or the interface's.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Gpu(api) => api.name(),
            _ => "cpu",
        }
    }
}

/// One device. `None` means that its driver does not say.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What names it.
    pub id: Device,
    /// Its ids under other interfaces.
    pub aliases: Vec<Device>,
    /// The product's name.
    pub name: String,
    /// The driver and its version.
    pub driver: Option<String>,
    /// Whether it is a GPU interface that runs on the CPU.
    pub is_software: bool,
    /// Its PCI address.
    pub bus_address: Option<String>,
    /// Its memory. For the CPU, no more than a container allows.
    pub memory_bytes: Option<u64>,
    /// How much of that is free. CUDA and HIP tell only once the device has been opened.
    pub free_memory_bytes: Option<u64>,
    /// The major and minor number of its architecture, under CUDA and HIP.
    pub compute_capability: Option<(u32, u32)>,
    /// Its multiprocessors or, for the CPU, the threads that this process may run at once.
    pub compute_units: Option<u32>,
    /// The most threads in a workgroup.
    pub workgroup_threads: Option<u32>,
    /// The shared memory of a workgroup.
    pub workgroup_bytes: Option<u32>,
    /// The CPU's best instruction set.
    pub simd: Option<&'static str>,
    /// Whether it computes in `f16`.
    pub f16: Option<bool>,
    /// Whether it computes in `f64`.
    pub f64: Option<bool>,
    /// Whether it has dot products of bytes.
    pub int8: Option<bool>,
    /// Whether it has tensor cores.
    pub tensor_cores: Option<bool>,
}

impl DeviceInfo {
    /// A device of which nothing else is known.
    pub fn new(id: Device, name: String) -> Self {
        Self {
            id,
            aliases: Vec::new(),
            name: name.trim().into(),
            driver: None,
            is_software: false,
            bus_address: None,
            memory_bytes: None,
            free_memory_bytes: None,
            compute_capability: None,
            compute_units: None,
            workgroup_threads: None,
            workgroup_bytes: None,
            simd: None,
            f16: None,
            f64: None,
            int8: None,
            tensor_cores: None,
        }
    }

    /// The CPU. Its name and its memory are known with the `discovery` feature, which every GPU feature turns on.
    pub fn cpu() -> Self {
        let info = Self {
            compute_units: std::thread::available_parallelism().ok().map(|threads| threads.get() as u32),
            simd: Some(crate::best_level().name()),
            f64: Some(true),
            ..Self::new(Device::Cpu, std::env::consts::ARCH.into())
        };
        #[cfg(feature = "discovery")]
        let info = info.with_system_facts();
        info
    }

    #[cfg(feature = "discovery")]
    fn with_system_facts(self) -> Self {
        use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};
        let wanted = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
        let system = System::new_with_specifics(wanted.with_memory(MemoryRefreshKind::nothing().with_ram()));
        let (mut total, mut free) = (system.total_memory(), system.available_memory());
        if let Some(limits) = system.cgroup_limits().filter(|limits| limits.total_memory < total) {
            // The page cache counts against a container, but gives way.
            (total, free) = (limits.total_memory, free.min(limits.total_memory.saturating_sub(limits.rss)));
        }
        let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        Self {
            name: brand.map_or(self.name, String::from),
            memory_bytes: (total > 0).then_some(total),
            free_memory_bytes: (total > 0).then_some(free),
            ..self
        }
    }

    /// How it is driven.
    pub fn backend(&self) -> BackendKind {
        match self.id {
            Device::Gpu(api, _) => BackendKind::Gpu(api),
            _ => BackendKind::Threads,
        }
    }

    /// Whether `other`, under another interface, is this card. With no address to go by, the name decides.
    fn is_also(&self, other: &Self) -> bool {
        let is_new = |id: &Device| !matches!((id, other.id), (Device::Gpu(known, _), Device::Gpu(api, _)) if *known == api);
        let is_alike = match (&self.bus_address, &other.bus_address) {
            (Some(own), Some(others)) => own == others,
            _ => self.name == other.name,
        };
        let are_cards = self.backend().is_gpu() && !self.is_software && !other.is_software;
        are_cards && is_alike && self.aliases.iter().chain([&self.id]).all(is_new)
    }
}

/// A back end that has no device to offer. It prints as the reason and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    /// The back end.
    pub api: Api,
    /// Why.
    pub fault: Fault,
    /// What was looked for, or what the driver said. It may be empty.
    pub detail: String,
}

impl Unavailable {
    /// What to do about it.
    pub fn remedy(&self) -> String {
        let (driver, compiler) = match self.api {
            Api::Cuda => (
                "NVIDIA's driver, version 525 or later",
                "NVRTC, from the CUDA toolkit or PyPI's nvidia-cuda-nvrtc",
            ),
            Api::Hip => ("ROCm 6 or later", "ROCm's hiprtc"),
            Api::OpenCl => ("an OpenCL loader and the card's OpenCL driver", ""),
            Api::Sycl => ("Intel's dpctl and the card's OpenCL driver", ""),
            _ => ("the card's Vulkan, Metal, DX12 or OpenGL driver", ""),
        };
        match self.fault {
            Fault::FeatureOff => format!("build with the `{}` feature", self.api),
            Fault::NoCompiler => format!("install {compiler}, and put it on the library path"),
            Fault::NoLibrary | Fault::DriverTooOld => format!("install {driver}"),
            _ => format!("check that a card is visible to this process, with {driver}"),
        }
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let detail = if self.detail.is_empty() { String::new() } else { format!(" ({})", self.detail) };
        write!(f, "{}{detail}; {}", self.fault, self.remedy())
    }
}

/// The devices of a machine, each once, and the back ends that have none.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inventory {
    /// The CPU first.
    pub devices: Vec<DeviceInfo>,
    /// Each with its reason.
    pub unavailable: Vec<Unavailable>,
}

impl Inventory {
    /// The CPU alone.
    pub fn of_cpu() -> Self {
        Self { devices: vec![DeviceInfo::cpu()], unavailable: Vec::new() }
    }

    /// Adds a device or, if it is a card that another interface has shown, its id there.
    pub fn add(&mut self, device: DeviceInfo) {
        match self.devices.iter_mut().find(|known| known.is_also(&device)) {
            Some(known) => known.aliases.push(device.id),
            None => self.devices.push(device),
        }
    }

    /// The device that has this id or alias.
    pub fn get(&self, id: Device) -> Option<&DeviceInfo> {
        self.devices.iter().find(|device| device.id == id || device.aliases.contains(&id))
    }

    /// The GPUs that are not software.
    pub fn cards(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.devices.iter().filter(|device| device.backend().is_gpu() && !device.is_software)
    }
}
