//! Walks down the spectrum's bins, strongest first, until no other can give a better peak.
//!
//! The bins come in lists, down to levels guessed from the buckets' energies. Only the order of the
//! bins decides the result, so it does not depend on those guesses, on the geometry or on the cap.

use super::floor::Comb;
use super::judge::Patience;
use super::opened::Opened;
use super::outlook::forecast;
use super::spectrum::Reader;
use crate::scratch::{Arena, room};
use crate::sparse::{Bin, Buffers, Geometry, Shortlist};
use crate::{Error, Real};

type Spectrum<'a, T> = super::spectrum::Spectrum<'a, Opened<'a, T>>;

pub(super) struct Walk<'a, T> {
    candidates: Buffers<'a, T>,
    /// For each place in a row, the least power that any bin there needs.
    gates: &'a mut [T],
    /// The same for each segment of the floor.
    segment_gates: &'a mut [f64],
    longest_list: usize,
    patience: Patience,
}

impl<'a, T: Real> Walk<'a, T> {
    /// Lists grow with the memory for rows, so that even a crowded spectrum is scanned few times.
    const fn longest_list(geometry: &Geometry, slots: usize) -> usize {
        let held = slots * geometry.columns;
        32 + held / 128 + if held / 32 < 2048 { held / 32 } else { 2048 }
    }

    pub const fn scratch_bytes(geometry: &Geometry, slots: usize) -> usize {
        Buffers::<T>::scratch_bytes(Self::longest_list(geometry, slots))
            + room(geometry.columns, size_of::<T>())
            + room(Comb::of(geometry).segments, size_of::<f64>())
    }

    pub fn new(geometry: &Geometry, slots: usize, arena: &mut Arena<'a>) -> Self {
        let longest_list = Self::longest_list(geometry, slots);
        let candidates = Buffers::new(longest_list, arena);
        let (gates, segment_gates) = (arena.take(geometry.columns), arena.take(Comb::of(geometry).segments));
        Self { candidates, gates, segment_gates, longest_list, patience: Patience::FULL }
    }

    /// Accepts the lines that may be among the `k` peaks.
    pub fn run(&mut self, spectrum: &mut Spectrum<'_, T>, k: usize) -> Result<(), Error> {
        let lobe = spectrum.lines.lobe;
        let needed = |spectrum: &Spectrum<'_, T>| spectrum.lines.needed().max(spectrum.standards.least_bin);
        let (bounds, spare) = spectrum.reader.buckets.bounds();
        let forecast = forecast(bounds, spare, k);
        let mut level = lobe.least_bin_share * forecast.weakest.wide();
        let mut wanted = (3 * k + 2).clamp(32, self.longest_list);
        let mut last = None;
        shut_outside_band(spectrum, self.segment_gates);
        loop {
            // Levels serve only to leave buckets shut.
            if level < 1.2 * forecast.background.wide()
                || (last.is_some() && spectrum.reader.buckets.holds_all())
            {
                level = 0.0;
            }
            let least_gate = self.set_gates(spectrum);
            let threshold = level.max(needed(spectrum)).max(least_gate.unwrap_or(0.0));
            // Rounded down, so that no bin that reaches the threshold is lost.
            let mut shortlist = Shortlist::new(self.candidates.reborrow(), wanted, T::of(0.999 * threshold));
            // Claimed bins cost patience while there is any, and after that need not be listed at all.
            let mut claimed = [[0; 2]; 12];
            let count = claimed
                .iter_mut()
                .zip(spectrum.lines.wide_extents())
                .map(|(entry, extent)| *entry = extent)
                .count();
            if let Some(last) = &last {
                shortlist =
                    shortlist.after(last, &claimed[..if self.patience.is_spent() { count } else { 0 }]);
            }
            spectrum.reader.buckets.collect(&mut shortlist, least_gate.map(|_| &*self.gates))?;
            let list = &*shortlist.finish();
            let (geometry, reach) = (spectrum.reader.buckets.geometry, 2 * lobe.pitch);
            let bins_around =
                |candidate: &Bin<T>| candidate.index as isize - reach..=candidate.index as isize + reach;
            if !spectrum.reader.buckets.holds_all() {
                // These will be read, unless the walk ends early.
                let maxima = list.iter().take(k + k / 2).flat_map(bins_around);
                spectrum.reader.buckets.open_held(maxima.map(|bin| geometry.bucket_of(bin as i64)))?;
            }

            for (place, candidate) in list.iter().enumerate() {
                let power = candidate.value.norm_sqr().wide();
                if power < needed(spectrum) {
                    return Ok(());
                }
                let segment = spectrum.comb.segment_of(candidate.index);
                if power < self.segment_gates[segment] {
                    continue;
                }
                let bin = candidate.index as isize;
                let verdict = match spectrum.claimed(bin) {
                    Some(verdict) => verdict,
                    None => {
                        spectrum
                            .reader
                            .prepare(2 * reach as usize + 1, list[place..].iter().flat_map(bins_around))?;
                        spectrum.judge(bin)?
                    }
                };
                if self.patience.spend(verdict) {
                    raise_to_floor(spectrum, self.segment_gates);
                }
            }

            last = list.last().copied().or(last);
            if list.len() == wanted {
                wanted = (16 * wanted).min(self.longest_list);
            } else if threshold > level || level <= needed(spectrum) {
                return Ok(());
            } else {
                level = if spectrum.lines.kth_size > 0.0 { needed(spectrum) } else { level / 8.0 };
            }
        }
    }

    /// Fills in the gates and gives the least of them, unless every bin would pass.
    fn set_gates(&mut self, spectrum: &Spectrum<'_, T>) -> Option<f64> {
        let (geometry, comb) = (spectrum.reader.buckets.geometry, spectrum.comb);
        if self.segment_gates.iter().all(|&gate| gate == 0.0) {
            return None;
        }
        self.gates.fill(T::infinity());
        let mut least = f64::INFINITY;
        for (segment, &gate) in self.segment_gates.iter().enumerate() {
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

/// Opens the gates of the segments in the band, and shuts the others.
/// Lines just outside it are judged too, or their skirts inside it would pass for lines.
fn shut_outside_band<T: Real>(spectrum: &Spectrum<'_, T>, gates: &mut [f64]) {
    for (segment, gate) in gates.iter_mut().enumerate() {
        let segment_bins = spectrum.comb.segment_bins() as isize;
        let middle = segment as isize * segment_bins + segment_bins / 2;
        let is_open = spectrum.standards.bars.is_near_band(spectrum.lines.lobe, middle, 7 * segment_bins / 2);
        *gate = if is_open { 0.0 } else { f64::INFINITY };
    }
}

fn raise_to_floor<T: Real>(spectrum: &mut Spectrum<'_, T>, gates: &mut [f64]) {
    for (segment, gate) in gates.iter_mut().enumerate().filter(|(_, gate)| gate.is_finite()) {
        *gate = spectrum.gate((segment * spectrum.comb.segment_bins()) as isize);
    }
}
