//! The floating-point types that transforms run in.

use core::fmt::{Debug, Display};

use bytemuck::Pod;
use num_traits::{Float, NumAssign, Signed};

use crate::compact::Word;
use crate::cpu::Panel;
use crate::simd::{Kernel, Level, OneLane, dispatch};

/// `f32` or `f64`.
pub trait Real:
    Precision + Float + Signed + NumAssign + Into<f64> + Pod + Debug + Display + Send + Sync
{
}

/// What differs between the two types. It cannot be named outside the crate, which seals [`Real`].
pub trait Precision: Sized {
    /// The type itself, as the compact engine sees it.
    type Word: Word<Real = Self>;
    /// Total energies in this range leave every square that matters normal and finite.
    const SAFE_ENERGY: (f64, f64);

    /// A line this far below the whole spectrum, in amplitude, may be rounding.
    const ROUNDING: f64;

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    /// The power of two that brings this size near 1, or 1 for zero.
    fn unit_scale(self) -> Self;
    /// Orders non-negative values as integers, with NaN last.
    fn rank(self) -> u64;
    fn dispatch<K: Kernel<Self>>(level: Level, kernel: K) -> K::Output;
    /// Not generic, so that the largest kernel is compiled here and not in every user's crate.
    fn transform_panel(level: Level, panel: Panel<'_, Self>);
}

macro_rules! real {
    ($type:ty, $safe_energy:expr, $widest_scale:expr, $rounding:expr) => {
        impl Real for $type {}

        impl Precision for $type {
            type Word = Self;
            const SAFE_ENERGY: (f64, f64) = $safe_energy;
            const ROUNDING: f64 = $rounding;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }
            #[inline]
            fn unit_scale(self) -> Self {
                // The widest scales are still normal numbers.
                let (shift, bias) = (Self::MANTISSA_DIGITS - 1, Self::MAX_EXP - 1);
                let exponent = if self == 0.0 { 0 } else { (self.to_bits() >> shift) as i32 - bias + 1 };
                let twos = bias - exponent.clamp(-$widest_scale, $widest_scale);
                Self::from_bits(((twos as u64) << shift) as _)
            }
            #[inline(always)]
            fn rank(self) -> u64 {
                self.to_bits().into()
            }
            #[inline]
            fn dispatch<K: Kernel<Self>>(level: Level, kernel: K) -> K::Output {
                dispatch!(
                    level,
                    (simd, BYTES) => fearless_simd::Simd::vectorize(
                        simd,
                        #[inline(always)]
                        || kernel.run(crate::simd::Wide::<_, { BYTES / size_of::<$type>() }>(simd)),
                    ),
                    kernel.run(OneLane)
                )
            }
            #[inline(never)]
            fn transform_panel(level: Level, panel: Panel<'_, Self>) {
                Self::dispatch(level, panel);
            }
        }
    };
}

real!(f32, (1e-12, 1e36), 120, 1e-6);
real!(f64, (1e-200, 1e300), 1000, 1e-11);
