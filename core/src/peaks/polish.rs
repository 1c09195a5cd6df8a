//! Refines the accepted lines together, once the search has settled which they are.

use num_complex::Complex;

use super::floor::{self, Level};
use super::judge::{NEGLIGIBLE, NOISE_ERROR, Verdict};
use super::lines::Line;
use super::spectrum::Spectrum;
use super::standards::Standards;
use crate::trig::nearest;
use crate::{Error, Real};

/// Leakage below this share of a peak moves it by well under 0.001 bin.
const HARMLESS: f64 = 1e-4;
/// How far from a peak, in bins, weaker lines are looked for.
const NEIGHBOUR_REACH: f64 = 32.0;

impl<T: Real> Spectrum<'_, T> {
    /// Refines the lines that may be reported: the wanted ones of at least `least_size`.
    pub fn polish(&mut self, least_size: f64, standards: &Standards) -> Result<(), Error> {
        // Refining moves sizes a little, so near misses are refined too.
        let is_peak =
            |line: &Line| line.is(Line::WANTED) && line.is(Line::STEADY) && line.size >= 0.98 * least_size;
        let peaks = self.lines.all().iter().filter(|line| is_peak(line));
        let tolerance = 0.1 * HARMLESS * peaks.fold(f64::INFINITY, |least, line| least.min(line.size));

        // New neighbours shift the list, so it is walked by position.
        let mut done = f64::NEG_INFINITY;
        loop {
            let next = self.lines.all().partition_point(|line| line.position() <= done);
            let Some(skipped) = self.lines.all()[next..].iter().position(is_peak) else { break };
            let mut line = self.lines.all()[next + skipped];
            done = line.position() + 1.0;
            // Each neighbour that is taken out uncovers the leakage of the next.
            while !self.is_limited_by_noise(&line) && self.find_neighbours(&line, standards)? {
                let Some(&refitted) = self.lines.claim(line.position()) else { break };
                if core::mem::replace(&mut line, refitted).error < 2.0 * line.error {
                    break;
                }
            }
        }
        for index in 0..self.lines.all().len() {
            let line = self.lines.all()[index];
            if is_peak(&line) {
                self.lines.all_mut()[index].noise = self.noise_under_leakage(&line)?;
            }
        }

        for round in 0..8 {
            let mut moved: f64 = 0.0;
            for index in 0..self.lines.all().len() {
                let line = self.lines.all()[index];
                if is_peak(&line) || (line.is(Line::STEADY) && self.reaches_a_peak(index, is_peak)) {
                    let tolerance = tolerance.max(0.01 * libm::sqrt(line.error));
                    let disturbed = self.refit(index, tolerance, is_peak(&line))?;
                    let change = self.lines.all()[index].sinusoid.value - line.sinusoid.value;
                    let shift = (self.lines.all()[index].position() - line.position()) * line.size;
                    // A lone line is settled by its first fit.
                    if disturbed || round > 0 {
                        moved = moved.max(change.l1_norm() + shift.abs() - 0.3 * libm::sqrt(line.noise));
                    }
                }
            }
            if moved < 10.0 * tolerance {
                break;
            }
        }
        Ok(())
    }

    /// Whether noise explains a line's error, so that the buckets beside it can stay shut.
    /// In a short spectrum, a floor that would explain it may itself be other lines.
    fn is_limited_by_noise(&mut self, line: &Line) -> bool {
        let [before, after] = self.floor.beside(self.segment_of(line.position() as i64));
        self.floor.comb.stride > 1 && line.error <= 1.3 * NOISE_ERROR * before.min(after)
    }

    /// Whether `line` may put more than `share` of `other` in its five bins, enough to show beside its error.
    fn disturbs(&self, line: &Line, other: &Line, distance: f64, share: f64) -> bool {
        let leak = line.size * self.lobe.envelope(distance - 2.0 * self.lobe.pitch as f64);
        leak > share * other.size && leak * leak > 0.01 * other.error
    }

    fn reaches_a_peak(&self, index: usize, is_peak: impl Fn(&Line) -> bool + Copy) -> bool {
        let line = &self.lines.all()[index];
        self.lines.sides(line.position()).into_iter().any(|side| {
            let mut peaks = side.take(8).map(|(other, distance)| (&self.lines.all()[other], distance));
            peaks.any(|(other, distance)| is_peak(other) && self.disturbs(line, other, distance, HARMLESS))
        })
    }

    /// The nearest steady lines were fitted with the new one's leakage in their bins.
    pub fn refit_neighbours(&mut self, new: &Line) -> Result<(), Error> {
        let others =
            self.lines.sides(new.position()).map(|mut side| side.find(|&(_, distance)| distance > 0.0));
        for (index, distance) in others.into_iter().flatten() {
            let other = self.lines.all()[index];
            if other.is(Line::STEADY) && self.disturbs(new, &other, distance, NEGLIGIBLE) {
                self.refit(index, NEGLIGIBLE * new.size, false)?;
            }
        }
        Ok(())
    }

    /// Fits a steady line again, without the others. Says whether any were in its way.
    /// The `finest` fit uses five bins, if noise alone explains what the line leaves in them.
    fn refit(&mut self, index: usize, tolerance: f64, finest: bool) -> Result<bool, Error> {
        let mut line = self.lines.all()[index];
        let disturbed;
        if line.is(Line::MEAN) {
            let leak = self.lines.leak(0, tolerance, Some(index));
            line.sinusoid.value = self.mean_value(leak.value)?;
            disturbed = leak.bound > 0.0;
        } else {
            let neighbourhood;
            (neighbourhood, disturbed) =
                self.neighbourhood(nearest(line.position()) as i64, tolerance, Some(index))?;
            let fit = if finest && line.error <= NOISE_ERROR * line.noise {
                neighbourhood.fit_in_noise(self.lobe, line.position())
            } else {
                neighbourhood.fit(self.lobe)
            };
            // A fit that wanders off has been drawn to something else.
            if (fit.sinusoid.position - line.position()).abs() < 0.5 * self.lobe.pitch as f64 {
                (line.sinusoid, line.error) = (fit.sinusoid, fit.error);
            }
        }
        line.size = libm::sqrt(line.sinusoid.value.norm_sqr());
        self.lines.all_mut()[index] = line;
        Ok(disturbed)
    }

    /// The value of the line at zero frequency, given what others put there. A real one is its own image.
    pub fn mean_value(&mut self, leak: Complex<f64>) -> Result<Complex<f64>, Error> {
        let value = self.raw(0)? - leak;
        Ok(if self.lobe.real { Complex::from(0.5 * value.re) } else { value })
    }

    /// The noise around a line, measured again without the steady lines if their side lobes are in its floor.
    fn noise_under_leakage(&mut self, line: &Line) -> Result<f64, Error> {
        const SAMPLES: usize = 32;
        let comb = self.floor.comb;
        let (bin, half) = (nearest(line.position()) as i64, comb.segment_bins().min(comb.samples) as i64 / 2);
        let tolerance = libm::sqrt(line.noise);
        let leaks_at = |step: &i64| self.tolerance_near(bin + step * half, 2.0 * tolerance).is_finite();
        if [-2, -1, 1, 2].iter().filter(|step| leaks_at(step)).count() < 2 && line.error > 0.1 * line.noise {
            return Ok(line.noise);
        }
        let span = (3 * comb.samples_in(0).len()).min(comb.samples);
        let first = (self.fold(bin).0 / comb.stride).saturating_sub(span / 2).min(comb.samples - span);
        let bins = (0..SAMPLES).map(|i| comb.bin(first + (2 * i + 1) * span / (2 * SAMPLES)) as i64);
        self.prepare(SAMPLES, bins.clone())?;
        let mut levels: [Level; SAMPLES] = [0; SAMPLES];
        for (level, bin) in levels.iter_mut().zip(bins) {
            let power = self.residue(bin, 1e-3 * tolerance)?.0;
            *level = self.floor.level(power);
        }
        Ok(self.floor.mean_for(floor::median(&levels)).min(line.noise))
    }

    /// Accepts the weaker lines that leak into a peak's bins, so that they can be subtracted.
    /// A bucket stays shut if its energy shows that it holds none. Says whether there were any.
    fn find_neighbours(&mut self, line: &Line, standards: &Standards) -> Result<bool, Error> {
        let (lobe, mut found) = (self.lobe, false);
        let harmful = (HARMLESS * line.size).max(0.3 * libm::sqrt(line.noise.min(line.error)));
        for step in lobe.radius as i64..(NEIGHBOUR_REACH * lobe.pitch as f64) as i64 {
            let least = lobe.scallop * harmful / lobe.envelope((step - 2 * lobe.pitch) as f64);
            // One that is small beside the error cannot be its cause.
            let least = least.max(3.0 * libm::sqrt(line.error));
            if least > line.size {
                break;
            }
            for side in [-step, step] {
                let bin = self.fold(nearest(line.position()) as i64 + side).0 as i64;
                let bucket = self.buckets.geometry.bucket_of(bin);
                if self.buckets.bounds().0[bucket].wide() >= least * least
                    && self.lines.claim(bin as f64).is_none()
                    && self.raw(bin)?.norm_sqr() >= least * least
                {
                    found |= matches!(self.judge(bin, standards)?, Verdict::Accepted | Verdict::Clean);
                }
            }
        }
        Ok(found)
    }
}
