//! How a CPU back end shares out its tasks.

/// The threads of a CPU back end.
///
/// # Safety
/// Tasks write to shared memory by their index, so [`Team::run`] must neither repeat nor skip one.
pub unsafe trait Team {
    /// The most tasks that run at one time.
    fn workers(&self) -> usize;

    /// Calls `task` exactly once for each index below `tasks`, in any order, and waits for all.
    ///
    /// `scratch` is a whole number of parts of `part_bytes`, at least one. Each call gets a part
    /// that no other running call has.
    fn run(&self, tasks: usize, scratch: &mut [u8], part_bytes: usize, task: &Task<'_>);
}

/// A piece of work, given its index and its worker's part of the scratch.
pub type Task<'a> = dyn Fn(usize, &mut [u8]) + Sync + 'a;

/// The calling thread alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct OneThread;

// SAFETY: the loop takes each index once.
unsafe impl Team for OneThread {
    fn workers(&self) -> usize {
        1
    }

    fn run(&self, tasks: usize, scratch: &mut [u8], part_bytes: usize, task: &Task<'_>) {
        let part_bytes = part_bytes.min(scratch.len());
        for index in 0..tasks {
            task(index, &mut scratch[..part_bytes]);
        }
    }
}
