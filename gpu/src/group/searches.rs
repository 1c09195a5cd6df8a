//! `bins` and `peaks` on a group of devices: one signal by panels, and a batch by signals.

use std::sync::Mutex;

use spectile_core::backend::{Converted, Searcher, Source, signal_len};
use spectile_core::{Axis, Bin, Bins, Error, Found, Job, Peak, Peaks, Sample, Samples, View};
use spectile_std::devices::Workload;
use spectile_std::reduce::Done;
use spectile_std::{Plan, best_level};

use super::crew::Crew;
use super::panels::{self, Held};
use super::{Choice, Devices, Member, Work};
use crate::check::{self, Family};
use crate::fft::{Feed, List, check_length, search_fed};
use crate::kind::Kind;
use crate::{Data, Gpu, lock};

/// A job laid out for signals of one length and sample type, on some [`Devices`].
pub struct DevicePlan<'a, S: Sample, J: Job> {
    devices: &'a Devices,
    searcher: Searcher<S, J>,
    job: J,
    len: usize,
    /// Made when the CPU is first given a whole signal.
    on_cpu: Mutex<Option<Plan<S, J>>>,
}

/// A signal whose panels stay on the devices between searches. They are sent by the first.
pub struct Spread<'a, S> {
    devices: &'a Devices,
    samples: View<'a, S>,
    held: Held,
}

