//! What a steady tone looks like in the windowed, padded spectrum.
//!
//! Distances here are in bins of the padded transform, and phases refer to the signal's centre.

use num_complex::Complex;

use crate::Window;
use crate::trig::{cis_pi, nearest};

/// The constants of one window at one length.
#[derive(Clone, Copy, Debug)]
pub struct Lobe {
    window: Window,
    len: f64,
    /// The padded length, after which the spectrum repeats.
    pub(super) period: f64,
    /// With an even length the centre lies between samples, and each repeat changes sign.
    alternates: bool,
    pub(super) real: bool,
    /// The signal's share of the padded length.
    fill: f64,
    edge: f64,
    per_mean: f64,
    /// The height of a unit complex tone.
    pub(super) gain: f64,
    /// The mean power that unit white noise gives a bin.
    pub(super) noise_gain: f64,
    /// How many adjacent bins it takes to see one independent value of noise.
    pub(super) noise_span: f64,
    /// The least share of its height that a tone's strongest bin has.
    pub(super) scallop: f64,
    /// Within this distance, a maximum is part of the same main lobe.
    pub(super) radius: f64,
    /// The distance between the bins that a fit uses.
    pub(super) pitch: i64,
    /// [`Lobe::turn_to_centre`] of that distance.
    pub(super) pitch_turn: Complex<f64>,
    /// Turns the asymmetry of three such bins into a first guess at the offset.
    pub(super) slope: f64,
    /// Side lobes at `d` unpadded bins are below `falloff[0]/d + falloff[1]/d³`.
    falloff: [f64; 2],
    /// The Cholesky factor of the covariance of noise in five such bins.
    noise_factor: [[f64; 5]; 5],
    /// The weights of those bins that give the spectrum a third and two thirds of a pitch above the middle one.
    pub(super) between: [[f64; 5]; 2],
}

impl Lobe {
    pub(super) fn new(window: Window, len: usize, padded: usize, real: bool) -> Self {
        let fill = len as f64 / padded as f64;
        let half_width = window.half_width();
        let mut lobe = Self {
            window,
            len: len as f64,
            period: padded as f64,
            alternates: len.is_multiple_of(2),
            real,
            fill,
            edge: window.weight(1.0),
            per_mean: 1.0,
            gain: 0.0,
            noise_gain: 0.0,
            noise_span: 0.0,
            scallop: 0.0,
            radius: (half_width + 0.5) / fill,
            pitch: nearest(half_width / fill / 2.5).max(1.0) as i64,
            pitch_turn: Complex::ONE,
            slope: 0.0,
            falloff: [0.0; 2],
            noise_factor: [[0.0; 5]; 5],
            between: [[0.0; 5]; 2],
        };
        let mean = lobe.shape(0.0);
        (lobe.per_mean, lobe.gain) = (mean.recip(), mean * lobe.len);
        lobe.scallop = lobe.shape(0.5).min(1.0);

        let pitch = lobe.pitch as f64;
        lobe.pitch_turn = lobe.turn_to_centre(pitch);
        let [below, middle, above] = [-1.4, -0.4, 0.6].map(|distance| lobe.shape(distance * pitch));
        lobe.slope = 0.4 * pitch * (below + 2.0 * middle + above) / (above - below);

        // The step at the window's ends decides the far side lobes; the near ones are measured.
        let far = 0.5 * lobe.edge.abs() / mean;
        let near = (0..48).map(|step| half_width + 0.5 + 0.25 * f64::from(step)).map(|bins| {
            (window.response(bins, 1e9, lobe.edge).abs() / mean - far / bins) * bins * bins * bins
        });
        // Half a period away, the next repeat's side lobes double them.
        lobe.falloff = [far, 2.0 * near.fold(0.0, f64::max)];

        let squares: [f64; POINTS] =
            core::array::from_fn(|point| window.weight(abscissa(point))).map(|w| w * w);
        let covariances = lobe.noise_covariances(&squares, 0.0);
        lobe.noise_gain = covariances[0] * lobe.len;
        lobe.noise_span = (1.3 * covariances[0] / (mean * mean)).min(1.0 + 2.0 * (half_width - 1.0)) / fill;
        // Without a good deal of loading, a fit would lean on differences so small that any leakage swamps them.
        lobe.noise_factor = cholesky(covariances, 4e-3);
        let factor = cholesky(covariances, 1e-4);
        lobe.between = [1.0, 2.0].map(|thirds| {
            solve_upper(
                &factor,
                solve_lower(
                    &factor,
                    lobe.noise_covariances(&squares, -2.0 - thirds / 3.0).map(|c| c / covariances[0]),
                ),
            )
        });
        lobe
    }

    /// The covariance of white noise at distances of `first` pitches and up to four more. It is the
    /// spectrum of the squared window.
    fn noise_covariances(&self, squares: &[f64; POINTS], first: f64) -> [f64; 5] {
        let mut covariances = [0.0; 5];
        for (point, square) in squares.iter().enumerate() {
            let angle = abscissa(point) * self.pitch as f64 * self.fill;
            let (mut term, step) = (cis_pi(angle * first) * (square / POINTS as f64), cis_pi(angle));
            for covariance in &mut covariances {
                *covariance += term.re;
                term *= step;
            }
        }
        covariances
    }

