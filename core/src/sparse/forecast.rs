//! Guesses from bucket energies where the search will stop. A bad guess costs time, never a result.

use crate::Real;

/// What a set of bucket energies suggests.
#[derive(Clone, Copy)]
pub(crate) struct Forecast<T> {
    /// The energy of a bucket that holds no winner.
    pub background: T,
    /// The power of the weakest winner.
    pub weakest: T,
}

impl<T: Real> Forecast<T> {
    /// Takes the greatest of `strengths`, which it reorders, to hold `k` winners.
    /// Two winners show as one if the second falls in any of `spread` buckets.
    pub fn new(strengths: &mut [T], k: usize, spread: usize, energies: &[T]) -> Self {
        let collisions = 0.5 * spread as f32 * (k as f32) * (k as f32 - 1.0) / energies.len() as f32;
        let count = k - ((collisions + 2.5 * libm::sqrtf(collisions) + 0.5) as usize).min(k / 2);
        let Some(place) = strengths.len().checked_sub(count.max(1)).filter(|&place| place > 0) else {
            return Self { background: T::zero(), weakest: T::zero() };
        };
        let last = *strengths.select_nth_unstable_by_key(place, |strength| strength.rank()).1;
        // The mean of the buckets below the winners, taken again without the winners' side lobes.
        let mean = mean_below(energies, last);
        let background = mean_below(energies, mean + mean);
        Self { background, weakest: last - background }
    }

    /// The least estimated energy at which a bucket may turn out to hold a bin of `power`.
    pub fn worth_keeping(&self, power: T) -> T {
        if power < self.background * T::of(1.2) {
            return T::zero();
        }
        self.background + (power - self.background) * T::of(0.4)
    }
}

fn mean_below<T: Real>(energies: &[T], limit: T) -> T {
    // Eight running sums, so that the loop vectorises.
    let (mut sums, mut counts) = ([T::zero(); 8], [T::zero(); 8]);
    for energies in energies.as_chunks::<8>().0 {
        for lane in 0..8 {
            let below = energies[lane] < limit;
            sums[lane] += if below { energies[lane] } else { T::zero() };
            counts[lane] += if below { T::one() } else { T::zero() };
        }
    }
    let total = |parts: [T; 8]| parts.into_iter().fold(T::zero(), T::add);
    total(sums) / total(counts).max(T::one())
}