impl Devices {
    /// Plans `job` for signals of `len` samples.
    ///
    /// # Errors
    /// If `len` is 0, a setting is out of range, or a device that was named cannot do it.
    pub fn plan<S: Sample, J: Job>(&self, len: usize, job: J) -> Result<DevicePlan<'_, S, J>, Error> {
        let plan = DevicePlan {
            devices: self,
            searcher: Searcher::new(len, job)?,
            job,
            len,
            on_cpu: Mutex::new(None),
        };
        plan.crew(Work::Search, 1).map(|_| plan)
    }

    /// The largest bins of a signal's DFT, as [`spectile_std::bins`] gives them.
    ///
    /// # Errors
    /// As on the CPU, and if a device that was named cannot do it or every device fails.
    pub fn bins<S: Sample>(
        &self,
        samples: &(impl Samples<S> + ?Sized),
        job: impl Into<Bins>,
    ) -> Result<Found<Vec<Bin<S::Real>>>, Error> {
        self.spread(samples).bins(job)
    }

    /// A signal's strongest tones, as [`spectile_std::peaks`] gives them.
    pub fn peaks<S: Sample>(
        &self,
        samples: &(impl Samples<S> + ?Sized),
        job: impl Into<Peaks>,
    ) -> Result<Found<Vec<Peak>>, Error> {
        self.spread(samples).peaks(job)
    }

    /// Takes a signal that will be searched several times.
    pub fn spread<'a, S: Sample>(&'a self, samples: &'a (impl Samples<S> + ?Sized)) -> Spread<'a, S> {
        Spread { devices: self, samples: samples.as_view(), held: Held::default() }
    }

    /// [`Devices::bins`] of each row of signals × samples. An error's index counts the samples of the earlier rows.
    pub fn bins_batch<S: Sample>(
        &self,
        signals: View<'_, S>,
        job: impl Into<Bins>,
    ) -> Result<Done<Vec<List<S, Bins>>>, Error> {
        let job = job.into();
        self.batch(signals, job, |gpu, signals| gpu.bins_batch(signals, job))
    }

    /// The same for [`Devices::peaks`].
    pub fn peaks_batch<S: Sample>(
        &self,
        signals: View<'_, S>,
        job: impl Into<Peaks>,
    ) -> Result<Done<Vec<List<S, Peaks>>>, Error> {
        let job = job.into();
        self.batch(signals, job, |gpu, signals| gpu.peaks_batch(signals, job))
    }

    fn batch<S: Sample, J: Job>(
        &self,
        signals: View<'_, S>,
        job: J,
        on_gpu: impl Fn(&Gpu, View<'_, S>) -> Result<Vec<List<S, J>>, Error> + Sync,
    ) -> Result<Done<Vec<List<S, J>>>, Error> {
        let &[count, len] = signals.shape().dims() else { return Err(crate::fft::BAD_BATCH) };
        let plan = self.plan::<S, J>(len, job)?;
        let (mut crew, mut value) = (plan.crew(Work::Batch, count)?, crate::reserved(count)?);
        let tasks = crew.run(count.max(1), true, |member, units| {
            let own = signals.slice(Axis(0), units.start..units.end.min(count))?;
            let found =
                member.gpu.as_ref().map_or_else(|| self.batch_on_cpu(own, job), |gpu| on_gpu(gpu, own));
            found.map_err(|error| crate::fft::after(units.start * len, error))
        })?;
        let device = self.finish((Work::Batch, &Workload::search::<S>(len).times(count)), crew, &tasks);
        value.extend(tasks.into_iter().flat_map(|task| task.state).flatten());
        Ok(Done { value, device })
    }

    /// Each thread takes a run of signals, unless they are few or memory is capped.
    fn batch_on_cpu<S: Sample, J: Job>(
        &self,
        signals: View<'_, S>,
        job: J,
    ) -> Result<Vec<List<S, J>>, Error> {
        use spectile_core::Team;
        let (cpu, count, len) = (&self.settings.cpu, signals.shape().dims()[0], signals.shape().dims()[1]);
        let runs = if cpu.memory_cap() == usize::MAX && len < 1 << 20 {
            cpu.team().workers().min(count).max(1)
        } else {
            1
        };
        let each = if runs > 1 { cpu.clone().threads(spectile_std::Threads::AtMost(1)) } else { cpu.clone() };
        let results: Vec<_> = (0..runs).map(|_| Mutex::new(Ok(Vec::new()))).collect();
        let run = |number: usize| -> Result<Vec<_>, Error> {
            let mut plan = each.plan::<S, J>(len, job)?;
            let search = |signal| {
                let found = plan.run(&signals.index_axis(Axis(0), signal)?);
                found
                    .map(|found| found.map(<[_]>::to_vec))
                    .map_err(|error| crate::fft::after(signal * len, error))
            };
            (number * count / runs..(number + 1) * count / runs).map(search).collect()
        };
        cpu.team().run(runs, &mut [], 0, &|number, _| *lock(&results[number]) = run(number));
        let results: Vec<_> = results
            .iter()
            .map(|result| std::mem::replace(&mut *lock(result), Ok(Vec::new())))
            .collect::<Result<_, _>>()?;
        Ok(results.into_iter().flatten().collect())
    }
}

impl<S: Sample> Spread<'_, S> {
    /// As [`Devices::bins`].
    pub fn bins(&mut self, job: impl Into<Bins>) -> Result<Found<Vec<Bin<S::Real>>>, Error> {
        self.devices.plan(signal_len(&self.samples)?, job.into())?.run_view(self.samples, &mut self.held)
    }

    /// As [`Devices::peaks`]. If it pads the signal, it cuts other panels than `bins` does.
    pub fn peaks(&mut self, job: impl Into<Peaks>) -> Result<Found<Vec<Peak>>, Error> {
        self.devices.plan(signal_len(&self.samples)?, job.into())?.run_view(self.samples, &mut self.held)
    }
}

