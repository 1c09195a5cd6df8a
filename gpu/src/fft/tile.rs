//! The transform that one workgroup does: its stages, and how many columns it takes at once.

use crate::kernels::{Launch, THREADS};

const PRIMES: [usize; 4] = [2, 3, 5, 7];
/// The longest column that a workgroup transforms.
const MOST_ROWS: usize = 1024;
/// Memory is read in sectors of this size, so a narrower tile would waste some.
const SECTOR_BYTES: usize = 32;

#[derive(Clone, Debug)]
pub struct Tile {
    pub rows: usize,
    pub columns: usize,
    /// The widest last. A thread holds one butterfly of that stage in registers.
    radices: Vec<usize>,
}

/// What a device allows a tile.
#[derive(Clone, Copy, Debug)]
pub struct Tiler {
    pub is_double: bool,
    pub shared_bytes: usize,
}

/// The divisors of `len` up to `most` that are made of 2, 3, 5 and 7, in rising order.
fn divisors(len: usize, most: usize) -> Vec<usize> {
    let (mut divisors, mut next) = (vec![1], 0);
    while let Some(&divisor) = divisors.get(next) {
        // Each is reached once, by its primes in falling order.
        let least = PRIMES.into_iter().find(|&prime| divisor % prime == 0).unwrap_or(7);
        let multiples = PRIMES.into_iter().filter(|&prime| prime <= least).map(|prime| divisor * prime);
        divisors.extend(multiples.filter(|&multiple| multiple <= most && len.is_multiple_of(multiple)));
        next += 1;
    }
    divisors.sort_unstable();
    divisors
}

pub fn is_smooth(mut len: usize) -> bool {
    for factor in PRIMES {
        while len > 0 && len.is_multiple_of(factor) {
            len /= factor;
        }
    }
    len == 1
}

/// `len` as few factors from `allowed` as a greedy search finds, nearly equal. `allowed` rises, and has the primes.
fn factors(mut len: usize, allowed: &[usize]) -> Vec<usize> {
    let mut factors = Vec::new();
    while let Some(&largest) = allowed.iter().rfind(|&&factor| factor > 1 && len.is_multiple_of(factor)) {
        let count = (len - 1).ilog(largest) + 1;
        let is_enough = |factor: &&usize| len.is_multiple_of(**factor) && factor.saturating_pow(count) >= len;
        factors.push(*allowed.iter().find(is_enough).unwrap_or(&largest));
        len /= factors[factors.len() - 1];
    }
    factors
}

impl Tiler {
    pub fn complex_bytes(self) -> usize {
        8 << u32::from(self.is_double)
    }

    /// The tile for columns of `rows`, of which there are about `columns`, unless it would be too narrow.
    pub fn tile(self, rows: usize, columns: usize) -> Option<Tile> {
        let last = divisors(rows, if self.is_double { 9 } else { 16 }).pop()?;
        let mut radices = factors(rows / last, &divisors(rows, last));
        radices.push(last);
        let fitting =
            (THREADS / (rows / last)).min(self.shared_bytes / ((rows + rows / last) * self.complex_bytes()));
        let useful = columns.max(64 * last / rows).max(4).next_power_of_two();
        let tile = Tile { rows, columns: 1 << fitting.min(useful).checked_ilog2()?, radices };
        (tile.columns * self.complex_bytes() >= SECTOR_BYTES).then_some(tile)
    }

    /// The lengths of column that divide `len` and have a tile, in rising order.
    pub fn lengths(self, len: usize) -> Vec<usize> {
        divisors(len, MOST_ROWS)
            .into_iter()
            .filter(|&rows| self.tile(rows, usize::MAX >> 1).is_some())
            .collect()
    }

    /// The passes of a transform of `len`. Those of a short job come from a few that are quick to compile.
    pub fn passes(self, len: usize, is_short: bool) -> Vec<Tile> {
        let mut lengths = self.lengths(len);
        lengths.retain(|rows| !is_short || [2, 3, 4, 5, 7, 8].contains(rows));
        let passes = if len == 1 { vec![1] } else { factors(len, &lengths) };
        passes.into_iter().rev().filter_map(|rows| self.tile(rows, THREADS)).collect()
    }
}

impl Tile {
    /// The constants of `stages.wgsl`.
    pub fn constants<'a>(&self, mut launch: Launch<'a>) -> Launch<'a> {
        let last = self.radices[self.radices.len() - 1];
        let (lanes, mut stride) = (self.rows / last, self.rows);
        for (stage, &radix) in self.radices.iter().enumerate() {
            stride /= radix;
            let turns = (self.rows / radix).div_ceil(lanes);
            launch = launch
                .constant(("RADIX", stage), radix)
                .constant(("STRIDE", stage), stride)
                .constant(("TURNS", stage), turns);
        }
        launch
            .constant("ROWS", self.rows)
            .constant("COLUMNS", self.columns)
            .constant("STAGES", self.radices.len())
            .constant("LAST", last)
            .constant("LANES", lanes)
            .constant("THREADS", lanes * self.columns)
    }
}
