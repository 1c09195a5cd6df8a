//! Devices, as results and errors name them.

use core::fmt;
use core::str::FromStr;

use crate::Error;

/// An interface through which GPUs are driven. It prints as the name of its cargo feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Api {
    /// NVIDIA's own.
    Cuda,
    /// AMD's own.
    Hip,
    /// Vulkan, Metal, DX12, OpenGL or WebGPU, through the `wgpu` crate.
    Wgpu,
    /// OpenCL 1.2 or later.
    OpenCl,
    /// Intel's SYCL runtime.
    Sycl,
}

impl Api {
    /// All of them. A card that several can drive goes by the first.
    pub const ALL: [Self; 5] = [Self::Cuda, Self::Hip, Self::Wgpu, Self::OpenCl, Self::Sycl];

    /// Its name in ids.
    pub const fn name(self) -> &'static str {
        ["cuda", "hip", "wgpu", "opencl", "sycl"][self as usize]
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a job ran on. It prints as, and parses from, an id: `cpu`, or `cuda:1` and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Device {
    /// The processor that the program runs on.
    Cpu,
    /// The device with this index, below [`DeviceSet::PER_API`], among those of an interface.
    Gpu(Api, u8),
    /// A job that was split, or that lost a device. It prints as the ids of those `used`.
    Several {
        /// Those whose work is in the result.
        used: DeviceSet,
        /// Those that failed, and whose shares the others redid.
        failed: DeviceSet,
    },
}

impl Device {
    /// The devices whose work is in the result.
    pub fn used(self) -> DeviceSet {
        DeviceSet::from_iter([self])
    }

    /// The devices that failed during the job.
    pub fn failed(self) -> DeviceSet {
        match self {
            Self::Several { failed, .. } => failed,
            _ => DeviceSet::default(),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
            Self::Gpu(api, index) => write!(f, "{}:{index}", api.name()),
            Self::Several { used, .. } => used.fmt(f),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    /// An interface's name alone is its device 0.
    fn from_str(text: &str) -> Result<Self, Error> {
        if text.eq_ignore_ascii_case("cpu") {
            return Ok(Self::Cpu);
        }
        let (name, index) = text.split_once(':').unwrap_or((text, "0"));
        let api = Api::ALL.into_iter().find(|api| api.name().eq_ignore_ascii_case(name));
        let index = index.parse().ok().filter(|&index| index < DeviceSet::PER_API);
        api.zip(index).map(|(api, index)| Self::Gpu(api, index)).ok_or(Error::BadSetting {
            name: "device",
            expected: "cpu, or wgpu, cuda, opencl, hip or sycl with an optional :INDEX below 16",
        })
    }
}

/// A set of single devices. It prints as their ids, parted by commas.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct DeviceSet {
    cpu: bool,
    gpus: [u16; Api::ALL.len()],
}

impl DeviceSet {
    /// How many devices of one interface can be used.
    pub const PER_API: u8 = 16;

    /// Adds a device, or those that a split job used.
    pub fn insert(&mut self, device: Device) {
        match device {
            Device::Cpu => self.cpu = true,
            Device::Gpu(api, index) => self.gpus[api as usize] |= 1u16.unbounded_shl(index.into()),
            Device::Several { used, .. } => used.iter().for_each(|device| self.insert(device)),
        }
    }

    /// Whether it has no device.
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// The devices, the CPU last.
    pub fn iter(self) -> impl Iterator<Item = Device> {
        let of_api = move |api: Api| {
            let is_in = move |index: &u8| (self.gpus[api as usize] >> index) & 1 == 1;
            (0..Self::PER_API).filter(is_in).map(move |index| Device::Gpu(api, index))
        };
        Api::ALL.into_iter().flat_map(of_api).chain(self.cpu.then_some(Device::Cpu))
    }
}

impl FromIterator<Device> for DeviceSet {
    fn from_iter<I: IntoIterator<Item = Device>>(devices: I) -> Self {
        let mut set = Self::default();
        devices.into_iter().for_each(|device| set.insert(device));
        set
    }
}

impl fmt::Display for DeviceSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut devices = self.iter().enumerate();
        devices.try_for_each(|(place, device)| write!(f, "{}{device}", if place == 0 { "" } else { "," }))
    }
}

impl fmt::Debug for DeviceSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// Why a GPU could not be opened, or could not do a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Fault {
    /// The program was built without the back end's feature.
    FeatureOff,
    /// The driver's library is not installed.
    NoLibrary,
    /// The library that compiles kernels at run time is not installed.
    NoCompiler,
    /// The driver has no such device.
    NoDevice,
    /// The driver is older than the back end needs.
    DriverTooOld,
    /// The device cannot run workgroups of 256 threads with 16 KiB of shared memory.
    TooLimited,
    /// The job is done in `f64`, which the device lacks.
    NoDoublePrecision,
    /// The device has no memory left.
    OutOfMemory,
    /// A kernel did not compile.
    Compile,
    /// The device was lost, or its driver refused a call.
    Lost,
    /// The device did not finish in time.
    Hung,
    /// The device got a known answer wrong.
    WrongAnswer,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FeatureOff => "this program was built without that back end",
            Self::NoLibrary => "the driver's library was not found",
            Self::NoCompiler => "the library that compiles kernels was not found",
            Self::NoDevice => "there is no such device",
            Self::DriverTooOld => "the driver is too old",
            Self::TooLimited => "the device's workgroups are too small",
            Self::NoDoublePrecision => "the job needs f64, which the device lacks",
            Self::OutOfMemory => "the device is out of memory",
            Self::Compile => "a kernel did not compile",
            Self::Lost => "the device was lost, or its driver refused a call",
            Self::Hung => "the device did not finish in time",
            Self::WrongAnswer => "the device got a known answer wrong",
        })
    }
}
