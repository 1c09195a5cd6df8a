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
use crate::sparse::{Buffers, Forecast, Geometry, Shortlist};
use crate::{Error, Real};

/// A fit may read this much more power than its strongest bin allows a steady tone.
const FIT_MARGIN: f64 = 1.1;

/// In a crowded spectrum the floor is made of tones, so at first bins below it are judged too.
/// That ends when this many points have been spent with no clean line to show for them.
const PATIENCE: i32 = 256;

pub(super) struct Walk<'a, T> {
    candidates: Buffers<'a, T>,
    /// For each place in a row, the least power that any bin there needs.
    gates: &'a mut [T],
    /// The same for each segment of the floor.
    segment_gates: &'a mut [f64],
    longest_list: usize,
    patience: i32,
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
            + room(Comb::new(geometry).segments, size_of::<f64>())
    }

    pub fn new(geometry: &Geometry, slots: usize, arena: &mut Arena<'a>) -> Self {
        let longest_list = Self::longest_list(geometry, slots);
        let candidates = Buffers::new(longest_list, arena);
        let (gates, segment_gates) = (arena.take(geometry.columns), arena.take(Comb::new(geometry).segments));
        Self { candidates, gates, segment_gates, longest_list, patience: PATIENCE }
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
        shut_outside_band(spectrum, standards, self.segment_gates);
        loop {
            // Levels serve only to leave buckets shut.
            if level < 1.2 * forecast.background.wide() || (last.is_some() && spectrum.buckets.holds_all()) {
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
                shortlist = shortlist.after(last, &claimed[..if self.patience > 0 { 0 } else { count }]);
            }
            spectrum.buckets.collect(&mut shortlist, least_gate.map(|_| &*self.gates))?;
            let list = &*shortlist.finish();

            for (place, candidate) in list.iter().enumerate() {
                let power = candidate.value.norm_sqr().wide();
                if power < needed(spectrum) {
                    return Ok(());
                }
                let segment = spectrum.floor.comb.segment_of(candidate.index);
                if power < self.segment_gates[segment] {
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
                    if self.patience <= 0 {
                        raise_to_floor(spectrum, standards, self.segment_gates);
                    }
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
        let (geometry, comb) = (spectrum.buckets.geometry, spectrum.floor.comb);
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
fn shut_outside_band<T: Real>(spectrum: &Spectrum<'_, T>, standards: &Standards, gates: &mut [f64]) {
    let (lobe, segment_bins) = (spectrum.lobe, spectrum.floor.comb.segment_bins() as f64);
    for (segment, gate) in gates.iter_mut().enumerate() {
        let middle = lobe.signed((segment as f64 + 0.5) * segment_bins);
        let is_near = |edge: &f64| lobe.distance(middle, *edge) < 3.5 * segment_bins;
        let is_open = standards.band.contains(&middle)
            || is_near(standards.band.start())
            || is_near(standards.band.end());
        *gate = if is_open { 0.0 } else { f64::INFINITY };
    }
}

fn raise_to_floor<T: Real>(spectrum: &mut Spectrum<'_, T>, standards: &Standards, gates: &mut [f64]) {
    for (segment, gate) in gates.iter_mut().enumerate().filter(|(_, gate)| gate.is_finite()) {
        *gate = least_power(spectrum.lobe, standards.ratio * spectrum.floor.around(segment));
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
    Forecast::new(spare, k, 5, energies)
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
    let mut strong = forecast.worth_keeping(level);
    if least_line_power < forecast.weakest.wide() && has_wide_lines(lobe, &geometry, estimates, &forecast) {
        strong = T::zero();
    }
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

/// Whether the strong buckets come in wide runs. Then they are few lines, which are not steady, and
/// both the lines that are still wanted and the valleys between them may lie in any bucket.
fn has_wide_lines<T: Real>(lobe: &Lobe, geometry: &Geometry, energies: &[T], forecast: &Forecast<T>) -> bool {
    let (mut strong, mut wide) = (0, 0);
    let excess = |bucket: i64| energies[geometry.bucket_of(bucket)] - forecast.background;
    let step = lobe.radius as i64 + 1;
    for (bucket, &energy) in (0..).zip(energies) {
        if energy >= forecast.background + forecast.weakest {
            strong += 1;
            let [below, above] =
                [-1, 1].map(|side| excess(bucket + side * step).max(excess(bucket + side * (step + 1))));
            wide += usize::from(below.min(above) > T::of(0.08) * excess(bucket));
        }
    }
    // Noise fills every bucket alike, so a background that is both high and uneven is made of lines too.
    let low = energies.iter().filter(|&&energy| energy < T::of(0.3) * forecast.background).count();
    4 * wide > strong || (5 * low > energies.len() && forecast.background > T::of(0.01) * forecast.weakest)
}
