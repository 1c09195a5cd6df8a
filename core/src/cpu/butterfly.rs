//! Small DFTs on vectors of complex numbers, one transform to a lane.

use core::f64::consts::FRAC_1_SQRT_2;
use core::ops::{Add, Sub};

use bytemuck::{Pod, Zeroable};
use num_complex::Complex;

use crate::Real;
use crate::simd::{Arithmetic, Lanes};

/// Two vectors in memory: real parts and then imaginary ones, or as many interleaved values.
pub(super) type Group<T, L> = [<L as Lanes<T>>::Block; 2];

/// A complex number in each lane.
#[repr(C)]
pub struct Pair<T, L: Arithmetic<T>> {
    pub re: L::Vector,
    pub im: L::Vector,
}

// SAFETY: two vectors, with nothing between them.
unsafe impl<T, L: Arithmetic<T, Vector: Zeroable>> Zeroable for Pair<T, L> {}
// SAFETY: as above.
unsafe impl<T: 'static, L: Arithmetic<T, Vector: Pod> + 'static> Pod for Pair<T, L> {}

impl<T, L: Arithmetic<T>> Copy for Pair<T, L> {}

impl<T, L: Arithmetic<T>> Clone for Pair<T, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, L: Arithmetic<T>> Add for Pair<T, L> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<T, L: Arithmetic<T>> Sub for Pair<T, L> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<T: Real, L: Arithmetic<T>> Pair<T, L> {
    #[inline(always)]
    pub fn zero(lanes: L) -> Self {
        Self::splat(lanes, Complex::new(T::zero(), T::zero()))
    }

    #[inline(always)]
    pub fn splat(lanes: L, value: Complex<T>) -> Self {
        Self { re: lanes.splat(value.re), im: lanes.splat(value.im) }
    }

    #[inline(always)]
    pub fn times(self, lanes: L, other: Self) -> Self {
        Self {
            re: lanes.mul_sub(self.re, other.re, self.im * other.im),
            im: lanes.mul_add(self.re, other.im, self.im * other.re),
        }
    }

    /// `self + factor·other`.
    #[inline(always)]
    fn plus_scaled(self, lanes: L, factor: f64, other: Self) -> Self {
        let factor = lanes.splat(T::of(factor));
        Self { re: lanes.mul_add(other.re, factor, self.re), im: lanes.mul_add(other.im, factor, self.im) }
    }

    /// `(self − i·other, self + i·other)`.
    #[inline(always)]
    fn cross(self, other: Self) -> (Self, Self) {
        (
            Self { re: self.re + other.im, im: self.im - other.re },
            Self { re: self.re - other.im, im: self.im + other.re },
        )
    }

    /// The spectra of two real signals that were transformed as the real and imaginary parts of one,
    /// from its values at a frequency and at the opposite one.
    #[inline(always)]
    pub fn untangle(self, lanes: L, opposite: Self) -> (Self, Self) {
        let half = lanes.splat(T::of(0.5));
        (
            Self { re: (self.re + opposite.re) * half, im: (self.im - opposite.im) * half },
            Self { re: (self.im + opposite.im) * half, im: (opposite.re - self.re) * half },
        )
    }
}

impl<T: Real, L: Lanes<T>> Pair<T, L> {
    #[inline(always)]
    pub fn load(lanes: L, group: &Group<T, L>) -> Self {
        Self { re: lanes.load(&group[0]), im: lanes.load(&group[1]) }
    }

    #[inline(always)]
    pub fn store(self, lanes: L) -> Group<T, L> {
        [lanes.store(self.re), lanes.store(self.im)]
    }

    /// Parts interleaved values into real and imaginary ones.
    #[inline(always)]
    pub fn unzip(self, lanes: L) -> Self {
        let (re, im) = lanes.unzip(self.re, self.im);
        Self { re, im }
    }

    #[inline(always)]
    pub fn zip(self, lanes: L) -> Self {
        let (re, im) = lanes.zip(self.re, self.im);
        Self { re, im }
    }
}

/// `(cos, sin)` of `2π·j/radix` for `j` from 0 to `radix/2`.
const fn odd_roots(radix: usize) -> [(f64, f64); 4] {
    const ONE: (f64, f64) = (1.0, 0.0);
    match radix {
        3 => [ONE, (-0.5, 0.866_025_403_784_438_6), ONE, ONE],
        5 => [
            ONE,
            (0.309_016_994_374_947_45, 0.951_056_516_295_153_5),
            (-0.809_016_994_374_947_5, 0.587_785_252_292_473_1),
            ONE,
        ],
        _ => [
            ONE,
            (0.623_489_801_858_733_5, 0.781_831_482_468_029_8),
            (-0.222_520_933_956_314_4, 0.974_927_912_181_823_6),
            (-0.900_968_867_902_419_1, 0.433_883_739_117_558_1),
        ],
    }
}

