//! How a job is laid out on a CPU: its geometry, panels and slots, and the memory that they take.

use core::ops::Range;

use super::panel::FIRST_RADIX;
use super::tables::Directory;
use crate::dense::DenseLibrary;
use crate::plan::Request;
use crate::scratch::{ALIGN, room};
use crate::sparse::Geometry;
use crate::{Level, Window};

/// A count of rows below 2^32 has no more factors than this, when its twos are taken in fours.
const MOST_STAGES: usize = 22;

/// A job's layout on a CPU. It is plain data: nothing has been allocated or computed.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub(super) geometry: Geometry,
    pub(super) level: Level,
    pub(super) value_bytes: usize,
    pub(super) window: Option<Window>,
    pub(super) library: DenseLibrary,
    pub(super) workers: usize,
    pub(super) slots: usize,
    /// How many groups of columns make a panel. A group is two vectors of values.
    pub(super) groups: usize,
    /// Whether the signal is too large for any cache, so that prefetching pays.
    pub(super) prefetches: bool,
    /// How many rows a share has.
    span: usize,
    pub(super) directory: Directory,
    dense_scratch_len: usize,
    lanes: usize,
    radices: [u8; MOST_STAGES],
    stages: usize,
}

impl Layout {
    /// A layout with one worker, the fewest slots and the narrowest panel. `rows` has no factor above 7.
    pub(super) const fn narrowest(
        request: &Request,
        rows: usize,
        level: Level,
        library: DenseLibrary,
    ) -> Self {
        let geometry =
            Geometry { len: request.len, rows, columns: request.padded / rows, complex: request.complex };
        let value_bytes = request.value_bytes;
        // Vectors that a split row cannot fill would only waste memory.
        let fills = rows == 1 || geometry.columns * geometry.width() >= 2 * level.lanes(value_bytes);
        let level = if fills { level } else { Level::ONE_LANE };
        let lanes = level.lanes(value_bytes);
        let (radices, stages) = factorise(rows, lanes * value_bytes);
        let mut layout = Self {
            geometry,
            level,
            value_bytes,
            window: request.window(),
            library,
            workers: 1,
            slots: request.least_slots(&geometry),
            groups: 1,
            prefetches: false,
            span: if rows == 1 { 1 } else { rows / radices[0] as usize },
            directory: Directory::EMPTY,
            dense_scratch_len: 0,
            lanes,
            radices,
            stages,
        };
        layout.dense_scratch_len = library.scratch_len(layout.dense_len());
        layout.directory = Directory::new(&layout);
        layout
    }

    /// How the signal is viewed as a matrix.
    pub const fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// The instruction set of its kernels.
    pub const fn level(&self) -> Level {
        self.level
    }

    /// The dense FFT library that it is laid out for.
    pub const fn library(&self) -> DenseLibrary {
        self.library
    }

    /// How many threads it has scratch for.
    pub const fn workers(&self) -> usize {
        self.workers
    }

    /// How many rows it can hold at once.
    pub const fn slots(&self) -> usize {
        self.slots
    }

    /// The length of the dense transform that it needs.
    pub const fn dense_len(&self) -> usize {
        let Geometry { columns, complex, .. } = self.geometry;
        if self.geometry.is_whole() { Self::whole_dense_len(columns, complex) } else { columns }
    }

    /// Real samples are transformed two to a complex value, unless there is an odd one over.
    pub(super) const fn whole_dense_len(len: usize, complex: bool) -> usize {
        if !complex && len.is_multiple_of(2) { len / 2 } else { len }
    }

    /// The memory that its tables take.
    pub const fn table_bytes(&self) -> usize {
        self.directory.bytes
    }

    /// The memory that the back end works in.
    pub const fn scratch_bytes(&self) -> usize {
        ALIGN + room(self.slots * self.slot_len(), self.value_bytes) + self.workers * self.part_bytes()
    }

    /// The scratch of one worker, which sweeps and opens at different times.
    pub(super) const fn part_bytes(&self) -> usize {
        let [panel, energies, staged] = self.workspace_lens();
        let value = self.value_bytes;
        let sweep = room(panel, value) + room(energies, value) + room(staged, value);
        let open = room(self.dense_scratch_len, 2 * value);
        if sweep > open { sweep } else { open }
    }

    /// The lengths of a [`super::panel::Workspace`]'s buffers.
    pub(super) const fn workspace_lens(&self) -> [usize; 3] {
        if self.geometry.is_whole() {
            return [0; 3];
        }
        let width = self.groups * self.group_len();
        [
            self.shares() * self.share_stride() * self.group_len(),
            self.geometry.rows * self.lanes,
            width * FIRST_RADIX,
        ]
    }

    pub(super) const fn radices(&self) -> &[u8] {
        self.radices.split_at(self.stages).0
    }

