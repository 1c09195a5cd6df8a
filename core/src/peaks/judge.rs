//! Decides whether a bin is the top of a new line.
//!
//! A *clean* line fits the window's main lobe too well to be noise, and that is proof enough.
//! Any other must stand over the noise on both sides, and be parted from stronger lines by a valley.

use super::fit::{Fit, Neighbourhood};
use super::lines::{Line, NARROW, NONE, STEADY, WANTED};
use super::spectrum::{Outcome, Reader, Spectrum, Spread};
use crate::scalar::{Scalar, num};

/// Leakage below this share of a bin is not worth subtracting.
pub(super) const NEGLIGIBLE: f64 = 1e-5;
/// Noise alone seldom leaves a fit's five bins an error of more than this many noise bins' power.
pub(crate) const NOISE_ERROR: f64 = 12.0;

/// What became of a bin.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    /// It is part of a steady line.
    Explained,
    /// It is a slope, a side lobe, rounding, or part of a line that is not steady.
    NoMaximum,
    /// It is noise, or part of a stronger line.
    Rejected,
    Accepted,
    Clean,
}

/// In a crowded spectrum the floor is made of tones, so at first bins below it are judged too.
/// That ends when enough have been judged with no clean line to show for them.
#[derive(Clone, Copy)]
pub(crate) struct Patience(i32);

impl Patience {
    pub const FULL: Self = Self(256);

    pub fn is_spent(self) -> bool {
        self.0 <= 0
    }

    /// Counts a verdict, and says whether it was the last straw.
    pub fn spend(&mut self, verdict: Verdict) -> bool {
        if self.is_spent() {
            return false;
        }
        self.0 -= match verdict {
            Verdict::Clean => self.0 - Self::FULL.0,
            Verdict::Explained => 0,
            Verdict::NoMaximum => 1,
            Verdict::Accepted => Self::FULL.0 / 8,
            Verdict::Rejected => Self::FULL.0 / 4,
        };
        self.is_spent()
    }
}

