//! How a job fits its cap: the length of a column, and what the rest of the memory holds.

use super::fft::halvings;
use super::order::Order;
use crate::dense::rough_part;
use crate::peaks::floor::{Comb, Level, SEGMENT};
use crate::plan::{Goal, Request};
use crate::scratch::{ALIGN, room};
use crate::{Error, Peak, Peaks};

/// The bins that a band holds on each side of its own: a segment of a short signal's floor.
pub(super) const MARGIN: usize = SEGMENT;
/// The samples of the comb that a long signal's band holds on each side, which cover the next segment.
pub(super) const WING: usize = 2 * SEGMENT;

/// A column of up to this size is transformed on the stack. The rules need as much, at another time.
pub(super) const SPARE_BYTES: usize = 1040;

/// What a job is laid out for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    pub request: Request,
    /// The size of a sample, if they are read from a source into a panel, and otherwise 0.
    pub staged_bytes: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub len: usize,
    pub(super) padded: usize,
    pub(super) order: Order,
    pub(super) columns: usize,
    /// The room in the scratch for one of several columns.
    pub(super) buffer_len: usize,
    /// By how many bits fixed point scales down the transform of a row.
    pub(super) row_halvings: u32,
    /// How many results there can be.
    pub k: usize,
    /// How many rows a pass keeps, and the most passes that do.
    pub(super) slots: usize,
    pub(super) row_passes: usize,
    /// How many columns are read from a source at a time.
    pub panel_width: usize,
    pub bytes: usize,

    // The rest is for `peaks`.
    pub(super) comb: Comb,
    /// How many bins are a band's own, and how many bands there are.
    pub(super) band_bins: usize,
    pub(super) bands: usize,
    /// The room for lines between passes, and while the rules run.
    pub(super) first_lines: usize,
    pub(super) lines: usize,
    /// The memory that those share with a band's column.
    pub(super) shared_bytes: usize,
    /// How many bins are listed at a time.
    pub(super) keys: usize,
}

