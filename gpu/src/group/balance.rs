//! Shares, and what is learnt from each run. It reads no clock, so tests can give it one.

use std::collections::VecDeque;
use std::ops::Range;

use spectile_core::Device;

/// How many runs a device's times are kept for.
const HISTORY: usize = 32;
/// The weight of the last run against all before it.
const RECENCY: f64 = 0.7;
/// Even a slow device gets this much, so that it is noticed if it speeds up.
const LEAST_SHARE: f64 = 0.005;

/// A device's part in the last job, and its times in the last 32.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Share {
    /// The device.
    pub device: Device,
    /// From 0 to 1.
    pub share: f64,
    /// How many runs the times are from. With none, they are 0.
    pub runs: usize,
    /// In seconds.
    pub mean: f64,
    /// In seconds.
    pub least: f64,
    /// In seconds.
    pub greatest: f64,
}

/// One device's part in one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// From 0 to 1.
    pub share: f64,
    /// How long it was busy.
    pub seconds: f64,
    /// Whether it was also compiling kernels, so that its time says nothing of its speed.
    pub was_warming_up: bool,
}

#[derive(Clone, Default)]
struct Record {
    share: f64,
    times: VecDeque<f64>,
    /// Seconds a byte, for each kind of job.
    paces: [Option<f64>; Balancer::KINDS],
}

/// The record of each device, by its place.
#[derive(Default)]
pub struct Balancer(Vec<Record>);

impl Balancer {
    /// Devices differ in other proportions for each kind of job.
    pub const KINDS: usize = 3;

    /// Notes a run of `bytes`, with an effort for each device.
    pub fn learn(&mut self, kind: usize, bytes: f64, efforts: &[Effort]) {
        self.0.resize(self.0.len().max(efforts.len()), Record::default());
        for (record, effort) in self.0.iter_mut().zip(efforts) {
            record.share = effort.share;
            if effort.share > 0.0 {
                record.times.drain(..record.times.len().saturating_sub(HISTORY - 1));
                record.times.push_back(effort.seconds);
            }
            let pace = effort.seconds / (effort.share * bytes);
            if pace.is_normal() && !effort.was_warming_up {
                let old = record.paces[kind].unwrap_or(pace);
                record.paces[kind] = Some(RECENCY * pace + (1.0 - RECENCY) * old);
            }
        }
    }

    /// The weights of the devices at `places`. One that has not been timed counts as the mean of the others.
    pub fn weights(&self, kind: usize, places: &[usize]) -> Vec<f64> {
        let rates: Vec<_> =
            places.iter().map(|&place| self.0.get(place)?.paces[kind].map(f64::recip)).collect();
        let (sum, count) = (rates.iter().flatten().sum::<f64>(), rates.iter().flatten().count());
        let mean = if count == 0 { 1.0 } else { sum / count as f64 };
        rates.into_iter().map(|rate| rate.unwrap_or(mean).max(LEAST_SHARE * sum)).collect()
    }

    /// What is known of the device at `place`.
    pub fn share(&self, place: usize, device: Device) -> Share {
        let Record { share, times, .. } = self.0.get(place).cloned().unwrap_or_default();
        let [least, greatest] =
            [f64::min, f64::max].map(|pick| times.iter().copied().reduce(pick).unwrap_or(0.0));
        let mean = times.iter().fold(0.0, |sum, time| sum + time) / times.len().max(1) as f64;
        Share { device, share, runs: times.len(), mean, least, greatest }
    }
}

/// Cuts `units` into a range for each of `weights`, in proportion. If they are all zero, they count as equal.
pub fn divide(units: Range<usize>, weights: &[f64]) -> Vec<Range<usize>> {
    let total: f64 = weights.iter().sum();
    let (mut start, mut reached) = (units.start, 0.0);
    let range = |(number, weight): (usize, &f64)| {
        reached += if total > 0.0 { weight / total } else { 1.0 / weights.len() as f64 };
        let end = (units.start + (reached * units.len() as f64).round() as usize).min(units.end);
        let end = if number + 1 == weights.len() { units.end } else { end };
        std::mem::replace(&mut start, end)..end
    };
    weights.iter().enumerate().map(range).collect()
}
