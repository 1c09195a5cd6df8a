//! The CPU back end. With [`crate::OneThread`] it is the one-thread back end; a host gives it a team.

mod butterfly;
mod choice;
mod cost;
mod layout;
mod loading;
mod panel;
mod rows;
mod scan;
mod shelf;
mod slots;
mod tables;
mod whole;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use num_complex::Complex;

pub(crate) use butterfly::{Pair, dft};
pub use choice::Resources;
pub use layout::Layout;
pub(crate) use panel::Panel;
use panel::Workspace;
use rows::{AddEnergies, Keep, Twiddle};
use scan::{Maxima, Measure, Select};
pub use shelf::Shelf;
use shelf::Shelving;
use slots::SharedSlots;
use tables::Tables;

use crate::backend::{Backend, Load, Row};
use crate::dense::Dense;
use crate::scratch::Arena;
use crate::sparse::{Geometry, Shortlist};
use crate::{Device, Error, Real, Team};

/// Opening fewer values than this takes less time than waking another thread.
const SHARED_OPENING: usize = 1 << 15;

/// The [`Backend`] that runs on the CPU, in memory that its caller owns.
pub struct CpuBackend<'a, T> {
    layout: &'a Layout,
    tables: Tables<'a>,
    dense: &'a dyn Dense<T>,
    team: &'a dyn Team,
    slots: &'a mut [T],
    slot_len: usize,
    /// One part for each worker.
    parts: &'a mut [u8],
    /// Each part holds the panel of its own number, transformed.
    probed: bool,
    /// The greatest power of a whole signal, which its sweep has already opened.
    whole_power: T,
    whole_maxima: Maxima<T>,
    shelving: Option<Shelving<'a>>,
}

impl<'a, T: Real> CpuBackend<'a, T> {
    /// Computes the tables of `layout`, which are then only read, and must not move.
    ///
    /// # Errors
    /// If `tables` is shorter than [`Layout::table_bytes`], or the layout is for another type.
    pub fn fill_tables(layout: &Layout, tables: &mut [u8]) -> Result<(), Error> {
        check::<T>(layout, layout.table_bytes(), tables.len())?;
        tables::fill::<T>(layout, tables);
        Ok(())
    }

    /// A back end with filled `tables`, and a `dense` transform of [`Layout::dense_len`].
    ///
    /// # Errors
    /// If `scratch` is shorter than [`Layout::scratch_bytes`], or the layout is for another type.
    #[inline]
    pub fn new(
        layout: &'a Layout,
        tables: &'a [u8],
        dense: &'a dyn Dense<T>,
        team: &'a dyn Team,
        scratch: &'a mut [u8],
    ) -> Result<Self, Error> {
        check::<T>(layout, layout.table_bytes(), tables.len())?;
        check::<T>(layout, layout.scratch_bytes(), scratch.len())?;
        check::<T>(layout, dense.scratch_len() * size_of::<Complex<T>>(), layout.part_bytes())?;
        let mut arena = Arena::new(scratch);
        Ok(Self {
            layout,
            tables: Tables::new(layout, tables),
            dense,
            team,
            slots: arena.take(layout.slots * layout.slot_len()),
            parts: arena.take(layout.workers * layout.part_bytes()),
            slot_len: layout.slot_len(),
            probed: false,
            whole_power: T::zero(),
            whole_maxima: Zeroable::zeroed(),
            shelving: None,
        })
    }

    /// Lets a search that needs many passes put its rows on `shelf`, and fetch them from there.
    pub fn use_shelf(&mut self, shelf: &'a dyn Shelf) {
        self.shelving = Some(Shelving::new(shelf));
    }

    /// Firmware has nowhere to put rows by, and is spared the code.
    #[inline(always)]
    fn shelving<'s>(shelving: &'s mut Option<Shelving<'a>>) -> Option<&'s mut Shelving<'a>> {
        shelving.as_mut().filter(|_| cfg!(not(target_os = "none")))
    }

    fn transform(layout: &Layout, tables: Tables<'_>, load: Load<'_, T>, index: usize, part: &mut [u8]) {
        T::transform_panel(
            layout.level,
            Panel { layout, tables, load, index, workspace: Workspace::new(layout, part) },
        );
    }

    /// Sets `energies` to `factor` times the workers' sums.
    fn gather_energies(&mut self, factor: f64, energies: &mut [T]) {
        let (layout, tables, factor) = (self.layout, self.tables, T::of(factor));
        energies.fill(T::zero());
        for part in self.parts.chunks_exact_mut(layout.part_bytes()) {
            let sums = Workspace::new(layout, part).energies;
            T::dispatch(layout.level, AddEnergies { layout, tables, sums, factor, energies });
        }
    }

    #[inline]
    fn slot(&self, row: Row) -> &[T] {
        &self.slots[row.slot as usize * self.slot_len..]
    }
}

