//! Sample types, and where samples come from.

use bytemuck::Pod;
use num_complex::Complex;

use crate::real::{Precision, Real};
use crate::simd::{Kernel, Lanes, Level, prefetch_bytes};
use crate::{Error, View};

/// A type that signals are made of: `f32`, `f64`, `i8`, `u8`, `i16`, `u16` or `i32`, or a
/// [`Complex`] of one of them. Integers keep their values; they are not scaled.
pub trait Sample: Pod + Send + Sync + Parts<Self::Real> {
    /// What the transform runs in: `f64` for `f64` and `i32`, and otherwise `f32`.
    type Real: Real;
}

/// A sample as one or two numbers. It cannot be named outside the crate, which seals [`Sample`].
pub trait Parts<T>: Pod + core::fmt::Debug {
    type Part: Pod + Sync + Into<T>;
    const COMPLEX: bool;
    /// If not, the parts are already `T`.
    const INTEGER: bool;
    /// Whether they are integers of 16 bits or fewer.
    const IS_SHORT: bool = Self::INTEGER && size_of::<Self::Part>() <= 2;

    /// A part as an integer, which it is if it is short.
    fn whole(part: Self::Part) -> i32;

    /// The real part for 0, and for 1 the imaginary one, which there must be.
    #[inline(always)]
    fn part(self, index: usize) -> Self::Part {
        let parts: &[Self::Part] = bytemuck::must_cast_slice(core::slice::from_ref(&self));
        parts[index % parts.len()]
    }
}

/// A [`Sample`] that fixed point takes: `i8`, `u8`, `i16` or `u16`, or a [`Complex`] of one of them.
pub trait ShortSample: Sample<Real = f32> {}

macro_rules! short_samples {
    ($($part:ty),*) => {$(
        impl ShortSample for $part {}
        impl ShortSample for Complex<$part> {}
    )*};
}

short_samples!(i8, u8, i16, u16);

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

            #[inline(always)]
            fn whole(part: $part) -> i32 {
                part as i32
            }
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

/// Samples of type `S`: a slice, an array, a `Vec`, or a [`View`] of one axis with any stride, such as
/// one channel of interleaved data.
pub trait Samples<S>: Sync {
    /// A view of them.
    fn as_view(&self) -> View<'_, S>;
}

impl<S: Sample, A: AsRef<[S]> + Sync + ?Sized> Samples<S> for A {
    #[inline]
    fn as_view(&self) -> View<'_, S> {
        self.as_ref().into()
    }
}

impl<S: Sample> Samples<S> for View<'_, S> {
    #[inline]
    fn as_view(&self) -> View<'_, S> {
        *self
    }
}

/// How many samples a view of a signal has.
///
/// # Errors
/// If it has not just one axis.
#[inline]
pub fn signal_len<S>(view: &View<'_, S>) -> Result<usize, Error> {
    if view.rank() == 1 { Ok(view.len()) } else { Err(NOT_ONE_AXIS) }
}

pub(crate) const NOT_ONE_AXIS: Error =
    Error::BadSetting { name: "view of a signal", expected: "of one axis; `index_axis` picks a channel" };

/// A signal as a back end sees it: values of `T`, two to a sample if it is complex.
pub trait Source<T>: Sync {
    /// All the values, if they need no conversion.
    fn values(&self) -> Option<&[T]>;
    /// Fills `out` with the values from `start` on. Both ends lie between samples.
    fn read(&self, start: usize, out: &mut [T]);
    /// Says that `len` values from `start` on may be read soon. The range may be out of bounds.
    fn expect(&self, start: usize, len: usize);
    /// Fails once a read has failed. Such a read gives zeros, so a back end asks after each sweep.
    #[inline]
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// Presents a view of one axis as a [`Source`], converting as it is read.
#[derive(Debug)]
pub struct Converted<'a, S> {
    view: View<'a, S>,
    level: Level,
}

impl<'a, S: Sample> Converted<'a, S> {
    const WIDTH: usize = 1 + S::COMPLEX as usize;

    /// Converts with the instructions of `level`.
    ///
    /// # Errors
    /// If the view has not just one axis.
    #[inline]
    pub fn new(view: View<'a, S>, level: Level) -> Result<Self, Error> {
        signal_len(&view).map(|_| Self { view, level })
    }

    pub(crate) fn len(&self) -> usize {
        self.view.len()
    }

    /// The address of the sample that holds value `start`, if there is one.
    fn address(&self, start: usize) -> *const S {
        self.view
            .as_ptr()
            .wrapping_offset(((start / Self::WIDTH) as isize).wrapping_mul(self.view.strides()[0]))
    }
}

impl<S: Sample> Source<S::Real> for Converted<'_, S> {
    fn values(&self) -> Option<&[S::Real]> {
        if S::INTEGER { None } else { self.view.as_slice().map(bytemuck::cast_slice) }
    }

    fn read(&self, start: usize, out: &mut [S::Real]) {
        assert!(out.len() / Self::WIDTH <= self.len().saturating_sub(start / Self::WIDTH));
        S::Real::dispatch(
            self.level,
            Convert::<S> { first: self.address(start), stride: self.view.strides()[0], out },
        );
    }

    fn expect(&self, start: usize, len: usize) {
        let step = self.view.strides()[0].wrapping_mul(size_of::<S>() as isize);
        if (1..=64).contains(&step) {
            prefetch_bytes(self.address(start), len / Self::WIDTH * step as usize);
        }
    }
}

/// Fills `out` from samples that lie `stride` apart. Its maker has checked that there are that many.
struct Convert<'a, S: Sample> {
    first: *const S,
    stride: isize,
    out: &'a mut [S::Real],
}

impl<S: Sample> Convert<'_, S> {
    #[inline(always)]
    fn by(self, stride: isize) {
        for (index, values) in self.out.chunks_exact_mut(Converted::<S>::WIDTH).enumerate() {
            // SAFETY: this is one of the samples that were checked.
            let sample = unsafe { self.first.offset(index as isize * stride).read() };
            let parts: &[S::Part] = bytemuck::cast_slice(core::slice::from_ref(&sample));
            values.iter_mut().zip(parts).for_each(|(value, &part)| *value = part.into());
        }
    }
}

impl<S: Sample> Kernel<S::Real> for Convert<'_, S> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<S::Real>>(self, _: L) {
        // A constant stride lets the compiler use whole vectors, for mono and stereo.
        match self.stride {
            1 => self.by(1),
            2 => self.by(2),
            stride => self.by(stride),
        }
    }
}
