//! The windowed spectrum as the search sees it: with the steady lines found so far taken out.

use num_complex::Complex;

use super::fit::Neighbourhood;
use super::floor::Floor;
use super::lines::{Leak, Lines};
use super::lobe::Lobe;
use crate::sparse::Buckets;
use crate::{Error, Real};

/// Everything known about one signal's spectrum. Bins may be given past either end.
pub(super) struct Spectrum<'a, T> {
    pub buckets: Buckets<'a, T>,
    pub lobe: &'a Lobe,
    pub floor: Floor<'a>,
    pub lines: Lines<'a>,
}

impl<T: Real> Spectrum<'_, T> {
    /// The bin, of those that the signal has, that `bin` repeats, and whether as a mirror image.
    #[inline]
    pub fn fold(&self, bin: i64) -> (usize, bool) {
        let geometry = &self.buckets.geometry;
        let padded = geometry.padded() as i64;
        let index = if (0..padded).contains(&bin) { bin } else { bin.rem_euclid(padded) };
        if geometry.complex || 2 * index <= padded {
            (index as usize, false)
        } else {
            ((padded - index) as usize, true)
        }
    }

    #[inline]
    pub fn segment_of(&self, bin: i64) -> usize {
        self.floor.comb.segment_of(self.fold(bin).0)
    }

    /// The bin as it was transformed.
    #[inline]
    pub fn raw(&mut self, bin: i64) -> Result<Complex<f64>, Error> {
        let (index, mirrored) = self.fold(bin);
        let at = self.buckets.geometry.locate(index);
        let value = self.buckets.bin(at.bucket, at.place)?;
        Ok(Complex::new(value.re.wide(), if mirrored == at.mirrored { value.im } else { -value.im }.wide()))
    }

    /// The bin with its phase referred to the signal's centre.
    #[inline]
    pub fn centred(&mut self, bin: i64) -> Result<Complex<f64>, Error> {
        Ok(self.raw(bin)? * self.lobe.turn_to_centre(bin as f64))
    }

    /// `tolerance`, or infinity if no steady line leaks that much near `bin`, which spares looking again.
    #[inline]
    pub fn tolerance_near(&self, bin: i64, tolerance: f64) -> f64 {
        let mut leaks = false;
        self.lines.for_each_leaking(bin, 0.25 * tolerance, None, |_, _| leaks = true);
        if leaks { tolerance } else { f64::INFINITY }
    }

    /// The power that the steady lines leave in a bin, and what they put there.
    #[inline]
    pub fn residue(&mut self, bin: i64, tolerance: f64) -> Result<(f64, Leak), Error> {
        let leak = self.lines.leak(bin, tolerance, None);
        let value = if leak.bound == 0.0 { self.raw(bin)? } else { self.centred(bin)? - leak.value };
        Ok((value.norm_sqr(), leak))
    }

    /// The bins about `centre`, less the steady lines other than `except`. Also says if there were any.
    pub fn neighbourhood(
        &mut self,
        centre: i64,
        tolerance: f64,
        except: Option<usize>,
    ) -> Result<(Neighbourhood, bool), Error> {
        let mut neighbourhood = Neighbourhood { centre, bins: [Complex::ZERO; 5] };
        let mut turn = self.lobe.turn_to_centre(neighbourhood.bin(self.lobe, 0) as f64);
        for index in 0..5 {
            neighbourhood.bins[index] = self.raw(neighbourhood.bin(self.lobe, index))? * turn;
            turn *= self.lobe.pitch_turn;
        }
        let mut disturbed = false;
        // Judged at the centre, a lobe may be several times larger at the outer bins.
        self.lines.for_each_leaking(centre, 0.25 * tolerance, except, |line, _| {
            neighbourhood.subtract(self.lobe, &line.sinusoid);
            disturbed = true;
        });
        Ok((neighbourhood, disturbed))
    }

    /// Makes one pass for as many of `bins` as fit, if the first few would otherwise each need their own.
    pub fn prepare(&mut self, soon: usize, bins: impl Iterator<Item = i64> + Clone) -> Result<(), Error> {
        let geometry = self.buckets.geometry;
        if self.buckets.holds_all() {
            return Ok(());
        }
        let buckets = bins.map(|bin| geometry.bucket_of(bin));
        if buckets.clone().take(soon).any(|bucket| self.buckets.is_absent(bucket)) {
            self.buckets.fetch(buckets)?;
        }
        Ok(())
    }
}

/// How many bins are read to judge a stretch of the spectrum.
pub(super) const STRETCH_BINS: usize = 15;

/// At most [`STRETCH_BINS`] bins, spread evenly from `first` to `last`, which may be the lower one.
pub(super) fn spread(first: i64, last: i64) -> impl Iterator<Item = i64> + Clone {
    let count = ((last - first).abs() + 1).min(STRETCH_BINS as i64);
    (0..count).map(move |i| first + (last - first) * i / (count - 1).max(1))
}
