//! Sample types, and where samples come from.

use bytemuck::Pod;
use num_complex::Complex;

use crate::real::{Precision, Real};
use crate::simd::{Kernel, Lanes, Level, prefetch_slice};
use crate::{Axis, Error, View};

/// A type that signals are made of: `f32`, `f64`, `i8`, `u8`, `i16`, `u16` or `i32`, or a
/// [`Complex`] of one of them. Integers keep their values; they are not scaled.
pub trait Sample: Pod + Send + Sync + Parts<Self::Real> {
    /// What the transform runs in: `f64` for `f64` and `i32`, and otherwise `f32`.
    type Real: Real;
}

/// A sample as one or two numbers. It cannot be named outside the crate, which seals [`Sample`].
pub trait Parts<T> {
    type Part: Pod + Sync + Into<T>;
    const COMPLEX: bool;
    /// If not, the parts are already `T`.
    const INTEGER: bool;
}

macro_rules! samples {
    ($($part:ty => $real:ty, $integer:expr;)*) => {$(
        samples!(@one $part, $part, $real, false, $integer);
        samples!(@one Complex<$part>, $part, $real, true, $integer);
    )*};
    (@one $sample:ty, $part:ty, $real:ty, $complex:expr, $integer:expr) => {
        impl Sample for $sample {
            type Real = $real;
        }
        impl Parts<$real> for $sample {
            type Part = $part;
            const COMPLEX: bool = $complex;
            const INTEGER: bool = $integer;
        }
    };
}

samples! {
    f32 => f32, false;
    f64 => f64, false;
    i8 => f32, true;
    u8 => f32, true;
    i16 => f32, true;
    u16 => f32, true;
    i32 => f64, true;
}

/// Samples of type `S` that can be read at random: a slice, an array, a `Vec`, or a [`View`] with any stride,
/// such as one channel of interleaved data.
pub trait Samples<S>: Sync {
    /// How many there are.
    ///
    /// # Errors
    /// If they are not one signal.
    fn count(&self) -> Result<usize, Error>;
    /// All of them, if they lie side by side in memory.
    fn contiguous(&self) -> Option<&[S]>;
    /// Fills `out` with those from `start` on. The range is within [`Samples::count`].
    fn read_into(&self, start: usize, out: &mut [S]);
}

impl<S: Sample, A: AsRef<[S]> + Sync + ?Sized> Samples<S> for A {
    fn count(&self) -> Result<usize, Error> {
        Ok(self.as_ref().len())
    }

    fn contiguous(&self) -> Option<&[S]> {
        Some(self.as_ref())
    }

    fn read_into(&self, start: usize, out: &mut [S]) {
        out.copy_from_slice(&self.as_ref()[start..][..out.len()]);
    }
}

impl<S: Sample> Samples<S> for View<'_, S> {
    fn count(&self) -> Result<usize, Error> {
        match self.rank() {
            1 => Ok(self.len()),
            _ => Err(Error::BadSetting {
                name: "view of a signal",
                expected: "of one axis; `index_axis` picks a channel",
            }),
        }
    }

    fn contiguous(&self) -> Option<&[S]> {
        self.as_slice()
    }

    fn read_into(&self, start: usize, out: &mut [S]) {
        let part = self.slice(Axis(0), start..start + out.len()).and_then(|part| part.copy_to(out));
        debug_assert!(part.is_ok(), "the range is within the view");
    }
}

/// A signal as a back end sees it: values of `T`, two to a sample if it is complex.
pub trait Source<T>: Sync {
    /// All the values, if they need no conversion.
    fn values(&self) -> Option<&[T]>;
    /// Fills `out` with the values from `start` on. Both ends lie between samples.
    fn read(&self, start: usize, out: &mut [T]);
    /// Says that `len` values from `start` on may be read soon. The range may be out of bounds.
    fn expect(&self, start: usize, len: usize);
}

/// Presents [`Samples`] as a [`Source`], converting as they are read.
pub(crate) struct Converted<'a, S: Sample, A: ?Sized> {
    samples: &'a A,
    parts: Option<&'a [S::Part]>,
    level: Level,
}

impl<'a, S: Sample, A: Samples<S> + ?Sized> Converted<'a, S, A> {
    pub fn new(samples: &'a A, level: Level) -> Self {
        Self { samples, parts: samples.contiguous().map(bytemuck::cast_slice), level }
    }
}

impl<S: Sample, A: Samples<S> + ?Sized> Source<S::Real> for Converted<'_, S, A> {
    fn values(&self) -> Option<&[S::Real]> {
        if S::INTEGER { None } else { self.parts.map(bytemuck::cast_slice) }
    }

    fn read(&self, start: usize, out: &mut [S::Real]) {
        const BATCH: usize = if cfg!(target_os = "none") { 32 } else { 256 };
        let width = 1 + usize::from(S::COMPLEX);
        if let Some(parts) = self.parts {
            S::Real::dispatch(self.level, Convert { parts: &parts[start..][..out.len()], out });
        } else if !S::INTEGER {
            self.samples.read_into(start / width, bytemuck::cast_slice_mut(out));
        } else {
            let mut gathered = [S::zeroed(); BATCH];
            for (batch, out) in out.chunks_mut(BATCH * width).enumerate() {
                let gathered = &mut gathered[..out.len() / width];
                self.samples.read_into(start / width + batch * BATCH, gathered);
                let parts: &[S::Part] = bytemuck::cast_slice(gathered);
                S::Real::dispatch(self.level, Convert { parts, out });
            }
        }
    }

    fn expect(&self, start: usize, len: usize) {
        if let Some(parts) = self.parts.and_then(|parts| parts.get(start..)?.get(..len)) {
            prefetch_slice(parts);
        }
    }
}

struct Convert<'a, P, T> {
    parts: &'a [P],
    out: &'a mut [T],
}

impl<P: Copy + Into<T>, T> Kernel<T> for Convert<'_, P, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, _: L) {
        for (value, &part) in self.out.iter_mut().zip(self.parts) {
            *value = part.into();
        }
    }
}
