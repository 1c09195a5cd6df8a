//! Run-time choice of the instruction set.

use spectile_core::Level;

/// Every instruction set that this machine has, the best first.
pub fn levels() -> impl Iterator<Item = Level> {
    Level::all_within(fearless_simd::Level::new())
}

/// The best instruction set that this machine has.
pub fn best_level() -> Level {
    levels().next().unwrap_or(Level::ONE_LANE)
}
