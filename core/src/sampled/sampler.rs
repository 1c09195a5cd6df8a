//! Decides what to read next, when to check, and when to give up.

use core::marker::PhantomData;

use super::lattice::Random;
use super::listing::{Check, Estimate, SampledJob, Verdict, listed};
use super::row::real;
use super::sampling::{Sampling, Survey};
use super::tones::Grid;
use super::{COLUMNS, Gather, list_bytes, prony};
use crate::plan::Request;
use crate::scratch::{ALIGN, Arena};
use crate::{Error, Found, Level, Real, Sample};

/// The rows of a clean signal's check, and the fewest of any other round.
const FEWEST_ROWS: usize = 16;
const SMALL: usize = 32;
/// The most rows of any round. Its panel is a megabyte of `f32`.
const MOST_ROWS: usize = 8192;

/// A sampled job for signals of one length, with no memory of its own and no exact method to end in.
#[derive(Clone, Copy, Debug)]
pub struct Sampler<S, J> {
    job: J,
    request: Request,
    budget: Budget,
    list_bytes: usize,
    sample: PhantomData<fn(S)>,
}

type Listed<'s, S, J> = Found<&'s [Estimate<S, J>]>;

/// What a search may spend.
#[derive(Clone, Copy, Debug)]
struct Budget {
    grid: Grid,
    seed: u64,
    k: usize,
    /// The most rows of a round; zero if the signal is too short to sample.
    size: usize,
    tones: usize,
}

impl<S: Sample, J: SampledJob> Sampler<S, J> {
    /// Prepares `job` for signals of `len` samples, within `cap` bytes. The `seed` chooses the samples.
    /// With too few of either for sampling to pay, every run gives up at once.
    ///
    /// # Errors
    /// If `len` is 0 or over [`crate::MAX_LEN`], or one of the job's settings is out of range.
    pub fn new(len: usize, job: J, seed: u64, cap: usize) -> Result<Self, Error> {
        let request = Request::new::<S>(len, job.goal())?;
        let (grid, k) = (Grid::new::<S>(len), request.k());
        // A round reads at most a thirty-second of the signal.
        let mut size = ((len / (32 * COLUMNS) + 1).next_power_of_two() / 2).min(MOST_ROWS);
        loop {
            size = if size >= SMALL && k > 0 { size } else { 0 };
            let tones = (size / 2).min((2 * listed(k)).max(512));
            let list_bytes = list_bytes::<S::Real>(request.goal, tones, &grid);
            let sampler = Self {
                job,
                request,
                budget: Budget { grid, seed, k, size, tones },
                list_bytes,
                sample: PhantomData,
            };
            if sampler.scratch_bytes() <= cap {
                return Ok(sampler);
            }
            size /= 2;
        }
    }

    /// The job, and the signal's length and type.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Chooses other samples for the runs that follow.
    pub fn set_seed(&mut self, seed: u64) {
        self.budget.seed = seed;
    }

    /// The scratch that [`Sampler::run`] needs: at most the cap.
    pub fn scratch_bytes(&self) -> usize {
        let Budget { grid, size, tones, .. } = self.budget;
        match size {
            0 => 0,
            _ => self.list_bytes + ALIGN + Sampling::<S::Real>::scratch_bytes(size, grid.complex, tones),
        }
    }

    /// Samples `signal`, which has the planned length. The result lies in `scratch`.
    /// `None` says that sampling could not settle it, and the exact method must.
    ///
    /// # Errors
    /// If `scratch` is shorter than [`Sampler::scratch_bytes`], or the signal cannot be read.
    #[inline]
    pub fn run<'s>(
        &self,
        signal: &mut dyn Gather<S::Real>,
        level: Level,
        scratch: &'s mut [u8],
    ) -> Result<Option<Listed<'s, S, J>>, Error> {
        if scratch.len() < self.scratch_bytes() {
            return Err(Error::TooLittleMemory { needed: self.scratch_bytes(), given: scratch.len() });
        }
        if self.budget.size == 0 {
            return Ok(None);
        }
        let (memory, work) = scratch.split_at_mut(self.list_bytes);
        let found = self.budget.search(&self.job, signal, level, work, memory)?;
        Ok(found.map(|found| found.map(|count| J::list(memory, count))))
    }
}

impl Budget {
    /// A number of rows that gives each of `tones` this many buckets.
    fn size_for(&self, tones: usize, buckets_each: usize) -> usize {
        (tones * buckets_each * self.grid.sides()).next_power_of_two().clamp(SMALL, self.size)
    }

