//! What this machine can run, and which device suits a job.
//!
//! This module knows the CPU. `spectile::gpu::discover` adds the GPUs.

mod advice;
mod inventory;
mod speeds;

pub use advice::{Advice, Candidate, Location, Unfit, Workload, advise};
pub use inventory::{BackendKind, DeviceInfo, Inventory, Unavailable};
pub use speeds::Speeds;

impl crate::Cpu {
    /// For the CPU's share of a job that is split.
    #[doc(hidden)]
    pub fn team(&self) -> &crate::Threads {
        &self.threads
    }
}
