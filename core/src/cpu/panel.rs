//! The column kernel: an FFT down each column of one panel, and the energy of each row.
//!
//! Columns lie in lanes, so every twiddle is a broadcast. Real columns go in pairs, as the real and
//! imaginary parts of one. The transform is by decimation in frequency and in place, which leaves
//! each bucket at a digit-reversed position.

use core::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::butterfly::{Group, Pair, dft};
use super::layout::Layout;
use super::loading::{self, Taper};
use super::tables::{Table, Tables};
use crate::Real;
use crate::backend::Load;
use crate::scratch::Arena;
use crate::simd::{Kernel, Lanes, prefetch_lines};

/// The widest first stage.
pub(super) const FIRST_RADIX: usize = 8;

/// A worker's buffers for a sweep.
pub(super) struct Workspace<'a, T> {
    /// The panel; see [`Layout::panel_place`].
    pub panel: &'a mut [T],
    /// A vector for each position, of its row's energy so far.
    pub energies: &'a mut [T],
    /// Rows of the panel that cannot be read where they lie.
    pub staged: &'a mut [T],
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

/// A loop over a butterfly's values that is sure to be unrolled, which keeps them in registers.
macro_rules! unrolled {
    ($index:ident < $radix:ident => $body:expr) => {
        unrolled!($index, $radix, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident, $radix:ident, $body:expr, $($value:literal)*) => {{$(
        if const { $value < $radix } {
            // The remainder keeps the dead branches in bounds.
            let $index: usize = $value % $radix;
            $body;
        }
    )*}};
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
        let (span, stride) = (rows / first, layout.group_stride());
        let twiddles = &self.tables.get::<Complex<T>>(Table::Twiddles)[span * (first - 1)..];
        let panel: &mut [Group<T, L>] = cast_slice_mut(self.workspace.panel);
        let energies: &mut [L::Block] = cast_slice_mut(self.workspace.energies);
        let groups = layout.panel_groups(self.index).len();
        let batch = (layout.l1_groups() / span).max(1);
        for (share, energies) in
            panel.chunks_exact_mut(layout.share_stride()).zip(energies.chunks_exact_mut(span))
        {
            for values in share[..groups * stride].chunks_mut(batch * stride) {
                finish(
                    lanes,
                    Strip { values, stride, energies },
                    span,
                    &radices[1..],
                    twiddles,
                    layout.l1_groups(),
                );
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
                let offset = Pair::splat(lanes, if COMPLEX { load.offset } else { Complex::new(load.offset.re, load.offset.re) });
                let direct = loading::direct_tile(layout, &load, self.index).filter(|tile| tile.shape().dims()[1] == width);
                let (direct, direct_rows) = direct.map_or((core::ptr::null(), 0), |tile| (tile.as_ptr(), tile.shape().dims()[0]));
                let twiddles = self.tables.get::<Complex<T>>(Table::Twiddles);
                let panel: &mut [Group<T, L>] = cast_slice_mut(self.workspace.panel);
                let (group_stride, share_stride) = (layout.group_stride(), layout.share_stride());
                let fetching = L::LEN > 1 && layout.prefetches && direct_rows > 0;

                let unweighted = [T::zero(); 3];
let (count, staged) = (groups.len(), &mut self.workspace.staged[..RADIX * width]);
                assert!(count * group_stride <= share_stride && span <= group_stride);
                let panel = &mut panel[..RADIX * share_stride];
                let (cosines, sines) = if WINDOWED { (&cosines[..count], &sines[..count]) } else { (cosines, sines) };

                for j in 0..span {
                    // From a row to the one that the next butterflies want, here or in the next panel.
                    let ahead = if j + 1 < span { row_len } else { width.wrapping_sub(j * row_len) };
                    let last_row = j + (RADIX - 1) * span;
                    if last_row >= direct_rows {
                        let rows = (j..=last_row).step_by(span).zip(staged.chunks_exact_mut(width));
                        loading::stage_rows(layout, &load, &taper, rows, direct_rows, first_value, ahead);
                    }
                    let mut inputs = [core::ptr::null::<Group<T, L>>(); RADIX];
                    let mut weights = [&unweighted; RADIX];
                    unrolled!(m < RADIX => {
                        let row = j + m * span;
                        let (values, start) = if row < direct_rows { (direct, row * row_len) } else { (staged.as_ptr(), m * width) };
                        inputs[m] = values.wrapping_add(start).cast();
                        if WINDOWED {
                            weights[m] = &taper.rows[row];
                        }
                    });
                    let twiddles = &twiddles[j * (RADIX - 1)..][..RADIX - 1];
                    for group in 0..count {
                        let mut x = [Pair::zero(lanes); RADIX];
                        let mut terms = [Pair::zero(lanes); 2];
                        if WINDOWED {
                            terms = [Pair::load(lanes, &cosines[group]), Pair::load(lanes, &sines[group])];
                        }
                        if WINDOWED && COMPLEX {
                            // Both parts of a sample have one weight, which is then computed once.
                            let (cosines, sines) = (terms[0].unzip(lanes).re, terms[1].unzip(lanes).re);
                            terms = [Pair { re: cosines, im: cosines }, Pair { re: sines, im: sines }];
                        }
                        if fetching {
                            unrolled!(m < RADIX => prefetch_lines(inputs[m].wrapping_add(group).wrapping_byte_add(ahead.wrapping_mul(size_of::<T>()))));
}
                        unrolled!(m < RADIX => {
                            // SAFETY: each input has `width` values, which is `count` groups: it is a
                            // row of the tile, or of `staged`.
                            x[m] = Pair::load(lanes, unsafe { &*inputs[m].add(group) });
                            if COMPLEX {
                                x[m] = x[m].unzip(lanes);
                            }
                            if WINDOWED {
                                x[m] = loading::weigh(x[m] - offset, loading::cosine_weights(lanes, *weights[m], terms));
                            }
                        });
                        dft(lanes, &mut x);
                        // SAFETY: by the assertion, the first place is within the first of `RADIX` shares.
                        let outputs = unsafe { Spaced::new(panel, group * group_stride + j, share_stride) };
                        store_twiddled(lanes, x, twiddles, outputs);
                    }
                }
            },
        );
    }
}

