//! Reads a lone, steady tone under the Hann window from three bins, by a formula.
//! The bins beside them must show that it hides no other, and that it stands well over the noise.

use num_complex::Complex;

use super::held::{Held, Part, wrapped};
use super::skim::{CLOSE, EDGE};
use super::sweep::bound;
use super::word::Word;
use crate::peaks::Sinusoid;
use crate::peaks::floor::{self, Level, SEGMENT};
use crate::peaks::judge::NOISE_ERROR;
use crate::peaks::lines::{Line, Lines, NARROW, STEADY};
use crate::peaks::standards::Standards;
use crate::scalar::{Scalar, num};

/// A lone tone has this many times the power of the noise on both sides. It is well over the rules' own
/// ratio, since the floor here rests on few bins.
const CLEAR: f64 = 50.0;
/// Leakage below this share of a tone keeps it within 0.001 bin and 0.1%.
const HARMLESS: f64 = 7e-4;
/// How many bins the floor on one side is taken from.
const FLOOR_BINS: usize = 9;
/// The rows that are kept crowd round the lines, so their bins this near to one would measure its skirt.
const SKIRT: isize = 16;

pub(super) struct Examiner<'a, W: Word> {
    held: &'a Held<'a, W>,
    energies: &'a [W],
    /// Less power than this may be rounding of some kind.
    faintest: W::Scalar,
    /// Power that would probably change the result.
    target: W::Scalar,
    /// The most power that the skirts of the lone lines may hide.
    pub hidden: W::Scalar,
    /// Where the floor was last measured, and its mean power below and above there.
    floor: (isize, [W::Scalar; 2]),
}

impl<'a, F: Scalar, W: Word<Scalar = F>> Examiner<'a, W> {
    #[inline(always)]
    pub fn new(
        held: &'a Held<'a, W>,
        energies: &'a [W],
        standards: &Standards<'_, F>,
        target: F,
        hidden: F,
    ) -> Self {
        let faintest = (standards.rounding + standards.step_power) * num(4.0);
        Self { held, energies, faintest, target, hidden, floor: (isize::MIN / 2, [target; 2]) }
    }

    /// The lone tone whose top is at `bin`, if it is one. If it `is_crowded`, others may be near.
    #[inline(always)]
    pub fn lone_line(&mut self, lines: &Lines<'_, F>, bin: isize, is_crowded: bool) -> Option<Line<F>> {
        let lobe = lines.lobe;
        if !lobe.is_plain_hann || (lobe.real && 2 * (bin + EDGE) > lobe.period) {
            return None;
        }
        let (middle, turn) = (self.value(bin), lobe.pitch_turn);
        let (below, above) = (self.value(bin - 1) * turn.conj(), self.value(bin + 1) * turn);
        let (sum, difference) = (below + above + middle + middle, above - below);
        let offset = (difference.re * sum.re + difference.im * sum.im) / sum.norm_sqr() * num(2.0);
        // What the tone puts in the middle bin. Noise leaves least in the sum that it does not explain.
        let top = sum.scale(num::<F>(1.0 / 3.0) - offset * offset * num(1.0 / 12.0));
        let (power, error) = (top.norm_sqr(), (middle - top).norm_sqr());
        let astray = difference - sum.scale(offset * num(0.5));

        if !matches!(self.held.part, Part::Whole) || (bin - self.floor.0).abs() > SEGMENT as isize {
            let limit = W::from_scalar(power * num(0.1));
            self.floor = (bin, self.floor_beside(bin, limit)?);
        }
        let [before, after] = self.floor.1;
        let (noise, harmless) = ((before + after) * num(0.5), power * num(HARMLESS * HARMLESS));
        if power < (before.max(after) * num(CLEAR)).max(self.faintest)
            || error + astray.norm_sqr() * num(0.1) > (noise * num(1.5)).max(harmless)
        {
            return None;
        }
        let harmless = harmless.max(error * num(0.3) + noise * num(0.004));
        for line in lines.all() {
            let envelope = lobe.envelope(F::whole(lobe.short_way(line.bin - bin)));
            if (line.size * envelope).squared() > harmless {
                return None;
            }
        }

        let allowed = self.target.min((noise * num(NOISE_ERROR)).max(power * num(0.05 * 0.05)));
        let (reach, mut pull, mut heard) = (if is_crowded { CLOSE } else { 2 }, F::zero(), 0);
        for (step, turn) in [(-1, turn), (1, turn.conj())] {
            let (mut expected, mut past) = (top, if step < 0 { -offset } else { offset });
            for bins in 1.. {
                // A line whose top would be under the last bin is no maximum, and so was not listed.
                let mut hidden = expected.norm_sqr() * num(2.0);
                if bins > reach && hidden < self.target {
                    self.hidden = self.hidden.max(hidden);
                    break;
                }
                // Outwards from the top, each bin of Hann's lobe is a simple multiple of the last.
                expected = (expected * turn).scale((F::one() + past) / (num::<F>(2.0) - past));
                past -= F::one();
                if bins == 1 {
                    continue;
                }
                let Some(value) = self.held.get(bin + step * bins) else {
                    hidden = hidden.min(self.bound_at(bin + step * bins));
                    self.hidden = self.hidden.max(hidden);
                    break;
                };
                let rest = W::complex(value) - expected;
                if bins == 2 {
                    let along = (rest * (turn * turn * top).conj()).re;
                    pull += (if step < 0 { along } else { -along }) * num(0.32);
                    heard += 1;
                }
                let rest = rest.norm_sqr();
                if rest > allowed {
                    return None;
                }
                self.hidden = self.hidden.max(rest);
            }
        }
        // Noise in neighbouring bins goes together, so what the fit leaves tells of its own error.
        // These weights, by least squares, bring that from 2.2 to 1.5 times the Cramér–Rao bound.
        let mut offset = offset;
        if heard == 2 && error > power * num(4.0 * HARMLESS * HARMLESS) {
            offset += (pull - offset * ((middle - top) * top.conj()).re * num(4.1)) / power;
        }
        let value = (sum * lobe.turn_to_centre(bin)).scale(gain_of_sum(offset));
        let mut line = Line::new(&Sinusoid { bin, offset, value }, STEADY | NARROW, lobe.radius);
        (line.error, line.noise) = (error * num(8.0), noise);
        Some(line)
    }

