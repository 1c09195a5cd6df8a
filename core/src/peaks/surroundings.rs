//! What a line that is not clean must show: noise well below it on both sides, and a valley between it
//! and each stronger line.

use super::floor::{self, Level};
use super::lines::Line;
use super::spectrum::{STRETCH_BINS, Spectrum, spread};
use crate::trig::nearest;
use crate::{Error, Real};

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

impl<T: Real> Spectrum<'_, T> {
    /// The greater of the noise levels on the two sides, so that a slope or a filter's edge is no line.
    /// Next to zero frequency, where drift piles up, the inner side is the bins on the way there.
    /// There is none for a bin that the mean's lobe covers. A tone's own shape tells it from a trend.
    pub fn noise_on_higher_side(
        &mut self,
        bin: i64,
        tolerance: f64,
        is_tone_shaped: bool,
    ) -> Result<Option<f64>, Error> {
        let segment = self.segment_of(bin);
        let sides = self.floor.beside(segment);
        let signed = self.lobe.signed(bin as f64) as i64;
        let inward = if signed > 0 { 0 } else { 1 };
        if segment != if signed > 0 { 0 } else { self.floor.comb.segments - 1 } {
            return Ok(Some(sides[0].max(sides[1])));
        }
        if is_tone_shaped && (signed.abs() as f64) < TREND_REACH * self.lobe.radius {
            return Ok(Some(sides[1 - inward]));
        }
        let inner_end = signed.abs() - self.lobe.radius as i64;
        if inner_end < 1 {
            return Ok(None);
        }
        let bins = spread(signed.signum(), signed.signum() * inner_end);
        self.prepare(STRETCH_BINS, bins.clone())?;
        let (mut levels, mut count): ([Level; STRETCH_BINS], usize) = ([0; STRETCH_BINS], 0);
        for bin in bins {
            let is_free = self.lines.claim(self.fold(bin).0 as f64).is_none_or(|line| line.is(Line::STEADY));
            if is_free {
                let power = self.residue(bin, tolerance)?.0;
                levels[count] = self.floor.level(power);
                count += 1;
            }
        }
        let inner = if count > 0 { self.floor.mean_for(floor::median(&levels[..count])) } else { 0.0 };
        Ok(Some(inner.max(sides[1 - inward])))
    }

    /// Whether a valley parts `line` from the nearest accepted line on each side. Those more than two
    /// segments away need none: their skirts would show in the floor.
    pub fn stands_apart(&mut self, line: &Line, noise: f64) -> Result<bool, Error> {
        let reach = 2.0 * self.floor.comb.segment_bins() as f64;
        let nearest_lines = self.lines.sides(line.position()).map(|side| {
            side.take_while(|&(_, distance)| distance < reach)
                .find(|&(index, _)| !self.lines.all()[index].is(Line::MEAN))
        });
        for (side, nearest_line) in nearest_lines.into_iter().enumerate() {
            let Some((index, distance)) = nearest_line else { continue };
            let offset = if side == 0 { -distance } else { distance };
            let both_narrow = line.is(Line::NARROW) && self.lines.all()[index].is(Line::NARROW);
            let is_far =
                distance > (0.05 * self.lobe.signed(line.position()).abs()).max(8.0 * self.lobe.radius);
            let (depth, spared) = match (both_narrow, is_far) {
                (true, _) => (NARROW_VALLEY_DEPTH, self.lobe.radius - 0.5),
                (false, true) => (FAR_VALLEY_DEPTH, 0.0),
                (false, false) => (VALLEY_DEPTH, 0.0),
            };
            let limit = (depth * line.size * line.size).max(VALLEY_FLOOR * noise);
            if !self.has_valley(line, offset - spared.min(0.5 * distance).copysign(offset), limit)? {
                let stronger = &mut self.lines.all_mut()[index];
                // Weaker maxima on the way here, or a little beyond, would fare no better.
                // Those by a narrow line may be tones.
                if !stronger.is(Line::NARROW) {
                    stronger.extent[1 - side] = stronger.extent[1 - side].max(1.25 * distance);
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the median of the bins from `line`'s main lobe to `offset` away is within `limit`.
    fn has_valley(&mut self, line: &Line, offset: f64, limit: f64) -> Result<bool, Error> {
        let start = (self.lobe.radius - 0.5).min(offset.abs()).copysign(offset);
        let [first, last] = [start, offset].map(|offset| nearest(line.position() + offset) as i64);
        let (mut low, mut count) = (0, 0);
        if (last - first).unsigned_abs() as usize > 2 * STRETCH_BINS * self.floor.comb.stride {
            let limit = self.floor.level(limit);
            let levels = self.floor.levels_between(first.min(last)..first.max(last));
            count = levels.len();
            low = levels.filter(|&level| level <= limit).count();
        } else {
            let bins = spread(first, last);
            self.prepare(STRETCH_BINS, bins.clone())?;
            let tolerance = 0.1 * libm::sqrt(limit);
            let tolerance = self.tolerance_near(first, tolerance).min(self.tolerance_near(last, tolerance));
            for bin in bins {
                let power = if line.is(Line::STEADY) {
                    let leak = self.lines.leak(bin, tolerance, None).value + line.sinusoid.at(self.lobe, bin);
                    (self.centred(bin)? - leak).norm_sqr()
                } else {
                    self.residue(bin, tolerance)?.0
                };
                (low, count) = (low + usize::from(power <= limit), count + 1);
            }
        }
        Ok(2 * low >= count)
    }
}
