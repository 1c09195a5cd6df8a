//! Loads a column, windows it, and transforms it.

use core::f64::consts::FRAC_1_SQRT_2;

use bytemuck::Zeroable;

use super::fft::{CLASSES, Fft, Lanes, place, reversed};
use super::input::Strip;
use super::intake::Intake;
use super::layout::Layout;
use super::word::{Circle, Rotor, Value, Word};
use crate::Sample;
use crate::cpu::Pair;
use crate::scalar::num;
use crate::simd::unrolled;
use crate::window::Curve;

/// A packed column starts with real transforms of this many samples.
const FAN: usize = 2 * CLASSES;
/// `cos(π/8)`, `sin(π/8)` and `cos(π/4)`.
const COS: f64 = 0.923_879_532_511_286_7;
const SIN: f64 = 0.382_683_432_365_089_8;
const HALF: f64 = FRAC_1_SQRT_2;

/// What a loader works from.
pub struct Loading<'a, W: Word> {
    pub(super) layout: &'a Layout,
    pub(super) fft: &'a Fft<W>,
    pub(super) intake: Intake<W>,
    /// The circle of the signal's own length, and the window over it.
    pub(super) circle: &'a Circle,
    pub(super) window: Option<&'a Curve<W::Scalar>>,
}

/// Leaves a column's samples in their places for [`transform`].
pub(super) type Loader<S, W> = fn(&Loading<'_, W>, Strip<'_, S>, column: usize, out: &mut [Value<W>]);

impl<W: Word> Loading<'_, W> {
    /// The angle of a sample under the window, which is sampled at the middles of its steps.
    #[inline(always)]
    fn turn(&self, index: usize) -> u64 {
        self.circle.turn::<W>(index).wrapping_add(self.circle.turn::<W>(1) / 2)
    }
}

/// The loader for a packed column under twice the Hann window, whose length is a power of two and has no
/// padding. Samples half the signal apart have opposite cosines, so the window rides on the first butterflies.
pub(super) fn load_plain_hann<S: Sample, W: Word>(
    loading: &Loading<'_, W>,
    strip: Strip<'_, S>,
    column: usize,
    out: &mut [Value<W>],
) {
    let (intake, columns, len) = (loading.intake, loading.layout.columns, strip.len() / FAN);
    let Some(elements) = out.as_chunks_mut().0.get_mut(..len).filter(|_| len.is_power_of_two() && len > 1)
    else {
        return;
    };
    let (mut first, [down, next, opposite]) =
        (strip.address(0), [strip.offset(1), strip.offset(len), strip.offset(CLASSES * len)]);
    let mut rotor = Rotor::<W>::with_step(loading.fft.column_step, loading.circle.turn::<W>(columns));
    for row in 0..len {
        if row % 16 == 0 {
            rotor.set(loading.turn(row * columns + column));
        }
        let (Pair { re: c, im: s }, [cos, sin, half]) =
            (rotor.next(), [W::constant(COS), W::constant(SIN), W::constant(HALF)]);
        let cosines = [
            c,
            s * sin + c * cos,
            (s + c) * half,
            s * cos + c * sin,
            s,
            s * cos - c * sin,
            (s - c) * half,
            s * sin - c * cos,
        ];
        let (mut sums, mut differences, mut sample) = (cosines, cosines, first);
        first = opaque(first.wrapping_offset(down));
        unrolled!(index < CLASSES => {
            sample = opaque(sample.wrapping_offset(if index > 0 { next } else { 0 }));
            // SAFETY: these are samples `row + index·len` and `CLASSES·len` past it, of `FAN·len` or more.
            let (sum, difference) = unsafe { intake.sum_and_difference(sample.read(), sample.offset(opposite).read()) };
            (sums[index], differences[index]) = (sum - difference * cosines[index], difference - sum * cosines[index]);
        });
        let place = reversed(row, len);
        // SAFETY: the first place is below `len`, and so is the second, which is even as `len` is.
        unsafe { start_packed(sums, differences, row, [place, (2 * place) & (len - 1)], elements) };
    }
}

