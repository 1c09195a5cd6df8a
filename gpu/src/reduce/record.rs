//! The totals that `total.wgsl` writes: which fields they have, and what those mean.

use spectile_core::Complex;
use spectile_core::reduce::tally::{Needs, Tally};

use crate::kernels::Launch;
use crate::kind::Kind;

/// What elements are multiplied by in a second pass, for a total that left its range in the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Down = -1,
    One = 0,
    Up = 1,
}

/// A reduction of one kind of element.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub kind: Kind,
    pub needs: Needs,
    /// Whether extremes are of magnitudes, among which all that is not finite ties.
    pub by_size: bool,
}

/// Reads a record's fields in order. Past its end they are 0, so an empty one measures a record.
struct Fields<'a> {
    words: &'a [u32],
    read: usize,
    is_double: bool,
}

impl Fields<'_> {
    fn word(&mut self) -> u32 {
        self.read += 1;
        self.words.get(self.read - 1).copied().unwrap_or(0)
    }

    /// A number as it is stored, in the high bits.
    fn bits(&mut self) -> u64 {
        let low = if self.is_double { self.word() } else { 0 };
        u64::from(low) | (u64::from(self.word()) << 32)
    }

    fn float(&mut self) -> f64 {
        let bits = self.bits();
        float(self.is_double, bits)
    }

    fn integer(&mut self) -> i128 {
        i128::from(self.word()) | (i128::from(self.word()) << 32) | (i128::from(self.word() as i32) << 64)
    }
}

fn float(is_double: bool, bits: u64) -> f64 {
    if is_double { f64::from_bits(bits) } else { f32::from_bits((bits >> 32) as u32).into() }
}

impl Recipe {
    fn has(&self, needs: Needs) -> bool {
        self.needs.has(needs)
    }

    /// The spread of integers comes from their exact sum and squares.
    fn adds_values(&self) -> bool {
        self.has(Needs::VALUES) || (self.has(Needs::SPREAD) && !self.kind.is_float)
    }

    fn adds_squares(&self) -> bool {
        self.has(Needs::SQUARES.and(Needs::PRODUCTS))
    }

    fn sums(&self) -> usize {
        if self.adds_values() || self.has(Needs::PRODUCTS) {
            self.kind.width
        } else {
            usize::from(self.has(Needs::ABSOLUTE.and(Needs::SQUARES)))
        }
    }

    fn has_modulus(&self) -> bool {
        self.has(Needs::MAGNITUDE) && self.kind.width > 1
    }

    /// Whether floats are computed, which may leave their range.
    fn computes(&self) -> bool {
        self.kind.is_float && (self.sums() > 0 || self.has(Needs::SPREAD) || self.has_modulus())
    }

    fn has_peak(&self) -> bool {
        self.computes() || self.has(Needs::MAGNITUDE)
    }

    /// The places in [`Tally::extremes`] that are wanted.
    fn extremes(&self) -> impl Iterator<Item = usize> {
        (0..2).filter(|&which| self.has([Needs::LEAST, Needs::GREATEST][which]))
    }

    pub fn operands(&self) -> usize {
        1 + usize::from(self.has(Needs::PRODUCTS))
    }

    /// For `f64` it is core's own step. For `f32` it lifts the least number's square into range.
    pub fn factor(&self, scale: Scale) -> f64 {
        2f64.powi(scale as i32 * if self.kind.is_double() { 600 } else { 90 })
    }

    /// Below this, a sum of the values themselves may have lost some that a device took for zero.
    pub fn least_peak(&self) -> f64 {
        if self.kind.is_double() { 1e-270 } else { 1e-27 }
    }

