//! The bins that are in memory after a pass.

use super::layout::{Layout, MARGIN, WING};
use super::word::{Value, Word};
use crate::cpu::Pair;

/// Which bins are held.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    /// All of them, as one column.
    Whole,
    /// The buckets at these places in a column, in rising order. Each has a lane.
    Rows(&'a [usize]),
    Band(Band),
}

/// A stretch of the spectrum, with a margin on each side. Further out a long signal has a wing of
/// samples of the comb, for its floor.
#[derive(Clone, Copy)]
pub(super) struct Band {
    /// The first bin that is its own, and the first that it holds, which is negative if it wraps round.
    pub start: usize,
    pub first: isize,
    /// How many bins it holds, wings aside.
    pub len: usize,
}

impl Band {
    pub fn new(layout: &Layout, index: usize) -> Self {
        let start = index * layout.band_bins;
        let (mut first, mut end) = (start as isize - MARGIN as isize, start + layout.band_bins + MARGIN);
        if layout.order.is_real {
            (first, end) = (first.max(0), end.min(layout.padded / 2 + 1));
        }
        Self { start, first, len: (end.wrapping_add_signed(-first)).min(layout.padded) }
    }

    /// The first sample of a wing, which may lie before the first of the comb.
    fn wing(&self, layout: &Layout, is_upper: bool) -> isize {
        let (start, shift) = (self.start as isize, layout.comb.shift);
        if is_upper { (start + layout.band_bins as isize) >> shift } else { (start >> shift) - WING as isize }
    }

    /// The bin at `place`.
    #[inline]
    pub fn bin_at(&self, layout: &Layout, place: usize) -> usize {
        match place.checked_sub(self.len) {
            None => wrapped(self.first + place as isize, layout.padded),
            Some(place) => {
                let sample = self.wing(layout, place >= WING) + (place % WING) as isize;
                layout.comb.bin(wrapped(sample, layout.comb.samples))
            }
        }
    }

    /// The place of a sample of the comb in one of the wings.
    pub fn wing_place(&self, layout: &Layout, sample: usize) -> Option<usize> {
        let within = |is_upper| wrapped(sample as isize - self.wing(layout, is_upper), layout.comb.samples);
        let (lower, upper) = (within(false), within(true));
        (lower.min(upper) < WING).then_some(self.len + if lower < WING { lower } else { WING + upper })
    }
}

/// `index` brought into `0..len`, which it is less than `len` outside.
#[inline]
pub(super) fn wrapped(index: isize, len: usize) -> usize {
    let index = if index < 0 { len.wrapping_add_signed(index) } else { index as usize };
    index.checked_sub(len).unwrap_or(index)
}

pub(super) struct Held<'a, W: Word> {
    pub layout: &'a Layout,
    pub part: Part<'a>,
    pub values: &'a [Value<W>],
}

/// Where a bin is held: twice its place, plus 1 if that holds its mirror image.
#[derive(Clone, Copy)]
struct Spot(usize);

impl Spot {
    const ABSENT: Self = Self(usize::MAX);
}

impl<W: Word> Held<'_, W> {
    /// Any bin within a period of the signal's own. A band has no mirror images.
    #[inline(always)]
    pub fn get(&self, bin: isize) -> Option<Value<W>> {
        let Spot(spot) = self.near_spot(bin).unwrap_or_else(|| self.any_spot(bin));
        self.values
            .get(spot / 2)
            .map(|&Pair { re, im }| Pair { re, im: if spot % 2 == 0 { im } else { -im } })
    }

    /// A bin's power, or less than zero if it is not held.
    #[inline(never)]
    pub fn power(&self, bin: isize) -> W {
        /// Apart, so that the usual case saves no registers.
        #[inline(never)]
        fn any_power<W: Word>(held: &Held<'_, W>, bin: isize) -> W {
            held.power_at(held.any_spot(bin))
        }
        self.near_spot(bin).map_or_else(|| any_power(self, bin), |spot| self.power_at(spot))
    }

    #[inline(always)]
    fn power_at(&self, Spot(spot): Spot) -> W {
        self.values.get(spot / 2).map_or(W::constant(-1.0), |&value| W::power(value))
    }

    /// The quick case: the whole spectrum is held, and the bin is in its first period.
    #[inline(always)]
    fn near_spot(&self, bin: isize) -> Option<Spot> {
        let order = &self.layout.order;
        let (place, is_mirrored) = (matches!(self.part, Part::Whole) && (bin as usize) < order.len)
            .then(|| order.place(bin as usize))?;
        Some(Spot(2 * place + usize::from(is_mirrored)))
    }

    #[inline(never)]
    fn any_spot(&self, bin: isize) -> Spot {
        let Layout { order, columns, padded, .. } = self.layout;
        if let Part::Band(band) = self.part {
            let place = wrapped(bin - band.first, *padded);
            return if place < band.len { Spot(2 * place) } else { Spot::ABSENT };
        }
        let bin = wrapped(bin, *padded);
        let element = bin.checked_div(order.len).unwrap_or(0);
        let (mut place, is_mirrored) = order.place(bin - element * order.len);
        if let Part::Rows(kept) = self.part {
            let Some(lane) = lane_of(kept, place) else { return Spot::ABSENT };
            place = if is_mirrored { columns - 1 - element } else { element } * kept.len() + lane;
        }
        Spot(2 * place + usize::from(is_mirrored))
    }

    /// The bin at `place`, unless that is a wing, or the mirror image of another in its row.
    #[inline(never)]
    pub fn bin_at(&self, place: usize) -> Option<usize> {
        let (order, padded) = (&self.layout.order, self.layout.padded);
        let (place, element) = match self.part {
            Part::Whole => (place, 0),
            Part::Rows(kept) => {
                let element = place.checked_div(kept.len())?;
                (*kept.get(place - element * kept.len())?, element)
            }
            Part::Band(band) => {
                return (place < band.len).then(|| wrapped(band.first + place as isize, padded));
            }
        };
        let bucket = order.frequency(place);
        let bin = bucket + element * order.len;
        if !order.is_real || 2 * bin <= padded {
            return Some(bin);
        }
        (bucket != 0 && 2 * bucket != order.len).then(|| padded - bin)
    }

    /// Calls `each` with the place and the power of every value whose power reaches the threshold,
    /// and takes what it gives as the new one. Gives the sum of all the powers.
    #[inline(never)]
    pub fn scan(&self, mut threshold: W, each: &mut dyn FnMut(usize, W) -> W) -> W {
        let (mut total, mut rest) = (W::zeroed(), self.values);
        loop {
            // If four together fall short, so does each.
            while let [a, b, c, d, later @ ..] = rest
                && let powers = W::power(*d).plus_power(*c).plus_power(*b).plus_power(*a)
                && powers < threshold
            {
                (total, rest) = (total + powers, later);
            }
            for _ in 0..4 {
                let [value, later @ ..] = rest else { return total };
                let power = W::power(*value);
                if power >= threshold {
                    threshold = each(self.values.len() - rest.len(), power);
                }
                (total, rest) = (total + power, later);
            }
        }
    }
}

/// A binary search with less to it than core's.
#[inline(always)]
fn lane_of(kept: &[usize], place: usize) -> Option<usize> {
    let (mut lane, mut count) = (0, kept.len());
    while count > 1 {
        let half = count / 2;
        // SAFETY: the `count` lanes from `lane` on always lie within `kept`.
        if *unsafe { kept.get_unchecked(lane + half) } <= place {
            lane += half;
        }
        count -= half;
    }
    (*kept.get(lane)? == place).then_some(lane)
}
