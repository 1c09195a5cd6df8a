//! `peaks`: passes that keep rows settle what they can, and the rules judge the rest band by band.

use super::held::{Band, Held, Part};
use super::input::Stop;
use super::skim::Skim;
use super::sweep::{Rows, Sweeper, bound};
use super::walk::walk;
use super::word::Word;
use crate::Peak;
use crate::peaks::lines::{Line, Lines};
use crate::peaks::standards::{Prepared, Standards, Units};
use crate::scalar::{Scalar, num};
use crate::scratch::Arena;

pub(super) fn search<'s, W: Word>(
    sweeper: &mut Sweeper<'_, W>,
    prepared: &Prepared<W::Scalar>,
    units: &Units<W::Scalar>,
    mut arena: Arena<'s>,
) -> Result<&'s [Peak], Stop> {
    let layout = sweeper.layout;
    if layout.k == 0 || prepared.is_too_short {
        return Ok(&[]);
    }
    let mut search = Search {
        prepared,
        standards: prepared.standards(units, num(0.0)),
        doubts: arena.take(layout.bands),
        keys: arena.take(layout.keys),
        vague: num(0.0),
        lines: 0,
    };
    // The list of lines stays at the start of the arena. What follows it changes with each phase.
    let whole = search.survey(sweeper, units, arena.lend())?;
    if !whole {
        search.visit_bands(sweeper, arena.lend())?;
    }
    let lines: &[Line<W::Scalar>] = arena.take(search.lines);
    Ok(prepared.read_peaks(lines, &search.standards, arena.take(layout.k)))
}

/// What is known of a signal, apart from its lines.
pub(super) struct Search<'a, F> {
    pub prepared: &'a Prepared<F>,
    pub standards: Standards<'a, F>,
    /// For each band, the greatest power that is known to lie in it and is not yet explained.
    pub doubts: &'a mut [F],
    /// The same for power that may lie anywhere.
    pub vague: F,
    pub keys: &'a mut [usize],
    /// How many lines there are.
    lines: usize,
}

impl<F: Scalar> Search<'_, F> {
    /// The power that a bin needs, if it is to change the result.
    #[inline]
    pub fn needed(&self, lines: &Lines<'_, F>) -> F {
        lines.needed().max(self.standards.least_bin)
    }

    /// Opens the strong buckets. Says whether that was the whole spectrum, which is then done with.
    #[inline(never)]
    fn survey<W: Word<Scalar = F>>(
        &mut self,
        sweeper: &mut Sweeper<'_, W>,
        units: &Units<F>,
        mut arena: Arena<'_>,
    ) -> Result<bool, Stop> {
        let (layout, lobe) = (sweeper.layout, &self.prepared.lobe);
        let mut lines = Lines::new(lobe, layout.k, arena.take(layout.first_lines), 0);
        let mut rows = Rows::new(layout, &mut arena);
        self.doubts.fill(F::zero());
        loop {
            let (held, energies) = sweeper.rows(&mut rows, true)?;
            let skim = Skim::new(self, &held, energies, self.needed(&lines));
            if sweeper.passes() == 1 {
                let energy = if layout.is_whole() { skim.energy } else { bound(layout, sweeper.energy) };
                self.standards = self.prepared.standards(units, energy);
                lines.insert(&Line::mean(lobe, W::complex(sweeper.first_bin)));
            }
            skim.settle(self, &held, energies, &mut lines);
            if layout.is_whole() {
                lines.keep_steady();
                self.lines = match self.vague > self.needed(&lines) {
                    true => walk(self, &held, lines, arena.take(layout.comb.segments)),
                    false => lines.all().len(),
                };
                return Ok(true);
            }
            // Many buckets of noise alone are cheaper to rule out band by band, where the floor is known.
            let (rest, needed) = (rows.greatest_bound(layout), self.needed(&lines));
            let is_noise = rest < skim.noise * F::whole(4 * layout.columns as isize);
            if rest <= needed
                || sweeper.passes() == layout.row_passes
                || (is_noise && rows.count_above(layout, needed) > layout.slots)
            {
                self.vague = self.vague.max(rest);
                lines.keep_steady();
                self.lines = lines.all().len();
                return Ok(false);
            }
        }
    }

    /// Makes a pass for each band that may change the result, the most promising first.
    #[inline(never)]
    fn visit_bands<W: Word<Scalar = F>>(
        &mut self,
        sweeper: &mut Sweeper<'_, W>,
        mut arena: Arena<'_>,
    ) -> Result<(), Stop> {
        let (layout, lobe) = (sweeper.layout, &self.prepared.lobe);
        // The column's buffer shares its memory with the lines that only one band needs.
        let (mut shared, sums) = (arena.split(layout.shared_bytes), arena.take(layout.band_len()));
        loop {
            let (mut index, mut doubt) = (0, num(-1.0));
            for (place, &other) in self.doubts.iter().enumerate() {
                (index, doubt) = if other > doubt { (place, other) } else { (index, doubt) };
            }
            let mut arena = shared.lend();
            let lines = Lines::new(lobe, layout.k, arena.take(layout.first_lines), self.lines);
            let Some(entry) = self.doubts.get_mut(index).filter(|_| doubt >= F::zero()) else {
                return Ok(());
            };
            *entry = num(-1.0);
            if doubt.max(self.vague) <= self.needed(&lines) {
                return Ok(());
            }
            let band = Band::new(layout, index);
            let reach = (layout.band_bins / 2 + 3 * layout.comb.segment_bins()) as isize;
            if !self.prepared.bars.is_near_band(lobe, (band.start + layout.band_bins / 2) as isize, reach) {
                continue;
            }
            let values = sums.get_mut(..band.len + layout.wings()).unwrap_or_default();
            sweeper.band(&band, arena.take(layout.buffer_len), values)?;

            let mut arena = shared.lend();
            let lines = Lines::new(lobe, layout.k, arena.take(layout.lines), self.lines);
            self.lines = walk(
                self,
                &Held::<W> { layout, part: Part::Band(band), values },
                lines,
                arena.take(layout.comb.segments),
            );
        }
    }
}
