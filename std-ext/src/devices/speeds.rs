//! How fast a device is, as measured, and how long a job should take on it.

use std::hint::black_box;
use std::time::{Duration, Instant};

use spectile_core::{Complex, Error};

use super::{Location, Workload};
use crate::Cpu;
use crate::reduce::Sum;

const TONES: usize = 10;
const CACHED_BYTES: usize = 4 << 20;

/// What a probe has measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speeds {
    /// Bytes a second, in a reduction of its own memory.
    pub memory: f64,
    /// The same for 4 MiB, which may stay in a cache.
    pub cache: f64,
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
        let mut signal = vec![Complex::<f32>::ZERO; 1 << 19];
        for tone in 1..=TONES {
            let (step, mut value) = (Complex::cis(0.37 * (tone * tone) as f32), Complex::ONE);
            signal.iter_mut().for_each(|sample| (*sample, value) = (*sample + value, value * step));
        }
        let search = Self::time(|| cpu.bins(&signal, TONES).map(|found| _ = black_box(found)))?;
        Ok(Self {
            memory: size_of_val(&*values) as f64 / sum(&values)?,
            cache: CACHED_BYTES as f64 / sum(&values[..CACHED_BYTES / 4])?,
            transfer: None,
            latency: sum(&values[..16])?,
            arithmetic: Workload::search::<Complex<f32>>(signal.len()).operations / search,
        })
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

    pub(super) fn reading(&self, workload: &Workload) -> f64 {
        workload.bytes as f64 / if workload.bytes <= CACHED_BYTES as u64 { self.cache } else { self.memory }
    }

    /// The seconds that `workload` should take, with its transfers.
    pub fn seconds(&self, workload: &Workload) -> f64 {
        let bytes = workload.bytes as f64;
        let compute = self.reading(workload).max(workload.operations / self.arithmetic);
        match (self.transfer, workload.location) {
            (Some(rate), Location::Host) => self.latency + compute + bytes / rate,
            _ => self.latency + compute,
        }
    }
}
