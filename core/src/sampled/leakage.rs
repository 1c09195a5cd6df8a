//! The DFT of a list of tones, at any bin.

use num_complex::Complex;

use super::COLUMNS;
use super::row::{Line, Row, TURN, each, greater, real, total};
use super::tones::{Grid, Tone, Tones};
use crate::{Level, Real};

/// Sixteen tones. One that is `d` bins above a bin adds `numerator·(cot(π·d/n) − i)` to it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Pack<T> {
    numerators: Row<T>,
    sizes: Line<T>,
    /// Each tone's position, as its nearest bin and the rest.
    bins: Line<i64>,
    offsets: Line<T>,
}

// SAFETY: it is arrays of numbers.
unsafe impl<T: Real> bytemuck::Zeroable for Pack<T> {}
// SAFETY: as above, and each is a multiple of 64 bytes.
unsafe impl<T: Real> bytemuck::Pod for Pack<T> {}

/// The spectrum of some tones.
pub(super) struct Leakage<'a, T> {
    level: Level,
    len: usize,
    packs: &'a [Pack<T>],
}

impl<'a, T: Real> Leakage<'a, T> {
    /// How many packs this many tones need, with their images.
    pub const fn packs(tones: usize, grid: &Grid) -> usize {
        (tones * grid.sides()).div_ceil(COLUMNS)
    }

    pub fn new(level: Level, tones: &Tones<'_, T>, packs: &'a mut [Pack<T>]) -> Self {
        let (grid, all) = (tones.grid, tones.all());
        let images = all.iter().map(|tone| tone.image()).filter(|_| !grid.complex);
        let mut tones = all.iter().copied().chain(images);
        let count = Self::packs(all.len(), &grid).min(packs.len());
        for pack in &mut packs[..count] {
            let tones: Line<Tone<T>> = each(|_| tones.next().unwrap_or(bytemuck::Zeroable::zeroed()));
            let places = tones.map(|tone| grid.locate(tone.frequency));
            // A tone on a bin would give 0·∞.
            let offsets = each(|at| {
                let offset = real::<T>(places[at].1) * T::of(1.0 / TURN);
                greater(offset.abs(), T::of(1e-15)).copysign(offset)
            });
            let half = Row::half_turned(offsets);
            let values = Row { re: each(|at| tones[at].value.re), im: each(|at| tones[at].value.im) };
            let numerators =
                (values * Row::turned(|at| grid.lead(tones[at].frequency)).conj() * half).weigh(half.im);
            let sizes = each(|at| (values.at(at).norm_sqr().sqrt() * half.im[at]).abs());
            *pack = Pack { numerators, sizes, bins: each(|at| places[at].0 as i64), offsets };
        }
        Self { level, len: grid.len, packs: &packs[..count] }
    }

    /// The value of a bin, and the summed magnitudes of what each tone adds to it, both over n.
    /// Between two neighbouring tones that sum is convex.
    pub fn at(&self, bin: usize) -> (Complex<T>, T) {
        let (len, per_bin) = (self.len as i64, real::<T>(self.len).recip());
        self.level.compile(
            &mut (),
            &mut (),
            #[inline(always)]
            |(), ()| {
                let (mut value, mut envelope) = (Row::zero(), [T::zero(); COLUMNS]);
                for pack in self.packs {
                    let turn = Row::half_turned(each(|at| {
                        let apart = pack.bins[at] - bin as i64;
                        let apart = if 2 * apart > len { apart - len } else { apart };
                        let apart = if 2 * apart < -len { apart + len } else { apart };
                        (real::<T>(apart) + pack.offsets[at]) * per_bin
                    }));
                    // Spare places have no size, and any sine but zero.
                    let cosecants = each(|at| per_bin / turn.im[at]);
                    value = value + pack.numerators * turn.conj().weigh(cosecants);
                    envelope = each(|at| envelope[at] + pack.sizes[at] * cosecants[at].abs());
                }
                (value.sum(), total(envelope))
            },
        )
    }
}
