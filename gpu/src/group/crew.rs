//! The devices at work on one job: who has which range, and who takes it over if one fails.

use std::ops::Range;
use std::sync::Arc;

use spectile_core::{Device, DeviceSet, Error, Team};
use spectile_std::{Cpu, Threads};
use web_time::Instant;

use super::Member;
use super::balance::{Effort, divide};

/// Some units of a job, the place of the device that has them, and what it has made of them.
pub struct Task<State> {
    pub place: usize,
    pub units: Range<usize>,
    pub state: State,
}

pub struct Crew<'a> {
    pub members: &'a [Member],
    /// The place and the weight of each that is at work, and of those that stand by with no weight.
    working: Vec<(usize, f64)>,
    failed: DeviceSet,
    efforts: Vec<Effort>,
}

impl<'a> Crew<'a> {
    pub fn new(members: &'a [Member], working: Vec<(usize, f64)>, failed: DeviceSet) -> Self {
        Self { members, working, failed, efforts: vec![Effort::default(); members.len()] }
    }

    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.working.iter().map(|&(place, _)| place)
    }

    /// Whether more than one device has a share.
    pub fn is_split(&self) -> bool {
        self.working.iter().filter(|(_, weight)| *weight > 0.0).count() > 1
    }

    pub fn uses_gpu(&self) -> bool {
        self.working.iter().any(|&(place, weight)| weight > 0.0 && self.members[place].gpu.is_some())
    }

    /// Runs a job that holds memory on all its GPUs at once, when it has the turn of each that is capped.
    pub fn in_turn<R: Send>(&mut self, cpu: &Cpu, job: impl FnOnce(&mut Self, &Cpu) -> R + Send) -> R {
        let members = self.members;
        let gpus = self.places().filter_map(|place| members[place].gpu.as_ref());
        let mut capped: Vec<_> = gpus.map(|gpu| &gpu.0).filter(|context| context.is_capped()).collect();
        if capped.is_empty() {
            return job(self, cpu);
        }
        // In one order, so that no two jobs each have a turn that the other waits for.
        capped.sort_by_key(|context| Arc::as_ptr(context));
        let _turns: Vec<_> = capped.iter().map(|context| pollster::block_on(context.turn())).collect();
        // With turns it needs a pool of its own, entered from a thread that has no tasks to steal.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(cpu.team().workers()).build();
        let pool = Arc::new(pool.expect("threads can be started"));
        let cpu = cpu.clone().threads(Threads::Pool(Arc::clone(&pool)));
        std::thread::scope(|scope| scope.spawn(|| pool.install(|| job(self, &cpu))).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Shares out `units`, or gives them all to the device with the most weight.
    pub fn assign<State: Default>(&self, units: Range<usize>, may_split: bool) -> Vec<Task<State>> {
        let mut weights: Vec<_> = self.working.iter().map(|&(_, weight)| weight).collect();
        if !may_split || units.len() == 1 {
            let heaviest = (0..weights.len()).rev().max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
            weights = (0..weights.len()).map(|index| f64::from(Some(index) == heaviest)).collect();
        }
        let shares = self.places().zip(divide(units, &weights)).filter(|(_, units)| !units.is_empty());
        shares.map(|(place, units)| Task { place, units, state: State::default() }).collect()
    }

    /// Runs `work` on every task, each device's on a thread of its own. The error is that of the first task that has one.
    pub fn each<State: Send, R: Send>(
        &mut self,
        tasks: &mut [Task<State>],
        work: impl Fn(&Member, &Range<usize>, &mut State) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let mut outcomes: Vec<_> = tasks.iter().map(|_| None).collect();
        let mut lists: Vec<Vec<_>> = self.members.iter().map(|_| Vec::new()).collect();
        tasks
            .iter_mut()
            .zip(&mut outcomes)
            .for_each(|(task, outcome)| lists[task.place].push((task, outcome)));
        let work = &work;
        std::thread::scope(|scope| {
            let busy = lists
                .into_iter()
                .zip(self.members)
                .zip(&mut self.efforts)
                .filter(|((list, _), _)| !list.is_empty());
            let mut runs = busy.map(|((list, member), effort)| {
                move || {
                    let (start, compiling) = (Instant::now(), member.compiling());
                    list.into_iter().for_each(|(task, outcome)| {
                        *outcome = Some(work(member, &task.units, &mut task.state))
                    });
                    effort.seconds += start.elapsed().as_secs_f64();
                    effort.was_warming_up |= member.compiling() > compiling;
                }
            });
            let own = runs.next();
            runs.for_each(|run| drop(scope.spawn(run)));
            own.into_iter().for_each(|run| run());
        });
        outcomes.into_iter().flatten().collect()
    }

    /// If `error` is one device's fault and there are others, hands its tasks to them. If not, gives it back.
    pub fn recover<State: Default>(
        &mut self,
        error: Error,
        tasks: &mut Vec<Task<State>>,
        may_split: bool,
    ) -> Result<(), Error> {
        let Error::Gpu { api, index, .. } = error else { return Err(error) };
        let device = Device::Gpu(api, index);
        let lost = self.places().find(|&place| self.members[place].info.id == device);
        let lost = lost.filter(|_| self.working.len() > 1).ok_or(error)?;
        self.working.retain(|&(place, _)| place != lost);
        self.failed.insert(device);
        for task in std::mem::take(tasks) {
            tasks.extend(if task.place == lost { self.assign(task.units, may_split) } else { vec![task] });
        }
        Ok(())
    }

    /// Has `work` done once for every unit, whoever fails, and gives the results in order.
    pub fn run<R: Send>(
        &mut self,
        units: usize,
        may_split: bool,
        work: impl Fn(&Member, &Range<usize>) -> Result<R, Error> + Sync,
    ) -> Result<Vec<Task<Option<R>>>, Error> {
        let mut tasks = self.assign(0..units, may_split);
        let once = |member: &Member, units: &Range<usize>, result: &mut Option<R>| {
            if result.is_none() {
                *result = Some(work(member, units)?);
            }
            Ok(())
        };
        while let Err(error) = self.each(&mut tasks, once) {
            self.recover(error, &mut tasks, may_split)?;
        }
        Ok(tasks)
    }

    /// What a result names, and each device's part in it.
    pub fn finish<State>(mut self, tasks: &[Task<State>]) -> (Device, Vec<Effort>) {
        let units: usize = tasks.iter().map(|task| task.units.len()).sum();
        tasks
            .iter()
            .for_each(|task| self.efforts[task.place].share += task.units.len() as f64 / units as f64);
        let used: DeviceSet = tasks.iter().map(|task| self.members[task.place].info.id).collect();
        let alone = used.iter().next().filter(|_| used.iter().count() == 1 && self.failed.is_empty());
        (alone.unwrap_or(Device::Several { used, failed: self.failed }), self.efforts)
    }
}
