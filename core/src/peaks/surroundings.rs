//! What a line that is not clean must show: noise well below it on both sides, and a valley between it
//! and each stronger line.

use super::floor;
use super::lines::{Line, MEAN, NARROW, SETTLED, STEADY};
use super::spectrum::{Leave, Outcome, Reader, STRETCH_BINS, Spectrum, Spread};
use crate::scalar::{Scalar, num};

/// A line is parted from another by a valley this far below it: 20 dB.
const VALLEY_DEPTH: f64 = 0.01;
/// The same for lines that are many lobes and over 5% apart, which is further than vibrato reaches: 14 dB.
const FAR_VALLEY_DEPTH: f64 = 0.04;
/// The same for two narrow lines, and the bins that are in neither's main lobe: 10 dB.
const NARROW_VALLEY_DEPTH: f64 = 0.1;
/// A valley that comes down to this many times the noise is deep enough for any line.
const VALLEY_FLOOR: f64 = 2.0;
/// A trend leaks this many main lobes' radii from zero frequency.
const TREND_REACH: f64 = 6.0;
/// Within that reach, only this share of what lies towards zero counts against a line shaped like a tone.
const TREND_SHARE: f64 = 0.5;

impl<F: Scalar, R: Reader<F = F>> Spectrum<'_, R> {
    /// The greater of the noise levels on the two sides, so that a slope or a filter's edge is no line.
    /// Next to zero frequency, where drift piles up, the inner side is the bins on the way there.
    /// It is infinite for a bin that the mean's lobe covers.
    pub(super) fn noise_on_higher_side(
        &mut self,
        bin: isize,
        tolerance: F,
        is_tone_shaped: bool,
    ) -> Outcome<R, F> {
        let radius = self.lines.lobe.radius;
        let signed = self.lines.lobe.signed(bin, F::zero()).0;
        let (outward, innermost) = if signed > 0 { (1, 0) } else { (-1, self.comb.segments - 1) };
        let outer = self.noise_beside(bin, outward);
        if self.segment_of(bin) != innermost {
            return Ok(outer.max(self.noise_beside(bin, -outward)));
        }
        let is_by_trend = is_tone_shaped && F::whole(signed.abs()) < radius * num(TREND_REACH);
        let inner_end = signed.abs() - (radius - num(0.499)).nearest();
        if inner_end < 1 {
            return Ok(num(f64::INFINITY));
        }
        let levels = &mut heapless::Vec::<_, STRETCH_BINS>::new();
        self.stretch(Spread::bins(outward, outward * inner_end), tolerance, Leave::Claimed, levels)?;
        let inner = self.mean_for(floor::median(levels));
        Ok(if is_by_trend { inner * num(TREND_SHARE) } else { inner }.max(outer))
    }

    /// Whether a valley parts `line` from the nearest accepted line on each side. Those more than two
    /// segments away need none: their skirts would show in the floor.
    pub(super) fn stands_apart(&mut self, line: &mut Line<F>, noise: F) -> Outcome<R, bool> {
        let lobe = self.lines.lobe;
        let reach = F::whole(2 * self.comb.segment_bins() as isize);
        let far =
            (F::whole(lobe.signed(line.bin, line.offset).0.abs()) * num(0.05)).max(lobe.radius * num(8.0));
        let mut step = -1;
        while step <= 1 {
            let mut side = self.lines.side(line.bin, line.offset, step);
            let nearest =
                side.find(|(_, other, _)| !other.is(MEAN)).filter(|&(_, _, distance)| distance < reach);
            if let Some((index, &other, distance)) = nearest {
                let (depth, spared) = match line.is(NARROW) && other.is(NARROW) {
                    true => (num(NARROW_VALLEY_DEPTH), lobe.radius - num(0.5)),
                    false if distance > far => (num(FAR_VALLEY_DEPTH), F::zero()),
                    false => (num::<F>(VALLEY_DEPTH), F::zero()),
                };
                // Where the spectrum is searched a stretch at a time, the weaker may have come first.
                let outdoes = other.is(SETTLED) && !other.is(STEADY) && other.size < line.size;
                let weaker = if outdoes { other.size } else { line.size };
                let limit = (depth * weaker.squared()).max(noise * num(VALLEY_FLOOR));
                if !self.has_valley(line, step, distance - spared.min(distance * num(0.5)), limit)? {
                    if outdoes {
                        self.lines.retain(&mut |place, _| place != index);
                        continue;
                    }
                    // Weaker maxima on the way here, or a little beyond, would fare no better.
                    // Those by a narrow line may be tones.
                    if let Some(stronger) =
                        self.lines.all_mut().get_mut(index).filter(|line| !line.is(NARROW))
                    {
                        let extent = &mut stronger.extent[usize::from(step < 0)];
                        *extent = extent.max(distance * num(1.25));
                    }
                    return Ok(false);
                }
            }
            step += 2;
        }
        Ok(true)
    }

    /// Whether the median of the bins from `line`'s main lobe to `distance` away is within `limit`.
    fn has_valley(&mut self, line: &Line<F>, step: isize, distance: F, limit: F) -> Outcome<R, bool> {
        let bin_at = |distance: F| line.bin + (line.offset + distance * F::whole(step)).nearest();
        let (first, last) = (bin_at((self.lines.lobe.radius - num(0.5)).min(distance)), bin_at(distance));
        // Low bins count for the valley, and the others against it.
        let (highest, mut votes) = (self.level(limit), 0);
        let mut vote = |level| votes += if level <= highest { 1 } else { -1 };
        let shift = self.comb.shift;
        if (last - first).unsigned_abs() > (2 * STRETCH_BINS) << shift {
            let samples = self.comb.samples as isize;
            for sample in first.min(last) >> shift..first.max(last) >> shift {
                let sample = sample
                    + if sample < 0 {
                        samples
                    } else if sample >= samples {
                        -samples
                    } else {
                        0
                    };
                self.reader.level(sample as usize).map(&mut vote);
            }
        } else {
            let tolerance = limit.sqrt() * num(0.1);
            let tolerance = self.tolerance_near(first, tolerance).min(self.tolerance_near(last, tolerance));
            let (own, levels) = (line.sinusoid(), &mut heapless::Vec::<_, STRETCH_BINS>::new());
            let leave = if line.is(STEADY) { Leave::Tone(&own) } else { Leave::Nothing };
            self.stretch(Spread::bins(first, last), tolerance, leave, levels)?;
            levels.iter().copied().for_each(vote);
        }
        Ok(votes >= 0)
    }
}