    pub fn constants<'a>(&self, launch: Launch<'a>) -> Launch<'a> {
        let mut launch = launch
            .constant("WIDTH", self.kind.width)
            .constant("ADDS", self.sums() > 0)
            .constant("SUMS", self.sums())
            .constant("VALUES", self.adds_values())
            .constant("ABSOLUTE", self.has(Needs::ABSOLUTE))
            .constant("SQUARES", self.has(Needs::SQUARES))
            .constant("PRODUCTS", self.has(Needs::PRODUCTS))
            .constant("SPREAD", self.has(Needs::SPREAD))
            .constant("MODULUS", self.has_modulus())
            .constant("PEAK", self.has_peak())
            .constant("EXTREMES", self.extremes().count())
            .constant("POSITIONS", self.has(Needs::POSITIONS))
            .constant("SKIPS", self.has(Needs::SKIPPING) && self.kind.is_float)
            .constant("SIZES", self.by_size)
            .with("zero", 0u32);
        for (number, which) in self.extremes().enumerate() {
            launch = launch.constant(("INVERT", number), if which == 0 { u32::MAX } else { 0 });
        }
        launch
    }

    /// The length of a record.
    pub fn words(&self) -> usize {
        let mut fields = Fields { words: &[], read: 0, is_double: self.kind.is_double() };
        self.parse(&mut fields, 0);
        fields.read.next_multiple_of(1 + usize::from(self.kind.is_double()))
    }

    /// The tally of `count` elements at `scale`, with positions that count only those, and the scale that
    /// would put right any doubt about it.
    pub fn read(&self, words: &[u32], count: usize, scale: Scale) -> (Tally, Scale) {
        let (mut tally, peak) =
            self.parse(&mut Fields { words, read: 0, is_double: self.kind.is_double() }, count);
        if !self.computes() {
            return (tally, Scale::One);
        }
        let figures = [tally.added.re, tally.added.im, tally.deviations, tally.excess.re, tally.excess.im];
        let least_squares = count as f64 * if self.kind.is_double() { 1e-270 } else { 1e-30 };
        // Real numbers near a larger one differ by too much to underflow. Complex ones may differ in a small part alone.
        let may_be_faint = peak < 1e-3 || self.kind.width > 1 || self.has(Needs::PRODUCTS);
        let is_faint = (self.adds_squares() && tally.added.l1_norm() < least_squares)
            || (self.has(Needs::SPREAD) && tally.deviations < least_squares);
        let doubt = match peak {
            _ if peak.is_nan() || peak == 0.0 => Scale::One,
            _ if figures.iter().any(|figure| !figure.is_finite()) => Scale::Down,
            _ if peak < self.least_peak() || (may_be_faint && is_faint) => Scale::Up,
            _ => Scale::One,
        };

        // Whatever the device's compiler has assumed of NaN and infinity.
        if peak.is_nan() && self.kind.width == 1 {
            tally.added.re = f64::NAN;
        }
        if !peak.is_finite() {
            (tally.deviations, tally.magnitude) = (f64::NAN, peak);
        }
        let factor = self.factor(scale);
        if self.has_modulus() {
            tally.magnitude /= factor;
        }
        if self.kind.is_double() {
            tally.scale = scale as i8;
        } else {
            tally.added /= if self.adds_squares() { factor * factor } else { factor };
            (tally.pivot, tally.excess) = (tally.pivot / factor, tally.excess / factor);
            tally.deviations /= factor * factor;
        }
        (tally, doubt)
    }

    /// Also gives the greatest magnitude of a part.
    fn parse(&self, fields: &mut Fields<'_>, count: usize) -> (Tally, f64) {
        let (kind, mut tally) = (self.kind, Tally { count, ..Tally::default() });
        if kind.is_float {
            let [mut added, mut pivot, mut excess] = [[0.0; 2]; 3];
            for sum in &mut added[..self.sums()] {
                let [high, low] = [fields.float(), fields.float()];
                *sum = if high.is_finite() { high + low } else { high };
            }
            if self.has(Needs::SPREAD) {
                (0..kind.width)
                    .for_each(|part| [pivot[part], excess[part]] = [fields.float(), fields.float()]);
                tally.deviations = fields.float();
            }
            [tally.added, tally.pivot, tally.excess] =
                [added, pivot, excess].map(|[re, im]| Complex::new(re, im));
        } else if self.sums() > 0 {
            let sum = fields.integer();
            (tally.added_exactly, tally.added) = (sum, (sum as f64).into());
            if self.has(Needs::SPREAD) {
                let count = count.max(1) as i128;
                tally.deviations = (count * fields.integer() - sum * sum) as f64 / count as f64;
                (tally.pivot.re, tally.excess.re) =
                    ((sum / count) as f64, (sum % count) as f64 / count as f64);
            }
        }
        let modulus = self.has_modulus().then(|| fields.float());
        let peak = if self.has_peak() { self.magnitude(fields.bits()) } else { 0.0 };
        tally.magnitude = modulus.unwrap_or(peak);
        for which in self.extremes() {
            let key = fields.bits();
            tally.extremes[which] = Some((self.value(if which == 0 { !key } else { key }), 0));
        }
        for (_, position) in tally.extremes.iter_mut().flatten().filter(|_| self.has(Needs::POSITIONS)) {
            *position = fields.word() as usize;
        }
        tally.skipped = count.saturating_sub(fields.word() as usize);
        if tally.skipped == count {
            tally.extremes = [None; 2];
        }
        (tally, peak)
    }

    fn magnitude(&self, bits: u64) -> f64 {
        if self.kind.is_float { float(self.kind.is_double(), bits) } else { (bits >> 32) as f64 }
    }

    /// Undoes `key_of`.
    fn value(&self, key: u64) -> f64 {
        const SIGN: u64 = 1 << 63;
        match key & SIGN {
            _ if self.by_size => self.magnitude(key),
            _ if !self.kind.is_float => (((key ^ SIGN) as i64) >> 32) as f64,
            0 => self.magnitude(!key | SIGN),
            _ => self.magnitude(key ^ SIGN),
        }
    }
}
