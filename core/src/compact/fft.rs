//! Several transforms side by side, in place, by decimation in time.
//!
//! Element `e` of lane `l` lies at `e·width + l`. Inputs go in at their [`place`], and outputs come in order.
//! Each lane's frequencies are shifted by a fraction of a bin, which takes the place of the twiddles
//! between this transform and the one before it.

use core::marker::PhantomData;

use bytemuck::Zeroable;

use super::order::Order;
use super::word::{Circle, Rotor, Value, Word, factor, halved};
use crate::cpu::{Pair, dft};
use crate::scalar::constant;
use crate::simd::unrolled;

/// The lanes of a transform, and the shift of each in steps of `1/spacing` of a bin.
#[derive(Clone, Copy)]
pub(super) struct Lanes<'a> {
    /// The places in a column that they came from, whose frequencies are their shifts.
    /// If there are none, they are the classes of a packed column, shifted by 0 to 7.
    pub from: &'a [usize],
    pub order: Order,
    pub spacing: usize,
}

/// How many of the 16 classes of its frequencies a packed column holds.
pub(super) const CLASSES: usize = 8;

/// Joins transforms of `span` elements. A frequency of one step turns by `steps` of the circle between them.
type Stage<W> = fn(data: &mut [Value<W>], lanes: &Lanes<'_>, span: usize, circle: &Circle, steps: usize);

type TabledStage<W> = fn(&mut [Value<W>]);

const RADICES: [usize; 5] = [4, 2, 7, 5, 3];

/// For each element and class of one stage of four, the twiddles of its last three legs.
pub type Table<W> = [[Value<W>; 3]];

/// The stages and tables that a plan needs. No other is referred to, so no other is linked.
#[derive(Clone, Copy)]
pub(super) struct Fft<W: Word> {
    pub circle: Circle,
    /// The roots of one step down a column, and of eight.
    pub column_step: Value<W>,
    pub class_step: Value<W>,
    stages: [Option<Stage<W>>; 5],
    /// For the first stages of a packed column.
    tabled: [Option<TabledStage<W>>; 3],
}

impl<W: Word> Fft<W> {
    /// For a signal of `padded` samples, the transforms within its columns, and those of its rows.
    pub const fn new(padded: usize, order: &Order, row_len: usize) -> Self {
        let second =
            if order.transform_len() < 64 { tabled_stage::<W, 1, false> } else { tabled_stage::<W, 1, true> };
        let mut tabled: [Option<TabledStage<W>>; 3] =
            [Some(tabled_stage::<W, 0, true>), Some(second), Some(tabled_stage::<W, 2, false>)];
        let (mut rest, mut index) = (order.transform_len(), 0);
        while index < tabled.len() {
            if order.is_packed && rest.is_multiple_of(4) {
                rest /= 4
            } else {
                tabled[index] = None
            }
            index += 1;
        }
        let mut stages: [Option<Stage<W>>; 5] = [
            Some(stage::<W, 4>),
            Some(stage::<W, 2>),
            Some(stage::<W, 7>),
            Some(stage::<W, 5>),
            Some(stage::<W, 3>),
        ];
        index = 0;
        while index < RADICES.len() {
            if !(has_stage(RADICES[index], rest) || has_stage(RADICES[index], row_len)) {
                stages[index] = None;
            }
            index += 1;
        }
        let (column_step, class_step) = (root::<W>(1, order.len), root::<W>(CLASSES, order.len));
        Self { circle: Circle::new(padded), column_step, class_step, stages, tabled }
    }

    /// Transforms lanes of `len` elements. A frequency of one step turns by `steps` of the circle with each.
    pub fn transform(&self, data: &mut [Value<W>], len: usize, lanes: &Lanes<'_>, steps: usize) {
        let (mut span, mut rest) = (1, len);
        if lanes.from.is_empty() {
            for stage in self.tabled.iter().flatten() {
                stage(data);
                (span, rest) = (4 * span, rest / 4);
            }
        }
        for (&radix, stage) in RADICES.iter().zip(&self.stages) {
            while let Some(stage) = stage
                && let Some(fewer) = rest.checked_div(radix).filter(|fewer| fewer * radix == rest)
            {
                stage(data, lanes, span, &self.circle, steps * fewer);
                (span, rest) = (span * radix, fewer);
            }
        }
    }
}

/// `e^(−2πi·steps/len)`, at compile time too.
const fn root<W: Word>(steps: usize, len: usize) -> Value<W> {
    let root = constant::cis_pi(-2.0 * steps as f64 / len as f64);
    Pair { re: factor(root.re), im: factor(root.im) }
}

/// The table for a stage whose legs are `LEG` values apart.
pub(super) const fn table<W: Word, const LEG: usize>() -> [[Value<W>; 3]; LEG] {
    let (mut table, mut entry) = ([[Pair { re: factor(0.0), im: factor(0.0) }; 3]; LEG], 0);
    while entry < 3 * LEG {
        let (place, power) = (entry / 3, entry % 3 + 1);
        let frequency = 2 * place - place % CLASSES;
        table[place][power - 1] = root::<W>(frequency * power, 8 * LEG);
        entry += 1;
    }
    table
}

/// Whether a length has a stage of this radix. Twos go in pairs while they can.
const fn has_stage(radix: usize, len: usize) -> bool {
    if radix == 2 { len.trailing_zeros() % 2 == 1 } else { len.is_multiple_of(radix) }
}

/// By how many bits fixed point has scaled a transform of `len` elements down.
#[inline(always)]
pub(super) const fn halvings(len: usize) -> u32 {
    usize::BITS - len.wrapping_sub(1).leading_zeros()
}

/// Where input `index` of a transform of `len` elements goes: its digits in reverse.
#[inline(always)]
pub(super) fn place(index: usize, len: usize) -> usize {
    if len.is_power_of_two() { reversed(index, len) } else { mixed_place(index, len) }
}

#[inline(always)]
pub(super) fn reversed(index: usize, len: usize) -> usize {
    (index.reverse_bits() >> 1) >> (len.leading_zeros() % usize::BITS)
}

#[inline(never)]
fn mixed_place(mut index: usize, mut len: usize) -> usize {
    let (mut place, mut radix) = (0, 3);
    while radix <= 7 {
        if len.is_multiple_of(radix) {
            len /= radix;
            (place, index) = (place + index % radix * len, index / radix);
        } else {
            radix += 2;
        }
    }
    place + reversed(index, len)
}

/// One of the first stages of a packed column. Its legs are a constant apart, which spares the addresses.
fn tabled_stage<W: Word, const STAGE: usize, const HAS_GROUPS: bool>(data: &mut [Value<W>]) {
    let table = W::TABLES[STAGE];
    if HAS_GROUPS {
        // Each twiddle is fetched once, for all the groups.
        let Some(groups) = Groups::<W, 4>::new(data, table.len()) else { return };
        for (place, &[first, second, third]) in table.iter().enumerate() {
            // SAFETY: a leg is as long as the table.
            unsafe { groups.run(place, [first, first, second, third], 2) };
        }
        return;
    }
    for group in data.chunks_exact_mut(4 * table.len()) {
        let mut first = group.as_mut_ptr();
        for &[root, square, cube] in table {
            // SAFETY: it is less than a leg into the group.
            unsafe { butterfly::<W, _>(first, table.len(), &[root, root, square, cube], 2) };
            first = first.wrapping_add(1);
        }
    }
}

fn stage<W: Word, const RADIX: usize>(
    data: &mut [Value<W>],
    lanes: &Lanes<'_>,
    span: usize,
    circle: &Circle,
    steps: usize,
) {
    let width = if lanes.from.is_empty() { CLASSES } else { lanes.from.len() };
    let Some(groups) = span.checked_mul(width).and_then(|leg| Groups::<W, RADIX>::new(data, leg)) else {
        return;
    };
    let shift =
        if RADIX.is_power_of_two() { halvings(RADIX) } else { halvings(RADIX * span) - halvings(span) };
    let mut rotor = Rotor::<W>::new(circle.turn::<W>(steps * lanes.spacing));
    for lane in 0..width {
        let first = lanes.from.get(lane).map_or(lane, |&place| lanes.order.frequency(place));
        for element in 0..span {
            if element % 8 == 0 {
                rotor.set(circle.turn::<W>(steps * (element * lanes.spacing + first)));
            }
            let turn = rotor.turn();
            let mut roots = <[Value<W>; RADIX]>::zeroed();
            roots[1] = rotor.next();
            unrolled!(power < RADIX => if power > 1 {
                roots[power] = match W::IS_FIXED {
                    true => W::root(turn.wrapping_mul(power as u64)),
                    false => roots[power / 2].times(W::LANE, roots[power - power / 2]),
                };
            });
            // SAFETY: a leg has `span` elements of `width` lanes.
            unsafe { groups.run(element * width + lane, roots, shift) };
        }
    }
}

/// Data as whole groups of `RADIX` legs.
struct Groups<'a, W: Word, const RADIX: usize> {
    first: *mut Value<W>,
    end: *mut Value<W>,
    leg: usize,
    borrow: PhantomData<&'a mut [Value<W>]>,
}

