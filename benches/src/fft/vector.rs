//! The loops around a peer's FFT, with the best instruction set: window, top-k, and a plain read.

use fearless_simd::{Level, SimdFloatElement, dispatch, prelude::*};
use spectile::Complex;

/// `f32` or `f64`, for Spectile and for its peers.
pub trait Value: spectile::Real + spectile::Sample<Real = Self> + rustfft::FftNum + SimdFloatElement {
    fn cast(value: f64) -> Self;
    /// The bits of a power as an `f32`, which sort as it does.
    fn key(self) -> u32;
}

impl Value for f32 {
    fn cast(value: f64) -> Self {
        value as f32
    }
    fn key(self) -> u32 {
        self.to_bits()
    }
}

impl Value for f64 {
    fn cast(value: f64) -> Self {
        value
    }
    fn key(self) -> u32 {
        (self as f32).to_bits()
    }
}

pub fn apply_window<T: Value>(values: &[T], window: &[T], out: &mut [T]) {
    dispatch!(Level::new(), _ => for ((out, &value), &weight) in out.iter_mut().zip(values).zip(window) {
        *out = value * weight;
    });
}

/// The sum of `values`: one read of them.
pub fn read<T: Value>(values: &[T]) -> T {
    #[inline(always)]
    fn sum<T: Value, S: Simd>(simd: S, values: &[T]) -> T {
        let mut sums = [T::Native::<S>::splat(simd, T::cast(0.0)); 4];
        for values in values.chunks_exact(4 * T::Native::<S>::LEN) {
            for (sum, values) in sums.iter_mut().zip(values.chunks_exact(T::Native::<S>::LEN)) {
                *sum += T::Native::<S>::from_slice(simd, values);
            }
        }
        (sums[0] + sums[1] + sums[2] + sums[3]).reduce_sum()
    }
    dispatch!(Level::new(), simd => sum(simd, values))
}

/// Finds the `k` strongest bins. It compares vectors of powers with a threshold, which it raises
/// whenever twice `k` have passed.
pub struct TopK<T> {
    k: usize,
    /// A power's bits above an index's complement.
    keys: Vec<u64>,
    pub found: Vec<(usize, Complex<T>)>,
}

impl<T: Value> TopK<T> {
    pub fn new(k: usize) -> Self {
        Self { k, keys: Vec::with_capacity(2 * k + 64), found: Vec::with_capacity(k) }
    }

    pub fn run(&mut self, bins: &[Complex<T>]) {
        self.keys.clear();
        dispatch!(Level::new(), simd => self.scan(simd, bins));
        if self.keys.len() > self.k {
            self.cut();
        }
        self.keys.sort_unstable();
        self.found.clear();
        self.found.extend(
            self.keys.iter().rev().map(|&key| !(key as u32) as usize).map(|index| (index, bins[index])),
        );
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, bins: &[Complex<T>]) {
        let lanes = T::Native::<S>::LEN;
        let mut threshold = T::cast(0.0);
        for (chunk, values) in bytemuck::cast_slice::<_, T>(bins).chunks_exact(2 * lanes).enumerate() {
            let first = T::Native::<S>::from_slice(simd, &values[..lanes]);
            let (re, im) = first.deinterleave(T::Native::<S>::from_slice(simd, &values[lanes..]));
            let powers = re.mul_add(re, im * im);
            let mut hits = powers.simd_ge(threshold).to_bitmask();
            if hits == 0 {
                continue;
            }
            while hits != 0 {
                let lane = hits.trailing_zeros() as usize;
                hits &= hits - 1;
                self.push(powers[lane], chunk * lanes + lane);
            }
            if self.keys.len() >= 2 * self.k + 16 {
                threshold = T::cast(f32::from_bits((self.cut() >> 32) as u32).into());
            }
        }
        for (index, bin) in bins.iter().enumerate().skip(bins.len() / lanes * lanes) {
            self.push(bin.norm_sqr(), index);
        }
    }

    #[inline(always)]
    fn push(&mut self, power: T, index: usize) {
        self.keys.push((u64::from(power.key()) << 32) | u64::from(!(index as u32)));
    }

    /// Keeps the `k` greatest keys, and gives the least of them.
    fn cut(&mut self) -> u64 {
        let last = *self.keys.select_nth_unstable_by(self.k - 1, |a, b| b.cmp(a)).1;
        self.keys.truncate(self.k);
        last
    }
}
