//! Powers of two that bring sums and squares of `f64` back into its range.

use super::number::Addend;

/// Above this, all that a sum of `f64` products can lose to underflow is far below one rounding.
pub const LEAST_SAFE: f64 = 1e-270;
/// No sum, square or deviation of numbers within this factor of 1 comes near either end of the range.
pub const ORDINARY: f64 = 1e100;

/// 2⁶⁰⁰: times this, the least number has a normal square; over it, the greatest has a finite one.
const STEP: f64 = f64::from_bits((1023 + 600) << 52);

/// What elements are multiplied by: 2⁶⁰⁰ to the power of -1, 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scale(i8);

impl Scale {
    pub const DOWN: Self = Self(-1);
    pub const ONE: Self = Self(0);
    pub const UP: Self = Self(1);

    /// The scale of this power.
    pub fn of(power: i8) -> Self {
        Self(power.signum())
    }

    /// The next smaller scale, if there is one.
    pub fn smaller(self) -> Option<Self> {
        (self > Self::DOWN).then_some(Self(self.0 - 1))
    }

    /// Takes a value at this scale to the scale `to`. `degree` is 1 for a sum, and 2 for products.
    #[inline(always)]
    pub fn convert<A: Addend>(self, value: A, degree: u8, to: Self) -> A {
        // Step by step, since the whole factor may not be an `f64`.
        let factor = if to > self { STEP } else { 1.0 / STEP };
        (0..degree * to.0.abs_diff(self.0)).fold(value, |value, _| value.times(factor))
    }

    /// The true size of a value at this scale.
    #[inline(always)]
    pub fn undo<A: Addend>(self, value: A, degree: u8) -> A {
        self.convert(value, degree, Self::ONE)
    }

    pub fn factor(self) -> f64 {
        Self::ONE.convert(1.0, 1, self)
    }
}

/// The root of `square(1.0)`, where `square(k)` is a sum of the squares of numbers times `k`.
/// It is right even if that sum is out of range.
#[inline(always)]
pub fn root_in_range(square: impl Fn(f64) -> f64) -> f64 {
    let plain = square(1.0);
    let pick = |large, small| match (plain == f64::INFINITY, plain < LEAST_SAFE) {
        (true, _) => large,
        (_, true) => small,
        _ => 1.0,
    };
    libm::sqrt(square(pick(1.0 / STEP, STEP))) * pick(STEP, 1.0 / STEP)
}
