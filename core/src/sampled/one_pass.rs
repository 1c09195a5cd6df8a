//! The sampled mode on a stream: the lattices are chosen beforehand, and their samples kept as they go by.

use core::fmt;
use core::marker::PhantomData;

use bytemuck::cast_slice;

use super::kept::{Kept, Track};
use super::lattice::Random;
use super::listing::{Check, Estimate, SampledJob, Verdict};
use super::row::real;
use super::sampler::forecast;
use super::sampling::{Sampling, Survey};
use super::tones::{Grid, Tones};
use super::{COLUMNS, list_bytes};
use crate::plan::{Goal, Request};
use crate::scratch::{ALIGN, Arena, room};
use crate::{Bins, Error, Found, Level, Peaks, Real, Sample};

/// How many lattices a plan keeps: one for the check, and the rest to find tones in.
const LATTICES: core::ops::RangeInclusive<usize> = 5..=9;
const FEWEST_ROWS: usize = 16;

/// A sampled job on a window that is seen once and never stored. It needs no allocator, and can be made
/// at compile time. docs/sampled.md has an example.
#[derive(Clone, Copy, Debug)]
pub struct OnePass<S, J> {
    job: J,
    goal: Goal,
    grid: Grid,
    size: usize,
    lattices: usize,
    sample: PhantomData<fn(S)>,
}

/// Why a [`OnePass`] job gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum OnePassError {
    /// The window is not a few steady tones in noise, as far as the samples kept can tell.
    NotSparse,
    /// The job failed as it would have on a slice.
    Job(Error),
}

impl From<Error> for OnePassError {
    fn from(error: Error) -> Self {
        Self::Job(error)
    }
}

impl fmt::Display for OnePassError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSparse => f.write_str("the signal is not sparse"),
            Self::Job(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for OnePassError {}

impl<S: Sample> OnePass<S, Bins> {
    /// Plans `job` for windows of `len` samples, within `cap` bytes of scratch.
    ///
    /// # Errors
    /// If `len` is under 4096, a setting is out of range, or the cap is too small; that error names the least.
    pub const fn bins(len: usize, job: Bins, cap: usize) -> Result<Self, Error> {
        Self::new(len, job, job.goal(), cap)
    }
}

impl<S: Sample> OnePass<S, Peaks> {
    /// Plans `job` for windows of `len` samples, within `cap` bytes of scratch.
    ///
    /// # Errors
    /// As for [`OnePass::bins`].
    pub const fn peaks(len: usize, job: Peaks, cap: usize) -> Result<Self, Error> {
        Self::new(len, job, job.goal(), cap)
    }
}

impl<S: Sample, J: SampledJob> OnePass<S, J> {
    const fn new(len: usize, job: J, goal: Result<Goal, Error>, cap: usize) -> Result<Self, Error> {
        let goal = match Request::new::<S>(len, goal) {
            Ok(_) if len < 4096 => {
                return Err(Error::BadSetting { name: "window", expected: "4096 samples or more" });
            }
            Ok(request) => request.goal,
            Err(error) => return Err(error),
        };
        let (grid, lattices) = (Grid::new::<S>(len), *LATTICES.start());
        let mut plan = Self { job, goal, grid, size: FEWEST_ROWS, lattices, sample: PhantomData };
        if plan.scratch_bytes() > cap {
            return Err(Error::TooLittleMemory { needed: plan.scratch_bytes(), given: cap });
        }
        // More rows part more tones and leave less noise, so they come before more lattices.
        while plan.size < 8192
            && plan.size * 16 * COLUMNS <= len
            && (Self { size: 2 * plan.size, ..plan }).scratch_bytes() <= cap
        {
            plan.size *= 2;
        }
        while plan.lattices < *LATTICES.end()
            && (Self { lattices: plan.lattices + 1, ..plan }).scratch_bytes() <= cap
        {
            plan.lattices += 1;
        }
        Ok(plan)
    }

    const fn tones(&self) -> usize {
        self.size / 4 + 8
    }

    const fn list_bytes(&self) -> usize {
        list_bytes::<S::Real>(self.goal, self.tones(), &self.grid)
    }

    /// The scratch that [`OnePass::start`] needs: at most the cap.
    pub const fn scratch_bytes(&self) -> usize {
        ALIGN
            + room(self.lattices, size_of::<Track>())
            + room(self.lattices * (self.size - 1) * COLUMNS, size_of::<S>())
            + room(self.list_bytes(), 1)
            + Sampling::<S::Real>::scratch_bytes(self.size, S::COMPLEX, self.tones())
    }

    /// Begins a window. The `seed` chooses which of its samples are kept.
    ///
    /// # Errors
    /// If `scratch` is shorter than [`OnePass::scratch_bytes`].
    pub fn start<'s>(&self, seed: u64, scratch: &'s mut [u8]) -> Result<Listener<'s, S, J>, Error> {
        if scratch.len() < self.scratch_bytes() {
            return Err(Error::TooLittleMemory { needed: self.scratch_bytes(), given: scratch.len() });
        }
        let (mut arena, mut random) = (Arena::new(scratch), Random(seed));
        let tracks: &mut [Track] = arena.take(self.lattices);
        for (index, track) in tracks.iter_mut().enumerate() {
            let choose = if index == 0 { Random::scattered } else { Random::ladder };
            *track = Track { lattice: choose(&mut random, self.grid.len, self.size), next: 0 };
        }
        let samples = arena.take(self.lattices * (self.size - 1) * COLUMNS);
        let (kept, moments) = (Kept { tracks, samples, rows: self.size - 1 }, bytemuck::Zeroable::zeroed());
        Ok(Listener { plan: *self, kept, rest: arena.rest(), seen: 0, moments, first_bad: None })
    }
}

