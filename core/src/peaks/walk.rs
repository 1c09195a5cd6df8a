//! Walks down the spectrum's bins, strongest first, until no other can give a better peak.
//!
//! The bins come in lists, down to levels guessed from the buckets' energies. Only the order of the
//! bins decides the result, so it does not depend on those guesses, on the geometry or on the cap.

use super::floor::Comb;
use super::judge::{Standards, Verdict};
use super::lines::Line;
use super::lobe::Lobe;
use super::spectrum::Spectrum;
use crate::scratch::{Arena, room};
use crate::sparse::{Bin, Forecast, Geometry, Shortlist};
use crate::{Error, Real};

/// A fit may read this much more power than its strongest bin allows a steady tone.
const FIT_MARGIN: f64 = 1.1;

/// In a crowded spectrum the floor is made of tones, so at first bins below it are judged too.
/// That ends when this many points have been spent with no clean line to show for them.
const PATIENCE: i32 = 256;

pub(super) struct Walk<'a, T> {
    candidates: &'a mut [Bin<T>],
    /// For each place in a row, the least power that any bin there needs.
    gates: &'a mut [T],
    longest_list: usize,
    patience: i32,
}

impl<'a, T: Real> Walk<'a, T> {
    /// Lists grow with the memory for rows, so that even a crowded spectrum is scanned few times.
    const fn longest_list(geometry: &Geometry, slots: usize) -> usize {
        32 + slots * geometry.columns / 128
    }

    pub const fn scratch_bytes(geometry: &Geometry, slots: usize) -> usize {
        room(Shortlist::<T>::capacity(Self::longest_list(geometry, slots)), size_of::<Bin<T>>())
            + room(geometry.columns, size_of::<T>())
    }

    pub fn new(geometry: &Geometry, slots: usize, arena: &mut Arena<'a>) -> Self {
        let longest_list = Self::longest_list(geometry, slots);
        let candidates = arena.take(Shortlist::<T>::capacity(longest_list));
        Self { candidates, gates: arena.take(geometry.columns), longest_list, patience: PATIENCE }
    }

    /// Accepts the lines that may be among the `k` peaks of at least `least_size`.
    pub fn run(
        &mut self,
        spectrum: &mut Spectrum<'_, T>,
        standards: &Standards,
        k: usize,
        least_size: f64,
    ) -> Result<(), Error> {
        let lobe = spectrum.lobe;
        let least_bin = least_power(lobe, (least_size * least_size).max(standards.rounding));
        let needed = |spectrum: &Spectrum<'_, T>| {
            least_power(lobe, spectrum.lines.kth_size * spectrum.lines.kth_size).max(least_bin)
        };
        let (bounds, spare) = spectrum.buckets.bounds();
        let forecast = forecast(bounds, spare, k);
        let mut level = least_power(lobe, forecast.weakest.wide());
        let mut wanted = (3 * k + 2).clamp(32, self.longest_list);
        let mut last = None;
        loop {
            if level < 1.2 * forecast.background.wide() {
                level = 0.0;
            }
            let least_gate = self.set_gates(spectrum, standards);
            let threshold = level.max(needed(spectrum)).max(least_gate.unwrap_or(0.0));
            // Rounded down, so that no bin that reaches the threshold is lost.
            let mut shortlist = Shortlist::new(self.candidates, wanted, T::of(0.999 * threshold)).after(last);
            spectrum.buckets.collect(&mut shortlist, least_gate.map(|_| &*self.gates))?;
            let list = &*shortlist.finish();

            for (place, candidate) in list.iter().enumerate() {
                let power = candidate.value.norm_sqr().wide();
                if power < needed(spectrum) {
                    return Ok(());
                }
                let segment = spectrum.floor.comb.segment_of(candidate.index);
                if power < gate(spectrum, standards, segment, self.patience) {
                    continue;
                }
                let cost = match spectrum.lines.claim(candidate.index as f64) {
                    Some(line) => i32::from(!line.is(Line::STEADY)),
                    None => {
                        let reach = 2 * lobe.pitch;
                        let coming = list[place..].iter().map(|candidate| candidate.index as i64);
                        spectrum.prepare(
                            2 * reach as usize + 1,
                            coming.flat_map(|bin| bin - reach..=bin + reach),
                        )?;
                        match spectrum.judge(candidate.index as i64, standards)? {
                            Verdict::Clean => self.patience - PATIENCE,
                            Verdict::NoMaximum => 1,
                            Verdict::Accepted => PATIENCE / 8,
                            Verdict::Rejected => PATIENCE / 4,
                        }
                    }
                };
                if self.patience > 0 {
                    self.patience -= cost;
                }
            }

            last = list.last().copied().or(last);
            if list.len() == wanted {
                wanted = (4 * wanted).min(self.longest_list);
            } else if threshold > level || level <= needed(spectrum) {
                return Ok(());
            } else {
                level = if spectrum.lines.kth_size > 0.0 { needed(spectrum) } else { level / 8.0 };
            }
        }
    }

    /// Fills in the gates and gives the least of them, unless every bin would pass.
    fn set_gates(&mut self, spectrum: &mut Spectrum<'_, T>, standards: &Standards) -> Option<f64> {
        let (geometry, comb) = (spectrum.buckets.geometry, spectrum.floor.comb);
        if self.patience > 0 && standards.band == (f64::NEG_INFINITY..=f64::INFINITY) {
            return None;
        }
        self.gates.fill(T::infinity());
        let mut least = f64::INFINITY;
        for segment in 0..comb.segments {
            let gate = gate(spectrum, standards, segment, self.patience);
            least = least.min(gate);
            let first = segment * comb.segment_bins();
            let last =
                if segment + 1 < comb.segments { first + comb.segment_bins() } else { geometry.bins() } - 1;
            let mirrored = (!geometry.complex && !geometry.is_whole())
                .then(|| (geometry.padded() - last, geometry.padded() - first.max(1)));
            for (first, last) in [(first, last)].into_iter().chain(mirrored) {
                for entry in &mut self.gates[first / geometry.rows..=last / geometry.rows] {
                    *entry = if T::of(0.999 * gate) < *entry { T::of(0.999 * gate) } else { *entry };
                }
            }
        }
        Some(least)
    }
}

