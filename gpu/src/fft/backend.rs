//! One device as core's search sees it.
//!
//! The search is not `async`, but it is deterministic. So where the caller must not block, it stops at the first
//! question that has no answer yet, and is run again from the start once that has come.

use std::collections::{HashMap, HashSet};

use bytemuck::pod_collect_to_vec;
use spectile_core::backend::{Backend, Geometry, Load, Remote, Row, Shortlist};
use spectile_core::{Complex, Device, Error, Fault, Real};

use super::layout::Layout;
use super::questions::{Answerer, Question, sample_of};
use super::select::{List, MOST_WANTED, SLACK, Selection, size_key, tidy};
use super::sweep::Loading;
use crate::driver::Failure;

/// Reading this many bins takes about as long as a round trip.
pub const CHEAP_BINS: usize = 1 << 13;

/// What outlives one run of the search.
pub struct Dialogue<'a> {
    pub answerer: Answerer<'a>,
    pub answers: Vec<Vec<u32>>,
    pub unanswered: Option<Question>,
}

pub struct GpuBackend<'a, 'job, T> {
    dialogue: &'a mut Dialogue<'job>,
    layout: &'job Layout,
    asked: usize,
    /// The buckets in the slots, and how many rows have been opened in all.
    held: Vec<u32>,
    pub opened: usize,
    /// The rows that the search has last said it will read, and those that have been read whole.
    expected: Vec<Row>,
    rows: HashMap<u32, Vec<Complex<T>>>,
    /// Neighbouring bins lie at the same place in different rows, so a page is a few places of every row.
    pages: HashMap<usize, Vec<Complex<T>>>,
}

impl<'a, 'job, T: Real> GpuBackend<'a, 'job, T> {
    pub fn new(dialogue: &'a mut Dialogue<'job>) -> Self {
        let (layout, rows, pages) = (dialogue.answerer.sweeper.layout, HashMap::new(), HashMap::new());
        Self { dialogue, layout, asked: 0, held: Vec::new(), opened: 0, expected: Vec::new(), rows, pages }
    }

    fn ask<A: bytemuck::Pod>(&mut self, question: Question) -> Result<Vec<A>, Error> {
        let dialogue = &mut *self.dialogue;
        if dialogue.answerer.sweeper.context.blocks {
            return Ok(pod_collect_to_vec(&pollster::block_on(dialogue.answerer.answer(question))?));
        }
        self.asked += 1;
        let answer = dialogue.answers.get(self.asked - 1).map(|answer| pod_collect_to_vec(answer));
        // The error only ends this run.
        answer.ok_or_else(|| (dialogue.unanswered = Some(question), Error::Empty).1)
    }

    /// The search takes for granted that finite samples have bins, and finite ones.
    fn expect(&self, is_possible: bool) -> Result<(), Error> {
        let impossible = || Failure::new(Fault::WrongAnswer, "its bins are missing or are NaN");
        if is_possible { Ok(()) } else { Err(self.dialogue.answerer.sweeper.context.fail(impossible())) }
    }

    /// How many bins one read may gather.
    fn most_bins(&self) -> usize {
        self.layout.small_bytes / self.layout.complex_bytes()
    }

    /// Makes sure that `row` has been read, with as many of `likely` as fit.
    fn fetch(&mut self, row: Row, likely: &[Row]) -> Result<&[Complex<T>], Error> {
        let geometry = self.layout.geometry;
        if !self.rows.contains_key(&row.bucket) {
            let others = likely
                .iter()
                .filter(|other| other.bucket != row.bucket && !self.rows.contains_key(&other.bucket));
            let rows: Vec<_> =
                [&row].into_iter().chain(others).take((self.most_bins() / geometry.columns).max(1)).collect();
            let (slots, len) = (rows.iter().map(|row| row.slot).collect(), geometry.columns);
            let values: Vec<Complex<T>> = self.ask(Question::Bins { slots, first: 0, len })?;
            self.expect(values.iter().all(|value| !value.norm_sqr().is_nan()))?;
            if self.rows.len() * len > self.most_bins() {
                self.rows.clear();
            }
            for (row, values) in rows.into_iter().zip(values.chunks_exact(len)) {
                let places = values[..geometry.bins_in(row.bucket as usize)].iter().enumerate();
                self.rows.insert(
                    row.bucket,
                    places
                        .map(|(place, &value)| tidy(&geometry, row.bucket as usize, place, value))
                        .collect(),
                );
            }
        }
        Ok(&self.rows[&row.bucket])
    }

