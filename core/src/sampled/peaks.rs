//! Sampled `peaks`: the strongest tones, each corrected by fresh samples.

use core::f64::consts::{PI, TAU};
use core::fmt;

use super::listing::{Bounded, Check, Listing, SampledJob, Verdict, listed};
use super::row::{HALF_TURN, Row, TURN, greater, real};
use super::sampling::Sampling;
use super::tones::{Grid, Tone, sort_by};
use crate::scratch::{Arena, room};
use crate::{Error, Peak, Peaks, Real};

/// How far off each of a sampled [`Peak`]'s fields may be. All are zero in an exact result.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct PeakBounds {
    /// In the units of the frequency.
    pub frequency: f64,
    /// In the units of the samples.
    pub amplitude: f64,
    /// In radians.
    pub phase: f64,
}

impl fmt::LowerExp for PeakBounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frequency, amplitude, phase } = self;
        let digits = f.precision().unwrap_or(1);
        write!(f, "({frequency:.digits$e}, {amplitude:.digits$e}, {phase:.digits$e})")
    }
}

type Entry = Bounded<Peak, PeakBounds>;

// SAFETY: it is seven `f64`s.
unsafe impl bytemuck::Zeroable for Entry {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Entry {}

pub(super) const fn scratch_bytes(k: usize, tones: usize) -> usize {
    room(if listed(k) < tones { listed(k) } else { tones }, size_of::<Entry>())
}

impl SampledJob for Peaks {
    type Bound = PeakBounds;
}

impl Peaks {
    /// A frequency in the user's units.
    fn in_units(&self, frequency: u64, grid: &Grid) -> f64 {
        let turns =
            if grid.complex && frequency != HALF_TURN { frequency as i64 as f64 } else { frequency as f64 };
        turns * (self.rate.unwrap_or(1.0) / TURN)
    }

    /// Whether a tone could be a peak, if it were strong enough.
    fn takes<T>(&self, tone: &Tone<T>, grid: &Grid) -> bool {
        !grid.are_within(4, tone.frequency, 0)
            && (self.band.0..=self.band.1).contains(&self.in_units(tone.frequency, grid))
    }