/// Hides how an address was made. Otherwise the compiler works out all 16 offsets first, and with few
/// registers it then fetches each from the stack.
#[inline(always)]
#[allow(unused_mut, reason = "only for chips with few registers")]
fn opaque<S>(mut address: *const S) -> *const S {
    #[cfg(target_arch = "arm")]
    // SAFETY: it is only a comment.
    #[allow(clippy::pointers_in_nomem_asm_block)]
    unsafe {
        core::arch::asm!("/* {} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags));
    }
    address
}

/// The loader for any other column.
pub(super) fn load_any<S: Sample, W: Word>(
    loading: &Loading<'_, W>,
    strip: Strip<'_, S>,
    column: usize,
    out: &mut [Value<W>],
) {
    let Layout { order, columns, .. } = *loading.layout;
    let (fan, len) = if order.len.is_multiple_of(FAN) { (FAN, order.len / FAN) } else { (1, order.len) };
    let mut rotor = Rotor::<W>::new(loading.circle.turn::<W>(len * columns));
    let one_cosine = loading
        .window
        .and_then(Curve::one_cosine)
        .map(|[constant, share]| [as_factor::<W>(constant), as_factor::<W>(share)]);
    for row in 0..len {
        let mut values = [Value::<W>::zeroed(); FAN];
        if loading.window.is_some() {
            rotor.set(loading.turn(row * columns + column));
        }
        for (value, index) in values.iter_mut().zip(0..fan) {
            let index = row + index * len;
            let Some(sample) = strip.get(index) else { break };
            value.re = loading.intake.word(sample, 0);
            if S::COMPLEX {
                value.im = loading.intake.word(sample, 1);
            }
            if let Some(curve) = loading.window {
                let cosine = -rotor.next().re;
                let weight = match one_cosine {
                    Some([constant, share]) => cosine * share + constant,
                    None => as_factor::<W>(curve.weight(
                        index * columns + column,
                        cosine.scalar() * num(if W::IS_FIXED { 4.0 } else { 1.0 }),
                    )),
                };
                value.re = value.re.times_finely(weight, if order.is_packed { 4 } else { 1 });
                if S::COMPLEX {
                    value.im = value.im.times_finely(weight, 1);
                }
            }
        }
        if !S::COMPLEX && order.is_packed {
            let (mut sums, mut differences) = ([W::zeroed(); CLASSES], [W::zeroed(); CLASSES]);
            unrolled!(index < CLASSES => {
                let (first, second) = (values[index].re, values[index + CLASSES].re);
                (sums[index], differences[index]) = (first + second, first - second);
            });
            let (elements, places) = (out.as_chunks_mut().0, [place(row, len), place(row / 2, len)]);
            if places[0].max(places[1] + 1) < elements.len() {
                // SAFETY: that was the check.
                unsafe { start_packed(sums, differences, row, places, elements) };
            }
        } else {
            for (&value, index) in values.iter().zip(0..fan) {
                if let Some(entry) = out.get_mut(place(row + index * len, order.len)) {
                    *entry = value;
                }
            }
        }
    }
}

/// A scalar as a factor. As one, a fixed-point word stands for four times its scalar.
#[inline(always)]
fn as_factor<W: Word>(value: W::Scalar) -> W {
    if W::IS_FIXED { W::from_scalar(value * num(0.25)) + W::constant(0.0) } else { W::from_scalar(value) }
}

/// Ends the real transform of the 16 samples from `row` on, given the sums and differences of its halves.
/// Classes 1 to 7 get one value each. Classes 0 and 8 are the transform of a real signal of `2·len` sums,
/// which goes in pairs into the lane of class 0.
///
/// # Safety
/// The places, which are those of `row` and of `row/2`, lie within `elements`, and the second is not the last.
#[inline(always)]
unsafe fn start_packed<W: Word>(
    s: [W; CLASSES],
    d: [W; CLASSES],
    row: usize,
    [place, pair_place]: [usize; 2],
    elements: &mut [[Value<W>; CLASSES]],
) {
    let [cos, sin, half] = [W::constant(COS), W::constant(SIN), W::constant(HALF)];
    // SAFETY: the caller's promise.
    let [_, x1, x2, x3, x4, x5, x6, x7] = unsafe { elements.get_unchecked_mut(place) };
    let (a0, a1, a2, a3) = (s[0] + s[4], s[1] + s[5], s[2] + s[6], s[3] + s[7]);
    let (b0, b1, b2, b3) = (s[0] - s[4], s[5] - s[1], s[6] - s[2], s[7] - s[3]);
    let (across, along) = ((b3 - b1) * half, (b1 + b3) * half);
    *x2 = Pair { re: b0 + across, im: along + b2 };
    *x4 = Pair { re: a0 - a2, im: a3 - a1 };
    *x6 = Pair { re: b0 - across, im: along - b2 };

    let (p1, p2, p3) = (d[1] - d[7], (d[2] - d[6]) * half, d[3] - d[5]);
    let (q1, q2, q3) = (d[1] + d[7], (d[2] + d[6]) * W::constant(-HALF), d[3] + d[5]);
    let (even, odd) = ((d[0] + p2, q2 - d[4]), (p1 * cos + p3 * sin, q1 * sin + q3 * cos));
    *x1 = Pair { re: even.0 + odd.0, im: even.1 - odd.1 };
    *x7 = Pair { re: even.0 - odd.0, im: -even.1 - odd.1 };
    let (even, odd) = ((d[0] - p2, q2 + d[4]), (p1 * sin - p3 * cos, q3 * sin - q1 * cos));
    *x3 = Pair { re: even.0 + odd.0, im: odd.1 + even.1 };
    *x5 = Pair { re: even.0 - odd.0, im: odd.1 - even.1 };

    let words: &mut [W] = bytemuck::must_cast_slice_mut(elements);
    let first = FAN * pair_place + row % 2;
    // SAFETY: the caller's promise.
    unsafe { (*words.get_unchecked_mut(first), *words.get_unchecked_mut(first + FAN)) = (a0 + a2, a1 + a3) };
}

/// Transforms a column that has been loaded.
pub(super) fn transform<W: Word>(fft: &Fft<W>, layout: &Layout, column: &mut [Value<W>]) {
    let Layout { order, columns, .. } = *layout;
    let (from, spacing): (&[usize], _) = if order.is_packed { (&[], FAN) } else { (&[0], 1) };
    fft.transform(column, order.transform_len(), &Lanes { from, order, spacing }, columns);
    if order.is_packed {
        unpair(fft, columns, column);
    }
}

/// Turns the lane of class 0 from the transform of pairs of sums into that of the sums.
fn unpair<W: Word>(fft: &Fft<W>, columns: usize, column: &mut [Value<W>]) {
    let (elements, [last]) = column.as_chunks_mut::<CLASSES>() else { return };
    let [[first, ..], elements @ ..] = elements else { return };
    let zero = W::zeroed();
    (*first, *last) =
        (Pair { re: first.re + first.im, im: zero }, Pair { re: first.re - first.im, im: zero });
    let mut rotor = Rotor::<W>::with_step(fft.class_step, fft.circle.turn::<W>(CLASSES * columns));
    let (mut rest, mut low) = (elements, 0);
    rotor.next();
    while let [[lower, ..], inner @ .., [upper, ..]] = rest {
        (rest, low) = (inner, low + 1);
        if low % 16 == 0 {
            rotor.set(fft.circle.turn::<W>(low * CLASSES * columns));
        }
        let (even, odd) = lower.untangle(W::LANE, *upper);
        let odd = odd.times(W::LANE, rotor.next());
        (*lower, *upper) = (even + odd, Pair { re: even.re - odd.re, im: odd.im - even.im });
    }
    if let [[middle, ..]] = rest {
        middle.im = -middle.im;
    }
}
