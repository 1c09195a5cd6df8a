//! Sums of sinusoids, in time and in frequency.

use std::f64::consts::{PI, TAU};

use fearless_simd::{Level, dispatch};
use spectile_core::{Complex, Error};

use crate::dense;

/// Samples are made in blocks of this many real or imaginary parts, each block from exact phases.
pub(super) const BLOCK: usize = 2048;
/// So many parts are summed in registers.
const RUN: usize = 64;
/// Bins are made this many at a time, each stretch from one exact tangent.
const STRETCH: usize = 512;
/// With more sinusoids than this, an inverse FFT is faster than summing them.
const FEW: usize = 200;

/// `value·e^(2πi·frequency·t)`, with the frequency in cycles a sample.
#[derive(Clone, Copy)]
pub(super) struct Sinusoid {
    pub frequency: f64,
    pub value: Complex<f64>,
}

impl Sinusoid {
    /// The bin that it is on, if it is on one to within the rounding of its frequency.
    fn bin(&self, len: usize) -> Option<usize> {
        let position = self.frequency * len as f64;
        let is_whole = (position - position.round()).abs() <= 8.0 * f64::EPSILON * position.abs().max(1.0);
        is_whole.then(|| position.round().rem_euclid(len as f64) as usize)
    }

    /// Its turn after `time` samples. The product's rounding is kept, or long signals would lose digits.
    fn turn(&self, time: usize) -> Complex<f64> {
        let cycles = self.frequency * time as f64;
        Complex::cis(TAU * (cycles - cycles.round() + self.frequency.mul_add(time as f64, -cycles)))
    }
}

pub(super) fn zeros<V: bytemuck::Zeroable>(len: usize) -> Result<Vec<V>, Error> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<V>()) })
}

/// A sinusoid between bins. By a geometric series, it adds `numerator·(cot(π·d/n) − i)` to a bin `d` below it.
struct Leak {
    numerator: Complex<f64>,
    /// Its position, as the nearest bin and the rest. One number would lose the digits of a small `d`.
    bin: i64,
    offset: f64,
}

/// The first `bins` of the DFT of `len` samples of their sum.
pub(super) fn spectrum(sinusoids: &[Sinusoid], len: usize, bins: usize) -> Result<Vec<Complex<f64>>, Error> {
    let mut spectrum = zeros::<Complex<f64>>(bins)?;
    let leak = |sinusoid: &Sinusoid| {
        let nearest = (sinusoid.frequency * len as f64).round();
        let offset = sinusoid.frequency.mul_add(len as f64, -nearest);
        let numerator = sinusoid.value * Complex::cis(PI * offset) * (PI * offset).sin();
        Leak { numerator, bin: nearest.rem_euclid(len as f64) as i64, offset }
    };
    let leaks: Vec<Leak> =
        sinusoids.iter().filter(|sinusoid| sinusoid.bin(len).is_none()).map(leak).collect();
    if !leaks.is_empty() {
        let mut tangents = [0.0; 2 * STRETCH];
        for step in 0..STRETCH.min(bins) {
            let tangent = (PI * around(step as i64, len) as f64 / len as f64).tan();
            (tangents[STRETCH - step], tangents[STRETCH + step]) = (-tangent, tangent);
        }
        let level = Level::new();
        for (first, stretch) in (0..).step_by(STRETCH).zip(spectrum.chunks_mut(STRETCH)) {
            dispatch!(level, _simd => fill_stretch(stretch, first, len, &leaks, &tangents));
        }
    }
    for sinusoid in sinusoids {
        if let Some(bin) = sinusoid.bin(len).and_then(|bin| spectrum.get_mut(bin)) {
            *bin += sinusoid.value * len as f64;
        }
    }
    Ok(spectrum)
}

/// A distance in bins, the shorter way round.
fn around(apart: i64, len: usize) -> i64 {
    let len = len as i64;
    (apart + len / 2).rem_euclid(len) - len / 2
}

