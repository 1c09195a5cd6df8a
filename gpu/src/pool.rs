//! Device memory under a cap. Buffers that are let go are kept for the next job, until their room is needed.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use crate::driver::Memory;
use crate::lock;

/// Sizes are rounded up to this, the widest alignment that a device may ask for.
pub const GRAIN: usize = 256;
const MOST_IDLE: usize = 64;

#[derive(Default)]
struct State {
    /// The oldest first.
    idle: Vec<(usize, Memory)>,
    in_use: usize,
    peak: usize,
}

impl State {
    fn idle_bytes(&self) -> usize {
        self.idle.iter().map(|(bytes, _)| bytes).sum()
    }
}

pub struct Pool {
    state: Mutex<State>,
    cap: usize,
    /// Idle buffers go once the pool would hold more than this.
    comfortable: usize,
}

/// A buffer that goes back to its pool, if it has one.
pub struct Buffer {
    memory: Option<Memory>,
    bytes: usize,
    pool: Option<Arc<Pool>>,
}

impl Pool {
    pub fn new(cap: usize, comfortable: usize) -> Self {
        Self { state: Mutex::default(), cap, comfortable: comfortable.min(cap) }
    }

    /// The bytes in use, those that are idle, and the most that both have been.
    pub fn usage(&self) -> [usize; 3] {
        let state = lock(&self.state);
        [state.in_use, state.idle_bytes(), state.peak]
    }

    /// Claims `bytes`, and an idle buffer of that size if there is one. Over the cap, it gives the bytes needed.
    pub fn claim(self: &Arc<Self>, bytes: usize) -> Result<Buffer, usize> {
        let state = &mut *lock(&self.state);
        let bytes = bytes.max(1).checked_next_multiple_of(GRAIN).unwrap_or(usize::MAX);
        let in_use = state.in_use.saturating_add(bytes);
        if in_use > self.cap {
            return Err(in_use);
        }
        let memory =
            state.idle.iter().rposition(|idle| idle.0 == bytes).map(|place| state.idle.remove(place).1);
        while !state.idle.is_empty()
            && (in_use + state.idle_bytes() > self.comfortable || state.idle.len() > MOST_IDLE)
        {
            state.idle.remove(0);
        }
        (state.in_use, state.peak) = (in_use, state.peak.max(in_use + state.idle_bytes()));
        Ok(Buffer { memory, bytes, pool: Some(Arc::clone(self)) })
    }

    pub fn release_idle(&self) {
        lock(&self.state).idle.clear();
    }
}

impl Buffer {
    /// An application's own memory.
    #[cfg(any(feature = "wgpu", feature = "cuda"))]
    pub fn foreign(memory: Memory, bytes: usize) -> Self {
        Self { memory: Some(memory), bytes, pool: None }
    }

    /// Gives a claim that found no idle buffer its memory. No other buffer may be used before this.
    pub fn backed<E>(mut self, allocate: impl FnOnce(usize) -> Result<Memory, E>) -> Result<Self, E> {
        if self.memory.is_none() {
            self.memory = Some(allocate(self.bytes)?);
        }
        Ok(self)
    }

    pub fn is_pooled(&self) -> bool {
        self.pool.is_some()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Deref for Buffer {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        self.memory.as_ref().expect("a buffer is backed before it is used")
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            let state = &mut *lock(&pool.state);
            state.in_use -= self.bytes;
            state.idle.extend(self.memory.take().map(|memory| (self.bytes, memory)));
        }
    }
}
