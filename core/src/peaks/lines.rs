//! The spectral lines accepted so far, in order of frequency.

use num_complex::Complex;
use num_traits::Zero;

use super::fit::Sinusoid;
use super::lobe::Lobe;
use crate::scalar::{Scalar, num};

/// A line: a tone, steady or not, or the signal's mean.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Line<F> {
    /// The bin nearest to it, and how far past that it lies.
    pub bin: isize,
    pub flags: usize,
    pub offset: F,
    pub value: Complex<F>,
    /// The magnitude of its value.
    pub size: F,
    /// The power that its fit left unexplained.
    pub error: F,
    /// The mean power of the noise around it.
    pub noise: F,
    /// How far below and above its position the bins are known to be its own.
    pub extent: [F; 2],
}

// SAFETY: zero is a valid integer and a valid scalar.
unsafe impl<F: Scalar> bytemuck::Zeroable for Line<F> {}
// SAFETY: any bits are valid, and two words and then eight scalars leave no padding.
unsafe impl<F: Scalar> bytemuck::Pod for Line<F> {}

/// Its sinusoid describes it, and is subtracted when other lines are judged.
pub(crate) const STEADY: usize = 1;
/// It is the mean, which stays at zero frequency and is no peak.
pub(crate) const MEAN: usize = 2;
/// It is in the band.
pub(crate) const WANTED: usize = 4;
/// It is steady, or fades or drifts only a little.
pub(crate) const NARROW: usize = 8;
/// Its bins are no longer at hand, so it stays as it is.
pub(crate) const SETTLED: usize = 16;

impl<F: Scalar> Line<F> {
    #[inline]
    pub fn new(sinusoid: &Sinusoid<F>, flags: usize, extent: F) -> Self {
        let (Sinusoid { bin, offset, value }, zero) = (*sinusoid, F::zero());
        let mut line =
            Self { bin, flags, offset, value, size: zero, error: zero, noise: zero, extent: [extent; 2] };
        line.set(sinusoid);
        line
    }

    /// The mean, given the bin at zero frequency.
    pub fn mean(lobe: &Lobe<F>, bin: Complex<F>) -> Self {
        Self::new(&mean_sinusoid(lobe, bin), STEADY | MEAN, F::whole(lobe.pitch) * num(0.9))
    }

    #[inline(always)]
    pub fn is(&self, flags: usize) -> bool {
        self.flags & flags != 0
    }

    #[inline(always)]
    pub fn sinusoid(&self) -> Sinusoid<F> {
        Sinusoid { bin: self.bin, offset: self.offset, value: self.value }
    }

    #[inline(never)]
    pub fn set(&mut self, sinusoid: &Sinusoid<F>) {
        let bins = sinusoid.offset.nearest();
        (self.bin, self.offset) = (sinusoid.bin + bins, sinusoid.offset - F::whole(bins));
        (self.value, self.size) = (sinusoid.value, sinusoid.value.norm_sqr().sqrt());
    }
}

/// A real line at zero frequency is its own image.
#[inline]
pub(super) fn mean_sinusoid<F: Scalar>(lobe: &Lobe<F>, bin: Complex<F>) -> Sinusoid<F> {
    let value = if lobe.real { Complex::new(bin.re * num(0.5), F::zero()) } else { bin };
    Sinusoid { bin: 0, offset: F::zero(), value }
}

/// What steady lines put in a bin.
#[derive(Clone, Copy)]
pub(super) struct Leak<F> {
    pub value: Complex<F>,
    /// A bound on its size.
    pub bound: F,
    /// How far off it may be.
    pub doubt: F,
}

/// Only this many lines on each side leak into a bin, which keeps the work linear in their number.
const MOST_NEIGHBOURS: usize = 48;

/// No line's index.
pub(crate) const NONE: usize = usize::MAX;

pub(crate) struct Lines<'a, F> {
    pub lobe: &'a Lobe<F>,
    lines: &'a mut [Line<F>],
    len: usize,
    k: usize,
    /// The size of the `k`th largest wanted line, or 0 while there are fewer.
    pub kth_size: F,
    largest_steady: F,
}