    /// Has the device list ever more bins until the rest cannot win. False if they were too many.
    fn select_on_device(
        &mut self,
        rows: &[Row],
        gates: Option<&[T]>,
        shortlist: &mut Shortlist<'_, T>,
        offered: &mut HashSet<(usize, usize)>,
    ) -> Result<bool, Error> {
        let (geometry, most) = (self.layout.geometry, self.most_bins() / 2);
        let key = |power: T| size_key(size_of::<T>() == 8, power.into());
        let gates: Option<Vec<_>> =
            gates.map(|gates| gates.iter().map(|&gate| key(gate).saturating_sub(SLACK)).collect());
        let buckets: HashSet<_> = rows.iter().map(|row| row.bucket as usize).collect();
        let mut wanted = Some(shortlist.wanted() + 8);
        loop {
            wanted = wanted.filter(|&wanted| wanted <= MOST_WANTED && 8 * wanted <= most);
            let capacity =
                wanted.map_or(self.held.len() * geometry.columns, |wanted| 4 * wanted + 256).min(most);
            let floor = key(shortlist.threshold()).saturating_sub(SLACK);
            let words: Vec<u32> =
                self.ask(Question::Select(Selection { wanted, floor, capacity }, gates.clone()))?;
            let list = List(&words);
            self.expect(list.count() > 0 || floor > 0 || gates.is_some())?;
            if list.count() > capacity {
                match wanted.take() {
                    Some(_) => continue,
                    None => return Ok(false),
                }
            }
            let bins = list
                .bins(&geometry)
                .filter(|&(bucket, place, _)| buckets.contains(&bucket) && offered.insert((bucket, place)));
            bins.for_each(|(bucket, place, value)| shortlist.offer(&geometry, bucket, place, value));
            shortlist.settle();
            if list.level() <= floor || list.level() + SLACK <= key(shortlist.threshold()) {
                return Ok(true);
            }
            wanted = wanted.map(|wanted| 8 * wanted);
        }
    }
}

/// Offers the bins, each with its place, that reach the threshold and their gates.
pub fn offer<T: Real>(
    (geometry, bucket): (&Geometry, usize),
    bins: impl Iterator<Item = (usize, Complex<T>)>,
    gates: Option<&[T]>,
    shortlist: &mut Shortlist<'_, T>,
) {
    for (place, value) in bins {
        let power = value.norm_sqr();
        if power >= shortlist.threshold() && gates.is_none_or(|gates| power >= gates[place]) {
            shortlist.offer(geometry, bucket, place, value);
        }
    }
}

impl<T: Real> Backend<T> for GpuBackend<'_, '_, T> {
    fn device(&self) -> Device {
        self.dialogue.answerer.sweeper.context.info.id
    }

    fn geometry(&self) -> Geometry {
        self.layout.geometry
    }

    fn slots(&self) -> usize {
        self.layout.slots.min(self.layout.geometry.buckets())
    }

    fn probe(&mut self, load: Load<'_, T>, energies: &mut [T]) -> Result<(), Error> {
        self.ask(Question::Probe(Loading::of(&load))).map(|answer| energies.copy_from_slice(&answer))
    }