    /// One Newton step from `tone`, on the samples in the panel. Its bounds still lack their margin.
    fn measure<T: Real>(&self, sampling: &mut Sampling<'_, T>, tone: Tone<T>) -> Entry {
        let grid = sampling.tones.grid;
        let [(extra, size_bound), (moment, moment_bound)] =
            sampling.panel.correlate::<true>(tone.frequency, 0);
        let value = tone.value + extra;
        // A tone that is `d` bins higher leaves a moment of `value·2πi·d/12`.
        let shift = (moment * value.conj()).im / value.norm_sqr() * T::of(12.0 / TAU * TURN) / real(grid.len);
        let frequency = tone.frequency.wrapping_add_signed(shift.to_i64().unwrap_or(0));
        let start = value * Row::<T>::turned(|_| grid.lead(frequency)).at(0).conj();
        Bounded {
            item: Peak {
                frequency: self.in_units(frequency, &grid),
                amplitude: value.norm_sqr().sqrt().wide(),
                phase: start.im.atan2(start.re).wide(),
                snr_db: 0.0,
            },
            bound: PeakBounds { frequency: moment_bound.wide(), amplitude: size_bound.wide(), phase: 0.0 },
        }
    }
}

impl Listing for Peaks {
    fn conclude<T: Real>(
        &self,
        sampling: &mut Sampling<'_, T>,
        check: &Check<T>,
        memory: &mut [u8],
    ) -> Result<Verdict<T>, Error> {
        let (grid, tones) = (sampling.tones.grid, &mut sampling.tones);
        let size =
            |tone: &Tone<T>| if self.takes(tone, &grid) { tone.value.norm_sqr().sqrt() } else { T::zero() };
        sort_by(tones.all_mut(), |tone| !size(tone).rank());
        let least = T::of(self.min_amplitude) / real(grid.sides());
        let bar = greater(check.forecast, least) * T::of(0.8);
        let count = tones.all().iter().take(listed(self.k)).take_while(|tone| size(tone) > bar).count();
        let next = tones.all().get(count).map_or(T::zero(), size);
        if !check.is_deepest && count < self.k && check.forecast >= least {
            return Ok(Verdict::ReadMore);
        }
        // Close fits may be one line that drifts, and a tone near half the rate overlaps its image.
        let is_crowded = |tone: &Tone<T>| {
            let is_other = |other: &&Tone<T>| {
                other.frequency != tone.frequency && !grid.are_within(1, other.frequency, 0)
            };
            tones.near(tone.frequency, 7).any(|other| is_other(&other))
                || (!grid.complex && grid.are_within(4, tone.frequency, HALF_TURN))
        };
        // At half the rate a complex tone's sign is in doubt, and a band may take only one of the two.
        let (half_rate, band) = (self.in_units(HALF_TURN, &grid), self.band.0..=self.band.1);
        let is_on_edge = |tone: &Tone<T>| {
            let apart = grid.bins::<T>(tone.frequency ^ HALF_TURN).abs();
            apart > T::zero() && apart * tone.value.norm_sqr().sqrt() <= check.forecast && apart < T::one()
        };
        let is_one_sided = grid.complex && band.contains(&half_rate) != band.contains(&-half_rate);
        if tones.all().iter().take(count).any(is_crowded)
            || (is_one_sided && tones.all().iter().any(is_on_edge))
        {
            return Ok(Verdict::GiveUp);
        }

        sampling.load(&check.lattice)?;
        let list: &mut [Entry] = Arena::new(memory).take(count);
        for (place, entry) in list.iter_mut().enumerate() {
            let Some(&tone) = sampling.tones.all().get(place) else { break };
            *entry = self.measure(sampling, tone);
        }
        sampling.panel.transform(false);
        let left = sampling.survey();
        // A line that is not steady leaves something in the buckets around it.
        let is_steady = |tone: &Tone<T>| {
            let (first, allowed) =
                (sampling.panel.position(tone.frequency).0, tone.value.norm_sqr() * T::of(1e-8));
            (0..4).all(|at| {
                sampling.panel.energy((first + at).wrapping_sub(1)) <= greater(left.loud(), allowed)
            })
        };
        sort_by(list, |entry| !entry.amplitude.to_bits());
        // With no noise to dither them, integers round to lines of their own.
        let is_undithered = grid.integer && left.power * real(grid.sides()) < T::of(0.4);
        let least = if is_undithered { greater(least, T::of(0.7) / real(grid.sides())) } else { least };
        let bar = greater(left.limit(), least).wide();
        let kept = list.iter().take_while(|entry| entry.amplitude >= bar).count();
        if is_undithered && kept == 0 && count > 0 {
            return Ok(Verdict::GiveUp);
        }
        let is_full = kept == self.k || left.limit() < least;
        if !(left.supports(kept, is_full, check) && sampling.tones.all().iter().take(count).all(is_steady)) {
            return Ok(Verdict::ReadMore);
        }

        let (margin, sides) = (left.margin(check.lattice.rows).wide(), grid.sides() as f64);
        let limit =
            greater(list.get(kept).map_or(0.0, |entry| entry.amplitude), next.wide()) + left.limit().wide();
        // A sample's noise, and what a Hann window would leave of it in a bin.
        let noise =
            greater(left.floor * real(check.lattice.rows), left.rounding) * T::of(1.5) / real(grid.len);
        for Bounded { item, bound } in list {
            let (size, size_bound) = (item.amplitude, bound.amplitude + margin);
            let bins = (bound.frequency + 0.5 * margin) * (12.0 / TAU) / size;
            (item.amplitude, item.snr_db) =
                (size * sides, 10.0 * (T::of(size * size) / noise).log10().wide());
            *bound = PeakBounds {
                frequency: bins * self.rate.unwrap_or(1.0) / grid.len as f64,
                amplitude: size_bound * sides,
                phase: size_bound / size + PI * bins,
            };
            // What may be half the rate is positive, as the bin there is.
            let past = item.frequency + half_rate;
            if past <= bound.frequency && band.contains(&half_rate) {
                (item.frequency, bound.frequency) = (half_rate, bound.frequency + past);
            }
        }
        Ok(Verdict::Stands { count: kept, limit: limit * sides, left })
    }

    fn list<T: Real>(memory: &mut [u8], count: usize) -> &[Entry] {
        Arena::new(memory).take(count)
    }
}
