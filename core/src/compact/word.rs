//! The numbers that the compact transform runs in: floats, or the [`Q`] of fixed point.

use core::mem::transmute_copy;
use core::ops::{Add, Mul, Neg, Sub};

use bytemuck::Pod;
use num_complex::Complex;

use super::Q;
use super::fft::{Table, table};
use crate::Real;
use crate::cpu::Pair;
use crate::real::Precision;
use crate::scalar::{Scalar, num};
use crate::simd::{Arithmetic, OneLane};

/// A complex word, in the form that the butterflies take.
pub type Value<W> = Pair<<W as Word>::Real, <W as Word>::Lane>;

/// A part of a sample, of a bin or of a twiddle, or a power. Of two factors, the second is at most 1.
pub trait Word:
    Pod
    + Send
    + Sync
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    /// The type of results and of constants.
    type Real: Real;
    type Lane: Arithmetic<Self::Real, Vector = Self> + 'static;
    /// What lines are fitted in. It has the layout of `Real`.
    type Scalar: Scalar;
    const LANE: Self::Lane;
    /// Whether each step must scale its results down, and twiddles come from a table.
    const IS_FIXED: bool;
    /// A line this far below the whole spectrum, in amplitude, may be rounding.
    const ROUNDING: f64;
    /// The twiddles of the first stages of a packed column.
    const TABLES: [&'static Table<Self>; 3];

    /// `e^(−2πi·turn/2^64)`.
    fn root(turn: u64) -> Value<Self>;
    /// `value·gain` in fixed point, and otherwise `value`.
    fn whole(value: i32, gain: Self) -> Self;
    /// Divided by `2^times` in fixed point, and otherwise as it is.
    fn halved(self, times: u32) -> Self;
    /// The product with a factor, of a word that has `spare_bits` unused at its top.
    fn times_finely(self, factor: Self, spare_bits: u32) -> Self;
    /// At least the squared magnitude.
    fn power(value: Value<Self>) -> Self;
    /// Its value, as a part or as a power.
    fn scalar(self) -> Self::Scalar;
    /// The inverse, rounded down.
    fn from_scalar(value: Self::Scalar) -> Self;

    /// The squared magnitude, as finely as a floor needs it.
    #[inline(always)]
    fn fine_power(value: Value<Self>) -> Self::Scalar {
        Self::power(value).scalar()
    }

    /// This plus the power of `value`.
    #[inline(always)]
    fn plus_power(self, value: Value<Self>) -> Self {
        if Self::IS_FIXED {
            self + Self::power(value)
        } else {
            self + value.re * value.re + value.im * value.im
        }
    }

    #[inline(always)]
    fn constant(value: f64) -> Self {
        factor(value)
    }

    #[inline(always)]
    fn complex(value: Value<Self>) -> Complex<Self::Scalar> {
        Complex::new(value.re.scalar(), value.im.scalar())
    }
}

/// A factor from −1 to 1, at compile time too.
#[inline(always)]
pub(super) const fn factor<W: Word>(value: f64) -> W {
    // SAFETY: a word is a `Q`, or else a float that is its own scalar.
    unsafe {
        if W::IS_FIXED { transmute_copy(&Q::factor(value)) } else { transmute_copy(&num::<W::Scalar>(value)) }
    }
}

macro_rules! float_word {
    ($($float:ty),*) => {$(
        impl Word for $float {
            type Real = Self;
            type Lane = OneLane;
            type Scalar = Self;
            const LANE: OneLane = OneLane;
            const IS_FIXED: bool = false;
            const TABLES: [&'static Table<Self>; 3] = [&table::<Self, 8>(), &table::<Self, 32>(), &table::<Self, 128>()];
            const ROUNDING: f64 = <Self as Precision>::ROUNDING;

            #[inline(always)]
            fn root(turn: u64) -> Value<Self> {
                let value = Self::cis_turn(turn.wrapping_neg());
                Pair { re: value.re, im: value.im }
            }
            #[inline(always)]
            fn whole(value: i32, _: Self) -> Self {
                value as Self
            }
            #[inline(always)]
            fn halved(self, _: u32) -> Self {
                self
            }
            #[inline(always)]
            fn times_finely(self, factor: Self, _: u32) -> Self {
                self * factor
            }
            #[inline(always)]
            fn power(value: Value<Self>) -> Self {
                value.re * value.re + value.im * value.im
            }
            #[inline(always)]
            fn scalar(self) -> Self {
                self
            }
            #[inline(always)]
            fn from_scalar(value: Self) -> Self {
                value
            }
        }
    )*};
}

float_word!(f32, f64);

/// A circle cut into equal steps, whose angles wrap as integers do.
#[derive(Clone, Copy, Debug)]
pub struct Circle {
    /// One step, in 2^-128ths of a turn.
    step: [u64; 2],
}

impl Circle {
    pub const fn new(steps: usize) -> Self {
        let step = (u128::MAX / steps as u128).wrapping_add(1);
        Self { step: [(step >> 64) as u64, step as u64] }
    }

    /// The angle of `steps`, in 2^-64ths of a turn. Only `f64` would notice the lower half of a step.
    #[inline(always)]
    pub fn turn<W>(&self, steps: usize) -> u64 {
        let carry =
            if size_of::<W>() == 8 { ((u128::from(self.step[1]) * steps as u128) >> 64) as u64 } else { 0 };
        self.step[0].wrapping_mul(steps as u64).wrapping_add(carry)
    }
}

/// Gives the roots of unity at equal steps, each for one multiplication. It is good for about 16 of them.
#[derive(Clone, Copy)]
pub(super) struct Rotor<W: Word> {
    now: Value<W>,
    step: Value<W>,
    /// The same as angles, for fixed point, in which a product would lose too much.
    turn: u64,
    step_turn: u64,
}

impl<W: Word> Rotor<W> {
    /// It must be [`set`](Self::set) before it is used.
    #[inline(always)]
    pub fn new(step_turn: u64) -> Self {
        let step = if W::IS_FIXED { bytemuck::Zeroable::zeroed() } else { W::root(step_turn) };
        Self { now: step, step, turn: 0, step_turn }
    }

    /// A rotor that starts at 1, and whose step is known as a root too.
    #[inline(always)]
    pub fn with_step(step: Value<W>, step_turn: u64) -> Self {
        Self { now: Pair { re: W::constant(1.0), im: W::zeroed() }, step, turn: 0, step_turn }
    }

    #[inline(always)]
    pub fn set(&mut self, turn: u64) {
        self.turn = turn;
        if !W::IS_FIXED {
            self.now = W::root(turn);
        }
    }

    /// The angle of the next root, in fixed point.
    #[inline(always)]
    pub fn turn(&self) -> u64 {
        self.turn
    }

    #[inline(always)]
    pub fn next(&mut self) -> Value<W> {
        let value = if W::IS_FIXED { W::root(self.turn) } else { self.now };
        self.turn = self.turn.wrapping_add(self.step_turn);
        self.now = self.now.times(W::LANE, self.step);
        value
    }
}

#[inline(always)]
pub(super) fn halved<W: Word>(value: Value<W>, times: u32) -> Value<W> {
    Pair { re: value.re.halved(times), im: value.im.halved(times) }
}
