//! Turns samples into words: an offset is taken off, and the rest is scaled to suit the arithmetic.

use bytemuck::{Zeroable, cast};
use num_traits::{Float, Zero};

use super::input::{Input, Stop};
use super::layout::Layout;
use super::word::Word;
use crate::Sample;
use crate::peaks::standards::Units;
use crate::real::Precision;
use crate::scalar::{Scalar, num};
use crate::simd::cold_path;

/// Short integers cannot leave a float's range, so this many of them are enough to judge their offset by.
const PROBES: usize = 8;

/// What is done to each part of a sample.
#[derive(Clone, Copy)]
pub struct Intake<W> {
    /// The offsets of short integers, or else those of floats.
    whole_offsets: [i32; 2],
    offsets: [W; 2],
    gain: W,
}

impl<W: Word> Intake<W> {
    /// Looks at the signal. The offset is 0 unless the job is `for_tones`.
    pub(super) fn new<S: Sample>(
        input: &mut dyn Input<S>,
        layout: &Layout,
        for_tones: bool,
    ) -> Result<(Self, Units<W::Scalar>), Stop> {
        let mut intake = Self { whole_offsets: [0; 2], offsets: [W::zeroed(); 2], gain: W::zeroed() };
        let mut units =
            Units { scale: num(1.0), gain: num(1.0), rounded_offset: num(0.0), rounding: num(W::ROUNDING) };
        if !S::IS_SHORT {
            let mut largest = S::Real::zero();
            let ranges = ranges(input, layout, 1, |part| {
                Some(part.into()).filter(|value: &S::Real| value.is_finite())
            })?;
            for (offset, [least, most]) in intake.offsets.iter_mut().zip(ranges).take(1 + S::COMPLEX as usize)
            {
                *offset = cast(if for_tones {
                    nearest_to_zero([least, most], S::Real::zero())
                } else {
                    S::Real::zero()
                });
                largest = largest.max(most.abs()).max(least.abs());
            }
            intake.gain = cast(largest.unit_scale());
            units.scale = intake.gain.scalar();
            let offset = intake.offsets[0].scalar().abs() * units.scale
                + intake.offsets[1].scalar().abs() * units.scale;
            units.rounded_offset = offset * cast(S::Real::epsilon());
        } else if W::IS_FIXED {
            let mut swing = 1;
            let ranges = ranges(input, layout, 1, |part| Some(S::whole(part)))?;
            for (offset, [least, most]) in
                intake.whole_offsets.iter_mut().zip(ranges).take(1 + S::COMPLEX as usize)
            {
                *offset = if for_tones { (least + most) / 2 } else { 0 };
                swing = swing.max((most - *offset).max(*offset - least) as u32);
            }
            // A packed column starts with sums of 16 samples. The rest of the room is for rounding.
            let room: u32 = if layout.order.is_packed { 1 << 27 } else { 1 << 30 };
            intake.gain = cast((room - room / 128).checked_div(swing).unwrap_or(0));
            units.gain = intake.gain.scalar();
        } else if for_tones {
            let ranges = ranges(input, layout, layout.len.div_ceil(PROBES) | 1, |part| Some(S::whole(part)))?;
            let middle = |[least, most]: [i32; 2]| {
                if nearest_to_zero([least, most], 0) == 0 { 0 } else { (least + most) / 2 }
            };
            intake.whole_offsets = [middle(ranges[0]), middle(ranges[1])];
        }
        Ok((intake, units))
    }

    /// One part of a sample.
    #[inline(always)]
    pub fn word<S: Sample>(&self, sample: S, part: usize) -> W {
        if S::IS_SHORT {
            W::whole(S::whole(sample.part(part)) - self.whole_offsets[part % 2], self.gain)
        } else {
            (cast::<S::Real, W>(sample.part(part).into()) - self.offsets[part % 2]) * self.gain
        }
    }

    /// The sum and the difference of two real samples.
    #[inline(always)]
    pub fn sum_and_difference<S: Sample>(&self, a: S, b: S) -> (W, W) {
        if S::IS_SHORT {
            let (a, b) = (S::whole(a.part(0)), S::whole(b.part(0)));
            (W::whole(a + b - 2 * self.whole_offsets[0], self.gain), W::whole(a - b, self.gain))
        } else {
            let (a, b) = (self.word(a, 0), self.word(b, 0));
            (a + b, a - b)
        }
    }
}

/// The value in a range that is nearest to zero. Taking it off makes no sample larger.
#[inline(always)]
fn nearest_to_zero<T: PartialOrd>([least, most]: [T; 2], zero: T) -> T {
    match () {
        () if least > zero => least,
        () if most < zero => most,
        () => zero,
    }
}

/// The least and the greatest `value` of each part of every `step`th sample. One that has none is not finite.
#[inline(always)]
fn ranges<S: Sample, T: Copy + PartialOrd + Zeroable>(
    input: &mut dyn Input<S>,
    layout: &Layout,
    step: usize,
    value: impl Fn(S::Part) -> Option<T>,
) -> Result<[[T; 2]; 2], Stop> {
    let (mut ranges, mut first) = ([[T::zeroed(); 2]; 2], 0);
    while first < layout.len {
        let (strip, mut bad) = (input.strip(first, step, layout.order.len)?, usize::MAX);
        for (part, range) in ranges.iter_mut().enumerate().take(1 + S::COMPLEX as usize) {
            let value_at = |index: usize| strip.get(index).map(|sample| value(sample.part(part)));
            let [mut least, mut most] = match value_at(0) {
                Some(Some(value)) if first == 0 => [value; 2],
                _ => *range,
            };
            let mut index = 0;
            while let Some(value) = value_at(index) {
                let Some(value) = value else {
                    bad = bad.min(index);
                    break;
                };
                if !(least..=most).contains(&value) {
                    cold_path();
                    (least, most) = if value < least { (value, most) } else { (least, value) };
                }
                index += 1;
            }
            *range = [least, most];
        }
        if bad != usize::MAX {
            return Err(Stop::NotFinite(first + bad));
        }
        first += step * layout.order.len;
    }
    Ok(ranges)
}
