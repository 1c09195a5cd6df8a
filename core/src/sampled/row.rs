//! Sixteen numbers at a time, one for each column of a lattice.
//!
//! These are plain loops with no fused arithmetic, so every instruction set gives the same bits.
//! A phase or a frequency is a `u64` fraction of a turn: times a sample's index, it wraps exactly.

use core::f64::consts::PI;
use core::hint::black_box;
use core::ops::{Add, Mul, Sub};

use num_complex::Complex;
use num_traits::{NumCast, ToPrimitive};

use super::COLUMNS;
use crate::Real;
use crate::simd::HAS_VECTORS;

/// A real number for each column.
pub(super) type Line<T> = [T; COLUMNS];

/// A whole turn, in the units of a phase.
pub(super) const TURN: f64 = (1_u128 << 64) as f64;
pub(super) const HALF_TURN: u64 = 1 << 63;

/// A complex number for each column.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Row<T> {
    pub re: Line<T>,
    pub im: Line<T>,
}

// SAFETY: it is two arrays of floats.
unsafe impl<T: Real> bytemuck::Zeroable for Row<T> {}
// SAFETY: as above, and they leave no padding.
unsafe impl<T: Real> bytemuck::Pod for Row<T> {}

/// Like `array::from_fn`, but sure to be inlined, and so compiled for its caller's instruction set.
#[inline(always)]
pub(super) fn each<V: bytemuck::Pod>(mut value: impl FnMut(usize) -> V) -> Line<V> {
    let mut line = [V::zeroed(); COLUMNS];
    for (column, entry) in line.iter_mut().enumerate() {
        *entry = value(column);
    }
    line
}

/// Converts with no detour through `f64`, which small chips lack.
#[inline(always)]
pub(super) fn real<T: Real>(number: impl ToPrimitive) -> T {
    <T as NumCast>::from(number).unwrap_or(T::zero())
}

/// The greater of two numbers, with no library call.
#[inline(always)]
pub(super) fn greater<T: Real>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// A phase as a share of a turn, from −½ to ½.
#[inline(always)]
pub(super) fn turns<T: Real>(phase: u64) -> T {
    if size_of::<T>() == 4 {
        real::<T>((phase >> 32) as i32) * T::of(1.0 / (1_u64 << 32) as f64)
    } else {
        real::<T>(phase as i64) * T::of(1.0 / TURN)
    }
}

/// Has `values` computed as one vector. Where only their sum is used, the compiler would take the whole
/// calculation apart.
#[inline(always)]
pub(super) fn whole<V: Copy>(values: V) -> V {
    #[repr(align(64))]
    struct Aligned<V>(V);

    if !HAS_VECTORS {
        return values;
    }
    let mut values = Aligned(values);
    black_box(&mut values);
    values.0
}

/// Marks a turn of a loop over rows. Each is a vector already, and gathering across them is far slower.
#[inline(always)]
pub(super) fn row_by_row() {
    if HAS_VECTORS {
        black_box(());
    }
}

#[inline(always)]
pub(super) fn total<T: Real>(line: Line<T>) -> T {
    let line = whole(line);
    let quarter = |c: usize| (line[c] + line[c + 8]) + (line[c + 4] + line[c + 12]);
    let (a, b, c, d) = (quarter(0), quarter(1), quarter(2), quarter(3));
    (a + c) + (b + d)
}

/// The Taylor coefficients of `cos(πx)` and of `sin(πx)`, in turn.
const SERIES: [f64; 24] = {
    let mut series = [1.0; 24];
    let mut power = 1;
    while power < series.len() {
        series[power] = series[power - 1] * if power % 2 == 0 { -PI } else { PI } / power as f64;
        power += 1;
    }
    series
};

impl<T: Real> Row<T> {
    #[inline(always)]
    pub fn zero() -> Self {
        bytemuck::Zeroable::zeroed()
    }

    /// `e^(iπx)`, for `|x| ≤ ½`. A small sine keeps its digits.
    #[inline(always)]
    pub fn half_turned(x: Line<T>) -> Self {
        let square = each(|c| x[c] * x[c]);
        let fourth = each(|c| square[c] * square[c]);
        // Four short chains, for the powers of x that leave each remainder by four.
        let last = if size_of::<T>() == 4 { 8 } else { 20 };
        let mut chains = [[T::zero(); COLUMNS]; 4];
        for (first, chain) in chains.iter_mut().enumerate() {
            let last = if first < 2 && size_of::<T>() == 4 { last + 4 } else { last };
            *chain = [T::of(SERIES[last + first]); COLUMNS];
            for step in 1..=last / 4 {
                *chain = each(|c| chain[c] * fourth[c] + T::of(SERIES[last + first - 4 * step]));
            }
        }
        let [a, b, c, d] = chains;
        Self { re: each(|i| a[i] + c[i] * square[i]), im: each(|i| (b[i] + d[i] * square[i]) * x[i]) }
    }

