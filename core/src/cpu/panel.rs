//! The column kernel: an FFT down each column of one panel, and the energy of each row.
//!
//! Columns lie in lanes, so every twiddle is a broadcast. Real columns go in pairs, as the real and
//! imaginary parts of one. The transform is by decimation in frequency and in place, which leaves
//! each bucket at a digit-reversed position.

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::butterfly::{Group, Pair, dft};
use super::layout::Layout;
use super::loading::{self, Taper};
use super::tables::{Table, Tables};
use crate::Real;
use crate::backend::Load;
use crate::scratch::Arena;
use crate::simd::{Kernel, Lanes, prefetch};

/// The widest first stage.
pub(super) const FIRST_RADIX: usize = 8;

/// A worker's buffers for a sweep.
pub(super) struct Workspace<'a, T> {
    /// The panel, one group of columns after another, [`Layout::group_stride`] groups apart.
    pub panel: &'a mut [T],
    /// A vector for each position, of its row's energy so far.
    pub energies: &'a mut [T],
    /// Rows of the panel that cannot be read where they lie.
    staged: &'a mut [T],
}

impl<'a, T: Real> Workspace<'a, T> {
    #[inline]
    pub fn new(layout: &Layout, part: &'a mut [u8]) -> Self {
        let mut arena = Arena::new(part);
        let [panel, energies, staged] = layout.workspace_lens();
        Self { panel: arena.take(panel), energies: arena.take(energies), staged: arena.take(staged) }
    }
}

/// The transform of one panel.
pub struct Panel<'a, T> {
    pub(super) layout: &'a Layout,
    pub(super) tables: Tables<'a>,
    pub(super) load: Load<'a, T>,
    pub(super) index: usize,
    pub(super) workspace: Workspace<'a, T>,
}

/// Evaluates `$body` with `$name` as a constant equal to `$radix`, which is one of those listed.
macro_rules! with_radix {
    ($radix:expr, [$($listed:literal),*; $last:literal], $name:ident => $body:expr) => {
        match $radix {
            $($listed => {
                const $name: usize = $listed;
                $body
            })*
            _ => {
                const $name: usize = $last;
                $body
            }
        }
    };
}

impl<T: Real> Kernel<T> for Panel<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(mut self, lanes: L) {
        let layout = self.layout;
        let (rows, radices) = (layout.geometry.rows, layout.radices());
        let first = usize::from(radices[0]);
        let fused = layout.window.is_some_and(|window| window.is_one_cosine());
        with_radix!(first, [1, 4; 8], RADIX => match (layout.geometry.complex, fused) {
            (false, false) => self.first_stage::<L, RADIX, false, false>(lanes),
            (false, true) => self.first_stage::<L, RADIX, false, true>(lanes),
            (true, false) => self.first_stage::<L, RADIX, true, false>(lanes),
            (true, true) => self.first_stage::<L, RADIX, true, true>(lanes),
        });

        // The first stage left independent transforms. Finish a few at a time, within the L1 cache.
        let span = rows / first;
        let batch = span * (layout.l1_rows() / span).max(1);
        let twiddles = &self.tables.get::<Complex<T>>(Table::Twiddles)[span * (first - 1)..];
        let panel: &mut [Group<T, L>] = cast_slice_mut(self.workspace.panel);
        let energies: &mut [L::Block] = cast_slice_mut(self.workspace.energies);
        let groups = layout.panel_groups(self.index).len();
        for (number, energies) in energies.chunks_mut(batch).enumerate() {
            for columns in panel.chunks_exact_mut(layout.group_stride()).take(groups) {
                let rows = &mut columns[number * batch..][..energies.len()];
                finish(lanes, rows, energies, span, &radices[1..], twiddles, layout.l1_rows());
            }
        }
    }
}

