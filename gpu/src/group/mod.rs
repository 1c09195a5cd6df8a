//! Several devices as one: choosing among them, or splitting a job over them.

mod auto;
mod balance;
mod crew;
mod panels;
mod reductions;
mod searches;
mod settings;

use std::fmt;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use balance::Balancer;
pub use balance::Share;
use crew::{Crew, Task};
pub use searches::{DevicePlan, Spread};
use settings::BAD_WEIGHTS;
pub use settings::{Choice, Settings, Split};
use spectile_core::{Device, DeviceSet, Error};
use spectile_std::devices::{DeviceInfo, Speeds, Workload};

use crate::{Gpu, discover, lock};

/// For tests, which run these on a simulated clock.
pub mod internals {
    pub use super::balance::{Balancer, Effort, divide};
    pub use super::panels::{Cut, Merger, Panels};
    pub use crate::fft::Loading;
}

/// The kinds of job that are learnt apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Search,
    Batch,
    Reduction,
}

/// A GPU, or with none the CPU.
pub struct Member {
    info: DeviceInfo,
    gpu: Option<Gpu>,
    speeds: OnceLock<Result<Speeds, Error>>,
}

impl Member {
    fn new(gpu: Option<Gpu>) -> Self {
        let info = gpu
            .as_ref()
            .map_or_else(|| DeviceInfo::new(Device::Cpu, String::new()), |gpu| gpu.info().clone());
        Self { info, gpu, speeds: OnceLock::new() }
    }

    fn compiling(&self) -> Duration {
        self.gpu.as_ref().map_or(Duration::ZERO, |gpu| gpu.usage().compiling)
    }

    fn speeds(&self, settings: &Settings) -> Result<Speeds, Error> {
        *self
            .speeds
            .get_or_init(|| self.gpu.as_ref().map_or_else(|| Speeds::of_cpu(&settings.cpu), Gpu::probe))
    }

    fn memory_bytes(&self) -> Option<u64> {
        self.gpu.as_ref().map_or_else(|| DeviceInfo::cpu().memory_bytes, |_| self.info.memory_bytes)
    }
}

/// Runs jobs on data in the host's memory, on the devices that its [`Settings`] choose. Threads may share it.
///
/// A result keeps the contract of one device, and its `device` says which did the work. If one of several fails or
/// hangs, the others redo its share, and the result names it in [`Device::failed`].
pub struct Devices {
    settings: Settings,
    /// Under `auto`, the CPU alone until the cards have been started.
    members: Vec<Member>,
    auto: auto::Auto,
    balancer: Mutex<Balancer>,
}

impl Devices {
    /// Opens the devices. Under [`Choice::Auto`] that waits until a GPU could repay it.
    ///
    /// # Errors
    /// If a device that was named is absent or is named twice, or the weights do not match the devices.
    pub fn open(settings: Settings) -> Result<Self, Error> {
        let most = settings.most.unwrap_or(usize::MAX);
        let open = |id| (id != Device::Cpu).then(|| Gpu::open(id, settings.options)).transpose();
        let gpus: Vec<_> = match &settings.choice {
            Choice::Auto => vec![None],
            Choice::All => discover()
                .cards()
                .map(|card| card.id)
                .chain([Device::Cpu])
                .flat_map(open)
                .take(most)
                .collect(),
            Choice::Named(ids) => ids.iter().copied().take(most).map(open).collect::<Result<_, _>>()?,
        };
        Self::with_members(gpus, settings)
    }

    /// Uses GPUs that are already open, and the CPU if `with_cpu`, as if they had been named in that order.
    ///
    /// # Errors
    /// As for [`Devices::open`].
    pub fn from_gpus(
        gpus: impl IntoIterator<Item = Gpu>,
        with_cpu: bool,
        settings: Settings,
    ) -> Result<Self, Error> {
        let members = gpus.into_iter().map(Some).chain(with_cpu.then_some(None));
        let members = members.take(settings.most.unwrap_or(usize::MAX)).collect();
        Self::with_members(members, Settings { choice: Choice::Named(Vec::new()), ..settings })
    }

    fn with_members(gpus: Vec<Option<Gpu>>, settings: Settings) -> Result<Self, Error> {
        let members: Vec<_> = gpus.into_iter().map(Member::new).collect();
        let ids: DeviceSet = members.iter().map(|member| member.info.id).collect();
        if members.is_empty() || ids.iter().count() < members.len() {
            return Err(Error::BadSetting { name: "devices", expected: "one or more, each named once" });
        }
        settings.split.check()?;
        if matches!(&settings.split, Split::Weights(weights) if weights.len() != members.len()) {
            return Err(BAD_WEIGHTS);
        }
        Ok(Self { settings, members, auto: auto::Auto::default(), balancer: Mutex::default() })
    }

