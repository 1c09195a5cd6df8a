//! The numbers that lines are fitted and judged in: `f64` on hosts, and `f32` or [`Soft`] on firmware.

pub(crate) mod constant;
mod soft;

use core::f64::consts::PI;
use core::fmt::Debug;
use core::ops::Neg;

use bytemuck::Pod;
use num_complex::Complex;
use num_traits::NumAssign;
pub use soft::Soft;

use crate::trig;

/// A floating-point number with the layout of `f32` or of `f64`.
///
/// The provided methods are as precise as `f32`, in few instructions and little flash.
pub trait Scalar: Pod + Debug + Send + Sync + PartialOrd + NumAssign + Neg<Output = Self> {
    const IS_NARROW: bool = size_of::<Self>() == 4;

    fn whole(value: isize) -> Self;
    fn nearest(self) -> isize;
    fn sqrt(self) -> Self;
    /// Ten times the decimal logarithm, to 0.01 or better.
    fn decibels(self) -> Self;

    #[inline(always)]
    fn single(self) -> f32 {
        bytemuck::cast(self)
    }

    #[inline(always)]
    fn from_single(value: f32) -> Self {
        bytemuck::cast(value)
    }

    #[inline(always)]
    fn double(self) -> f64 {
        self.single().into()
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self::from_single(self.single().abs())
    }

    /// The larger of the two, or `other` if this is NaN.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if self > other { self } else { other }
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    #[inline(always)]
    fn within(self, limit: Self) -> Self {
        self.max(-limit).min(limit)
    }

    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    /// `e^(iπ·self)`.
    #[inline(never)]
    fn cis_pi(self) -> Complex<Self> {
        let quarters = (self + self).nearest();
        cis_near(quarters as u32, self - Self::whole(quarters) * num(0.5))
    }

    #[inline(always)]
    fn sin_pi(self) -> Self {
        self.cis_pi().im
    }

    /// The unit value at `turn`, in 2^-64ths of a full turn.
    #[inline(always)]
    fn cis_turn(turn: u64) -> Complex<Self> {
        cis_fraction((turn >> 32) as u32)
    }

    /// The angle of `value`, in half turns, to 1e-5.
    #[inline]
    fn half_turns(value: Complex<Self>) -> Self {
        let (x, y) = (value.re.abs(), value.im.abs());
        // The angle from the diagonal has a tangent within ±1. The polynomial is Hastings'.
        let tangent = (y - x) / (y + x);
        let square = tangent * tangent;
        let mut sum: Self = num(0.020_835_1 / PI);
        sum = num::<Self>(-0.085_133 / PI) + square * sum;
        sum = num::<Self>(0.180_141 / PI) + square * sum;
        sum = num::<Self>(-0.330_299_5 / PI) + square * sum;
        sum = num::<Self>(0.999_866 / PI) + square * sum;
        let angle = num::<Self>(0.25) + tangent * sum;
        let angle = if value.re < num(0.0) { num::<Self>(1.0) - angle } else { angle };
        if value.im < num(0.0) { -angle } else { angle }
    }
}

/// `value` in any scalar type, at compile time too.
#[inline(always)]
pub(crate) const fn num<F: Scalar>(value: f64) -> F {
    // SAFETY: a scalar has the layout of the float of its size, and any bits are valid.
    unsafe {
        if F::IS_NARROW {
            core::mem::transmute_copy(&(value as f32))
        } else {
            core::mem::transmute_copy(&value)
        }
    }
}

#[inline(never)]
fn cis_fraction<F: Scalar>(turn: u32) -> Complex<F> {
    let rest = F::whole((turn << 2) as i32 as isize) * num(0.5 / (1u64 << 32) as f64);
    cis_near(turn.wrapping_add(1 << 29) >> 30, rest)
}

