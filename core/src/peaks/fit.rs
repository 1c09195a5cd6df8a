//! Fits one steady tone to a few bins, by least squares.

use num_complex::Complex;
use num_traits::Zero;

use super::lobe::Lobe;
use crate::scalar::{Scalar, num};

/// Five bins a pitch apart, with phases that refer to the signal's centre.
#[derive(Clone, Copy)]
pub(crate) struct Neighbourhood<F> {
    pub centre: isize,
    pub bins: [Complex<F>; 5],
}

/// A steady tone.
#[derive(Clone, Copy)]
pub(crate) struct Sinusoid<F> {
    /// Its frequency is `offset` past this bin.
    pub bin: isize,
    pub offset: F,
    /// What a bin at just that frequency would hold.
    pub value: Complex<F>,
}

/// A real tone's mirror image is left out where it is weaker than this, beside the tone's own lobe.
const FAINT_IMAGE: f64 = 1e-6;

/// Multiplies the real parts, and apart from them the imaginary parts.
#[inline(always)]
fn by_parts<F: Scalar>(a: Complex<F>, b: Complex<F>) -> Complex<F> {
    Complex::new(a.re * b.re, a.im * b.im)
}

impl<F: Scalar> Sinusoid<F> {
    /// What the tone puts in `bin`. Its mirror image is left out if it puts under the share `faint` of it there.
    #[inline]
    pub fn at(&self, lobe: &Lobe<F>, bin: isize, faint: F) -> Complex<F> {
        by_parts(self.value, template(lobe, bin, self.bin, self.offset, faint))
    }
}

/// The responses at `bin` to the real and the imaginary part of the value of a tone `offset` past `own`.
/// They differ for a real tone, whose mirror image has the conjugate value.
#[inline]
fn template<F: Scalar>(lobe: &Lobe<F>, bin: isize, own: isize, offset: F, faint: F) -> Complex<F> {
    let direct = lobe.shape(bin - own, offset);
    let envelope = |bins: isize| lobe.envelope(F::whole(bins));
    if lobe.real
        && let image = envelope(lobe.short_way(bin + own))
        && image > faint
        && image > envelope((bin - own).abs()) * num(FAINT_IMAGE)
    {
        let image = lobe.shape(bin + own, -offset);
        Complex::new(direct + image, direct - image)
    } else {
        Complex::new(direct, direct)
    }
}

/// A sinusoid, and how well it explains a neighbourhood.
#[derive(Clone, Copy)]
pub(crate) struct Fit<F> {
    pub sinusoid: Sinusoid<F>,
    /// The power in the five bins.
    pub energy: F,
    /// The power left unexplained in the middle three bins.
    pub inner_error: F,
    /// The power left unexplained in all five.
    pub error: F,
}

impl<F: Scalar> Neighbourhood<F> {
    #[inline(always)]
    pub fn bin(&self, lobe: &Lobe<F>, index: usize) -> isize {
        self.centre + (index as isize - 2) * lobe.pitch
    }

    #[inline(always)]
    pub fn subtract(&mut self, lobe: &Lobe<F>, sinusoid: &Sinusoid<F>) {
        self.subtract_roughly(lobe, sinusoid, F::zero());
    }

    /// See [`Sinusoid::at`].
    pub fn subtract_roughly(&mut self, lobe: &Lobe<F>, sinusoid: &Sinusoid<F>, faint: F) {
        let mut bin = self.bin(lobe, 0);
        for value in &mut self.bins {
            *value -= sinusoid.at(lobe, bin, faint);
            bin += lobe.pitch;
        }
    }

    /// A main lobe has one phase, so what is out of phase is error, whatever the fit.
    /// Says whether that is near or below this `share` of the power, plus `slack`.
    pub fn is_in_phase(&self, share: F, slack: F) -> bool {
        let [_, below, middle, above, _] = self.bins;
        let power = middle.norm_sqr();
        let astray = |bin: Complex<F>| ((bin * middle.conj()).im / power).squared();
        astray(below) + astray(above) <= share + share + slack / power
    }

    /// Fits the middle three bins, which other lines disturb least.
    pub fn fit(&self, lobe: &Lobe<F>) -> Fit<F> {
        let [_, below, middle, above, _] = self.bins;
        let along = |value: Complex<F>| (value * middle.conj()).re;
        let asymmetry = along(above - below) / along(below + middle + middle + above);
        let mut best = self.solve(lobe, lobe.slope * asymmetry, false);
        if self.meets_its_image(lobe) {
            // The bins there are symmetric, which the steps alone cannot leave.
            for offset in [num(-0.2), num(-0.6)] {
                let fit = self.solve(lobe, offset, false);
                if fit.error + fit.error < best.error {
                    best = fit;
                }
            }
        }
        best
    }

    /// Whether a real tone here overlaps its mirror image about the Nyquist frequency.
    pub fn meets_its_image(&self, lobe: &Lobe<F>) -> bool {
        lobe.real && 2 * (self.centre + lobe.pitch) >= lobe.period
    }

    /// Fits all five bins, allowing for the correlation of their noise: the best estimate in noise alone.
    pub fn fit_in_noise(&self, lobe: &Lobe<F>, offset: F) -> Fit<F> {
        self.solve(lobe, offset, true)
    }

