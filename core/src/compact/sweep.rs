//! The passes over a signal: one that keeps the rows of chosen buckets, and one that keeps a band of bins.

use bytemuck::Zeroable;

use super::best::Strongest;
use super::column;
use super::fft::{Fft, Lanes, place};
use super::held::{Band, Held, Part, wrapped};
use super::input::Stop;
use super::layout::{Layout, SPARE_BYTES};
use super::word::{Rotor, Value, Word, halved};
use crate::cpu::Pair;
use crate::scalar::{Scalar, num};
use crate::scratch::Arena;
use crate::simd::unrolled;
use crate::{Device, Evidence, Report};

/// Loads a column into a buffer.
pub(super) type Load<'a, W> = &'a mut dyn FnMut(usize, &mut [Value<W>]) -> Result<(), Stop>;

/// A signal, and the work done on it so far.
pub struct Sweeper<'a, W: Word> {
    pub(super) layout: &'a Layout,
    fft: &'a Fft<W>,
    load: Load<'a, W>,
    passes: usize,
    opened: usize,
    /// After the first pass: the bin at zero frequency, and the summed energy of the buckets.
    pub(super) first_bin: Value<W>,
    pub(super) energy: W,
}

/// The memory of the passes that keep rows.
pub(super) struct Rows<'a, W: Word> {
    /// At each place in a column, a bucket's energy, or less than zero once it is done with.
    pub energies: &'a mut [W],
    kept: &'a mut [usize],
    /// The rows, element by element, or the whole spectrum.
    store: &'a mut [Value<W>],
    buffer: &'a mut [Value<W>],
}

impl<'a, W: Word> Rows<'a, W> {
    #[inline]
    pub fn new(layout: &Layout, arena: &mut Arena<'a>) -> Self {
        let (energies, kept) = (arena.take(layout.energies()), arena.take(layout.slots));
        Self { energies, kept, store: arena.take(layout.store_len()), buffer: arena.take(layout.buffer_len) }
    }

    /// No bin of a bucket that is not yet done with has more power than this, which is negative if there is none.
    pub fn greatest_bound(&self, layout: &Layout) -> W::Scalar {
        let mut greatest = W::constant(DONE);
        self.energies.iter().for_each(|&energy| greatest = if energy > greatest { energy } else { greatest });
        bound(layout, greatest)
    }

    /// How many buckets that are not yet done with may hold a bin of more than `power`.
    pub fn count_above(&self, layout: &Layout, power: W::Scalar) -> usize {
        let least = W::from_scalar(power / power_per_energy::<W>(layout));
        self.energies.iter().filter(|&&energy| energy > least).count()
    }
}

/// Lists in `kept` the buckets of greatest energy. Given `spare` room for as many again, it gives those
/// that may hold the top of a line their neighbours too.
#[inline(never)]
fn choose<'k, W: Word>(
    energies: &[W],
    layout: &Layout,
    kept: &'k mut [usize],
    spare: Option<&mut [usize]>,
) -> &'k [usize] {
    let order = &layout.order;
    let Some(spare) = spare.and_then(|spare| spare.get_mut(..kept.len())) else {
        return strongest(energies, kept).into_sorted_places();
    };
    let mut tops = if kept.len() > 6 * layout.k { layout.k + 1 } else { 0 };
    let (mut count, place_of) = (0, |bucket: isize| order.place(wrapped(bucket, order.len)).0);
    for &place in &*strongest(energies, spare).into_places() {
        let bucket = order.frequency(place) as isize;
        let (below, above) = (place_of(bucket - 1), place_of(bucket + 1));
        // A bucket far below a neighbour is on a slope.
        let is_top = |beside: usize| matches!((energies.get(place), energies.get(beside)), (Some(&own), Some(&other)) if own >= other - own);
        let is_top = is_top(below) && is_top(above);
        count = insert(kept, count, place);
        if is_top {
            count = insert(kept, count, below);
            count = insert(kept, count, above);
            // If there is room, the next bins out make the reading finer.
            if tops > 0 {
                tops -= 1;
                count = insert(kept, count, place_of(bucket - 2));
                count = insert(kept, count, place_of(bucket + 2));
            }
        }
        if count == kept.len() {
            break;
        }
    }
    kept.get(..count).unwrap_or_default()
}

