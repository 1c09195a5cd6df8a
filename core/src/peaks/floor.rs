//! The noise floor, from medians over segments of the spectrum.
//!
//! A long spectrum is sampled on a comb, whose bins lie in few buckets. The comb depends on the
//! length alone, so the floor does not depend on which buckets a run happens to open.

use core::f64::consts::LN_2;
use core::ops::Range;

use crate::scratch::{Arena, room};
use crate::sparse::{Buckets, Geometry};
use crate::{Error, Real};

/// Samples in a segment. The last one takes the remainder too.
const SEGMENT: usize = 64;

/// Which bins the floor is judged from: one in each `stride`, at two alternating offsets.
#[derive(Clone, Copy)]
pub(super) struct Comb {
    pub stride: usize,
    pub samples: usize,
    pub segments: usize,
}

impl Comb {
    pub const fn new(geometry: &Geometry) -> Self {
        let stride = 1 << geometry.padded().ilog2().saturating_sub(13);
        let samples = geometry.padded() * geometry.width() / 2 / stride;
        Self { stride, samples, segments: if samples < SEGMENT { 1 } else { samples / SEGMENT } }
    }

    /// The offsets mirror each other, so that a real signal has both in the same buckets. They are
    /// odd, so that the harmonics of a period that is a power of two miss them.
    pub fn bin(&self, sample: usize) -> usize {
        let offset = (3 * self.stride / 8) | 1;
        match self.stride {
            1 => sample,
            _ if sample.is_multiple_of(2) => sample * self.stride + offset,
            _ => (sample + 1) * self.stride - offset,
        }
    }

    /// After this many samples, the comb comes back to the same buckets.
    fn cycle(&self, geometry: &Geometry) -> usize {
        2 * (geometry.rows >> geometry.rows.trailing_zeros().min((2 * self.stride).ilog2()))
    }

    /// The buckets of the samples from `first` on, some more than once.
    pub fn buckets(self, geometry: Geometry, first: usize) -> impl Iterator<Item = usize> {
        (first..self.cycle(&geometry).min(self.samples))
            .map(move |sample| geometry.locate(self.bin(sample)).bucket)
    }

    /// How many bins make a segment.
    pub fn segment_bins(&self) -> usize {
        SEGMENT * self.stride
    }

    #[inline]
    pub fn segment_of(&self, bin: usize) -> usize {
        (bin >> self.segment_bins().ilog2()).min(self.segments - 1)
    }

    pub fn samples_in(&self, segment: usize) -> Range<usize> {
        segment * SEGMENT..if segment + 1 == self.segments { self.samples } else { (segment + 1) * SEGMENT }
    }
}

/// A power as the top 16 bits of an `f32`, which sort as integers and are good to 0.02 dB.
pub(super) type Level = i16;

/// The comb's powers, and the medians found so far.
pub(super) struct Floor<'a> {
    pub comb: Comb,
    complex: bool,
    /// Brings any power of this signal into the range of `f32`.
    scale: f64,
    levels: &'a mut [Level],
    /// Negative until it is asked for.
    medians: &'a mut [Level],
}

impl<'a> Floor<'a> {
    pub const fn scratch_bytes(geometry: &Geometry) -> usize {
        let comb = Comb::new(geometry);
        room(comb.samples, size_of::<Level>()) + room(comb.segments, size_of::<Level>())
    }