/// Groups a fixed distance apart: the inputs or outputs of one butterfly.
struct Spaced<'a, Item, const RADIX: usize> {
    items: &'a mut [Item],
    distance: usize,
}

impl<'a, Item, const RADIX: usize> Spaced<'a, Item, RADIX> {
    /// # Safety
    /// The last of them must be within `items`.
    #[inline(always)]
    unsafe fn new(items: &'a mut [Item], first: usize, distance: usize) -> Self {
        // SAFETY: the first is no later than the last.
        Self { items: unsafe { items.get_unchecked_mut(first..) }, distance }
    }

    #[inline(always)]
    fn get(&mut self, index: usize) -> &mut Item {
        assert!(index < RADIX);
        // SAFETY: the last of them is within `items`, and this is no later.
        unsafe { self.items.get_unchecked_mut(index * self.distance) }
    }
}

#[inline(always)]
fn store_twiddled<T: Real, L: Lanes<T>, const RADIX: usize>(
    lanes: L,
    x: [Pair<T, L>; RADIX],
    twiddles: &[Complex<T>],
    mut outputs: Spaced<'_, Group<T, L>, RADIX>,
) {
    unrolled!(q < RADIX => {
        // The first output has no twiddle.
        let twiddled = if q == 0 { x[q] } else { x[q].times(lanes, Pair::splat(lanes, twiddles[q.wrapping_sub(1)])) };
        *outputs.get(q) = twiddled.store(lanes);
    });
}

/// Some rows of a few groups of columns, and those rows' energies.
struct Strip<'a, T, L: Lanes<T>> {
    values: &'a mut [Group<T, L>],
    /// From one group of columns to the next.
    stride: usize,
    energies: &'a mut [L::Block],
}

