//! Decides whether a bin is the top of a new line.
//!
//! A *clean* line fits the window's main lobe too well to be noise, and that is proof enough.
//! Any other must stand over the noise on both sides, and be parted from stronger lines by a valley.

use core::ops::RangeInclusive;

use super::fit::{Fit, Neighbourhood};
use super::floor::{self, Level};
use super::lines::Line;
use super::spectrum::{Spectrum, spread};
use crate::trig::nearest;
use crate::{Error, Real};

/// Leakage below this share of a bin is not worth subtracting.
const NEGLIGIBLE: f64 = 1e-5;
/// A fit's error in five bins is below this many noise bins' power, 199 times in 200.
pub(super) const NOISE_ERROR: f64 = 12.0;
/// A line is parted from another by a valley this far below it: 20 dB.
const VALLEY_DEPTH: f64 = 0.01;
/// The same for lines that are many lobes and over 5% apart, which is further than vibrato reaches: 14 dB.
const FAR_VALLEY_DEPTH: f64 = 0.04;
/// The same for two narrow lines, and the bins that are in neither's main lobe: 10 dB.
const NARROW_VALLEY_DEPTH: f64 = 0.1;
/// A trend leaks this many main lobes' radii from zero frequency.
const TREND_REACH: f64 = 6.0;
/// Or by one that comes down to this many times the noise.
const VALLEY_FLOOR: f64 = 2.0;
/// How many bins are read to judge a stretch of the spectrum.
const STRETCH_BINS: usize = 15;

/// The bars that a line must clear. Powers are in the units of the spectrum.
pub(super) struct Standards {
    /// A peak's power over the noise, at least.
    pub ratio: f64,
    /// The same for a line that is not clean, raised to allow for the floor's own error.
    pub cautious_ratio: f64,
    /// The share of a clean line's power that its fit may leave.
    pub clean: f64,
    /// The same for a line that is steady enough to subtract.
    pub steady: f64,
    /// The same for a line that is about as narrow as a tone.
    pub narrow: f64,
    /// Less power than this may be floating-point rounding.
    pub rounding: f64,
    /// For integer samples: the power of a line that rounding could make, and the noise that would
    /// smooth such lines away.
    pub quantisation: (f64, f64),
    /// The wanted positions; those of a complex signal are signed.
    pub band: RangeInclusive<f64>,
}

/// What became of a bin.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    /// It is a slope, a side lobe or rounding.
    NoMaximum,
    /// It is noise, or part of a stronger line.
    Rejected,
    Accepted,
    Clean,
}