/// The least power that a bin of `segment` needs, to be judged.
fn gate<T: Real>(
    spectrum: &mut Spectrum<'_, T>,
    standards: &Standards,
    segment: usize,
    patience: i32,
) -> f64 {
    // Lines just outside the band are judged too, or their skirts inside it would pass for lines.
    let (lobe, segment_bins) = (spectrum.lobe, spectrum.floor.comb.segment_bins() as f64);
    let middle = (segment as f64 + 0.5) * segment_bins;
    let nearest_wanted = lobe.signed(middle).clamp(*standards.band.start(), *standards.band.end());
    let edges = [*standards.band.start(), *standards.band.end(), nearest_wanted];
    if !edges.iter().any(|edge| lobe.distance(lobe.signed(middle), *edge) < 3.5 * segment_bins) {
        f64::INFINITY
    } else if patience > 0 {
        0.0
    } else {
        least_power(lobe, standards.ratio * spectrum.floor.around(segment))
    }
}

/// The least that the strongest bin of a line of this power can have.
fn least_power(lobe: &Lobe, line_power: f64) -> f64 {
    line_power * lobe.scallop * lobe.scallop / FIT_MARGIN
}

/// Takes each local maximum of the buckets' energies for one tone.
fn forecast<T: Real>(energies: &[T], spare: &mut [T], k: usize) -> Forecast<T> {
    spare.copy_from_slice(energies);
    for (strength, three) in spare.iter_mut().skip(1).zip(energies.windows(3)) {
        *strength = if (three[1] >= three[0]) & (three[1] >= three[2]) { three[1] } else { T::zero() };
    }
    // Some tones will lie in each other's buckets.
    let merged = (8.0 * k as f64 / energies.len() as f64 + 0.1) * k as f64;
    Forecast::new(spare, k - (merged as usize).min(k / 2), energies)
}

/// Writes each bucket's priority for the first pass, and gives the least that is worth keeping.
/// Strong buckets come first, then their neighbours and the floor's comb.
pub(super) fn choose_rows<T: Real>(
    lobe: &Lobe,
    geometry: Geometry,
    (k, least_line_power): (usize, f64),
    estimates: &[T],
    priorities: &mut [T],
) -> T {
    let forecast = forecast(estimates, priorities, k);
    let level = T::of(least_power(lobe, forecast.weakest.wide().max(least_line_power)));
    let strong = forecast.worth_keeping(level);
    let least = T::of(0.5) * strong;
    priorities.copy_from_slice(estimates);
    if strong > T::zero() {
        priorities
            .iter_mut()
            .for_each(|priority| *priority *= T::of(if *priority < strong { 0.25 } else { 1.0 }));
    }
    // With little noise, weak neighbours matter from further away.
    let reach = lobe.pitch * if forecast.background < T::of(1e-4) * level { 10 } else { 4 };
    let mut raise = |bucket: usize| priorities[bucket] = priorities[bucket].max(least);
    if strong > T::zero() {
        for (bucket, _) in estimates.iter().enumerate().filter(|&(_, &estimate)| estimate >= strong) {
            (-reach..=reach).for_each(|step| raise(geometry.bucket_of(bucket as i64 + step)));
        }
    }
    let most = T::max_value();
    Comb::new(&geometry).buckets(geometry, 0).chain([0]).for_each(|bucket| priorities[bucket] = most);
    least
}
