//! Where a list of bins ends, when the user does not know how many there are.

use crate::{Bin, Bins, Complex, Error, Real};

/// The rules that may end a list before its greatest length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cut {
    pub at_floor: bool,
    pub least: f64,
    pub share: Option<f64>,
}

// A plan refuses NaN.
impl Eq for Cut {}

impl Bins {
    /// Keeps to the bins that stand over the noise: by `ln n + 7` times the mean power of the bins that
    /// are left, which white noise reaches in about one signal in a thousand. Where other tones swell that
    /// mean, the median bin gives the noise.
    pub const fn above_floor(self) -> Self {
        Self { cut: Cut { at_floor: true, ..self.cut }, ..self }
    }

    /// Keeps to the bins of at least this magnitude. That spares the search for weaker ones.
    pub const fn above(self, magnitude: f64) -> Self {
        Self { cut: Cut { least: magnitude, ..self.cut }, ..self }
    }

    /// Keeps to the fewest bins that hold this share of the signal's energy, which is above 0 and at most 1.
    pub const fn share(self, share: f64) -> Self {
        Self { cut: Cut { share: Some(share), ..self.cut }, ..self }
    }

    /// The same job for samples that read `unit` for a value of 1.
    #[doc(hidden)]
    pub const fn for_recording(self, unit: f64) -> Self {
        self.above(self.cut.least * unit)
    }
}

impl From<usize> for Bins {
    fn from(k: usize) -> Self {
        Self::top(k)
    }
}

/// How many bins of a whole spectrum the one at `index` stands for: a real signal's have mirror images.
pub(crate) fn copies(index: usize, len: usize, complex: bool) -> f64 {
    if complex || index == 0 || 2 * index == len { 1.0 } else { 2.0 }
}

pub(crate) fn power<T: Real>(value: Complex<T>) -> f64 {
    value.re.wide() * value.re.wide() + value.im.wide() * value.im.wide()
}

impl Cut {
    pub const NONE: Self = Self { at_floor: false, least: 0.0, share: None };

    pub const fn check(&self) -> Result<(), Error> {
        match self.share {
            Some(share) if !(share > 0.0 && share <= 1.0) => {
                Err(Error::BadSetting { name: "share of the energy", expected: "above 0 and at most 1" })
            }
            _ if self.least >= 0.0 => Ok(()),
            _ => Err(Error::BadSetting { name: "least magnitude", expected: "zero or more" }),
        }
    }

    pub const fn needs_energy(&self) -> bool {
        self.at_floor || self.share.is_some()
    }

    /// How many to keep of `list`, the largest bins in order, of a signal of `len` samples that was
    /// multiplied by `scale`. `energy` is the summed power of all `len` bins, if [`Cut::needs_energy`].
    /// With the `median` power of a bin, no bin's fate depends on the length of the list.
    pub fn apply<T: Real>(
        &self,
        list: &[Bin<T>],
        scale: f64,
        energy: f64,
        median: Option<f64>,
        len: usize,
        complex: bool,
    ) -> usize {
        if *self == Self::NONE {
            return list.len();
        }
        let least = self.least * scale;
        let rounding = if self.needs_energy() { energy * (T::ROUNDING * T::ROUNDING) } else { -1.0 };
        let mut count = list
            .iter()
            .map(|bin| power(bin.value))
            .take_while(|&power| power >= least * least && power > rounding)
            .count();
        let parts = list.iter().map(|bin| (power(bin.value), copies(bin.index, len, complex)));
        if let Some(reaching) = self.reaching(parts.clone().map(|(power, copies)| power * copies), energy) {
            count = count.min(reaching);
        }
        if self.at_floor {
            let bins = if complex { len } else { len / 2 + 1 };
            let depth = list.len().min(bins.div_ceil(2));
            // The mean is no guide in a crowd of tones, or when less is left than the energy's own error.
            // Then a bin of known rank is: noise has it at ln(bins/rank) times its mean.
            let last = list.get(depth.wrapping_sub(1)).map_or(0.0, |bin| power(bin.value));
            let (guide, rarity) = median.map_or((last, bins as f64 / depth as f64), |median| (median, 2.0));
            let by_rank = 1.5 * guide / libm::log(rarity);
            let (ratio, mut left, mut others, mut standing) =
                (libm::log(len as f64) + 7.0, energy, len as f64, 0);
            for (place, (power, copies)) in parts.take(depth).enumerate() {
                (left, others) = (left - power * copies, others - copies);
                if power * others >= ratio * left || power >= ratio * by_rank {
                    standing = place + 1;
                } else if median.is_some() {
                    break;
                }
            }
            count = count.min(standing);
        }
        count
    }

    /// How many of `parts` it takes to hold the share of `energy`, if there is a share and they reach it.
    pub fn reaching(&self, mut parts: impl Iterator<Item = f64>, energy: f64) -> Option<usize> {
        let mut wanting = self.share? * energy;
        let place = parts.position(|part| {
            wanting -= part;
            wanting <= 0.0
        });
        place.map(|place| place + 1)
    }
}