impl<T: Real> Panel<'_, T> {
    /// Loads the panel and applies the first radix on the way.
    #[inline(always)]
    fn first_stage<L: Lanes<T>, const RADIX: usize, const COMPLEX: bool, const WINDOWED: bool>(
        &mut self,
        lanes: L,
    ) {
        lanes.enter(
            #[inline(always)]
            || {
                let (layout, load) = (self.layout, self.load);
                let groups = layout.panel_groups(self.index);
                let (first_value, width) = (groups.start * 2 * L::LEN, groups.len() * 2 * L::LEN);
                let (span, row_len) = (layout.geometry.rows / RADIX, layout.row_len());
                let taper = Taper::new(layout, self.tables, first_value, width);
                let [cosines, sines]: [&[Group<T, L>]; 2] = taper.columns.map(cast_slice);
                let offset = loading::offsets::<T, L>(lanes, &load, COMPLEX);
                let direct = loading::direct_values(layout, &load).filter(|_| first_value + width <= row_len);
                let twiddles = self.tables.get::<Complex<T>>(Table::Twiddles);
                let panel: &mut [Group<T, L>] = cast_slice_mut(self.workspace.panel);

                for j in 0..span {
                    // What this row's butterflies will want after a few more, here or in the next panel.
                    let ahead = match j + layout.lookahead {
                        later if later < span => layout.lookahead * row_len,
                        later => (later - span).wrapping_sub(j).wrapping_mul(row_len).wrapping_add(width),
                    };
                    let mut inputs: [&[Group<T, L>]; RADIX] = [&[]; RADIX];
                    let mut weights = [[T::zero(); 3]; RADIX];
                    let mut staged = &mut *self.workspace.staged;
                    for m in 0..RADIX {
                        let row = j + m * span;
                        let start = row * row_len + first_value;
                        let values = match direct.and_then(|values| values.get(start..start + width)) {
                            Some(values) => values,
                            None => {
                                let buffer;
                                (buffer, staged) = staged.split_at_mut(width);
                                load.source.expect(start.wrapping_add(ahead), width);
                                loading::stage(layout, &load, &taper, row, first_value, buffer);
                                buffer
                            }
                        };
                        inputs[m] = &cast_slice(values)[..groups.len()];
                        if WINDOWED {
                            weights[m] = taper.rows[row];
                        }
                    }
                    let twiddles = &twiddles[j * (RADIX - 1)..][..RADIX - 1];
                    let fetching = L::LEN > 1 && layout.lookahead > 0 && direct.is_some();
                    for group in 0..groups.len() {
                        let mut x = [Pair::zero(lanes); RADIX];
                        if fetching {
                            for input in inputs {
                                let next = input.as_ptr().wrapping_add(group).cast::<T>().wrapping_add(ahead);
                                for line in 0..size_of::<Group<T, L>>().div_ceil(64) {
                                    prefetch(next.wrapping_byte_add(64 * line));
                                }
                            }
                        }
                        for m in 0..RADIX {
                            x[m] = Pair::load(lanes, &inputs[m][group]);
                            if WINDOWED {
                                let weight = loading::cosine_weights(
                                    lanes,
                                    weights[m],
                                    &cosines[group],
                                    &sines[group],
                                );
                                x[m] = loading::weigh(x[m] - offset, weight);
                            }
                            if COMPLEX {
                                x[m] = x[m].unzip(lanes);
                            }
                        }
                        dft(lanes, &mut x);
                        let outputs =
                            &mut panel[group * layout.group_stride() + j..][..(RADIX - 1) * span + 1];
                        store_twiddled(lanes, x, twiddles, outputs, span);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn store_twiddled<T: Real, L: Lanes<T>, const RADIX: usize>(
    lanes: L,
    x: [Pair<T, L>; RADIX],
    twiddles: &[Complex<T>],
    outputs: &mut [Group<T, L>],
    span: usize,
) {
    outputs[0] = x[0].store(lanes);
    for q in 1..RADIX {
        outputs[q * span] = x[q].times(lanes, Pair::splat(lanes, twiddles[q - 1])).store(lanes);
    }
}

/// Applies `radices` to each run of `len` rows, and adds the results' powers to `energies`.
fn finish<T: Real, L: Lanes<T>>(
    lanes: L,
    rows: &mut [Group<T, L>],
    energies: &mut [L::Block],
    len: usize,
    radices: &[u8],
    twiddles: &[Complex<T>],
    l1_rows: usize,
) {
    let (radix, later) = (usize::from(radices[0]), &radices[1..]);
    if later.is_empty() {
        return with_radix!(radix, [2, 3, 4, 5, 7, 8; 16], RADIX => last_stage::<T, L, RADIX>(lanes, rows, energies));
    }
    let span = len / radix;
    let (own, twiddles) = twiddles.split_at(span * (radix - 1));
    with_radix!(radix, [3, 4, 5, 7, 8; 16], RADIX => middle_stage::<T, L, RADIX>(lanes, rows, span, own));
    let batch = if rows.len() > 2 * l1_rows { span * (l1_rows / span).max(1) } else { rows.len() };
    for (rows, energies) in rows.chunks_mut(batch).zip(energies.chunks_mut(batch)) {
        finish(lanes, rows, energies, span, later, twiddles, l1_rows);
    }
}

#[inline(never)]
fn middle_stage<T: Real, L: Lanes<T>, const RADIX: usize>(
    lanes: L,
    rows: &mut [Group<T, L>],
    span: usize,
    twiddles: &[Complex<T>],
) {
    lanes.enter(
        #[inline(always)]
        move || {
            let mut rest = rows;
            while let Some((run, later)) = rest.split_at_mut_checked(RADIX * span) {
                for j in 0..span {
                    let rows = &mut run[j..][..(RADIX - 1) * span + 1];
                    let mut x = [Pair::zero(lanes); RADIX];
                    for m in 0..RADIX {
                        x[m] = Pair::load(lanes, &rows[m * span]);
                    }
                    dft(lanes, &mut x);
                    store_twiddled(lanes, x, &twiddles[j * (RADIX - 1)..][..RADIX - 1], rows, span);
                }
                rest = later;
            }
        },
    );
}

#[inline(never)]
fn last_stage<T: Real, L: Lanes<T>, const RADIX: usize>(
    lanes: L,
    rows: &mut [Group<T, L>],
    energies: &mut [L::Block],
) {
    lanes.enter(
        #[inline(always)]
        move || {
            let energies = energies.as_chunks_mut::<RADIX>().0;
            for (rows, energies) in rows.as_chunks_mut::<RADIX>().0.iter_mut().zip(energies) {
                let mut x = [Pair::zero(lanes); RADIX];
                for m in 0..RADIX {
                    x[m] = Pair::load(lanes, &rows[m]);
                }
                dft(lanes, &mut x);
                for q in 0..RADIX {
                    rows[q] = x[q].store(lanes);
                    let energy = lanes.mul_add(x[q].re, x[q].re, lanes.load(&energies[q]));
                    energies[q] = lanes.store(lanes.mul_add(x[q].im, x[q].im, energy));
                }
            }
        },
    );
}
