//! One configuration for a whole job: where it runs, how its file is loaded, and how far it is checked.

use std::io::Read;
use std::path::Path;
use std::vec::Vec;

use crate::compute::{Backend, Compute};
use crate::{
    Api, Bin, Bins, Cpu, Device, Error, FileError, Found, Loader, Mode, Peak, Peaks, Recording, Threads,
    Verify,
};

/// Settings for opening files and searching them. Start from a preset, and change what you need.
///
/// ```
/// use spectile::{Config, Verify};
///
/// let config = Config::server().max_memory(64 << 20).verify(Verify::Paranoid);
/// let recording = config.open("examples/pump.wav")?;
/// assert_eq!(config.peaks(&recording, 3)?.len(), 3);
/// # Ok::<(), spectile::FileError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub(crate) backend: Backend,
    #[cfg(feature = "gpu")]
    pub(crate) split: crate::gpu::Split,
    cpu: Cpu,
    loader: Loader,
}

impl Config {
    /// The default: the device and the mode that suit the job, standard checks, and no cap.
    pub fn new() -> Self {
        Self::default()
    }

    /// For many jobs side by side, on files that others may change: the CPU, lazy loading, and 1 GiB for each job.
    pub fn server() -> Self {
        Self::new().backend(Backend::Cpu).mode(Mode::Lazy).max_memory(1 << 30)
    }

    /// The best GPU. A job fails if there is none.
    pub fn gpu() -> Self {
        Self::new().backend(Backend::BestGpu)
    }

    /// The first CUDA device. A job fails if it is absent.
    pub fn cuda() -> Self {
        Self::new().backend(Backend::Devices([Device::Gpu(Api::Cuda, 0)].into()))
    }

    /// For WebAssembly: one thread, streaming through 16 MiB, and 64 MiB in all.
    pub fn wasm() -> Self {
        Self::small(64 << 20).mode(Mode::Streaming).ring_size(16 << 20)
    }

    /// For a small computer: one thread, lazy loading within `max_memory` bytes, and paranoid checks.
    pub fn embedded(max_memory: usize) -> Self {
        Self::small(max_memory).mode(Mode::Lazy).verify(Verify::Paranoid)
    }

    fn small(max_memory: usize) -> Self {
        Self::new().backend(Backend::Cpu).threads(Threads::AtMost(1)).max_memory(max_memory)
    }

    /// Sets where jobs run.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Sets how a job is shared among several devices.
    #[cfg(feature = "gpu")]
    pub fn split(self, split: crate::gpu::Split) -> Self {
        Self { split, ..self }
    }

    /// Sets which threads the CPU may use.
    pub fn threads(self, threads: Threads) -> Self {
        Self { cpu: self.cpu.threads(threads), ..self }
    }

    /// As [`Loader::mode`].
    pub fn mode(self, mode: Mode) -> Self {
        Self { loader: self.loader.mode(mode), ..self }
    }

    /// As [`Loader::verify`]. A recording keeps the level that it was opened with.
    pub fn verify(self, verify: Verify) -> Self {
        Self { loader: self.loader.verify(verify), ..self }
    }

    /// As [`Loader::max_memory`]. Each GPU gets the same cap.
    pub fn max_memory(self, bytes: usize) -> Self {
        Self { cpu: self.cpu.max_memory(bytes), loader: self.loader.max_memory(bytes), ..self }
    }

    /// As [`Loader::ring_size`].
    pub fn ring_size(self, bytes: usize) -> Self {
        Self { loader: self.loader.ring_size(bytes), ..self }
    }

    /// Its settings for files, to which one file's own can be added: a format, or a checksum.
    pub fn loader(&self) -> Loader {
        self.loader.clone()
    }

    /// Its settings for the CPU.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// Opens its devices, which the other calls do each time. Keep the result for many jobs.
    ///
    /// # Errors
    /// If a device that was asked for is absent.
    pub fn compute(&self) -> Result<Compute, Error> {
        Compute::open(self)
    }

    /// As [`Loader::open`].
    ///
    /// # Errors
    /// The same.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Recording, FileError> {
        self.loader.open(path)
    }

    /// As [`Loader::read`].
    ///
    /// # Errors
    /// The same.
    pub fn read(&self, stream: impl Read, name: &str) -> Result<Recording, FileError> {
        self.loader.read(stream, name)
    }

    /// A recording's strongest tones. `job` is how many at most, or a [`Peaks`] with further settings.
    ///
    /// # Errors
    /// If a device is absent, there is too little memory, the file cannot be read, or a check fails.
    pub fn peaks(&self, recording: &Recording, job: impl Into<Peaks>) -> Result<Found<Vec<Peak>>, FileError> {
        let compute = self.compute().map_err(|error| recording.explain(error))?;
        compute.search_peaks(recording, job.into())?.run(recording)
    }

    /// The largest bins of a recording's DFT. `job` is how many, or a [`Bins`] with a cut.
    ///
    /// # Errors
    /// As for [`Config::peaks`].
    pub fn bins(
        &self,
        recording: &Recording,
        job: impl Into<Bins>,
    ) -> Result<Found<Vec<Bin<f64>>>, FileError> {
        let compute = self.compute().map_err(|error| recording.explain(error))?;
        compute.search_bins(recording, job.into())?.run(recording)
    }
}
