//! The functions that a plan needs, as `const fn`s, which libm's are not.

use core::f64::consts::LN_2;

use num_complex::Complex;

use crate::trig::{nearest, sin_pi};

/// For a normal `x`, or 0.
pub const fn sqrt(x: f64) -> f64 {
    // Halving the exponent gives a start within 7%, and each of Newton's steps doubles the digits.
    let (mut root, mut steps) = (f64::from_bits((x.to_bits() + 1.0_f64.to_bits()) / 2), 4);
    while steps > 0 {
        (root, steps) = (0.5 * (root + x / root), steps - 1);
    }
    root
}

/// For `|x| < 700`.
pub const fn exp(x: f64) -> f64 {
    let twos = nearest(x / LN_2);
    let (rest, mut sum, mut term) = (x - twos * LN_2, 1.0, 13.0);
    while term > 0.0 {
        (sum, term) = (1.0 + sum * (rest / term), term - 1.0);
    }
    sum * f64::from_bits(((1023.0 + twos) as u64) << 52)
}

/// For `count ≥ 1`.
pub const fn ln(count: usize) -> f64 {
    let whole = (1usize << count.ilog2()) as f64;
    let ratio = (count as f64 - whole) / (count as f64 + whole);
    let (mut sum, mut term) = (0.0, 21.0);
    while term > 0.0 {
        (sum, term) = (1.0 / term + sum * ratio * ratio, term - 2.0);
    }
    count.ilog2() as f64 * LN_2 + 2.0 * ratio * sum
}

pub const fn cis_pi(x: f64) -> Complex<f64> {
    Complex::new(sin_pi(x + 0.5), sin_pi(x))
}

#[test]
fn they_match_libm() {
    for count in (1..5000).chain([1 << 23, 12_345_678]) {
        let x = count as f64;
        assert!((sqrt(x / 77.0) / libm::sqrt(x / 77.0) - 1.0).abs() < 1e-15, "{x}");
        assert!((ln(count) - libm::log(x)).abs() < 1e-10, "{x}");
        assert!((exp(x % 200.0 / 3.0 - 30.0) / libm::exp(x % 200.0 / 3.0 - 30.0) - 1.0).abs() < 1e-13, "{x}");
    }
}