#[inline(never)]
fn strongest<'k, W: Word>(energies: &[W], keys: &'k mut [usize]) -> Strongest<'k> {
    let (mut strongest, mut least) = (Strongest::new(keys, energies.len()), W::zeroed());
    for (place, &energy) in energies.iter().enumerate() {
        if energy >= least {
            strongest.offer(strongest.key(energy, place));
            least = W::from_scalar(strongest.threshold());
        }
    }
    strongest
}

/// Adds `place` to the first `count` of `sorted`, unless it is there or there is no room. Gives the new count.
#[inline(never)]
fn insert(sorted: &mut [usize], count: usize, mut place: usize) -> usize {
    let Some([held @ .., last]) = sorted.get_mut(..count + 1) else { return count };
    for entry in held {
        if *entry >= place {
            if *entry == place {
                return count;
            }
            core::mem::swap(entry, &mut place);
        }
    }
    *last = place;
    count + 1
}

/// The energy of a bucket that is done with.
pub(super) const DONE: f64 = -1.0;

/// Changes the energies of the buckets at `places`.
#[inline(always)]
pub(super) fn mark<W: Word>(energies: &mut [W], places: &[usize], change: impl Fn(W) -> W) {
    for &place in places {
        if let Some(energy) = energies.get_mut(place) {
            *energy = change(*energy);
        }
    }
}

/// The most power that the bins of a bucket with this energy have between them, rounding allowed for.
#[inline]
pub(super) fn bound<W: Word>(layout: &Layout, energy: W) -> W::Scalar {
    energy.scalar() * power_per_energy::<W>(layout)
}

#[inline]
pub(super) fn power_per_energy<W: Word>(layout: &Layout) -> W::Scalar {
    // Fixed point has scaled the energy down as far as the bins.
    if W::IS_FIXED { num(1.0) } else { W::Scalar::whole(layout.columns as isize) * num(1.0 + 1e-4) }
}

impl<'a, W: Word> Sweeper<'a, W> {
    #[inline]
    pub(super) fn new(layout: &'a Layout, fft: &'a Fft<W>, load: Load<'a, W>) -> Self {
        Self { layout, fft, load, passes: 0, opened: 0, first_bin: Zeroable::zeroed(), energy: W::zeroed() }
    }

    #[inline(never)]
    fn column(&mut self, index: usize, buffer: &mut [Value<W>]) -> Result<(), Stop> {
        (self.load)(index, buffer)?;
        column::transform(self.fft, self.layout, buffer);
        if let (1, Some(&first)) = (self.passes, buffer.first()) {
            self.first_bin = self.first_bin + halved::<W>(first, self.layout.row_halvings);
        }
        Ok(())
    }

