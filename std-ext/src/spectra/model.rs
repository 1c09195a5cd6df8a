//! Using a result: its dense spectrum, the signal that it stands for, and what it leaves.

use std::borrow::Borrow;

use bytemuck::cast_slice_mut;
use fearless_simd::{Level, dispatch};
use spectile_core::backend::{Converted, Source, signal_len};
use spectile_core::{Bin, Complex, Error, MAX_LEN, Peak, Real, Sample, Samples};

use super::synthesis::{self, BLOCK, Sinusoid, zeros};
use crate::best_level;

/// `f32` or `f64`, or a [`Complex`] of one.
pub trait FloatSample: Sample {}

impl FloatSample for f32 {}
impl FloatSample for f64 {}
impl FloatSample for Complex<f32> {}
impl FloatSample for Complex<f64> {}

/// The tones that stand for a signal, made from its bins or its peaks.
///
/// ```
/// use spectile_core::Peaks;
/// use spectile_std::spectra::Model;
///
/// let hum = |t: usize| (std::f32::consts::TAU * 50.0 * t as f32 / 8000.0).sin();
/// let mut samples: Vec<f32> = (0..4321).map(hum).collect();
/// let peaks = spectile_std::peaks(&samples, Peaks::top(1).rate(8000.0))?;
/// Model::real(samples.len(), 8000.0).with_peaks(&peaks).remove_from(&mut samples)?;
/// assert!(samples.iter().all(|sample| sample.abs() < 1e-3));
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// Its components, which can be changed freely. One that was a bin has an infinite `snr_db`.
    pub tones: Vec<Peak>,
    len: usize,
    rate: f64,
    complex: bool,
}

impl Model {
    /// An empty model of `len` real samples. The `rate` is that of the peaks to come: 1 if they had none.
    pub fn real(len: usize, rate: f64) -> Self {
        Self { tones: Vec::new(), len, rate, complex: false }
    }

    /// The same for complex samples.
    pub fn complex(len: usize, rate: f64) -> Self {
        Self { complex: true, ..Self::real(len, rate) }
    }

    /// Adds peaks, exact or sampled.
    pub fn with_peaks(mut self, peaks: &[impl Borrow<Peak>]) -> Self {
        self.tones.extend(peaks.iter().map(|peak| *peak.borrow()));
        self
    }

    /// Adds bins, exact or sampled. Those of a complex signal past the middle have negative frequencies.
    pub fn with_bins<T: Real>(mut self, bins: &[impl Borrow<Bin<T>>]) -> Self {
        let Self { len, rate, complex, .. } = self;
        self.tones.extend(bins.iter().map(Borrow::borrow).map(|&Bin { index, value, .. }| {
            let (magnitude, phase) = Complex::<f64>::new(value.re.into(), value.im.into()).to_polar();
            let is_paired = !complex && index != 0 && index.saturating_mul(2) != len;
            let cycles = index as f64 - if complex && index > len / 2 { len as f64 } else { 0.0 };
            let amplitude = magnitude / len as f64 * if is_paired { 2.0 } else { 1.0 };
            Peak { frequency: cycles / len as f64 * rate, amplitude, phase, snr_db: f64::INFINITY }
        }));
        self
    }

    /// Keeps the tones that `is_kept` chooses.
    pub fn keep(mut self, is_kept: impl FnMut(&Peak) -> bool) -> Self {
        self.tones.retain(is_kept);
        self
    }

    /// Its dense DFT, unscaled: all `n` bins, or those up to `n/2` if it is real.
    ///
    /// # Errors
    /// If its length or rate is out of range, a tone is not finite, or there is too little memory.
    pub fn spectrum(&self) -> Result<Vec<Complex<f64>>, Error> {
        let mut sinusoids = self.sinusoids(self.rate)?;
        if !self.complex {
            let halves = |sinusoid: Sinusoid| {
                let (frequency, value) = (sinusoid.frequency, sinusoid.value * 0.5);
                [Sinusoid { frequency, value }, Sinusoid { frequency: -frequency, value: value.conj() }]
            };
            sinusoids = sinusoids.into_iter().flat_map(halves).collect();
        }
        synthesis::spectrum(&sinusoids, self.len, if self.complex { self.len } else { self.len / 2 + 1 })
    }

    /// Its samples.
    ///
    /// # Errors
    /// As for [`Model::spectrum`], and if `S` is real and the model complex, or the other way round.
    pub fn rebuild<S: FloatSample>(&self) -> Result<Vec<S>, Error> {
        self.rebuild_at(self.rate)
    }

    /// Its samples at another `rate`, for as long. Tones above half that rate are left out, not aliased.
    ///
    /// # Errors
    /// As for [`Model::rebuild`].
    pub fn rebuild_at<S: FloatSample>(&self, rate: f64) -> Result<Vec<S>, Error> {
        self.expect::<S>(self.len)?;
        let mut sinusoids = self.sinusoids(rate)?;
        sinusoids.retain(|sinusoid| rate >= self.rate || sinusoid.frequency.abs() <= 0.5);
        let len = (self.len as f64 * (rate / self.rate)).round() as usize;
        if len > MAX_LEN {
            return Err(Error::TooLong { limit: MAX_LEN });
        }
        let mut samples = zeros(len)?;
        add_to(&mut samples, &sinusoids, 1.0).map(|()| samples)
    }

