//! The choice of back end, and the devices that it opens.

use std::str::FromStr;
use std::time::Duration;
use std::vec::Vec;

use spectile_std::files::{Engine, Needs, Runner, Search};

#[cfg(feature = "gpu")]
use crate::gpu::{Choice, Devices, Gpu, Options, Settings};
use crate::reduce::{AxesReducer, Done, Element, Reduction, Tensor};
use crate::{
    Axis, Bin, Bins, Config, Cpu, Device, Error, FileError, Item, Job, Peak, Peaks, Recording, Sample, View,
};

/// Where jobs run. It parses from `auto`, `gpu`, `all`, or a list of devices such as `cpu` or `wgpu:0,cuda:1`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Whichever device should be fastest for each job. Under a cap, or to search a file that is read in
    /// pieces, that is the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The best GPU. It is an error if there is none.
    BestGpu,
    /// Every card and the CPU.
    All,
    /// These devices. It is an error if any is absent.
    Devices(Vec<Device>),
}

impl Backend {
    /// Whether the CPU may do a job.
    pub fn allows_cpu(&self) -> bool {
        match self {
            Self::BestGpu => false,
            Self::Devices(devices) => devices.contains(&Device::Cpu),
            Self::Auto | Self::Cpu | Self::All => true,
        }
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = |_| Error::BadSetting {
            name: "device",
            expected: "auto, gpu, all, or a list of cpu, wgpu, cuda, opencl, hip and sycl, each with an optional :INDEX",
        };
        Ok(match text.to_ascii_lowercase().trim() {
            "auto" => Self::Auto,
            "cpu" | "cpu:0" => Self::Cpu,
            "gpu" => Self::BestGpu,
            "all" => Self::All,
            list => Self::Devices(
                list.split(',').map(|id| id.trim().parse().map_err(bad)).collect::<Result<_, _>>()?,
            ),
        })
    }
}

/// Open devices, from [`Config::compute`], on which files can be searched and reduced. Clones share them.
#[derive(Clone, Debug)]
pub struct Compute {
    cpu: Cpu,
    #[cfg(feature = "gpu")]
    devices: std::sync::Arc<Devices>,
    #[cfg(feature = "gpu")]
    is_auto: bool,
}

impl Compute {
    #[cfg(feature = "gpu")]
    pub(crate) fn open(config: &Config) -> Result<Self, Error> {
        let choice = match &config.backend {
            // Measuring the devices and starting their drivers takes memory that no cap could hold back.
            Backend::Auto if config.cpu().memory_cap() == usize::MAX => Choice::Auto,
            Backend::Auto | Backend::Cpu => Choice::Named([Device::Cpu].into()),
            Backend::BestGpu => Choice::Named([Gpu::best()?.info().id].into()),
            Backend::All => Choice::All,
            Backend::Devices(devices) => Choice::Named(devices.clone()),
        };
        let cpu = config.cpu().clone();
        let options = match cpu.memory_cap() {
            usize::MAX => Options::new(),
            cap => Options::new().max_memory(cap),
        };
        let settings =
            Settings::new(choice).split(config.split.clone()).cpu(cpu.clone()).gpu_options(options);
        Ok(Self { cpu, devices: Devices::open(settings)?.into(), is_auto: config.backend == Backend::Auto })
    }

    #[cfg(not(feature = "gpu"))]
    pub(crate) fn open(config: &Config) -> Result<Self, Error> {
        let gpu = match &config.backend {
            Backend::BestGpu => Some(Device::Gpu(crate::Api::Wgpu, 0)),
            Backend::Devices(devices) => devices.iter().copied().find(|&device| device != Device::Cpu),
            Backend::Auto | Backend::Cpu | Backend::All => None,
        };
        match gpu {
            Some(Device::Gpu(api, index)) => Err(Error::Gpu { api, index, fault: crate::Fault::FeatureOff }),
            _ => Ok(Self { cpu: config.cpu().clone() }),
        }
    }

    /// Its settings for the CPU.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// The time that a GPU has spent on compiling kernels, which is part of its first jobs.
    pub fn compiling(&self) -> Duration {
        #[cfg(feature = "gpu")]
        return self.devices.compiling();
        #[cfg(not(feature = "gpu"))]
        Duration::ZERO
    }

    /// As [`Recording::search_peaks`].
    ///
    /// # Errors
    /// The same, and if a device that was named cannot do it.
    pub fn search_peaks(&self, recording: &Recording, job: Peaks) -> Result<Search<Peak>, FileError> {
        recording.search_peaks(self, job)
    }

    /// As [`Recording::search_bins`].
    ///
    /// # Errors
    /// As for [`Compute::search_peaks`].
    pub fn search_bins(&self, recording: &Recording, job: Bins) -> Result<Search<Bin<f64>>, FileError> {
        recording.search_bins(self, job)
    }
}

impl Engine for Compute {
    fn runner<S: Sample, J: Job + 'static>(
        &self,
        needs: Needs,
        job: J,
    ) -> Result<Runner<S::Real, Item<S, J>>, Error> {
        // A job that waits for its file gains too little from a GPU to repay weighing the devices.
        #[cfg(feature = "gpu")]
        if !(self.is_auto && needs.costly_reads) && self.devices.plan::<S, J>(needs.len, job)?.uses_gpu() {
            // The devices keep their own tables and buffers, so such a plan costs little.
            let devices = self.devices.clone();
            return Ok(std::boxed::Box::new(move |source| {
                devices.plan::<S, J>(needs.len, job)?.run_on(source)
            }));
        }
        self.cpu.runner::<S, J>(needs, job)
    }
}

impl AxesReducer for Compute {
    fn reduce_axes<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
    ) -> Result<Done<Tensor<R::Output>>, Error> {
        #[cfg(feature = "gpu")]
        return self.devices.reduce_axes(view, axes, reduction);
        #[cfg(not(feature = "gpu"))]
        self.cpu.clone().reducer().reduce_axes(view, axes, reduction)
    }
}
