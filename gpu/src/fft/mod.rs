//! The sparse FFT on one device.
//!
//! `batch` brings signals to the device, and `guess` tries to finish `bins` in one round trip. Otherwise core's
//! search runs on `backend`, whose `questions` are answered by the kernels that `sweep` and `select` queue.

mod backend;
mod batch;
mod feed;
mod guess;
mod layout;
mod questions;
mod select;
mod sweep;
mod tables;
mod tile;

pub use backend::offer;
use backend::{Dialogue, GpuBackend};
pub use batch::{BAD_BATCH, List, after, bins_of_all, search_all};
pub use feed::{Bytes, Feed, Input, Panel, Strides, gather};
pub use layout::{Layout, check_length, tiler};
use questions::Answerer;
pub use questions::{sample_of, samples};
pub use select::{size_key, tidy};
use spectile_core::backend::{Backend, Searcher, Source};
use spectile_core::{Error, Found, Item, Job, Sample};
pub use sweep::{Keep, Loading, Rows, Sweeper};
pub use tables::{Table, root, window_terms};
pub use tile::Tiler;

use crate::context::Context;
use crate::data::Operand;
use crate::kind::Kind;

/// One signal, as the search and as the device read it.
#[derive(Clone, Copy)]
pub struct Signal<'a, T> {
    pub len: usize,
    pub input: Input<'a>,
    /// On the host, or else on the device.
    pub samples: Result<&'a dyn Source<T>, Operand<'a>>,
}

/// Stands for a signal that only the device has. The search asks the device for what it needs of that.
struct Absent;

impl<T: spectile_core::Real> Source<T> for Absent {
    fn values(&self) -> Option<&[T]> {
        None
    }

    fn read(&self, _: usize, out: &mut [T]) {
        out.fill(T::nan());
    }

    fn expect(&self, _: usize, _: usize) {}
}

/// Runs core's search on one signal.
pub async fn search<S: Sample, J: Job>(
    context: &Context,
    searcher: &Searcher<S, J>,
    signal: Signal<'_, S::Real>,
    room: usize,
) -> Result<Found<Vec<Item<S, J>>>, Error> {
    let kind = Kind::of::<S>()?;
    let layout = Layout::choose(context, searcher.request(), (kind, signal.len), 1, room)?;
    let (sweeper, resident) = (
        Sweeper { context, layout: &layout, signals: 1 },
        signal.samples.err().map(|on_device| (on_device, kind)),
    );
    let answerer = Answerer { sweeper, input: signal.input, resident, rows: None };
    let mut dialogue = Dialogue { answerer, answers: Vec::new(), unanswered: None };
    let slots = GpuBackend::<S::Real>::new(&mut dialogue).slots();
    let mut scratch = crate::zeroed(searcher.request().search_bytes(&layout.geometry, slots))?;
    loop {
        let outcome = {
            let mut backend = GpuBackend::new(&mut dialogue);
            let found = searcher.run_on(&mut backend, signal.samples.unwrap_or(&Absent), &mut scratch);
            found.map(|mut found| {
                found.report.buckets_opened = backend.opened;
                found.map(<[_]>::to_vec)
            })
        };
        let Some(question) = dialogue.unanswered.take() else { return outcome };
        let answer = dialogue.answerer.answer(question).await?;
        dialogue.answers.push(answer);
    }
}

/// The same for a signal on the host, which is sent once if there is room to keep it.
pub async fn search_fed<S: Sample, J: Job>(
    context: &Context,
    searcher: &Searcher<S, J>,
    (feed, source): (Feed<'_>, &dyn Source<S::Real>),
    len: usize,
    room: usize,
) -> Result<Found<Vec<Item<S, J>>>, Error> {
    let (kind, samples) = (feed.kind(), Ok(source));
    if fitting_signals(context, kind, len, room) == 0 {
        return search(context, searcher, Signal { len, input: Input::Fed(feed), samples }, room).await;
    }
    let buffer = feed.upload(context, len, len)?;
    let input = Input::Resident(&buffer, Strides::packed(kind, len));
    search(context, searcher, Signal { len, input, samples }, room - buffer.bytes()).await
}

/// How many signals from the host to keep on the device at once. The rest of the room must be ample for the search.
pub fn fitting_signals(context: &Context, kind: Kind, len: usize, room: usize) -> usize {
    let spare = room.saturating_sub(2 << 20) / (1 + 64 / kind.bytes().max(4) * usize::from(len < 1 << 20));
    (spare / 2 / kind.bytes()).min(crate::tensor::Storage::chunk_len(context, kind.bytes())) / len
}