/// The forward DFT of `x`, in place and in natural order. `RADIX` is 1, 2, 3, 4, 5, 7, 8 or 16.
#[inline(always)]
pub(crate) fn dft<T: Real, L: Arithmetic<T>, const RADIX: usize>(lanes: L, x: &mut [Pair<T, L>; RADIX]) {
    let x = x.as_mut_slice();
    if const { RADIX == 2 } {
        (x[0], x[1]) = (x[0] + x[1], x[0] - x[1]);
    } else if const { RADIX == 4 } {
        [x[0], x[1], x[2], x[3]] = dft4([x[0], x[1], x[2], x[3]]);
    } else if const { RADIX == 8 } {
        let even = dft4([x[0], x[2], x[4], x[6]]);
        let odd = dft4([x[1], x[3], x[5], x[7]]);
        (x[0], x[4]) = (even[0] + odd[0], even[0] - odd[0]);
        (x[2], x[6]) = even[2].cross(odd[2]);
        // The eighth roots' common factor rides on the fused additions.
        let (first, third) = (odd[1].cross(odd[1]).0, odd[3].cross(odd[3]).1);
        x[1] = even[1].plus_scaled(lanes, FRAC_1_SQRT_2, first);
        x[5] = even[1].plus_scaled(lanes, -FRAC_1_SQRT_2, first);
        x[3] = even[3].plus_scaled(lanes, -FRAC_1_SQRT_2, third);
        x[7] = even[3].plus_scaled(lanes, FRAC_1_SQRT_2, third);
    } else if const { RADIX == 16 } {
        dft16(lanes, x);
    } else if const { RADIX > 1 } {
        dft_odd::<T, L, RADIX>(lanes, x);
    }
}

#[inline(always)]
fn dft4<T: Real, L: Arithmetic<T>>([a, b, c, d]: [Pair<T, L>; 4]) -> [Pair<T, L>; 4] {
    let (first, third) = (a - c).cross(b - d);
    [(a + c) + (b + d), first, (a + c) - (b + d), third]
}

#[inline(always)]
fn dft16<T: Real, L: Arithmetic<T>>(lanes: L, x: &mut [Pair<T, L>]) {
    const COS: f64 = 0.923_879_532_511_286_7;
    const SIN: f64 = 0.382_683_432_365_089_8;
    const HALF: f64 = FRAC_1_SQRT_2;
    macro_rules! turn {
        ($value:expr, $re:expr, $im:expr) => {
            $value.times(lanes, Pair::splat(lanes, Complex::new(T::of($re), T::of($im))))
        };
    }
    let a = dft4([x[0], x[4], x[8], x[12]]);
    let b = dft4([x[1], x[5], x[9], x[13]]);
    let c = dft4([x[2], x[6], x[10], x[14]]);
    let d = dft4([x[3], x[7], x[11], x[15]]);
    [x[0], x[4], x[8], x[12]] = dft4([a[0], b[0], c[0], d[0]]);
    [x[1], x[5], x[9], x[13]] =
        dft4([a[1], turn!(b[1], COS, -SIN), turn!(c[1], HALF, -HALF), turn!(d[1], SIN, -COS)]);
    let quarter = Pair { re: c[2].im, im: -c[2].re };
    [x[2], x[6], x[10], x[14]] = dft4([a[2], turn!(b[2], HALF, -HALF), quarter, turn!(d[2], -HALF, -HALF)]);
    [x[3], x[7], x[11], x[15]] =
        dft4([a[3], turn!(b[3], SIN, -COS), turn!(c[3], -HALF, -HALF), turn!(d[3], -COS, SIN)]);
}

/// Pairs each input with its opposite, which halves the multiplications.
#[inline(always)]
fn dft_odd<T: Real, L: Arithmetic<T>, const RADIX: usize>(lanes: L, x: &mut [Pair<T, L>]) {
    let roots = const { odd_roots(RADIX) };
    let first = x[0];
    let (mut sums, mut differences) = ([first; 4], [first; 4]);
    for j in 1..RADIX.div_ceil(2) {
        (sums[j], differences[j]) = (x[j] + x[RADIX - j], x[j] - x[RADIX - j]);
        x[0] = x[0] + sums[j];
    }
    for q in 1..RADIX.div_ceil(2) {
        let sin = lanes.splat(T::of(roots[q].1));
        let mut even = first.plus_scaled(lanes, roots[q].0, sums[1]);
        let mut odd = Pair { re: differences[1].re * sin, im: differences[1].im * sin };
        for j in 2..RADIX.div_ceil(2) {
            let step = j * q % RADIX;
            let (cos, sin) = roots[step.min(RADIX - step) % 4];
            even = even.plus_scaled(lanes, cos, sums[j]);
            odd = odd.plus_scaled(lanes, if 2 * step < RADIX { sin } else { -sin }, differences[j]);
        }
        (x[q], x[RADIX - q]) = even.cross(odd);
    }
}