    fn search<T: Real>(
        &self,
        job: &impl SampledJob,
        signal: &mut dyn Gather<T>,
        level: Level,
        work: &mut [u8],
        memory: &mut [u8],
    ) -> Result<Option<Found<usize>>, Error> {
        let len = self.grid.len;
        let sampling =
            &mut Sampling::new(signal, level, self.grid, (self.size, self.tones), &mut Arena::new(work));
        let random = &mut Random(self.seed);
        let mut conclude = |sampling: &mut Sampling<'_, T>, lattice, forecast, is_deepest| {
            Ok::<_, Error>(
                match job.conclude(sampling, &Check { lattice, forecast, is_deepest }, memory)? {
                    Verdict::Stands { count, limit, .. } => {
                        Some(Some(Found { list: count, report: sampling.report(limit) }))
                    }
                    Verdict::GiveUp => Some(None),
                    Verdict::ReadMore => None,
                },
            )
        };

        // A large k is more often a generous maximum than a count.
        let expected = self.k.min(64);
        let mut size = self.size_for(expected.max(16), 5);
        let aligned = self.size_for(expected, 2).min(1 << len.trailing_zeros().min(30));
        if aligned >= SMALL {
            let (survey, mut unsolved) =
                sampling.find_on_bins(&random.aligned(len, aligned, prony::SAMPLES))?;
            if !survey.is_in_range() {
                return Ok(None);
            }
            if survey.floor > survey.rounding {
                // Enough rows to lift the strongest bucket 20 dB over the noise, and so its peers well clear.
                let lift = T::of(100.0) * survey.floor / (survey.strongest - survey.floor);
                let lifted =
                    (lift.min(T::of(16.0)) * real(aligned)).to_usize().unwrap_or(0).next_power_of_two();
                size = size.max(lifted.min(self.size / 2));
            } else {
                // The longer the stride, the more digits Prony's method needs. More rows part most pairs.
                if unsolved > 0 && 4 * aligned <= self.size && len.is_multiple_of(4 * aligned) {
                    unsolved = sampling.find_on_bins(&random.aligned(len, 4 * aligned, prony::SAMPLES))?.1;
                }
                size = self.size_for(unsolved, 16);
                let forecast = T::of(2.0) * survey.rounding.sqrt();
                if unsolved == 0
                    && let Some(outcome) =
                        conclude(sampling, random.scattered(len, FEWEST_ROWS), forecast, true)?
                {
                    return Ok(outcome);
                }
            }
        }

        // Subtracting a hundred tones from a sample costs about as much as reading it.
        let cost = |size: usize, tones: usize| size * COLUMNS / 128 * (128 + tones);
        let (mut spent, mut tries) = (0, 0);
        loop {
            let round = sampling.find(&random.ladder(len, size))?;
            let (left, tones) = (round.left, sampling.tones.all().len());
            if !left.is_in_range() {
                return Ok(None);
            }
            (spent, tries) = (spent + cost(size, tones), tries + 1);
            let affords = |size: usize| size <= self.size && spent + 2 * cost(size, tones) <= len / 6;
            // A signal that shows no tone at all gets less patience.
            let is_allowed = |&size: &usize| affords(size) && (tones > 0 || size * COLUMNS <= len / 64);
            let deeper = [4 * size, 2 * size].into_iter().find(is_allowed);
            // Another stride parts tones that share buckets. Only more rows help against noise.
            let is_settled = left.is_flat() || (left.is_mostly_noise() && deeper.is_some());
            if !is_settled && (round.gained || round.added > 0) && tries < 8 && affords(size) {
                let roomy = self.size_for(tones, 4);
                size = if round.added > 0 && roomy > size && affords(roomy) { roomy } else { size };
                continue;
            }
            // If a check of this size would be in vain, one of twice the size may not be.
            let (before, mut forecast) = (sampling.samples_read, forecast(&left));
            for rows in [if left.power <= left.rounding { FEWEST_ROWS } else { size }, 2 * size] {
                if tones == 0 || sampling.samples_read > before || (rows > size && deeper.is_none()) {
                    break;
                }
                let is_deepest = deeper.is_none() || left.is_clean();
                if let Some(outcome) = conclude(sampling, random.scattered(len, rows), forecast, is_deepest)?
                {
                    return Ok(outcome);
                }
                forecast *= T::of(0.75);
            }
            let checked = (sampling.samples_read - before) / COLUMNS;
            spent += cost(checked, tones);
            match deeper {
                Some(deeper) => (size, tries) = (if checked > 0 { 2 * size } else { deeper }, 0),
                None => return Ok(None),
            }
        }
    }
}

/// The limit that a check is expected to give, after a tapered round that left `left`.
pub(super) fn forecast<T: Real>(left: &Survey<T>) -> T {
    Survey { strongest: left.strongest / real(1.5_f32), ..*left }.limit()
}
