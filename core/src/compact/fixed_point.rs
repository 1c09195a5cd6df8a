//! Fixed point, for chips with no FPU. It needs only a multiplier that gives 32 bits.
//!
//! Words keep 32 bits. A product takes the top 18 of the data and the top 16 of the twiddle.

use core::ops::{Add, Mul, Neg, Sub};

use super::fft::{Table, table};
use super::word::{Value, Word};
use crate::cpu::Pair;
use crate::scalar::Soft;
use crate::simd::Arithmetic;
use crate::trig::sin_pi;

/// As a twiddle or a constant, `2^30` is 1. Data are scaled so that no complex value reaches `2^31`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Q(pub(super) i32);

/// Makes a factor round to the nearest, when its low half is dropped.
const HALF: i32 = 1 << 15;

impl Q {
    #[inline(always)]
    pub(super) const fn factor(value: f64) -> Self {
        Self((value * (1 << 30) as f64) as i32 + HALF)
    }
}

/// The sine over a quarter turn, with 1 as `2^15`. One entry past the end spares a test.
static SINES: [u16; 258] = {
    let (mut sines, mut step) = ([0; 258], 0);
    while step < sines.len() {
        sines[step] = (sin_pi(step as f64 / 512.0) * 32_768.0 + 0.5) as u16;
        step += 1;
    }
    sines
};

/// The sine of `turn/2^32` of a turn, as a factor.
#[inline(never)]
fn sine(turn: u32) -> Q {
    let half = (turn << 1) as i32;
    let folded = half.unsigned_abs();
    let step = (folded >> 23) as usize;
    let (low, high) = (i32::from(SINES[step]), i32::from(SINES[step + 1]));
    let size = (low << 15) + (high - low) * ((folded << 9) >> 17) as i32;
    Q(HALF + if (turn as i32) < 0 { -size } else { size })
}

impl Add for Q {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Q {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Mul for Q {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Self) -> Self {
        Self((self.0 >> 14).wrapping_mul(factor.0 >> 16))
    }
}

impl Neg for Q {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}

/// The instance of the butterflies for [`Q`].
#[derive(Clone, Copy)]
pub struct FixedLane;

impl Arithmetic<f32> for FixedLane {
    type Vector = Q;

    #[inline(always)]
    fn splat(self, value: f32) -> Q {
        Q::factor(value.into())
    }
    #[inline(always)]
    fn mul_add(self, a: Q, b: Q, c: Q) -> Q {
        a * b + c
    }
    #[inline(always)]
    fn mul_sub(self, a: Q, b: Q, c: Q) -> Q {
        a * b - c
    }
}

impl Word for Q {
    type Real = f32;
    type Lane = FixedLane;
    type Scalar = Soft;
    const LANE: FixedLane = FixedLane;
    const IS_FIXED: bool = true;
    const TABLES: [&'static Table<Self>; 3] =
        [&table::<Self, 8>(), &table::<Self, 32>(), &table::<Self, 128>()];
    const ROUNDING: f64 = 6e-5;

    #[inline(always)]
    fn root(turn: u64) -> Value<Self> {
        let turn = (turn >> 32) as u32;
        Pair { re: sine(turn.wrapping_add(1 << 30)), im: sine(turn.wrapping_neg()) }
    }

    #[inline(always)]
    fn whole(value: i32, gain: Self) -> Self {
        Self(value.wrapping_mul(gain.0))
    }

    #[inline(always)]
    fn halved(self, times: u32) -> Self {
        Self(self.0 >> times)
    }

    #[inline(always)]
    fn times_finely(self, factor: Self, spare_bits: u32) -> Self {
        (Self(self.0 << spare_bits) * factor).halved(spare_bits)
    }

    #[inline(always)]
    fn power(value: Value<Self>) -> Self {
        // Each part is rounded away from zero.
        let square = |part: Self| ((part.0 >> 16) ^ (part.0 >> 31)).wrapping_add(1).wrapping_pow(2);
        Self(square(value.re).wrapping_add(square(value.im)))
    }

    #[inline(never)]
    fn fine_power(value: Value<Self>) -> Soft {
        /// The transform's own rounding is about this large, so no floor is taken to be lower.
        const LEAST: i32 = 1 << 10;
        match Self::power(value) {
            Self(..256) => Soft::scaled(
                (value.re.0 >> 10)
                    .wrapping_pow(2)
                    .wrapping_add((value.im.0 >> 10).wrapping_pow(2))
                    .max(LEAST),
                -44,
            ),
            power => power.scalar(),
        }
    }

    #[inline(always)]
    fn scalar(self) -> Soft {
        Soft::scaled(self.0, -32)
    }

    #[inline(always)]
    fn from_scalar(value: Soft) -> Self {
        Self(value.truncated(32))
    }
}