impl<'a, F: Scalar> Lines<'a, F> {
    /// The list of the first `len` of `lines`, which has room for at least `k + 2`.
    pub fn new(lobe: &'a Lobe<F>, k: usize, lines: &'a mut [Line<F>], len: usize) -> Self {
        let mut list = Self { lobe, lines, len, k, kth_size: F::zero(), largest_steady: F::zero() };
        if len > 0 {
            list.rank();
        }
        list
    }

    #[inline(always)]
    pub fn all(&self) -> &[Line<F>] {
        &self.lines[..self.len.min(self.lines.len())]
    }

    #[inline(always)]
    pub fn all_mut(&mut self) -> &mut [Line<F>] {
        let len = self.all().len();
        &mut self.lines[..len]
    }

    /// The power that a bin needs, if it is to be the top of one of the `k` largest lines.
    #[inline]
    pub fn needed(&self) -> F {
        self.kth_size.squared() * self.lobe.least_bin_share
    }

    /// Adds a line. When there is no room, the smallest one that is not among the peaks gives way.
    #[inline(never)]
    pub fn insert(&mut self, line: &Line<F>) {
        let Some(lines) = self.lines.get_mut(..self.len + 1) else { return };
        let mut places = lines.iter_mut().rev();
        let Some(mut place) = places.next() else { return };
        for earlier in places.take_while(|earlier| earlier.bin >= line.bin) {
            *place = *earlier;
            place = earlier;
        }
        *place = *line;
        self.len += 1;
        if line.is(STEADY) {
            self.largest_steady = line.size.max(self.largest_steady);
        }
        if self.len > self.k && line.size > self.kth_size {
            self.rank();
        }
        if self.len == self.lines.len() {
            self.drop_weakest();
        }
    }

    #[cold]
    fn drop_weakest(&mut self) {
        let (mut weakest, mut least) = (NONE, num(f64::INFINITY));
        for (index, line) in self.all().iter().enumerate() {
            let is_peak = line.is(WANTED) && line.size >= self.kth_size;
            let claim = if is_peak { line.size + self.largest_steady + self.kth_size } else { line.size };
            if !line.is(MEAN) && claim < least {
                (weakest, least) = (index, claim);
            }
        }
        self.retain(&mut |index, _| index != weakest);
    }

    /// Whether another line would push one out.
    #[inline]
    pub fn is_nearly_full(&self) -> bool {
        self.len + 1 >= self.lines.len()
    }

    /// Drops the lines that are not steady.
    pub fn keep_steady(&mut self) {
        if self.all().iter().any(|line| !line.is(STEADY)) {
            self.retain(&mut |_, line| line.is(STEADY));
            self.kth_size = F::zero();
            self.rank();
        }
    }

    /// Drops all but the mean and the `k` largest wanted lines.
    pub fn keep_peaks(&mut self) {
        self.retain(&mut |_, line| line.is(MEAN | WANTED));
        while self.len > self.k + 1 {
            self.drop_weakest();
        }
    }

    #[inline(never)]
    pub fn retain(&mut self, stays: &mut dyn FnMut(usize, &Line<F>) -> bool) {
        let (lines, mut kept) = (self.all_mut(), 0);
        for index in 0..lines.len() {
            let line = lines[index];
            if let Some(place) = lines.get_mut(kept).filter(|_| stays(index, &line)) {
                (*place, kept) = (line, kept + 1);
            }
        }
        self.len = kept;
    }

    /// Raises `kth_size` for as long as there are `k` larger wanted lines.
    fn rank(&mut self) {
        loop {
            let (mut larger, mut least, mut largest) = (0, num(f64::INFINITY), F::zero());
            for line in self.all() {
                if line.is(STEADY) {
                    largest = line.size.max(largest);
                }
                if line.is(WANTED) && line.size > self.kth_size {
                    (larger, least) = (larger + 1, line.size.min(least));
                }
            }
            self.largest_steady = largest;
            if larger >= self.k.max(1) {
                self.kth_size = least;
            }
            if larger <= self.k {
                return;
            }
        }
    }

