//! What a steady tone looks like in the windowed, padded spectrum.
//!
//! Distances here are in bins of the padded transform, and phases refer to the signal's centre.
//! A position is a whole bin and an offset from it, which keeps its digits in any precision.

use num_complex::Complex;

use super::noise::Noise;
use crate::Window;
use crate::scalar::{Scalar, constant, num};
use crate::trig::nearest;
use crate::window::Curve;

/// The constants of one window at one length.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Lobe<F> {
    /// The padded length, after which the spectrum repeats.
    pub period: isize,
    /// The distance between the bins that a fit uses.
    pub pitch: isize,
    pub real: bool,
    /// With an even length the centre lies between samples, and each repeat changes sign.
    alternates: bool,
    /// The window is Hann's and there is no padding, so that fits have a closed form.
    pub is_plain_hann: bool,
    /// Within this distance, a maximum is part of the same main lobe.
    pub radius: F,
    /// The least share of its height that a tone's strongest bin has.
    pub scallop: F,
    /// The least share of a line's power that its strongest bin has.
    pub least_bin_share: F,
    /// The signal's share of the padded length.
    fill: F,
    per_mean: F,
    /// Turns the asymmetry of three bins a pitch apart into a first guess at the offset.
    pub slope: F,
    /// Side lobes `d` bins away are below `falloff[0]/d + falloff[1]/d³`.
    falloff: [F; 2],
    /// [`Lobe::turn_to_centre`] of the pitch.
    pub pitch_turn: Complex<F>,
    /// What [`Lobe::turn_to_centre`] gains with each bin: in 2^-64ths of a turn, and in half turns.
    turn_per_bin: u64,
    half_turns_per_bin: F,
    pub curve: Curve<F>,
    pub noise: Noise<F>,
}

/// A lobe's measures, in full precision, for a plan to derive others from.
#[derive(Clone, Copy)]
pub(super) struct Measures {
    pub window: Window,
    pub fill: f64,
    pub pitch: f64,
    edge: f64,
    /// The window's mean weight.
    pub mean: f64,
}

impl Measures {
    pub const fn new(window: Window, len: usize, padded: usize) -> Self {
        let (fill, edge) = (len as f64 / padded as f64, window.weight(1.0));
        let pitch = nearest(window.half_width() / fill / 2.5).max(1.0);
        Self { window, fill, pitch, edge, mean: window.ideal_response(0.0, edge) }
    }

    const fn shape(&self, distance: f64) -> f64 {
        self.window.ideal_response(distance * self.fill, self.edge) / self.mean
    }

    /// The step at the window's ends decides the far side lobes; the near ones are measured.
    const fn falloff(&self) -> [f64; 2] {
        let far = 0.5 * self.edge.abs() / self.mean;
        let (mut near, mut step) = (0.0_f64, 0.0);
        while step < 48.0 {
            let bins = self.window.half_width() + 0.5 + 0.25 * step;
            near = near.max((self.shape(bins / self.fill).abs() - far / bins) * bins * bins * bins);
            step += 1.0;
        }
        // Half a period away, the next repeat's side lobes double them.
        [far / self.fill, 2.0 * near / (self.fill * self.fill * self.fill)]
    }
}

impl<F: Scalar> Lobe<F> {
    pub const fn new(window: Window, len: usize, padded: usize, real: bool) -> Self {
        /// A fit may read this much more power than its strongest bin allows a steady tone.
        const FIT_MARGIN: f64 = 1.1;
        let measures = Measures::new(window, len, padded);
        let (fill, pitch) = (measures.fill, measures.pitch);
        let scallop = measures.shape(0.5).min(1.0);
        let [below, middle, above] =
            [measures.shape(1.4 * pitch), measures.shape(0.4 * pitch), measures.shape(0.6 * pitch)];
        let [far, near] = measures.falloff();
        let half_turns_per_bin = (len - 1) as f64 / padded as f64;
        let pitch_turn = constant::cis_pi(pitch * half_turns_per_bin);
        Self {
            period: padded as isize,
            pitch: pitch as isize,
            real,
            alternates: len.is_multiple_of(2),
            is_plain_hann: matches!(window, Window::Hann) && len == padded,
            radius: num((window.half_width() + 0.5) / fill),
            scallop: num(scallop),
            least_bin_share: num(scallop * scallop / FIT_MARGIN),
            fill: num(fill),
            per_mean: num(1.0 / measures.mean),
            slope: num(0.4 * pitch * (below + 2.0 * middle + above) / (above - below)),
            falloff: [num(far), num(near)],
            pitch_turn: Complex::new(num(pitch_turn.re), num(pitch_turn.im)),
            turn_per_bin: (((len as u128 - 1) << 63) / padded as u128) as u64,
            half_turns_per_bin: num(half_turns_per_bin),
            curve: Curve::new(window, len),
            noise: Noise::new(&measures),
        }
    }

