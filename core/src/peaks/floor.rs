//! The noise floor, from medians over segments of the spectrum.
//!
//! A long spectrum is sampled on a comb, whose bins lie in few buckets. The comb depends on the
//! length alone, so the floor does not depend on which buckets a run happens to open.

use core::f64::consts::LOG2_E;
use core::ops::Range;

use super::spectrum::{Reader, Spectrum};
use crate::scalar::{Scalar, num};
use crate::simd::HAS_VECTORS;
use crate::sparse::Geometry;

/// Samples in a segment. The last one takes the remainder too.
pub(crate) const SEGMENT: usize = 64;

/// Which bins the floor is judged from: one in each stride, at two alternating offsets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Comb {
    /// The binary logarithm of the stride.
    pub shift: u32,
    pub samples: usize,
    pub segments: usize,
}

impl Comb {
    pub const fn new(padded: usize, complex: bool) -> Self {
        let shift = padded.ilog2().saturating_sub(13);
        let samples = if complex { padded } else { padded / 2 } >> shift;
        Self { shift, samples, segments: if samples < SEGMENT { 1 } else { samples / SEGMENT } }
    }

    pub const fn of(geometry: &Geometry) -> Self {
        Self::new(geometry.padded(), geometry.complex)
    }

    /// The offsets mirror each other, so that a real signal has both in the same buckets. They are
    /// odd, so that the harmonics of a period that is a power of two miss them.
    pub fn bin(&self, sample: usize) -> usize {
        let offset = ((3 << self.shift) / 8) | 1;
        match self.shift {
            0 => sample,
            _ if sample.is_multiple_of(2) => (sample << self.shift) + offset,
            _ => ((sample + 1) << self.shift) - offset,
        }
    }

    /// After this many samples, the comb comes back to the same buckets.
    pub fn cycle(&self, geometry: &Geometry) -> usize {
        2 * (geometry.rows >> geometry.rows.trailing_zeros().min(self.shift + 1))
    }

    /// The buckets of the samples from `first` on, some more than once.
    pub fn buckets(self, geometry: Geometry, first: usize) -> impl Iterator<Item = usize> {
        (first..self.cycle(&geometry).min(self.samples))
            .map(move |sample| geometry.locate(self.bin(sample)).bucket)
    }

    /// How many bins make a segment.
    pub const fn segment_bins(&self) -> usize {
        SEGMENT << self.shift
    }

    #[inline]
    pub fn segment_of(&self, bin: usize) -> usize {
        ((bin >> self.shift) / SEGMENT).min(self.segments - 1)
    }

    pub fn samples_in(&self, segment: usize) -> Range<usize> {
        segment * SEGMENT..if segment + 1 == self.segments { self.samples } else { (segment + 1) * SEGMENT }
    }
}

/// A power as the top 16 bits of an `f32`, which sort as integers and are good to 0.02 dB.
pub(crate) type Level = i16;

/// The level of a median that has not been asked for yet.
pub(crate) const UNKNOWN: Level = -1;
/// The bit of a median that marks it as taken from half the samples.
const ROUGH: Level = 1;

#[inline(always)]
pub(crate) fn level<F: Scalar>(power: F) -> Level {
    (power.single().to_bits() >> 16) as Level
}

/// The mean power of noise whose median is `level`.
#[inline]
pub(crate) fn mean_for<F: Scalar>(level: Level) -> F {
    F::from_single(f32::from_bits((level as u32) << 16)) * num(LOG2_E)
}

