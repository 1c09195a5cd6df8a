//! The sampled mode on a signal that a device holds. The device only gathers samples; the host does the rest.

use spectile_core::backend::{COLUMNS, Gather, Lattice};
use spectile_core::{Bins, Device, Error, Estimate, Found, Peaks, Sample};
use spectile_std::Cpu;

use crate::{Gpu, GpuTensor};

struct Gatherer<'a, S>(&'a Gpu, &'a GpuTensor<S>);

impl<S: Sample> Gather<S::Real> for Gatherer<'_, S> {
    fn gather(&mut self, lattice: &Lattice, out: &mut [S::Real]) -> Result<(), Error> {
        let rows = (0..lattice.rows).flat_map(|row| lattice.starts.map(|start| start + row * lattice.stride));
        let samples = self.0.gather(self.1, &rows.collect::<Vec<_>>())?;
        for (out, row) in
            out.chunks_exact_mut(COLUMNS << u32::from(S::COMPLEX)).zip(samples.chunks_exact(COLUMNS))
        {
            let parts = row.iter().map(|sample| sample.re).chain(row.iter().map(|sample| sample.im));
            out.iter_mut().zip(parts).for_each(|(out, part)| *out = part);
        }
        Ok(())
    }

    fn device(&self) -> Device {
        self.1.device()
    }
}

impl Gpu {
    /// As [`spectile_std::spectra::sampled_bins`]. If the samples do not settle it, [`Gpu::bins`] does.
    ///
    /// # Errors
    /// As for [`Gpu::bins`].
    pub fn sampled_bins<S: Sample>(
        &self,
        signal: &GpuTensor<S>,
        job: impl Into<Bins>,
        seed: u64,
    ) -> Result<Found<Vec<Estimate<S, Bins>>>, Error> {
        let job = job.into();
        Cpu::new()
            .sample::<S, _>(signal.len(), job, seed, &mut Gatherer(self, signal), || self.bins(signal, job))
    }

    /// As [`spectile_std::spectra::sampled_peaks`]. If the samples do not settle it, [`Gpu::peaks`] does.
    ///
    /// # Errors
    /// As for [`Gpu::peaks`].
    pub fn sampled_peaks<S: Sample>(
        &self,
        signal: &GpuTensor<S>,
        job: impl Into<Peaks>,
        seed: u64,
    ) -> Result<Found<Vec<Estimate<S, Peaks>>>, Error> {
        let job = job.into();
        Cpu::new()
            .sample::<S, _>(signal.len(), job, seed, &mut Gatherer(self, signal), || self.peaks(signal, job))
    }
}
