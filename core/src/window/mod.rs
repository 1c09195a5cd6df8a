//! Windows, in time and in frequency.
//!
//! Each is sampled at the middles of `n` equal steps. That makes it symmetric, so that its spectrum
//! is real when time is counted from the signal's centre, and gives no sample a weight of zero.

mod curve;

use core::f64::consts::PI;
use core::fmt;
use core::str::FromStr;

pub(crate) use curve::Curve;

use crate::scalar::constant::{exp, sqrt};
use crate::trig::{cis_pi, sin_pi};
use crate::{Error, Real};

/// The window that [`crate::Peaks`] applies. It parses from, and prints as, its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Window {
    /// No taper: the least error in noise, and the most leakage.
    Rectangular,
    /// Side lobes from −31 dB that fall quickly.
    #[default]
    Hann,
    /// Side lobes from −43 dB that fall slowly.
    Hamming,
    /// Side lobes from −58 dB that fall quickly.
    Blackman,
    /// A main lobe ten bins wide with a level top, and side lobes below −90 dB.
    FlatTop,
    /// A greater `beta` gives lower side lobes and a wider main lobe. Its name is `kaiser:BETA`,
    /// or `kaiser` for 8.6.
    Kaiser {
        /// From 0 to 20.
        beta: f64,
    },
}

const BAD_BETA: Error = Error::BadSetting { name: "Kaiser window's beta", expected: "from 0 to 20" };

impl Window {
    /// The weights of `cos(m·θ)`, where θ runs from −π to π. Kaiser's window has none.
    pub(crate) const fn cosines(self) -> &'static [f64] {
        match self {
            Self::Rectangular => &[1.0],
            Self::Hann => &[0.5, 0.5],
            Self::Hamming => &[0.54, 0.46],
            Self::Blackman => &[0.42, 0.5, 0.08],
            Self::FlatTop => &[0.215_578_95, 0.416_631_58, 0.277_263_158, 0.083_578_947, 0.006_947_368],
            Self::Kaiser { .. } => &[],
        }
    }

    pub(crate) const fn check(self) -> Result<(), Error> {
        match self {
            Self::Kaiser { beta } if !(beta >= 0.0 && beta <= 20.0) => Err(BAD_BETA),
            _ => Ok(()),
        }
    }

    /// Whether a weight is the sum of its row and column terms, with no polynomial.
    pub(crate) const fn is_one_cosine(self) -> bool {
        matches!(self.cosines().len(), 1 | 2)
    }

    #[doc(hidden)]
    pub const fn polynomial_len(self) -> usize {
        match self {
            Self::Kaiser { beta } => kaiser_terms(beta),
            _ if self.is_one_cosine() => 0,
            _ => self.cosines().len(),
        }
    }

    /// The weight as a polynomial, highest power first: in `cos θ`, or for Kaiser's in `1 − (θ/π)²`.
    #[doc(hidden)]
    pub fn polynomial<T: Real>(self, coefficients: &mut [T]) {
        let rising = coefficients.iter_mut().rev();
        if let Self::Kaiser { beta } = self {
            let middle = bessel_i0(beta * beta);
            // Negligible terms become zero, as subnormal ones are slow.
            let terms = kaiser_series(beta)
                .map(|term| term / middle)
                .map(|term| if term < 1e-20 { 0.0 } else { term });
            return rising.zip(terms).for_each(|(coefficient, term)| *coefficient = T::of(term));
        }
        const CHEBYSHEV: [[i8; 5]; 5] =
            [[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [-1, 0, 2, 0, 0], [0, -3, 0, 4, 0], [1, 0, -8, 0, 8]];
        for (power, coefficient) in rising.enumerate() {
            let terms =
                self.cosines().iter().zip(CHEBYSHEV).map(|(weight, terms)| weight * f64::from(terms[power]));
            *coefficient = T::of(terms.sum());
        }
    }

    /// The terms `r` of the row that starts at sample `start`. With a column's terms `c`,
    /// `r₀ + r₁·c₀ + r₂·c₁` is the polynomial's variable, or the weight itself.
    #[doc(hidden)]
    pub fn row_terms(self, start: usize, len: usize) -> [f64; 3] {
        let x = (2 * start + 1) as f64 / len as f64 - 1.0;
        let turn = cis_pi(x);
        match *self.cosines() {
            [] => [1.0 - x * x, -2.0 * x, -1.0],
            [constant] => [constant, 0.0, 0.0],
            [constant, weight] => [constant, weight * turn.re, -weight * turn.im],
            _ => [0.0, turn.re, -turn.im],
        }
    }

    #[doc(hidden)]
    pub fn column_terms(self, column: usize, len: usize) -> [f64; 2] {
        let x = 2.0 * column as f64 / len as f64;
        let turn = cis_pi(x);
        if self.cosines().is_empty() { [x, x * x] } else { [turn.re, turn.im] }
    }

    /// The weight at `x`, from −1 to 1.
    #[doc(hidden)]
    pub const fn weight(self, x: f64) -> f64 {
        if let Self::Kaiser { beta } = self {
            return bessel_i0(beta * beta * (1.0 - x * x)) / bessel_i0(beta * beta);
        }
        let (mut sum, mut m) = (self.cosines()[0], 1);
        while m < self.cosines().len() {
            sum += self.cosines()[m] * sin_pi(x * m as f64 + 0.5);
            m += 1;
        }
        sum
    }

    /// The distance in bins from the middle of the main lobe to its first zero.
    #[doc(hidden)]
    pub const fn half_width(self) -> f64 {
        match self {
            Self::Kaiser { beta } => sqrt(1.0 + beta * beta / (PI * PI)),
            _ => self.cosines().len() as f64,
        }
    }

    /// The limit of [`Curve::response`] for a long signal, which is all that a plan needs to know.
    /// `edge` is the weight at the ends.
    pub(crate) const fn ideal_response(self, bins: f64, edge: f64) -> f64 {
        // A step aside from 0/0.
        let bins = bins + 1e-11;
        if let Self::Kaiser { beta } = self {
            let square = beta * beta - PI * PI * bins * bins;
            let root = sqrt(square.abs().max(1e-10));
            return edge * if square > 0.0 { 0.5 * (exp(root) - exp(-root)) } else { sin_pi(root / PI) }
                / root;
        }
        let (mut sum, mut m) = (0.0, self.cosines().len());
        while m > 0 {
            m -= 1;
            sum = self.cosines()[m] * bins / ((bins - m as f64) * (bins + m as f64)) - sum;
        }
        sin_pi(bins) / PI * sum
    }
}

