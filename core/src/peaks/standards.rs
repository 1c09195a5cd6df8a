//! The bars that a line must clear: some follow from the plan, and the rest from the signal.

use core::f64::consts::LN_10;

use super::Peaks;
use super::floor::Comb;
use super::lobe::{Lobe, Measures};
use super::noise::Squares;
use crate::Window;
use crate::plan::Request;
use crate::scalar::constant::{exp, ln, sqrt};
use crate::scalar::{Scalar, num};
use crate::trig::nearest;

/// What a plan works out once.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Prepared<F> {
    pub(crate) lobe: Lobe<F>,
    pub(crate) bars: Bars<F>,
    pub(crate) comb: Comb,
    /// A shorter signal has no room for a lobe and the noise beside it, and gives no peaks.
    pub(crate) is_too_short: bool,
    /// The height of a tone of amplitude 1.
    height: F,
    least_amplitude: F,
    /// For integer samples, in squared counts: the energy below which a signal is its steps, the power of
    /// a line that rounding could make, and the noise that would smooth such lines away.
    quantisation: [F; 3],
    pub(super) job: Peaks,
    pub(super) hz_per_bin: f64,
    pub(super) least_db: F,
}

/// The bars that do not depend on the signal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bars<F> {
    /// A peak's power over the noise, at least.
    pub ratio: F,
    /// The same for a line that is not clean, raised to allow for the floor's own error.
    pub cautious_ratio: F,
    /// The share of a clean line's power that its fit may leave.
    pub clean: F,
    /// The same for a line that is steady enough to subtract.
    pub steady: F,
    /// The same for a line that is about as narrow as a tone.
    pub narrow: F,
    /// Neighbouring samples of the comb go together so closely that every other one serves for a median.
    pub is_noise_smooth: bool,
    /// The lowest and highest wanted positions; those of a complex signal are signed.
    pub band: [(isize, F); 2],
}

impl<F: Scalar> Bars<F> {
    #[inline]
    pub fn wants(&self, signed: isize, offset: F) -> bool {
        let [low, high] = self.band;
        (signed > low.0 || (signed == low.0 && offset >= low.1))
            && (signed < high.0 || (signed == high.0 && offset <= high.1))
    }

    /// Whether `bin` is in the band, or less than `reach` from it.
    pub fn is_near_band(&self, lobe: &Lobe<F>, bin: isize, reach: isize) -> bool {
        let signed = lobe.signed(bin, F::zero()).0;
        self.wants(signed, F::zero()) || self.band.iter().any(|edge| lobe.short_way(signed - edge.0) < reach)
    }
}

/// How a signal was loaded and transformed.
#[derive(Clone, Copy)]
pub(crate) struct Units<F> {
    /// The power of two that its samples were multiplied by.
    pub scale: F,
    /// What the transform multiplied them by.
    pub gain: F,
    /// The most that storing its mean can have rounded off a scaled sample.
    pub rounded_offset: F,
    /// A line this far below the whole spectrum, in amplitude, may be rounding.
    pub rounding: F,
}

/// The bars for one signal. Sizes and powers are in the units of its spectrum.
#[derive(Clone, Copy)]
pub(crate) struct Standards<'a, F> {
    pub bars: &'a Bars<F>,
    pub scale: F,
    /// The height of a tone whose scaled amplitude is 1.
    pub unit: F,
    pub least_size: F,
    /// Less power than this may be the arithmetic's rounding.
    pub rounding: F,
    /// The same for the rounding of integer samples, unless the noise is over `dither`.
    pub step_power: F,
    pub dither: F,
    /// The least power that a line's strongest bin can have.
    pub least_bin: F,
}