/// The bins from `first` on, given `tan(π·step/len)` for each step from `-STRETCH`.
#[inline(always)]
fn fill_stretch(
    out: &mut [Complex<f64>],
    first: i64,
    len: usize,
    leaks: &[Leak],
    tangents: &[f64; 2 * STRETCH],
) {
    let constant = leaks.iter().map(|leak| leak.numerator).sum::<Complex<f64>>() * -Complex::I;
    let (mut re, mut im, count) = ([constant.re; STRETCH], [constant.im; STRETCH], out.len() as i64);
    for &Leak { numerator, bin, offset } in leaks {
        // Steps are taken from the bin nearest the tone, so that the difference of tangents never cancels.
        let anchor = (around(bin - first - count / 2, len) + count / 2).clamp(0, count - 1);
        let tangent = (PI * (around(bin - first - anchor, len) as f64 + offset) / len as f64).tan();
        let steps = &tangents[STRETCH - anchor as usize..][..out.len()];
        for ((re, im), step) in re.iter_mut().zip(&mut im).zip(steps) {
            let cotangent = (1.0 + tangent * step) / (tangent - step);
            (*re, *im) = (*re + numerator.re * cotangent, *im + numerator.im * cotangent);
        }
    }
    out.iter_mut().zip(re.iter().zip(&im)).for_each(|(bin, (&re, &im))| *bin = Complex::new(re, im));
}

/// What a sinusoid needs to make any block from its value at the start.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Table {
    /// The parts of a run that starts at 1, and of one that starts at i.
    runs: [[f64; RUN]; 2],
    /// Its turn from the start of a block to that of each run.
    turns: [Complex<f64>; BLOCK / RUN],
}

/// Shows `visit` the first `len` samples of their sum, a block at a time, with the index of its first part.
/// A sample has `width` parts: the real one, and if there are two, the imaginary one.
pub(super) fn samples(
    sinusoids: &[Sinusoid],
    len: usize,
    width: usize,
    visit: &mut dyn FnMut(usize, &[f64]),
) -> Result<(), Error> {
    let parts = len * width;
    if len > 0 && sinusoids.len() > FEW && sinusoids.iter().all(|sinusoid| sinusoid.bin(len).is_some()) {
        let mut values = spectrum(sinusoids, len, len)?;
        let dense = dense::of_len::<f64>(len);
        values.iter_mut().for_each(|value| *value = value.conj() / len as f64);
        dense.transform(&mut values, &mut zeros(dense.scratch_len())?);
        values.iter_mut().for_each(|value| *value = value.conj());
        let values: &mut [f64] = bytemuck::cast_slice_mut(&mut values);
        if width == 1 {
            (0..len).for_each(|time| values[time] = values[2 * time]);
        }
        (0..)
            .step_by(BLOCK)
            .zip(values[..parts].chunks(BLOCK))
            .for_each(|(first, block)| visit(first, block));
        return Ok(());
    }
    let mut tables = zeros::<Table>(sinusoids.len())?;
    for (Table { runs: [from_one, from_i], turns }, sinusoid) in tables.iter_mut().zip(sinusoids) {
        for time in 0..len.min(RUN / width) {
            let Complex { re, im } = sinusoid.turn(time);
            from_one[time * width..][..width].copy_from_slice(&[re, im][..width]);
            from_i[time * width..][..width].copy_from_slice(&[-im, re][..width]);
        }
        turns
            .iter_mut()
            .zip((0..len).step_by(RUN / width))
            .for_each(|(turn, time)| *turn = sinusoid.turn(time));
    }
    let (level, mut starts, mut block) = (Level::new(), zeros(sinusoids.len())?, [[0.0; RUN]; BLOCK / RUN]);
    for first in (0..parts).step_by(BLOCK) {
        for (start, sinusoid) in starts.iter_mut().zip(sinusoids) {
            *start = sinusoid.value * sinusoid.turn(first / width);
        }
        let count = BLOCK.min(parts - first);
        dispatch!(level, _simd => fill_block(&mut block[..count.div_ceil(RUN)], &starts, &tables));
        visit(first, &block.as_flattened()[..count]);
    }
    Ok(())
}

/// A block, given each sinusoid's value at its start.
#[inline(always)]
fn fill_block(block: &mut [[f64; RUN]], starts: &[Complex<f64>], tables: &[Table]) {
    for (at, run) in block.iter_mut().enumerate() {
        let mut sums = [0.0; RUN];
        for (Table { runs: [from_one, from_i], turns }, start) in tables.iter().zip(starts) {
            let start = start * turns[at];
            for part in 0..RUN {
                sums[part] += start.re * from_one[part] + start.im * from_i[part];
            }
        }
        *run = sums;
    }
}
