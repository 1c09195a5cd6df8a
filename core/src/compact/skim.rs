//! A shortcut for the lone, steady tones that most signals are made of. It lists the strongest maxima of
//! what a pass has left in memory. Whatever is in any doubt, it leaves to the rules.

use num_complex::Complex;

use super::best::Strongest;
use super::held::{Held, Part};
use super::lone::Examiner;
use super::peaks::Search;
use super::sweep::{DONE, mark, power_per_energy};
use super::word::Word;
use crate::peaks::Sinusoid;
use crate::peaks::floor::{self, SEGMENT};
use crate::peaks::lines::{Line, Lines, WANTED};
use crate::scalar::{Scalar, num};

/// Maxima of less than this many times the noise are not listed.
const FAINT: f64 = 12.0;
/// Nearer than this to zero or Nyquist, a tone meets the mean or its own image.
pub(super) const EDGE: isize = 5;
/// Within this many bins, a weaker line may leak more than is harmless.
pub(super) const CLOSE: isize = 9;

/// What the list of maxima rests on.
pub(super) struct Skim<F> {
    /// The mean power of a noise bin, roughly.
    pub noise: F,
    /// The summed power of the bins.
    pub energy: F,
    /// The bins that reach this power were looked at.
    least: F,
    /// The greatest power among them that is not explained.
    doubt: F,
    /// The search's keys end with this many bins, by falling power.
    count: usize,
}

impl<F: Scalar> Skim<F> {
    /// Lists the maxima of at least the `needed` power, and marks as done the buckets in which each could be told.
    #[inline(never)]
    pub fn new<W: Word<Scalar = F>>(
        search: &mut Search<'_, F>,
        held: &Held<'_, W>,
        energies: &mut [W],
        needed: F,
    ) -> Self {
        let (lobe, bars) = (&search.prepared.lobe, &search.prepared.bars);
        let level = |tenths: usize| {
            held.values
                .get(held.values.len() * (tenths + 1) / 10)
                .map_or(0, |&value| floor::level(W::power(value).scalar()))
        };
        let noise: F = floor::mean_for(floor::median(&mut core::array::from_fn::<_, 9, _>(level)));
        let least = (noise * num(FAINT)).max(needed);

        let kept = if let Part::Rows(kept) = held.part { kept } else { &[] };
        // A bucket that was done with is held only as a neighbour, and stays done.
        mark(energies, kept, |energy| if energy < W::zeroed() { energy } else { W::zeroed() });
        let (mut maxima, mut near_mean) = (Strongest::new(search.keys, held.values.len()), F::zero());
        let threshold = W::from_scalar(least);
        let energy = held.scan(threshold, &mut |place, power| {
            let Some(bin) = held.bin_at(place).map(|bin| bin as isize) else { return threshold };
            let from_zero = bin.min(lobe.period - bin);
            if from_zero < EDGE {
                // A line beside the mean may have its top in a bin that the mean's lobe covers.
                near_mean = if from_zero > 1 { near_mean.max(power.scalar() * num(4.0)) } else { near_mean };
            } else if let below = held.power(bin - 1)
                && below < power
                && let above = held.power(bin + 1)
                && above <= power
            {
                if below < W::zeroed() || above < W::zeroed() {
                    let place = place.checked_rem(kept.len()).and_then(|lane| kept.get(lane));
                    if let Some(energy) = place
                        .and_then(|&place| energies.get_mut(place))
                        .filter(|energy| **energy >= W::zeroed())
                    {
                        *energy = W::from_scalar(
                            energy.scalar().max(power.scalar() / power_per_energy::<W>(held.layout)),
                        );
                    }
                } else if bars.is_near_band(lobe, bin, 3 * SEGMENT as isize) {
                    maxima.offer(maxima.key(power, place));
                }
            }
            threshold
        });
        mark(energies, kept, |energy| if energy > W::zeroed() { energy } else { W::constant(DONE) });
        let doubt = maxima.threshold::<F>().max(near_mean);
        let places = maxima.into_places();
        places.iter_mut().for_each(|place| *place = held.bin_at(*place).unwrap_or(0));
        Self { noise, energy: energy.scalar(), least, doubt, count: places.len() }
    }

    /// Adds a line for each maximum that may be a peak: a steady one, or else a guess at its size.
    #[inline(never)]
    pub fn settle<W: Word<Scalar = F>>(
        &self,
        search: &mut Search<'_, F>,
        held: &Held<'_, W>,
        energies: &[W],
        lines: &mut Lines<'_, F>,
    ) {
        let (lobe, mut doubt) = (lines.lobe, self.doubt);
        let maxima = search.keys.get(search.keys.len() - self.count..).unwrap_or_default();
        let kth_power =
            maxima.get(held.layout.k - 1).map_or(F::zero(), |&bin| held.power(bin as isize).scalar());
        let target =
            (kth_power * lobe.least_bin_share * num(0.5)).max(self.least).max(search.standards.least_bin);
        let mut examiner = Examiner::new(held, energies, &search.standards, target, self.least);
        for &bin in maxima {
            let (power, bin) = (held.power(bin as isize).scalar(), bin as isize);
            // An earlier pass may have held the same rows.
            if lines.all().iter().any(|line| (line.bin - bin).abs() <= 1) {
                continue;
            }
            if power < search.needed(lines) || lines.is_nearly_full() {
                doubt = doubt.max(power);
                break;
            }
            let is_crowded = self.count == search.keys.len()
                || maxima.iter().any(|&other| (2..=CLOSE).contains(&(other as isize - bin).abs()));
            let mut line = examiner.lone_line(lines, bin, is_crowded).unwrap_or_else(|| {
                doubt = doubt.max(power);
                Line::new(
                    &Sinusoid { bin, offset: F::zero(), value: Complex::new(power.sqrt(), F::zero()) },
                    0,
                    F::zero(),
                )
            });
            let (signed, offset, _) = lobe.signed(line.bin, line.offset);
            if search.prepared.bars.wants(signed, offset) {
                line.flags |= WANTED;
            }
            lines.insert(&line);
        }
        search.vague = search.vague.max(examiner.hidden);
        // Under any other lobe, the skirts of lines that were passed over may hide anything.
        let doubt = if lobe.is_plain_hann { doubt } else { num(f64::INFINITY) };
        if doubt < search.needed(lines) || held.layout.is_whole() {
            search.vague = search.vague.max(doubt);
            return;
        }
        // Each band is told of the power in it that no steady line explains.
        let threshold = W::from_scalar(self.least);
        held.scan(threshold, &mut |place, power| {
            if let Some(bin) = held.bin_at(place).filter(|&bin| lines.claim(bin as isize).is_none()) {
                let band = bin.saturating_sub(1).checked_div(held.layout.band_bins);
                let doubt = band.and_then(|band| search.doubts.get_mut(band)).unwrap_or(&mut search.vague);
                *doubt = doubt.max(power.scalar());
            }
            threshold
        });
    }
}
