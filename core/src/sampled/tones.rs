//! The model of a signal: a list of steady tones.

use num_complex::Complex;

use super::COLUMNS;
use super::row::{HALF_TURN, Line, Row, TURN, each, real};
use crate::{Real, Sample};

/// `value·e^(2πi·frequency·(t − n/2))`, and in a real signal its conjugate too.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Tone<T> {
    /// In turns a sample; at most half a turn in a real signal.
    pub frequency: u64,
    pub value: Complex<T>,
}

// SAFETY: it is an integer and two floats.
unsafe impl<T: Real> bytemuck::Zeroable for Tone<T> {}
// SAFETY: as above, and each field is a multiple of eight bytes.
unsafe impl<T: Real> bytemuck::Pod for Tone<T> {}

impl<T: Real> Tone<T> {
    #[inline(always)]
    pub fn image(self) -> Self {
        Self { frequency: self.frequency.wrapping_neg(), value: self.value.conj() }
    }
}

/// The bins of a signal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub len: usize,
    pub complex: bool,
    pub integer: bool,
    /// A bin's width, in 2^-128 turn a sample.
    width: u128,
}

impl Grid {
    pub const fn new<S: Sample>(len: usize) -> Self {
        Self {
            len,
            complex: S::COMPLEX,
            integer: S::INTEGER,
            width: if len == 0 { 0 } else { u128::MAX / len as u128 },
        }
    }

    #[inline(always)]
    pub fn frequency(&self, bin: u64) -> u64 {
        (self.width.wrapping_mul(bin.into()).wrapping_add(HALF_TURN.into()) >> 64) as u64
    }

    /// The nearest bin, up to `len`, and the distance past it in 2^-64 bin.
    #[inline(always)]
    pub fn locate(&self, frequency: u64) -> (u64, i64) {
        let position = u128::from(frequency) * self.len as u128;
        (((position + u128::from(HALF_TURN)) >> 64) as u64, position as i64)
    }

    /// Whether two frequencies are fewer than `halves` half bins apart.
    #[inline(always)]
    pub fn are_within(&self, halves: u64, a: u64, b: u64) -> bool {
        (a.wrapping_sub(b) as i64).unsigned_abs() < halves.saturating_mul((self.width >> 65) as u64)
    }

    /// Whether a tone is its own image, as the mean of a real signal is.
    #[inline(always)]
    pub fn is_pinned(&self, frequency: u64) -> bool {
        !self.complex && frequency << 1 == 0
    }

    /// A frequency, or a difference of two, in bins.
    pub fn bins<T: Real>(&self, frequency: u64) -> T {
        real::<T>(frequency as i64) * T::of(1.0 / TURN) * real(self.len)
    }

    /// The phase that a tone gains from the first sample to the one that its value is for.
    #[inline(always)]
    pub fn lead(&self, frequency: u64) -> u64 {
        frequency.wrapping_mul(self.len as u64 / 2)
    }

    /// The mean over the signal of a unit tone at each frequency.
    #[inline(never)]
    pub fn means<T: Real>(&self, frequencies: Line<u64>) -> Row<T> {
        let (len, halves) = (self.len as u64, frequencies.map(|frequency| (frequency as i64 / 2) as u64));
        let bins = frequencies.map(|frequency| self.bins::<T>(frequency));
        let above = Row::<T>::turned(|at| halves[at].wrapping_mul(len)).im;
        let below = Row::half_turned(each(|at| bins[at] / real(len))).im;
        let size = |at: usize| {
            if bins[at].abs() < T::of(1e-3) { T::one() } else { above[at] / (below[at] * real(len)) }
        };
        Row::turned(|at| halves[at].wrapping_mul(1 - len % 2)).conj().weigh(each(size))
    }

    /// How many sinusoids a tone stands for.
    pub const fn sides(&self) -> usize {
        2 - self.complex as usize
    }
}

/// The tones found so far.
pub(super) struct Tones<'a, T> {
    pub grid: Grid,
    room: &'a mut [Tone<T>],
    len: usize,
}

impl<'a, T: Real> Tones<'a, T> {
    pub fn new(grid: Grid, room: &'a mut [Tone<T>]) -> Self {
        Self { grid, room, len: 0 }
    }

