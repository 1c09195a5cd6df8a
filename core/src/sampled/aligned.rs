//! The first round, where the length allows: rows that divide the signal, with no taper.
//!
//! A tone that is on a bin then falls in one bucket alone, and a clean signal of those is solved at once.

use num_complex::Complex;

use super::Lattice;
use super::lattice::Ladder;
use super::panel::{Panel, vectorised};
use super::prony::{self, MOST};
use super::row::{HALF_TURN, Row, greater};
use super::sampling::{Sampling, Survey};
use super::tones::Tone;
use crate::{Error, Real};

/// Up to [`MOST`] tones that share a bucket.
type Sharers<T> = [Tone<T>; MOST];

impl<T: Real> Panel<'_, T> {
    /// The bin of `bucket` that is nearest to `rough`.
    #[inline(always)]
    fn snap(&self, rough: u64, bucket: usize) -> u64 {
        self.grid.frequency(self.grid.locate(self.align(rough, bucket)).0)
    }

    /// The tone in `bucket`, if it leaves no more than `allowed`. In noise, which could hide the
    /// leakage of a tone between bins, it must also be absent from the neighbours.
    fn only_tone(&mut self, ladder: &Ladder, bucket: usize, allowed: T, is_noisy: bool) -> Option<Tone<T>> {
        vectorised!(self, panel => {
            let row = panel.row(bucket);
            let frequency = panel.snap(ladder.climb(row), bucket);
            let across = panel.across(frequency);
            let value = row.along(across);
            let mut fits = (row - across.times(value)).energy() <= allowed;
            if is_noisy {
                for next in [bucket.wrapping_sub(1), bucket + 1] {
                    fits &= panel.row(next).along(across).norm_sqr() < T::of(0.5) * panel.energy(next);
                }
            }
            fits.then_some(Tone { frequency, value })
        })
    }

    /// The `count` tones in `bucket`, if they leave no more than `allowed`.
    fn sharers(&mut self, bucket: usize, count: usize, allowed: T) -> Option<Sharers<T>> {
        let row = self.row(bucket);
        let rough = prony::frequencies(core::array::from_fn(|column| wide(row.at(column))), count);
        vectorised!(self, panel => {
            let mut tones: Sharers<T> = bytemuck::Zeroable::zeroed();
            let mut across = [Row::zero(); MOST];
            let (mut gram, mut values) = ([[Complex::ZERO; MOST]; MOST], [Complex::ZERO; MOST]);
            for i in 0..count {
                tones[i].frequency = panel.snap(rough[i], bucket);
                across[i] = panel.across(tones[i].frequency);
                values[i] = wide(row.along(across[i]));
                for j in 0..=i {
                    gram[i][j] = wide(across[j].along(across[i]));
                    gram[j][i] = gram[i][j].conj();
                }
            }
            let (values, mut rest) = (prony::solve(gram, values, count), row);
            for i in 0..count {
                tones[i].value = Complex::new(T::of(values[i].re), T::of(values[i].im));
                rest = rest - across[i].times(tones[i].value);
            }
            let are_distinct = (0..count).all(|i| (0..i).all(|j| tones[i].frequency != tones[j].frequency));
            (are_distinct && rest.energy() <= allowed).then_some(tones)
        })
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
        let mut unsolved = 0;
        for bucket in 0..if survey.is_in_range() { self.panel.buckets() } else { 0 } {
            if self.panel.energies()[bucket] <= survey.loud() {
                continue;
            }
            let panel = &mut self.panel;
            let is_solved = match panel.only_tone(&ladder, bucket, allowed, is_noisy) {
                Some(tone) => self.keep(&[tone], bucket),
                None if is_noisy => false,
                None => (2..=MOST)
                    .find_map(|count| Some((panel.sharers(bucket, count, allowed)?, count)))
                    .is_some_and(|(tones, count)| self.keep(&tones[..count], bucket)),
            };
            unsolved += usize::from(!is_solved);
        }
        Ok((survey, unsolved))
    }

    /// Adds the tones of `bucket`, and says whether there was room.
    fn keep(&mut self, tones: &[Tone<T>], bucket: usize) -> bool {
        // These buckets of a real signal hold each tone's image too.
        let has_images = !self.tones.grid.complex && bucket.is_multiple_of(self.panel.size / 2);
        let mut own = tones.iter().filter(|tone| !has_images || tone.frequency <= HALF_TURN);
        own.all(|&Tone { frequency, value }| {
            self.tones.push(Tone { frequency, value: self.panel.single(frequency, value) })
        })
    }
}
