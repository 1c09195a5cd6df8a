//! The outline of a recording's spectrum, for a plot.

use rustfft::FftPlanner;
use spectile_core::{Complex, Error, Window};

use super::confirm::weights;
use super::{FileError, Recording};

/// A longer recording is cut into segments, and of those so many are spread over it.
const LONGEST_SEGMENT: usize = 1 << 19;
const MOST_SEGMENTS: usize = 32;
/// The transform, its tables and scratch, the weights and the powers, for each sample of a segment.
const BYTES_EACH: usize = 256;

/// The greatest amplitude in each of a number of narrow bands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Envelope {
    /// Frequencies in cycles per sample, rising, each with its amplitude in the units of a peak's.
    pub points: Vec<(f64, f64)>,
    /// How many segments the amplitudes are the RMS of.
    pub segments: usize,
    /// How many samples each has.
    pub segment_len: usize,
}

impl Recording {
    /// The windowed spectrum without its mean, in at most `points` steps over `band`, in cycles per sample.
    ///
    /// # Errors
    /// If there are no samples, or they cannot be read.
    pub fn envelope(&self, window: Window, band: (f64, f64), points: usize) -> Result<Envelope, FileError> {
        let longest = self
            .store
            .spare_bytes()
            .map_or(LONGEST_SEGMENT, |spare| (spare / BYTES_EACH).clamp(16, LONGEST_SEGMENT));
        let len = self.frames().min(1 << longest.ilog2());
        if len == 0 {
            return Err(self.explain(Error::Empty));
        }
        // Segments overlap, as a window discards their ends. Padding keeps the top of a lobe near a bin.
        let segments = (2 * (self.frames() - len)).div_ceil(len).min(MOST_SEGMENTS - 1) + 1;
        let padded = (2 * len).next_power_of_two().max(longest.min(2048).next_power_of_two());
        let fft = FftPlanner::new().plan_fft_forward(padded);
        let weights: Vec<_> = weights(window, len, 0).collect();
        let gain: f64 = weights.iter().sum();
        let (mut values, mut amplitudes) = (vec![Complex::ZERO; padded], vec![0.0_f64; padded]);
        for segment in 0..segments {
            let (samples, padding) = values.split_at_mut(len);
            self.read(
                ((self.frames() - len) as u64 * segment as u64 / (segments as u64 - 1).max(1)) as usize,
                samples,
            )?;
            let mean: Complex<f64> =
                samples.iter().zip(&weights).map(|(value, weight)| value * (weight / gain)).sum();
            samples
                .iter_mut()
                .zip(&weights)
                .for_each(|(value, weight)| *value = (*value - mean) * (weight / gain));
            padding.fill(Complex::ZERO);
            fft.process(&mut values);
            amplitudes
                .iter_mut()
                .zip(&values)
                .for_each(|(sum, value)| *sum = Complex::new(*sum, value.norm()).norm());
        }

        let (lowest, factor) = if self.is_complex() { (-0.5, 1.0) } else { (0.0, 2.0) };
        let [first, last] =
            [band.0, band.1].map(|edge| (edge.clamp(lowest, 0.5) * padded as f64).round() as i64);
        let point = |bin: i64| {
            (
                bin as f64 / padded as f64,
                factor / (segments as f64).sqrt() * amplitudes[bin.rem_euclid(padded as i64) as usize],
            )
        };
        let step = ((last - first + 1).max(1) as usize).div_ceil(points.max(1));
        let strongest = |bin: i64| (bin..=last).take(step).map(point).max_by(|a, b| a.1.total_cmp(&b.1));
        Ok(Envelope {
            points: (first..=last).step_by(step).filter_map(strongest).collect(),
            segments,
            segment_len: len,
        })
    }
}
