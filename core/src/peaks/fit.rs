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

/// A real tone's mirror image is left out where it is weaker than this.
const FAINT_IMAGE: f64 = 1e-9;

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
    if lobe.real && lobe.envelope(lobe.distance(bin, -position)) > FAINT_IMAGE {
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
    /// The power at the top of the fitted lobe.
    pub height: f64,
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

    /// A quick test that every clean line passes and most noise fails: a main lobe has one phase.
    pub fn is_in_phase(&self) -> bool {
        let [_, below, middle, above, _] = self.bins.map(|bin| bin * self.bins[2].conj());
        below.im * below.im + above.im * above.im <= 0.02 * middle.re * middle.re
    }

    /// Fits the middle three bins, which other lines disturb least.
    pub fn fit(&self, lobe: &Lobe) -> Fit {
        let [_, below, middle, above, _] = self.bins.map(|bin| (bin * self.bins[2].conj()).re);
        let asymmetry = (above - below) / (below + 2.0 * middle + above);
        let offset = if asymmetry.is_finite() { lobe.slope * asymmetry } else { 0.0 };
        self.judge(lobe, self.solve::<3>(lobe, self.centre as f64 + offset, |values| values))
    }

    /// Fits all five bins, allowing for the correlation of their noise: the best estimate in noise alone.
    pub fn fit_in_noise(&self, lobe: &Lobe, position: f64) -> Fit {
        let whiten = |mut values: [f64; 5]| {
            for (i, row) in lobe.noise_factor.iter().enumerate() {
                values[i] = (values[i] - (0..i).map(|j| row[j] * values[j]).sum::<f64>()) / row[i];
            }
            values
        };
        self.judge(lobe, self.solve::<5>(lobe, position, whiten))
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
        for _ in 0..6 {
            let (here, next) = (templates_at(position), templates_at(position + NUDGE));
            let slopes = [0, 1].map(|part| core::array::from_fn(|i| (next[part][i] - here[part][i]) / NUDGE));
            let (mut pull, mut stiffness) = (0.0, 0.0);
            for part in 0..2 {
                let (template, slope) = (&here[part], &slopes[part]);
                let size = project(&data[part], template);
                let overlap = dot(slope, template);
                pull += size * (dot(slope, &data[part]) - size * overlap);
                stiffness += size * size * (dot(slope, slope) - overlap * project(slope, template));
            }
            let step =
                if stiffness > 0.0 { within_reach(position + pull / stiffness) - position } else { 0.0 };
            position += step;
            value = [0, 1].map(|part| {
                project(&data[part], &core::array::from_fn(|i| here[part][i] + step * slopes[part][i]))
            });
            // What is left after a step is about its square, or a small share of what the noise adds.
            if step.abs() < 1e-4 {
                break;
            }
        }
        Sinusoid { position, value: Complex::new(value[0], value[1]) }
    }

    fn judge(&self, lobe: &Lobe, mut sinusoid: Sinusoid) -> Fit {
        // Beside its own image a tone's size is barely determined; the bins cap what it can be.
        let most = 1.25 * 1.25 * self.bins[2].norm_sqr() / (lobe.scallop * lobe.scallop);
        if sinusoid.value.norm_sqr() > most {
            sinusoid.value *= libm::sqrt(most / sinusoid.value.norm_sqr());
        }
        let mut rest = *self;
        rest.subtract(lobe, &sinusoid);
        let errors = rest.bins.map(|bin| bin.norm_sqr());
        let inner_error = errors[1] + errors[2] + errors[3];
        Fit {
            sinusoid,
            height: sinusoid.value.norm_sqr().min(most / (1.25 * 1.25) * 1.1),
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
