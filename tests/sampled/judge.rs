//! Holds a sampled result to its bounds and its limit.

use std::f64::consts::{PI, TAU};
use std::ops::AddAssign;

use spectile::{Bin, Bounded, Evidence, Found, Peak, PeakBounds, Real};

use crate::steady::{Number, Steady, Tone};

#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub values: usize,
    pub outside: usize,
    /// Tones or bins over the limit that were not listed, and peaks that are no tone.
    pub wrong: usize,
    /// The greatest error, as a share of its bound.
    pub worst: f64,
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        (self.values, self.outside) = (self.values + other.values, self.outside + other.outside);
        (self.wrong, self.worst) = (self.wrong + other.wrong, self.worst.max(other.worst));
    }
}

impl Score {
    fn count(&mut self, error: f64, bound: f64) {
        *self += Self {
            values: 1,
            outside: usize::from(error.is_nan() || error > bound),
            wrong: 0,
            worst: error / bound,
        };
    }

    #[track_caller]
    pub fn assert_perfect(self) {
        assert!(self.values > 0 && self.outside == 0 && self.wrong == 0, "{self:?}");
    }
}

#[track_caller]
pub fn limit<List>(found: &Found<List>) -> f64 {
    match found.report.evidence {
        Evidence::Sampled { limit } => limit,
        _ => panic!("the result is not sampled"),
    }
}

pub fn widened<T: Real>(bin: &Bin<T>) -> Number {
    Number::new(bin.value.re.into(), bin.value.im.into())
}

pub fn bins<T: Real>(signal: &Steady, found: &Found<&[Bounded<Bin<T>, f64>]>) -> Score {
    let mut score = Score::default();
    assert!(found.is_sorted_by(|a, b| widened(a).norm() >= widened(b).norm() * (1.0 - 1e-6)));
    found.iter().for_each(|bin| score.count((widened(bin) - signal.bin(bin.index)).norm(), bin.bound));
    // The strongest bin that is left out is beside a tone, or beside a bin that is listed.
    let centres = signal
        .tones
        .iter()
        .map(|tone| tone.position.round() as i64)
        .chain(found.iter().map(|bin| bin.index as i64));
    let mut others: Vec<_> = centres
        .flat_map(|centre| centre - 1..=centre + 1)
        .map(|index| index.rem_euclid(signal.len as i64) as usize)
        .collect();
    others.sort_unstable();
    others.dedup();
    let listed = others.len();
    others.retain(|&index| found.iter().all(|bin| bin.index != index));
    assert_eq!(listed - others.len(), found.len(), "a bin is listed twice");
    others.retain(|&index| signal.complex || 2 * index <= signal.len);
    score.wrong = others.iter().filter(|&&index| signal.bin(index).norm() > limit(found)).count();
    score
}

pub fn peaks(signal: &Steady, found: &Found<&[Bounded<Peak, PeakBounds>]>) -> Score {
    let (mut score, len) = (Score::default(), signal.len as f64);
    let around = |value: f64, period: f64| (value + 0.5 * period).rem_euclid(period) - 0.5 * period;
    let apart = |peak: &Peak, tone: &Tone| around(peak.frequency * len - tone.position, len).abs();
    assert!(found.is_sorted_by(|a, b| a.amplitude >= b.amplitude));
    for peak in found {
        match signal.tones.iter().min_by(|a, b| apart(peak, a).total_cmp(&apart(peak, b))) {
            Some(tone) if apart(peak, tone) < 1.0 => {
                score.count(apart(peak, tone) / len, peak.bound.frequency);
                score.count((peak.amplitude - tone.value.norm()).abs(), peak.bound.amplitude);
                score.count(around(peak.phase - tone.value.arg(), TAU).abs(), peak.bound.phase.min(PI));
            }
            _ => score.wrong += 1,
        }
    }
    let is_due = |tone: &&Tone| tone.value.norm() > limit(found) && around(tone.position, len).abs() > 2.5;
    score.wrong += signal
        .tones
        .iter()
        .filter(is_due)
        .filter(|tone| found.iter().all(|peak| apart(peak, tone) >= 1.0))
        .count();
    score
}
