//! Which devices to use, and how to split a job over them.

use std::str::FromStr;

use spectile_core::{Device, Error};
use spectile_std::Cpu;

use crate::Options;

/// Which devices to use. It parses from `auto`, `all`, or ids parted by commas, such as `cpu,cuda:1`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// For each job, the one device that should be fastest.
    #[default]
    Auto,
    /// Every card and the CPU. Those that cannot do a job are left out of it.
    All,
    /// These. One that is absent or cannot do a job is an error.
    Named(Vec<Device>),
}

impl FromStr for Choice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = |_| Error::BadSetting {
            name: "devices",
            expected: "auto, all, or a list of cpu, wgpu, cuda, opencl, hip and sycl, each with an optional :INDEX",
        };
        match text.trim().to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "all" => Ok(Self::All),
            ids => ids
                .split(',')
                .map(|id| id.trim().parse().map_err(bad))
                .collect::<Result<_, _>>()
                .map(Self::Named),
        }
    }
}

/// How a job is shared out. It parses from `equal`, `memory`, `compute`, `adaptive`, or weights such as `3:1`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Split {
    /// The same to each.
    Equal,
    /// By their memory. One whose driver does not say counts as the smallest of the others.
    Memory,
    /// By the speeds that a probe measures, once.
    Compute,
    /// Equally at first, and then by how fast each was in the last runs.
    #[default]
    Adaptive,
    /// In these proportions, one for each device in order.
    Weights(Vec<f64>),
}

pub(super) const BAD_WEIGHTS: Error = Error::BadSetting {
    name: "weights of a split",
    expected: "one for each device, none negative and not all zero",
};

impl Split {
    pub(super) fn check(&self) -> Result<(), Error> {
        match self {
            Self::Weights(weights) if weights.iter().any(|&weight| weight < 0.0) => Err(BAD_WEIGHTS),
            Self::Weights(weights) if !weights.iter().sum::<f64>().is_normal() => Err(BAD_WEIGHTS),
            _ => Ok(()),
        }
    }
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = |_| Error::BadSetting {
            name: "split",
            expected: "equal, memory, compute, adaptive, or weights such as 3:1",
        };
        let split = match text.trim().to_lowercase().as_str() {
            "equal" => Self::Equal,
            "memory" => Self::Memory,
            "compute" => Self::Compute,
            "adaptive" => Self::Adaptive,
            weights => Self::Weights(
                weights.split(':').map(|weight| weight.parse().map_err(bad)).collect::<Result<_, _>>()?,
            ),
        };
        split.check().map(|()| split)
    }
}

/// The settings of [`Devices`](super::Devices). The default is [`Choice::Auto`].
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(super) choice: Choice,
    pub(super) split: Split,
    pub(super) most: Option<usize>,
    pub(super) least_bytes: Option<u64>,
    pub(super) cpu: Cpu,
    pub(super) options: Options,
}

impl Settings {
    /// The default settings, with these devices.
    pub fn new(choice: Choice) -> Self {
        Self { choice, ..Self::default() }
    }

    /// Sets how a job is shared out.
    pub fn split(self, split: Split) -> Self {
        Self { split, ..self }
    }

    /// Uses only the first `count` of the devices. Under [`Choice::All`] the CPU is the last.
    pub fn at_most(self, count: usize) -> Self {
        Self { most: Some(count), ..self }
    }

    /// Gives a job of fewer bytes to one device: the CPU if it is there, and otherwise the one with the largest
    /// share. The default is 16 MiB under [`Choice::All`], and 0 for devices that were named.
    pub fn split_from(self, bytes: u64) -> Self {
        Self { least_bytes: Some(bytes), ..self }
    }

    /// Sets the CPU's threads and memory cap.
    pub fn cpu(self, cpu: Cpu) -> Self {
        Self { cpu, ..self }
    }

    /// Sets each GPU's memory cap and timeout.
    pub fn gpu_options(self, options: Options) -> Self {
        Self { options, ..self }
    }
}
