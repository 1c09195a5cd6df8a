//! A panel on the CPU. Its own back end gives no half-opened rows, so this uses the dense FFT library.

use std::sync::{Arc, Mutex};

use rustfft::{Fft, FftNum, FftPlanner};
use spectile_core::backend::Request;
use spectile_core::{Complex, Error, Real, Team};
use spectile_std::Cpu;

use super::{Cut, OnDevice};
use crate::fft::{Bytes, Loading, Panel, root, window_terms};
use crate::lock;

/// The columns that a thread takes at a time.
const STRIP: usize = 32;

/// Columns lie this many values more than their length apart, or all would fall in the same sets of the cache.
const SKEW: usize = 8;

pub struct CpuPanel<'a, T> {
    cpu: &'a Cpu,
    cut: Cut,
    panel: Panel,
    source: &'a dyn Bytes,
    /// As `sweep.wgsl` reads it, with the length of its polynomial.
    window: Option<(Vec<T>, usize)>,
    /// Down a column, and then over the parts of a kept row.
    transforms: [Arc<dyn Fft<T>>; 2],
    slots: usize,
    /// For each strip: slot, column, part.
    strips: Vec<Vec<Complex<T>>>,
}

impl<'a, T: Real + FftNum> CpuPanel<'a, T> {
    pub fn new(
        (cpu, panels): (&'a Cpu, usize),
        request: &Request,
        (cut, panel): (Cut, Panel),
        source: &'a dyn Bytes,
    ) -> Result<Self, Error> {
        let (geometry, given) = (cut.geometry, cpu.memory_cap());
        let row_bytes = cut.parts * panel.width * size_of::<Complex<T>>();
        let fixed =
            (cpu.team().workers() + 1) * STRIP * geometry.rows * size_of::<Complex<T>>() + 3 * row_bytes;
        // The other half of the cap is for merging.
        let slots = (given / 2 / panels).saturating_sub(fixed) / row_bytes;
        if slots == 0 {
            return Err(Error::TooLittleMemory { needed: 2 * panels * (fixed + row_bytes), given });
        }
        let terms = |window| window_terms(window, &geometry, &panel).into_iter().map(T::of).collect();
        let window = request.window().map(|window| (terms(window), window.polynomial_len()));
        let transforms = [geometry.rows, cut.parts].map(|len| FftPlanner::new().plan_fft_forward(len));
        Ok(Self { cpu, cut, panel, source, window, transforms, slots, strips: Vec::new() })
    }

    /// Transforms `width` of the panel's columns from `first` on into `columns`, and adds up each row's power.
    fn transform(&self, loading: Loading, first: usize, columns: &mut [Complex<T>], energies: &mut [f64]) {
        let (geometry, zero) = (self.cut.geometry, Complex::from(T::zero()));
        let (rows, parts, width) = (geometry.rows, geometry.width(), columns.len() / (geometry.rows + SKEW));
        let (scale, offset) =
            (T::of(loading.scale), Complex::new(T::of(loading.offset.re), T::of(loading.offset.im)));
        let mut values = [T::zero(); 2 * STRIP];
        for row in 0..rows {
            let start = row * geometry.columns + self.panel.global(first);
            let count = geometry.len.saturating_sub(start).min(width);
            self.source.expect((start + 8 * geometry.columns) * parts, width * parts);
            if count > 0 {
                self.source.read(start * parts, bytemuck::cast_slice_mut(&mut values[..count * parts]));
            }
            for (column, out) in columns[row..].iter_mut().step_by(rows + SKEW).enumerate() {
                let im = if geometry.complex { values[2 * column + 1] } else { T::zero() };
                let sample = Complex::new(values[column * parts], im).scale(scale) - offset;
                *out = if column < count { sample.scale(self.weight(row, first + column)) } else { zero };
            }
        }
        let mut sums = vec![T::zero(); energies.len()];
        let mut scratch = vec![zero; self.transforms[0].get_inplace_scratch_len()];
        for column in columns.chunks_exact_mut(rows + SKEW) {
            self.transforms[0].process_with_scratch(&mut column[..rows], &mut scratch);
            sums.iter_mut().zip(&*column).for_each(|(sum, value)| *sum += value.norm_sqr());
        }
        energies.iter_mut().zip(sums).for_each(|(energy, sum)| *energy += sum.into());
    }

    #[inline(always)]
    fn weight(&self, row: usize, column: usize) -> T {
        let Some((terms, degree)) = &self.window else { return T::one() };
        let (of_row, (polynomial, of_columns)) =
            (&terms[3 * row..], terms[3 * self.cut.geometry.rows..].split_at(*degree));
        let base = of_row[0] + of_row[1] * of_columns[2 * column] + of_row[2] * of_columns[2 * column + 1];
        polynomial.iter().copied().reduce(|sum, term| sum * base + term).unwrap_or(base)
    }

    /// One strip's kept values, and its energies as [`OnDevice::sweep`] gives them but for their factors.
    fn sweep_strip(&self, loading: Loading, keep: &[u32], strip: usize) -> (Vec<Complex<T>>, Vec<f64>) {
        let (Cut { geometry, parts, .. }, zero) = (self.cut, Complex::from(T::zero()));
        let width = STRIP.min(self.panel.width - strip * STRIP);
        let (mut columns, mut kept) =
            (vec![zero; width * (geometry.rows + SKEW)], vec![zero; keep.len() * width * parts]);
        let mut energies = vec![0.0; geometry.buckets() + keep.len() * parts];
        let (of_buckets, of_parts) = energies.split_at_mut(geometry.buckets());
        for part in 0..parts {
            self.transform(loading, part * self.panel.width + strip * STRIP, &mut columns, of_buckets);
            for (row, &bucket) in kept.chunks_exact_mut(width * parts).zip(keep) {
                let turn = root(bucket as usize * part, geometry.rows * parts);
                let (turn, values) = (
                    Complex::new(T::of(turn.re), T::of(turn.im)),
                    columns[bucket as usize..].iter().step_by(geometry.rows + SKEW),
                );
                row[part..]
                    .iter_mut()
                    .step_by(parts)
                    .zip(values)
                    .for_each(|(out, value)| *out = value * turn);
            }
        }
        for (row, energies) in kept.chunks_exact_mut(width * parts).zip(of_parts.chunks_exact_mut(parts)) {
            self.transforms[1].process(row);
            let powers = row.iter().map(|value| value.norm_sqr().into());
            powers.zip((0..parts).cycle()).for_each(|(power, part): (f64, _)| energies[part] += power);
        }
        (kept, energies)
    }
}

impl<T: Real + FftNum> OnDevice for CpuPanel<'_, T> {
    fn limits(&self) -> [usize; 2] {
        [self.slots, 1 << 21]
    }

