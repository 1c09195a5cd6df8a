//! Turns lines into the peaks that a caller sees.
//!
//! A chip may have no `f64` arithmetic, so what little is needed here is done on the bits.

use core::f64::consts::PI;

use super::Peak;
use super::lines::{Line, WANTED};
use super::standards::{Prepared, Standards};
use crate::scalar::{Scalar, num};

impl<F: Scalar> Prepared<F> {
    /// Gives the largest wanted lines, by falling size, in as many of `peaks` as they fill.
    #[inline(never)]
    pub(crate) fn read_peaks<'p>(
        &self,
        lines: &[Line<F>],
        standards: &Standards<'_, F>,
        peaks: &'p mut [Peak],
    ) -> &'p mut [Peak] {
        let mut count: usize = 0;
        for line in lines.iter().filter(|line| line.is(WANTED)) {
            let Some(mut peak) = self.read(line, standards) else { continue };
            count += 1;
            // Each place takes the stronger of its own and the one that is handed down.
            for (place, entry) in peaks.iter_mut().enumerate().take(count) {
                if place + 1 == count || peak.amplitude.to_bits() > entry.amplitude.to_bits() {
                    (*entry, peak) = (peak, *entry);
                }
            }
        }
        let count = count.min(peaks.len());
        &mut peaks[..count]
    }

    /// A line's peak, unless polishing has moved it over one of the limits.
    fn read(&self, line: &Line<F>, standards: &Standards<'_, F>) -> Option<Peak> {
        let (power, ratio) = (line.size.squared(), self.bars.ratio);
        // Among crowded tones the floor is other tones; then a clean line's own error is the better guide.
        let noise =
            if power >= ratio * line.noise { line.noise } else { line.noise.min(line.error * num(0.4)) };
        let snr = power / noise.max(standards.rounding / ratio);
        if snr < ratio {
            return None;
        }
        let (bin, offset, is_mirrored) = self.lobe.signed(line.bin, line.offset);
        let phase = F::half_turns(line.value) - self.lobe.half_turns_to_centre(line.bin, line.offset);
        let phase = phase - F::whole(2 * (phase * num(0.5)).nearest());
        // π rounds up in `f32`.
        let half_turn: F = num(if F::IS_NARROW { PI - 2e-7 } else { PI });
        let peak = Peak {
            frequency: times(bin, offset, self.hz_per_bin),
            amplitude: unscaled(line.size / standards.unit, standards.scale),
            phase: (if is_mirrored { -phase } else { phase } * half_turn).double(),
            snr_db: snr.decibels().max(self.least_db).double(),
        };
        let (low, high) = self.job.band;
        ((rank(low)..=rank(high)).contains(&rank(peak.frequency))
            && rank(peak.amplitude) >= rank(self.job.min_amplitude))
        .then_some(peak)
    }
}

/// An integer in the same order.
#[inline(always)]
fn rank(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    if bits < 0 { i64::MIN.wrapping_sub(bits) } else { bits }
}

/// `value/scale`, for a scale that is a power of two.
#[inline(always)]
fn unscaled<F: Scalar>(value: F, scale: F) -> f64 {
    if !F::IS_NARROW {
        return (value / scale).double();
    }
    let twos = 127 - i64::from(scale.single().to_bits() >> 23);
    f64::from_bits(value.double().to_bits().wrapping_add_signed(twos << 52))
}

/// `(bin + offset)·factor`, for a positive factor and a sum that is not near zero.
#[inline(always)]
fn times<F: Scalar>(bin: isize, offset: F, factor: f64) -> f64 {
    if !F::IS_NARROW {
        return (bin as f64 + offset.double()) * factor;
    }
    let position = ((bin as i64) << 22) + (offset * num((1 << 22) as f64)).nearest() as i64;
    // The leading 32 bits of each are enough for a thousandth of a bin in 2^21.
    let zeros = (position.unsigned_abs() | 1).leading_zeros();
    let digits = (((position.unsigned_abs() << zeros) >> 32)
        * u64::from((factor.to_bits() >> 21) as u32 | 1 << 31))
        >> 11;
    let (digits, carry) = if digits >> 52 == 0 { (digits << 1, 0) } else { (digits, 1) };
    let exponent = ((factor.to_bits() >> 52) + 40 + carry).wrapping_sub(zeros.into());
    f64::from_bits((position as u64 & 1 << 63) | (exponent << 52).wrapping_add(digits))
}

#[test]
fn arithmetic_on_bits_matches_the_hardware() {
    for (bin, factor) in
        [(1, 1.0 / 4096.0), (-7, 48_000.0 / 1000.0), (2047, 3e9 / 7.0), (-8_000_001, 1e-7), (3, 1.999)]
    {
        for offset in [-0.5, -0.123, 0.0, 0.4999_f32] {
            let error = times(bin, offset, factor) / factor - (bin as f64 + f64::from(offset));
            assert!(error.abs() < 2e-7 + 1e-9 * bin.abs() as f64, "{bin} {offset} {factor}");
        }
    }
    assert_eq!(unscaled(3.0_f32, 0.125), 24.0);
}
