//! The paranoid level: results computed again in `f64`, from the definitions, with none of the search's code.

use std::f64::consts::TAU;

use rustfft::FftPlanner;
use spectile_core::{Bin, Complex, Error, Peak, Window};

use super::{FileError, Problem, Recording};

type C64 = Complex<f64>;

const BLOCK: usize = 1024;
const LANES: usize = 8;
/// Past this many bins, one dense transform is quicker than a sum for each.
const MOST_SUMS: usize = 64;

/// `Σ block[t]·e^(−2πi·frequency·t)`, by Horner's rule in several lanes.
fn transform(block: &[C64; BLOCK], frequency: f64) -> C64 {
    let (step, stride) = (C64::cis(-TAU * frequency), C64::cis(-TAU * (frequency * LANES as f64).fract()));
    let mut sums = [C64::ZERO; LANES];
    for values in block.as_chunks::<LANES>().0.iter().rev() {
        sums = std::array::from_fn(|lane| sums[lane] * stride + values[lane]);
    }
    sums.iter().rfold(C64::ZERO, |sum, lane| sum * step + lane)
}

/// A window's weights. A long window is smooth enough to be drawn with straight lines.
pub(super) fn weights(window: Window, len: usize, start: usize) -> impl Iterator<Item = f64> {
    let step = (len >> 16).max(1);
    let weight = move |t: usize| window.weight(((2 * t + 1) as f64 / len as f64 - 1.0).min(1.0));
    (start..len).step_by(step).flat_map(move |t| {
        let first = weight(t);
        let slope = if step > 1 { (weight(t + step) - first) / step as f64 } else { 0.0 };
        (0..step.min(len - t)).map(move |past| first + slope * past as f64)
    })
}

impl Recording {
    /// Calls `each` with every block's start and length, and its samples followed by zeros.
    fn for_each_block(&self, mut each: impl FnMut(usize, usize, &mut [C64; BLOCK])) -> Result<(), FileError> {
        for start in (0..self.frames()).step_by(BLOCK) {
            let (mut block, len) = ([C64::ZERO; BLOCK], BLOCK.min(self.frames() - start));
            self.read(start, &mut block[..len])?;
            each(start, len, &mut block);
        }
        Ok(())
    }

    fn unconfirmed(&self, place: usize, what: String) -> FileError {
        self.header().error(Problem::Job(
            Error::Unconfirmed { place },
            Some(format!("a result could not be confirmed: {what}")),
        ))
    }

