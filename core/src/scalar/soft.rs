//! Floating point for chips with no FPU, several times cheaper than the compiler's.
//!
//! It saves by leaving out what fits do not need: it rounds towards zero, has no subnormal numbers
//! and no NaN, and treats infinity as one more large number.

use core::cmp::Ordering;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

use num_traits::{Num, One, Zero};

use super::{Scalar, num};

/// A number with the bits of an `f32`, good to about 4e-7.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Soft(u32);

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 255 << 23;

impl Soft {
    #[inline(always)]
    fn exponent(self) -> i32 {
        ((self.0 << 1) >> 24) as i32
    }

    /// With its leading one in the top bit.
    #[inline(always)]
    fn digits(self) -> u32 {
        (self.0 << 8) | SIGN
    }

    /// The number whose `digits`, which are not zero, would have this exponent if they began in the top bit.
    #[inline(always)]
    fn pack(sign: u32, mut exponent: i32, mut digits: u32) -> Self {
        while digits < SIGN {
            (digits, exponent) = (digits << 1, exponent - 1);
        }
        // The leading one is not dropped, but adds one to the exponent.
        let below = (exponent - 1) as u32;
        if below >= 254 {
            return Self::out_of_range(sign, exponent);
        }
        Self((((sign >> 31) << 8 | below) << 23) + (digits >> 8))
    }

    #[cold]
    #[inline(never)]
    fn out_of_range(sign: u32, exponent: i32) -> Self {
        Self((sign & SIGN) | if exponent < 1 { 0 } else { INFINITY })
    }

    /// `value·2^exponent`.
    #[inline(never)]
    pub(crate) fn scaled(value: i32, exponent: i32) -> Self {
        let (mut digits, mut exponent) = (value.unsigned_abs(), exponent + 158);
        if digits == 0 {
            return Self(0);
        }
        while digits >> 26 == 0 {
            (digits, exponent) = (digits << 6, exponent - 6);
        }
        Self::pack(value as u32, exponent, digits)
    }

    /// The whole part of `self·2^exponent`, held to `±i32::MAX`.
    #[inline(never)]
    pub(crate) fn truncated(self, exponent: i32) -> i32 {
        let size = match 158 - self.exponent() - exponent {
            ..1 => i32::MAX,
            shift @ 1..32 => (self.digits() >> shift) as i32,
            _ => 0,
        };
        if self.0 < SIGN { size } else { -size }
    }

    /// An integer in the same order.
    #[inline(always)]
    fn rank(self) -> i32 {
        (if self.0 < SIGN { self.0 } else { SIGN.wrapping_sub(self.0) }) as i32
    }
}

impl Add for Soft {
    type Output = Self;

    #[inline(never)]
    fn add(self, other: Self) -> Self {
        let (large, small) = if self.0 << 1 >= other.0 << 1 { (self, other) } else { (other, self) };
        let gap = large.exponent() - small.exponent();
        if small.exponent() == 0 || gap > 25 {
            return large;
        }
        let (digits, part) = (large.digits() >> 1, (small.digits() >> 1) >> gap);
        let digits = if large.0 ^ small.0 < SIGN { digits + part } else { digits - part };
        if digits == 0 { Self(0) } else { Self::pack(large.0, large.exponent() + 1, digits) }
    }
}

impl Mul for Soft {
    type Output = Self;

    #[inline(never)]
    fn mul(self, other: Self) -> Self {
        if self.exponent() == 0 || other.exponent() == 0 {
            return Self(0);
        }
        // Three products that each fit 32 bits.
        let (a, b) = (self.digits() >> 16, other.digits() >> 16);
        let digits = a * b + ((a * (other.0 & 255) + b * (self.0 & 255)) >> 8);
        Self::pack(self.0 ^ other.0, self.exponent() + other.exponent() - 126, digits)
    }
}

impl Div for Soft {
    type Output = Self;

    #[inline(never)]
    fn div(self, other: Self) -> Self {
        if self.exponent() == 0 {
            return Self(0);
        }
        // A line through the reciprocal of the divisor is good to 1/17, and two of Newton's steps to 16 bits.
        let (dividend, divisor) = (self.digits() >> 8, other.digits() >> 8);
        let high = divisor >> 8;
        let mut reciprocal = 92_521 - ((high * 30_840) >> 15);
        for _ in 0..2 {
            reciprocal = (reciprocal * ((high * reciprocal).wrapping_neg() >> 15)) >> 16;
        }
        // A first guess at the quotient has its top 14 bits, and the remainder gives the rest.
        let first = ((dividend >> 8) * reciprocal) >> 17;
        let rest = (dividend << 14).wrapping_sub(first.wrapping_mul(divisor)) as i32;
        let digits = (first << 16).wrapping_add_signed(((rest >> 12) * (reciprocal >> 1) as i32) >> 10);
        Self::pack(self.0 ^ other.0, self.exponent() - other.exponent() + 128, digits | 1)
    }
}

