//! Which device suits a job, from measured speeds.

use std::fmt;

use spectile_core::{Device, Job, Sample};

use super::{DeviceInfo, Speeds};
use crate::Plan;

/// Where a job's data is before it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In the host's memory, so that a GPU must be sent it.
    Host,
    /// On whichever device does the job.
    Device,
}

/// What one job asks of a device.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Workload {
    /// Its arithmetic, counted in `f32`.
    pub operations: f64,
    /// The size of its tensor.
    pub bytes: u64,
    /// The most memory that it holds, the tensor included.
    pub peak_bytes: u64,
    /// Whether it is done in `f64`.
    pub needs_f64: bool,
    /// Where the tensor is.
    pub location: Location,
}

impl Workload {
    /// A job on a tensor of `bytes` in the host's memory, with no scratch.
    pub fn new(operations: f64, bytes: u64) -> Self {
        Self { operations, bytes, peak_bytes: bytes, needs_f64: false, location: Location::Host }
    }

    /// The same, given its operations for each byte.
    pub fn with_intensity(intensity: f64, bytes: u64) -> Self {
        Self::new(intensity * bytes as f64, bytes)
    }

    /// `bins` or `peaks` of a sparse signal of `len` samples.
    pub fn search<S: Sample>(len: usize) -> Self {
        /// A column transform of 1024 rows, for each real number.
        const OPERATIONS: f64 = 25.0;
        let (bytes, value_bytes) = ((len as u64).saturating_mul(size_of::<S>() as u64), size_of::<S::Real>());
        let values = len as f64 * if S::COMPLEX { 2.0 } else { 1.0 };
        let workload = Self::new(OPERATIONS * values * (value_bytes / 4) as f64, bytes);
        // Room to open an eighth of the buckets.
        let scratch = (values * value_bytes as f64 / 4.0) as u64;
        Self { needs_f64: value_bytes == 8, ..workload.peak_bytes(bytes.saturating_add(scratch)) }
    }

    /// The job of a plan.
    pub fn of_plan<S: Sample, J: Job>(plan: &Plan<S, J>) -> Self {
        Self::search::<S>(plan.signal_len())
    }

    /// A reduction of `len` elements of type `T`.
    pub fn reduction<T: crate::reduce::Element>(len: usize) -> Self {
        let workload = Self::new(len as f64, (len as u64).saturating_mul(size_of::<T>() as u64));
        Self { needs_f64: T::IS_DOUBLE, ..workload }
    }

    /// Sets the most memory that it holds.
    pub fn peak_bytes(self, peak_bytes: u64) -> Self {
        Self { peak_bytes, ..self }
    }

    /// Sets where the tensor is.
    pub fn at(self, location: Location) -> Self {
        Self { location, ..self }
    }

    /// `count` such jobs.
    pub fn times(self, count: usize) -> Self {
        let [bytes, peak_bytes] =
            [self.bytes, self.peak_bytes].map(|bytes| bytes.saturating_mul(count as u64));
        Self { operations: self.operations * count as f64, bytes, peak_bytes, ..self }
    }

    /// Its operations for each byte.
    pub fn intensity(&self) -> f64 {
        self.operations / self.bytes.max(1) as f64
    }
}

/// Why no batch size can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unfit {
    /// One job needs more memory than is free. Data from the host is then streamed.
    Memory {
        /// The job's peak.
        needed: u64,
        /// What is free.
        free: u64,
    },
    /// The driver does not say how much memory there is.
    UnknownMemory,
    /// The device lacks `f64`.
    Precision,
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory { needed, free } => write!(f, "one job needs {needed} bytes, and {free} are free"),
            Self::UnknownMemory => f.write_str("the driver does not say how much memory there is"),
            Self::Precision => f.write_str("the job needs f64, which the device lacks"),
        }
    }
}