/// `e^(iπ·(quarters/2 + rest))`, for `|rest| ≤ ¼`.
#[inline(always)]
fn cis_near<F: Scalar>(quarters: u32, rest: F) -> Complex<F> {
    // Four terms, fitted to within 4e-9.
    let square = rest * rest;
    let mut sum: F = num(-0.589_075_612);
    sum = num::<F>(2.549_767_013) + square * sum;
    sum = num::<F>(-5.167_707_822) + square * sum;
    let sin = rest * (num::<F>(PI - 1e-8) + square * sum);
    let cos = (num::<F>(1.0) - sin * sin).sqrt();
    let value = if quarters & 1 == 0 { Complex::new(cos, sin) } else { Complex::new(-sin, cos) };
    if quarters & 2 == 0 { value } else { -value }
}

impl Scalar for f32 {
    #[inline(always)]
    fn whole(value: isize) -> Self {
        value as Self
    }

    #[inline(always)]
    fn nearest(self) -> isize {
        (self + 0.5_f32.copysign(self)) as isize
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        #[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
        // SAFETY: this ABI has an FPU, and the instructions touch only the registers that are named.
        unsafe {
            // Rust does not let `asm!` pass values in the registers of a single-precision FPU.
            let mut bits = self.to_bits();
            core::arch::asm!(
                "vmov s0, {0}", "vsqrt.f32 s0, s0", "vmov {0}, s0",
                inout(reg) bits, out("s0") _, options(pure, nomem, nostack, preserves_flags),
            );
            Self::from_bits(bits)
        }
        #[cfg(not(all(target_arch = "arm", target_abi = "eabihf")))]
        libm::sqrtf(self)
    }

    #[inline]
    fn decibels(self) -> Self {
        // Its logarithm is rough below 1, where no reported ratio lies.
        10.0 * micromath::F32Ext::log10(self)
    }
}

impl Scalar for f64 {
    #[inline(always)]
    fn whole(value: isize) -> Self {
        value as Self
    }

    #[inline(always)]
    fn nearest(self) -> isize {
        trig::nearest(self) as isize
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        libm::sqrt(self)
    }

    #[inline]
    fn decibels(self) -> Self {
        10.0 * libm::log10(self)
    }

    #[inline(always)]
    fn single(self) -> f32 {
        self as f32
    }

    #[inline(always)]
    fn from_single(value: f32) -> Self {
        value.into()
    }

    #[inline(always)]
    fn double(self) -> f64 {
        self
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }

    #[inline]
    fn cis_pi(self) -> Complex<Self> {
        trig::cis_pi(self)
    }

    #[inline(always)]
    fn sin_pi(self) -> Self {
        trig::sin_pi(self)
    }

    #[inline]
    fn cis_turn(turn: u64) -> Complex<Self> {
        trig::cis_pi(turn as i64 as Self / (1u64 << 63) as Self)
    }

    #[inline]
    fn half_turns(value: Complex<Self>) -> Self {
        libm::atan2(value.im, value.re) / PI
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<F: Scalar>(error: f64) {
        for step in -4000..4000 {
            let x: F = num(f64::from(step) / 997.0);
            let exact = Complex::cis(PI * x.double());
            let turn = (x.double() / 2.0).rem_euclid(1.0) * (1u128 << 64) as f64;
            for value in [x.cis_pi(), F::cis_turn(turn as u64)] {
                assert!((Complex::new(value.re.double(), value.im.double()) - exact).norm() < error, "{x:?}");
            }
            let angle = F::half_turns(Complex::new(num(3.0 * exact.re), num(3.0 * exact.im)));
            assert!((Complex::cis(PI * angle.double()) - exact).norm() < 2e-5, "{x:?}");
            let ratio = libm::exp(f64::from(step + 4000) / 131.0);
            assert!(
                (num::<F>(ratio).decibels().double() - 10.0 * libm::log10(ratio)).abs() < 0.01,
                "{ratio}"
            );
            assert!((x.nearest() as f64 - x.double()).abs() <= 0.5);
        }
    }

    #[test]
    fn functions_match_libm() {
        check::<f64>(1e-14);
        check::<f32>(1.5e-7);
        check::<Soft>(6e-7);
    }
}