    fn members(&self) -> &[Member] {
        self.auto.started.get().unwrap_or(&self.members)
    }

    /// Each device's part in the last job, and its times.
    pub fn shares(&self) -> Vec<Share> {
        let balancer = lock(&self.balancer);
        self.members()
            .iter()
            .enumerate()
            .map(|(place, member)| balancer.share(place, member.info.id))
            .collect()
    }

    /// The longest time that any one device has spent on compiling kernels. A job's own time is what is left of a call's.
    pub fn compiling(&self) -> Duration {
        self.members().iter().map(Member::compiling).max().unwrap_or_default()
    }

    /// The devices for a job. `ability` says whether a GPU could do it.
    fn crew(
        &self,
        work: Work,
        workload: &Workload,
        ability: impl Fn(&Gpu) -> Result<(), Error>,
    ) -> Result<Crew<'_>, Error> {
        let settings = &self.settings;
        if settings.choice == Choice::Auto {
            self.start_if_worthwhile(workload);
        }
        let members = self.members();
        let (mut places, mut failed, mut refusal) = (Vec::new(), DeviceSet::default(), None);
        for (place, member) in members.iter().enumerate() {
            let Some(gpu) = &member.gpu else {
                places.push(place);
                continue;
            };
            match (gpu.0.ensure_alive(), ability(gpu)) {
                (Ok(()), Ok(())) => places.push(place),
                (Ok(()), Err(error)) if matches!(settings.choice, Choice::Named(_)) => return Err(error),
                (Ok(()), Err(error)) => refusal = Some(error),
                (Err(error), _) => (refusal, ()) = (Some(error), failed.insert(member.info.id)),
            }
        }
        if let Some(error) = refusal.filter(|_| places.is_empty()) {
            return Err(error);
        }
        let cpu = places.iter().copied().find(|&place| members[place].gpu.is_none());
        let is_small = workload.bytes
            < settings.least_bytes.unwrap_or(if settings.choice == Choice::All { 16 << 20 } else { 0 });
        let chosen = match cpu {
            _ if places.len() == 1 => Some(places[0]),
            _ if settings.choice == Choice::Auto => Some(self.fastest(members, &places, workload)),
            Some(cpu) if is_small => Some(cpu),
            _ => None,
        };
        let mut weights = match chosen {
            Some(chosen) => places.iter().map(|&place| f64::from(place == chosen)).collect(),
            None => self.weights(members, &places, work, workload),
        };
        if is_small {
            let most = weights.iter().copied().fold(0.0, f64::max);
            let first = weights.iter().position(|&weight| weight == most);
            weights = (0..weights.len()).map(|index| f64::from(Some(index) == first)).collect();
        }
        let mut working: Vec<_> = places.into_iter().zip(weights).collect();
        // Under `auto`, only the CPU stands by.
        working
            .retain(|&(place, weight)| settings.choice != Choice::Auto || weight > 0.0 || Some(place) == cpu);
        Ok(Crew::new(members, working, failed))
    }

    fn weights(&self, members: &[Member], places: &[usize], work: Work, workload: &Workload) -> Vec<f64> {
        let each = places.iter().map(|&place| &members[place]);
        match &self.settings.split {
            Split::Equal => vec![1.0; places.len()],
            Split::Weights(weights) => places.iter().map(|&place| weights[place]).collect(),
            Split::Adaptive => lock(&self.balancer).weights(work as usize, places),
            Split::Memory => {
                let sizes: Vec<_> = each.map(Member::memory_bytes).collect();
                let least = sizes.iter().flatten().min().copied().unwrap_or(1);
                sizes.into_iter().map(|bytes| bytes.unwrap_or(least) as f64).collect()
            }
            Split::Compute => {
                let handicap = |member: &Member| {
                    if work == Work::Search && member.gpu.is_none() { panels::CPU_HANDICAP } else { 1.0 }
                };
                let rate = |member: &Member| {
                    member
                        .speeds(&self.settings)
                        .map(|speeds| 1.0 / (speeds.seconds(workload) * handicap(member)))
                };
                each.map(|member| rate(member).unwrap_or(0.0)).collect()
            }
        }
    }

    /// Notes how a job went, and gives what its result names.
    fn finish<State>(
        &self,
        (work, workload): (Work, &Workload),
        crew: Crew<'_>,
        tasks: &[Task<State>],
    ) -> Device {
        let (device, mut efforts) = crew.finish(tasks);
        // A device that works alone runs other code, so its time says nothing of its speed in a split.
        efforts
            .iter_mut()
            .for_each(|effort| effort.was_warming_up |= work == Work::Search && tasks.len() == 1);
        self.auto.note(workload, &efforts);
        lock(&self.balancer).learn(work as usize, workload.bytes as f64, &efforts);
        device
    }
}

impl fmt::Debug for Devices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.members().iter().map(|member| member.info.id)).finish()
    }
}
