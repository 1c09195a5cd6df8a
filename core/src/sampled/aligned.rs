//! The first round, where the length allows: rows that divide the signal, with no taper.
//!
//! A tone that is on a bin then falls in one bucket alone, and a clean signal of those is solved at once.

use core::array::from_fn;

use num_complex::Complex;

use super::Lattice;
use super::lattice::Ladder;
use super::panel::{Panel, vectorised};
use super::prony;
use super::row::{HALF_TURN, Row, greater};
use super::sampling::{Sampling, Survey};
use super::tones::Tone;
use crate::{Error, Real};

/// Buckets are solved this many at a time, step by step, so that their long chains of arithmetic overlap.
const BATCH: usize = 16;

impl<T: Real> Panel<'_, T> {
    /// The bin of `bucket` that is nearest to `rough`.
    #[inline(always)]
    fn snap(&self, rough: u64, bucket: usize) -> u64 {
        self.grid.frequency(self.grid.locate(self.align(rough, bucket)).0)
    }

    /// The tone in each of `buckets`, if it leaves no more than `allowed`. In noise, which could hide the
    /// leakage of a tone between bins, it must also be absent from the neighbours.
    fn lone_tones(
        &mut self,
        ladder: &Ladder,
        buckets: &[usize],
        allowed: T,
        is_noisy: bool,
    ) -> [Option<Tone<T>>; BATCH] {
        vectorised!(self, panel => {
            let (mut frequencies, mut across, mut tones) = ([0; BATCH], [Row::zero(); BATCH], [None; BATCH]);
            for (frequency, &bucket) in frequencies.iter_mut().zip(buckets) {
                *frequency = ladder.climb(panel.row(bucket));
            }
            for (frequency, &bucket) in frequencies.iter_mut().zip(buckets) {
                *frequency = panel.snap(*frequency, bucket);
            }
            for (across, &frequency) in across.iter_mut().zip(&frequencies).take(buckets.len()) {
                *across = panel.across(frequency);
            }
            for (at, &bucket) in (0..BATCH).zip(buckets) {
                let (value, scatter) = (panel.row(bucket) * across[at].conj()).scatter();
                let mut fits = scatter <= allowed;
                if is_noisy {
                    for next in [bucket.wrapping_sub(1), bucket + 1] {
                        fits &= panel.row(next).along(across[at]).norm_sqr() < T::of(0.5) * panel.energy(next);
                    }
                }
                tones[at] = fits.then_some(Tone { frequency: frequencies[at], value });
            }
            tones
        })
    }

    /// The `N` tones in `bucket`, if they leave no more than `allowed`.
    fn sharers<const N: usize>(&mut self, bucket: usize, allowed: T) -> Option<[Tone<T>; N]> {
        let row = self.row(bucket);
        let rough = prony::frequencies::<N>(from_fn(|column| wide(row.at(column))));
        let frequencies = rough.map(|rough| self.snap(rough, bucket));
        let (mut across, mut gram, mut values) =
            ([Row::zero(); N], [[Complex::ONE; N]; N], [Complex::ZERO; N]);
        self.project(row, &frequencies, &mut across, gram.as_flattened_mut(), &mut values);
        let values = prony::solve(gram, values).map(|value| Complex::new(T::of(value.re), T::of(value.im)));
        let rest = across.iter().zip(values).fold(row, |rest, (across, value)| rest - across.times(value));
        let are_distinct = (0..N).all(|i| !frequencies[..i].contains(&frequencies[i]));
        (are_distinct && rest.energy() <= allowed)
            .then(|| from_fn(|i| Tone { frequency: frequencies[i], value: values[i] }))
    }

    /// The normal equations that fit tones of these `frequencies` to `row`, but for their diagonal of ones.
    fn project(
        &mut self,
        row: Row<T>,
        frequencies: &[u64],
        across: &mut [Row<T>],
        gram: &mut [Complex<f64>],
        values: &mut [Complex<f64>],
    ) {
        vectorised!(self, panel => for (i, &frequency) in frequencies.iter().enumerate() {
            across[i] = panel.across(frequency);
            values[i] = wide(row.along(across[i]));
            for j in 0..i {
                let overlap = wide(across[j].along(across[i]));
                (gram[i * values.len() + j], gram[j * values.len() + i]) = (overlap, overlap.conj());
            }
        });
    }
}

#[inline(always)]
fn wide<T: Real>(value: Complex<T>) -> Complex<f64> {
    Complex::new(value.re.wide(), value.im.wide())
}

impl<T: Real> Sampling<'_, T> {
    /// Finds the tones on bins in `lattice`. It gives the buckets as they were, and how many it left unsolved.
    pub(super) fn find_on_bins(&mut self, lattice: &Lattice) -> Result<(Survey<T>, usize), Error> {
        self.load(lattice)?;
        self.panel.transform(false);
        let (survey, ladder) = (self.survey(), Ladder::new(lattice));
        let is_noisy = survey.floor > survey.rounding;
        let allowed = greater(survey.floor * T::of(2.0), survey.rounding);
        let (mut unsolved, mut unseen) = (0, 0..if survey.is_in_range() { self.panel.buckets() } else { 0 });
        while !unseen.is_empty() {
            let (mut buckets, mut count) = ([0; BATCH], 0);
            while count < BATCH
                && let Some(bucket) = unseen.next()
            {
                buckets[count] = bucket;
                count += usize::from(self.panel.energies()[bucket] > survey.loud());
            }
            let lone = self.panel.lone_tones(&ladder, &buckets[..count], allowed, is_noisy);
            for (&bucket, lone) in buckets[..count].iter().zip(lone) {
                let is_solved = match lone {
                    Some(tone) => self.keep(&[tone], bucket),
                    None if is_noisy => false,
                    None => {
                        self.part::<2>(bucket, allowed)
                            || self.part::<3>(bucket, allowed)
                            || self.part::<4>(bucket, allowed)
                    }
                };
                unsolved += usize::from(!is_solved);
            }
        }
        Ok((survey, unsolved))
    }

    fn part<const N: usize>(&mut self, bucket: usize, allowed: T) -> bool {
        self.panel.sharers::<N>(bucket, allowed).is_some_and(|tones| self.keep(&tones, bucket))
    }

    /// Adds the tones of `bucket`, and says whether there was room.
    fn keep(&mut self, tones: &[Tone<T>], bucket: usize) -> bool {
        // These buckets of a real signal hold each tone's image too.
        let has_images = !self.tones.grid.complex && bucket.is_multiple_of(self.panel.size / 2);
        let mut own = tones.iter().filter(|tone| !has_images || tone.frequency <= HALF_TURN);
        own.all(|&Tone { frequency, value }| {
            self.tones.merge(Tone { frequency, value: self.panel.single(frequency, value) })
        })
    }
}
