//! Guesses from the buckets' energies how far the search for peaks will go, and which rows it will read.

use super::floor::Comb;
use super::lobe::Lobe;
use crate::Real;
use crate::sparse::{Forecast, Geometry};

/// Takes each local maximum of the buckets' energies for one tone.
pub(super) fn forecast<T: Real>(energies: &[T], spare: &mut [T], k: usize) -> Forecast<T> {
    spare.copy_from_slice(energies);
    for (strength, three) in spare.iter_mut().skip(1).zip(energies.windows(3)) {
        *strength = if (three[1] >= three[0]) & (three[1] >= three[2]) { three[1] } else { T::zero() };
    }
    Forecast::new(spare, k, 5, energies)
}

/// Writes each bucket's priority for the first pass, and gives the least that is worth keeping.
/// Strong buckets come first, then their neighbours and the floor's comb.
pub(super) fn choose_rows<T: Real>(
    lobe: &Lobe<f64>,
    geometry: Geometry,
    (k, least_line_power): (usize, f64),
    estimates: &[T],
    priorities: &mut [T],
) -> T {
    let forecast = forecast(estimates, priorities, k);
    let level = T::of(lobe.least_bin_share * forecast.weakest.wide().max(least_line_power));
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
    let reach = lobe.pitch as i64 * if forecast.background < T::of(1e-4) * level { 10 } else { 4 };
    let mut raise = |bucket: usize| priorities[bucket] = priorities[bucket].max(least);
    if strong > T::zero() {
        for (bucket, _) in estimates.iter().enumerate().filter(|&(_, &estimate)| estimate >= strong) {
            (-reach..=reach).for_each(|step| raise(geometry.bucket_of(bucket as i64 + step)));
        }
    }
    let most = T::max_value();
    Comb::of(&geometry).buckets(geometry, 0).chain([0]).for_each(|bucket| priorities[bucket] = most);
    least
}

/// Whether the strong buckets come in wide runs. Then they are few lines, which are not steady, and
/// both the lines that are still wanted and the valleys between them may lie in any bucket.
fn has_wide_lines<T: Real>(
    lobe: &Lobe<f64>,
    geometry: &Geometry,
    energies: &[T],
    forecast: &Forecast<T>,
) -> bool {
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