impl<F: Scalar> Prepared<F> {
    pub(crate) const fn new(job: &Peaks, request: &Request) -> Self {
        let (window, padded, complex) = (job.window, request.padded, request.complex);
        let len = if request.len < shortest(window) { shortest(window) } else { request.len };
        let (measures, comb) = (Measures::new(window, len, padded), Comb::new(padded, complex));
        let mean_square = Squares::new(&measures).mean();
        // How many adjacent bins it takes to see one independent value of noise.
        let noise_span = (1.3 * mean_square / (measures.mean * measures.mean))
            .min(2.0 * window.half_width() - 1.0)
            / measures.fill;

        // Noise should pass the cautious ratio as rarely as one bin passes the plain one, though a median
        // of few bins is often too low, and the top of a line may lie anywhere between bins.
        let ratio = ln(request.len) + 7.0;
        let independent =
            (comb.samples as f64).min(128.0) * ((1usize << comb.shift) as f64 / noise_span).min(1.0);
        let cautious_ratio = 0.5 * independent * (exp(2.0 * (ratio + 1.5) / independent) - 1.0);
        // Noise is smoother under a wide lobe, and fits it more often. Under a narrow one it seldom
        // does, while other tones' side lobes spoil every fit.
        let (clean, steady, narrow): (f64, f64, f64) = match noise_span / measures.pitch {
            ..1.6 => (0.05, 0.15, 0.25),
            ..2.3 => (0.05, 0.05, 0.15),
            _ => (0.025, 0.05, 0.08),
        };
        // A short spectrum has few maxima that could fit by chance, and little else to judge them by.
        let clean = clean * sqrt(sqrt(256.0 / request.len as f64)).clamp(1.0, 1.5);
        let hz_per_bin = if let Some(rate) = job.rate { rate } else { 1.0 } / padded as f64;

        // A real tone puts half its amplitude at each of two frequencies.
        let (gain, noise_gain) = (measures.mean * len as f64, mean_square * len as f64);
        let (share, step_share, parts) = if complex { (1.0, 1.5, 2.0) } else { (0.5, 0.5, 1.0) };
        // Rounding to whole numbers adds noise of variance 1/12, or at worst a line of 2/π in each part.
        // A signal of a count or two, such as a logic trace, is its steps: they are not rounding.
        let step_size = 0.7 * gain * step_share;
        let least_energy =
            if request.integer { 2.0 * parts * padded as f64 * noise_gain } else { f64::INFINITY };
        Self {
            lobe: Lobe::new(window, len, padded, !complex),
            bars: Bars {
                ratio: num(ratio),
                cautious_ratio: num(cautious_ratio),
                clean: num(clean * clean),
                steady: num(steady.max(clean) * steady.max(clean)),
                narrow: num(narrow * narrow),
                is_noise_smooth: comb.shift == 0 && comb.segments > 2 && noise_span > 1.9,
                band: [position(job.band.0 / hz_per_bin, padded), position(job.band.1 / hz_per_bin, padded)],
            },
            comb,
            is_too_short: request.len < len,
            height: num(share * gain),
            least_amplitude: num(job.min_amplitude),
            quantisation: [num(least_energy), num(step_size * step_size), num(noise_gain * parts / 6.0)],
            job: *job,
            hz_per_bin,
            least_db: num(10.0 / LN_10 * (ln((ratio * 65_536.0) as usize + 2) - ln(65_536))),
        }
    }

    /// The standards for a signal whose bins have this summed power.
    #[inline(never)]
    pub(crate) fn standards(&self, units: &Units<F>, energy: F) -> Standards<'_, F> {
        let (unit, [least_energy, step_power, dither]) = (units.gain * self.height, self.quantisation);
        let count = (units.scale * units.gain).squared();
        let count = if energy > least_energy * count { count } else { F::zero() };
        let of_offset = units.rounded_offset * if self.lobe.real { unit + unit } else { unit };
        let rounding = units.rounding.squared() * energy + of_offset.squared();
        let least_size = self.least_amplitude * units.scale * unit;
        Standards {
            bars: &self.bars,
            scale: units.scale,
            unit,
            least_size,
            rounding,
            step_power: step_power * count,
            // A floor that may be the arithmetic's own shows no dither.
            dither: (dither * count).max(rounding * num(4.0)),
            least_bin: least_size.squared().max(rounding) * self.lobe.least_bin_share,
        }
    }
}

const fn shortest(window: Window) -> usize {
    (4.0 * window.half_width()).max(8.0) as usize
}

const fn position<F: Scalar>(bins: f64, padded: usize) -> (isize, F) {
    let bins = bins.clamp(-0.5 * padded as f64 - 1.0, 0.5 * padded as f64 + 1.0);
    (nearest(bins) as isize, num(bins - nearest(bins)))
}
