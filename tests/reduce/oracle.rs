//! Test data, and each reduction done the plain way in `f64`.

use spectile::Complex;
use spectile::reduce::Element;

pub type Wide = Complex<f64>;

/// A result or an element, in a type that holds it exactly.
pub trait Exact: Copy {
    fn exact(self) -> Wide;
}

/// An element type that the tests can make.
pub trait Sample: Element<Sum: Exact, Mean: Exact, Real: Exact> + Exact {
    /// The error allowed in a sum, as a share of Σ|x|.
    const SUM_ERROR: f64;
    /// The relative error allowed in a variance.
    const VARIANCE_ERROR: f64;

    /// `a` and `b` are within ±1, or scaled or not finite for the types that allow it.
    fn from_unit(a: f64, b: f64) -> Self;
}

macro_rules! exact {
    ($($real:ty),*) => {$(
        impl Exact for $real {
            fn exact(self) -> Wide {
                Wide::new(self as f64, 0.0)
            }
        }
    )*};
}
exact!(f32, f64, i8, u8, i16, u16, i32, i64, u64);

impl<R: Exact> Exact for Complex<R> {
    fn exact(self) -> Wide {
        Wide::new(self.re.exact().re, self.im.exact().re)
    }
}

macro_rules! sample {
    ($($sample:ty: $sum_error:literal, $variance_error:literal, $make:expr;)*) => {$(
        impl Sample for $sample {
            const SUM_ERROR: f64 = $sum_error;
            const VARIANCE_ERROR: f64 = $variance_error;

            fn from_unit(a: f64, b: f64) -> Self {
                $make(a, b)
            }
        }
    )*};
}
sample! {
    f32: 1e-6, 1e-4, |a, _| a as f32;
    f64: 1e-13, 1e-11, |a, _| a;
    Complex<f32>: 1.5e-6, 1e-4, |a, b| Complex::new(a as f32, b as f32);
    Complex<f64>: 1e-13, 1e-11, Complex::new;
    i8: 1e-13, 1e-11, |a, _| (a * 128.0) as i8;
    u8: 1e-13, 1e-11, |a: f64, _| (a.abs() * 256.0) as u8;
    i16: 1e-13, 1e-11, |a, _| (a * 32_768.0) as i16;
    u16: 1e-13, 1e-11, |a: f64, _| (a.abs() * 65_536.0) as u16;
    i32: 1e-13, 1e-11, |a, _| (a * 2_147_483_648.0) as i32;
}

/// Noise, or as `seed` picks: ties, an offset, spikes, NaNs, infinities, or values whose squares
/// leave `f32`'s range. Integers saturate, which gives them their extremes.
pub fn samples<T: Sample>(len: usize, seed: u64) -> Vec<T> {
    let mut state = seed;
    let mut unit = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    };
    let mut value = || match (seed >> 40 & 15, unit(), unit().abs()) {
        (0 | 1, x, _) => (x * 2.0).round() / 2.0,
        (2 | 3, x, _) => 0.9 + x * 1e-4,
        (4, x, ..0.02) => x * 1e4,
        (5, _, ..0.002) | (6, _, ..0.6) => f64::NAN,
        (7, x, ..0.01) => x * f64::INFINITY,
        (8, x, _) => [f64::NAN, f64::INFINITY.copysign(seed as i64 as f64)][usize::from(x > 0.0)],
        (9, x, _) => x * 1e-25,
        (10, x, _) => x * 1e20,
        (11, x, _) => x.signum() * 3e38,
        (_, x, _) => x,
    };
    (0..len).map(|_| T::from_unit(value(), value())).collect()
}

/// Sums halves, so that the oracle's own error stays near one rounding.
pub fn sum(x: &[Wide], term: &impl Fn(Wide) -> Wide) -> Wide {
    match x {
        [] => Wide::ZERO,
        [only] => term(*only),
        _ => sum(&x[..x.len() / 2], term) + sum(&x[x.len() / 2..], term),
    }
}

pub fn abs(x: Wide) -> f64 {
    x.norm_sqr().sqrt()
}

pub fn norm_l1(x: &[Wide]) -> f64 {
    sum(x, &|x| abs(x).into()).re
}

/// Σ|x| over the finite parts: one part of a complex sum may be finite while the other is not.
pub fn finite_size(x: &[Wide]) -> f64 {
    x.iter().flat_map(|x| [x.re.abs(), x.im.abs()]).filter(|part| part.is_finite()).sum()
}

pub fn energy(x: &[Wide]) -> f64 {
    sum(x, &|x| x.norm_sqr().into()).re
}

pub fn variance(x: &[Wide]) -> f64 {
    let excess = sum(x, &|each| each - x[0]) / x.len() as f64;
    sum(x, &|each| (each - x[0] - excess).norm_sqr().into()).re / x.len() as f64
}

/// The position of the first NaN, or else of the first greatest key.
pub fn position(x: &[Wide], key: impl Fn(Wide) -> f64) -> usize {
    let first_greatest =
        || (0..x.len()).fold(0, |best, at| if key(x[at]) > key(x[best]) { at } else { best });
    x.iter().position(|x| x.is_nan()).unwrap_or_else(first_greatest)
}

/// Checks `got` against the true value, rounded as the type `R` would round it at its range's ends.
#[track_caller]
pub fn assert_close<R: Exact>(name: &str, is_f32: bool, got: R, truth: Wide, error: f64) {
    let got = got.exact();
    for (got, truth) in [(got.re, truth.re), (got.im, truth.im)] {
        let (error, largest) = if is_f32 { (error + 1.5e-45, f32::MAX.into()) } else { (error, f64::MAX) };
        let is_right = match truth.is_finite() {
            true if got.is_infinite() => (truth + error.copysign(got)) * got.signum() > largest,
            true => got == truth || (got - truth).abs() <= error,
            false => got == truth || (got.is_nan() && truth.is_nan()),
        };
        assert!(is_right, "{name}: {got:e} is not within {error:e} of {truth:e}");
    }
}