    /// Checks the values of `bins` against the DFT's definition, allowing `slack` beyond the stated error.
    ///
    /// # Errors
    /// If one differs, or the samples cannot be read.
    pub fn confirm_bins(&self, bins: &[Bin<f64>], slack: f64) -> Result<(), FileError> {
        let n = self.frames();
        let is_dense =
            bins.len() > MOST_SUMS && n <= self.spare_bytes().unwrap_or(4 << 30) / (20 * size_of::<C64>());
        let (mut sums, mut all, mut norm) = (vec![C64::ZERO; bins.len()], Vec::new(), 0.0_f64);
        self.for_each_block(|start, len, block| {
            // Squares could leave the range.
            let largest = block.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.l1_norm()));
            norm = norm
                .hypot(largest * block.iter().map(|value| (value / largest).norm_sqr()).sum::<f64>().sqrt());
            if is_dense {
                return all.extend_from_slice(&block[..len]);
            }
            for (sum, bin) in sums.iter_mut().zip(bins) {
                let turns = (bin.index as u128 * start as u128 % n as u128) as f64 / n as f64;
                *sum += transform(block, bin.index as f64 / n as f64) * C64::cis(-TAU * turns);
            }
        })?;
        if is_dense {
            FftPlanner::new().plan_fft_forward(n).process(&mut all);
            sums.iter_mut().zip(bins).for_each(|(sum, bin)| *sum = all[bin.index % n]);
        }
        let encoding = self.header().encoding.decoded();
        let is_single =
            encoding.bytes < 4 || (encoding.bytes == 4 && encoding.kind == super::encoding::Kind::Float);
        // The sums here are themselves good to about 1e-12.
        let tolerance = slack + norm * (n as f64).sqrt() * if is_single { 2e-6 } else { 2e-12 };
        let is_close = |bin: &Bin<f64>, sum: &C64| (bin.value - sum).norm() <= tolerance;
        match bins.iter().zip(&sums).position(|(bin, sum)| !is_close(bin, sum)) {
            Some(place) => {
                Err(self.unconfirmed(place, format!("{} is {} by the definition", bins[place], sums[place])))
            }
            None => Ok(()),
        }
    }

    /// Checks `peaks`, which were found with `window` at `rate`, against the samples. With the tones subtracted, what is left at each
    /// one's frequency must be within 2% of it, plus `slack`, its noise, and what is left close by.
    ///
    /// # Errors
    /// If more is left, or the samples cannot be read.
    pub fn confirm_peaks(
        &self,
        peaks: &[Peak],
        window: Window,
        rate: Option<f64>,
        slack: f64,
    ) -> Result<(), FileError> {
        let n = self.frames();
        if peaks.is_empty() {
            return Ok(());
        }
        let (mut mean, mut gain) = (C64::ZERO, 0.0);
        self.for_each_block(|start, _, block| {
            for (value, weight) in block.iter().zip(weights(window, n, start)) {
                (mean, gain) = (mean + value * (weight / n as f64), gain + weight / n as f64);
            }
        })?;

        // Two distances, as side lobes have zeros a bin apart.
        let near = (0.75 * window.half_width()).max(1.5);
        let offsets = [0.0, -near, near, -near - 0.5, near + 0.5].map(|bins| bins / n as f64);
        let turn = |frequency: f64, start: usize| C64::cis(TAU * (frequency * start as f64).fract());
        let scale = if self.is_complex() { 1.0 } else { 2.0 } / (gain * n as f64);
        let mut left = vec![[C64::ZERO; 5]; peaks.len()];
        self.for_each_block(|start, len, block| {
            for peak in peaks {
                let frequency = peak.frequency / rate.unwrap_or(1.0);
                let first = C64::from_polar(peak.amplitude, peak.phase) * turn(frequency, start);
                let mut tone: [C64; LANES] = std::array::from_fn(|lane| first * turn(frequency, lane));
                let stride = turn(frequency, LANES);
                for values in block.as_chunks_mut::<LANES>().0 {
                    *values = std::array::from_fn(|lane| values[lane] - tone[lane]);
                    tone = tone.map(|value| value * stride);
                }
            }
            for (value, weight) in block.iter_mut().zip(weights(window, n, start)) {
                *value = (*value - mean / gain) * (weight * scale);
                value.im *= f64::from(self.is_complex());
            }
            block[len..].fill(C64::ZERO);
            for (left, peak) in left.iter_mut().zip(peaks) {
                for (sum, offset) in left.iter_mut().zip(offsets) {
                    let frequency = peak.frequency / rate.unwrap_or(1.0) + offset;
                    *sum += transform(block, frequency) * turn(-frequency, start);
                }
            }
        })?;
        for (place, (peak, [own, around @ ..])) in peaks.iter().zip(left).enumerate() {
            let noise = peak.amplitude * 10_f64.powf(-peak.snr_db / 20.0);
            let around = around.iter().fold(0.0, |most, value| value.norm().max(most));
            let is_small = own.norm() <= 0.02 * peak.amplitude + slack + 3.0 * noise + 2.0 * around;
            if !is_small {
                return Err(self.unconfirmed(
                    place,
                    format!("the peak of {peak} leaves an amplitude of {:.4e}", own.norm()),
                ));
            }
        }
        Ok(())
    }
}