impl<'a, W: Word, const RADIX: usize> Groups<'a, W, RADIX> {
    #[inline(always)]
    fn new(data: &'a mut [Value<W>], leg: usize) -> Option<Self> {
        let len = data.len() - data.len().checked_rem(leg.checked_mul(RADIX)?)?;
        let first = data.as_mut_ptr();
        (len > 0).then_some(Self { first, end: first.wrapping_add(len), leg, borrow: PhantomData })
    }

    /// Runs the butterfly at one place in each group.
    ///
    /// # Safety
    /// The place lies within a leg.
    #[inline(always)]
    unsafe fn run(&self, place: usize, roots: [Value<W>; RADIX], halvings: u32) {
        let mut first = self.first.wrapping_add(place);
        loop {
            // SAFETY: `first` is less than a leg into a whole group.
            unsafe { butterfly::<W, _>(first, self.leg, &roots, halvings) };
            first = first.wrapping_add(RADIX * self.leg);
            if first >= self.end {
                break;
            }
        }
    }
}

/// # Safety
/// `RADIX` values, a `leg` apart from `first` on, are valid and are the caller's alone.
#[inline(always)]
unsafe fn butterfly<W: Word, const RADIX: usize>(
    first: *mut Value<W>,
    leg: usize,
    roots: &[Value<W>; RADIX],
    halvings: u32,
) {
    let mut values = *roots;
    unrolled!(index < RADIX => {
        // Inputs were placed by reversing bits, so a stage of four has its middle legs swapped.
        let from = if RADIX == 4 && matches!(index, 1 | 2) { 3 - index } else { index };
        // SAFETY: the caller's promise.
        let value = unsafe { first.add(from * leg).read() };
        values[index] = halved::<W>(if index == 0 { value } else { value.times(W::LANE, roots[index]) }, halvings);
    });
    dft(W::LANE, &mut values);
    unrolled!(index < RADIX => {
        // SAFETY: the caller's promise.
        unsafe { first.add(index * leg).write(values[index]) };
    });
}
