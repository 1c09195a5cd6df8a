//! Fits one steady tone to a few bins, by least squares.

use num_complex::Complex;

use super::lobe::Lobe;

/// Five bins a pitch apart, with phases that refer to the signal's centre.
#[derive(Clone, Copy)]
pub(super) struct Neighbourhood {
    pub centre: i64,
    pub bins: [Complex<f64>; 5],
}

/// A steady tone.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Sinusoid {
    /// Its frequency in bins.
    pub position: f64,
    /// What a bin at just that frequency would hold.
    pub value: Complex<f64>,
}

/// A real tone's mirror image is left out where it is weaker than this, beside the tone's own lobe.
const FAINT_IMAGE: f64 = 1e-6;

impl Sinusoid {
    /// What the tone puts in `bin`.
    #[inline]
    pub fn at(&self, lobe: &Lobe, bin: i64) -> Complex<f64> {
        let (re, im) = templates(lobe, bin as f64, self.position);
        Complex::new(self.value.re * re, self.value.im * im)
    }
}

/// The responses at `bin` to the real and the imaginary part of a tone's value.
/// They differ for a real tone, whose mirror image has the conjugate value.
#[inline]
fn templates(lobe: &Lobe, bin: f64, position: f64) -> (f64, f64) {
    let direct = lobe.shape(bin - position);
    if lobe.real
        && lobe.envelope(lobe.distance(bin, -position)) > FAINT_IMAGE * lobe.envelope((bin - position).abs())
    {
        let image = lobe.shape(bin + position);
        (direct + image, direct - image)
    } else {
        (direct, direct)
    }
}

/// A sinusoid, and how well it explains a neighbourhood.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub sinusoid: Sinusoid,

    /// The power in the five bins.
    pub energy: f64,
    /// The power left unexplained in the middle three bins.
    pub inner_error: f64,
    /// The power left unexplained in all five.
    pub error: f64,
}

impl Neighbourhood {
    pub fn bin(&self, lobe: &Lobe, index: usize) -> i64 {
        self.centre + (index as i64 - 2) * lobe.pitch
    }

    pub fn subtract(&mut self, lobe: &Lobe, sinusoid: &Sinusoid) {
        for index in 0..5 {
            self.bins[index] -= sinusoid.at(lobe, self.bin(lobe, index));
        }
    }

    /// A main lobe has one phase, so what is out of phase is error, whatever the fit.
    /// Says whether that is near or below this `share` of the power, plus `slack`.
    pub fn is_in_phase(&self, share: f64, slack: f64) -> bool {
        let [_, below, middle, above, _] = self.bins.map(|bin| bin * self.bins[2].conj());
        below.im * below.im + above.im * above.im <= (2.0 * share * middle.re + slack) * middle.re
    }

    /// Fits the middle three bins, which other lines disturb least.
    pub fn fit(&self, lobe: &Lobe) -> Fit {
        let [_, below, middle, above, _] = self.bins.map(|bin| (bin * self.bins[2].conj()).re);
        let asymmetry = (above - below) / (below + 2.0 * middle + above);
        let offset = if asymmetry.is_finite() { lobe.slope * asymmetry } else { 0.0 };
        let from = |offset: f64| {
            self.judge(lobe, self.solve::<3>(lobe, self.centre as f64 + offset, |values| values))
        };
        let fit = from(offset);
        if !self.meets_its_image(lobe) {
            return fit;
        }
        // The bins there are symmetric, which the steps alone cannot leave.
        [-0.2, -0.6]
            .map(from)
            .into_iter()
            .fold(fit, |best, fit| if fit.error < 0.5 * best.error { fit } else { best })
    }

    /// Whether a real tone here overlaps its mirror image about the Nyquist frequency.
    pub fn meets_its_image(&self, lobe: &Lobe) -> bool {
        lobe.real && (self.centre + lobe.pitch) as f64 >= 0.5 * lobe.period
    }

    /// Fits all five bins, allowing for the correlation of their noise: the best estimate in noise alone.
    pub fn fit_in_noise(&self, lobe: &Lobe, position: f64) -> Fit {
        self.judge(lobe, self.solve::<5>(lobe, position, |values| lobe.whiten(values)))
    }

