//! How fast a device is, as measured, and how long a job should take on it.

use std::hint::black_box;
use std::time::{Duration, Instant};

use spectile_core::{Bins, Complex, Error};

use super::{Location, Workload};
use crate::Cpu;
use crate::reduce::Sum;

/// What a probe has measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speeds {
    /// Bytes a second, in a reduction of its own memory.
    pub memory: f64,
    /// Bytes a second from the host to it. The CPU has none.
    pub transfer: Option<f64>,
    /// Seconds from starting the smallest job to having its result.
    pub latency: f64,
    /// Operations a second in `f32`, in a sparse FFT that does not wait for memory.
    pub arithmetic: f64,
}

impl Speeds {
    /// Measures the CPU with these settings, in under half a second.
    ///
    /// # Errors
    /// If there is no memory for the probe.
    pub fn of_cpu(cpu: &Cpu) -> Result<Self, Error> {
        let cpu = cpu.clone().max_memory(usize::MAX);
        // Larger than most caches, yet quick to fault in.
        let (values, reducer) = (vec![1.0f32; 16 << 20], cpu.clone().reducer());
        let sum = |values: &[f32]| Self::time(|| reducer.all(values, Sum).map(|sum| _ = black_box(sum)));
        let signal = Self::probe_signal(1 << 19);
        let mut plan = cpu.plan(signal.len(), Bins::top(1))?;
        let search = Self::time(|| plan.run(&signal).map(|found| _ = black_box(found)))?;
        Ok(Self {
            memory: size_of_val(&*values) as f64 / sum(&values)?,
            transfer: None,
            latency: sum(&values[..16])?,
            arithmetic: Workload::search::<Complex<f32>>(signal.len()).operations / search,
        })
    }

    /// For probes: one tone, a quarter of the way round the spectrum.
    #[doc(hidden)]
    pub fn probe_signal(len: usize) -> Vec<Complex<f32>> {
        let turn = [Complex::ONE, Complex::I, -Complex::ONE, -Complex::I];
        turn.into_iter().cycle().take(len).collect()
    }

    /// For probes: the least time of several calls, which end after 30 ms. The first warms up, and does not count.
    #[doc(hidden)]
    pub fn time(mut call: impl FnMut() -> Result<(), Error>) -> Result<f64, Error> {
        call()?;
        let (start, mut least) = (Instant::now(), Duration::MAX);
        for _ in 0..32 {
            let before = Instant::now();
            call()?;
            least = least.min(before.elapsed());
            if start.elapsed() > Duration::from_millis(30) {
                break;
            }
        }
        Ok(least.as_secs_f64().max(1e-9))
    }

    /// The seconds that `workload` should take, with its transfers.
    pub fn seconds(&self, workload: &Workload) -> f64 {
        let bytes = workload.bytes as f64;
        let compute = (bytes / self.memory).max(workload.operations / self.arithmetic);
        match (self.transfer, workload.location) {
            (Some(rate), Location::Host) => self.latency + compute + bytes / rate,
            _ => self.latency + compute,
        }
    }
}
