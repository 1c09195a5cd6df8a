//! Walks down the bins that are in memory, strongest first, and has the rules judge them.

use core::convert::Infallible;
use core::ops::Range;

use num_complex::Complex;
use num_traits::Zero;

use super::best::Strongest;
use super::held::{Held, Part, wrapped};
use super::layout::MARGIN;
use super::peaks::Search;
use super::word::Word;
use crate::peaks::floor::{self, Level, SEGMENT};
use crate::peaks::judge::Patience;
use crate::peaks::lines::{Lines, SETTLED};
use crate::peaks::spectrum::{Reader, Spectrum};
use crate::scalar::{Scalar, num};

/// Lines this far into a band's margin are judged too, so that their skirts are not taken for lines.
/// The rest of the margin is for the bins that judging them reads.
const JUDGED_MARGIN: usize = MARGIN / 2;

impl<W: Word> Held<'_, W> {
    /// Whether a bin is within `reach` of those that are the band's own.
    #[inline(never)]
    fn is_near(&self, bin: isize, reach: usize) -> bool {
        let Part::Band(band) = self.part else { return true };
        wrapped(bin + reach as isize - band.start as isize, self.layout.padded)
            < self.layout.band_bins + 2 * reach
    }
}

impl<W: Word> Reader for &Held<'_, W> {
    type F = W::Scalar;
    type Error = Infallible;

    #[inline]
    fn bin(&mut self, bin: isize) -> Result<Complex<W::Scalar>, Infallible> {
        Ok(self.get(bin).map_or(Complex::zero(), W::complex))
    }

    #[inline]
    fn holds(&self, bin: isize) -> bool {
        self.power(bin) >= W::zeroed()
    }

    /// Bands overlap by a bin, so that rounding cannot leave a line to neither.
    #[inline]
    fn owns(&self, bin: isize) -> bool {
        self.is_near(bin, 1)
    }

    #[inline]
    fn may_reach(&mut self, bin: isize, _: W::Scalar) -> bool {
        self.is_near(bin, JUDGED_MARGIN)
    }

    #[inline]
    fn prepare(&mut self, _: usize, _: impl Iterator<Item = isize> + Clone) -> Result<(), Infallible> {
        Ok(())
    }

    #[inline(never)]
    fn level(&self, sample: usize) -> Option<Level> {
        let value = match (self.get(self.layout.comb.bin(sample) as isize), &self.part) {
            (None, Part::Band(band)) => *self.values.get(band.wing_place(self.layout, sample)?)?,
            (value, _) => value?,
        };
        Some(floor::level(W::fine_power(value)))
    }

    #[inline(never)]
    fn median(&mut self, samples: Range<usize>, step: usize) -> Level {
        let (mut levels, mut sample) = (heapless::Vec::<Level, { 2 * SEGMENT }>::new(), samples.start);
        let order = Some(self.layout.order).filter(|_| self.layout.is_whole() && self.layout.comb.shift == 0);
        while sample < samples.end {
            let at_hand = order.and_then(|order| self.values.get(order.place(sample).0));
            if let Some(level) =
                at_hand.map(|&value| floor::level(W::fine_power(value))).or_else(|| self.level(sample))
            {
                let _ = levels.push(level);
            }
            sample += step;
        }
        floor::median(&mut levels)
    }

    #[inline]
    fn to_level_units(&self, power: W::Scalar) -> W::Scalar {
        power
    }

    #[inline]
    fn to_spectrum_units(&self, power: W::Scalar) -> W::Scalar {
        power
    }
}

/// Adds the lines in what is `held` that may be among the peaks, and polishes them.
/// Says how many lines there then are. Of a band's, only the peaks and the mean are kept.
#[inline(never)]
pub(super) fn walk<F: Scalar, W: Word<Scalar = F>>(
    search: &mut Search<'_, F>,
    held: &Held<'_, W>,
    mut lines: Lines<'_, F>,
    medians: &mut [Level],
) -> usize {
    let (lobe, comb, standards) = (lines.lobe, held.layout.comb, &search.standards);
    for line in lines.all_mut() {
        line.flags =
            if held.owns(lobe.fold(line.bin).0) { line.flags & !SETTLED } else { line.flags | SETTLED };
    }
    medians.fill(floor::UNKNOWN);
    let mut spectrum = Spectrum { reader: held, lines, standards, comb, medians };
    let needed = |spectrum: &Spectrum<'_, &Held<'_, W>>| spectrum.lines.needed().max(standards.least_bin);
    let is_judged = |bin: isize| {
        held.is_near(bin, JUDGED_MARGIN)
            && standards.bars.is_near_band(lobe, bin, 3 * comb.segment_bins() as isize)
    };
    let (mut patience, mut last, mut least_gate) = (Patience::FULL, usize::MAX, F::zero());
    loop {
        let (least, room) = (needed(&spectrum).max(least_gate), search.keys.len());
        let mut strongest = Strongest::new(search.keys, held.values.len());
        held.scan(W::from_scalar(least), &mut |place, power| {
            let key = strongest.key(power, place);
            if let Some(bin) =
                held.bin_at(place).map(|bin| bin as isize).filter(|&bin| key < last && is_judged(bin))
                && !(patience.is_spent()
                    && (power.scalar() < spectrum.gate(bin) || spectrum.claimed(bin).is_some()))
            {
                strongest.offer(key);
            }
            W::from_scalar(least.max(strongest.threshold()))
        });
        last = strongest.worst;
        let weakest: F = strongest.threshold();
        let places = strongest.into_places();
        for &place in &*places {
            let (Some(bin), Some(&value)) = (held.bin_at(place), held.values.get(place)) else { continue };
            let (bin, power) = (bin as isize, W::power(value).scalar());
            if power < needed(&spectrum) || (patience.is_spent() && power < spectrum.gate(bin)) {
                continue;
            }
            let Ok(verdict) = spectrum.claimed(bin).map_or_else(|| spectrum.judge(bin), Ok);
            if patience.spend(verdict) {
                least_gate = num(f64::INFINITY);
                let mut bin = 0;
                while bin < (comb.samples << comb.shift) as isize {
                    if is_judged(bin) || is_judged(bin + SEGMENT as isize - 1) {
                        least_gate = least_gate.min(spectrum.gate(bin));
                    }
                    bin += SEGMENT as isize;
                }
            }
        }
        // The keys keep only the top bits of their powers.
        if places.len() < room || weakest * num(1.1) < needed(&spectrum).max(least_gate) {
            break;
        }
    }
    let Ok(()) = spectrum.polish();
    if !held.layout.is_whole() {
        spectrum.lines.keep_peaks();
    }
    spectrum.lines.all().len()
}
