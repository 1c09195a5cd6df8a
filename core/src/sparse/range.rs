//! Keeps a signal's squares within the range of its floating-point type.

use num_complex::Complex;

use super::Geometry;
use crate::backend::{Backend, Load};
use crate::sample::Source;
use crate::{Error, Real};

/// The power of two that brings the largest sample near 1, or the first sample that is not finite.
///
/// This is a pass of its own, made only after a sweep has given an energy that is out of range.
#[cold]
pub(super) fn safe_scale<T: Real>(backend: &mut dyn Backend<T>, source: &dyn Source<T>) -> Result<T, Error> {
    let largest = match backend.remote().map(|remote| remote.largest()).transpose()?.flatten() {
        Some(largest) => largest,
        None => largest_value(source, &backend.geometry())?,
    };
    Ok(largest.unit_scale())
}

fn largest_value<T: Real>(source: &dyn Source<T>, geometry: &Geometry) -> Result<T, Error> {
    let values = geometry.len * geometry.width();
    let mut buffer = [T::zero(); 128];
    let mut largest = T::zero();
    for start in (0..values).step_by(buffer.len()) {
        let batch = &mut buffer[..(values - start).min(128)];
        source.read(start, batch);
        // Neither fold can stop early, so both vectorise.
        if batch.iter().fold(false, |bad, value| bad | !value.is_finite()) {
            let first = batch.iter().take_while(|value| value.is_finite()).count();
            return Err(Error::NotFinite { index: (start + first) / geometry.width() });
        }
        if batch.iter().fold(false, |larger, value| larger | (value.abs() > largest)) {
            largest = batch.iter().fold(largest, |largest, value| largest.max(value.abs()));
        }
    }
    Ok(largest)
}

/// The scaled mean, judged from a few scattered samples, if it outweighs the rest of the signal.
/// A smaller one costs no digits, and a rough estimate would only add to it.
pub(super) fn large_offset<T: Real>(
    backend: &mut dyn Backend<T>,
    load: &Load<'_, T>,
) -> Result<Complex<T>, Error> {
    const PROBES: usize = 8;
    let (geometry, zero) = (backend.geometry(), Complex::new(T::zero(), T::zero()));
    // Squares times the golden ratio fall in step with no period.
    let fraction = |probe: u64| (probe * probe * 0x9E37) & 0xFFFF;
    let indices: [usize; PROBES] =
        core::array::from_fn(|probe| ((fraction(probe as u64 + 1) * geometry.len as u64) >> 16) as usize);
    let mut samples = [zero; PROBES];
    if !backend.remote().map_or(Ok(false), |remote| remote.samples(&indices, &mut samples))? {
        for (sample, index) in samples.iter_mut().zip(indices) {
            let mut parts = [T::zero(); 2];
            load.source.read(index * geometry.width(), &mut parts[..geometry.width()]);
            *sample = Complex::new(parts[0], parts[1]);
        }
    }
    let [others @ .., first] = samples.map(|sample| sample.scale(load.scale));
    let (mut sum, mut spread) = (zero, T::zero());
    for step in others.map(|sample| sample - first) {
        sum += step;
        spread += step.l1_norm();
    }
    let count = T::of(PROBES as f64);
    let mean = first + sum.unscale(count);
    Ok(if mean.l1_norm() * count > spread * T::of(4.0) { mean } else { zero })
}
