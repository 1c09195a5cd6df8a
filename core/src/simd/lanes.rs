use core::ops::{Add, Mul, Neg, Sub};

use bytemuck::Pod;
use fearless_simd::{SimdFloatElement, prelude::*};

/// What a butterfly needs. Of two factors, the second is a constant or a twiddle.
pub trait Arithmetic<T>: Copy {
    type Vector: Copy
        + Add<Output = Self::Vector>
        + Sub<Output = Self::Vector>
        + Mul<Output = Self::Vector>
        + Neg<Output = Self::Vector>;

    fn splat(self, value: T) -> Self::Vector;
    /// `a·b + c`, fused where the chip can.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// `a·b − c`, fused where the chip can.
    fn mul_sub(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
}

/// A native-width vector of `T` on one instruction set. The implementor is the set's token.
pub trait Lanes<T>: Arithmetic<T> {
    const LEN: usize;
    /// How many vectors the chip is sure to hold in registers.
    const REGISTERS: usize =
        if size_of::<Self::Block>() == 64 || cfg!(target_arch = "aarch64") { 32 } else { 16 };
    /// A vector as it lies in memory, with the alignment of `T`.
    type Block: Pod + AsRef<[T]> + AsMut<[T]>;

    /// Runs `body` as a function of its own, compiled for this instruction set.
    fn enter<R>(self, body: impl FnOnce() -> R) -> R;
    fn load(self, block: &Self::Block) -> Self::Vector;
    fn store(self, vector: Self::Vector) -> Self::Block;
    /// The larger of each pair of lanes; either one, if one is NaN.
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Splits `a` followed by `b` into its even and its odd lanes.
    fn unzip(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);
    /// The inverse of [`Lanes::unzip`].
    fn zip(self, even: Self::Vector, odd: Self::Vector) -> (Self::Vector, Self::Vector);
    fn reverse(self, vector: Self::Vector) -> Self::Vector;
    /// Bit `i` is set where lane `i` of `a` is at least that of `b`.
    fn at_least(self, a: Self::Vector, b: Self::Vector) -> u64;
    fn sum_lanes(self, vector: Self::Vector) -> T;
    fn max_lane(self, vector: Self::Vector) -> T;
}

/// A routine written once for every instruction set.
pub trait Kernel<T> {
    type Output;
    /// Implementations are `#[inline(always)]`, or they miss the instruction set.
    fn run<L: Lanes<T>>(self, lanes: L) -> Self::Output;
}

/// The SIMD instruction set `S`, whose vectors hold `LEN` values.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "unused on targets with no SIMD")]
pub(crate) struct Wide<S, const LEN: usize>(pub S);

impl<T: SimdFloatElement + Pod, S: Simd, const LEN: usize> Arithmetic<T> for Wide<S, LEN> {
    type Vector = T::Native<S>;

    #[inline(always)]
    fn splat(self, value: T) -> Self::Vector {
        SimdBase::splat(self.0, value)
    }
    #[inline(always)]
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
        a.mul_add(b, c)
    }
    #[inline(always)]
    fn mul_sub(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
        a.mul_sub(b, c)
    }
}

impl<T: SimdFloatElement + Pod, S: Simd, const LEN: usize> Lanes<T> for Wide<S, LEN> {
    const LEN: usize = LEN;
    type Block = [T; LEN];

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        self.0.vectorize(body)
    }
    #[inline(always)]
    fn load(self, block: &[T; LEN]) -> Self::Vector {
        SimdBase::from_slice(self.0, block)
    }
    #[inline(always)]
    fn store(self, vector: Self::Vector) -> [T; LEN] {
        let mut block = [T::zeroed(); LEN];
        vector.store_slice(&mut block);
        block
    }
    #[inline(always)]
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        a.max(b)
    }
    #[inline(always)]
    fn unzip(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector) {
        a.deinterleave(b)
    }
    #[inline(always)]
    fn zip(self, even: Self::Vector, odd: Self::Vector) -> (Self::Vector, Self::Vector) {
        even.interleave(odd)
    }
    #[inline(always)]
    fn reverse(self, vector: Self::Vector) -> Self::Vector {
        vector.reverse()
    }
    #[inline(always)]
    fn at_least(self, a: Self::Vector, b: Self::Vector) -> u64 {
        a.simd_ge(b).to_bitmask()
    }
    #[inline(always)]
    fn sum_lanes(self, vector: Self::Vector) -> T {
        vector.reduce_sum()
    }
    #[inline(always)]
    fn max_lane(self, vector: Self::Vector) -> T {
        vector.reduce_max()
    }
}

/// Scalar code, for chips with no SIMD.
#[derive(Clone, Copy)]
pub struct OneLane;

impl<T: num_traits::Float + Pod> Arithmetic<T> for OneLane {
    type Vector = T;

    #[inline(always)]
    fn splat(self, value: T) -> T {
        value
    }
    #[inline(always)]
    fn mul_add(self, a: T, b: T, c: T) -> T {
        a * b + c
    }
    #[inline(always)]
    fn mul_sub(self, a: T, b: T, c: T) -> T {
        a * b - c
    }
}

impl<T: num_traits::Float + Pod> Lanes<T> for OneLane {
    const LEN: usize = 1;
    type Block = [T; 1];

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
    #[inline(always)]
    fn load(self, block: &[T; 1]) -> T {
        block[0]
    }
    #[inline(always)]
    fn store(self, vector: T) -> [T; 1] {
        [vector]
    }
    #[inline(always)]
    fn max(self, a: T, b: T) -> T {
        if a > b { a } else { b }
    }
    #[inline(always)]
    fn unzip(self, a: T, b: T) -> (T, T) {
        (a, b)
    }
    #[inline(always)]
    fn zip(self, even: T, odd: T) -> (T, T) {
        (even, odd)
    }
    #[inline(always)]
    fn reverse(self, vector: T) -> T {
        vector
    }
    #[inline(always)]
    fn at_least(self, a: T, b: T) -> u64 {
        u64::from(a >= b)
    }
    #[inline(always)]
    fn sum_lanes(self, vector: T) -> T {
        vector
    }
    #[inline(always)]
    fn max_lane(self, vector: T) -> T {
        vector
    }
}