impl<F: Scalar, R: Reader<F = F>> Spectrum<'_, R> {
    /// The verdict on a bin that a line claims.
    #[inline]
    pub(crate) fn claimed(&self, bin: isize) -> Option<Verdict> {
        self.lines
            .claim(bin)
            .map(|line| if line.is(STEADY) { Verdict::Explained } else { Verdict::NoMaximum })
    }

    /// The power that a bin needs to be worth judging, once patience is spent.
    pub(crate) fn gate(&mut self, bin: isize) -> F {
        // The rules ask more of a line than this, which leaves room for a cheaper floor on a small core.
        self.noise_around(bin, F::IS_NARROW && self.standards.bars.is_noise_smooth)
            * self.standards.bars.ratio
            * self.lines.lobe.least_bin_share
    }

    /// Judges a bin that no line claims, and adds the line that it shows, if any.
    pub(crate) fn judge(&mut self, bin: isize) -> Outcome<R, Verdict> {
        let (lobe, standards, noise) = (self.lines.lobe, self.standards, self.noise_around(bin, false));
        let bars = standards.bars;
        let raw = self.raw(bin)?.norm_sqr();
        let tolerance = (raw * num(NEGLIGIBLE * NEGLIGIBLE)).max(noise * num(1e-4)).sqrt();
        let nearby = self.tolerance_near(bin, tolerance);
        let Some((bin, power)) = self.summit(bin, nearby)? else { return Ok(Verdict::NoMaximum) };
        let audible = power >= bars.ratio * noise * lobe.scallop.squared();
        let slack = if audible { noise * num(NOISE_ERROR) } else { F::zero() };

        let (mut neighbourhood, _) = self.neighbourhood(bin, nearby, NONE)?;
        let is_mirrored = neighbourhood.meets_its_image(lobe);
        let mut line = Line::new(&neighbourhood.crest(lobe), 0, lobe.radius);
        let (mut clean, mut is_tone_shaped) = (false, false);
        if is_mirrored || neighbourhood.is_in_phase(bars.narrow, slack) {
            let (fit, is_sure) = self.best_fit(&mut neighbourhood, tolerance, slack)?;
            // Mirrored bins are fewer than they look, and easier to fit.
            let strictness = if is_mirrored { num(0.01) } else { F::one() };
            clean = is_sure && fit.error <= strictness * bars.clean * fit.energy;
            is_tone_shaped = fit.error <= bars.narrow * fit.energy;
            if fit.error <= bars.steady * fit.energy + slack {
                line.set(&fit.sinusoid);
                (line.flags, line.error) = (STEADY | NARROW, fit.error);
            } else if fit.error <= bars.narrow * fit.energy + slack {
                line.flags = NARROW;
            }
        }
        // Beside its own image, a tone's fit can be far larger than anything in the bins.
        let height = line.size.squared().min(power / lobe.least_bin_share);
        // The floor may be leakage, which a fit's error is free of.
        let is_undithered =
            noise < standards.dither || (line.is(STEADY) && line.error < standards.dither * num(0.1));
        let (signed, offset, _) = lobe.signed(line.bin, line.offset);
        if !(clean || audible)
            || height < standards.rounding
            || (height < standards.step_power && is_undithered)
            || (F::whole(signed) + offset).abs() < F::whole(lobe.pitch << u8::from(!audible))
        {
            // The noise under a side lobe is no sign that the tones have run out.
            return Ok(if power < raw * num(0.01) { Verdict::NoMaximum } else { Verdict::Rejected });
        }

        line.noise = noise;
        if !line.is(STEADY) {
            line.error = height;
        }
        if bars.wants(signed, offset) && self.reader.owns(bin) {
            line.flags |= WANTED;
        }
        if !clean {
            let higher = self.noise_on_higher_side(bin, tolerance, is_tone_shaped)?;
            if height < bars.cautious_ratio * higher || !self.stands_apart(&mut line, higher)? {
                return Ok(Verdict::Rejected);
            }
            line.noise = noise.min(higher);
        }
        self.lines.insert(&line);
        if line.is(STEADY) {
            self.refit_neighbours(&line)?;
        }
        Ok(if clean { Verdict::Clean } else { Verdict::Accepted })
    }

    /// The maximum of the residue at `bin` and its power, if there is one. Where leakage may have
    /// hidden the true maximum from the search, it may be the next bin.
    fn summit(&mut self, bin: isize, tolerance: F) -> Outcome<R, Option<(isize, F)>> {
        let (power, leak) = self.residue_less(bin, tolerance, None)?;
        if power < leak.doubt.squared().max(self.standards.rounding * self.lines.lobe.scallop.squared()) {
            return Ok(None);
        }
        for side in [-1, 1] {
            let beside = self.residue(bin + side, tolerance)?;
            if beside > power {
                let top = self.fold(bin + side);
                let found = leak.bound.squared() > power * num(0.01)
                    && self.residue(bin + 2 * side, tolerance)? <= beside
                    && self.lines.claim(top).is_none();
                return Ok(found.then_some((top, beside)));
            }
        }
        Ok(Some((bin, power)))
    }

    /// A fit, and whether a small error proves it a tone. If need be, the steady tones that are close on
    /// either side, and not yet accepted, are first taken out of `neighbourhood`.
    fn best_fit(
        &mut self,
        neighbourhood: &mut Neighbourhood<F>,
        tolerance: F,
        slack: F,
    ) -> Outcome<R, (Fit<F>, bool)> {
        let (lobe, clean) = (self.lines.lobe, self.standards.bars.clean);
        let alone = neighbourhood.fit(lobe);
        let (allowed, inner_slack) = (clean * alone.energy, slack * num(0.4));
        if alone.error <= allowed + slack || alone.inner_error > allowed + inner_slack {
            return Ok((alone, true));
        }
        let (own, mut is_sure) = (&alone.sinusoid, true);
        let size = own.value.norm_sqr().sqrt();
        for step in [-1, 1] {
            // The side lobes of a tone that starts or stops can pass for a row of tones. They are no larger
            // than the part of that tone that is not steady, and fall with distance.
            for (_, line, distance) in self.lines.side(own.bin, own.offset, step).take(16) {
                is_sure &= size * distance >= lobe.radius * num(3.0) * line.error.sqrt();
            }
            let bin_at = |radii: F| own.bin + (own.offset + radii * lobe.radius * F::whole(step)).nearest();
            let mut strongest = (F::zero(), bin_at(num(1.3)));
            for bin in Spread::bins(strongest.1, bin_at(num(2.1))) {
                let power = self.residue(bin, tolerance)?;
                strongest = if power > strongest.0 { (power, bin) } else { strongest };
            }
            let (mut beside, _) = self.neighbourhood(strongest.1, tolerance, NONE)?;
            beside.subtract(lobe, own);
            let other = beside.fit(lobe);
            if other.inner_error <= (clean + clean) * other.energy + inner_slack {
                neighbourhood.subtract(lobe, &other.sinusoid);
            }
        }
        Ok((neighbourhood.fit(lobe), is_sure))
    }
}