    pub fn all(&self) -> &[Tone<T>] {
        self.room.get(..self.len).unwrap_or_default()
    }

    pub fn all_mut(&mut self) -> &mut [Tone<T>] {
        self.room.get_mut(..self.len).unwrap_or_default()
    }

    /// Adds a tone, if there is room, and says so.
    pub fn push(&mut self, tone: Tone<T>) -> bool {
        let Some(entry) = self.room.get_mut(self.len) else { return false };
        *entry = if self.grid.complex || tone.frequency <= HALF_TURN { tone } else { tone.image() };
        self.len += 1;
        true
    }

    /// As [`Tones::push`], but a tone of a frequency that is known adds to it.
    pub fn merge(&mut self, tone: Tone<T>) -> bool {
        let tone = if self.grid.complex || tone.frequency <= HALF_TURN { tone } else { tone.image() };
        // A bin's frequency and its image's may be rounded apart.
        let known = self.all_mut().iter_mut().find(|known| known.frequency.abs_diff(tone.frequency) <= 2);
        known.map(|known| known.value += tone.value).is_some() || self.push(tone)
    }

    pub fn swap_remove(&mut self, index: usize) {
        self.len -= 1;
        self.room.swap(index, self.len);
    }

    /// Replaces each tone with what `change` gives, or drops it.
    pub fn update(&mut self, mut change: impl FnMut(Tone<T>) -> Option<Tone<T>>) {
        for index in 0..core::mem::take(&mut self.len) {
            if let Some(tone) = self.room.get(index).and_then(|&tone| change(tone)) {
                self.push(tone);
            }
        }
    }

    /// The tones, or their images, that are fewer than `halves` half bins from `frequency`.
    pub fn near(&self, frequency: u64, halves: u64) -> impl Iterator<Item = &Tone<T>> {
        let frequency = if self.grid.complex { frequency } else { frequency.min(frequency.wrapping_neg()) };
        self.all().iter().filter(move |tone| self.grid.are_within(halves, tone.frequency, frequency))
    }

    /// Their summed power, as if they were orthogonal.
    pub fn power(&self) -> T {
        let power =
            |tone: &Tone<T>| tone.value.norm_sqr() * real(1 + u8::from(self.grid.is_pinned(tone.frequency)));
        self.all().iter().map(power).fold(T::zero(), T::add) * real(self.grid.sides())
    }

    /// The mean of the sum of those that `is_counted`, and its mean power. Unlike [`Tones::power`], this
    /// has what close tones, and a tone and its image, add to or take from each other.
    pub fn moments(&self, is_counted: impl Fn(&Tone<T>) -> bool) -> (Complex<T>, T) {
        let grid = self.grid;
        // How much of a unit tone at `frequency` the sum holds.
        let along = |frequency: u64| {
            let mut sum = Complex::from(T::zero());
            for tones in self.all().chunks(COLUMNS) {
                for side in 0..grid.sides() {
                    let tones: Line<Tone<T>> =
                        each(|at| match tones.get(at).filter(|tone| is_counted(tone)) {
                            Some(&tone) if side == 0 => tone,
                            Some(tone) => tone.image(),
                            None => bytemuck::Zeroable::zeroed(),
                        });
                    let values = Row { re: each(|at| tones[at].value.re), im: each(|at| tones[at].value.im) };
                    sum +=
                        (values * grid.means(each(|at| tones[at].frequency.wrapping_sub(frequency)))).sum();
                }
            }
            sum
        };
        let counted = self.all().iter().filter(|tone| is_counted(tone));
        let power =
            counted.map(|tone| (along(tone.frequency) * tone.value.conj()).re).fold(T::zero(), T::add);
        (along(0), power * real(grid.sides()))
    }
}

/// Sorts by rising `key`. Lists here are short, and the standard sort is kilobytes of firmware.
pub(super) fn sort_by<Item: Copy>(items: &mut [Item], key: impl Fn(&Item) -> u64) {
    if crate::simd::HAS_VECTORS {
        return items.sort_unstable_by_key(key);
    }
    for end in 1..items.len() {
        for place in (0..end).rev() {
            match items.get_mut(place..place + 2) {
                Some([first, second]) if key(first) > key(second) => core::mem::swap(first, second),
                _ => break,
            }
        }
    }
}
