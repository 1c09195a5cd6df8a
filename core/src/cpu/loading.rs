//! From a signal's samples to values ready to transform: converted, scaled, padded and windowed.

use bytemuck::{cast_slice, cast_slice_mut};

use super::butterfly::{Group, Pair};
use super::layout::Layout;
use super::tables::{Table, Tables};
use crate::backend::Load;
use crate::simd::{Kernel, Lanes};
use crate::{Real, View};

/// A window over some columns. Its weight is a polynomial in `r₀ + r₁·c₀ + r₂·c₁`, where `r` belongs
/// to the row and `c` to the column, so its tables are O(√n).
pub(super) struct Taper<'a, T> {
    pub rows: &'a [[T; 3]],
    /// An entry for each value, so that of a complex sample stands twice.
    pub columns: [&'a [T]; 2],
    /// From the highest power down. Empty where the weight is the sum itself.
    polynomial: &'a [T],
}

impl<'a, T: Real> Taper<'a, T> {
    #[inline]
    pub fn new(layout: &Layout, tables: Tables<'a>, first_value: usize, width: usize) -> Self {
        let Some(window) = layout.window else {
            return Self { rows: &[], columns: [&[]; 2], polynomial: &[] };
        };
        let columns = |table| &tables.get(table)[first_value..][..width];
        Self {
            rows: tables.get(Table::WindowRows),
            columns: [columns(Table::WindowFirstColumns), columns(Table::WindowSecondColumns)],
            polynomial: &tables.get(Table::WindowPolynomial)[..window.polynomial_len()],
        }
    }
}

/// The signal's own memory, if the kernel can take it from there.
#[inline]
pub(super) fn direct_values<'a, T: Real>(layout: &Layout, load: &Load<'a, T>) -> Option<&'a [T]> {
    load.source.values().filter(|_| load.scale == T::one() && !layout.windows_when_staging())
}

/// Panel `index` as a tile of the signal's own memory, without the rows that padding completes.
pub(super) fn direct_tile<'a, T: Real>(
    layout: &Layout,
    load: &Load<'a, T>,
    index: usize,
) -> Option<View<'a, T>> {
    let (values, row_len) = (direct_values(layout, load)?, layout.row_len());
    let rows = values.len() / row_len;
    let matrix = View::new(&values[..rows * row_len], &[rows, row_len]).ok()?;
    Some(matrix.partition(&[rows, layout.groups * layout.group_len()]).ok()?.tile(&[0, index])?.view)
}

/// Stages each of `rows` that cannot be read where it lies, and warns the source of the row `ahead` of it.
#[inline(never)]
pub(super) fn stage_rows<'a, T: Real>(
    layout: &Layout,
    load: &Load<'_, T>,
    taper: &Taper<'_, T>,
    rows: impl Iterator<Item = (usize, &'a mut [T])>,
    direct_rows: usize,
    first_value: usize,
    ahead: usize,
) {
    for (row, buffer) in rows.filter(|&(row, _)| row >= direct_rows) {
        load.source.expect((row * layout.row_len() + first_value).wrapping_add(ahead), buffer.len());
        stage(layout, load, taper, row, first_value, buffer);
    }
}

/// Fills `buffer`, a whole number of groups, with `row` from `first_value` on.
pub(super) fn stage<T: Real>(
    layout: &Layout,
    load: &Load<'_, T>,
    taper: &Taper<'_, T>,
    row: usize,
    first_value: usize,
    buffer: &mut [T],
) {
    let geometry = &layout.geometry;
    let start = row * layout.row_len() + first_value;
    let left = (geometry.len * geometry.width()).saturating_sub(start);
    let (values, padding) = buffer.split_at_mut(buffer.len().min(layout.row_len() - first_value).min(left));
    if !values.is_empty() {
        load.source.read(start, values);
    }
    if load.scale != T::one() {
        values.iter_mut().for_each(|value| *value *= load.scale);
    }
    // Padding is zero once the offset has been subtracted.
    if geometry.complex {
        cast_slice_mut(padding).fill(load.offset);
    } else {
        padding.fill(load.offset.re);
    }
    if layout.windows_when_staging() {
        T::dispatch(layout.level, Weigh { load, taper, row, complex: geometry.complex, buffer });
    }
}

#[inline(always)]
pub(super) fn cosine_weights<T: Real, L: Lanes<T>>(
    lanes: L,
    row: [T; 3],
    [first, second]: [Pair<T, L>; 2],
) -> Pair<T, L> {
    let (a, b, c) = (lanes.splat(row[0]), lanes.splat(row[1]), lanes.splat(row[2]));
    Pair {
        re: lanes.mul_add(c, second.re, lanes.mul_add(b, first.re, a)),
        im: lanes.mul_add(c, second.im, lanes.mul_add(b, first.im, a)),
    }
}

#[inline(always)]
pub(super) fn weigh<T: Real, L: Lanes<T>>(values: Pair<T, L>, weights: Pair<T, L>) -> Pair<T, L> {
    Pair { re: values.re * weights.re, im: values.im * weights.im }
}

struct Weigh<'a, T> {
    load: &'a Load<'a, T>,
    taper: &'a Taper<'a, T>,
    row: usize,
    complex: bool,
    buffer: &'a mut [T],
}

impl<T: Real> Kernel<T> for Weigh<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let offset = Pair::splat(lanes, self.load.offset);
        let offset = if self.complex { offset.zip(lanes) } else { Pair { re: offset.re, im: offset.re } };
        let row = self.taper.rows[self.row];
        let [first, second]: [&[Group<T, L>]; 2] = self.taper.columns.map(cast_slice);
        let groups: &mut [Group<T, L>] = cast_slice_mut(self.buffer);
        for (group, (first, second)) in groups.iter_mut().zip(first.iter().zip(second)) {
            let base = cosine_weights(lanes, row, [Pair::load(lanes, first), Pair::load(lanes, second)]);
            let mut weights = base;
            if !self.taper.polynomial.is_empty() {
                weights = Pair::zero(lanes);
                for &coefficient in self.taper.polynomial {
                    let coefficient = lanes.splat(coefficient);
                    weights.re = lanes.mul_add(weights.re, base.re, coefficient);
                    weights.im = lanes.mul_add(weights.im, base.im, coefficient);
                }
            }
            *group = weigh(Pair::load(lanes, group) - offset, weights).store(lanes);
        }
    }
}
