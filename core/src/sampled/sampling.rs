//! What every round of a search shares: the signal, the tones so far, and what is left when they are gone.

use super::panel::Panel;
use super::row::{greater, real};
use super::tones::{Grid, Tone, Tones, sort_by};
use super::{COLUMNS, Gather, Lattice};
use crate::scratch::{Arena, room};
use crate::{Error, Evidence, Level, Real, Report};

/// A bucket of noise alone has this many times the floor's energy about once in 10^12.
const LOUD: f64 = 4.0;

pub struct Sampling<'a, T> {
    signal: &'a mut dyn Gather<T>,
    pub(super) panel: Panel<'a, T>,
    pub(super) tones: Tones<'a, T>,
    pub(super) samples_read: usize,
    rounds: usize,
}

/// The energies of the buckets, in brief.
#[derive(Clone, Copy)]
pub struct Survey<T> {
    /// That of a bucket with no tone.
    pub(super) floor: T,
    pub(super) strongest: T,
    /// The power that they add up to, if the panel was not tapered.
    pub(super) power: T,
    /// As much as this may be rounding.
    pub(super) rounding: T,
}

impl<T: Real> Survey<T> {
    /// Whether the samples were finite, and their squares keep their digits.
    pub(super) fn is_in_range(&self) -> bool {
        let (least, most) = if size_of::<T>() == 4 { (1e-30, 1e18) } else { (1e-250, 1e250) };
        self.rounding > T::of(least) && self.rounding < T::of(most)
    }

    /// Whether nothing is left but rounding.
    pub(super) fn is_clean(&self) -> bool {
        self.strongest <= self.rounding
    }

    /// The energy that no bucket of noise or rounding reaches.
    pub(super) fn loud(&self) -> T {
        greater(self.floor * T::of(LOUD), self.rounding)
    }

    /// Whether nothing stands out.
    pub(super) fn is_flat(&self) -> bool {
        self.strongest <= self.loud()
    }

    /// Whether even the strongest bucket is hard to read for the noise in it.
    pub(super) fn is_mostly_noise(&self) -> bool {
        self.floor > self.rounding && self.strongest <= self.floor * T::of(20.0)
    }

    /// The greatest value that a tone in what is left can have. One that falls between two buckets gives
    /// each at least 0.4 of its power, and the rest of the factor covers the luck of sixteen columns.
    pub(super) fn limit(&self) -> T {
        T::of(2.0) * greater(self.strongest, self.rounding).sqrt()
    }

    /// What to add to each bound, for rounding, and for the ends of the signal, which a lattice of `height`
    /// rows is less likely to read.
    pub(super) fn margin(&self, height: usize) -> T {
        T::of(2.0) * self.rounding.sqrt() + T::of(4.0) * self.power.sqrt() / real(height)
    }
}

impl<'a, T: Real> Sampling<'a, T> {
    pub(super) const fn scratch_bytes(size: usize, complex: bool, tones: usize) -> usize {
        Panel::<T>::scratch_bytes(size, complex) + room(tones, size_of::<Tone<T>>())
    }

    /// A search with room for transforms of `size` rows, and for this many `tones`.
    pub(super) fn new(
        signal: &'a mut dyn Gather<T>,
        level: Level,
        grid: Grid,
        (size, tones): (usize, usize),
        arena: &mut Arena<'a>,
    ) -> Self {
        let tones = Tones::new(grid, arena.take(tones));
        Self { signal, panel: Panel::new(level, grid, size, arena), tones, samples_read: 0, rounds: 0 }
    }

    /// Leaves in the panel what the tones do not explain of `lattice`.
    pub(super) fn load(&mut self, lattice: &Lattice) -> Result<(), Error> {
        self.samples_read += lattice.rows * COLUMNS;
        self.rounds += 1;
        self.panel.load(self.signal, lattice, lattice.rows.next_power_of_two())?;
        self.panel.subtract(self.tones.all());
        Ok(())
    }

    pub(super) fn survey(&self) -> Survey<T> {
        let energies = self.panel.energies();
        let (mut sums, mut maxima) = ([T::zero(); 8], [T::zero(); 8]);
        let (whole, rest) = energies.as_chunks::<8>();
        for energies in whole {
            for lane in 0..8 {
                (sums[lane], maxima[lane]) =
                    (sums[lane] + energies[lane], greater(maxima[lane], energies[lane]));
            }
        }
        let sum = sums.iter().chain(rest).fold(T::zero(), |sum, &energy| sum + energy);
        let strongest = maxima.iter().chain(rest).fold(T::zero(), |most, &energy| greater(most, energy));
        let power = sum * real(self.panel.height) / real(energies.len());

        // The lower quartile is a bucket with no tone even when most have one.
        let mut probes = [T::zero(); 64];
        let probes = &mut probes[..self.panel.size.min(64)];
        let step = (self.panel.size * 79 / 128) | 1;
        probes.iter_mut().enumerate().for_each(|(probe, energy)| *energy = self.panel.energy(probe * step));
        let place = probes.len() / 4;
        if crate::simd::HAS_VECTORS {
            probes.select_nth_unstable_by_key(place, |energy| energy.rank());
        } else {
            sort_by(probes, |energy| energy.rank());
        }
        let floor = probes.get(place).map_or(T::zero(), |&quartile| quartile * T::of(1.22));
        let rounding = (self.tones.power() + power) * T::of(T::ROUNDING * T::ROUNDING);
        Survey { floor, strongest, power, rounding }
    }

    pub(super) fn report(&self, limit: f64) -> Report {
        Report {
            device: self.signal.device(),
            evidence: Evidence::Sampled { limit },
            samples_read: self.samples_read,
            passes: self.rounds,
            buckets: self.panel.buckets(),
            buckets_opened: self.tones.all().len(),
        }
    }
}