impl<'a, S: Sample, J: Job> DevicePlan<'a, S, J> {
    fn crew(&self, work: Work, signals: usize) -> Result<Crew<'a>, Error> {
        let (workload, is_named) =
            (Workload::search::<S>(self.len), matches!(self.devices.settings.choice, Choice::Named(_)));
        self.devices.crew(work, &workload.times(signals), |gpu| {
            check_length(self.searcher.request(), self.len)?;
            gpu.0.ensure_precision(workload.needs_f64)?;
            // A cap that is too small for a GPU may do for the CPU.
            let fits = || {
                crate::fft::Layout::choose(
                    &gpu.0,
                    self.searcher.request(),
                    (Kind::of::<S>()?, self.len),
                    1,
                    gpu.0.room(),
                )
            };
            if is_named || fits().is_ok() {
                return Ok(());
            }
            // Another job may have had the room.
            let _turn = pollster::block_on(gpu.0.turn());
            fits().map(drop)
        })
    }

    /// Whether a run would now give work to a GPU.
    pub fn uses_gpu(&self) -> bool {
        self.crew(Work::Search, 1).map_or(true, |crew| crew.uses_gpu())
    }

    /// Runs the job.
    ///
    /// # Errors
    /// As for [`Devices::bins`], and if `samples` has another length than was planned.
    pub fn run(&mut self, samples: &(impl Samples<S> + ?Sized)) -> Result<List<S, J>, Error> {
        self.run_view(samples.as_view(), &mut Held::default())
    }

    /// Runs the job on a signal of the planned length that is read in pieces.
    ///
    /// # Errors
    /// As for [`Devices::bins`], and if a read fails.
    pub fn run_on(&mut self, source: &dyn Source<S::Real>) -> Result<List<S, J>, Error> {
        self.run_fed(None, source, &mut Held::default())
    }

    fn run_view(&self, view: View<'_, S>, held: &mut Held) -> Result<List<S, J>, Error> {
        match signal_len(&view)? {
            given if given != self.len => Err(Error::WrongLength { planned: self.len, given }),
            _ => self.run_fed(Some(view), &Converted::new(view, best_level())?, held),
        }
    }

    fn run_fed(
        &self,
        view: Option<View<'_, S>>,
        source: &dyn Source<S::Real>,
        held: &mut Held,
    ) -> Result<List<S, J>, Error> {
        let (devices, kind) = (self.devices, Kind::of::<S>()?);
        let converted =
            Feed::Converted { source: &source, kind: Kind::float(kind.transforms_in_double(), kind.width) };
        let feed = view.and_then(|view| Feed::stored(Data::from(view).0, kind)).unwrap_or(converted);
        let (mut crew, job) = (self.crew(Work::Search, 1)?, (Work::Search, &Workload::search::<S>(self.len)));
        let cut = crew
            .is_split()
            .then(|| panels::Cut::for_crew(&crew, self.searcher.request(), kind, self.len))
            .flatten();
        if let Some(cut) = cut {
            let mut found = crew.in_turn(&devices.settings.cpu, |crew, cpu| {
                panels::search(crew, &self.searcher, cut, (feed, source), cpu, held)
            })?;
            found.report.device = devices.finish(job, crew, &held.tasks);
            return Ok(found);
        }
        let mut tasks = crew.run(1, false, |member, _| self.run_alone(member, feed, source))?;
        let mut found = tasks[0].state.take().ok_or(Error::Empty)?;
        found.report.device = devices.finish(job, crew, &tasks);
        Ok(found)
    }

    fn run_alone(
        &self,
        member: &Member,
        feed: Feed<'_>,
        source: &dyn Source<S::Real>,
    ) -> Result<List<S, J>, Error> {
        let Some(Gpu(context)) = &member.gpu else {
            let plan = &mut *lock(&self.on_cpu);
            let plan = match plan {
                Some(plan) => plan,
                None => plan.insert(self.devices.settings.cpu.plan(self.len, self.job)?),
            };
            return Ok(plan.run_on(source, None)?.map(<[_]>::to_vec));
        };
        pollster::block_on(async {
            let _turn = context.turn().await;
            check::ensure(context, Family::Searches).await?;
            context
                .within_room(|room| search_fed(context, &self.searcher, (feed, source), self.len, room))
                .await
        })
    }
}
