//! Spectile's jobs, as the manual writes them.

use core::convert::Infallible;
use core::hint::black_box;

use spectile::reduce::{AllStats, Reducer};
use spectile::{FixedPlan, Found, Peak, Peaks, SampleSource, Scratch, SourcePlan, const_plan};
use spectile_board::{exit, measure};

use crate::{CAP, JOB, LEAST_AMPLITUDE, LEN, Outcome, Report};

const JOB_OF_PEAKS: Peaks = Peaks::top(5).min_amplitude(LEAST_AMPLITUDE as f64);
const PLAN: FixedPlan<i16, Peaks> = const_plan!(FixedPlan::peaks(LEN, JOB_OF_PEAKS, CAP));

/// Measures a job that gives peaks in `BYTES` of scratch.
#[inline(always)]
fn peaks<const BYTES: usize>(
    report: Report<'_>,
    job: impl Fn(&mut [u8]) -> Option<Found<&[Peak]>>,
) -> Outcome {
    let (mut scratch, mut found) = (Scratch::<BYTES>::new(), None);
    let mut lent = Some(&mut *scratch);
    let cost = measure(&mut || found = lent.take().and_then(&job));
    let Some(found) = found else { exit(1) };
    for (pair, peak) in report.as_chunks_mut().0.iter_mut().zip(&found) {
        *pair = [narrowed(peak.frequency), narrowed(peak.amplitude)];
    }
    Outcome { cost, buffer_bytes: BYTES, passes: found.report.passes }
}

/// A positive value, with no library code that would count as the job's.
fn narrowed(value: f64) -> f32 {
    f32::from_bits(((value.to_bits() >> 29) as u32).wrapping_sub(896 << 23))
}

pub fn floats(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
    peaks::<{ PLAN.scratch_bytes() }>(report, |scratch| PLAN.run(samples, scratch).ok())
}

pub fn fixed_point(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
    const FIXED_POINT: FixedPlan<i16, Peaks> = PLAN.fixed_point();
    peaks::<{ PLAN.scratch_bytes() }>(report, |scratch| FIXED_POINT.run(samples, scratch).ok())
}

struct Memory<'a>(&'a [i16]);

impl SampleSource for Memory<'_> {
    type Sample = i16;
    type Error = Infallible;

    fn samples(&self) -> usize {
        self.0.len()
    }

    fn read(&mut self, start: usize, out: &mut [i16]) -> Result<(), Infallible> {
        out.iter_mut().zip(self.0.iter().skip(start)).for_each(|(out, &sample)| *out = sample);
        Ok(())
    }
}

pub fn source(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
    const SOURCE_CAP: usize = if matches!(JOB.as_bytes(), b"source") { CAP } else { 1 << 16 };
    const SOURCE: SourcePlan<i16, Peaks> = const_plan!(SourcePlan::peaks(LEN, JOB_OF_PEAKS, SOURCE_CAP));
    peaks::<{ SOURCE.scratch_bytes() }>(report, |scratch| SOURCE.run(&mut Memory(samples), scratch).ok())
}

pub fn stats(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
    let mut found = None;
    let cost = measure(&mut || found = Reducer::new().all(black_box(&samples[..]), AllStats).ok());
    let Some(found) = found else { exit(1) };
    report[..5].copy_from_slice(&[
        found.mean as f32,
        found.std_dev as f32,
        found.rms as f32,
        found.argmin as f32,
        found.argmax as f32,
    ]);
    Outcome { cost, buffer_bytes: 0, passes: 1 }
}

pub fn float_stats(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
    let (samples, mut found) = (samples.map(f32::from), None);
    let cost = measure(&mut || found = Reducer::new().all(black_box(&samples[..]), AllStats).ok());
    let Some(found) = found else { exit(1) };
    report[..5].copy_from_slice(&[
        found.mean,
        found.std_dev,
        found.rms,
        found.argmin as f32,
        found.argmax as f32,
    ]);
    Outcome { cost, buffer_bytes: 0, passes: 1 }
}
