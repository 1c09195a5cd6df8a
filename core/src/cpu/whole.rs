//! A signal that is too short, or of too awkward a length, to split: one dense transform of it all.

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::butterfly::{Group, Pair};
use super::layout::Layout;
use super::loading::{self, Taper};
use super::tables::{Table, Tables};
use crate::Real;
use crate::backend::Load;
use crate::dense::Dense;
use crate::simd::{Kernel, Lanes, OneLane};

/// Leaves the signal's bins at the start of `slot`.
#[inline]
pub(super) fn transform<T: Real>(
    layout: &Layout,
    tables: Tables<'_>,
    dense: &dyn Dense<T>,
    load: &Load<'_, T>,
    slot: &mut [T],
    scratch: &mut [Complex<T>],
) {
    let (len, dense_len) = (layout.row_len(), layout.dense_len());

    let paired = len == 2 * dense_len;
    match loading::direct_values(layout, load).filter(|_| paired) {
        Some(values) => dense.transform_into(cast_slice(values), cast_slice_mut(&mut slot[..len]), scratch),
        None => {
            let width = layout.whole_groups(len);
            loading::stage(layout, load, &Taper::new(layout, tables, 0, width), 0, 0, &mut slot[..width]);
            if !paired {
                for i in (0..len).rev() {
                    (slot[2 * i], slot[2 * i + 1]) = (slot[i], T::zero());
                }
            }
            dense.transform(cast_slice_mut(&mut slot[..2 * dense_len]), scratch);
        }
    }
    if paired && !layout.geometry.complex {
        let bins = cast_slice_mut(&mut slot[..len + 2]);
        T::dispatch(layout.level, Unpair { bins, roots: tables.get(Table::FineRoots) });
    }
}

/// Turns the transform of a real signal's pairs of samples into its bins, in place.
struct Unpair<'a, T> {
    /// One more than the transform's length.
    bins: &'a mut [Complex<T>],
    roots: &'a [Complex<T>],
}

impl<T: Real> Kernel<T> for Unpair<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(mut self, lanes: L) {
        let half = self.bins.len() - 1;
        let first = self.bins[0];
        (self.bins[0], self.bins[half]) =
            (Complex::from(first.re + first.im), Complex::from(first.re - first.im));
        let mut low = 1;
        while low + L::LEN <= half / 2 + 1 {
            self.step(lanes, low);
            low += L::LEN;
        }
        for low in low..=half / 2 {
            self.step(OneLane, low);
        }
    }
}

impl<T: Real> Unpair<'_, T> {
    /// Makes the bins from `low` up, and their partners from the top down.
    #[inline(always)]
    fn step<L: Lanes<T>>(&mut self, lanes: L, low: usize) {
        let high = self.bins.len() - low - L::LEN;
        let opposite = reversed(lanes, read(lanes, &self.bins[high..]));
        let (even, odd) = read(lanes, &self.bins[low..]).untangle(lanes, opposite);
        let odd = odd.times(lanes, read(lanes, &self.roots[low..]));
        let upper = Pair { re: even.re - odd.re, im: odd.im - even.im };
        cast_slice_mut(&mut self.bins[high..][..L::LEN])[0] = reversed(lanes, upper).zip(lanes).store(lanes);
        cast_slice_mut(&mut self.bins[low..][..L::LEN])[0] = (even + odd).zip(lanes).store(lanes);
    }
}

#[inline(always)]
fn read<T: Real, L: Lanes<T>>(lanes: L, values: &[Complex<T>]) -> Pair<T, L> {
    Pair::load(lanes, &cast_slice::<_, Group<T, L>>(&values[..L::LEN])[0]).unzip(lanes)
}

#[inline(always)]
fn reversed<T: Real, L: Lanes<T>>(lanes: L, values: Pair<T, L>) -> Pair<T, L> {
    Pair { re: lanes.reverse(values.re), im: lanes.reverse(values.im) }
}