    /// Makes a pass that opens the strongest buckets that are not yet done with, and gives their bins and
    /// the energies. The first pass also measures those, and chooses by its first column alone.
    #[inline(never)]
    pub(super) fn rows<'r>(
        &mut self,
        rows: &'r mut Rows<'_, W>,
        with_neighbours: bool,
    ) -> Result<(Held<'r, W>, &'r mut [W]), Stop>
    where
        'a: 'r,
    {
        let (layout, Rows { energies, kept, store, buffer }) = (self.layout, rows);
        self.passes += 1;
        if layout.is_whole() {
            self.opened = 1;
            self.column(0, store)?;
            let values = store.get(..layout.order.places()).unwrap_or_default();
            return Ok((Held { layout, part: Part::Whole, values }, &mut []));
        }
        let (is_first, mut slots, mut chosen) = (self.passes == 1, Some(&mut **kept), &[][..]);
        if is_first {
            energies.fill(W::zeroed());
        }
        self.each_column(buffer, &mut |index, column| {
            if is_first {
                add_powers(energies, column, layout.row_halvings);
            }
            if let Some(slots) = slots.take() {
                // The rows are yet to be written.
                let spare = bytemuck::try_cast_slice_mut(store).ok().filter(|_| with_neighbours);
                chosen = choose(energies, layout, slots, spare);
            }
            let element = store.get_mut(place(index, layout.columns) * chosen.len()..).unwrap_or_default();
            for (entry, &place) in element.iter_mut().zip(chosen) {
                let Some(&value) = column.get(place) else { return };
                *entry = value;
            }
        })?;
        if is_first {
            self.energy = energies.iter().fold(W::zeroed(), |total, &energy| total + energy);
        }
        self.opened += chosen.len();
        let values = store.get_mut(..chosen.len() * layout.columns).unwrap_or_default();
        self.fft.transform(
            values,
            layout.columns,
            &Lanes { from: chosen, order: layout.order, spacing: layout.order.len },
            1,
        );
        Ok((Held { layout, part: Part::Rows(chosen), values }, energies))
    }

    /// Makes a pass that sums each bin of a band over the columns.
    #[inline(never)]
    pub(super) fn band(
        &mut self,
        band: &Band,
        buffer: &mut [Value<W>],
        sums: &mut [Value<W>],
    ) -> Result<(), Stop> {
        let (layout, circle) = (self.layout, &self.fft.circle);
        self.passes += 1;
        sums.fill(Zeroable::zeroed());
        self.each_column(buffer, &mut |index, column| {
            let (order, mut rotor, mut place) = (layout.order, Rotor::<W>::new(circle.turn::<W>(index)), 0);
            // Runs of neighbouring bins, each within one turn of the column and of the rotor's range.
            while let Some(rest @ [_, ..]) = sums.get_mut(place..) {
                let bin = band.bin_at(layout, place);
                let first = bin.checked_rem(order.len).unwrap_or(0);
                let count = band.len.saturating_sub(place).min(order.len - first).clamp(1, 16);
                rotor.set(circle.turn::<W>(bin).wrapping_mul(index as u64));
                for (sum, bucket) in rest.iter_mut().zip(first..first + count) {
                    let (from, is_mirrored) = order.place(bucket);
                    let Some(&Pair { re, im }) = column.get(from) else { return };
                    let value = Pair { re, im: if is_mirrored { -im } else { im } };
                    *sum = *sum + halved::<W>(value.times(W::LANE, rotor.next()), layout.row_halvings);
                }
                place += count;
            }
        })
    }

    /// Gives `each` every column, transformed. If `buffer` is empty, the column is short enough for the stack.
    #[inline(never)]
    fn each_column(
        &mut self,
        buffer: &mut [Value<W>],
        each: &mut dyn FnMut(usize, &[Value<W>]),
    ) -> Result<(), Stop> {
        let mut spare = [[0_u64; 2]; SPARE_BYTES / 16];
        let spare = bytemuck::must_cast_slice_mut::<_, Value<W>>(&mut spare)
            .get_mut(..self.layout.order.buffer_len());
        let buffer = spare.filter(|_| buffer.is_empty()).unwrap_or(buffer);
        for index in 0..self.layout.columns {
            self.column(index, buffer)?;
            each(index, buffer);
        }
        Ok(())
    }

    pub(super) fn passes(&self) -> usize {
        self.passes
    }

    pub(super) fn report(&self) -> Report {
        Report {
            device: Device::Cpu,
            evidence: Evidence::Exact,
            samples_read: self.layout.len,
            passes: self.passes,
            buckets: self.layout.energies().max(1),
            buckets_opened: self.opened,
        }
    }
}

#[inline(never)]
fn add_powers<W: Word>(energies: &mut [W], values: &[Value<W>], halvings: u32) {
    // Rounded up, so that an energy is always a bound.
    let add = |energy: &mut W, value: Value<W>| {
        *energy = if W::IS_FIXED {
            *energy - (-W::power(value)).halved(halvings)
        } else {
            energy.plus_power(value)
        };
    };
    let ((fours, rest), mut values) = (energies.as_chunks_mut::<4>(), values.as_chunks::<4>());
    for (energies, values) in fours.iter_mut().zip(values.0) {
        unrolled!(index < 4 => add(&mut energies[index], values[index]));
    }
    values.1 = values.0.get(fours.len()).map_or(values.1, |next| next);
    rest.iter_mut().zip(values.1).for_each(|(energy, &value)| add(energy, value));
}
