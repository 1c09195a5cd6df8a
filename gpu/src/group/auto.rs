//! `auto`: when to start the GPUs, and which device then gets a job.
//!
//! Starting a driver and compiling kernels takes a second or so. Nothing is started, or even looked for, until the
//! CPU has spent longer than that on large jobs, or is about to.

use std::sync::{Mutex, OnceLock};

use spectile_std::devices::{Workload, advise};

use super::balance::Effort;
use super::{Choice, Devices, Member};
use crate::{Gpu, discover, lock};

const START_SECONDS: f64 = 2.0;
/// The CPU is done with a smaller job before a GPU has been sent it.
const SMALL_BYTES: u64 = 1 << 20;
/// A smaller job is too short to repay even measuring the CPU.
const HUGE_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct Auto {
    /// The CPU and the cards.
    pub started: OnceLock<Vec<Member>>,
    /// On large jobs.
    spent_seconds: Mutex<f64>,
}

impl Auto {
    pub fn note(&self, workload: &Workload, efforts: &[Effort]) {
        if workload.bytes >= SMALL_BYTES {
            *lock(&self.spent_seconds) += efforts.iter().map(|effort| effort.seconds).sum::<f64>();
        }
    }
}

impl Devices {
    /// Under [`Choice::Auto`], starts and measures the cards now, so that no later job waits for that.
    pub fn warm_up(&self) {
        if self.settings.choice == Choice::Auto {
            self.auto.started.get_or_init(|| {
                let inventory = discover();
                let cards = inventory.cards().flat_map(|card| Gpu::open(card.id, self.settings.options));
                self.measured(cards.take(self.settings.most.unwrap_or(usize::MAX)))
            });
        }
    }

    /// As [`Devices::warm_up`], with these GPUs in place of those that would be found. For tests.
    #[doc(hidden)]
    pub fn warm_up_with(&self, gpus: impl IntoIterator<Item = Gpu>) {
        self.auto.started.get_or_init(|| self.measured(gpus.into_iter()));
    }

    fn measured(&self, gpus: impl Iterator<Item = Gpu>) -> Vec<Member> {
        let mut members: Vec<_> = [None].into_iter().chain(gpus.map(Some)).map(Member::new).collect();
        if members.len() > 1 {
            members.retain(|member| member.speeds(&self.settings).is_ok() || member.gpu.is_none());
        }
        members
    }

    pub(super) fn start_if_worthwhile(&self, workload: &Workload) {
        if workload.bytes >= SMALL_BYTES && self.auto.started.get().is_none() {
            let speeds =
                (workload.bytes >= HUGE_BYTES).then(|| self.members[0].speeds(&self.settings).ok()).flatten();
            let spent = *lock(&self.auto.spent_seconds);
            if spent + speeds.map_or(0.0, |speeds| speeds.seconds(workload)) >= START_SECONDS {
                self.warm_up();
            }
        }
    }

    /// The place of the device that the advice is for. The CPU's is the first.
    pub(super) fn fastest(&self, members: &[Member], places: &[usize], workload: &Workload) -> usize {
        if workload.bytes < SMALL_BYTES {
            return 0;
        }
        let measured = places
            .iter()
            .filter_map(|&place| Some((&members[place].info, members[place].speeds(&self.settings).ok()?)));
        let recommended = advise(workload, measured).recommended;
        members.iter().position(|member| member.info.id == recommended).unwrap_or(0)
    }
}
