//! Decides whether a bin is the top of a new line.
//!
//! A *clean* line fits the window's main lobe too well to be noise, and that is proof enough.
//! Any other must stand over the noise on both sides, and be parted from stronger lines by a valley.

use super::fit::{Fit, Neighbourhood};
use super::lines::Line;
use super::spectrum::{Spectrum, spread};
use super::standards::Standards;
use crate::trig::nearest;
use crate::{Error, Real};

/// Leakage below this share of a bin is not worth subtracting.
pub(super) const NEGLIGIBLE: f64 = 1e-5;
/// Noise alone seldom leaves a fit's five bins an error of more than this many noise bins' power.
pub(super) const NOISE_ERROR: f64 = 12.0;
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
        let height = sinusoid.value.norm_sqr().min(power / lobe.least_bin_power(1.0));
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
            (standards.wants(frequency), Line::WANTED),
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
            for bin in spread(first as i64, last as i64) {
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
}
