//! Timing on a noisy machine.

use std::time::Instant;

/// Something to time.
pub type Contender<'a> = Box<dyn FnMut() + 'a>;

/// The seconds that one call of each contender takes.
///
/// They take turns, so that a slow spell falls on all alike. In each turn one runs until its data is
/// in the cache, and then for at least a millisecond. Each gets the median of its turns.
pub fn race(contenders: &mut [Contender<'_>]) -> Vec<f64> {
    const TURNS: usize = 7;
    let mut turns = vec![Vec::new(); contenders.len()];
    for _ in 0..TURNS {
        for (contender, turns) in contenders.iter_mut().zip(&mut turns) {
            // Anything this slow is not helped by a warm cache.
            if turns.first().is_none_or(|&seconds| seconds < 0.03) {
                mean_over(contender, 3e-3);
            }
            turns.push(mean_over(contender, 1e-3));
        }
    }
    let median = |mut turns: Vec<f64>| *turns.select_nth_unstable_by(TURNS / 2, f64::total_cmp).1;
    turns.into_iter().map(median).collect()
}

/// Calls `contender` for at least `seconds`, and gives the mean time of a call.
pub fn mean_over(contender: &mut dyn FnMut(), seconds: f64) -> f64 {
    let (start, mut calls) = (Instant::now(), 0u32);
    loop {
        let batch = calls / 4 + 1;
        (0..batch).for_each(|_| contender());
        calls += batch;
        let elapsed = start.elapsed().as_secs_f64();
        if elapsed >= seconds {
            return elapsed / f64::from(calls);
        }
    }
}

/// A time with three digits and its unit.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| seconds >= unit).unwrap_or((1e-9, "ns"));
    let value = seconds / unit;
    format!("{value:.*} {name}", 2 - value.log10().clamp(0.0, 2.0) as usize)
}