    /// How many values make a group.
    pub(super) const fn group_len(&self) -> usize {
        2 * self.lanes
    }

    /// How many values make a row of the signal.
    pub(super) const fn row_len(&self) -> usize {
        self.geometry.columns * self.geometry.width()
    }

    pub(super) const fn groups_in_row(&self) -> usize {
        self.whole_groups(self.row_len()) >> self.group_len().trailing_zeros()
    }

    /// `values`, rounded up to whole groups. A group's length is a power of two, which spares a division.
    pub(super) const fn whole_groups(&self, values: usize) -> usize {
        (values + self.group_len() - 1) & !(self.group_len() - 1)
    }

    pub(super) const fn panels(&self) -> usize {
        self.groups_in_row().div_ceil(self.groups)
    }

    /// The groups of columns in panel `index`.
    #[inline]
    pub(super) fn panel_groups(&self, index: usize) -> Range<usize> {
        index * self.groups..self.groups_in_row().min((index + 1) * self.groups)
    }

    /// The values of a slot that panel `index` fills. A group of real columns becomes two groups.
    #[inline]
    pub(super) fn kept_values(&self, index: usize) -> Range<usize> {
        let (groups, len) = (self.panel_groups(index), self.group_len() << u32::from(!self.geometry.complex));
        groups.start * len..groups.end * len
    }

    /// The first stage splits the rows into this many shares, each an independent transform.
    const fn shares(&self) -> usize {
        self.radices[0] as usize
    }

    /// Within a share, from one group of columns to the next. Odd, to spread them over the cache's sets.
    pub(super) const fn group_stride(&self) -> usize {
        self.span | 1
    }

    /// From one share to the next, and odd for the same reason.
    pub(super) const fn share_stride(&self) -> usize {
        (self.groups * self.group_stride()) | 1
    }

    /// Where in a panel the transform leaves the first group of `row`, whose position is `position`.
    #[inline(always)]
    pub(super) const fn panel_place(&self, row: usize, position: usize) -> usize {
        position + (row & (self.shares() - 1)) * (self.share_stride() - self.span)
    }

    /// How many groups to finish at a time.
    pub(super) const fn l1_groups(&self) -> usize {
        32 * 1024 / (self.group_len() * self.value_bytes)
    }

    /// How many values make a slot. The last group is not the row's: it holds the row's greatest
    /// power, and keeps slots out of each other's cache sets.
    pub(super) const fn slot_len(&self) -> usize {
        let values = if self.geometry.is_whole() {
            2 * self.dense_len() + 2
        } else {
            self.whole_groups(self.row_len()) << !self.geometry.complex as u32
        };
        self.whole_groups(values) + self.group_len()
    }

    /// Whether the window is applied in a step of its own, and not within the first stage.
    pub(super) const fn windows_when_staging(&self) -> bool {
        match self.window {
            Some(window) => self.geometry.is_whole() || !window.is_one_cosine(),
            None => false,
        }
    }
}

/// The stages of a transform of `rows`: first 1, 4 or 8, then at least one more, with any 2 last.
const fn factorise(rows: usize, vector_bytes: usize) -> ([u8; MOST_STAGES], usize) {
    let mut radices = [0; MOST_STAGES];
    if rows == 1 {
        return (radices, 0);
    }
    let (mut twos, mut odd) = (rows.trailing_zeros(), rows >> rows.trailing_zeros());
    // With sixteen registers, radix 8 spills wherever it has twiddles.
    let cramped = cfg!(any(target_arch = "x86", target_arch = "x86_64")) && matches!(vector_bytes, 16 | 32);
    let first = match twos - (odd == 1) as u32 {
        0 | 1 => 0,
        2 => 2,
        _ if twos == 4 || cramped => 2,
        _ => 3,
    };
    radices[0] = 1 << first;
    twos -= first;
    let mut stages = 1;
    let mut factor = 7;
    while odd > 1 {
        if odd.is_multiple_of(factor) {
            odd /= factor;
            radices[stages] = factor as u8;
            stages += 1;
        } else {
            factor -= 2;
        }
    }
    // Radix 16 pays only where it saves a stage, and has no twiddles and all of AVX-512's registers.
    let ends_in_16 = vector_bytes == 64 && twos >= 4 && twos % 3 == 1;
    if ends_in_16 {
        twos -= 4;
    }
    // As few stages as will do, of nearly equal radices, with the widest last.
    let mut left = if cramped && twos > 1 { twos / 2 } else { twos.div_ceil(3) };
    while left > 0 {
        let bits = twos / left;
        radices[stages] = 1 << bits;
        (twos, left, stages) = (twos - bits, left - 1, stages + 1);
    }
    if ends_in_16 {
        radices[stages] = 16;
        stages += 1;
    }
    (radices, stages)
}
