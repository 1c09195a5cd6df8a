//! Searches on a recording, whose sample type is known only at run time, on any back end.

use std::fmt;

use spectile_core::backend::{Converted, Source};
use spectile_core::{Bin, Bins, Complex, Error, Found, Item, Job, Peak, Peaks, Real, Sample, SampleSource};

use super::store::Bytes;
use super::temporary::TemporaryShelf;
use super::{Channel, FileError, Problem, Recording, Verify, Visitor};
use crate::pieces::Pieces;
use crate::{Cpu, Plan, Ready, Signal, best_level};

/// What a recording asks of the back end that will search it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Needs {
    /// How many samples there are.
    pub len: usize,
    /// Whether each read is a system call, so that reads should be long.
    pub costly_reads: bool,
    /// What the recording's cap leaves for the job.
    pub cap: Option<usize>,
}

/// A plan, which takes a source of its length.
pub type Runner<T, Item> = Box<dyn FnMut(&dyn Source<T>) -> Result<Found<Vec<Item>>, Error>>;

/// A back end that recordings can be searched on, such as a [`Cpu`].
pub trait Engine {
    /// Plans `job` for samples of type `S`.
    ///
    /// # Errors
    /// As for [`Cpu::plan`].
    fn runner<S: Sample, J: Job + 'static>(
        &self,
        needs: Needs,
        job: J,
    ) -> Result<Runner<S::Real, Item<S, J>>, Error>;
}

impl Engine for Cpu {
    fn runner<S: Sample, J: Job + 'static>(
        &self,
        needs: Needs,
        job: J,
    ) -> Result<Runner<S::Real, Item<S, J>>, Error> {
        let within =
            |cap: usize| Plan::<S, J>::on(&self.clone().max_memory(cap), needs.len, job, needs.costly_reads);
        let mut plan = match needs.cap.unwrap_or(usize::MAX).min(self.memory_cap()) {
            usize::MAX => match prudent_cap(needs.len.saturating_mul(2 * size_of::<S::Real>())).map(within) {
                None | Some(Err(Error::TooLittleMemory { .. })) => within(usize::MAX),
                Some(plan) => plan,
            },
            cap => within(cap),
        }?;
        Ok(Box::new(move |source| {
            let shelf = TemporaryShelf::default();
            Ok(plan.run_on(source, needs.costly_reads.then_some(&shelf))?.map(<[_]>::to_vec))
        }))
    }
}

/// With no cap, a file's spectrum may still be larger than the machine. It gets half of the free memory.
fn prudent_cap(spectrum_bytes: usize) -> Option<usize> {
    const HARMLESS_BYTES: usize = 256 << 20;
    let free =
        (spectrum_bytes > HARMLESS_BYTES).then(|| crate::devices::DeviceInfo::cpu().free_memory_bytes)??;
    usize::try_from(free / 2).ok()
}

type Outcome<Item> = Result<Found<Vec<Item>>, FileError>;
type Run<Item> = Box<dyn FnMut(&Recording) -> Outcome<Item>>;

/// A search that is planned for one recording. It runs on any other of the same length and kind, such as
/// another channel, or a stream's next frame.
pub struct Search<Item> {
    run: Run<Item>,
    /// The recording that it was planned for, as far as a plan depends on it.
    likeness: Likeness,
    /// Whether its results are in the recording's own rate.
    takes_rate: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Likeness(usize, super::encoding::Encoding, bool, Option<f64>, f64);

impl Likeness {
    fn of(recording: &Recording) -> Self {
        let encoding = recording.header().encoding.decoded();
        Self(recording.frames(), encoding, recording.is_complex(), recording.rate(), recording.unit())
    }
}

impl<Item> Search<Item> {
    /// Runs the search, and at the paranoid level confirms what it finds.
    ///
    /// # Errors
    /// If the recording is unlike the one planned for, cannot be read, has a sample that is not finite, or has times
    /// that leave in doubt a rate that the search needs.
    pub fn run(&mut self, recording: &Recording) -> Outcome<Item> {
        if Likeness::of(recording) != self.likeness {
            let expected = "of the length, type and rate that the search was planned for";
            return Err(recording.explain(Error::BadSetting { name: "recording", expected }));
        }
        if let Some(doubt) = recording.header().doubt.as_ref().filter(|_| self.takes_rate) {
            let error =
                Error::BadSetting { name: "sample rate", expected: "given, as the file's is unclear" };
            return Err(recording
                .header()
                .error(Problem::Job(error, Some(format!("{doubt}, or give the rate")))));
        }
        (self.run)(recording)
    }
}

impl<Item> fmt::Debug for Search<Item> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Search").field("len", &self.likeness.0).finish_non_exhaustive()
    }
}