impl<T: Real> Spectrum<'_, T> {
    /// Judges a bin that no line claims, and adds the line that it shows, if any.
    pub fn judge(&mut self, bin: i64, standards: &Standards) -> Result<Verdict, Error> {
        let (lobe, noise) = (self.lobe, self.floor.around(self.segment_of(bin)));
        let tolerance = libm::sqrt((NEGLIGIBLE * NEGLIGIBLE * self.raw(bin)?.norm_sqr()).max(1e-4 * noise));
        let nearby = self.tolerance_near(bin, tolerance);
        let Some((bin, power)) = self.summit(bin, nearby, standards)? else { return Ok(Verdict::NoMaximum) };
        let audible = power >= standards.ratio * noise * lobe.scallop * lobe.scallop;
        let slack = if audible { NOISE_ERROR * noise } else { 0.0 };

        let (neighbourhood, _) = self.neighbourhood(bin, nearby, None)?;
        let (fit, is_sure) = self.best_fit(neighbourhood, tolerance, standards, slack)?;
        let within = |share: f64, slack: f64| fit.filter(|fit| fit.error <= share * fit.energy + slack);
        // Mirrored bins are fewer than they look, and easier to fit.
        let strictness = if neighbourhood.meets_its_image(lobe) { 0.01 } else { 1.0 };
        let clean = is_sure && within(strictness * standards.clean, 0.0).is_some();
        if !(clean || audible) {
            return Ok(Verdict::Rejected);
        }
        let (steady, narrow) = (within(standards.steady, slack), within(standards.narrow, slack).is_some());
        let sinusoid = steady.map_or_else(|| neighbourhood.crest(lobe), |fit| fit.sinusoid);
        // Beside its own image, a tone's fit can be far larger than anything in the bins.
        let height = sinusoid.value.norm_sqr().min(1.1 * power / (lobe.scallop * lobe.scallop));
        let (step_power, dither) = standards.quantisation;
        // The floor may be leakage, which a fit's error is free of.
        let is_undithered = noise < dither || steady.is_some_and(|fit| fit.error < 0.1 * dither);
        let frequency = lobe.signed(sinusoid.position);
        if height < standards.rounding
            || (height < step_power && is_undithered)
            || frequency.abs() < lobe.pitch as f64
        {
            return Ok(Verdict::Rejected);
        }

        let flags = [
            (steady.is_some(), Line::STEADY),
            (narrow, Line::NARROW),
            (standards.band.contains(&frequency), Line::WANTED),
        ];
        let mut line = Line {
            sinusoid,
            size: libm::sqrt(sinusoid.value.norm_sqr()),
            error: steady.map_or(height, |fit| fit.error),
            noise,
            extent: [lobe.radius; 2],
            flags: flags.iter().map(|&(is_set, flag)| u64::from(is_set) * flag).sum(),
        };
        if !clean {
            let is_tone_shaped = within(standards.narrow, 0.0).is_some();
            let Some(higher) = self.noise_on_higher_side(bin, tolerance, is_tone_shaped)? else {
                return Ok(Verdict::Rejected);
            };
            if height < standards.cautious_ratio * higher || !self.stands_apart(&line, higher)? {
                return Ok(Verdict::Rejected);
            }
            line.noise = noise.min(higher);
        }
        self.lines.insert(line);
        if steady.is_some() {
            self.refit_neighbours(&line)?;
        }
        Ok(if clean { Verdict::Clean } else { Verdict::Accepted })
    }

    /// The maximum of the residue at `bin` and its power, if there is one. Where leakage may have
    /// hidden the true maximum from the search, it may be the next bin.
    fn summit(
        &mut self,
        mut bin: i64,
        tolerance: f64,
        standards: &Standards,
    ) -> Result<Option<(i64, f64)>, Error> {
        let (mut power, leak) = self.residue(bin, tolerance)?;
        if power < (leak.doubt * leak.doubt).max(standards.rounding * self.lobe.scallop * self.lobe.scallop) {
            return Ok(None);
        }
        let may_climb = leak.bound * leak.bound > 0.01 * power;
        for side in [-1, 1] {
            let beside = self.residue(bin + side, tolerance)?.0;
            if beside > power {
                (bin, power) = (bin + side, beside);
                let found = may_climb
                    && self.residue(bin + side, tolerance)?.0 <= power
                    && self.lines.claim(self.fold(bin).0 as f64).is_none();
                return Ok(found.then_some((self.fold(bin).0 as i64, power)));
            }
        }
        Ok(Some((bin, power)))
    }

    /// A fit, unless the bins are plainly not one lobe, and whether a small error proves it a tone.
    fn best_fit(
        &mut self,
        neighbourhood: Neighbourhood,
        tolerance: f64,
        standards: &Standards,
        slack: f64,
    ) -> Result<(Option<Fit>, bool), Error> {
        if !(neighbourhood.is_in_phase(standards.narrow, slack) || neighbourhood.meets_its_image(self.lobe)) {
            return Ok((None, false));
        }
        let alone = neighbourhood.fit(self.lobe);
        let allowed = standards.clean * alone.energy;
        if alone.error <= allowed + slack || alone.inner_error > allowed + 0.4 * slack {
            return Ok((Some(alone), true));
        }
        // The side lobes of a tone that starts or stops can pass for a row of tones. They are no larger
        // than the part of that tone that is not steady, and fall with distance.
        let size = libm::sqrt(alone.sinusoid.value.norm_sqr());
        let may_be_side_lobe = self.lines.sides(alone.sinusoid.position).into_iter().any(|side| {
            side.take(16).any(|(index, distance)| {
                size * distance < 3.0 * self.lobe.radius * libm::sqrt(self.lines.all()[index].error)
            })
        });
        let fit = self.fit_among_neighbours(neighbourhood, &alone, tolerance, standards, slack)?;
        Ok((Some(fit), !may_be_side_lobe))
    }

    /// Fits again, without the steady tones that are close on either side and not yet accepted.
    fn fit_among_neighbours(
        &mut self,
        mut neighbourhood: Neighbourhood,
        alone: &Fit,
        tolerance: f64,
        standards: &Standards,
        slack: f64,
    ) -> Result<Fit, Error> {
        let lobe = self.lobe;
        for side in [-1.0, 1.0] {
            let [first, last] =
                [1.3, 2.1].map(|radii| nearest(alone.sinusoid.position + side * radii * lobe.radius));
            let mut strongest = (0.0, first as i64);
            for bin in spread(first as i64, last as i64, STRETCH_BINS as i64) {
                let power = self.residue(bin, tolerance)?.0;
                strongest = if power > strongest.0 { (power, bin) } else { strongest };
            }
            let (mut beside, _) = self.neighbourhood(strongest.1, tolerance, None)?;
            beside.subtract(lobe, &alone.sinusoid);
            let other = beside.fit(lobe);
            if other.inner_error <= 2.0 * standards.clean * other.energy + 0.4 * slack {
                neighbourhood.subtract(lobe, &other.sinusoid);
            }
        }
        Ok(neighbourhood.fit(lobe))
    }

    /// The greater of the noise levels on the two sides, so that a slope or a filter's edge is no line.
    /// Next to zero frequency, where drift piles up, the inner side is the bins on the way there.
    /// There is none for a bin that the mean's lobe covers. A tone's own shape tells it from a trend.
    fn noise_on_higher_side(
        &mut self,
        bin: i64,
        tolerance: f64,
        is_tone_shaped: bool,
    ) -> Result<Option<f64>, Error> {
        let sides = self.floor.beside(self.segment_of(bin));
        let signed = self.lobe.signed(bin as f64) as i64;
        let inward = if signed > 0 { 0 } else { 1 };
        let segment = self.segment_of(bin);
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
        let bins = spread(signed.signum(), signed.signum() * inner_end, STRETCH_BINS as i64);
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
    fn stands_apart(&mut self, line: &Line, noise: f64) -> Result<bool, Error> {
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
            let bins = spread(first, last, STRETCH_BINS as i64);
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

    /// The nearest steady lines were fitted with the new one's leakage in their bins.
    fn refit_neighbours(&mut self, new: &Line) -> Result<(), Error> {
        let others =
            self.lines.sides(new.position()).map(|mut side| side.find(|&(_, distance)| distance > 0.0));
        for (index, distance) in others.into_iter().flatten() {
            let other = self.lines.all()[index];
            let leak = new.size * self.lobe.envelope(distance - 2.0 * self.lobe.pitch as f64);
            if other.is(Line::STEADY) && leak > NEGLIGIBLE * other.size && leak * leak > 0.01 * other.error {
                self.refit(index, NEGLIGIBLE * new.size, false)?;
            }
        }
        Ok(())
    }
}