impl<R: Reader> Spectrum<'_, R> {
    #[inline]
    pub(super) fn level(&self, power: R::F) -> Level {
        level(self.reader.to_level_units(power))
    }

    #[inline]
    pub(super) fn mean_for(&self, level: Level) -> R::F {
        self.reader.to_spectrum_units(mean_for(level))
    }

    /// The mean noise power in the segment `step` past the one of `bin`.
    #[inline]
    pub(super) fn noise_beside(&mut self, bin: isize, step: isize) -> R::F {
        self.noise_in(bin, step, false)
    }

    /// A real spectrum is mirrored at its ends, and a complex one is a ring.
    /// If it `is_rough`, half the samples may serve.
    fn noise_in(&mut self, bin: isize, step: isize, is_rough: bool) -> R::F {
        let (own, segments) = (self.segment_of(bin), self.comb.segments);
        let segment = match own.wrapping_add_signed(step) {
            segment if segment < segments => segment,
            _ if self.lines.lobe.real => own,
            _ => segments - 1 - own,
        };
        let Some(median) = self.medians.get_mut(segment) else { return num(0.0) };
        if *median == UNKNOWN || (*median & ROUGH != 0 && !is_rough) {
            *median = self.reader.median(self.comb.samples_in(segment), 1 + usize::from(is_rough))
                | Level::from(is_rough);
        }
        match *median {
            // None of that segment is at hand.
            ..=ROUGH if step != 0 => self.noise_in(bin, 0, is_rough),
            median => self.mean_for(median),
        }
    }

    /// The mean noise power about a bin: the middle one of its segment's and its neighbours', so that a
    /// wide line does not count.
    pub(super) fn noise_around(&mut self, bin: isize, is_rough: bool) -> R::F {
        let (before, after) = (self.noise_in(bin, -1, is_rough), self.noise_in(bin, 1, is_rough));
        self.noise_in(bin, 0, is_rough).max(before.min(after)).min(before.max(after))
    }
}

/// The upper median of a few levels, which it may reorder, or 0 of none.
#[inline]
pub(crate) fn median(levels: &mut [Level]) -> Level {
    if !HAS_VECTORS {
        return select(levels, levels.len() / 2);
    }
    match <&[Level; SEGMENT]>::try_from(&*levels) {
        Ok(whole) => bisect(whole),
        Err(_) if levels.is_empty() => 0,
        Err(_) => bisect(levels),
    }
}

/// Finds the median bit by bit: counting vectorises, and sorting does not.
#[inline(always)]
fn bisect(levels: &[Level]) -> Level {
    let is_within = |trial: Level| {
        levels.iter().map(|&level| i16::from(level < trial)).sum::<i16>() <= (levels.len() / 2) as i16
    };
    let mut median = 0;
    // Two bits at a time, as the three counts do not wait for each other. The last three are not worth it.
    for bit in [13, 11, 9, 7, 5, 3] {
        median +=
            [1, 2, 3].map(|step| Level::from(is_within(median + (step << bit)))).iter().sum::<Level>() << bit;
    }
    median + 4
}

/// The level with `rank` others below it, to the same precision as [`bisect`]. Core's own selection
/// takes over a kilobyte of flash.
#[inline(never)]
fn select(mut levels: &mut [Level], mut rank: usize) -> Level {
    while let Some((&mut pivot, others)) = levels.split_first_mut() {
        let (cells, mut lower) = (core::cell::Cell::from_mut(others).as_slice_of_cells(), 0);
        for cell in cells.iter().filter(|cell| cell.get() < pivot) {
            // SAFETY: no more cells are lower than have been seen.
            let place = unsafe { cells.get_unchecked(lower) };
            cell.set(place.replace(cell.get()));
            lower += 1;
        }
        let Some((below, above)) = others.split_at_mut_checked(lower) else { break };
        match rank.checked_sub(lower) {
            None => levels = below,
            Some(0) => return (pivot & !7) + 4,
            Some(higher) => (levels, rank) = (above, higher - 1),
        }
    }
    0
}

#[test]
fn both_ways_give_the_same_median() {
    for len in 1..128 {
        let mut levels = [0; 128];
        levels
            .iter_mut()
            .zip(len..)
            .for_each(|(level, i)| *level = (i * i * 7919 % (31 + 250 * len)) as Level);
        assert_eq!(bisect(&levels[..len]), select(&mut levels[..len], len / 2), "{len}");
    }
}
