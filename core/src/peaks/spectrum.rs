//! The windowed spectrum as the search sees it: with the steady lines found so far taken out.

use core::ops::Range;

use heapless::vec::VecView;
use num_complex::Complex;
use num_traits::Zero;

use super::fit::{Neighbourhood, Sinusoid};
use super::floor::{Comb, Level};
use super::lines::{Leak, Lines, NONE, STEADY};
use super::standards::Standards;
use crate::scalar::{Scalar, num};

/// Where the rules get bins from: a back end's buckets, or the stretch that a small memory holds.
pub(crate) trait Reader {
    type F: Scalar;
    type Error;

    /// One of the bins that the signal has.
    fn bin(&mut self, bin: isize) -> Result<Complex<Self::F>, Self::Error>;

    /// Whether [`Reader::bin`] can give it. It can give any near a bin that [`Reader::may_reach`] allows.
    fn holds(&self, bin: isize) -> bool;

    /// Whether a line at this bin is this reader's to report.
    fn owns(&self, bin: isize) -> bool;

    /// False if the bin is known to have less than `power`, or cannot be judged.
    fn may_reach(&mut self, bin: isize, power: Self::F) -> bool;

    /// Says that `bins` will be read, the first `soon` of them for certain.
    fn prepare(&mut self, soon: usize, bins: impl Iterator<Item = isize> + Clone) -> Result<(), Self::Error>;

    /// The level of one of the comb's samples, if it is at hand.
    fn level(&self, sample: usize) -> Option<Level>;

    /// The median level of every `step`th of `samples`, of those that are at hand. They are one segment.
    fn median(&mut self, samples: Range<usize>, step: usize) -> Level;

    /// Brings a power of this signal into the range of `f32`, and back.
    fn to_level_units(&self, power: Self::F) -> Self::F;
    fn to_spectrum_units(&self, power: Self::F) -> Self::F;
}

/// What a step of the search gives, unless a back end fails.
pub(super) type Outcome<R, T> = Result<T, <R as Reader>::Error>;

/// Everything known about one signal's spectrum. Bins may be given past either end.
pub(crate) struct Spectrum<'a, R: Reader> {
    pub reader: R,
    pub lines: Lines<'a, R::F>,
    pub standards: &'a Standards<'a, R::F>,
    pub comb: Comb,
    /// The floor's median in each segment.
    pub medians: &'a mut [Level],
}

/// How many bins are read to judge a stretch of the spectrum.
pub(super) const STRETCH_BINS: usize = 15;

