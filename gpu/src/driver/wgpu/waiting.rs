//! Waiting for wgpu's callbacks. A browser calls them by itself; elsewhere someone must poll the device.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::driver::{Outcome, Setup};
use crate::lock;

/// What a callback has reported, and the task that waits for it.
#[derive(Clone, Default)]
pub struct Signal(Arc<Mutex<State>>);

type State = (Option<Outcome<()>>, Option<Waker>);

impl Signal {
    pub fn set(&self, outcome: Outcome<()>) {
        let waker = {
            let state = &mut *lock(&self.0);
            state.0.get_or_insert(outcome);
            state.1.take()
        };
        waker.into_iter().for_each(Waker::wake);
    }

    /// Polls the device on this thread until the signal is set.
    #[cfg(not(target_family = "wasm"))]
    pub fn drive(&self, device: &wgpu::Device, timeout: Duration) -> Outcome<()> {
        // `Device::poll` panics if the device is lost, where the layer below it gives an error.
        let lost =
            |error: &dyn ToString| crate::driver::Failure::new(spectile_core::Fault::Lost, error.to_string());
        let device = device.as_core().ok_or_else(|| lost(&"the device is not one of wgpu's own"))?;
        crate::driver::wait_until(timeout, || {
            device.poll(wgpu::wgt::PollType::Poll).map_err(|error| lost(&error))?;
            Ok(lock(&self.0).0.is_some())
        })
    }

    #[cfg(target_family = "wasm")]
    pub fn drive(&self, _: &wgpu::Device, _: Duration) -> Outcome<()> {
        Ok(())
    }

    pub async fn wait(&self, device: &wgpu::Device, setup: Setup) -> Outcome<()> {
        let (signal, device) = (self.clone(), device.clone());
        let drive =
            move || signal.drive(&device, setup.timeout).unwrap_or_else(|failure| signal.set(Err(failure)));
        let is_handed_off = !setup.blocks && !cfg!(target_family = "wasm");
        let poller = is_handed_off.then(|| std::thread::Builder::new().spawn(drive.clone()).ok()).flatten();
        if poller.is_none() {
            drive();
        }
        let outcome = std::future::poll_fn(|context| {
            let state = &mut *lock(&self.0);
            state.1 = Some(context.waker().clone());
            state.0.clone().map_or(Poll::Pending, Poll::Ready)
        })
        .await;
        // It is about to end. Left alone, it could be the last to hold the device, and free it as the process exits.
        // An executor may go on with a task on the thread that woke it.
        _ = poller
            .filter(|poller| poller.thread().id() != std::thread::current().id())
            .map(|poller| poller.join());
        outcome
    }
}