    /// The lines below a position, if `step` is −1, or above it if 1. Between them they hold each line once.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline)]
    pub fn side(&self, bin: isize, offset: F, step: isize) -> Side<'_, F> {
        let lines = self.all();
        let first_above = lines.partition_point(|line| line.bin < bin) as isize;
        Side {
            lines,
            index: first_above - isize::from(step > 0),
            step,
            bin,
            offset,
            period: self.lobe.period,
        }
    }

    /// The nearest line on either side of `bin`, if its extent covers it.
    #[inline]
    pub fn claim(&self, bin: isize) -> Option<&Line<F>> {
        for step in [-1, 1] {
            if let Some((_, line, distance)) = self.side(bin, F::zero(), step).next()
                && distance < line.extent[usize::from(step < 0)]
            {
                return Some(line);
            }
        }
        None
    }

    /// The first and last bins that each wide line is sure to claim.
    pub fn wide_extents(&self) -> impl Iterator<Item = [u64; 2]> {
        let lines = self.all();
        let bin = move |index: usize, or: isize| lines.get(index).map_or(or, |line| line.bin);
        let is_wide = |line: &Line<F>| line.extent[0] + line.extent[1] > self.lobe.radius * num(8.0);
        lines.iter().enumerate().filter(move |(_, line)| is_wide(line)).map(move |(index, line)| {
            let first = (line.bin - line.extent[0].nearest()).max(bin(index.wrapping_sub(1), 0));
            let last = (line.bin + line.extent[1].nearest()).min(bin(index + 1, isize::MAX));
            [first.max(0) as u64 + 2, (last - 2).max(0) as u64]
        })
    }

    /// What the steady lines, other than `except`, put in `bin`. Less than `tolerance` from one is ignored.
    #[inline]
    pub(super) fn leak(&self, bin: isize, tolerance: F, except: usize) -> Leak<F> {
        let mut leak = Leak { value: Complex::zero(), bound: F::zero(), doubt: F::zero() };
        self.for_each_leaking(bin, tolerance, except, &mut |line, bound| {
            leak.value += line.sinusoid().at(self.lobe, bin, tolerance / line.size);
            leak.bound += bound;
            leak.doubt += bound * (line.error.sqrt() * num(3.0) / line.size).max(num(1e-4));
        });
        leak
    }

    /// Calls `each` with those lines, and a bound on what each puts in the bin. Says whether there were any.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn for_each_leaking(
        &self,
        bin: isize,
        tolerance: F,
        except: usize,
        each: &mut dyn FnMut(&Line<F>, F),
    ) -> bool {
        let mut any = false;
        if tolerance >= self.largest_steady {
            return any;
        }
        // Bins just past either end of a real spectrum mirror those inside it.
        let bin = self.lobe.fold(bin).0;
        for step in [-1, 1] {
            for (index, line, distance) in self.side(bin, F::zero(), step).take(MOST_NEIGHBOURS) {
                let envelope = self.lobe.envelope(distance);
                if envelope * self.largest_steady <= tolerance {
                    break;
                }
                if line.is(STEADY) && envelope * line.size > tolerance && index != except {
                    each(line, envelope * line.size);
                    any = true;
                }
            }
        }
        any
    }
}

/// The lines within half a period on one side of a position, nearest first, with their indices and distances.
pub(crate) struct Side<'a, F> {
    lines: &'a [Line<F>],
    index: isize,
    step: isize,
    bin: isize,
    offset: F,
    period: isize,
}

impl<'a, F: Scalar> Iterator for Side<'a, F> {
    type Item = (usize, &'a Line<F>, F);

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn next(&mut self) -> Option<Self::Item> {
        self.index += self.step;
        if self.index as usize >= self.lines.len() {
            // The spectrum is a ring.
            self.index -= self.step * self.lines.len() as isize;
            self.bin -= self.step * self.period;
        }
        let line = self.lines.get(self.index as usize)?;
        let (bins, offset) = ((line.bin - self.bin) * self.step, line.offset - self.offset);
        let distance = F::whole(bins) + if self.step > 0 { offset } else { -offset };
        (2 * bins - self.step < self.period).then_some((self.index as usize, line, distance))
    }
}
