//! Dense transforms, which open buckets and serve short signals whole.

use num_complex::Complex;

use crate::Real;

/// A forward, unscaled complex FFT of one length.
pub trait Dense<T: Real>: Sync {
    /// How many complex values of scratch the transforms need.
    fn scratch_len(&self) -> usize;

    /// Transforms `data` in place.
    fn transform(&self, data: &mut [Complex<T>], scratch: &mut [Complex<T>]);

    /// Writes the transform of `input` to `output`.
    fn transform_into(&self, input: &[Complex<T>], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        output.copy_from_slice(input);
        self.transform(output, scratch);
    }
}

/// The dense FFT library that a plan is laid out for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DenseLibrary {
    /// microfft, which core has: powers of two up to 1024, in `f32`.
    Microfft,
    /// rustfft, which hosts have: any length.
    Rustfft,
}

impl DenseLibrary {
    pub(crate) const fn takes(self, len: usize, value_bytes: usize) -> bool {
        match self {
            Self::Microfft => len == 1 || (len.is_power_of_two() && len <= 1024 && value_bytes == 4),
            Self::Rustfft => true,
        }
    }

    /// An upper bound on [`Dense::scratch_len`].
    pub const fn scratch_len(self, len: usize) -> usize {
        match self {
            Self::Microfft => 0,
            Self::Rustfft if rough_part(len) == 1 => 2 * len,
            Self::Rustfft => 7 * len,
        }
    }

    /// An upper bound on the bytes that the library allocates for its own tables, while it plans too.
    /// The greatest seen from rustfft 6.4's AVX, SSE and scalar planners are 5 and 15 times the length.
    pub const fn table_bytes(self, len: usize, value_bytes: usize) -> usize {
        match self {
            Self::Microfft => 0,
            Self::Rustfft if rough_part(len) == 1 => 8192 + 6 * len * 2 * value_bytes,
            Self::Rustfft => 8192 + 18 * len * 2 * value_bytes,
        }
    }
}

/// What is left of `len` without its factors 2, 3, 5 and 7.
pub(crate) const fn rough_part(mut len: usize) -> usize {
    let mut factor = 2;
    while factor <= 7 {
        while len > 1 && len.is_multiple_of(factor) {
            len /= factor;
        }
        factor += 1;
    }
    len
}

/// The transforms of [`DenseLibrary::Microfft`].
#[derive(Clone, Copy, Debug)]
pub struct Microfft;

impl<T: Real> Dense<T> for Microfft {
    fn scratch_len(&self) -> usize {
        0
    }

    fn transform(&self, data: &mut [Complex<T>], _: &mut [Complex<T>]) {
        // A transform of one value, the only length planned in f64, changes nothing.
        if size_of::<T>() != size_of::<f32>() {
            return;
        }
        let data: &mut [Complex<f32>] = bytemuck::cast_slice_mut(data);
        macro_rules! by_length {
            ($($transform:ident)*) => {$(
                if let Ok(array) = data.try_into() {
                    let _ = microfft::complex::$transform(array);
                    return;
                }
            )*};
        }
        by_length!(cfft_2 cfft_4 cfft_8 cfft_16 cfft_32 cfft_64 cfft_128 cfft_256 cfft_512 cfft_1024);
    }
}
