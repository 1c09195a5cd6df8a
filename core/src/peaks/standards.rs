//! The bars that a line must clear: some follow from the plan, and the rest from the signal.

use super::floor::Comb;
use super::lobe::Lobe;
use crate::backend::Load;
use crate::plan::Request;
use crate::sparse::{Buckets, Geometry};
use crate::{Real, Window};

/// Powers are in the units of the spectrum.
#[derive(Clone, Copy, Debug)]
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
    /// The lowest and highest wanted positions; those of a complex signal are signed.
    pub band: [f64; 2],
}

impl Standards {
    pub fn wants(&self, position: f64) -> bool {
        (self.band[0]..=self.band[1]).contains(&position)
    }
}

/// A shorter signal has no room for a lobe and the noise beside it, and gives no peaks.
pub(super) fn shortest(window: Window) -> usize {
    ((4.0 * window.half_width()) as usize).max(8)
}

/// The greatest power that floating-point rounding could put in a bin, of the samples or in the transform.
pub(super) fn rounding<T: Real>(lobe: &Lobe, load: &Load<'_, T>, energy: f64) -> f64 {
    let of_offset = T::epsilon().wide() * load.offset.l1_norm().wide() * lobe.gain;
    T::ROUNDING * T::ROUNDING * energy + of_offset * of_offset
}

/// What a plan works out once.
#[derive(Clone, Copy, Debug)]
pub struct Prepared {
    pub(super) lobe: Lobe,
    integer: bool,
    /// Without the bars that depend on the signal.
    standards: Standards,
}

impl Prepared {
    pub(super) fn new(window: Window, request: &Request) -> Self {
        let lobe = Lobe::new(window, request.len.max(shortest(window)), request.padded, !request.complex);
        let ratio = libm::log(request.len as f64) + 7.0;
        // Noise should pass this ratio as rarely as one bin passes the plain one, though a median of few
        // bins is often too low, and the top of a line may lie anywhere between bins.
        let geometry =
            Geometry { len: request.len, rows: 1, columns: request.padded, complex: request.complex };
        let comb = Comb::new(&geometry);
        let independent = comb.samples.min(128) as f64 * (comb.stride as f64 / lobe.noise_span).min(1.0);
        let cautious_ratio = 0.5 * independent * libm::expm1(2.0 * (ratio + 1.5) / independent);
        // Noise is smoother under a wide lobe, and fits it more often. Under a narrow one it seldom
        // does, while other tones' side lobes spoil every fit.
        let width = lobe.noise_span / lobe.pitch as f64;
        let (clean, steady, narrow): (f64, f64, f64) = match width {
            ..1.6 => (0.05, 0.15, 0.25),
            ..2.3 => (0.05, 0.05, 0.15),
            _ => (0.025, 0.05, 0.08),
        };
        // A short spectrum has few maxima that could fit by chance, and little else to judge them by.
        let clean = clean * libm::pow(256.0 / request.len as f64, 0.25).clamp(1.0, 1.5);
        let [clean, steady, narrow] = [clean, steady.max(clean), narrow].map(|share| share * share);
        let standards = Standards {
            ratio,
            cautious_ratio,
            clean,
            steady,
            narrow,
            rounding: 0.0,
            quantisation: (0.0, 0.0),
            band: [0.0; 2],
        };
        Self { lobe, integer: request.integer, standards }
    }

    /// The standards for a signal that has been measured, and a `band` in cycles per sample.
    pub(super) fn standards<T: Real>(&self, buckets: &Buckets<'_, T>, band: [f64; 2]) -> Standards {
        let (lobe, geometry, step) = (&self.lobe, buckets.geometry, buckets.load.scale.wide());
        // A signal of a count or two, such as a logic trace, is its steps: they are not rounding.
        let mean_square = buckets.energy / (lobe.period * lobe.noise_gain);
        let step = if self.integer && mean_square > 2.0 * step * step { step } else { 0.0 };
        // Rounding to whole numbers adds noise of variance 1/12, or at worst a line of 2/π in each part.
        let step_size = 0.7 * step * lobe.gain * if geometry.complex { 1.5 } else { 0.5 };
        let dither = 2.0 * step * step / 12.0 * lobe.noise_gain * geometry.width() as f64;
        Standards {
            rounding: rounding(lobe, &buckets.load, buckets.energy),
            quantisation: (step_size * step_size, dither),
            band: band.map(|frequency| frequency * lobe.period),
            ..self.standards
        }
    }
}
