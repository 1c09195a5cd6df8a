//! Plans for signals that are not in memory.

use super::engine::Engine;
use crate::compact::{Layout, Needs, Panel};
use crate::plan::Request;
use crate::{Bins, Error, Found, Item, Job, Peaks, Sample, SampleSource, ShortSample, SourceError};

/// A [`FixedPlan`](super::FixedPlan) for a [`SampleSource`], whose signal may be far larger than the cap.
///
/// Each pass reads the whole signal, in short runs that lie far apart.
///
/// ```
/// use spectile_core::{Peaks, SampleSource, Scratch, SourcePlan, const_plan};
///
/// struct Flash;
///
/// impl SampleSource for Flash {
///     type Sample = i16;
///     type Error = core::convert::Infallible;
///
///     fn samples(&self) -> usize {
///         1 << 16
///     }
///
///     fn read(&mut self, start: usize, out: &mut [i16]) -> Result<(), Self::Error> {
///         out.iter_mut().zip(start..).for_each(|(sample, t)| *sample = [0, 700, 0, -700][t % 4]);
///         Ok(())
///     }
/// }
///
/// const PLAN: SourcePlan<i16, Peaks> = const_plan!(SourcePlan::peaks(1 << 16, Peaks::top(1), 16 * 1024));
/// let mut scratch = Scratch::<{ PLAN.scratch_bytes() }>::new();
/// let found = PLAN.run(&mut Flash, &mut scratch)?;
/// assert!((found[0].frequency - 0.25).abs() < 1e-8);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SourcePlan<S: Sample, J: Job> {
    engine: Engine<S, J>,
}

super::for_each_job!(SourcePlan, size_of::<S>());

impl<S: Sample, J: Job> SourcePlan<S, J> {
    const fn new(engine: Engine<S, J>, _cap: usize) -> Self {
        Self { engine }
    }

    /// The scratch that [`SourcePlan::run`] needs: at most the cap.
    pub const fn scratch_bytes(&self) -> usize {
        self.engine.layout().bytes
    }

    /// The least cap that this job can work in.
    pub const fn least_scratch_bytes(&self) -> usize {
        Layout::least_bytes(&self.engine.needs)
    }

    /// The cap at which the whole spectrum can be kept, so that one pass always does.
    pub const fn ample_scratch_bytes(&self) -> usize {
        Layout::ample_bytes(&self.engine.needs)
    }

    /// The most passes that any signal can take.
    pub const fn most_passes(&self) -> usize {
        self.engine.layout().most_passes()
    }

    /// Runs the job. The result lies in `scratch`.
    ///
    /// # Errors
    /// If a read fails, or as for [`FixedPlan::run`](super::FixedPlan::run).
    #[allow(clippy::type_complexity, reason = "an alias would hide what a caller gets")]
    pub fn run<'s, X: SampleSource<Sample = S>>(
        &self,
        source: &mut X,
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s [Item<S, J>]>, SourceError<X::Error>> {
        let (layout, mut arena) = (self.engine.layout(), self.engine.arena(source.samples(), scratch)?);
        let mut panel = Panel::new(source, layout.len, arena.take(layout.panel_len()), layout.panel_width);
        self.engine
            .run(&mut panel, arena)
            .map_err(|stop| panel.error.map_or(SourceError::Job(stop.error()), SourceError::Read))
    }
}