    /// What a unit tone puts in the bin that is `bins` past its own, if it lies `offset` past its own.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn shape(&self, bins: isize, offset: F) -> F {
        let (mut bins, offset) = if bins < 0 { (-bins, -offset) } else { (bins, offset) };
        let mut factor = self.per_mean;
        while 2 * bins > self.period {
            bins -= self.period;
            factor = if self.alternates { -factor } else { factor };
        }
        factor * self.curve.response((F::whole(bins) - offset) * self.fill)
    }

    /// A cheap bound on the lobe's size at `distance`, from 0 to half the period, and beyond.
    #[inline]
    pub fn envelope(&self, distance: F) -> F {
        if distance < self.radius {
            return F::one();
        }
        let inverse = F::one() / distance;
        inverse * (self.falloff[0] + self.falloff[1] * inverse * inverse)
    }

    /// The length of a step of `bins`, the short way round.
    #[inline]
    pub fn short_way(&self, bins: isize) -> isize {
        bins.abs().min((self.period - bins.abs()).abs())
    }

    /// The bin, of those that the signal has, that `bin` repeats, and whether as a mirror image.
    #[inline]
    pub fn fold(&self, mut bin: isize) -> (isize, bool) {
        while bin as usize >= self.period as usize {
            bin -= self.period * bin.signum();
        }
        if self.real && 2 * bin > self.period { (self.period - bin, true) } else { (bin, false) }
    }

    /// A position as a frequency, and whether that mirrors it. The upper half of a complex spectrum is negative.
    pub fn signed(&self, bin: isize, offset: F) -> (isize, F, bool) {
        let bin =
            if 2 * bin + isize::from(offset >= F::zero()) > self.period { bin - self.period } else { bin };
        let is_mirrored = self.real && (bin < 0 || (bin == 0 && offset < F::zero()));
        if is_mirrored { (-bin, -offset, true) } else { (bin, offset, false) }
    }

    /// The phase that a tone at `bin` gains from the first sample to the centre, as a unit value.
    #[inline]
    pub fn turn_to_centre(&self, bin: isize) -> Complex<F> {
        F::cis_turn(self.turn_per_bin.wrapping_mul(bin as u64))
    }

    /// The same for any position, in half turns, less some whole turns.
    #[inline]
    pub fn half_turns_to_centre(&self, bin: isize, offset: F) -> F {
        let turn = (self.turn_per_bin.wrapping_mul(bin as u64) >> 32) as i32;
        F::whole(turn as isize) * num(1.0 / (1u32 << 31) as f64) + offset * self.half_turns_per_bin
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOWS: [Window; 8] = [
        Window::Rectangular,
        Window::Hann,
        Window::Hamming,
        Window::Blackman,
        Window::FlatTop,
        Window::Kaiser { beta: 0.0 },
        Window::Kaiser { beta: 8.6 },
        Window::Kaiser { beta: 20.0 },
    ];

    #[test]
    fn shape_and_envelope_match_a_direct_sum() {
        for window in WINDOWS {
            for (len, padded) in [(64, 64), (101, 112), (1000, 1024)] {
                let lobe = Lobe::<f64>::new(window, len, padded, false);
                let narrow = Lobe::<f32>::new(window, len, padded, false);
                // Kaiser's has no closed form once it is sampled.
                let tolerance =
                    if matches!(window, Window::Kaiser { .. }) { 0.1 / (len * len) as f64 } else { 1e-10 };
                for step in 0..600 {
                    let distance = f64::from(step) * 0.25;
                    let terms = (0..len).map(|t| {
                        let x = (2 * t + 1) as f64 / len as f64 - 1.0;
                        window.weight(x) * libm::cos(core::f64::consts::PI * x * distance * lobe.fill)
                    });
                    let direct = terms.sum::<f64>() / (len as f64 / lobe.per_mean);
                    let (bins, offset) = (step as isize / 4, -0.25 * f64::from(step % 4));
                    let bound = lobe.envelope(lobe.short_way(bins % lobe.period) as f64 - 0.75);
                    let shape = lobe.shape(bins, offset);
                    assert!(
                        (f64::from(narrow.shape(bins, offset as f32)) - shape).abs() < 5e-6,
                        "{window} {len} {distance}"
                    );
                    assert!((shape - direct).abs() < tolerance + 2e-6 * bound, "{window} {len} {distance}");
                    assert!(
                        direct.abs() < 1.01 * bound + tolerance,
                        "{window} {len} {distance}: {direct} {bound}"
                    );
                }
            }
        }
    }
}