    /// Subtracts it from `samples`, which leaves all else in them as it is.
    ///
    /// # Errors
    /// As for [`Model::rebuild`], and if they are not as many as the model's.
    pub fn remove_from<S: FloatSample>(&self, samples: &mut [S]) -> Result<(), Error> {
        self.expect::<S>(samples.len())?;
        add_to(samples, &self.sinusoids(self.rate)?, -1.0)
    }

    /// The share of the energy of `samples` that is left when it is subtracted; 0 if there was none to explain.
    ///
    /// # Errors
    /// As for [`Model::remove_from`], and if a sample is not finite.
    pub fn unexplained<S: Sample>(&self, samples: &(impl Samples<S> + ?Sized)) -> Result<f64, Error> {
        self.expect::<S>(signal_len(&samples.as_view())?)?;
        let (source, width) = (Converted::new(samples.as_view(), best_level())?, 1 + usize::from(S::COMPLEX));
        let mut buffer = zeros::<S::Real>(BLOCK)?;
        // Roots of sums of squares, which stay in range when the squares would not.
        let (mut whole, mut left, mut first_bad) = (0.0_f64, 0.0_f64, None);
        let level = Level::new();
        synthesis::samples(&self.sinusoids(self.rate)?, self.len, width, &mut |first, block| {
            let values = &mut buffer[..block.len()];
            source.read(first, values);
            let sums = dispatch!(level, _simd => squares(values, block));
            let norms = if sums.iter().all(|sum| (1e-250..f64::MAX).contains(sum)) {
                sums.map(f64::sqrt)
            } else {
                let values = values.iter().map(|&value| -> f64 { value.into() });
                let bad = values.clone().position(|value| !value.is_finite());
                first_bad = first_bad.or(bad.map(|at| (first + at) / width));
                [norm(values.clone()), norm(values.zip(block).map(|(value, part)| value - part))]
            };
            (whole, left) = (whole.hypot(norms[0]), left.hypot(norms[1]));
        })?;
        match first_bad {
            Some(index) => Err(Error::NotFinite { index }),
            None => Ok(if whole == 0.0 { 0.0 } else { (left / whole).powi(2) }),
        }
    }

    fn expect<S: Sample>(&self, given: usize) -> Result<(), Error> {
        if S::COMPLEX != self.complex {
            return Err(Error::BadSetting {
                name: "samples",
                expected: "complex if the model is, and real if not",
            });
        }
        if given == self.len { Ok(()) } else { Err(Error::WrongLength { planned: self.len, given }) }
    }

    /// Its tones as sampled at `rate`. A real model is the real part of their sum.
    fn sinusoids(&self, rate: f64) -> Result<Vec<Sinusoid>, Error> {
        let is_finite =
            |tone: &Peak| [tone.frequency, tone.amplitude, tone.phase].iter().all(|field| field.is_finite());
        if self.len == 0 {
            Err(Error::Empty)
        } else if ![rate, self.rate].iter().all(|&rate| rate > 0.0 && rate.is_finite()) {
            Err(Error::BadSetting { name: "sample rate", expected: "positive and finite" })
        } else if !self.tones.iter().all(is_finite) {
            Err(Error::BadSetting { name: "tones", expected: "finite" })
        } else {
            let sinusoid = |tone: &Peak| Sinusoid {
                frequency: tone.frequency / rate,
                value: Complex::from_polar(tone.amplitude, tone.phase),
            };
            Ok(self.tones.iter().map(sinusoid).collect())
        }
    }
}

/// The sums of the squares of `values`, and of what is left of them without `parts`.
#[inline(always)]
fn squares<T: Real>(values: &[T], parts: &[f64]) -> [f64; 2] {
    const LANES: usize = 32;
    let (mut whole, mut left) = ([0.0; LANES], [0.0; LANES]);
    let ((values, last_values), (parts, last_parts)) =
        (values.as_chunks::<LANES>(), parts.as_chunks::<LANES>());
    let mut add = |values: &[T], parts: &[f64]| {
        for (((whole, left), &value), part) in whole.iter_mut().zip(&mut left).zip(values).zip(parts) {
            let value: f64 = value.into();
            (*whole, *left) = (*whole + value * value, *left + (value - part) * (value - part));
        }
    };
    for (values, parts) in values.iter().zip(parts) {
        add(values, parts);
    }
    add(last_values, last_parts);
    [whole.iter().sum(), left.iter().sum()]
}

/// The root of a sum of squares that may be out of range.
fn norm(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let scale = largest.recip();
    largest * values.map(|value| (value * scale).powi(2)).sum::<f64>().sqrt()
}

fn add_to<S: FloatSample>(samples: &mut [S], sinusoids: &[Sinusoid], sign: f64) -> Result<(), Error> {
    fn add<T: Real>(value: &mut T, part: f64) {
        *value = T::of((*value).into() + part);
    }
    let (len, values): (usize, &mut [S::Real]) = (samples.len(), cast_slice_mut(samples));
    synthesis::samples(sinusoids, len, 1 + usize::from(S::COMPLEX), &mut |first, block| {
        values[first..].iter_mut().zip(block).for_each(|(value, part)| add(value, sign * part));
    })
}
