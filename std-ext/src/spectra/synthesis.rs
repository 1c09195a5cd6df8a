//! Sums of sinusoids, in time and in frequency.

use std::f64::consts::{PI, TAU};

use fearless_simd::{Level, dispatch};
use spectile_core::{Complex, Error};

use crate::dense;

/// Samples are made this many at a time, each block from exact phases.
pub(super) const BLOCK: usize = 512;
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
        let is_whole = (position - position.round()).abs() <= 8.0 * f64::EPSILON * position.abs();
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

/// The first `bins` of the DFT of `len` samples of their sum.
pub(super) fn spectrum(sinusoids: &[Sinusoid], len: usize, bins: usize) -> Result<Vec<Complex<f64>>, Error> {
    let mut spectrum = zeros::<Complex<f64>>(bins)?;
    for sinusoid in sinusoids {
        if let Some(bin) = sinusoid.bin(len) {
            spectrum.get_mut(bin).into_iter().for_each(|bin| *bin += sinusoid.value * len as f64);
            continue;
        }
        // A geometric series.
        let position = sinusoid.frequency * len as f64;
        let offset = PI * (position - position.round());
        let numerator = sinusoid.value * Complex::cis(offset) * offset.sin();
        for (index, bin) in spectrum.iter_mut().enumerate() {
            let apart = position - index as f64;
            let apart = apart - (apart / len as f64).round() * len as f64;
            *bin += numerator * Complex::new((PI * apart / len as f64).tan().recip(), -1.0);
        }
    }
    Ok(spectrum)
}

/// Shows `visit` the first `len` samples of their sum, a block at a time, with the block's first index.
pub(super) fn samples(
    sinusoids: &[Sinusoid],
    len: usize,
    visit: &mut dyn FnMut(usize, &[Complex<f64>]),
) -> Result<(), Error> {
    if len > 0 && sinusoids.len() > FEW && sinusoids.iter().all(|sinusoid| sinusoid.bin(len).is_some()) {
        let mut values = spectrum(sinusoids, len, len)?;
        let dense = dense::of_len::<f64>(len);
        values.iter_mut().for_each(|value| *value = value.conj() / len as f64);
        dense.transform(&mut values, &mut zeros(dense.scratch_len())?);
        values.iter_mut().for_each(|value| *value = value.conj());
        (0..).step_by(BLOCK).zip(values.chunks(BLOCK)).for_each(|(first, block)| visit(first, block));
        return Ok(());
    }
    let mut tables = zeros::<[[f64; BLOCK]; 2]>(sinusoids.len())?;
    for ([cosines, sines], sinusoid) in tables.iter_mut().zip(sinusoids) {
        for time in 0..BLOCK.min(len) {
            Complex { re: cosines[time], im: sines[time] } = sinusoid.turn(time);
        }
    }
    let level = Level::new();
    for first in (0..len).step_by(BLOCK) {
        let block = dispatch!(level, _simd => block_from(first, sinusoids, &tables));
        visit(first, &block[..BLOCK.min(len - first)]);
    }
    Ok(())
}

/// The samples from `first` on, given each sinusoid's cosines and sines over one block.
#[inline(always)]
fn block_from(first: usize, sinusoids: &[Sinusoid], tables: &[[[f64; BLOCK]; 2]]) -> [Complex<f64>; BLOCK] {
    let (mut re, mut im) = ([0.0; BLOCK], [0.0; BLOCK]);
    for ([cosines, sines], sinusoid) in tables.iter().zip(sinusoids) {
        let start = sinusoid.value * sinusoid.turn(first);
        for time in 0..BLOCK {
            re[time] += start.re * cosines[time] - start.im * sines[time];
            im[time] += start.re * sines[time] + start.im * cosines[time];
        }
    }
    std::array::from_fn(|time| Complex::new(re[time], im[time]))
}
