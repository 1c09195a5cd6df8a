//! A round that finds tones of any frequency, and refines those that are known.
//!
//! The columns are tapered, so a tone fills a few neighbouring buckets, and is fitted and subtracted there.

use core::f64::consts::PI;

use num_complex::Complex;

use super::lattice::Ladder;
use super::panel::{Panel, vectorised};
use super::row::{HALF_TURN, Line, Row, TURN, each, greater, real, turns};
use super::sampling::{Sampling, Survey};
use super::tones::Tone;
use super::{COLUMNS, Lattice};
use crate::{Error, Real};

/// A tone is fitted to this many buckets, and subtracted from [`COLUMNS`].
const FITTED: usize = 6;
/// The shares of the strongest bucket's energy that a new tone must have, pass by pass.
/// Below the last, it could be the side lobes that subtraction leaves; the next round will see.
const DEPTHS: [f64; 4] = [1e-2, 1e-3, 1e-4, 1e-4];

/// What a round did, and what it left.
pub(super) struct Round<T> {
    pub added: usize,
    /// Whether it took away most of the strongest bucket.
    pub gained: bool,
    pub left: Survey<T>,
}

/// The window's response to a tone, in the buckets around it.
struct Lobe<T> {
    first: usize,
    /// How far each bucket is from the tone, in bins of the window.
    distances: Line<T>,
    heights: Line<T>,
    across: Row<T>,
}

impl<T: Real> Panel<'_, T> {
    /// How many of the window's bins make a bucket.
    #[inline(always)]
    fn pitch(&self) -> T {
        real::<T>(self.height + 1) / real(self.size)
    }

    #[inline(always)]
    fn lobe(&self, frequency: u64) -> Lobe<T> {
        const BEFORE: usize = COLUMNS / 2 - 1;
        let (bucket, past) = self.position(frequency);
        let first = bucket.wrapping_sub(BEFORE);
        let (past, pitch) = (turns::<T>(past ^ HALF_TURN) + T::of(0.5 + BEFORE as f64), self.pitch());
        let distances = each(|at| (real::<T>(at as i32) - past) * pitch);
        let (step, shift) = (frequency.wrapping_mul(self.stride), 64 - self.size.trailing_zeros());
        let offset = |at: usize| (first.wrapping_add(at) as u64).wrapping_shl(shift).wrapping_sub(step);
        let sines = Row::<T>::turned(|at| offset(at).wrapping_mul(self.height as u64 / 2 + 1)).im;
        let heights = each(|at| {
            let x = distances[at];
            let below = T::of(PI) * x * (T::one() - x) * (T::one() + x);
            // At 0 and ±1 the formula is 0/0.
            let limit = if x.abs() < T::of(0.5) { T::one() } else { T::of(1.25) - T::of(0.75) * x.abs() };
            if below.abs() < T::of(0.01) { limit } else { sines[at] / below }
        });
        Lobe { first, distances, heights, across: self.across(frequency) }
    }

    /// How much of a tone at `frequency` the buckets hold, and that times its distance in the window's bins.
    fn weigh(&mut self, frequency: u64) -> [Complex<T>; 2] {
        vectorised!(self, panel => {
            let lobe = panel.lobe(frequency);
            let (mut sum, mut moment) = (Row::zero(), Row::zero());
            for at in (COLUMNS - FITTED) / 2..(COLUMNS + FITTED) / 2 {
                let row = panel.row(lobe.first.wrapping_add(at)).scale(lobe.heights[at]);
                (sum, moment) = (sum + row, moment + row.scale(lobe.distances[at]));
            }
            // The squared heights sum to 1.5/pitch, and a lobe times a shifted one centres halfway.
            let scale = panel.pitch() / T::of(1.5);
            [sum.along(lobe.across).scale(scale), moment.along(lobe.across).scale(scale + scale)]
        })
    }

    fn remove(&mut self, tone: Tone<T>) {
        vectorised!(self, panel => {
            let lobe = panel.lobe(tone.frequency);
            let across = lobe.across.times(tone.value);
            for at in 0..COLUMNS {
                panel.take(lobe.first.wrapping_add(at), across.scale(lobe.heights[at]));
            }
        });
    }

    /// `tone`, which has been subtracted, corrected by what is left of it, and the power of that correction.
    fn corrected(&mut self, tone: Tone<T>) -> (Tone<T>, T) {
        let [extra, moment] = self.weigh(tone.frequency);
        let value = tone.value + self.single(tone.frequency, extra);
        if self.grid.is_pinned(tone.frequency) {
            return (Tone { value, ..tone }, extra.norm_sqr());
        }
        let distance = (moment * value.conj()).re / value.norm_sqr();
        let distance = -greater(-greater(distance, T::of(-0.6)), T::of(-0.6));
        let shift = distance * T::of(TURN) / (real::<T>(self.height + 1) * real(self.stride));
        let frequency = tone.frequency.wrapping_add_signed(shift.to_i64().unwrap_or(0));
        (Tone { frequency, value }, extra.norm_sqr() + distance * distance * value.norm_sqr())
    }

    /// The frequency of the tone that has most of the energy in `bucket`, if that is over `least`.
    fn lone_tone(&mut self, ladder: &Ladder, bucket: usize, least: T) -> Option<u64> {
        vectorised!(self, panel => {
            let row = panel.row(bucket);
            let energy = row.energy();
            let frequency = panel.align(ladder.climb(row), bucket);
            let power = row.along(panel.across(frequency)).norm_sqr();
            (energy > least && power > T::of(0.6) * energy).then_some(frequency)
        })
    }
}

