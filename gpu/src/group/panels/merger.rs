//! The panels of a signal as one back end. The last transform of each part that is opened is done here.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};
use spectile_core::backend::{Backend, Geometry, Load, Remote, Row, Shortlist};
use spectile_core::{Complex, Device, Error, Real};

use super::{Cut, Panels};
use crate::fft::{Loading, offer, root, tidy};

/// What the search runs on when it is split.
pub struct Merger<'a, T> {
    panels: &'a mut dyn Panels,
    cut: Cut,
    slots: usize,
    /// How many parts are gathered at once. A few times as many are cached.
    most_parts: usize,
    transform: Arc<dyn Fft<f64>>,
    /// The bucket in each slot, and the energy of each of their parts.
    held: Vec<u32>,
    bounds: Vec<f64>,
    opened: HashMap<usize, Vec<Complex<T>>>,
    row: Vec<Complex<T>>,
}

/// Adds the panels' energies.
fn total(energies: Vec<Vec<f64>>) -> Vec<f64> {
    let add = |mut sums: Vec<f64>, energies: Vec<f64>| {
        sums.iter_mut().zip(energies).for_each(|(sum, energy)| *sum += energy);
        sums
    };
    energies.into_iter().reduce(add).unwrap_or_default()
}

impl<'a, T: Real> Merger<'a, T> {
    /// The panels can keep `slots` rows, and gather about `values` in all at once.
    pub fn new(panels: &'a mut dyn Panels, cut: Cut, slots: usize, values: usize) -> Self {
        let (transform, most_parts) =
            (FftPlanner::new().plan_fft_forward(cut.columns), (values / cut.columns).max(1));
        let (held, bounds, opened, row) = Default::default();
        Self { panels, cut, slots, most_parts, transform, held, bounds, opened, row }
    }

    /// Opens those of `parts`, no more than `most_parts`, that are not open.
    fn open_parts(&mut self, parts: &[usize]) -> Result<(), Error> {
        if self.opened.len() > 4 * self.most_parts {
            self.opened.retain(|part, _| parts.contains(part));
        }
        let shut: Vec<_> = parts.iter().copied().filter(|part| !self.opened.contains_key(part)).collect();
        if shut.is_empty() {
            return Ok(());
        }
        let (gathered, Cut { geometry, parts: all, columns, .. }) = (self.panels.gather(&shut)?, self.cut);
        let (held, transform) = (&self.held, &self.transform);
        let open = |(number, &part): (usize, &usize)| {
            let (bucket, first) = (held[part / all] as usize, part % all);
            let pieces = gathered
                .iter()
                .map(|panel| &panel[number * (panel.len() / shut.len())..][..panel.len() / shut.len()]);
            let mut values = pieces.collect::<Vec<_>>().concat();
            let turn = |column: usize| root((bucket + geometry.rows * first) * column, geometry.padded());
            let fine: Vec<_> = (0..columns.min(32)).map(turn).collect();
            for (block, values) in values.chunks_mut(32).enumerate() {
                let coarse = turn(32 * block);
                values.iter_mut().zip(&fine).for_each(|(value, fine)| *value *= coarse * fine);
            }
            transform.process(&mut values);
            let bins = (first..geometry.bins_in(bucket)).step_by(all).zip(values);
            (
                part,
                bins.map(|(place, value)| {
                    tidy(&geometry, bucket, place, Complex::new(T::of(value.re), T::of(value.im)))
                })
                .collect(),
            )
        };
        let opened: Vec<(_, Vec<_>)> =
            shut.par_iter().enumerate().with_min_len((1 << 13) / columns + 1).map(open).collect();
        self.opened.extend(opened);
        Ok(())
    }
}