    fn sweep(&mut self, load: Load<'_, T>, keep: &[u32], energies: Option<&mut [T]>) -> Result<(), Error> {
        (self.held, self.opened) = (keep.to_vec(), self.opened + keep.len());
        (self.expected, self.rows, self.pages) = Default::default();
        let mut answer: Vec<T> =
            self.ask(Question::Sweep(Loading::of(&load), keep.to_vec(), energies.is_some()))?;
        let geometry = self.layout.geometry;
        if let (&mut [ref mut half], 1, false) = (&mut *answer, geometry.rows, geometry.complex) {
            // The bins of a whole real signal hold half of its energy, but for those that have no mirror image.
            let middle = geometry.columns.is_multiple_of(2).then_some(geometry.columns / 2);
            for place in middle.into_iter().chain([0]) {
                *half += T::of(0.5) * self.bin(Row { bucket: 0, slot: 0 }, place)?.norm_sqr();
            }
        }
        energies.into_iter().for_each(|energies| energies.copy_from_slice(&answer));
        Ok(())
    }

    fn open(&mut self, rows: &[Row], _: &mut [T]) -> Result<(), Error> {
        self.expected = rows.to_vec();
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
        let likely = if self.rows.contains_key(&row.bucket) { Vec::new() } else { self.expected.clone() };
        self.fetch(row, &likely)
    }

    fn remote(&mut self) -> Option<&mut dyn Remote<T>> {
        Some(self)
    }
}

impl<T: Real> Remote<T> for GpuBackend<'_, '_, T> {
    fn select_all(
        &mut self,
        rows: &[Row],
        gates: Option<&[T]>,
        shortlist: &mut Shortlist<'_, T>,
    ) -> Result<(), Error> {
        let (geometry, mut offered) = (self.layout.geometry, HashSet::new());
        if rows.len() * geometry.columns > CHEAP_BINS
            && self.select_on_device(rows, gates, shortlist, &mut offered)?
        {
            return Ok(());
        }
        // There are few bins, or a great many are wanted or tie.
        for (number, &row) in rows.iter().enumerate() {
            let (bucket, bins) =
                (row.bucket as usize, self.fetch(row, &rows[number..])?.iter().copied().enumerate());
            offer(
                (&geometry, bucket),
                bins.filter(|&(place, _)| !offered.contains(&(bucket, place))),
                gates,
                shortlist,
            );
        }
        Ok(())
    }

    fn bin(&mut self, row: Row, place: usize) -> Result<Complex<T>, Error> {
        if let Some(bins) = self.rows.get(&row.bucket) {
            return Ok(bins[place]);
        }
        let geometry = self.layout.geometry;
        let page_len = (CHEAP_BINS.min(self.most_bins()) / self.held.len()).max(1);
        let first = place / page_len * page_len;
        let len = page_len.min(geometry.columns - first);
        if !self.pages.contains_key(&first) {
            let page =
                self.ask(Question::Bins { slots: (0..self.held.len() as u32).collect(), first, len })?;
            if self.pages.len() * CHEAP_BINS > self.most_bins() {
                self.pages.clear();
            }
            self.pages.insert(first, page);
        }
        Ok(tidy(
            &geometry,
            row.bucket as usize,
            place,
            self.pages[&first][row.slot as usize * len + place - first],
        ))
    }

    fn largest(&mut self) -> Result<Option<T>, Error> {
        let answer = self
            .dialogue
            .answerer
            .resident
            .is_some()
            .then(|| self.ask::<f64>(Question::Largest))
            .transpose()?;
        Ok(answer.map(|answer| T::of(answer[0])))
    }

    fn samples(&mut self, indices: &[usize], samples: &mut [Complex<T>]) -> Result<bool, Error> {
        let Some((_, kind)) = self.dialogue.answerer.resident else { return Ok(false) };
        let values: Vec<T> = self.ask(Question::Samples(indices.to_vec()))?;
        for (sample, parts) in samples.iter_mut().zip(values.chunks_exact(kind.width)) {
            *sample = sample_of(parts);
        }
        Ok(true)
    }
}