/// Runs `task` on each worker's part, with the part's number.
fn in_each_part(layout: &Layout, team: &dyn Team, parts: &mut [u8], task: impl Fn(usize, &mut [u8]) + Sync) {
    let parts = SharedSlots::new(parts, layout.part_bytes());
    team.run(layout.workers, &mut [], 0, &|index, _| {
        // SAFETY: a team gives out each index once.
        task(index, unsafe { parts.part(index, 0..layout.part_bytes()) })
    });
}

#[inline]
fn check<T>(layout: &Layout, needed: usize, given: usize) -> Result<(), Error> {
    if layout.value_bytes != size_of::<T>() {
        return Err(Error::BadSetting { name: "layout", expected: "made for the back end's type" });
    }
    if given < needed { Err(Error::TooLittleMemory { needed, given }) } else { Ok(()) }
}

/// Clears what follows the bins of `bucket`, and gives their greatest and their summed power.
#[inline]
fn trim_and_measure<T: Real>(
    layout: &Layout,
    bucket: usize,
    slot: &mut [T],
    maxima: &mut Maxima<T>,
) -> (T, T) {
    let len = 2 * layout.geometry.bins_in(bucket);
    let row = &mut slot[..layout.whole_groups(len)];
    row[len..].fill(T::zero());
    // A real signal's first and middle bins are real, whatever the rounding.
    let geometry = &layout.geometry;
    for place in [0, len / 2 - 1] {
        let index = bucket + geometry.rows * place;
        if !geometry.complex && (index == 0 || 2 * index == geometry.padded()) {
            row[2 * place + 1] = T::zero();
        }
    }
    T::dispatch(layout.level, Measure(row, maxima))
}