    /// The top of the spectrum between the bins, whatever its shape: the reading for a line that is not steady.
    pub fn crest(&self, lobe: &Lobe<F>) -> Sinusoid<F> {
        // The spectrum at each third of a pitch.
        let mut values = [self.bins[2]; 5];
        for (thirds, weights) in (1..3).zip(&lobe.noise.between) {
            let (mut below, mut above) = (Complex::zero(), Complex::zero());
            for (index, &weight) in weights.iter().enumerate() {
                above += self.bins[index].scale(weight);
                below += self.bins[4 - index].scale(weight);
            }
            (values[2 - thirds], values[2 + thirds]) = (below, above);
        }
        let power = |index: usize| values[index].norm_sqr();
        let top = if power(2) >= power(1) { 2 } else { 1 };
        let top = if power(3) >= power(top) { 3 } else { top };
        // A parabola through the highest three.
        let (below, middle, above) = (values[top - 1], values[top], values[top + 1]);
        let (low, high) = (below.norm_sqr().sqrt(), above.norm_sqr().sqrt());
        let bend = middle.norm_sqr().sqrt() * num(4.0) - (low + high) * num(2.0);
        let step = if bend > F::zero() { ((high - low) / bend).within(F::one()) } else { F::zero() };
        let change = above - below + (above + below - middle - middle).scale(step);
        let offset = (F::whole(top as isize - 2) + step) * F::whole(lobe.pitch) * num(1.0 / 3.0);
        self.capped(lobe, offset, middle + change.scale(step * num(0.5)), num(1.05))
    }

    /// A sinusoid, held to `margin` times the largest steady tone that the middle bin allows.
    fn capped(&self, lobe: &Lobe<F>, offset: F, value: Complex<F>, margin: F) -> Sinusoid<F> {
        let share = (self.bins[2].norm_sqr() / value.norm_sqr()).sqrt() * margin / lobe.scallop;
        Sinusoid { bin: self.centre, offset, value: value.scale(share.min(F::one())) }
    }

    /// Gauss–Newton steps in the offset. For each offset the value is a linear fit, part by part.
    fn solve(&self, lobe: &Lobe<F>, start: F, in_noise: bool) -> Fit<F> {
        let nudge: F = num(if F::IS_NARROW { 1.0 / 1024.0 } else { 1.0 / 16384.0 });
        let reach = F::whole(lobe.pitch) * num(0.9);
        let mut data = self.bins;
        if in_noise {
            lobe.noise.whiten(&mut data);
        } else {
            (data[0], data[4]) = (Complex::zero(), Complex::zero());
        }
        let total = |parts: Complex<F>| parts.re + parts.im;
        let energy = total(dot(&data, &data));

        let (mut offset, mut value) = (start.within(reach), Complex::zero());
        for _ in 0..6 {
            let here = self.templates(lobe, offset, in_noise);
            let mut slope = self.templates(lobe, offset + nudge, in_noise);
            slope.iter_mut().zip(&here).for_each(|(slope, here)| *slope = (*slope - here).unscale(nudge));
            let (norm, overlap, steepness) = (dot(&here, &here), dot(&slope, &here), dot(&slope, &slope));
            let (matched, pulled) = (dot(&here, &data), dot(&slope, &data));
            let size = project(matched, norm);
            let pull = total(by_parts(size, pulled - by_parts(size, overlap)));
            let stiffness =
                total(by_parts(by_parts(size, size), steepness - by_parts(overlap, project(overlap, norm))));
            let step = if stiffness > F::zero() {
                (offset + pull / stiffness).within(reach) - offset
            } else {
                F::zero()
            };
            offset += step;
            value = project(
                matched + pulled.scale(step),
                norm + (overlap + overlap + steepness.scale(step)).scale(step),
            );
            // What is left after a step is about its square, which must not show beside the noise.
            let misfit = F::one() - (total(by_parts(size, matched)) + pull * step) / energy;
            if step * step < misfit.max(num(2.5e-13)).sqrt() * num(0.02) {
                break;
            }
        }
        // Beside its own image a tone's size is barely determined.
        let margin = if self.meets_its_image(lobe) { num(3.0) } else { num(1.25) };
        let sinusoid = self.capped(lobe, offset, value, margin);
        let mut rest = *self;
        rest.subtract(lobe, &sinusoid);
        let error = total(dot(&rest.bins, &rest.bins));
        (rest.bins[0], rest.bins[4]) = (Complex::zero(), Complex::zero());
        let inner_error = total(dot(&rest.bins, &rest.bins));
        Fit { sinusoid, energy: total(dot(&self.bins, &self.bins)), inner_error, error }
    }

    /// [`template`] at each bin that a fit uses.
    fn templates(&self, lobe: &Lobe<F>, offset: F, in_noise: bool) -> [Complex<F>; 5] {
        let mut templates = [Complex::zero(); 5];
        for (index, entry) in templates.iter_mut().enumerate() {
            if in_noise || (1..4).contains(&index) {
                *entry = template(lobe, self.bin(lobe, index), self.centre, offset, F::zero());
            }
        }
        if in_noise {
            lobe.noise.whiten(&mut templates);
        }
        templates
    }
}

/// The dot product of the real parts, and that of the imaginary parts.
#[cfg_attr(target_os = "none", inline(never))]
fn dot<F: Scalar>(a: &[Complex<F>; 5], b: &[Complex<F>; 5]) -> Complex<F> {
    a.iter().zip(b).fold(Complex::zero(), |sum, (&a, &b)| sum + by_parts(a, b))
}

/// How much of a template is in some values. At the Nyquist frequency one part of it vanishes, and gives 0.
#[cfg_attr(target_os = "none", inline(never))]
fn project<F: Scalar>(matched: Complex<F>, norm: Complex<F>) -> Complex<F> {
    let part = |matched: F, norm: F| if norm > num(1e-3) { matched / norm } else { F::zero() };
    Complex::new(part(matched.re, norm.re), part(matched.im, norm.im))
}
