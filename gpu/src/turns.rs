//! Jobs that share a cap run one at a time, in the order that they came, as each plans on all the room.
//!
//! A job that has its turn must not ask for another on the same device, nor wait for a rayon pool that others
//! use: the pool's threads may all be waiting for their turns, and its own may steal a task that does.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::task::{Poll, Waker};

use crate::lock;

/// The tickets of the job that is running, and of those that wait.
#[derive(Default)]
pub struct Turns(Mutex<BTreeMap<u64, Waker>>);

/// A place in the queue, which is given up when it is dropped.
pub struct Turn<'a>(&'a Turns, u64);

impl Turns {
    fn join(&self) -> Turn<'_> {
        let queue = &mut *lock(&self.0);
        let ticket = queue.last_key_value().map_or(0, |(last, _)| last + 1);
        queue.insert(ticket, Waker::noop().clone());
        Turn(self, ticket)
    }

    pub async fn take(&self) -> Turn<'_> {
        let turn = self.join();
        std::future::poll_fn(|task| {
            let queue = &mut *lock(&self.0);
            queue.insert(turn.1, task.waker().clone());
            if queue.keys().next() == Some(&turn.1) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        turn
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let next = {
            let queue = &mut *lock(&self.0.0);
            queue.remove(&self.1);
            queue.values().next().cloned()
        };
        next.into_iter().for_each(Waker::wake);
    }
}
