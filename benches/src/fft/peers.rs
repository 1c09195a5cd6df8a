//! The dense way: the fastest of rustfft, realfft and FFTW, and then a top-k.

use bytemuck::{cast_slice, cast_slice_mut};
use spectile::Complex;

use super::fftw::{Aligned, Fftw};
use super::vector::{TopK, Value, apply_window};
use crate::timing::mean_over;

/// Transforms the signal, and shows the bins to a top-k.
type Transform<'a, T> = Box<dyn FnMut(&mut TopK<T>) + 'a>;

pub struct Peer<'a, T> {
    pub name: &'static str,
    pub top: TopK<T>,
    transform: Transform<'a, T>,
}

/// A signal's values, with a window for each of them if the job is `peaks`.
#[derive(Clone, Copy)]
pub struct Input<'a, T> {
    pub values: &'a [T],
    pub complex: bool,
    pub window: Option<&'a [T]>,
}

impl<T: Value> Input<'_, T> {
    /// Writes the windowed signal and its padding.
    fn load(&self, buffer: &mut [T]) {
        let (values, padding) = buffer.split_at_mut(self.values.len());
        match self.window {
            Some(window) => apply_window(self.values, window, values),
            None => values.copy_from_slice(self.values),
        }
        padding.fill(T::cast(0.0));
    }
}

impl<'a, T: Value> Peer<'a, T> {
    /// Tries each library, and with a window also each good length to pad to.
    pub fn fastest(input: Input<'a, T>, k: usize) -> Self {
        let len = input.values.len() / (1 + usize::from(input.complex));
        let mut lengths = vec![len];
        if input.window.is_some() && !len.is_power_of_two() {
            let step = len.next_power_of_two() / 16;
            lengths = [9, 10, 12, 16]
                .map(|steps| steps * step)
                .into_iter()
                .filter(|&padded| padded >= len)
                .take(2)
                .collect();
            lengths.extend(Some(len).filter(|len| len % 100 == 0));
        }
        let mut best: Option<(f64, Self)> = None;
        for (name, transform) in lengths.into_iter().flat_map(|len| transforms(input, len)) {
            let mut peer = Self { name, top: TopK::new(k), transform };
            let seconds = (0..3).map(|_| mean_over(&mut || peer.run(), 3e-3)).fold(f64::INFINITY, f64::min);
            if best.as_ref().is_none_or(|(least, _)| seconds < *least) {
                best = Some((seconds, peer));
            }
        }
        best.expect("there is a peer").1
    }

    pub fn run(&mut self) {
        (self.transform)(&mut self.top);
    }
}

/// Every library's ways to transform `input`, padded to `len`, without destroying it.
fn transforms<'a, T: Value>(input: Input<'a, T>, len: usize) -> Vec<(&'static str, Transform<'a, T>)> {
    let mut fftw = Fftw::new(&[len], input.complex);
    input.load(fftw.input());
    let mut all: Vec<(&str, Transform<'a, T>)> = vec![(
        "FFTW",
        Box::new(move |top| {
            if input.window.is_some() {
                input.load(fftw.input());
            }
            top.run(fftw.transform());
        }),
    )];
    if !input.complex {
        let fft = realfft::RealFftPlanner::new().plan_fft_forward(len);
        let (mut buffer, mut bins) = (Aligned::new(len), Aligned::<T>::new(len / 2 * 2 + 2));
        let mut scratch = Aligned::<T>::new(2 * fft.get_scratch_len());
        let transform = move |top: &mut TopK<T>| {
            input.load(buffer.get());
            let bins: &mut [Complex<T>] = cast_slice_mut(bins.get());
            fft.process_with_scratch(buffer.get(), bins, cast_slice_mut(scratch.get()))
                .expect("the lengths fit");
            top.run(bins);
        };
        all.push(("realfft", Box::new(transform)));
        return all;
    }
    let fft = rustfft::FftPlanner::<T>::new().plan_fft_forward(len);
    for in_place in [true, false].into_iter().filter(|&in_place| in_place || input.window.is_none()) {
        let fft = fft.clone();
        let mut buffer = Aligned::<T>::new(2 * len);
        let mut scratch =
            Aligned::<T>::new(2 * fft.get_inplace_scratch_len().max(fft.get_immutable_scratch_len()));
        let transform = move |top: &mut TopK<T>| {
            let (buffer, scratch) = (buffer.get(), cast_slice_mut(scratch.get()));
            if in_place {
                input.load(buffer);
                fft.process_with_scratch(cast_slice_mut(buffer), scratch);
            } else {
                fft.process_immutable_with_scratch(cast_slice(input.values), cast_slice_mut(buffer), scratch);
            }
            top.run(cast_slice(buffer));
        };
        all.push(("rustfft", Box::new(transform)));
    }
    all
}