    #[inline(never)]
    fn value(&self, bin: isize) -> Complex<F> {
        self.held.get(bin).map_or(Complex::new(F::zero(), F::zero()), W::complex)
    }

    /// The most power that a bin that is not held can have.
    #[inline(always)]
    fn bound_at(&self, bin: isize) -> F {
        let order = &self.held.layout.order;
        match (bin as usize)
            .checked_rem(order.len)
            .and_then(|bucket| self.energies.get(order.place(bucket).0))
        {
            Some(&energy) if energy >= W::zeroed() => bound(self.held.layout, energy),
            _ => num(f64::INFINITY),
        }
    }

    /// The mean noise power below a line and above it, from the nearest bins that are below `limit`.
    #[inline(never)]
    fn floor_beside(&self, bin: isize, limit: W) -> Option<[F; 2]> {
        let (held, order) = (self.held, self.held.layout.order);
        let mut sides = [const { heapless::Vec::<Level, FLOOR_BINS>::new() }; 2];
        let mut take = |side: usize, power: W| {
            if power < limit {
                let _ = sides[side].push(floor::level(power.scalar()));
            }
        };
        let len = order.len as isize;
        if let Part::Rows(kept) = held.part {
            let element = (bin as usize).checked_div(order.len)? as isize;
            let bucket = bin - element * len;
            for index in 0..FLOOR_BINS {
                let lane = index * kept.len() / FLOOR_BINS;
                // The row's first bin above the line, and how far off that is. The one before it lies below.
                let first_above = |shift: isize| {
                    if shift > bucket {
                        (shift - bucket, element)
                    } else {
                        (shift + len - bucket, element + 1)
                    }
                };
                let shift = order.frequency(*kept.get(lane)?) as isize;
                let (direct, mirrored) = (first_above(shift), first_above(len - shift));
                // Each is how far off a bin is, its element, and the step to the next one out.
                // The elements of the mirror image run backwards.
                let (below, above) = match order.is_real {
                    false => ((len - direct.0, direct.1 - 1, -1), (direct.0, direct.1, 1)),
                    true if direct.0 < mirrored.0 => {
                        ((len - mirrored.0, -mirrored.1, 1), (direct.0, direct.1, 1))
                    }
                    true => ((len - direct.0, direct.1 - 1, -1), (mirrored.0, -1 - mirrored.1, -1)),
                };
                let power = |(distance, element, step): (isize, isize, isize)| {
                    let element = if distance < SKIRT { element + step } else { element };
                    held.values
                        .get(wrapped(element, held.layout.columns) * kept.len() + lane)
                        .map(|&value| W::power(value))
                };
                take(0, power(below)?);
                take(1, power(above)?);
            }
        } else {
            for distance in (0..FLOOR_BINS as isize).map(|index| 4 + index * (len / 32).clamp(1, 7)) {
                take(0, held.power(bin - distance));
                take(1, held.power(bin + distance));
            }
        }
        let [below, above] = &mut sides;
        let mean = |levels: &mut [Level]| floor::mean_for(floor::median(levels));
        // Rows sample further afield, so more of their bins must agree, or a hump of noise could pass.
        let least = FLOOR_BINS / 2 + if matches!(held.part, Part::Whole) { 1 } else { 2 };
        (below.len().min(above.len()) >= least).then(|| [mean(below), mean(above)])
    }
}

/// A tone's height over the sum of its three bins, the middle one taken twice: `(4 − x²)(1 − x²)/(12·sinc x)`.
/// This is good to 1e-5 within three quarters of a bin.
#[inline(always)]
fn gain_of_sum<F: Scalar>(offset: F) -> F {
    let square = offset * offset;
    num::<F>(1.0 / 3.0)
        + square * (num::<F>(0.131666) + square * (num::<F>(0.029054) + square * num(0.005702)))
}
