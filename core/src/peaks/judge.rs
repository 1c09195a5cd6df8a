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
        // Most maxima fail here, which spares them a fit.
        let mut fit = None;
        if neighbourhood.is_in_phase(standards.steady, slack) {
            let alone = neighbourhood.fit(lobe);
            let allowed = standards.clean * alone.energy;
            let is_crowded = alone.error > allowed + slack && alone.inner_error <= allowed + 0.4 * slack;
            fit = Some(if is_crowded {
                self.fit_among_neighbours(neighbourhood, &alone, tolerance, standards, slack)?
            } else {
                alone
            });
        }
        let fit = fit.filter(|fit| fit.error <= standards.steady * fit.energy + slack);
        let clean = fit.is_some_and(|fit| fit.error <= standards.clean * fit.energy);
        if !(clean || audible) {
            return Ok(Verdict::Rejected);
        }
        let steady = fit.is_some();
        let sinusoid = fit.map_or_else(|| neighbourhood.crest(lobe), |fit| fit.sinusoid);
        let (height, (step_power, dither)) = (sinusoid.value.norm_sqr(), standards.quantisation);
        // The floor may be leakage, which a fit's error is free of.
        let is_undithered = noise < dither || fit.is_some_and(|fit| fit.error < 0.1 * dither);
        if height < standards.rounding || (height < step_power && is_undithered) {
            return Ok(Verdict::Rejected);
        }

        let wanted = standards.band.contains(&lobe.signed(sinusoid.position));
        let mut line = Line {
            sinusoid,
            size: libm::sqrt(height),
            error: fit.map_or(height, |fit| fit.error),
            noise,
            extent: [lobe.radius; 2],
            flags: if steady { Line::STEADY } else { 0 } | if wanted { Line::WANTED } else { 0 },
        };
        if !clean {
            let Some(higher) = self.noise_on_higher_side(bin, tolerance)? else {
                return Ok(Verdict::Rejected);
            };
            if height < standards.cautious_ratio * higher || !self.stands_apart(&line, higher)? {
                return Ok(Verdict::Rejected);
            }
            line.noise = noise.min(higher);
        }
        self.lines.insert(line);
        if steady {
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
    /// There is none for a bin that the mean's lobe covers.
    fn noise_on_higher_side(&mut self, bin: i64, tolerance: f64) -> Result<Option<f64>, Error> {
        let sides = self.floor.beside(self.segment_of(bin));
        let signed = self.lobe.signed(bin as f64) as i64;
        let inward = if signed > 0 { 0 } else { 1 };
        let segment = self.segment_of(bin);
        if segment != if signed > 0 { 0 } else { self.floor.comb.segments - 1 } {
            return Ok(Some(sides[0].max(sides[1])));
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
            if !self.has_valley(line, if side == 0 { -distance } else { distance }, noise)? {
                let stronger = &mut self.lines.all_mut()[index];
                // Weaker maxima on the way here, or a little beyond, would fare no better.
                // Those by a steady tone may be tones.
                if !stronger.is(Line::STEADY) {
                    stronger.extent[1 - side] = stronger.extent[1 - side].max(1.25 * distance);
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the median of the bins from `line`'s main lobe to `offset` away is low enough.
    fn has_valley(&mut self, line: &Line, offset: f64, noise: f64) -> Result<bool, Error> {
        let limit = (VALLEY_DEPTH * line.size * line.size).max(VALLEY_FLOOR * noise);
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
