//! Which samples a round reads.

use super::row::{Line, Row, each, real, whole};
use crate::Real;

/// How many columns a [`Lattice`] has.
pub const COLUMNS: usize = 16;

/// A few columns of a signal: the sample in `row` and `column` is `starts[column] + row·stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Lattice {
    /// How many samples each column has.
    pub rows: usize,
    /// From one sample of a column to the next.
    pub stride: usize,
    /// Each column's first sample, in rising order.
    pub starts: [usize; COLUMNS],
}

/// SplitMix64. What a seed gives must not change with a dependency's version.
#[derive(Clone, Copy, Debug)]
pub(super) struct Random(pub u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((u128::from(bits ^ (bits >> 31)) * end as u128) >> 64) as usize
    }

    /// An odd number of rows, a little under `size`, that span the signal at a random stride, and the room
    /// that they leave for the starts. Tones that share a bucket at one stride part at another.
    fn rows(&mut self, len: usize, size: usize) -> (Lattice, usize) {
        let least = len / (size - 1).max(1) + 1;
        let stride = (least + self.below(least / 8 + 1)).max(1);
        let rows = (len / stride).saturating_sub(1) | 1;
        (Lattice { rows, stride, starts: [0; COLUMNS] }, len - (rows - 1) * stride)
    }

    /// Columns at independent, uniform starts, which is what the error bounds rest on.
    pub fn scattered(&mut self, len: usize, size: usize) -> Lattice {
        let (lattice, room) = self.rows(len, size);
        let mut starts = [0; COLUMNS];
        for column in 0..COLUMNS {
            let mut start = self.below(room);
            for earlier in &mut starts[..column] {
                (*earlier, start) = (start.min(*earlier), start.max(*earlier));
            }
            starts[column] = start;
        }
        Lattice { starts, ..lattice }
    }

    /// Columns at growing distances, from which a [`Ladder`] reads a frequency.
    pub fn ladder(&mut self, len: usize, size: usize) -> Lattice {
        let (lattice, room) = self.rows(len, size);
        Lattice { starts: self.rungs(2, lattice.stride, room), ..lattice }
    }

    /// A ladder of just `size` rows, which divides `len`, so that each bin falls in one bucket alone.
    /// Its first `adjacent` columns are neighbours.
    pub fn aligned(&mut self, len: usize, size: usize, adjacent: usize) -> Lattice {
        let stride = len >> size.trailing_zeros();
        Lattice { rows: size, stride, starts: self.rungs(adjacent, stride, stride) }
    }

    /// Distances that grow by a nearly constant factor, to between a quarter and a half of `stride`.
    fn rungs(&mut self, adjacent: usize, stride: usize, room: usize) -> [usize; COLUMNS] {
        // Logarithms in 256ths, linear within each octave.
        let log = |x: usize| {
            let octave = (x | 1).ilog2();
            256 * octave as usize + ((x as u64) << 8 >> octave) as usize - 256
        };
        let first = log(adjacent - 1);
        let step = log(stride / 2).saturating_sub(first) / (COLUMNS - adjacent);
        let mut distance = 0;
        let distances = each(|column| {
            let rung = column.saturating_sub(adjacent - 1);
            let exponent = (first + rung * step).saturating_sub(self.below(step / 3));
            let grown = ((256 + exponent as u64 % 256) << (exponent / 256) >> 8) as usize;
            distance = if column < adjacent { column } else { grown.max(distance + 1) };
            distance
        });
        let base = self.below(room - distance);
        each(|column| base + distances[column])
    }
}

/// Fits a line to a lone tone's phase from column to column. Each column's whole turns are those that
/// the line through the earlier ones predicts.
pub(super) struct Ladder {
    distances: Line<u64>,
    /// How far an error of 2^-16 turn at each column moves the line's intercept and its slope.
    gains: [Line<i64>; 2],
}

impl Ladder {
    pub fn new(lattice: &Lattice) -> Self {
        let distances = each(|column| (lattice.starts[column] - lattice.starts[0]) as u64);
        let mut gains = [[0; COLUMNS]; 2];
        let (mut mean, mut scatter) = (0.0, 0.0);
        for column in 1..COLUMNS {
            let (distance, share) = (real::<f32>(distances[column]), 1.0 / (column + 1) as f32);
            let step = distance - mean;
            mean += step * share;
            scatter += step * (distance - mean);
            let slope = (distance - mean) / scatter;
            const UNIT: f32 = (1_u64 << 48) as f32;
            (gains[0][column], gains[1][column]) =
                (((share - mean * slope) * UNIT) as i64, (slope * UNIT) as i64);
        }
        Self { distances, gains }
    }

    /// The frequency of the tone that outweighs all else in `row`, to well within a cycle in a stride.
    #[inline(always)]
    pub fn climb<T: Real>(&self, row: Row<T>) -> u64 {
        // Adding this leaves a number's whole part in its lowest bits.
        let (angles, shift) = (row.angles(), T::of(1.5) / T::epsilon());
        let angles = whole(each(|column| angles[column] * T::of(65_536.0) + shift));
        let phase = |column: usize| angles[column].rank() << 48;
        let (mut intercept, mut slope) = (phase(0), 0_u64);
        for column in 1..COLUMNS {
            let expected = intercept.wrapping_add(slope.wrapping_mul(self.distances[column]));
            let error = phase(column).wrapping_sub(expected) as i64 >> 48;
            intercept = intercept.wrapping_add_signed(error.wrapping_mul(self.gains[0][column]));
            slope = slope.wrapping_add_signed(error.wrapping_mul(self.gains[1][column]));
        }
        slope
    }
}