    /// The top of the spectrum between the bins, whatever its shape: the reading for a line that is not steady.
    pub fn crest(&self, lobe: &Lobe) -> Sinusoid {
        let [near, far] = &lobe.between;
        let weighed = |(weight, bin): (&f64, &Complex<f64>)| bin * weight;
        let above = |weights: &[f64; 5]| weights.iter().zip(&self.bins).map(weighed).sum();
        let below = |weights: &[f64; 5]| weights.iter().rev().zip(&self.bins).map(weighed).sum();
        let values: [Complex<f64>; 5] = [below(far), below(near), self.bins[2], above(near), above(far)];
        let sizes = values.map(|value| libm::sqrt(value.norm_sqr()));
        let top = (1..4).max_by_key(|&i| sizes[i].to_bits()).unwrap_or(2);
        // A parabola through the highest three.
        let bend = 2.0 * sizes[top] - sizes[top - 1] - sizes[top + 1];
        let step =
            if bend > 0.0 { (0.5 * (sizes[top + 1] - sizes[top - 1]) / bend).clamp(-1.0, 1.0) } else { 0.0 };
        let (slope, curve) =
            (values[top + 1] - values[top - 1], values[top + 1] + values[top - 1] - values[top] * 2.0);
        let position = self.centre as f64 + (top as f64 - 2.0 + step) * lobe.pitch as f64 / 3.0;
        self.capped(
            lobe,
            Sinusoid { position, value: values[top] + (slope + curve * step) * (0.5 * step) },
            1.05,
        )
    }

    /// Holds a sinusoid to `margin` times the largest steady tone that the middle bin allows.
    fn capped(&self, lobe: &Lobe, mut sinusoid: Sinusoid, margin: f64) -> Sinusoid {
        let most = (self.bins[2] * (margin / lobe.scallop)).norm_sqr();
        if sinusoid.value.norm_sqr() > most {
            sinusoid.value *= libm::sqrt(most / sinusoid.value.norm_sqr());
        }
        sinusoid
    }

    /// Gauss–Newton steps in the position. For each position the value is a linear fit.
    fn solve<const POINTS: usize>(
        &self,
        lobe: &Lobe,
        start: f64,
        whiten: impl Fn([f64; POINTS]) -> [f64; POINTS],
    ) -> Sinusoid {
        const NUDGE: f64 = 1.0 / 16384.0;
        let first = (5 - POINTS) / 2;
        let parts = |of: &dyn Fn(usize) -> (f64, f64)| {
            let values: [_; POINTS] = core::array::from_fn(|i| of(first + i));
            [whiten(values.map(|value| value.0)), whiten(values.map(|value| value.1))]
        };
        let templates_at = |position| parts(&|i| templates(lobe, self.bin(lobe, i) as f64, position));
        let data = parts(&|i| (self.bins[i].re, self.bins[i].im));
        let reach = 0.9 * lobe.pitch as f64;
        let within_reach =
            |position: f64| position.clamp(self.centre as f64 - reach, self.centre as f64 + reach);

        let mut position = within_reach(start);
        let mut value = [0.0; 2];
        let energy = dot(&data[0], &data[0]) + dot(&data[1], &data[1]);
        for _ in 0..6 {
            let (here, next) = (templates_at(position), templates_at(position + NUDGE));
            let slopes = [0, 1].map(|part| core::array::from_fn(|i| (next[part][i] - here[part][i]) / NUDGE));
            let (mut pull, mut stiffness, mut explained) = (0.0, 0.0, 0.0);
            for part in 0..2 {
                let (template, slope) = (&here[part], &slopes[part]);
                let size = project(&data[part], template);
                let overlap = dot(slope, template);
                explained += size * dot(template, &data[part]);
                pull += size * (dot(slope, &data[part]) - size * overlap);
                stiffness += size * size * (dot(slope, slope) - overlap * project(slope, template));
            }
            let step =
                if stiffness > 0.0 { within_reach(position + pull / stiffness) - position } else { 0.0 };
            position += step;
            value = [0, 1].map(|part| {
                project(&data[part], &core::array::from_fn(|i| here[part][i] + step * slopes[part][i]))
            });
            // What is left after a step is about its square, which must not show beside the noise.
            let misfit = 1.0 - (explained + pull * step) / energy;
            if step * step < (0.02 * libm::sqrt(misfit.max(0.0))).max(1e-8) {
                break;
            }
        }
        Sinusoid { position, value: Complex::new(value[0], value[1]) }
    }

    fn judge(&self, lobe: &Lobe, sinusoid: Sinusoid) -> Fit {
        // Beside its own image a tone's size is barely determined.
        let sinusoid = self.capped(lobe, sinusoid, if self.meets_its_image(lobe) { 3.0 } else { 1.25 });
        let mut rest = *self;
        rest.subtract(lobe, &sinusoid);
        let errors = rest.bins.map(|bin| bin.norm_sqr());
        let inner_error = errors[1] + errors[2] + errors[3];
        Fit {
            sinusoid,

            energy: self.bins.iter().map(Complex::norm_sqr).sum(),
            inner_error,
            error: inner_error + errors[0] + errors[4],
        }
    }
}

fn dot<const POINTS: usize>(a: &[f64; POINTS], b: &[f64; POINTS]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// How much of `template` is in `values`. At the Nyquist frequency one template vanishes, and gives 0.
fn project<const POINTS: usize>(values: &[f64; POINTS], template: &[f64; POINTS]) -> f64 {
    let norm = dot(template, template);
    if norm > 1e-3 { dot(values, template) / norm } else { 0.0 }
}
