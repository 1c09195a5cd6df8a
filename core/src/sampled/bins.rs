//! Sampled `bins`: the largest bins of the tones' DFT, each corrected by fresh samples.

use num_complex::Complex;

use super::COLUMNS;
use super::leakage::{Leakage, Pack};
use super::listing::{Bounded, Check, Listing, SampledJob, Verdict, listed};
use super::row::{Row, greater, real};
use super::sampling::{Sampling, Survey};
use super::tones::{Grid, Tones, sort_by};
use crate::cut::copies;
use crate::scratch::{Arena, room};
use crate::{Bin, Bins, Error, Level, Real};

type Entry<T> = Bounded<Bin<T>, f64>;

// SAFETY: both fields are `Pod`.
unsafe impl<T: Real> bytemuck::Zeroable for Entry<T> {}
// SAFETY: as above, and each is a multiple of eight bytes.
unsafe impl<T: Real> bytemuck::Pod for Entry<T> {}

/// How far a list's share of the energy may be from the one that was asked for.
const SHARE_TOLERANCE: f64 = 2e-4;

const fn capacity(k: usize) -> usize {
    2 * listed(k) + 2
}

pub(super) const fn scratch_bytes<T: Real>(k: usize, tones: usize, grid: &Grid) -> usize {
    room(capacity(k), size_of::<Entry<T>>()) + room(Leakage::<T>::packs(tones, grid), size_of::<Pack<T>>())
}

fn strongest_first<T: Real>(entry: &Entry<T>) -> u64 {
    !entry.value.norm_sqr().rank()
}

/// The part of the signal's mean power that a bin holds, with its mirror image.
fn part<T: Real>(entry: &Entry<T>, grid: &Grid) -> f64 {
    entry.value.norm_sqr().wide() * copies(entry.index, grid.len, grid.complex)
}

/// The strongest bins so far, with their values over n.
struct Strongest<'a, T> {
    entries: &'a mut [Entry<T>],
    len: usize,
    wanted: usize,
    /// Weaker bins are of no interest.
    bar: T,
    /// No bin that was passed over is stronger.
    next: T,
}

impl<T: Real> Strongest<'_, T> {
    fn offer(&mut self, index: usize, value: Complex<T>) {
        let magnitude = value.norm_sqr().sqrt();
        match self.entries.get_mut(self.len) {
            Some(entry) if magnitude >= self.bar => {
                entry.item = Bin::new(index, value);
                self.len += 1;
            }
            _ => self.next = greater(self.next, magnitude),
        }
        if self.len == self.entries.len() {
            self.settle();
        }
    }

    fn settle(&mut self) {
        if self.len > self.wanted {
            sort_by(&mut self.entries[..self.len], strongest_first);
            self.bar = self.entries[self.wanted].value.norm_sqr().sqrt();
            (self.len, self.next) = (self.wanted, greater(self.next, self.bar));
        }
    }

    fn offer_on_bins(&mut self, tones: &Tones<'_, T>) {
        let grid = tones.grid;
        for tones in tones.all().chunks(COLUMNS) {
            let leads = Row::<T>::turned(|at| tones.get(at).map_or(0, |tone| grid.lead(tone.frequency)));
            for (at, tone) in tones.iter().enumerate() {
                let value = tone.value * leads.at(at).conj();
                let value = if grid.is_pinned(tone.frequency) { value + value.conj() } else { value };
                self.offer(grid.locate(tone.frequency).0 as usize % grid.len.max(1), value);
            }
        }
    }

    /// Offers every bin that can win. Tails that cancel could make that slow, and then it gives `None`.
    fn offer_between(&mut self, level: Level, tones: &mut Tones<'_, T>, packs: &mut [Pack<T>]) -> Option<()> {
        sort_by(tones.all_mut(), |tone| tone.frequency);
        let (leakage, mut steps) =
            (Leakage::new(level, tones, packs), 64 * (self.wanted + tones.all().len()));
        // Until the strong tones have been met, the bar is too low to end a walk. Short walks raise it.
        if !self.walk(tones, &leakage, self.wanted + 2, &mut steps)? {
            self.settle();
            self.len = 0;
            self.walk(tones, &leakage, usize::MAX, &mut steps)?;
        }
        Some(())
    }

    /// Walks up to `depth` bins into each gap between tones from both ends, and says whether that reached
    /// every bin that can win.
    fn walk(
        &mut self,
        tones: &Tones<'_, T>,
        leakage: &Leakage<'_, T>,
        depth: usize,
        steps: &mut usize,
    ) -> Option<bool> {
        let (grid, mut is_complete) = (tones.grid, true);
        // The first bin past each tone.
        let mut edges = tones.all().iter().map(|tone| grid.locate(tone.frequency));
        let mut edge = || edges.next().map(|(bin, offset)| bin as usize + usize::from(offset >= 0));
        let first = if grid.complex { edge()? } else { 0 };
        let (mut start, end) = (first, if grid.complex { first + grid.len } else { grid.len / 2 + 1 });
        while start < end {
            let mut gap = start..edge().map_or(end, |edge| edge.clamp(start, end));
            start = gap.end;
            for is_rising in [true, false] {
                let (mut last, mut walked) = (T::infinity(), 0);
                while let Some(bin) = if is_rising { gap.next() } else { gap.next_back() } {
                    (*steps, walked) = (steps.checked_sub(1)?, walked + 1);
                    let bin = if bin < grid.len { bin } else { bin - grid.len };
                    let (value, envelope) = leakage.at(bin);
                    self.offer(bin, value);
                    if envelope < self.bar {
                        self.next = greater(self.next, envelope);
                        break;
                    }
                    is_complete &= walked < depth;
                    // Past its least, the envelope is better walked down from the other end.
                    if walked == depth || (core::mem::replace(&mut last, envelope) < envelope && is_rising) {
                        break;
                    }
                }
            }
        }
        Some(is_complete)
    }
}

