//! The samples of one lattice: less the known tones, and then transformed down each column.
//!
//! The lattice's middle row lies at the middle of `size` rows, and the rest are zero. A bucket's row holds
//! each tone that falls in it at the tone's own amplitude, and with its phase in that middle row.

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::row::{Line, Row, each, real, row_by_row};
use super::tones::{Grid, Tone};
use super::{COLUMNS, Gather, Lattice};
use crate::scratch::{Arena, room};
use crate::{Error, Level, Real};

pub(super) struct Panel<'a, T> {
    pub level: Level,
    pub grid: Grid,
    /// Before the transform, a real signal has two of its rows in each.
    rows: &'a mut [Row<T>],
    energies: &'a mut [T],
    /// The transform's length, a power of two.
    pub size: usize,
    /// How many of those rows were read.
    pub height: usize,
    pub stride: u64,
    /// The middle row's times, counted from the signal's middle.
    times: Line<u64>,
}

/// Runs `$body` on the panel, compiled for its instruction set.
macro_rules! vectorised {
    ($owner:expr, $panel:ident => $body:expr) => {{
        let level = $owner.level;
        level.compile(
            $owner,
            &mut (),
            #[inline(always)]
            |$panel, ()| $body,
        )
    }};
}
pub(super) use vectorised;

impl<'a, T: Real> Panel<'a, T> {
    const fn buckets_of(size: usize, complex: bool) -> usize {
        if complex { size } else { size / 2 + 1 }
    }

    pub const fn scratch_bytes(size: usize, complex: bool) -> usize {
        let buckets = Self::buckets_of(size, complex);
        room(buckets, size_of::<Row<T>>()) + room(buckets, size_of::<T>())
    }

    /// A panel for transforms of up to `size` rows.
    pub fn new(level: Level, grid: Grid, size: usize, arena: &mut Arena<'a>) -> Self {
        let buckets = Self::buckets_of(size, grid.complex);
        let (rows, energies) = (arena.take(buckets), arena.take(buckets));
        Self { level, grid, rows, energies, size, height: 0, stride: 1, times: [0; COLUMNS] }
    }

    /// Reads `lattice`, which has at most `size` rows.
    pub fn load(&mut self, signal: &mut dyn Gather<T>, lattice: &Lattice, size: usize) -> Result<(), Error> {
        (self.size, self.height, self.stride) = (size, lattice.rows, lattice.stride as u64);
        let middle = (lattice.rows / 2 * lattice.stride) as u64;
        self.times = each(|c| (lattice.starts[c] as u64 + middle).wrapping_sub(self.grid.len as u64 / 2));
        let (width, read) = (2 * COLUMNS / self.grid.sides(), self.read_rows());
        let values: &mut [T] = cast_slice_mut(self.rows);
        values[..read.start * width].fill(T::zero());
        values[read.end * width..size * width].fill(T::zero());
        signal.gather(lattice, &mut values[read.start * width..read.end * width])
    }

    #[inline(always)]
    fn read_rows(&self) -> core::ops::Range<usize> {
        let first = self.size / 2 - self.height / 2;
        first..first + self.height
    }

    /// A unit tone across the middle row.
    #[inline(always)]
    pub fn across(&self, frequency: u64) -> Row<T> {
        Row::turned(|c| frequency.wrapping_mul(self.times[c]))
    }

    /// What turning by `step` a row makes of the middle row's phase, in sixteen rows from `first` on.
    #[inline(always)]
    fn down(&self, step: u64, first: usize) -> Row<T> {
        let first = (first as u64).wrapping_sub(self.size as u64 / 2);
        Row::turned(|row| step.wrapping_mul(first).wrapping_add(step.wrapping_mul(row as u64)))
    }