/// A job whose results can be put in a recording's units.
trait Scaled: Job + 'static {
    type Output;

    fn scaled<T: Real>(item: Self::Item<T>, unit: f64) -> Self::Output;
    fn confirm(self, recording: &Recording, list: &[Self::Output]) -> Result<(), FileError>;
}

impl Scaled for Bins {
    type Output = Bin<f64>;

    fn scaled<T: Real>(bin: Bin<T>, unit: f64) -> Bin<f64> {
        Bin::new(bin.index, Complex::new(bin.value.re.into(), bin.value.im.into()) / unit)
    }

    fn confirm(self, recording: &Recording, bins: &[Bin<f64>]) -> Result<(), FileError> {
        recording.confirm_bins(bins, 0.0)
    }
}

impl Scaled for Peaks {
    type Output = Peak;

    fn scaled<T: Real>(peak: Peak, unit: f64) -> Peak {
        Peak { amplitude: peak.amplitude / unit, ..peak }
    }

    fn confirm(self, recording: &Recording, peaks: &[Peak]) -> Result<(), FileError> {
        let (window, rate) = self.window_and_rate();
        recording.confirm_peaks(peaks, window, rate, 0.0)
    }
}

struct Planner<'a, E, J>(&'a E, Needs, J);

impl<E: Engine, J: Scaled> Visitor<'_> for Planner<'_, E, J> {
    type Output = Result<Run<J::Output>, Error>;

    fn visit<S: Sample>(self, _: Channel<'_, S>) -> Self::Output {
        let Self(engine, needs, job) = self;
        let mut runner = engine.runner::<S, J>(needs, job)?;
        Ok(Box::new(move |recording| {
            let (samples, level) = (Channel::<S>::new(recording), best_level());
            let read = |start, out: &mut [S]| { samples }.read(start, out);
            let pieces = Pieces::new(&read, level);
            let found = match samples.as_view().map(|view| Converted::new(view, level)) {
                Some(Ok(source)) => runner(&source),
                _ => runner(&pieces),
            };
            let found =
                found.map_err(|error| pieces.into_failure().unwrap_or_else(|| recording.explain(error)))?;
            let found = found
                .map(|list| Vec::from_iter(list.into_iter().map(|item| J::scaled(item, recording.unit()))));
            if recording.store.loader.verify == Verify::Paranoid {
                job.confirm(recording, &found)?;
            }
            Ok(found)
        }))
    }
}

impl Recording {
    /// Plans a search for the largest bins.
    ///
    /// # Errors
    /// If there are no samples, or too little memory.
    pub fn search_bins(&self, engine: &impl Engine, job: Bins) -> Result<Search<Bin<f64>>, FileError> {
        self.search(engine, job.for_recording(self.unit()))
    }

    /// Plans a search for peaks, at the recording's rate unless `job` has its own.
    ///
    /// # Errors
    /// As for [`Recording::search_bins`], and if a setting is out of range.
    pub fn search_peaks(&self, engine: &impl Engine, job: Peaks) -> Result<Search<Peak>, FileError> {
        let search = self.search(engine, job.for_recording(self.rate(), self.unit()))?;
        Ok(Search { takes_rate: job.window_and_rate().1.is_none(), ..search })
    }

    fn search<J: Scaled>(&self, engine: &impl Engine, job: J) -> Result<Search<J::Output>, FileError> {
        let costly_reads = matches!(self.store.bytes, Bytes::File(_));
        let needs = Needs { len: self.frames(), costly_reads, cap: self.spare_bytes() };
        let run = self.visit(Planner(engine, needs, job)).map_err(|error| self.explain(error))?;
        Ok(Search { run, likeness: Likeness::of(self), takes_rate: false })
    }

    /// For the calls that give a job's error alone.
    fn ready<Item: 'static>(
        &self,
        search: Result<Search<Item>, FileError>,
    ) -> Result<Ready<'_, Item>, Error> {
        let plain = |error: FileError| error.job_error().unwrap_or(Error::Unreadable { index: 0 });
        let mut search = search.map_err(plain)?;
        Ok(Ready(Box::new(move || search.run(self).map_err(plain))))
    }
}

/// Marks the [`Signal`] that is a [`Recording`].
#[derive(Debug)]
pub enum Recorded {}

impl Signal<Recorded> for Recording {
    type Real = f64;

    // Inline, so that only the programs that call them compile a search for each type.
    #[inline]
    fn plan_bins<'a>(&'a self, cpu: &Cpu, job: Bins) -> Result<Ready<'a, Bin<f64>>, Error> {
        self.ready(self.search_bins(cpu, job))
    }

    #[inline]
    fn plan_peaks<'a>(&'a self, cpu: &Cpu, job: Peaks) -> Result<Ready<'a, Peak>, Error> {
        self.ready(self.search_peaks(cpu, job))
    }
}
