//! The peer of a search: realfft or rustfft, and a top-k.

use std::f64::consts::PI;
use std::sync::Arc;

use bytemuck::cast_slice_mut;
use spectile::Complex;

use crate::vector::{TopK, Value, apply_window};

enum Fft<T> {
    Real(Arc<dyn realfft::RealToComplex<T>>),
    Complex(Arc<dyn rustfft::Fft<T>>),
}

pub struct Dense<T> {
    fft: Fft<T>,
    /// A weight for each value, or none.
    window: Vec<T>,
    loaded: Vec<T>,
    windowed: Vec<T>,
    bins: Vec<Complex<T>>,
    scratch: Vec<Complex<T>>,
    top: TopK<T>,
}

impl<T: Value> Dense<T> {
    /// With a window it pads to a quick length.
    pub fn new(len: usize, width: usize, is_windowed: bool, k: usize) -> Self {
        let step = (len.next_power_of_two() / 16).max(2);
        let quick = [8, 9, 10, 12, 16].map(|steps| steps * step).into_iter().find(|&padded| padded >= len);
        let padded = quick.filter(|_| is_windowed).unwrap_or(len);
        let hann = |value: usize| T::cast((PI * (value / width) as f64 / len as f64).sin().powi(2));
        let (fft, bins, scratch) = if width == 1 {
            let fft = realfft::RealFftPlanner::new().plan_fft_forward(padded);
            let (bins, scratch) = (fft.make_output_vec(), fft.make_scratch_vec());
            (Fft::Real(fft), bins, scratch)
        } else {
            let fft = rustfft::FftPlanner::new().plan_fft_forward(padded);
            let scratch = vec![Complex::default(); fft.get_inplace_scratch_len()];
            (Fft::Complex(fft), Vec::new(), scratch)
        };
        let windowed_len = if is_windowed { len * width } else { 0 };
        Self {
            fft,
            window: (0..windowed_len).map(hann).collect(),
            loaded: vec![T::cast(0.0); windowed_len],
            windowed: vec![T::cast(0.0); padded * width],
            bins,
            scratch,
            top: TopK::new(k),
        }
    }

    /// `load` converts the samples. Gives the strongest bin.
    pub fn run(&mut self, load: impl FnOnce(&mut [T])) -> usize {
        if self.window.is_empty() {
            load(&mut self.windowed);
        } else {
            load(&mut self.loaded);
            apply_window(&self.loaded, &self.window, &mut self.windowed);
        }
        self.finish()
    }

    /// The same for values that need no converting.
    pub fn run_on(&mut self, values: &[T]) -> usize {
        if self.window.is_empty() {
            self.windowed.copy_from_slice(values);
        } else {
            apply_window(values, &self.window, &mut self.windowed);
        }
        self.finish()
    }

    fn finish(&mut self) -> usize {
        if !self.window.is_empty() {
            self.windowed[self.window.len()..].fill(T::cast(0.0));
        }
        match &self.fft {
            Fft::Real(fft) => {
                fft.process_with_scratch(&mut self.windowed, &mut self.bins, &mut self.scratch)
                    .expect("lengths fit");
                self.top.run(&self.bins);
            }
            Fft::Complex(fft) => {
                let bins = cast_slice_mut(&mut self.windowed);
                fft.process_with_scratch(bins, &mut self.scratch);
                self.top.run(bins);
            }
        }
        self.top.found[0].0
    }
}