/// How one device would do.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The device.
    pub device: Device,
    /// The expected time, transfers included.
    pub seconds: f64,
    /// The CPU's time over this one's.
    pub speed_up: f64,
    /// From 0 to 100: the recommended device's time as a share of this one's. It is 0 for one that is never chosen.
    pub score: f64,
    /// How many such jobs fit in its memory at once.
    pub batch: Result<u64, Unfit>,
}

/// The device to use, and why.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Advice {
    /// The device that should be fastest. It is never a software adapter.
    pub recommended: Device,
    /// A sentence about each GPU.
    pub reasons: Vec<String>,
    /// Every device, in the order given.
    pub candidates: Vec<Candidate>,
}

/// A GPU must promise this much of a gain, as the estimates are rough and the CPU cannot fail.
const LEAST_SPEED_UP: f64 = 1.15;

/// Weighs devices for a job. The CPU must be among them for there to be a speed-up.
pub fn advise<'a>(
    workload: &Workload,
    devices: impl IntoIterator<Item = (&'a DeviceInfo, Speeds)>,
) -> Advice {
    let devices: Vec<_> = devices.into_iter().collect();
    let cpu = devices.iter().find(|(info, _)| info.id == Device::Cpu);
    let cpu_seconds = cpu.map_or(f64::INFINITY, |(_, speeds)| speeds.seconds(workload));
    let (mut candidates, mut reasons) = (Vec::new(), Vec::new());
    let (mut recommended, mut best) = (Device::Cpu, cpu_seconds);
    for (info, speeds) in devices {
        let (device, seconds, batch) = (info.id, speeds.seconds(workload), batch(workload, info));
        let speed_up = cpu_seconds / seconds;
        let objection = match batch {
            _ if device == Device::Cpu => None,
            _ if info.is_software => Some("it is a software adapter, which runs on the CPU".into()),
            Err(unfit @ Unfit::Precision) => Some(unfit.to_string()),
            Err(unfit @ Unfit::Memory { .. }) if workload.location == Location::Device => {
                Some(unfit.to_string())
            }
            _ => None,
        };
        if objection.is_none() && speed_up >= LEAST_SPEED_UP && seconds < best {
            (recommended, best) = (device, seconds);
        }
        let score = f64::from(objection.is_none());
        if device != Device::Cpu {
            let timing = || format!("{speed_up:.2}× the CPU's speed; {}", bottleneck(workload, &speeds));
            reasons.push(format!("{device}: {}", objection.unwrap_or_else(timing)));
        }
        candidates.push(Candidate { device, seconds, speed_up, score, batch });
    }
    if reasons.is_empty() {
        reasons.push("there is no GPU to weigh against the CPU".into());
    }
    candidates
        .iter_mut()
        .for_each(|candidate| candidate.score *= 100.0 * (best / candidate.seconds).min(1.0));
    Advice { recommended, reasons, candidates }
}

fn batch(workload: &Workload, info: &DeviceInfo) -> Result<u64, Unfit> {
    if workload.needs_f64 && info.f64 == Some(false) {
        return Err(Unfit::Precision);
    }
    let free = info.free_memory_bytes.or(info.memory_bytes).ok_or(Unfit::UnknownMemory)?;
    let needed = workload.peak_bytes.max(1);
    if needed > free { Err(Unfit::Memory { needed, free }) } else { Ok(free / needed) }
}

fn bottleneck(workload: &Workload, speeds: &Speeds) -> String {
    let all = speeds.seconds(workload);
    let resident = speeds.seconds(&workload.at(Location::Device));
    let is_computing = workload.operations / speeds.arithmetic > speeds.reading(workload);
    let parts = [
        (speeds.latency, "starting the job"),
        (all - resident, "sending the data"),
        (resident - speeds.latency, if is_computing { "arithmetic" } else { "reading memory" }),
    ];
    let (seconds, name) =
        parts.into_iter().fold(parts[0], |most, part| if part.0 > most.0 { part } else { most });
    format!("{name} takes {:.0}% of its time", 100.0 * seconds / all)
}
