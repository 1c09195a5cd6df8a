//! The spectral lines accepted so far, in order of frequency.

use num_complex::Complex;

use super::fit::Sinusoid;
use super::lobe::Lobe;
use crate::scratch::{Arena, room};

/// A line: a tone, steady or not, or the signal's mean.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Line {
    pub sinusoid: Sinusoid,
    /// The magnitude of the sinusoid's value.
    pub size: f64,
    /// The power that its fit left unexplained.
    pub error: f64,
    /// The mean power of the noise around it.
    pub noise: f64,
    /// How far below and above its position the bins are known to be its own.
    pub extent: [f64; 2],
    pub flags: u64,
}

impl Line {
    /// Its sinusoid describes it, and is subtracted when other lines are judged.
    pub const STEADY: u64 = 1;
    /// It is the mean, which stays at zero frequency and is no peak.
    pub const MEAN: u64 = 2;
    /// It is in the band.
    pub const WANTED: u64 = 4;
    /// It is steady, or fades or drifts only a little.
    pub const NARROW: u64 = 8;

    pub fn is(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    pub fn position(&self) -> f64 {
        self.sinusoid.position
    }
}

/// What steady lines put in a bin.
#[derive(Clone, Copy, Default)]
pub(super) struct Leak {
    pub value: Complex<f64>,
    /// A bound on its size.
    pub bound: f64,
    /// How far off it may be.
    pub doubt: f64,
}

/// Only this many lines on each side leak into a bin, which keeps the work linear in their number.
const MOST_NEIGHBOURS: usize = 48;

pub(super) struct Lines<'a> {
    lobe: &'a Lobe,
    lines: &'a mut [Line],
    len: usize,
    sizes: &'a mut [f64],
    k: usize,
    wanted: usize,
    /// The size of the `k`th largest wanted line, or 0 while there are fewer.
    pub kth_size: f64,
    largest_steady: f64,
}

impl<'a> Lines<'a> {
    /// Room for the peaks, and for the neighbours that are fitted only to be subtracted.
    const fn capacity(k: usize) -> usize {
        4 * k + 24
    }

    pub const fn scratch_bytes(k: usize) -> usize {
        room(Self::capacity(k), size_of::<Line>()) + room(Self::capacity(k), size_of::<f64>())
    }

    pub fn new(lobe: &'a Lobe, k: usize, arena: &mut Arena<'a>) -> Self {
        let (lines, sizes) = (arena.take(Self::capacity(k)), arena.take(Self::capacity(k)));
        Self { lobe, lines, len: 0, sizes, k, wanted: 0, kth_size: 0.0, largest_steady: 0.0 }
    }

    pub fn all(&self) -> &[Line] {
        &self.lines[..self.len]
    }

    pub fn all_mut(&mut self) -> &mut [Line] {
        &mut self.lines[..self.len]
    }

    /// Adds a line. When there is no room, the smallest one that is not among the peaks gives way.
    pub fn insert(&mut self, line: Line) {
        let place = self.all().partition_point(|other| other.position() < line.position());
        self.lines.copy_within(place..self.len, place + 1);
        self.lines[place] = line;
        self.len += 1;
        if line.is(Line::STEADY) {
            self.largest_steady = self.largest_steady.max(line.size);
        }
        self.wanted += usize::from(line.is(Line::WANTED));
        if line.is(Line::WANTED) && line.size > self.kth_size {
            self.rank();
        }
        if self.len == self.lines.len() {
            let claim = |line: &Line| {
                (
                    line.is(Line::MEAN),
                    line.is(Line::WANTED) && line.size >= self.kth_size,
                    line.size.to_bits(),
                )
            };
            let weakest = (0..self.len).min_by_key(|&i| claim(&self.lines[i])).unwrap_or(place);
            self.wanted -= usize::from(self.lines[weakest].is(Line::WANTED));
            self.lines.copy_within(weakest + 1..self.len, weakest);
            self.len -= 1;
        }
    }