impl SampledJob for Bins {
    type Bound = f64;
}

impl Bins {
    /// How many of `list`, which is in order, are wanted, and whether that is all that was asked for,
    /// when anything below `limit` may have been missed. Values and `power` are over n.
    fn ending<T: Real>(&self, list: &[Entry<T>], limit: T, power: T, grid: &Grid) -> (usize, bool) {
        let least = T::of(self.cut.least) / real(grid.len);
        let bar = greater(limit, least);
        let count = list.iter().take_while(|entry| entry.value.norm_sqr() >= bar * bar).count();
        match self.cut.reaching(list.iter().take(count).map(|entry| part(entry, grid)), power.wide()) {
            Some(count) => (count, true),
            None => (count, count == self.k || limit < least),
        }
    }

    /// Whether the share, if there is one, surely ends `list` after `count`, or another rule does first.
    /// The signal's mean `power` and the bins are known only as well as a check of `rows` that left `left`.
    fn is_share_sure<T: Real>(
        &self,
        (list, count): (&[Entry<T>], usize),
        power: T,
        (left, rows): (&Survey<T>, usize),
        grid: &Grid,
    ) -> bool {
        let Some(share) = self.cut.share else { return true };
        // Five standard errors of the tones on each side of the cut, and of the noise's power.
        let doubt = left.limit() * (power * T::of(share * (1.0 - share)) * real(grid.sides())).sqrt()
            + T::of(2.0) * left.power / real::<T>(rows).sqrt();
        let (due, margin) = (share * power.wide(), doubt.wide() - SHARE_TOLERANCE * power.wide());
        let held = |count: usize| list.iter().take(count).map(|entry| part(entry, grid)).sum::<f64>();
        let least = T::of(self.cut.least) / real(grid.len);
        let bar = greater(left.limit(), least);
        let is_last = list.get(count).is_none_or(|entry| entry.value.norm_sqr() < bar * bar);
        let is_cut = count == self.k || (is_last && (self.cut.at_floor || left.limit() < least));
        (count == 0 || held(count - 1) < due - margin) && (is_cut || held(count) >= due + margin)
    }
}

impl Listing for Bins {
    fn conclude<T: Real>(
        &self,
        sampling: &mut Sampling<'_, T>,
        check: &Check<T>,
        memory: &mut [u8],
    ) -> Result<Verdict<T>, Error> {
        let (grid, wanted, mut arena) = (sampling.tones.grid, listed(self.k), Arena::new(memory));
        let entries = arena.take(capacity(self.k));
        let bar = greater(check.forecast * T::of(0.8), T::of(0.8 * self.cut.least) / real(grid.len));
        let mut strongest = Strongest { entries, len: 0, wanted, bar, next: T::zero() };
        let tones = &mut sampling.tones;
        let are_on_bins =
            tones.all().iter().all(|tone| grid.locate(tone.frequency).1.unsigned_abs() <= grid.len as u64);
        let mut power =
            if are_on_bins || self.cut.share.is_none() { tones.power() } else { tones.moments(|_| true).1 };
        if are_on_bins {
            strongest.offer_on_bins(tones);
        } else {
            let packs = arena.take(Leakage::<T>::packs(tones.all().len(), &grid));
            if strongest.offer_between(sampling.panel.level, tones, packs).is_none() {
                return Ok(Verdict::GiveUp);
            }
        }
        strongest.settle();
        let (list, mut next) = (&mut strongest.entries[..strongest.len], strongest.next);
        if !check.is_deepest && list.len() < self.k {
            sort_by(list, strongest_first);
            if !self.ending(list, check.forecast, power, &grid).1 {
                return Ok(Verdict::ReadMore);
            }
        }

        sampling.load(&check.lattice)?;
        for entry in &mut *list {
            let frequency = grid.frequency(entry.index as u64);
            let (extra, bound) = sampling.panel.correlate::<false>(frequency, grid.lead(frequency))[0];
            let copies = copies(entry.index, grid.len, grid.complex);
            // What corrects a bin corrects the whole.
            power += (entry.value * extra.conj()).re * T::of(2.0 * copies);
            entry.item.value += extra;
            entry.bound = bound.wide();
            if copies == 1.0 && !grid.complex {
                entry.item.value.im = T::zero();
            }
        }
        sampling.panel.transform(false);
        let left = sampling.survey();
        sort_by(list, strongest_first);
        power += left.power;
        let (count, is_full) = self.ending(list, left.limit(), power, &grid);
        if count == wanted && wanted < self.k && !is_full {
            return Ok(Verdict::GiveUp);
        }
        if !(left.supports(count, is_full, check)
            && self.is_share_sure((list, count), power, (&left, check.lattice.rows), &grid))
        {
            return Ok(Verdict::ReadMore);
        }

        let (len, margin) = (real::<T>(grid.len), left.margin(check.lattice.rows));
        next += left.limit();
        for (place, entry) in list.iter_mut().enumerate() {
            let bound = T::of(entry.bound) + margin;
            if place >= count {
                next = greater(next, entry.value.norm_sqr().sqrt() + bound);
            }
            *entry =
                Bounded { item: Bin::new(entry.index, entry.value.scale(len)), bound: (bound * len).wide() };
        }
        Ok(Verdict::Stands { count, limit: (next * len).wide(), left })
    }

    fn list<T: Real>(memory: &mut [u8], count: usize) -> &[Entry<T>] {
        Arena::new(memory).take(count)
    }
}
