//! The compact engine: the sparse FFT for one scalar core and a few kilobytes.
//!
//! It transforms one column at a time, needs no tables of twiddles, and has no path that panics. It
//! shares its butterflies with the vector engine, and `peaks` shares the rules that say what a peak is.
//! A plan refers to its code by pointer, so that only what a `const` plan needs is linked.

// A sample passes through the modules in this order. `input` reads it and `intake` makes it a `word`.
// `column` windows it and starts the `fft`, and `sweep` keeps what is wanted of each column. `bins`
// takes the best of what is then `held`. `peaks` tries to `skim` it, and else has the rules `walk` it.

mod best;
mod bins;
mod column;
mod fft;
mod fixed_point;
mod held;
mod input;
mod intake;
mod layout;
mod lone;
mod order;
mod peaks;
mod skim;
mod sweep;
mod walk;
mod word;

use core::fmt;

use column::{Loader, Loading};
use fft::Fft;
pub(crate) use fixed_point::Q;
pub(crate) use input::{Input, Panel, Stop, Strip};
use intake::Intake;
pub(crate) use layout::{Layout, Needs};
use sweep::Sweeper;
use word::Circle;
pub use word::Word;

use crate::peaks::standards::{Prepared, Units};
use crate::plan::Request;
use crate::scalar::num;
use crate::scratch::Arena;
use crate::{Bins, Found, Item, Job, Peaks, Sample};

type Outcome<'s, S, J> = Result<Found<&'s [Item<S, J>]>, Stop>;

/// A job, laid out and tied to its code.
pub(crate) struct Program<S: Sample, J: Job, W: Word> {
    pub layout: Layout,
    job: J,
    fft: Fft<W>,
    /// The circle of the signal's own length, without padding.
    circle: Circle,
    /// What the loader and the transform multiply a sample by, in the units of the word's scalar.
    gain: W::Scalar,
    prepared: Option<Prepared<W::Scalar>>,
    load: Loader<S, W>,
    run: for<'s> fn(&Self, &mut dyn Input<S>, Arena<'s>) -> Outcome<'s, S, J>,
}

impl<S: Sample, W: Word> Program<S, Bins, W> {
    pub const fn bins(layout: Layout, job: Bins) -> Self {
        let is_cut = job.cut.needs_energy() || job.cut.least > 0.0;
        Self::new(layout, job, None, if is_cut { Self::run_bins::<true> } else { Self::run_bins::<false> })
    }

    fn run_bins<'s, const IS_CUT: bool>(
        &self,
        input: &mut dyn Input<S>,
        arena: Arena<'s>,
    ) -> Outcome<'s, S, Bins> {
        let Found { list: (mut list, scale), report } = self
            .with_sweeper(input, |sweeper, units| Ok((bins::search(sweeper, units, arena)?, units.scale)))?;
        if IS_CUT {
            list = bins::cut::<S, W>(&self.job.cut, list, input, &self.layout, scale)?;
        }
        Ok(Found { list: if S::IS_SHORT { list } else { bins::unscaled(list, scale)? }, report })
    }
}

impl<S: Sample, W: Word> Program<S, Peaks, W> {
    pub const fn peaks(layout: Layout, job: Peaks, request: &Request) -> Self {
        Self::new(layout, job, Some(Prepared::new(&job, request)), |program, input, arena| {
            let prepared = program.prepared.as_ref().ok_or(Stop::Unread)?;
            let found = program
                .with_sweeper(input, |sweeper, units| peaks::search(sweeper, prepared, units, arena))?;
            let overflows = size_of::<W>() == 8 && found.iter().any(|peak| peak.amplitude.is_infinite());
            if overflows { Err(Stop::Overflow) } else { Ok(found) }
        })
    }
}

impl<S: Sample, J: Job, W: Word> Program<S, J, W> {
    const fn new(
        layout: Layout,
        job: J,
        prepared: Option<Prepared<W::Scalar>>,
        run: for<'s> fn(&Self, &mut dyn Input<S>, Arena<'s>) -> Outcome<'s, S, J>,
    ) -> Self {
        let order = layout.order;
        let is_plain_hann = order.is_packed
            && order.len.is_power_of_two()
            && matches!(&prepared, Some(prepared) if prepared.lobe.is_plain_hann);
        let halvings =
            if W::IS_FIXED { fft::halvings(order.transform_len()) + layout.row_halvings } else { 0 };
        Self {
            layout,
            job,
            fft: Fft::new(layout.padded, &order, layout.columns),
            circle: Circle::new(layout.len),
            gain: num(if is_plain_hann { 2.0 } else { 1.0 } / (1u64 << halvings) as f64),
            prepared,
            load: if !S::COMPLEX && is_plain_hann { column::load_plain_hann } else { column::load_any },
            run,
        }
    }

    /// The input has the planned length, and `arena` the layout's bytes.
    #[inline(always)]
    pub fn run<'s>(&self, input: &mut dyn Input<S>, arena: Arena<'s>) -> Outcome<'s, S, J> {
        (self.run)(self, input, arena)
    }

    #[inline(always)]
    fn with_sweeper<List>(
        &self,
        input: &mut dyn Input<S>,
        search: impl FnOnce(&mut Sweeper<'_, W>, &Units<W::Scalar>) -> Result<List, Stop>,
    ) -> Result<Found<List>, Stop> {
        let (layout, window) = (&self.layout, self.prepared.as_ref().map(|prepared| &prepared.lobe.curve));
        let (intake, mut units) = Intake::new(input, layout, window.is_some())?;
        units.gain *= self.gain;
        let loading = Loading { layout, fft: &self.fft, intake, circle: &self.circle, window };
        let mut load = |column: usize, out: &mut [_]| {
            (self.load)(&loading, input.strip(column, layout.columns, layout.order.len)?, column, out);
            Ok(())
        };
        let mut sweeper = Sweeper::new(layout, &self.fft, &mut load);
        Ok(Found { list: search(&mut sweeper, &units)?, report: sweeper.report() })
    }
}

impl<S: Sample, J: Job, W: Word> Copy for Program<S, J, W> {}

impl<S: Sample, J: Job, W: Word> Clone for Program<S, J, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Sample, J: Job, W: Word> fmt::Debug for Program<S, J, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layout.fmt(f)
    }
}
