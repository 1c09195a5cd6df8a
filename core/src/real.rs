//! The floating-point types that transforms run in.

use core::fmt::{Debug, Display};

use bytemuck::Pod;
use num_traits::{Float, NumAssign, Signed};

use crate::cpu::Panel;
use crate::simd::{Kernel, Level, OneLane, dispatch};

/// `f32` or `f64`.
pub trait Real:
    Precision + Float + Signed + NumAssign + Into<f64> + Pod + Debug + Display + Send + Sync
{
}

/// What differs between the two types. It cannot be named outside the crate, which seals [`Real`].
pub trait Precision: Sized {
    /// Total energies in this range leave every square that matters normal and finite.
    const SAFE_ENERGY: (f64, f64);
    /// Scales from `2^-this` to `2^this` are normal numbers.
    const WIDEST_SCALE: i32;
    /// A line this far below the whole spectrum, in amplitude, may be rounding.
    const ROUNDING: f64;

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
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
            const SAFE_ENERGY: (f64, f64) = $safe_energy;
            const WIDEST_SCALE: i32 = $widest_scale;
            const ROUNDING: f64 = $rounding;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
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
