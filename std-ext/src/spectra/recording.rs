//! The sampled mode on a recording, which reads only the parts of a mapped or lazy file that it samples.

use spectile_core::backend::Picker;
use spectile_core::{
    Bin, Bins, Bounded, Complex, Error, Evidence, Found, Item, Peak, PeakBounds, Peaks, Real, Sample,
    SampleSource, SampledJob,
};

use super::SampledSignal;
use super::sampled::Attempt;
use crate::Cpu;
use crate::files::{Channel, Visitor};
use crate::files::{FileError, Recorded, Recording};

type FileAttempt<Item, Bound> = Result<Option<Found<Vec<Bounded<Item, Bound>>>>, FileError>;

/// A job whose estimates can be put in a recording's units.
trait Scaled: SampledJob {
    fn scaled<T: Real>(
        entry: Bounded<Self::Item<T>, Self::Bound>,
        unit: f64,
    ) -> Bounded<Item<f64, Self>, Self::Bound>;
}

impl Scaled for Bins {
    fn scaled<T: Real>(Bounded { item, bound }: Bounded<Bin<T>, f64>, unit: f64) -> Bounded<Bin<f64>, f64> {
        let value = Complex::new(item.value.re.into(), item.value.im.into()) / unit;
        Bounded { item: Bin::new(item.index, value), bound: bound / unit }
    }
}

impl Scaled for Peaks {
    fn scaled<T: Real>(mut peak: Bounded<Peak, PeakBounds>, unit: f64) -> Bounded<Peak, PeakBounds> {
        peak.item.amplitude /= unit;
        peak.bound.amplitude /= unit;
        peak
    }
}

struct Sampling<'a, J> {
    recording: &'a Recording,
    cpu: &'a Cpu,
    job: J,
    seed: u64,
}

impl<J: Scaled> Visitor<'_> for Sampling<'_, J> {
    type Output = FileAttempt<Item<f64, J>, J::Bound>;

    fn visit<S: Sample>(self, mut samples: Channel<'_, S>) -> Self::Output {
        let Self { recording, cpu, job, seed } = self;
        let cpu = &cpu.clone().max_memory(recording.spare_bytes().unwrap_or(usize::MAX).min(cpu.cap));
        let (len, view, unit) = (samples.samples(), samples.as_view(), recording.unit());
        let mut picker = Picker::new(&mut samples);
        let attempt = match view {
            Some(mut view) => cpu.attempt::<S, J>(len, job, seed, &mut view),
            None => cpu.attempt::<S, J>(len, job, seed, &mut picker),
        };
        let attempt =
            attempt.map_err(|error| picker.into_failure().unwrap_or_else(|| recording.explain(error)))?;
        Ok(attempt.map(|mut found| {
            if let Evidence::Sampled { limit } = &mut found.report.evidence {
                *limit /= unit;
            }
            found.map(|list| list.into_iter().map(|entry| J::scaled::<S::Real>(entry, unit)).collect())
        }))
    }
}

// These are inline so that only the programs that call them compile the sampled mode.
impl Recording {
    /// Samples the channel for bins. `None` says that only [`Recording::search_bins`] can settle it.
    ///
    /// # Errors
    /// If it is empty or cannot be read, or a setting is out of range.
    #[inline]
    pub fn sample_bins(&self, cpu: &Cpu, job: Bins, seed: u64) -> FileAttempt<Bin<f64>, f64> {
        self.visit(Sampling { recording: self, cpu, job: job.for_recording(self.unit()), seed })
    }

    /// Samples the channel for peaks, at its rate unless `job` has its own.
    ///
    /// # Errors
    /// As for [`Recording::sample_bins`].
    #[inline]
    pub fn sample_peaks(&self, cpu: &Cpu, job: Peaks, seed: u64) -> FileAttempt<Peak, PeakBounds> {
        self.visit(Sampling { recording: self, cpu, job: job.for_recording(self.rate(), self.unit()), seed })
    }
}

fn plain(error: FileError) -> Error {
    error.job_error().unwrap_or(Error::Unreadable { index: 0 })
}

impl SampledSignal<Recorded> for Recording {
    #[inline]
    fn try_bins(&self, cpu: &Cpu, job: Bins, seed: u64) -> Attempt<Bin<f64>, f64> {
        self.sample_bins(cpu, job, seed).map_err(plain)
    }

    #[inline]
    fn try_peaks(&self, cpu: &Cpu, job: Peaks, seed: u64) -> Attempt<Peak, PeakBounds> {
        self.sample_peaks(cpu, job, seed).map_err(plain)
    }
}