impl<T: Real> Sampling<'_, T> {
    /// Reads `lattice`, a ladder, and brings the tones up to date with it.
    pub(super) fn find(&mut self, lattice: &Lattice) -> Result<Round<T>, Error> {
        self.load(lattice)?;
        self.panel.transform(true);
        let (first, ladder, known) = (self.survey(), Ladder::new(lattice), self.tones.all().len());
        if !first.is_in_range() {
            return Ok(Round { added: 0, gained: false, left: first });
        }
        let mut now = first;
        if known > 0 {
            self.drop_doubles(&first);
            now = self.refit(&first, first.strongest);
        }
        for depth in DEPTHS {
            let least =
                greater(greater(now.floor * T::of(2.5), now.rounding), first.strongest * T::of(depth));
            let before = self.tones.all().len();
            for bucket in 0..if now.strongest > least { self.panel.buckets() } else { 0 } {
                let (panel, energy) = (&self.panel, self.panel.energies()[bucket]);
                if energy > least
                    && energy >= greater(panel.energy(bucket.wrapping_sub(1)), panel.energy(bucket + 1))
                {
                    self.add(&ladder, bucket, least);
                }
            }
            if self.tones.all().len() > before {
                now = self.refit(&now, first.strongest);
            }
        }
        let added = self.tones.all().len().saturating_sub(known);
        Ok(Round { added, gained: now.strongest < first.strongest * T::of(0.25), left: now })
    }

    fn add(&mut self, ladder: &Ladder, bucket: usize, least: T) {
        let Some(mut frequency) = self.panel.lone_tone(ladder, bucket, least) else { return };
        let mut tone = Tone { frequency, value: Complex::from(T::zero()) };
        // The first step finds the middle of the lobe, and the second its height.
        for _ in 0..2 {
            let grid = self.tones.grid;
            let pin =
                [0, HALF_TURN].into_iter().find(|&pin| !grid.complex && grid.are_within(2, frequency, pin));
            tone = self
                .panel
                .corrected(Tone { frequency: pin.unwrap_or(frequency), value: Complex::from(T::zero()) })
                .0;
            frequency = tone.frequency;
        }
        // Two fits closer than this would never settle between them.
        if self.tones.near(frequency, 3).next().is_none() && self.tones.push(tone) {
            self.panel.remove(tone);
        }
    }

    /// Drops each fit that has wandered up to a stronger one, unless together they explain their bucket.
    /// Two fits of one tone would trade its value between them for ever.
    fn drop_doubles(&mut self, survey: &Survey<T>) {
        for index in (0..self.tones.all().len()).rev() {
            let Some(&tone) = self.tones.all().get(index) else { continue };
            let is_stronger = |other: &Tone<T>| other.value.norm_sqr() > tone.value.norm_sqr();
            if self.panel.energy(self.panel.position(tone.frequency).0) > survey.loud()
                && self.tones.near(tone.frequency, 3).any(is_stronger)
            {
                self.panel.remove(Tone { value: -tone.value, ..tone });
                self.tones.swap_remove(index);
            }
        }
    }

    /// Corrects each tone in turn, until the corrections are lost in the noise or the side lobes of
    /// `strongest`. It drops those that fade, as one does that was misread at another stride.
    fn refit(&mut self, survey: &Survey<T>, strongest: T) -> Survey<T> {
        let negligible = greater(
            greater(survey.floor / T::of(16.0), survey.rounding / T::of(256.0)),
            strongest * T::of(1e-8),
        );
        let faint = greater(survey.floor, survey.rounding) * T::of(0.125);
        let panel = &mut self.panel;
        for _ in 0..4 {
            let mut greatest = T::zero();
            self.tones.update(|old| {
                let (new, change) = panel.corrected(old);
                if change <= negligible {
                    return Some(old);
                }
                greatest = greater(greatest, change);
                panel.remove(Tone { value: -old.value, ..old });
                let stays = new.value.norm_sqr() > greater(faint, old.value.norm_sqr() / T::of(16.0));
                stays.then(|| panel.remove(new)).map(|()| new)
            });
            if greatest < negligible * T::of(100.0) {
                break;
            }
        }
        self.panel.measure();
        self.survey()
    }
}
