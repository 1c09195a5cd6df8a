//! The constants of a layout: twiddles, positions and the window. They are O(√n) for a split signal.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::layout::Layout;
use crate::Real;
use crate::scratch::{ALIGN, Arena, room, unaligned_head};
use crate::trig::root;

#[derive(Clone, Copy)]
pub(super) enum Table {
    /// For each stage of the column transform, `radix − 1` twiddles for each butterfly.
    Twiddles,
    /// Where in the panel the transform leaves each row.
    Positions,
    /// The first roots of unity of the padded length.
    FineRoots,
    /// Every root whose step is a multiple of the number of fine ones.
    CoarseRoots,
    /// For the first [`LANE_STEP`] buckets, and then for each multiple of that, a group with the roots
    /// that turn the bucket's first columns.
    LaneRoots,
    WindowRows,
    WindowFirstColumns,
    WindowSecondColumns,
    WindowPolynomial,
}

/// See [`Table::LaneRoots`].
pub(super) const LANE_STEP: usize = 16;

const TABLES: usize = Table::WindowPolynomial as usize + 1;

/// Where each table starts, and how long it is, in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Directory {
    places: [(usize, usize); TABLES],
    fine_bits: u32,
    pub bytes: usize,
}

impl Directory {
    pub const EMPTY: Self = Self { places: [(0, 0); TABLES], fine_bits: 0, bytes: 0 };

    pub const fn new(layout: &Layout) -> Self {
        let (geometry, value) = (layout.geometry, layout.value_bytes);
        let fine_bits = geometry.padded().ilog2().div_ceil(2);
        let mut sizes = [0; TABLES];
        if !geometry.is_whole() {
            sizes[Table::Twiddles as usize] = geometry.rows * 2 * value;
            sizes[Table::Positions as usize] = geometry.rows * size_of::<u32>();
            sizes[Table::FineRoots as usize] = (1 << fine_bits) * 2 * value;
            sizes[Table::CoarseRoots as usize] = geometry.padded().div_ceil(1 << fine_bits) * 2 * value;
            if layout.group_len() > 2 {
                sizes[Table::LaneRoots as usize] =
                    (LANE_STEP + geometry.buckets().div_ceil(LANE_STEP)) * layout.group_len() * value;
            }
        } else if layout.dense_len() < geometry.columns {
            sizes[Table::FineRoots as usize] = (geometry.columns / 4 + 1) * 2 * value;
        }
        if let Some(window) = layout.window {
            let columns = layout.whole_groups(layout.row_len()) * value;
            sizes[Table::WindowRows as usize] = geometry.rows * 3 * value;
            sizes[Table::WindowFirstColumns as usize] = columns;
            sizes[Table::WindowSecondColumns as usize] = columns;
            sizes[Table::WindowPolynomial as usize] = window.polynomial_len() * value;
        }
        let mut directory = Self { fine_bits, ..Self::EMPTY };
        let mut table = 0;
        while table < TABLES {
            directory.places[table] = (directory.bytes, sizes[table]);
            directory.bytes += room(sizes[table], 1);
            table += 1;
        }
        directory.bytes += ALIGN;
        directory
    }
}

/// A layout's tables, in the memory that [`fill`] was given.
#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    directory: &'a Directory,
    bytes: &'a [u8],
}

impl<'a> Tables<'a> {
    #[inline]
    pub fn new(layout: &'a Layout, bytes: &'a [u8]) -> Self {
        Self { directory: &layout.directory, bytes: &bytes[unaligned_head(bytes)..] }
    }

    #[inline]
    pub fn get<Entry: Pod>(&self, table: Table) -> &'a [Entry] {
        let (start, len) = self.directory.places[table as usize];
        cast_slice(&self.bytes[start..][..len])
    }

    #[inline]
    pub fn roots<T: Real>(&self) -> Roots<'a, T> {
        let (fine, coarse) = (self.get(Table::FineRoots), self.get(Table::CoarseRoots));
        Roots { fine, coarse, fine_bits: self.directory.fine_bits }
    }
}

/// Every root of unity of the padded length, as a product of two entries.
pub(super) struct Roots<'a, T> {
    fine: &'a [Complex<T>],
    coarse: &'a [Complex<T>],
    fine_bits: u32,
}

impl<T: Real> Roots<'_, T> {
    #[inline(always)]
    pub fn get(&self, step: usize) -> Complex<T> {
        self.coarse[step >> self.fine_bits] * self.fine[step & (self.fine.len() - 1)]
    }
}

/// Computes the tables of `layout` into `bytes`.
pub(super) fn fill<T: Real>(layout: &Layout, bytes: &mut [u8]) {
    let (directory, bytes) = (&layout.directory, Arena::new(bytes).rest());
    fn table<'a, Entry: Pod>(directory: &Directory, bytes: &'a mut [u8], table: Table) -> &'a mut [Entry] {
        let (start, len) = directory.places[table as usize];
        cast_slice_mut(&mut bytes[start..][..len])
    }
    let geometry = layout.geometry;

    let mut twiddles = table::<Complex<T>>(directory, bytes, Table::Twiddles).iter_mut();
    let mut len = geometry.rows;
    for radix in layout.radices().iter().map(|&radix| usize::from(radix)) {
        let steps = (0..len / radix).flat_map(|j| (1..radix).map(move |q| j * q));
        steps.zip(&mut twiddles).for_each(|(step, twiddle)| *twiddle = root(step, len));
        len /= radix;
    }

    // Each stage's digit is the next higher one of the row, and the next lower one of its position.
    let positions = table::<u32>(directory, bytes, Table::Positions);
    positions.fill(0);
    let (mut known, mut span) = (1, geometry.rows);
    for radix in layout.radices().iter().map(|&radix| usize::from(radix)) {
        span /= radix;
        for row in known..known * radix {
            positions[row] = positions[row - known] + span as u32;
        }
        known *= radix;
    }

    for (roots, bits) in [(Table::FineRoots, 0), (Table::CoarseRoots, directory.fine_bits)] {
        for (step, entry) in table::<Complex<T>>(directory, bytes, roots).iter_mut().enumerate() {
            *entry = root(step << bits, geometry.padded());
        }
    }

    for (index, group) in
        table::<T>(directory, bytes, Table::LaneRoots).chunks_exact_mut(layout.group_len()).enumerate()
    {
        let bucket = index.checked_sub(LANE_STEP).map_or(index, |multiple| multiple * LANE_STEP);
        let (re, im) = group.split_at_mut(group.len() / 2);
        for (column, (re, im)) in re.iter_mut().zip(im).enumerate() {
            Complex { re: *re, im: *im } = root(bucket * column, geometry.padded());
        }
    }

    let Some(window) = layout.window else { return };
    for (row, entry) in table::<[T; 3]>(directory, bytes, Table::WindowRows).iter_mut().enumerate() {
        *entry = window.row_terms(row * geometry.columns, geometry.len).map(T::of);
    }
    let (first, second) = bytes.split_at_mut(directory.places[Table::WindowSecondColumns as usize].0);
    let first = table::<T>(directory, first, Table::WindowFirstColumns);
    let second: &mut [T] = cast_slice_mut(&mut second[..size_of_val(first)]);
    let columns = first.chunks_exact_mut(geometry.width()).zip(second.chunks_exact_mut(geometry.width()));
    for (column, (first, second)) in columns.enumerate() {
        let terms = window.column_terms(column.min(geometry.columns), geometry.len);
        first.fill(T::of(terms[0]));
        second.fill(T::of(terms[1]));
    }
    window.polynomial(table::<T>(directory, bytes, Table::WindowPolynomial));
}
