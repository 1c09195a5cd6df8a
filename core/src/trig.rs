//! Sines of angles given in half turns. The reduction is exact, so roots of unity keep every digit.

use core::f64::consts::PI;

use num_complex::Complex;

/// The Taylor coefficients of `sin(πx)/x` in `x²`; the first one left out is below 1e-17 at `|x| ≤ ½`.
const SERIES: [f64; 11] = {
    let mut series = [PI; 11];
    let mut i = 1;
    while i < series.len() {
        series[i] = -series[i - 1] * PI * PI / (2 * i * (2 * i + 1)) as f64;
        i += 1;
    }
    series
};

/// The nearest whole number, for `|x| < 2^51`, with no library call.
#[inline(always)]
pub(crate) const fn nearest(x: f64) -> f64 {
    // Without SSE2, x87 registers would keep the digits that the sum is meant to drop.
    if cfg!(all(target_arch = "x86", not(target_feature = "sse2"))) {
        return (x + 0.5_f64.copysign(x)) as i64 as f64;
    }
    const SHIFT: f64 = 1.5 * (1u64 << 52) as f64;
    (x + SHIFT) - SHIFT
}

/// `sin(πx)`.
#[inline(always)]
pub(crate) const fn sin_pi(x: f64) -> f64 {
    let whole = nearest(x);
    let odd = (whole - 2.0 * nearest(0.5 * whole)).abs();
    let x = x - whole;
    let (square, fourth) = (x * x, x * x * (x * x));
    // Two short chains in place of one long one.
    let [a, b, c, d, e, f, g, h, i, j, k] = SERIES;
    let even_terms = a + fourth * (c + fourth * (e + fourth * (g + fourth * (i + fourth * k))));
    let odd_terms = b + fourth * (d + fourth * (f + fourth * (h + fourth * j)));
    x * (even_terms + square * odd_terms) * (1.0 - 2.0 * odd)
}

/// `e^(iπx)`, exact at multiples of a quarter turn.
#[inline]
pub(crate) fn cis_pi(x: f64) -> Complex<f64> {
    let quarters = nearest(2.0 * x);
    let sin = sin_pi(x - 0.5 * quarters);
    let cos = libm::sqrt(1.0 - sin * sin);
    match quarters as i64 & 3 {
        0 => Complex::new(cos, sin),
        1 => Complex::new(-sin, cos),
        2 => Complex::new(-cos, -sin),
        _ => Complex::new(sin, -cos),
    }
}

/// `e^(−2πi·step/len)`.
#[inline]
pub(crate) fn root<T: crate::Real>(step: usize, len: usize) -> Complex<T> {
    let root = cis_pi(-2.0 * step as f64 / len as f64);
    Complex::new(T::of(root.re), T::of(root.im))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_libm() {
        for step in -4000..4000 {
            let x = f64::from(step) / 997.0;
            assert!((sin_pi(x) - libm::sin(PI * x)).abs() < 3e-15, "{x}");
            assert!((cis_pi(x) - Complex::cis(PI * x)).norm() < 3e-15, "{x}");
        }
        assert_eq!(cis_pi(1e9 + 0.5), Complex::new(0.0, 1.0));
    }
}
