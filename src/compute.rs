//! The choice of back end, and the devices that it opens.

use std::str::FromStr;
use std::vec::Vec;

use spectile_std::files::{Engine, Needs, Reduce, Runner};

use crate::reduce::{Element, Reduction, Tensor};
use crate::{Api, Axis, Cpu, Device, Error, Fault, Item, Job, Sample, View};

/// Where jobs run. It parses from `auto`, `gpu`, `all`, or a list of devices such as `cpu` or `wgpu:0,cuda:1`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Whichever device should be fastest for each job.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The best GPU. It is an error if there is none.
    BestGpu,
    /// Every device.
    All,
    /// These devices. It is an error if any is absent.
    Devices(Vec<Device>),
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(match &*text.to_ascii_lowercase() {
            "auto" => Self::Auto,
            "cpu" | "cpu:0" => Self::Cpu,
            "gpu" => Self::BestGpu,
            "all" => Self::All,
            list => Self::Devices(list.split(',').map(str::parse).collect::<Result<_, _>>()?),
        })
    }
}

/// Open devices, from [`Config::compute`](crate::Config::compute), on which files can be searched and reduced.
#[derive(Clone, Debug)]
pub struct Compute {
    cpu: Cpu,
}

impl Compute {
    pub(crate) fn open(backend: &Backend, cpu: &Cpu) -> Result<Self, Error> {
        let absent = |api, index| Err(Error::Gpu { api, index, fault: Fault::FeatureOff });
        match backend {
            Backend::BestGpu => return absent(Api::Wgpu, 0),
            Backend::Devices(devices) => {
                if let Some(&Device::Gpu(api, index)) = devices.iter().find(|&&device| device != Device::Cpu)
                {
                    return absent(api, index);
                }
            }
            _ => {}
        }
        Ok(Self { cpu: cpu.clone() })
    }

    /// The devices that made the last reduction.
    pub fn reduced_on(&self) -> Device {
        Device::Cpu
    }
}

impl Engine for Compute {
    fn runner<S: Sample, J: Job + 'static>(
        &self,
        needs: Needs,
        job: J,
    ) -> Result<Runner<S::Real, Item<S, J>>, Error> {
        self.cpu.runner::<S, J>(needs, job)
    }
}

impl Reduce for Compute {
    fn axes<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
    ) -> Result<Tensor<R::Output>, Error> {
        self.cpu.clone().reducer().axes(view, axes, reduction)
    }
}