    pub fn measure<T: Real>(buckets: &mut Buckets<'_, T>, arena: &mut Arena<'a>) -> Result<Self, Error> {
        let geometry = buckets.geometry;
        let comb = Comb::new(&geometry);
        let scale = 1e12 / buckets.energy;
        let (levels, medians): (&mut [Level], &mut [Level]) =
            (arena.take(comb.samples), arena.take(comb.segments));
        medians.fill(-1);
        let level = |bin: &num_complex::Complex<T>| level((bin.norm_sqr() * T::of(scale)).wide());
        if geometry.is_whole() && comb.stride == 1 {
            levels.iter_mut().zip(buckets.bins(0)?).for_each(|(entry, bin)| *entry = level(bin));
            return Ok(Self { comb, complex: geometry.complex, scale, levels, medians });
        }
        buckets.open_held(comb.buckets(geometry, 0))?;
        let cycle = comb.cycle(&geometry);
        let step = cycle * comb.stride / geometry.rows;
        for first in 0..cycle.min(comb.samples) {
            let at = geometry.locate(comb.bin(first));
            if buckets.is_absent(at.bucket) {
                buckets.fetch(comb.buckets(geometry, first))?;
            }
            let bins = buckets.bins(at.bucket)?;
            let step = if at.mirrored { step.wrapping_neg() } else { step };
            let mut place = at.place;
            for entry in levels[first..].iter_mut().step_by(cycle) {
                *entry = level(&bins[place]);
                place = place.wrapping_add(step);
            }
        }
        Ok(Self { comb, complex: geometry.complex, scale, levels, medians })
    }

    pub fn level(&self, power: f64) -> Level {
        level(power * self.scale)
    }

    /// The mean power of noise whose median is `level`.
    pub fn mean_for(&self, level: Level) -> f64 {
        f64::from(f32::from_bits((level as u32) << 16)) / (self.scale * LN_2)
    }

    /// The levels of the samples from bin `bins.start` up to about `bins.end`, going round if need be.
    pub fn levels_between(&self, bins: Range<i64>) -> impl ExactSizeIterator<Item = Level> {
        let samples =
            bins.start.div_euclid(self.comb.stride as i64)..bins.end.div_euclid(self.comb.stride as i64);
        let first = samples.start.rem_euclid(self.levels.len() as i64) as usize;
        (first..first + samples.count())
            .map(|i| self.levels[if i < self.levels.len() { i } else { i % self.levels.len() }])
    }

    fn median(&mut self, segment: usize) -> Level {
        if self.medians[segment] < 0 {
            self.medians[segment] = median(&self.levels[self.comb.samples_in(segment)]);
        }
        self.medians[segment]
    }

    /// The segments on either side. A real spectrum is mirrored at its ends, and a complex one is a ring.
    fn sides(&self, segment: usize) -> [usize; 2] {
        let last = self.comb.segments - 1;
        let (before_first, after_last) = if self.complex { (last, 0) } else { (0, last) };
        [
            segment.checked_sub(1).unwrap_or(before_first),
            if segment < last { segment + 1 } else { after_last },
        ]
    }

    /// The mean noise power in the segments before and after this one.
    pub fn beside(&mut self, segment: usize) -> [f64; 2] {
        self.sides(segment).map(|side| self.median(side)).map(|level| self.mean_for(level))
    }

    /// The mean noise power about a segment: the middle one of its own and its neighbours', so that a
    /// wide line does not count.
    pub fn around(&mut self, segment: usize) -> f64 {
        let [before, after] = self.sides(segment).map(|side| self.median(side));
        let middle = self.median(segment).clamp(before.min(after), before.max(after));
        self.mean_for(middle)
    }
}

#[inline(always)]
fn level(scaled_power: f64) -> Level {
    ((scaled_power as f32).to_bits() >> 16) as Level
}

/// The upper median of a few levels, found bit by bit: counting vectorises, and sorting does not.
pub(super) fn median(levels: &[Level]) -> Level {
    #[inline(always)]
    fn bisect(levels: &[Level]) -> Level {
        let is_within = |trial: Level| {
            levels.iter().map(|&level| i16::from(level < trial)).sum::<i16>() <= (levels.len() / 2) as i16
        };
        let mut median = 0;
        // Two bits at a time, as the three counts do not wait for each other. The last three are not worth it.
        for bit in [13, 11, 9, 7, 5, 3] {
            median +=
                [1, 2, 3].map(|step| Level::from(is_within(median + (step << bit)))).iter().sum::<Level>()
                    << bit;
        }
        median + 4
    }
    <&[Level; SEGMENT]>::try_from(levels).map_or_else(|_| bisect(levels), |whole| bisect(whole))
}