impl<T: Real> Backend<T> for Merger<'_, T> {
    fn device(&self) -> Device {
        Device::Cpu
    }

    fn geometry(&self) -> Geometry {
        self.cut.geometry
    }

    fn slots(&self) -> usize {
        self.slots
    }

    fn probe(&mut self, load: Load<'_, T>, energies: &mut [T]) -> Result<(), Error> {
        let estimates = total(self.panels.probe(Loading::of(&load))?);
        energies.iter_mut().zip(estimates).for_each(|(energy, estimate)| *energy = T::of(estimate));
        Ok(())
    }

    fn sweep(&mut self, load: Load<'_, T>, keep: &[u32], energies: Option<&mut [T]>) -> Result<(), Error> {
        let mut sums = total(self.panels.sweep(Loading::of(&load), keep)?);
        (self.held, self.bounds) = (keep.to_vec(), sums.split_off(self.cut.geometry.buckets()));
        self.opened.clear();
        energies.into_iter().flatten().zip(sums).for_each(|(energy, sum)| *energy = T::of(sum));
        Ok(())
    }

    fn open(&mut self, _: &[Row], _: &mut [T]) -> Result<(), Error> {
        Ok(())
    }

    fn select(
        &mut self,
        row: Row,
        gates: Option<&[T]>,
        shortlist: &mut Shortlist<'_, T>,
    ) -> Result<(), Error> {
        self.select_all(&[row], gates, shortlist)
    }

    fn bins(&mut self, row: Row) -> Result<&[Complex<T>], Error> {
        let (all, first) = (self.cut.parts, row.slot as usize * self.cut.parts);
        self.row.resize(self.cut.geometry.bins_in(row.bucket as usize), Complex::from(T::zero()));
        for parts in (first..first + all).collect::<Vec<_>>().chunks(self.most_parts) {
            self.open_parts(parts)?;
            for part in parts {
                self.row
                    .iter_mut()
                    .skip(part % all)
                    .step_by(all)
                    .zip(&self.opened[part])
                    .for_each(|(bin, value)| *bin = *value);
            }
        }
        Ok(&self.row)
    }

    fn remote(&mut self) -> Option<&mut dyn Remote<T>> {
        Some(self)
    }
}

impl<T: Real> Remote<T> for Merger<'_, T> {
    /// The search's own proof, one level down: a part whose energy is below the threshold holds no winner.
    fn select_all(
        &mut self,
        rows: &[Row],
        gates: Option<&[T]>,
        shortlist: &mut Shortlist<'_, T>,
    ) -> Result<(), Error> {
        let (Cut { geometry, parts: all, .. }, mut batch_len) =
            (self.cut, shortlist.wanted().saturating_mul(2));
        let mut waiting: Vec<_> =
            rows.iter().flat_map(|row| (0..all).map(move |part| row.slot as usize * all + part)).collect();
        loop {
            waiting.retain(|&part| self.bounds[part] >= shortlist.threshold().into());
            let Some(last) = waiting.len().checked_sub(1) else { return Ok(()) };
            let first = (last + 1).saturating_sub(batch_len.min(self.most_parts));
            waiting.select_nth_unstable_by(first, |&a, &b| self.bounds[a].total_cmp(&self.bounds[b]));
            let batch = waiting.split_off(first);
            self.open_parts(&batch)?;
            for part in batch {
                let bins = (part % all..).step_by(all).zip(self.opened[&part].iter().copied());
                offer((&geometry, self.held[part / all] as usize), bins, gates, shortlist);
            }
            shortlist.settle();
            batch_len = batch_len.saturating_mul(8);
        }
    }

    fn bin(&mut self, row: Row, place: usize) -> Result<Complex<T>, Error> {
        let all = self.cut.parts;
        let part = row.slot as usize * all + place % all;
        if !self.opened.contains_key(&part) {
            // The neighbouring bins will be read next.
            let near = self
                .held
                .iter()
                .enumerate()
                .filter(|(_, bucket)| (1..=8).contains(&bucket.abs_diff(row.bucket)));
            let parts = [part].into_iter().chain(near.map(|(slot, _)| slot * all + place % all));
            self.open_parts(&parts.take(self.most_parts).collect::<Vec<_>>())?;
        }
        Ok(self.opened[&part][place / all])
    }

    fn largest(&mut self) -> Result<Option<T>, Error> {
        Ok(None)
    }

    fn samples(&mut self, _: &[usize], _: &mut [Complex<T>]) -> Result<bool, Error> {
        Ok(false)
    }
}