    /// Takes `tones` away from the samples, a few in each pass over them.
    pub fn subtract(&mut self, tones: &[Tone<T>]) {
        const BATCH: usize = if crate::simd::HAS_VECTORS { 4 } else { 1 };
        vectorised!(self, panel => for tones in tones.chunks(BATCH) {
            let (mut across, mut steps) = ([Row::zero(); BATCH], [0; BATCH]);
            for ((across, step), tone) in across.iter_mut().zip(&mut steps).zip(tones) {
                *across = panel.across(tone.frequency).times(tone.value.scale(real(panel.grid.sides())));
                *step = tone.frequency.wrapping_mul(panel.stride);
            }
            let read = panel.read_rows();
            for first in read.clone().step_by(COLUMNS) {
                let mut down = [Row::zero(); BATCH];
                for (down, &step) in down.iter_mut().zip(&steps) {
                    *down = panel.down(step, first);
                }
                let tile = first..read.end.min(first + COLUMNS);
                if panel.grid.complex {
                    for (at, row) in panel.rows[tile].iter_mut().enumerate() {
                        row_by_row();
                        let mut rest = *row;
                        for tone in 0..BATCH {
                            rest = rest - across[tone].times(down[tone].at(at));
                        }
                        *row = rest;
                    }
                } else {
                    for (at, line) in cast_slice_mut::<_, Line<T>>(panel.rows)[tile].iter_mut().enumerate() {
                        row_by_row();
                        let mut rest = *line;
                        for tone in 0..BATCH {
                            let part = across[tone].times(down[tone].at(at)).re;
                            rest = each(|c| rest[c] - part[c]);
                        }
                        *line = rest;
                    }
                }
            }
        });
    }

    /// The mean of the samples times the conjugate of a unit tone, which has `phase` in the middle of the
    /// signal, and its bound. If `TIMED`, also the same with each sample weighted by its time, from −½ to ½.
    pub fn correlate<const TIMED: bool>(&mut self, frequency: u64, phase: u64) -> [(Complex<T>, T); 2] {
        vectorised!(self, panel => {
            let (read, step) = (panel.read_rows(), frequency.wrapping_mul(panel.stride));
            // The sums are turned as they go. That rounds more than fresh sines, but only what is left.
            let down = Row::<T>::turned(|at| step.wrapping_mul((COLUMNS - 1 - at) as u64));
            let onward = down.at(0) * down.at(COLUMNS - 2);
            let (mut sum, mut moment) = (Row::zero(), Row::zero());
            let mut time = -real::<T>(panel.height / 2);
            for first in read.clone().step_by(COLUMNS) {
                (sum, moment) = (sum.times(onward), moment.times(onward));
                macro_rules! add {
                    ($term:expr) => {{
                        let term = $term;
                        sum = sum + term;
                        if TIMED {
                            moment = moment + term.scale(time);
                            time += T::one();
                        }
                    }};
                }
                let tile = first..read.end.min(first + COLUMNS);
                if panel.grid.complex {
                    for (at, row) in (0..COLUMNS).zip(&panel.rows[tile]) {
                        add!(row.times(down.at(at)));
                    }
                } else {
                    for (at, &line) in (0..COLUMNS).zip(&cast_slice::<_, Line<T>>(panel.rows)[tile]) {
                        add!(Row::splat(down.at(at)).weigh(line));
                    }
                }
            }
            let last = (panel.height.next_multiple_of(COLUMNS) - 1 - panel.height / 2) as u64;
            let phase = phase.wrapping_add(step.wrapping_mul(last));
            let back = Row::turned(|c| frequency.wrapping_mul(panel.times[c]).wrapping_add(phase).wrapping_neg());
            let back = back.scale(real::<T>(panel.height).recip());
            if !TIMED {
                return [(sum * back).estimate(); 2];
            }
            let per_sample = real::<T>(panel.grid.len).recip();
            let times = each(|c| real::<T>(panel.times[c] as i64) * per_sample);
            moment = moment.scale(real::<T>(panel.stride) * per_sample) + sum.weigh(times);
            [(sum * back).estimate(), (moment * back).estimate()]
        })
    }

    /// Turns the samples into buckets, through a Hann window if `tapered`, and measures those.
    pub fn transform(&mut self, tapered: bool) {
        vectorised!(self, panel => {
            let mut weight = real::<T>(panel.height);
            if tapered {
                panel.taper();
                weight = real(panel.height / 2 + 1);
            }
            let len = panel.size / panel.grid.sides();
            super::fft::transform(&mut panel.rows[..len]);
            if !panel.grid.complex {
                super::fft::unpair(&mut panel.rows[..=len]);
            }
            // The middle row is half the transform from the first, which negates the odd buckets.
            let (buckets, factor) = (panel.buckets(), weight.recip());
            for (place, row) in panel.rows[..buckets].iter_mut().enumerate() {
                row_by_row();
                *row = row.scale(if place & (len / 2) == 0 { factor } else { -factor });
            }
        });
        self.measure();
    }

