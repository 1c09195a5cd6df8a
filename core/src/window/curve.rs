//! A window's weights and spectrum, in the numbers that a search runs in.

use core::f64::consts::PI;

use super::Window;
use crate::scalar::constant::cis_pi;
use crate::scalar::{Scalar, num};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Curve<F> {
    cosines: [F; 5],
    /// How many of them there are: none for Kaiser's window.
    terms: usize,
    beta_squared: F,
    /// The weight at the ends.
    edge: F,
    len: F,
    per_len: F,
    /// Within this many bins, sampling changes Hann's lobe by a millionth of its envelope at most.
    closed_form_reach: F,
    /// For each cosine but the constant, with `a = π·m/len`: `sin² a`, and its signed weight times `cos a`.
    poles: [[F; 2]; 4],
}

impl<F: Scalar> Curve<F> {
    pub const fn new(window: Window, len: usize) -> Self {
        let (mut cosines, mut terms) = ([num(0.0); 5], 0);
        while terms < window.cosines().len() {
            cosines[terms] = num(window.cosines()[terms]);
            terms += 1;
        }
        let (mut poles, mut m) = ([[num(0.0); 2]; 4], 1);
        while m < terms {
            let (turn, sign) = (cis_pi(m as f64 / len as f64), if m % 2 == 0 { 1.0 } else { -1.0 });
            poles[m - 1] = [num(turn.im * turn.im), num(sign * window.cosines()[m] * turn.re)];
            m += 1;
        }
        Self {
            poles,
            cosines,
            terms,
            beta_squared: num(if let Window::Kaiser { beta } = window { beta * beta } else { 0.0 }),
            edge: num(window.weight(1.0)),
            len: num(len as f64),
            per_len: num(1.0 / len as f64),
            closed_form_reach: num(match window {
                // What sampling changes further out is then lost in rounding.
                Window::Hann if F::IS_NARROW && len >= 256 => len as f64,
                Window::Hann => 0.02 * len as f64,
                _ => 0.0,
            }),
        }
    }

    /// The constant and the factor of `cos θ`, if the weight has no other terms.
    #[inline(always)]
    pub fn one_cosine(&self) -> Option<[F; 2]> {
        matches!(self.terms, 1 | 2).then_some([self.cosines[0], self.cosines[1]])
    }

    /// The weight of sample `index`, where `cos θ` is `cosine`.
    pub fn weight(&self, index: usize, cosine: F) -> F {
        if self.terms == 0 {
            let share = (F::whole(index as isize) + num(0.5)) / self.len;
            return self.edge * series(self.beta_squared * share * (num::<F>(1.0) - share), |k| k * k);
        }
        // Each cos(mθ) follows from the two before it.
        let (mut sum, mut last, mut this) = (F::zero(), cosine, F::one());
        for &weight in self.cosines.iter().take(self.terms) {
            sum += weight * this;
            (last, this) = (this, (cosine + cosine) * this - last);
        }
        sum
    }

    /// The spectrum `bins` from its middle, divided by the length; `|bins| ≤ len/2`.
    #[inline(always)]
    pub fn response(&self, mut bins: F) -> F {
        let mut sine = bins.sin_pi();
        if sine.abs() < num(1e-12) {
            // At whole bins the formulas are 0/0; a step aside changes nothing that shows.
            bins += bins.abs() * num(if F::IS_NARROW { 2e-7 } else { 1e-11 }) + num(1e-11);
            sine = bins.sin_pi();
        }
        if bins.abs() < self.closed_form_reach {
            let one = F::one();
            return sine / (num::<F>(2.0 * PI) * bins * (one - bins) * (one + bins));
        }
        // Near a whole bin, a pole's distance would be lost in rounding.
        if !F::IS_NARROW && self.terms > 0 && sine.abs() > num(1e-4) {
            return self.over_one_denominator(bins, sine);
        }
        self.sampled_response(bins, sine)
    }

    /// [`Curve::sampled_response`] of a sum of cosines, with one more sine and one division.
    #[inline(always)]
    fn over_one_denominator(&self, bins: F, sine: F) -> F {
        let slow_sine = (bins * self.per_len).sin_pi();
        let (mut above, mut below) = (self.cosines[0], slow_sine);
        for &[pole, weight] in self.poles.iter().take(self.terms - 1) {
            let distance = slow_sine * slow_sine - pole;
            (above, below) = (above * distance + weight * slow_sine * below, below * distance);
        }
        sine * self.per_len * above / below
    }

    #[inline(never)]
    fn sampled_response(&self, bins: F, sine: F) -> F {
        let mut sum = self.cosecant(bins);
        if self.terms == 0 {
            // The continuous window's spectrum, with the step at its ends sampled exactly.
            let angle = bins * num(PI);
            let square = self.beta_squared - angle * angle;
            let root = square.abs().sqrt();
            let continuous = match square > num(-1.0) {
                true => series(square, |k| 2 * k * (2 * k + 1)),
                false => (root * num(1.0 / PI)).sin_pi() / root,
            };
            return self.edge * (continuous + sine * (sum - F::one() / angle));
        }
        let (mut factor, mut m): (F, F) = (num(0.5), F::zero());
        sum *= self.cosines[0];
        for &weight in self.cosines.iter().take(self.terms).skip(1) {
            (factor, m) = (-factor, m + F::one());
            sum += factor * weight * (self.cosecant(bins - m) + self.cosecant(bins + m));
        }
        sine * sum
    }

    /// `1/(len·sin(π·x/len))`.
    #[inline]
    fn cosecant(&self, x: F) -> F {
        let square = (x * (num::<F>(PI) / self.len)).squared();
        if !F::IS_NARROW && square < num(4e-3) {
            let rest = num::<F>(1.0 / 6.0) + square * (num::<F>(7.0 / 360.0) + square * num(31.0 / 15120.0));
            return (F::one() + square * rest) / (x * num(PI));
        }
        F::one() / (self.len * (x / self.len).sin_pi())
    }
}

/// `1 + x/d(1) + x²/(d(1)·d(2)) + …`
#[inline(always)]
fn series<F: Scalar>(x: F, divisor: impl Fn(isize) -> isize) -> F {
    let (mut sum, mut term, mut k) = (F::zero(), F::one(), 0);
    while term.abs() > sum * num(if F::IS_NARROW { 1e-8 } else { 1e-17 }) {
        (sum, k) = (sum + term, k + 1);
        term *= x / F::whole(divisor(k));
    }
    sum
}