const fn min(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

impl Layout {
    #[inline(always)]
    pub(super) const fn is_whole(&self) -> bool {
        self.columns == 1
    }

    #[inline(always)]
    pub(super) const fn energies(&self) -> usize {
        if self.is_whole() { 0 } else { self.order.places() }
    }

    #[inline(always)]
    pub(super) const fn store_len(&self) -> usize {
        if self.is_whole() { self.order.buffer_len() } else { self.columns * self.slots }
    }

    #[inline(always)]
    pub(super) const fn wings(&self) -> usize {
        if self.comb.shift == 0 { 0 } else { 2 * WING }
    }

    #[inline(always)]
    pub(super) const fn band_len(&self) -> usize {
        self.band_bins + 2 * MARGIN + self.wings()
    }

    #[inline(always)]
    pub const fn panel_len(&self) -> usize {
        self.panel_width * self.order.len
    }

    pub const fn most_passes(&self) -> usize {
        self.row_passes + self.bands
    }

    /// The best layout within `cap` bytes.
    pub const fn choose(needs: &Needs, cap: usize) -> Result<Self, Error> {
        let request = &needs.request;
        if rough_part(request.padded) != 1 {
            return Err(Error::UnsupportedLength { len: request.len });
        }
        let whole = Self::filled(needs, request.padded, cap);
        if whole.bytes <= cap {
            return Ok(whole);
        }
        let (mut best, mut least_cost, mut rows) = (whole, f64::INFINITY, Divisors::of(request.padded));
        while let Some(rows) = rows.next() {
            let layout = Self::filled(needs, rows, cap);
            if layout.bytes <= cap && layout.cost(needs) < least_cost {
                (best, least_cost) = (layout, layout.cost(needs));
            }
        }
        if best.bytes <= cap {
            Ok(best)
        } else {
            Err(Error::TooLittleMemory { needed: Self::least_bytes(needs), given: cap })
        }
    }

    pub const fn least_bytes(needs: &Needs) -> usize {
        let (mut least, mut rows) = (usize::MAX, Divisors::of(needs.request.padded));
        while let Some(rows) = rows.next() {
            least = min(least, Self::filled(needs, rows, 0).bytes);
        }
        least
    }

    /// The cap at which the whole spectrum is held, and one pass always does.
    pub const fn ample_bytes(needs: &Needs) -> usize {
        Self::filled(needs, needs.request.padded, usize::MAX).bytes
    }

    /// The layout with columns of `rows` samples that makes the most of `cap`, or else the smallest.
    const fn filled(needs: &Needs, rows: usize, cap: usize) -> Self {
        let Request { goal, len, padded, complex, value_bytes, .. } = needs.request;
        let (order, columns) = (Order::new(rows, !complex), padded / rows);
        let bins = if complex { padded } else { padded / 2 + 1 };
        let for_peaks = matches!(goal, Goal::Peaks { .. });
        let k = if for_peaks { Peaks::most(needs.request.k(), bins) } else { min(needs.request.k(), bins) };
        let mut layout = Self {
            len,
            padded,
            order,
            columns,
            buffer_len: if columns == 1 || 2 * value_bytes * order.buffer_len() <= SPARE_BYTES {
                0
            } else {
                order.buffer_len()
            },
            row_halvings: halvings(columns),
            k,
            slots: if columns == 1 { 0 } else { min(if for_peaks { 3 } else { 1 }, order.places()) },
            row_passes: 1,
            panel_width: min(needs.staged_bytes, 1),
            bytes: 0,
            comb: Comb::new(padded, complex),
            // Each band has an entry of its own, so very narrow ones would save nothing.
            band_bins: if columns == 1 || !for_peaks {
                0
            } else {
                max(1, (bins / 2).isqrt() / SEGMENT) * SEGMENT
            },
            bands: 0,
            first_lines: 0,
            lines: if for_peaks { 2 * k + 12 } else { 0 },
            shared_bytes: 0,
            keys: 0,
        };
        if layout.measured(needs).bytes > cap {
            return layout.measured(needs);
        }
        // A panel may take a quarter of the cap.
        if needs.staged_bytes > 0 {
            let widest = max(1, min(columns, cap / 4 / (rows * needs.staged_bytes)));
            layout = layout.grown(needs, cap, Room::Panel, widest);
        }
        if columns > 1 {
            layout = layout.grown(
                needs,
                cap,
                Room::Slots,
                if for_peaks { min(order.places(), 8 * k + 8) } else { order.places() },
            );
        }
        if for_peaks && columns > 1 {
            layout = layout.grown(needs, cap, Room::Segments, bins.div_ceil(SEGMENT));
        }
        if for_peaks {
            layout = layout.grown(needs, cap, Room::Lines, Peaks::ample_lines(k));
        }
        layout.measured(needs)
    }

    /// With as much of one kind of room as fits, up to `most`.
    const fn grown(self, needs: &Needs, cap: usize, room: Room, most: usize) -> Self {
        let low = if let Room::Segments = room { self.band_bins / SEGMENT } else { 1 };
        let (mut best, mut low, mut high) = (self, low, most);
        while low <= high {
            let (mut trial, amount) = (self, low.midpoint(high));
            match room {
                Room::Panel => trial.panel_width = amount,
                Room::Slots => trial.slots = amount,
                Room::Segments => trial.band_bins = amount * SEGMENT,
                Room::Lines => trial.lines = amount,
            }
            if trial.measured(needs).bytes <= cap {
                (best, low) = (trial, amount + 1);
            } else {
                high = amount - 1;
            }
        }
        best
    }

    /// With the sizes that follow from the others.
    const fn measured(mut self, needs: &Needs) -> Self {
        let (word, index) = (needs.request.value_bytes, size_of::<usize>());
        let rows = room(self.energies(), word)
            + room(self.slots, index)
            + room(self.store_len(), 2 * word)
            + room(self.buffer_len, 2 * word);
        self.bytes = ALIGN + room(self.panel_len(), needs.staged_bytes);
        if self.lines == 0 {
            self.row_passes = if self.is_whole() { 1 } else { self.order.places().div_ceil(self.slots) };
            self.bytes += room(self.k, 8 + 2 * word) + rows;
            return self;
        }
        let (line, medians) = (2 * index + 8 * word, room(self.comb.segments, size_of::<Level>()));
        let (mut work, mut listed) = (room(self.lines, line) + rows + medians, self.store_len());
        self.first_lines = self.lines;
        if !self.is_whole() {
            self.first_lines = self.k + 4;
            self.row_passes =
                min((6 * self.k).div_ceil(self.slots) + 1, self.order.places().div_ceil(self.slots) + 1);
            self.bands =
                if self.order.is_real { self.padded / 2 } else { self.padded }.div_ceil(self.band_bins);
            let column = room(self.first_lines, line) + room(self.buffer_len, 2 * word);
            self.shared_bytes = max(column, room(self.lines, line) + medians);
            work =
                max(room(self.first_lines, line) + rows, self.shared_bytes + room(self.band_len(), 2 * word));
            listed = self.band_len();
        }
        self.keys = max(self.k + 4, 10) + listed / 256;
        let results = room(self.lines, line) + room(self.k, size_of::<Peak>());
        self.bytes += room(self.bands, word) + room(self.keys, index) + max(work, results);
        self
    }

    /// Roughly the instructions for a sparse signal, plus a share of those for the worst.
    const fn cost(&self, needs: &Needs) -> f64 {
        /// What one read from a source is taken to cost.
        const READ: f64 = 200.0;
        let unpacked = if self.order.is_packed { 1.0 } else { 2.0 };
        let reads = if needs.staged_bytes == 0 { 0.0 } else { READ / self.panel_width as f64 };
        let per_sample =
            unpacked * (10 + 3 * halvings(self.order.len)) as f64 + 500.0 / self.order.len as f64 + reads;
        let (pass, row) =
            (self.padded as f64 * per_sample, self.columns as f64 * (20 + 6 * self.row_halvings) as f64);
        // A tone takes up to five rows, and those that do not all fit in a pass are wasted.
        let (wanted, at_a_time) = if self.lines == 0 {
            (self.k, self.slots)
        } else {
            (3 * self.k, self.slots.saturating_sub(1) / 5 * 4)
        };
        let sparse = max(1, min(wanted, self.order.places())).div_ceil(max(1, at_a_time)) as f64
            * (pass + self.slots as f64 * row);
        // The rows of strong buckets are also the sample of the floor, which short ones are too crowded for.
        let sparse = if self.lines > 0 && self.columns < 16 { sparse * 1.5 } else { sparse };
        let bands = self.bands as f64 * self.band_len() as f64 * self.columns as f64 * 33.0;
        sparse + (self.most_passes() as f64 * pass + bands) / 64.0
    }
}

#[derive(Clone, Copy)]
enum Room {
    Panel,
    Slots,
    Segments,
    Lines,
}

/// The divisors of a number that are made of 2, 3, 5 and 7.
struct Divisors {
    of: usize,
    next: usize,
}

impl Divisors {
    const fn of(of: usize) -> Self {
        Self { of, next: 1 }
    }

    /// Counts through the powers of the primes, as an odometer does.
    const fn next(&mut self) -> Option<usize> {
        const PRIMES: [usize; 4] = [2, 3, 5, 7];
        let (this, mut index) = (self.next, 0);
        if this == 0 {
            return None;
        }
        while index < PRIMES.len() {
            if (self.of / self.next).is_multiple_of(PRIMES[index]) {
                self.next *= PRIMES[index];
                return Some(this);
            }
            while self.next.is_multiple_of(PRIMES[index]) {
                self.next /= PRIMES[index];
            }
            index += 1;
        }
        self.next = 0;
        Some(this)
    }
}