impl Neg for Soft {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0 ^ SIGN)
    }
}

impl Sub for Soft {
    type Output = Self;

    #[inline(never)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Rem for Soft {
    type Output = Self;

    fn rem(self, other: Self) -> Self {
        self - other * Self::scaled((self / other).truncated(0), 0)
    }
}

macro_rules! assignments {
    ($($trait:ident $method:ident $operator:tt),*) => {$(
        impl $trait for Soft {
            #[inline(always)]
            fn $method(&mut self, other: Self) {
                *self = *self $operator other;
            }
        }
    )*};
}

assignments!(AddAssign add_assign +, SubAssign sub_assign -, MulAssign mul_assign *);
assignments!(DivAssign div_assign /, RemAssign rem_assign %);

impl PartialEq for Soft {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.rank() == other.rank()
    }
}

#[inline(never)]
fn is_less(a: Soft, b: Soft) -> bool {
    a.rank() < b.rank()
}

impl PartialOrd for Soft {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.rank().partial_cmp(&other.rank())
    }
    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        is_less(*self, *other)
    }
    #[inline(always)]
    fn gt(&self, other: &Self) -> bool {
        is_less(*other, *self)
    }
    #[inline(always)]
    fn le(&self, other: &Self) -> bool {
        !is_less(*other, *self)
    }
    #[inline(always)]
    fn ge(&self, other: &Self) -> bool {
        !is_less(*self, *other)
    }
}

impl Zero for Soft {
    #[inline(always)]
    fn zero() -> Self {
        Self(0)
    }
    fn is_zero(&self) -> bool {
        self.exponent() == 0
    }
}

impl One for Soft {
    fn one() -> Self {
        num(1.0)
    }
}

impl Num for Soft {
    type FromStrRadixErr = <f32 as Num>::FromStrRadixErr;

    fn from_str_radix(text: &str, radix: u32) -> Result<Self, Self::FromStrRadixErr> {
        f32::from_str_radix(text, radix).map(Self::from_single)
    }
}

impl Scalar for Soft {
    #[inline(always)]
    fn whole(value: isize) -> Self {
        Self::scaled(value as i32, 0)
    }

    #[inline]
    fn nearest(self) -> isize {
        let doubled = self.truncated(1);
        (doubled - doubled / 2) as isize
    }

    #[inline(never)]
    fn sqrt(self) -> Self {
        if self.exponent() == 0 {
            return Self(0);
        }
        // Halving the bits gives 4%, and each of Heron's steps squares that and halves it.
        let mut root = Self((self.0 >> 1) + 0x1FBB_4F2E);
        for _ in 0..2 {
            root = Self((root + self / root).0 - (1 << 23));
        }
        root
    }

    #[inline]
    fn decibels(self) -> Self {
        // The bits are the binary logarithm, but for a bow between powers of two.
        let fraction = (self.0 >> 8) & 0x7FFF;
        let bow = (((fraction * (0x8000 - fraction)) >> 15) * (13_858 - ((fraction * 5_218) >> 15))) >> 15;
        Self::scaled(((self.0 >> 8) + bow) as i32 - (127 << 15), -15) * num(3.010_299_957)
    }
}

#[test]
fn arithmetic_matches_the_hardware() {
    let values = (0..150).map(|i| libm::sinf(i as f32 * 1.7) * libm::exp2f((i * i % 41 - 20) as f32));
    for (a, b) in values.clone().flat_map(|a| values.clone().map(move |b| (a, b))) {
        let (x, y) = (Soft::from_single(a), Soft::from_single(b));
        let is_near =
            |ours: Soft, true_value: f32, size: f32| (ours.single() - true_value).abs() <= 5e-7 * size;
        assert!(
            is_near(x + y, a + b, a.abs() + b.abs()) && is_near(x - y, a - b, a.abs() + b.abs()),
            "{a} {b}"
        );
        assert!(is_near(x * y, a * b, (a * b).abs()), "{a} {b}");
        assert!(b == 0.0 || is_near(x / y, a / b, (a / b).abs()), "{a} {b}");
        assert!(is_near(x.abs().sqrt(), libm::sqrtf(a.abs()), libm::sqrtf(a.abs())), "{a}");
        assert_eq!((x < y, x <= y, x == y, x.truncated(3)), (a < b, a <= b, a == b, (8.0 * a) as i32));
    }
}
