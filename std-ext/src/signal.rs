//! What the one-line calls accept.

use spectile_core::backend::signal_len;
use spectile_core::{Bin, Bins, Error, Found, Item, Job, Peak, Peaks, Real, Sample, Samples, View};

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
pub struct Ready<'a, Item>(pub(crate) Box<dyn FnMut() -> Outcome<Item> + 'a>);

fn ready<'a, S: Sample, J: Job + 'a>(
    cpu: &Cpu,
    job: J,
    samples: View<'a, S>,
) -> Result<Ready<'a, Item<S, J>>, Error> {
    let mut plan = cpu.plan::<S, J>(signal_len(&samples)?, job)?;
    Ok(Ready(Box::new(move || Ok(plan.run(&samples)?.map(<[_]>::to_vec)))))
}

impl<Item> Ready<'_, Item> {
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
        ready(cpu, job, self.as_view())
    }

    fn plan_peaks<'a>(&'a self, cpu: &Cpu, job: Peaks) -> Result<Ready<'a, Peak>, Error> {
        ready(cpu, job, self.as_view())
    }
}
