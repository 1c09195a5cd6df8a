//! Refines the accepted lines together, once the search has settled which they are.

use core::ops::Range;

use super::floor::{self, SEGMENT};
use super::judge::{NEGLIGIBLE, NOISE_ERROR, Verdict};
use super::lines::{Line, MEAN, SETTLED, STEADY, WANTED, mean_sinusoid};
use super::spectrum::{Leave, Outcome, Reader, Spectrum, Spread};
use crate::scalar::{Scalar, num};

/// Leakage below this share of a peak moves it by well under 0.001 bin.
const HARMLESS: f64 = 1e-4;
/// How far from a peak, in pitches, weaker lines are looked for.
const NEIGHBOUR_REACH: isize = 32;

impl<F: Scalar> Line<F> {
    /// Whether it may be reported, and can be refined.
    #[inline]
    fn is_peak(&self, least_size: F) -> bool {
        self.flags & (WANTED | STEADY | SETTLED) == WANTED | STEADY && self.size >= least_size
    }
}

impl<F: Scalar, R: Reader<F = F>> Spectrum<'_, R> {
    /// Refines the lines that may be reported.
    #[inline(never)]
    pub(crate) fn polish(&mut self) -> Outcome<R, ()> {
        // Refining moves sizes a little, so near misses are refined too.
        let least_size = self.standards.least_size.max(self.lines.kth_size) * num(0.98);
        let mut smallest: F = num(f64::INFINITY);

        // New neighbours shift the list, so it is walked by position.
        let (mut done, mut index) = (isize::MIN, 0);
        while let Some(&line) = self.lines.all().get(index) {
            index += 1;
            if line.bin > done && line.is_peak(least_size) {
                (done, smallest) = (line.bin + 1, line.size.min(smallest));
                if self.uncover_neighbours(line)? {
                    index = self.lines.all().iter().take(index).take_while(|line| line.bin <= done).count();
                }
            }
        }

        let tolerance = smallest * num(0.1 * HARMLESS);
        let mut measured = (0..0, F::zero());
        for round in 0..8 {
            let (mut moved, mut index) = (F::zero(), 0);
            while let Some(&(mut line)) = self.lines.all().get(index) {
                let is_peak = line.is_peak(least_size);
                if is_peak && round == 0 {
                    line.noise = self.noise_under_leakage(&line, &mut measured)?;
                }
                if is_peak || self.reaches_a_peak(&line, least_size) {
                    let tolerance = tolerance.max(line.error.sqrt() * num(0.01));
                    let (disturbed, change) = self.refit(index, line, tolerance, is_peak)?;
                    // A lone line is settled by its first fit.
                    if disturbed || round > 0 {
                        moved = moved.max(change - line.noise.sqrt() * num(0.3));
                    }
                }
                index += 1;
            }
            if moved < tolerance * num(10.0) {
                break;
            }
        }
        Ok(())
    }

    /// Each neighbour that is taken out uncovers the leakage of the next. Says whether there were any.
    fn uncover_neighbours(&mut self, mut line: Line<F>) -> Outcome<R, bool> {
        let mut any = false;
        while !self.is_limited_by_noise(&line) && self.find_neighbours(&line)? {
            any = true;
            match self.lines.claim(line.bin) {
                Some(&refitted) if line.error >= refitted.error + refitted.error => line = refitted,
                _ => break,
            }
        }
        Ok(any)
    }

    /// Whether noise explains a line's error, so that the buckets beside it can stay shut.
    /// In a short spectrum, a floor that would explain it may itself be other lines.
    fn is_limited_by_noise(&mut self, line: &Line<F>) -> bool {
        self.comb.shift > 0
            && line.error
                <= self.noise_beside(line.bin, -1).min(self.noise_beside(line.bin, 1))
                    * num(1.3 * NOISE_ERROR)
    }

    /// Whether `line` may put more than `share` of `other` in its five bins, enough to show beside its error.
    fn disturbs(&self, line: &Line<F>, other: &Line<F>, distance: F, share: F) -> bool {
        let lobe = self.lines.lobe;
        let leak = line.size * lobe.envelope(distance - F::whole(2 * lobe.pitch));
        leak > share * other.size && leak * leak > other.error * num(0.01)
    }

    /// Whether `line` can be refined, and a peak would gain by it.
    fn reaches_a_peak(&self, line: &Line<F>, least_size: F) -> bool {
        let mut reaches = false;
        if line.flags & (STEADY | SETTLED) == STEADY {
            for step in [-1, 1] {
                for (_, other, distance) in self.lines.side(line.bin, line.offset, step).take(8) {
                    reaches = reaches
                        || (other.is_peak(least_size) && self.disturbs(line, other, distance, num(HARMLESS)));
                }
            }
        }
        reaches
    }

    /// The nearest steady lines were fitted with the new one's leakage in their bins.
    pub(super) fn refit_neighbours(&mut self, new: &Line<F>) -> Outcome<R, ()> {
        for step in [-1, 1] {
            if let Some((index, &other, distance)) = self
                .lines
                .side(new.bin + isize::from(step > 0), new.offset - F::whole(isize::from(step > 0)), step)
                .next()
                && other.flags & (STEADY | SETTLED) == STEADY
                && self.disturbs(new, &other, distance, num(NEGLIGIBLE))
            {
                self.refit(index, other, new.size * num(NEGLIGIBLE), false)?;
            }
        }
        Ok(())
    }

    /// Fits the steady `line` at `index` again, without the others. Says whether any were in its way, and
    /// how far it moved. The `finest` fit uses five bins, if noise alone explains what the line leaves in them.
    fn refit(
        &mut self,
        index: usize,
        mut line: Line<F>,
        tolerance: F,
        finest: bool,
    ) -> Outcome<R, (bool, F)> {
        let lobe = self.lines.lobe;
        let (neighbourhood, disturbed) = self.neighbourhood(line.bin, tolerance, index)?;
        let mut sinusoid = line.sinusoid();
        if line.is(MEAN) {
            sinusoid = mean_sinusoid(lobe, neighbourhood.bins[2]);
        } else {
            let fit = if finest && line.error <= line.noise * num(NOISE_ERROR) {
                neighbourhood.fit_in_noise(lobe, line.offset)
            } else {
                neighbourhood.fit(lobe)
            };
            // A fit that wanders off has been drawn to something else.
            if (fit.sinusoid.offset - line.offset).abs() < F::whole(lobe.pitch) * num(0.5) {
                (sinusoid, line.error) = (fit.sinusoid, fit.error);
            }
        }
        let change = sinusoid.value - line.value;
        let change = change.re.abs() + change.im.abs() + (sinusoid.offset - line.offset).abs() * line.size;
        line.set(&sinusoid);
        if let Some(entry) = self.lines.all_mut().get_mut(index) {
            *entry = line;
        }
        Ok((disturbed, change))
    }

    /// The noise around a line, measured again without the steady lines if their side lobes are in its floor.
    /// The samples that were last `measured`, and their noise, serve for any line among them.
    fn noise_under_leakage(&mut self, line: &Line<F>, measured: &mut (Range<usize>, F)) -> Outcome<R, F> {
        const SAMPLES: usize = 32;
        let (comb, tolerance) = (self.comb, line.noise.sqrt());
        let half = comb.segment_bins().min(comb.samples) as isize / 2;
        let mut leaking = 0;
        for step in [-2, -1, 1, 2] {
            leaking += u8::from(
                self.tolerance_near(line.bin + step * half, tolerance + tolerance) < num(f64::INFINITY),
            );
        }
        if leaking < 2 && line.error > line.noise * num(0.1) {
            return Ok(line.noise);
        }
        let (sample, span) = (self.fold(line.bin) as usize >> comb.shift, (3 * SEGMENT).min(comb.samples));
        if !measured.0.contains(&sample) {
            let first = sample.saturating_sub(span / 2).min(comb.samples - span);
            let (bins, levels) =
                (Spread::samples(comb, first, span, SAMPLES), &mut heapless::Vec::<_, SAMPLES>::new());
            self.stretch(bins, tolerance * num(1e-3), Leave::Nothing, levels)?;
            *measured = (first..first + span, self.mean_for(floor::median(levels)));
        }
        Ok(measured.1.min(line.noise))
    }

    /// Accepts the weaker lines that leak into a peak's bins, so that they can be subtracted.
    /// A bucket stays shut if its energy shows that it holds none. Says whether there were any.
    fn find_neighbours(&mut self, line: &Line<F>) -> Outcome<R, bool> {
        let (lobe, mut found) = (self.lines.lobe, false);
        let harmful =
            (line.size * num(HARMLESS)).max(line.noise.min(line.error).sqrt() * num(0.3)) * lobe.scallop;
        for step in (lobe.radius - num(0.499)).nearest()..NEIGHBOUR_REACH * lobe.pitch {
            let least = harmful / lobe.envelope(F::whole(step - 2 * lobe.pitch));
            // One that is small beside the error cannot be its cause.
            let least = least.squared().max(line.error * num(9.0));
            if least > line.size.squared() {
                break;
            }
            for side in [-step, step] {
                let bin = self.fold(line.bin + side);
                if self.reader.may_reach(bin, least)
                    && self.raw(bin)?.norm_sqr() >= least
                    && self.lines.claim(bin).is_none()
                    // Mostly that power is the side lobes of lines that are known.
                    && self.residue(bin, least.sqrt() * num(0.05))? >= least * num(0.25)
                {
                    found |= matches!(self.judge(bin)?, Verdict::Accepted | Verdict::Clean);
                }
            }
        }
        Ok(found)
    }
}
