//! What the one-line calls accept.

use spectile_core::backend::signal_len;
use spectile_core::{Bin, Bins, Error, Found, Job, Peak, Peaks, Real, Sample, Samples, View};

use crate::Cpu;

/// [`Samples`] of any type, or a recording, whose type is known only at run time.
///
/// `S` tells the two apart, and is always inferred.
pub trait Signal<S> {
    /// The type of its bins.
    type Real: Real;

    /// Plans a search for this signal's bins.
    ///
    /// # Errors
    /// As for [`Cpu::plan`].
    fn plan_bins<'a>(&'a self, cpu: &Cpu, job: Bins) -> Result<Ready<'a, Bin<Self::Real>>, Error>;

    /// Plans a search for this signal's peaks.
    ///
    /// # Errors
    /// As for [`Cpu::plan`].
    fn plan_peaks<'a>(&'a self, cpu: &Cpu, job: Peaks) -> Result<Ready<'a, Peak>, Error>;
}

type Outcome<Item> = Result<Found<Vec<Item>>, Error>;

/// A plan together with its signal.
pub struct Ready<'a, Item>(Box<dyn FnMut() -> Outcome<Item> + 'a>);

impl<'a, Item: 'a> Ready<'a, Item> {
    /// Plans `job`, whose results `convert` will turn into items.
    pub(crate) fn new<S: Sample, J: Job + 'a>(
        cpu: &Cpu,
        job: J,
        samples: View<'a, S>,
        convert: impl Fn(J::Item<S::Real>) -> Item + 'a,
    ) -> Result<Self, Error> {
        let mut plan = cpu.plan::<S, J>(signal_len(&samples)?, job)?;
        Ok(Self(Box::new(move || {
            Ok(plan.run(&samples)?.map(|list| list.iter().copied().map(&convert).collect()))
        })))
    }

    /// Runs the job.
    ///
    /// # Errors
    /// If a sample is not finite, or a result overflows.
    pub fn run(&mut self) -> Outcome<Item> {
        (self.0)()
    }
}

impl<S: Sample, X: Samples<S> + ?Sized> Signal<S> for X {
    type Real = S::Real;

    fn plan_bins<'a>(&'a self, cpu: &Cpu, job: Bins) -> Result<Ready<'a, Bin<S::Real>>, Error> {
        Ready::new(cpu, job, self.as_view(), |bin| bin)
    }

    fn plan_peaks<'a>(&'a self, cpu: &Cpu, job: Peaks) -> Result<Ready<'a, Peak>, Error> {
        Ready::new(cpu, job, self.as_view(), |peak| peak)
    }
}