/// Sums over all the samples, less the first so that an offset costs no digits. Each has Kahan's correction.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Moments<T> {
    pivot: [T; 2],
    /// The real parts, the imaginary parts, and the powers.
    sums: [T; 3],
    lost: [T; 3],
}

/// A window that is going by. [`OnePass::start`] makes it.
pub struct Listener<'s, S: Sample, J> {
    plan: OnePass<S, J>,
    kept: Kept<'s, S>,
    rest: &'s mut [u8],
    seen: usize,
    moments: Moments<S::Real>,
    first_bad: Option<usize>,
}

impl<'s, S: Sample, J: SampledJob> Listener<'s, S, J> {
    /// Takes the window's next samples, in blocks of any length. It gives back those past its end.
    pub fn push<'b>(&mut self, samples: &'b [S]) -> &'b [S] {
        let (block, beyond) = samples.split_at(samples.len().min(self.remaining()));
        self.kept.sift(self.seen, block);
        for run in block.chunks(64) {
            self.add(run);
            self.seen += run.len();
        }
        beyond
    }

    /// How many samples the window still lacks.
    pub fn remaining(&self) -> usize {
        self.plan.grid.len - self.seen
    }

    fn add(&mut self, run: &[S]) {
        let width = 1 + usize::from(S::COMPLEX);
        let parts = || cast_slice::<S, S::Part>(run).iter().map(|&part| -> S::Real { part.into() });
        let Moments { pivot, sums, lost } = &mut self.moments;
        if self.seen == 0 {
            pivot.iter_mut().zip(parts().take(width)).for_each(|(pivot, part)| *pivot = part);
        }
        let mut extra = [real::<S::Real>(0); 3];
        for (at, part) in parts().enumerate() {
            let step = part - pivot[at % width];
            extra[at % width] += step;
            extra[2] += step * step;
        }
        if !S::INTEGER && self.first_bad.is_none() && !num_traits::Float::is_finite(extra[2]) {
            self.first_bad =
                parts().position(|part| !num_traits::Float::is_finite(part)).map(|at| self.seen + at / width);
        }
        for ((sum, lost), extra) in sums.iter_mut().zip(lost).zip(extra) {
            let (before, step) = (*sum, extra - *lost);
            *sum += step;
            *lost = (*sum - before) - step;
        }
    }

    /// Finds the tones in the samples that were kept, and checks them against the energy of all.
    /// The result lies in the scratch.
    ///
    /// # Errors
    /// [`OnePassError::NotSparse`] if a check fails. Otherwise, if the window is not complete, or a sample
    /// was not finite.
    pub fn finish(self) -> Result<Found<&'s [Estimate<S, J>]>, OnePassError> {
        let Self { plan, kept, rest, seen, moments, first_bad } = self;
        match first_bad {
            Some(index) => return Err(Error::NotFinite { index }.into()),
            None if seen < plan.grid.len => {
                return Err(Error::WrongLength { planned: plan.grid.len, given: seen }.into());
            }
            None => {}
        }
        let (memory, work) = rest.split_at_mut(room(plan.list_bytes(), 1));
        let (mut arena, mut signal) = (Arena::new(work), &kept);
        let mut sampling =
            Sampling::new(&mut signal, Level::baseline(), plan.grid, (plan.size, plan.tones()), &mut arena);
        let [re, im, power] = moments.sums.map(|sum| sum / real(seen));
        let (count, limit) = match &*kept.tracks {
            _ if power == real(0) && moments.pivot == [real(0); 2] => (0, 0.0),
            tracks => settle(&plan.job, &mut sampling, tracks, power - re * re - im * im, memory)?,
        };
        let report = crate::Report { samples_read: seen, passes: 1, ..sampling.report(limit) };
        Ok(Found { list: J::list(memory, count), report })
    }
}

/// The length of the list and its limit, for a window whose samples have this `variance`.
fn settle<T: Real>(
    job: &impl SampledJob,
    sampling: &mut Sampling<'_, T>,
    tracks: &[Track],
    variance: T,
    memory: &mut [u8],
) -> Result<(usize, f64), OnePassError> {
    let Some((fresh, ladders)) = tracks.split_first() else { return Err(OnePassError::NotSparse) };
    // Each visit to a lattice peels off tones that hid others in the next.
    let (mut quiet, mut expected) = (0, T::zero());
    for track in ladders.iter().cycle().take(4 * ladders.len()) {
        let round = sampling.find(&track.lattice)?;
        quiet = if round.left.is_flat() && round.added == 0 { quiet + 1 } else { 0 };
        expected = forecast(&round.left);
        if quiet == ladders.len() {
            break;
        }
    }
    match job.conclude(
        sampling,
        &Check { lattice: fresh.lattice, forecast: expected, is_deepest: true },
        memory,
    )? {
        Verdict::Stands { count, limit, left } if accounts_for(variance, &sampling.tones, &left) => {
            Ok((count, limit))
        }
        _ => Err(OnePassError::NotSparse),
    }
}

/// Whether the tones and what the check saw of the rest add up to the `variance` of all the samples.
fn accounts_for<T: Real>(variance: T, tones: &Tones<'_, T>, left: &Survey<T>) -> bool {
    // A constant adds nothing to a variance, but its rounding would.
    let (sum, power) = tones.moments(|tone| tones.grid.bins::<T>(tone.frequency).abs() > T::of(0.01));
    let power = (power - sum.norm_sqr()).abs();
    let allowed = T::of(2.0) * power.sqrt() * left.limit()
        + left.limit() * left.limit() * T::of(2.0)
        + variance * T::of(1e-4);
    (variance - power - left.power).abs() <= allowed
}