impl<T: Real> Backend<T> for CpuBackend<'_, T> {
    fn device(&self) -> Device {
        Device::Cpu
    }

    fn geometry(&self) -> Geometry {
        self.layout.geometry
    }

    fn slots(&self) -> usize {
        self.layout.slots
    }

    fn probe(&mut self, load: Load<'_, T>, energies: &mut [T]) -> Result<(), Error> {
        let layout = self.layout;
        let tables = self.tables;
        in_each_part(layout, self.team, self.parts, |index, part| {
            Workspace::new(layout, part).energies.fill(T::zero());
            Self::transform(layout, tables, load, index, part);
        });
        self.probed = true;
        let probed = (layout.workers * layout.groups * layout.group_len()).min(layout.row_len());
        self.gather_energies(
            (layout.geometry.columns as f64) * (layout.row_len() as f64 / probed as f64),
            energies,
        );
        Ok(())
    }

    fn sweep(&mut self, load: Load<'_, T>, keep: &[u32], energies: Option<&mut [T]>) -> Result<(), Error> {
        let (layout, tables) = (self.layout, self.tables);
        // Covers the rounding of the sums here, and of the transforms that open the buckets.
        let margin = 1.0 + T::epsilon().wide() * (layout.groups_in_row() + 256) as f64;
        if layout.geometry.is_whole() {
            let scratch = Arena::new(self.parts).take(self.dense.scratch_len());
            whole::transform(layout, tables, self.dense, &load, self.slots, scratch);
            let (greatest, sum) = trim_and_measure(layout, 0, self.slots, &mut self.whole_maxima);
            self.whole_power = greatest;
            energies.into_iter().for_each(|energies| energies[0] = sum * T::of(margin));
            return load.source.check();
        }

        let slots = SharedSlots::new(self.slots, layout.slot_len());
        let mut filling = None;
        if let Some(shelving) = Self::shelving(&mut self.shelving) {
            if energies.is_none() && shelving.fetch(layout, self.team, keep, &slots) {
                return Ok(());
            }
            filling = shelving.begin_pass(layout, energies.is_some()).then_some(&*shelving);
        }
        let keep_rows = |index: usize, part: &mut [u8]| {
            if let Some(shelving) = filling {
                shelving.store::<T>(layout, tables, index, part);
            }
            let (panel, start) = (Workspace::<T>::new(layout, part).panel, layout.kept_values(index).start);
            // SAFETY: each panel's index comes here once, and panels share no columns.
            T::dispatch(layout.level, unsafe {
                Keep::new(layout, tables, (index, panel), keep, &slots, start)
            });
        };
        let done = if core::mem::take(&mut self.probed) { layout.workers } else { 0 };
        if done > 0 {
            in_each_part(layout, self.team, self.parts, keep_rows);
        } else if energies.is_some() {
            in_each_part(layout, self.team, self.parts, |_, part| {
                Workspace::new(layout, part).energies.fill(T::zero())
            });
        }
        // A worker takes a few panels in a row, as it prefetches each one during the last.
        let left = layout.panels() - done;
        let run = left.div_ceil(4 * layout.workers).max(1);
        self.team.run(left.div_ceil(run), self.parts, layout.part_bytes(), &|task, part| {
            for index in (done + task * run..layout.panels()).take(run) {
                if load.source.check().is_err() {
                    return;
                }
                Self::transform(layout, tables, load, index, part);
                keep_rows(index, part);
            }
        });
        if let Some(energies) = energies {
            self.gather_energies(layout.geometry.columns as f64 * margin, energies);
        }
        load.source.check()
    }

    fn open(&mut self, rows: &[Row], strongest: &mut [T]) -> Result<(), Error> {
        let (layout, tables, dense) = (self.layout, self.tables, self.dense);
        if layout.geometry.is_whole() {
            strongest[0] = self.whole_power;
            return Ok(());
        }
        if !rows.is_sorted_by(|a, b| a.slot < b.slot) {
            return Err(Error::BadSetting { name: "rows to open", expected: "in rising order of slot" });
        }
        let (columns, slot_len) = (layout.geometry.columns, layout.slot_len());
        let slots = SharedSlots::new(self.slots, slot_len);
        let run =
            if layout.workers == 1 { rows.len().max(1) } else { (SHARED_OPENING / 2).div_ceil(columns) };
        self.team.run(rows.len().div_ceil(run), self.parts, layout.part_bytes(), &|task, part| {
            let scratch = Arena::new(part).take(dense.scratch_len());
            let rows = &rows[task * run..rows.len().min((task + 1) * run)];
            for (index, row) in rows.iter().enumerate() {
                let bucket = row.bucket as usize;
                let ahead = rows.get(index + 1).map_or(0, |next| (next.slot - row.slot) as usize * slot_len);
                // SAFETY: the rows' slots differ, and each row belongs to one task.
                let slot = unsafe { slots.part(row.slot as usize, 0..slot_len) };
                T::dispatch(layout.level, Twiddle { tables, bucket, columns, row: slot, ahead });
                dense.transform(cast_slice_mut(&mut slot[..2 * columns]), scratch);
                slot[slot_len - 1] = trim_and_measure(layout, bucket, slot, &mut Zeroable::zeroed()).0;
            }
        });
        for row in rows {
            strongest[row.bucket as usize] = self.slots[(row.slot as usize + 1) * slot_len - 1];
        }
        Ok(())
    }

    fn select(
        &mut self,
        row: Row,
        gates: Option<&[T]>,
        shortlist: &mut Shortlist<'_, T>,
    ) -> Result<(), Error> {
        let (geometry, bucket) = (&self.layout.geometry, row.bucket as usize);
        let row = &self.slot(row)[..self.layout.whole_groups(2 * geometry.bins_in(bucket))];
        let maxima = geometry.is_whole().then_some(&self.whole_maxima);
        T::dispatch(self.layout.level, Select { geometry, bucket, row, gates, maxima, shortlist });
        Ok(())
    }

    fn bins(&mut self, row: Row) -> Result<&[Complex<T>], Error> {
        Ok(cast_slice(&self.slot(row)[..2 * self.layout.geometry.bins_in(row.bucket as usize)]))
    }
}