    fn rank(&mut self) {
        if self.wanted >= self.k {
            let wanted = self.lines[..self.len].iter().filter(|line| line.is(Line::WANTED));
            wanted.zip(&mut *self.sizes).for_each(|(line, size)| *size = line.size);
            let sizes = &mut self.sizes[..self.wanted];
            self.kth_size = *sizes.select_nth_unstable_by_key(self.wanted - self.k, |size| size.to_bits()).1;
        }
    }

    /// The lines below `position` and those above it, each nearest first, with their distances.
    /// Between them they hold each line once.
    #[inline]
    pub fn sides(&self, position: f64) -> [impl Iterator<Item = (usize, f64)>; 2] {
        let (lines, period) = (self.all(), self.lobe.period);
        let first_above = lines.partition_point(|line| line.position() < position);
        [false, true].map(move |above| {
            let steps = (0..lines.len()).map(move |step| {
                let index = if above { first_above + step } else { first_above + lines.len() - 1 - step };
                let wraps = (index >= lines.len()) == above;
                let index = if index >= lines.len() { index - lines.len() } else { index };
                let gap = lines[index].position() - position;
                (index, if above { gap } else { -gap } + if wraps { period } else { 0.0 })
            });
            steps.take_while(move |&(_, distance)| {
                distance < 0.5 * period || (above && distance == 0.5 * period)
            })
        })
    }

    /// Whether `position` is within the extent of the nearest line on either side.
    #[inline]
    pub fn claim(&self, position: f64) -> Option<&Line> {
        self.sides(position).into_iter().enumerate().find_map(|(side, mut lines)| {
            let (index, distance) = lines.next()?;
            (distance < self.lines[index].extent[1 - side]).then(|| &self.lines[index])
        })
    }

    /// The first and last bins that each wide line is sure to claim.
    pub fn wide_extents(&self) -> impl Iterator<Item = [u64; 2]> {
        let lines = self.all();
        let position = move |index: usize, or: f64| lines.get(index).map_or(or, Line::position);
        let wide = lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.extent[0] + line.extent[1] > 8.0 * self.lobe.radius);
        wide.map(move |(index, line)| {
            let first = (line.position() - line.extent[0]).max(position(index.wrapping_sub(1), 0.0));
            let last = (line.position() + line.extent[1]).min(position(index + 1, f64::INFINITY));
            [first as u64 + 2, (last as u64).saturating_sub(2)]
        })
    }

    /// What the steady lines, other than `except`, put in `bin`. Less than `tolerance` from one is ignored.
    #[inline]
    pub fn leak(&self, bin: i64, tolerance: f64, except: Option<usize>) -> Leak {
        let mut leak = Leak::default();
        self.for_each_leaking(bin, tolerance, except, |line, bound| {
            leak.value += line.sinusoid.at(self.lobe, bin);
            leak.bound += bound;
            leak.doubt += bound * (3.0 * libm::sqrt(line.error) / line.size).max(1e-4);
        });
        leak
    }

    /// Calls `each` with those lines, and a bound on what each puts in the bin.
    #[inline]
    pub fn for_each_leaking(
        &self,
        bin: i64,
        tolerance: f64,
        except: Option<usize>,
        mut each: impl FnMut(&Line, f64),
    ) {
        if tolerance >= self.largest_steady {
            return;
        }
        // Bins just past either end of a real spectrum mirror those inside it.
        let (period, position) = (self.lobe.period, bin as f64);
        let position = match self.lobe.real {
            true => self.lobe.distance(position, 0.0),
            false if position < 0.0 => position + period,
            false if position >= period => position - period,
            false => position,
        };
        for side in self.sides(position) {
            for (index, distance) in side.take(MOST_NEIGHBOURS) {
                let (line, envelope) = (&self.lines[index], self.lobe.envelope(distance));
                if envelope * self.largest_steady <= tolerance {
                    break;
                }
                if line.is(Line::STEADY) && envelope * line.size > tolerance && Some(index) != except {
                    each(line, envelope * line.size);
                }
            }
        }
    }
}