    /// Combines five bins a pitch apart so that their noise is independent.
    pub(super) fn whiten(&self, values: [f64; 5]) -> [f64; 5] {
        solve_lower(&self.noise_factor, values)
    }

    /// The lobe of a unit tone, `distance` from its middle.
    #[inline(always)]
    pub(super) fn shape(&self, distance: f64) -> f64 {
        let (mut distance, mut factor) = (distance, self.per_mean);
        if distance.abs() > 0.5 * self.period {
            let repeats = nearest(distance / self.period);
            distance -= repeats * self.period;
            if self.alternates && repeats as i64 % 2 != 0 {
                factor = -factor;
            }
        }
        factor * self.window.response(distance * self.fill, self.len, self.edge)
    }

    /// A cheap bound on the lobe's size at `distance`, from 0 to half the period, and beyond.
    #[inline]
    pub(super) fn envelope(&self, distance: f64) -> f64 {
        if distance < self.radius {
            return 1.0;
        }
        let inverse = (distance * self.fill).recip();
        inverse * (self.falloff[0] + self.falloff[1] * inverse * inverse)
    }

    /// The least that the strongest bin of a line of this power can have.
    pub(super) fn least_bin_power(&self, line_power: f64) -> f64 {
        /// A fit may read this much more power than its strongest bin allows a steady tone.
        const FIT_MARGIN: f64 = 1.1;
        line_power * self.scallop * self.scallop / FIT_MARGIN
    }

    /// The distance between two positions, the short way round.
    #[inline]
    pub(super) fn distance(&self, a: f64, b: f64) -> f64 {
        let distance = (a - b).abs();
        distance.min((self.period - distance).abs())
    }

    /// A position as a frequency: the upper half of a complex spectrum is negative.
    pub(super) fn signed(&self, position: f64) -> f64 {
        match self.real {
            true => self.distance(position, 0.0),
            false if position >= 0.5 * self.period => position - self.period,
            false => position,
        }
    }

    /// The phase that a tone at `position` gains from the first sample to the centre, as a unit value.
    #[inline]
    pub(super) fn turn_to_centre(&self, position: f64) -> Complex<f64> {
        // position·(len − 1)/period half turns, as a whole part and a small one that keeps its digits.
        let whole = nearest(position);
        let rest = position - whole - position * ((self.period - self.len + 1.0) / self.period);
        cis_pi(rest + (whole as i64 & 1) as f64)
    }
}

/// Half the window is integrated over this many points.
const POINTS: usize = 16;

fn abscissa(point: usize) -> f64 {
    (point as f64 + 0.5) / POINTS as f64
}

/// The lower factor of the symmetric matrix with these diagonals, scaled to a main one of `1 + loading`.
fn cholesky(diagonals: [f64; 5], loading: f64) -> [[f64; 5]; 5] {
    let mut factor = [[0.0; 5]; 5];
    for i in 0..5 {
        for j in 0..=i {
            let rest =
                diagonals[i - j] / diagonals[0] - (0..j).map(|k| factor[i][k] * factor[j][k]).sum::<f64>();
            factor[i][j] = if i == j { libm::sqrt(rest + loading) } else { rest / factor[j][j] };
        }
    }
    factor
}

#[inline]
fn solve_lower(factor: &[[f64; 5]; 5], mut values: [f64; 5]) -> [f64; 5] {
    for i in 0..5 {
        values[i] =
            (values[i] - (0..i).map(|j| factor[i][j] * values[j]).sum::<f64>()) * factor[i][i].recip();
    }
    values
}

fn solve_upper(factor: &[[f64; 5]; 5], mut values: [f64; 5]) -> [f64; 5] {
    for i in (0..5).rev() {
        values[i] = (values[i] - (i + 1..5).map(|j| factor[j][i] * values[j]).sum::<f64>()) / factor[i][i];
    }
    values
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
                let lobe = Lobe::new(window, len, padded, false);
                // Kaiser's has no closed form once it is sampled.
                let tolerance =
                    if matches!(window, Window::Kaiser { .. }) { 0.1 / (len * len) as f64 } else { 1e-10 };
                for step in 0..600 {
                    let distance = f64::from(step) * 0.25;
                    let terms = (0..len).map(|t| {
                        let x = (2 * t + 1) as f64 / len as f64 - 1.0;
                        window.weight(x) * libm::cos(core::f64::consts::PI * x * distance * lobe.fill)
                    });
                    let direct = terms.sum::<f64>() / lobe.gain;
                    let bound = lobe.envelope(lobe.distance(distance % lobe.period, 0.0));
                    assert!(
                        (lobe.shape(distance) - direct).abs() < tolerance + 2e-6 * bound,
                        "{window} {len} {distance}"
                    );
                    assert!(
                        direct.abs() < 1.01 * bound + tolerance,
                        "{window} {len} {distance}: {direct} {bound}"
                    );
                }
            }
        }
    }
}