    /// The point of the unit circle at each column's phase.
    #[inline(always)]
    pub fn turned(phase: impl Fn(usize) -> u64) -> Self {
        let Self { re, im } = Self::half_turned(each(|c| turns(phase(c))));
        Self { re: each(|c| (re[c] - im[c]) * (re[c] + im[c])), im: each(|c| (re[c] + re[c]) * im[c]) }
    }

    /// Each column's phase in turns, to a thousandth of one.
    #[inline(always)]
    pub fn angles(self) -> Line<T> {
        each(|c| {
            let (x, y) = (self.re[c].abs(), self.im[c].abs());
            let slope = (y - x) / (y + x + T::min_positive_value());
            let angle = T::of(0.125) + slope * (T::of(0.154_76) - T::of(0.030_55) * slope * slope);
            let angle = if self.re[c] < T::zero() { T::of(0.5) - angle } else { angle };
            if self.im[c] < T::zero() { -angle } else { angle }
        })
    }

    #[inline(always)]
    pub fn at(&self, column: usize) -> Complex<T> {
        Complex::new(self.re[column % COLUMNS], self.im[column % COLUMNS])
    }

    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { re: self.re, im: each(|c| -self.im[c]) }
    }

    /// `−i·(self − other)`.
    #[inline(always)]
    pub fn across_from(self, other: Self) -> Self {
        Self { re: each(|c| self.im[c] - other.im[c]), im: each(|c| other.re[c] - self.re[c]) }
    }

    #[inline(always)]
    pub fn scale(self, factor: T) -> Self {
        self.weigh([factor; COLUMNS])
    }

    #[inline(always)]
    pub fn weigh(self, weights: Line<T>) -> Self {
        Self { re: each(|c| self.re[c] * weights[c]), im: each(|c| self.im[c] * weights[c]) }
    }

    #[inline(always)]
    pub fn times(self, factor: Complex<T>) -> Self {
        self * Self::splat(factor)
    }

    #[inline(always)]
    pub fn splat(value: Complex<T>) -> Self {
        Self { re: [value.re; COLUMNS], im: [value.im; COLUMNS] }
    }

    #[inline(always)]
    pub fn sum(self) -> Complex<T> {
        Complex::new(total(self.re), total(self.im))
    }

    /// The mean of the columns' estimates, and five of its standard errors.
    /// With Gaussian noise the true value is farther off less than once in 10^6.
    #[inline(always)]
    pub fn estimate(self) -> (Complex<T>, T) {
        let (mean, scatter) = self.scatter();
        (mean, (scatter * T::of(25.0 / (COLUMNS - 1) as f64)).sqrt())
    }

    /// The mean of its entries, and their mean power about it.
    #[inline(always)]
    pub fn scatter(self) -> (Complex<T>, T) {
        let mean = self.mean();
        (mean, (self - Self::splat(mean)).energy())
    }

    #[inline(always)]
    pub fn mean(self) -> Complex<T> {
        self.sum().scale(T::of(1.0 / COLUMNS as f64))
    }

    /// How much of `tone`, whose entries have magnitude one, it holds.
    #[inline(always)]
    pub fn along(self, tone: Self) -> Complex<T> {
        (self * tone.conj()).mean()
    }

    /// The mean power of its entries.
    #[inline(always)]
    pub fn energy(self) -> T {
        total(each(|c| self.re[c] * self.re[c] + self.im[c] * self.im[c])) * T::of(1.0 / COLUMNS as f64)
    }
}

impl<T: Real> Add for Row<T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: each(|c| self.re[c] + other.re[c]), im: each(|c| self.im[c] + other.im[c]) }
    }
}

impl<T: Real> Sub for Row<T> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: each(|c| self.re[c] - other.re[c]), im: each(|c| self.im[c] - other.im[c]) }
    }
}

impl<T: Real> Mul for Row<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: each(|c| self.re[c] * other.re[c] - self.im[c] * other.im[c]),
            im: each(|c| self.re[c] * other.im[c] + self.im[c] * other.re[c]),
        }
    }
}