    fn probe(&mut self, loading: Loading) -> Result<Vec<f64>, Error> {
        let (geometry, width) = (self.cut.geometry, STRIP.min(self.panel.width));
        let mut energies = vec![0.0; geometry.buckets()];
        self.transform(
            loading,
            0,
            &mut vec![Complex::from(T::zero()); width * (geometry.rows + SKEW)],
            &mut energies,
        );
        let factor = geometry.columns as f64 * (self.cut.parts * self.panel.width) as f64 / width as f64;
        Ok(energies.into_iter().map(|energy| energy * factor).collect())
    }

    fn sweep(&mut self, loading: Loading, keep: &[u32]) -> Result<Vec<f64>, Error> {
        self.strips.clear();
        let (Cut { geometry, parts, columns, .. }, count) = (self.cut, self.panel.width.div_ceil(STRIP));
        let done = Mutex::new((vec![Vec::new(); count], vec![0.0; geometry.buckets() + keep.len() * parts]));
        self.cpu.team().run(count, &mut [], 0, &|strip, _| {
            let (kept, energies) = self.sweep_strip(loading, keep, strip);
            let (strips, sums) = &mut *lock(&done);
            sums.iter_mut().zip(energies).for_each(|(sum, energy)| *sum += energy);
            strips[strip] = kept;
        });
        let mut energies;
        (self.strips, energies) = std::mem::take(&mut *lock(&done));
        // By Parseval, with a margin for the rounding of the transforms.
        let margin = 1.0 + 1024.0 * T::epsilon().wide();
        let len = |number| if number < geometry.buckets() { geometry.columns } else { columns };
        energies.iter_mut().enumerate().for_each(|(number, energy)| *energy *= margin * len(number) as f64);
        self.source.check().map(|()| energies)
    }

    fn gather(&mut self, parts: &[usize]) -> Result<Vec<Complex<f64>>, Error> {
        let (all, width) = (self.cut.parts, self.panel.width);
        let value = |part: usize, column: usize| {
            let strip_width = STRIP.min(width - column / STRIP * STRIP);
            let value =
                self.strips[column / STRIP][(part / all * strip_width + column % STRIP) * all + part % all];
            Complex::new(value.re.into(), value.im.into())
        };
        Ok(parts.iter().flat_map(|&part| (0..width).map(move |column| value(part, column))).collect())
    }
}
