//! A back end's buckets, as the rules read them: each is opened when one of its bins is first wanted.

use core::ops::Range;

use num_complex::Complex;

use super::floor::{self, Comb, Level, level};
use super::spectrum::Reader;
use crate::scratch::{Arena, room};
use crate::sparse::Buckets;
use crate::{Error, Real};

pub(super) struct Opened<'a, T> {
    pub buckets: Buckets<'a, T>,
    /// The levels of the comb's samples.
    levels: &'a [Level],
    /// Brings any power of this signal into the range of `f32`.
    scale: f64,
}

impl<'a, T: Real> Opened<'a, T> {
    pub const fn scratch_bytes(comb: &Comb) -> usize {
        room(comb.samples, size_of::<Level>())
    }

    /// Reads the comb.
    pub fn new(mut buckets: Buckets<'a, T>, comb: Comb, arena: &mut Arena<'a>) -> Result<Self, Error> {
        let (geometry, scale) = (buckets.geometry, 1e12 / buckets.energy);
        let levels: &mut [Level] = arena.take(comb.samples);
        let level = |bin: &Complex<T>| level((bin.norm_sqr() * T::of(scale)).wide());
        if geometry.is_whole() && comb.shift == 0 {
            levels.iter_mut().zip(buckets.bins(0)?).for_each(|(entry, bin)| *entry = level(bin));
            return Ok(Self { buckets, levels, scale });
        }
        buckets.open_held(comb.buckets(geometry, 0))?;
        let cycle = comb.cycle(&geometry);
        let step = (cycle << comb.shift) / geometry.rows;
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
        Ok(Self { buckets, levels, scale })
    }
}

impl<T: Real> Reader for Opened<'_, T> {
    type F = f64;
    type Error = Error;

    #[inline]
    fn bin(&mut self, bin: isize) -> Result<Complex<f64>, Error> {
        let at = self.buckets.geometry.locate(bin as usize);
        let value = self.buckets.bin(at.bucket, at.place)?;
        Ok(Complex::new(value.re.wide(), if at.mirrored { -value.im } else { value.im }.wide()))
    }

    fn holds(&self, _: isize) -> bool {
        true
    }

    fn owns(&self, _: isize) -> bool {
        true
    }

    fn may_reach(&mut self, bin: isize, power: f64) -> bool {
        let bucket = self.buckets.geometry.bucket_of(bin as i64);
        self.buckets.bounds().0[bucket].wide() >= power
    }

    /// Makes one pass for as many of `bins` as fit, if the first few would otherwise each need their own.
    fn prepare(&mut self, soon: usize, bins: impl Iterator<Item = isize> + Clone) -> Result<(), Error> {
        let geometry = self.buckets.geometry;
        if self.buckets.holds_all() {
            return Ok(());
        }
        let buckets = bins.map(|bin| geometry.bucket_of(bin as i64));
        if buckets.clone().take(soon).any(|bucket| self.buckets.is_absent(bucket)) {
            self.buckets.fetch(buckets)?;
        }
        Ok(())
    }

    #[inline]
    fn level(&self, sample: usize) -> Option<Level> {
        self.levels.get(sample).copied()
    }

    fn median(&mut self, samples: Range<usize>, step: usize) -> Level {
        let (mut copy, levels) = ([0; 2 * floor::SEGMENT], self.levels[samples].iter().step_by(step));
        let count = copy.iter_mut().zip(levels).map(|(entry, &level)| *entry = level).count();
        floor::median(&mut copy[..count])
    }

    #[inline]
    fn to_level_units(&self, power: f64) -> f64 {
        power * self.scale
    }

    #[inline]
    fn to_spectrum_units(&self, power: f64) -> f64 {
        power / self.scale
    }
}