impl<T, L: Lanes<T>> Strip<'_, T, L> {
    #[inline(always)]
    fn rows(&mut self, rows: Range<usize>) -> Strip<'_, T, L> {
        Strip {
            values: &mut self.values[rows.start..],
            stride: self.stride,
            energies: &mut self.energies[rows],
        }
    }
}

/// Applies `radices` to each run of `len` rows, and adds the results' powers to the energies.
fn finish<T: Real, L: Lanes<T>>(
    lanes: L,
    mut strip: Strip<'_, T, L>,
    len: usize,
    radices: &[u8],
    twiddles: &[Complex<T>],
    l1_groups: usize,
) {
    let (radix, later, rows) = (usize::from(radices[0]), &radices[1..], strip.energies.len());
    if later.is_empty() {
        return with_radix!(radix, [2, 3, 4, 5, 7, 8; 16], RADIX => last_stage::<T, L, RADIX>(lanes, strip));
    }
    let span = len / radix;
    let (own, twiddles) = twiddles.split_at(span * (radix - 1));
    with_radix!(radix, [3, 4, 5, 7; 8], RADIX => middle_stage::<T, L, RADIX>(lanes, strip.rows(0..rows), span, own));
    let batch = if rows > l1_groups { span * (l1_groups / span).max(1) } else { rows };
    for first in (0..rows).step_by(batch) {
        finish(lanes, strip.rows(first..rows.min(first + batch)), span, later, twiddles, l1_groups);
    }
}

#[inline(never)]
fn middle_stage<T: Real, L: Lanes<T>, const RADIX: usize>(
    lanes: L,
    Strip { values, stride, energies }: Strip<'_, T, L>,
    span: usize,
    twiddles: &[Complex<T>],
) {
    lanes.enter(
        #[inline(always)]
        move || {
            let twiddles = &twiddles[..span * (RADIX - 1)];
            for group in values.chunks_mut(stride) {
                let mut rest = &mut group[..energies.len()];
                while let Some((run, later)) = rest.split_at_mut_checked(RADIX * span) {
                    for (j, twiddles) in (0..span).zip(twiddles.chunks_exact(RADIX - 1)) {
                        // SAFETY: `j` is below `span`, and the run has `RADIX` spans.
                        let mut rows = unsafe { Spaced::new(run, j, span) };
                        let mut x = [Pair::zero(lanes); RADIX];
                        unrolled!(m < RADIX => x[m] = Pair::load(lanes, rows.get(m)));
                        dft(lanes, &mut x);
                        store_twiddled(lanes, x, twiddles, rows);
                    }
                    rest = later;
                }
            }
        },
    );
}

#[inline(never)]
fn last_stage<T: Real, L: Lanes<T>, const RADIX: usize>(
    lanes: L,
    Strip { values, stride, energies }: Strip<'_, T, L>,
) {
    lanes.enter(
        #[inline(always)]
        move || {
            for (run, energies) in energies.as_chunks_mut::<RADIX>().0.iter_mut().enumerate() {
                // The sums stay in registers if those are not all needed for the butterfly.
                let in_registers = const { 3 * RADIX < L::REGISTERS };
                let mut sums = [lanes.splat(T::zero()); RADIX];
                let mut first = run * RADIX;
                while let Some(rows) = values.get_mut(first..first + RADIX) {
                    let mut x = [Pair::zero(lanes); RADIX];
                    unrolled!(m < RADIX => x[m] = Pair::load(lanes, &rows[m]));
                    dft(lanes, &mut x);
                    unrolled!(q < RADIX => {
                        rows[q] = x[q].store(lanes);
                        let sum = if in_registers { sums[q] } else { lanes.load(&energies[q]) };
                        sums[q] = lanes.mul_add(x[q].im, x[q].im, lanes.mul_add(x[q].re, x[q].re, sum));
                        if !in_registers {
                            energies[q] = lanes.store(sums[q]);
                        }
                    });
                    first += stride;
                }
                if in_registers {
                    unrolled!(q < RADIX => energies[q] = lanes.store(lanes.load(&energies[q]) + sums[q]));
                }
            }
        },
    );
}