    #[inline(always)]
    fn taper(&mut self) {
        let (read, width) = (self.read_rows(), 2 / self.grid.sides());
        let step = u64::MAX / (self.height as u64).saturating_add(1);
        for first in read.clone().step_by(COLUMNS) {
            let cosines = self.down(step, first).re;
            let lines: &mut [Line<T>] = cast_slice_mut(self.rows);
            for (at, line) in
                lines[first * width..read.end.min(first + COLUMNS) * width].iter_mut().enumerate()
            {
                row_by_row();
                let weight = T::of(0.5) + T::of(0.5) * cosines[(at >> (width - 1)) % COLUMNS];
                *line = each(|c| line[c] * weight);
            }
        }
    }

    /// How many buckets are held. Those of a real signal past the middle are their mirror images.
    #[inline(always)]
    pub fn buckets(&self) -> usize {
        Self::buckets_of(self.size, self.grid.complex)
    }

    #[inline(always)]
    fn place(&self, bucket: usize) -> usize {
        super::fft::place(bucket, self.size >> u32::from(!self.grid.complex))
    }

    /// The bucket that holds `bucket`, which may be any number, and whether it holds its mirror image.
    #[inline(always)]
    fn fold(&self, bucket: usize) -> (usize, bool) {
        let bucket = bucket & (self.size - 1);
        if bucket < self.buckets() { (bucket, false) } else { (self.size - bucket, true) }
    }

    #[inline(always)]
    pub fn row(&self, bucket: usize) -> Row<T> {
        let (bucket, mirrored) = self.fold(bucket);
        let row = self.rows[self.place(bucket)];
        if mirrored { row.conj() } else { row }
    }

    /// Takes `part` away from `bucket`, and in a real signal its conjugate from the opposite one.
    #[inline(always)]
    pub fn take(&mut self, bucket: usize, part: Row<T>) {
        let (bucket, mirrored) = self.fold(bucket);
        let is_own_image = !self.grid.complex && bucket & (self.size / 2 - 1) == 0;
        let part = if is_own_image {
            part + part.conj()
        } else if mirrored {
            part.conj()
        } else {
            part
        };
        let row = &mut self.rows[self.place(bucket)];
        *row = *row - part;
    }

    /// A bucket's energy when it was last measured: the summed power of the tones and noise in it.
    #[inline(always)]
    pub fn energy(&self, bucket: usize) -> T {
        self.energies[self.fold(bucket).0]
    }

    #[inline(always)]
    pub fn energies(&self) -> &[T] {
        &self.energies[..self.buckets()]
    }

    pub fn measure(&mut self) {
        vectorised!(self, panel => for place in 0..panel.buckets() {
            // Reversing bits twice changes nothing.
            panel.energies[panel.place(place)] = panel.rows[place].energy();
        });
    }

    /// The last bucket at or below where a tone falls, and how far past it, in turns of one bucket.
    #[inline(always)]
    pub fn position(&self, frequency: u64) -> (usize, u64) {
        let (step, bits) = (frequency.wrapping_mul(self.stride), self.size.trailing_zeros());
        (step.wrapping_shr(64 - bits) as usize, step.wrapping_shl(bits))
    }

    /// The frequency nearest to `rough` that falls on `bucket`.
    #[inline(always)]
    pub fn align(&self, rough: u64, bucket: usize) -> u64 {
        let step = (bucket as u64).wrapping_shl(64 - self.size.trailing_zeros());
        let error = step.wrapping_sub(rough.wrapping_mul(self.stride)) as i64;
        rough.wrapping_add_signed(error.checked_div(self.stride as i64).unwrap_or(0))
    }

    /// `value` as it is kept for a tone that may be its own image, and so was measured twice.
    #[inline(always)]
    pub fn single(&self, frequency: u64, value: Complex<T>) -> Complex<T> {
        if self.grid.is_pinned(frequency) { Complex::from(value.re * T::of(0.5)) } else { value }
    }
}