const fn kaiser_terms(beta: f64) -> usize {
    12 + (1.5 * beta) as usize
}

/// The terms of the power series of `I₀(x)`.
fn kaiser_series(x: f64) -> impl Iterator<Item = f64> {
    let terms = (1..)
        .scan(1.0, move |term, k: u32| Some(core::mem::replace(term, *term * x * x / f64::from(4 * k * k))));
    terms.take(kaiser_terms(x))
}

/// `I₀` of the root of `square`.
const fn bessel_i0(square: f64) -> f64 {
    let (mut sum, mut term, mut k) = (0.0, 1.0, 0.0);
    while term > 1e-17 * sum {
        (sum, k) = (sum + term, k + 1.0);
        term *= square / (4.0 * k * k);
    }
    sum
}

const NAMES: [(&str, Window); 6] = [
    ("rectangular", Window::Rectangular),
    ("hann", Window::Hann),
    ("hamming", Window::Hamming),
    ("blackman", Window::Blackman),
    ("flat-top", Window::FlatTop),
    ("kaiser", Window::Kaiser { beta: 8.6 }),
];

/// What other tools call the same windows.
const ALIASES: [(&str, Window); 5] = [
    ("rect", Window::Rectangular),
    ("boxcar", Window::Rectangular),
    ("none", Window::Rectangular),
    ("hanning", Window::Hann),
    ("flattop", Window::FlatTop),
];

impl FromStr for Window {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Some((name, beta)) = text.split_once(':')
            && name.eq_ignore_ascii_case("kaiser")
        {
            let window = Self::Kaiser { beta: beta.parse().map_err(|_| BAD_BETA)? };
            return window.check().map(|()| window);
        }
        let found = NAMES.iter().chain(&ALIASES).find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|&(_, window)| window).ok_or(Error::BadSetting {
            name: "window",
            expected: "hann, rectangular, hamming, blackman, flat-top, kaiser or kaiser:BETA",
        })
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kaiser { beta } => write!(f, "kaiser:{beta}"),
            _ => NAMES.iter().filter(|(_, window)| window == self).try_for_each(|(name, _)| f.pad(name)),
        }
    }
}