impl<F: Scalar, R: Reader<F = F>> Spectrum<'_, R> {
    #[inline]
    pub(super) fn fold(&self, bin: isize) -> isize {
        self.lines.lobe.fold(bin).0
    }

    #[inline]
    pub(super) fn segment_of(&self, bin: isize) -> usize {
        self.comb.segment_of(self.fold(bin) as usize)
    }

    /// The bin as it was transformed.
    #[inline]
    pub(super) fn raw(&mut self, bin: isize) -> Outcome<R, Complex<F>> {
        let (bin, is_mirrored) = self.lines.lobe.fold(bin);
        self.reader.bin(bin).map(|value| if is_mirrored { value.conj() } else { value })
    }

    /// `tolerance`, or infinity if no steady line leaks that much near `bin`, which spares looking again.
    #[inline]
    pub(super) fn tolerance_near(&self, bin: isize, tolerance: F) -> F {
        let leaks = self.lines.for_each_leaking(bin, tolerance * num(0.25), NONE, &mut |_, _| ());
        if leaks { tolerance } else { num(f64::INFINITY) }
    }

    /// The power that the steady lines, and perhaps one more, leave in a bin, and what they put there.
    #[inline]
    pub(super) fn residue_less(
        &mut self,
        bin: isize,
        tolerance: F,
        more: Option<&Sinusoid<F>>,
    ) -> Outcome<R, (F, Leak<F>)> {
        let (lobe, mut leak) = (self.lines.lobe, self.lines.leak(bin, tolerance, NONE));
        let mut value = self.raw(bin)?;
        if let Some(sinusoid) = more {
            leak.value += sinusoid.at(lobe, bin, F::zero());
        }
        if !leak.value.is_zero() {
            value = value * lobe.turn_to_centre(bin) - leak.value;
        }
        Ok((value.norm_sqr(), leak))
    }

    #[inline]
    pub(super) fn residue(&mut self, bin: isize, tolerance: F) -> Outcome<R, F> {
        Ok(self.residue_less(bin, tolerance, None)?.0)
    }

    /// The bins about `centre`, less the steady lines other than `except`. Also says if there were any.
    pub(super) fn neighbourhood(
        &mut self,
        centre: isize,
        tolerance: F,
        except: usize,
    ) -> Outcome<R, (Neighbourhood<F>, bool)> {
        let lobe = self.lines.lobe;
        let mut neighbourhood = Neighbourhood { centre, bins: [Complex::zero(); 5] };
        let mut bin = neighbourhood.bin(lobe, 0);
        let mut turn = lobe.turn_to_centre(bin);
        for value in &mut neighbourhood.bins {
            *value = self.raw(bin)? * turn;
            (bin, turn) = (bin + lobe.pitch, turn * lobe.pitch_turn);
        }
        // Judged at the centre, a lobe may be several times larger at the outer bins.
        let disturbed = self.lines.for_each_leaking(centre, tolerance * num(0.25), except, &mut |line, _| {
            neighbourhood.subtract_roughly(lobe, &line.sinusoid(), tolerance * num(0.25) / line.size);
        });
        Ok((neighbourhood, disturbed))
    }

    /// Lists the levels of the residue at `bins`. Where a bin is not at hand, the nearest sample of the comb
    /// stands in for it, if that is.
    pub(super) fn stretch(
        &mut self,
        bins: Spread,
        tolerance: F,
        leave: Leave<'_, F>,
        levels: &mut VecView<Level>,
    ) -> Outcome<R, ()> {
        self.reader.prepare(levels.capacity(), bins.clone())?;
        for bin in bins {
            let folded = self.fold(bin);
            let level = match leave {
                Leave::Claimed if self.lines.claim(folded).is_some_and(|line| !line.is(STEADY)) => None,
                _ if !self.reader.holds(folded) => self.reader.level(folded as usize >> self.comb.shift),
                _ => {
                    let more = if let Leave::Tone(sinusoid) = leave { Some(sinusoid) } else { None };
                    let power = self.residue_less(bin, tolerance, more)?.0;
                    Some(self.level(power))
                }
            };
            let _ = level.map(|level| levels.push(level));
        }
        Ok(())
    }
}

/// What [`Spectrum::stretch`] leaves out, besides the steady lines.
#[derive(Clone, Copy)]
pub(super) enum Leave<'a, F> {
    Nothing,
    Tone(&'a Sinusoid<F>),
    /// The bins of lines that cannot be subtracted.
    Claimed,
}

/// Bins or samples of the comb, spread evenly.
#[derive(Clone)]
pub(super) struct Spread {
    first: isize,
    span: isize,
    steps: isize,
    next: Range<isize>,
    comb: Option<Comb>,
}

impl Spread {
    /// At most [`STRETCH_BINS`] bins from `first` to `last`, which may be the lower one.
    pub fn bins(first: isize, last: isize) -> Self {
        let count = ((last - first).abs() + 1).min(STRETCH_BINS as isize);
        Self { first, span: last - first, steps: count - 1, next: 0..count, comb: None }
    }

    /// The bins of `count` of the `span` samples from `first` on.
    pub fn samples(comb: Comb, first: usize, span: usize, count: usize) -> Self {
        let (first, steps) = ((first + span / (2 * count)) as isize, count as isize);
        Self { first, span: span as isize, steps, next: 0..steps, comb: Some(comb) }
    }
}

impl Iterator for Spread {
    type Item = isize;

    fn next(&mut self) -> Option<isize> {
        let place = self.first + (self.span * self.next.next()?).checked_div(self.steps).unwrap_or(0);
        Some(self.comb.map_or(place, |comb| comb.bin(place as usize) as isize))
    }
}
