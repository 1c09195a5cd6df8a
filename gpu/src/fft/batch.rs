//! Searches each signal of a batch, as many at a time as fit. One signal is a batch of one.

use spectile_core::backend::{Converted, Searcher, Source};
use spectile_core::{Axis, Bin, Bins, Error, Found, Item, Job, Sample};

use super::backend::CHEAP_BINS;
use super::feed::{Feed, Input, Strides};
use super::guess::Guess;
use super::layout::{Layout, check_length};
use super::sweep::Sweeper;
use super::{Signal, fitting_signals, search};
use crate::context::Context;
use crate::data::{Data, Operand, Place, span};
use crate::kind::Kind;

/// What a job has found in each signal.
pub type Results<S, J> = Vec<List<S, J>>;
pub type List<S, J> = Found<Vec<Item<S, J>>>;

/// Turns a list of bins into a job's results. Only `bins` has one.
type FromBins<S, J> = fn(Vec<Bin<<S as Sample>::Real>>) -> Vec<Item<S, J>>;

pub const BAD_BATCH: Error = Error::BadSetting { name: "shape of a batch", expected: "signals × samples" };

/// The error of a signal that comes after this many samples of its batch.
pub fn after(samples: usize, error: Error) -> Error {
    match error {
        Error::NotFinite { index } => Error::NotFinite { index: samples + index },
        error => error,
    }
}

/// A search of one signal takes about as long as opening every row of this many more.
const FEW_FAILURES: usize = 4;

struct Batch<'a, S: Sample, J: Job> {
    context: &'a Context,
    searcher: Searcher<S, J>,
    from_bins: Option<FromBins<S, J>>,
    data: Data<'a, S>,
    strides: Strides,
    signals: usize,
    len: usize,
}

/// Runs `job` on `data`, whose last axis is time, and which has `rank` axes: one, or two for a batch.
pub async fn search_all<S: Sample, J: Job>(
    context: &Context,
    (data, rank): (Data<'_, S>, usize),
    job: J,
    from_bins: Option<FromBins<S, J>>,
) -> Result<Results<S, J>, Error> {
    let ((signals, signal), (len, sample)) = match (rank, &*data.0.axes()) {
        (1, &[time]) => ((1, 0), time),
        (2, &[signals, time]) => (signals, time),
        (1, _) => {
            return Err(Error::BadSetting {
                name: "view of a signal",
                expected: "of one axis; `index_axis` picks a channel",
            });
        }
        _ => return Err(BAD_BATCH),
    };
    let (kind, searcher) = (Kind::of::<S>()?, Searcher::new(len, job)?);
    check_length(searcher.request(), len)?;
    context.ensure_precision(kind.transforms_in_double())?;
    data.0.ensure_reachable(context)?;
    let strides = Strides { kind, first: data.0.first, sample, signal };
    let batch = &Batch { context, searcher, from_bins, data, strides, signals, len };
    context.within_room(|room| batch.run(room)).await
}

/// The same for `bins`, which unless it has a cut starts with a guess.
pub async fn bins_of_all<S: Sample>(
    context: &Context,
    data: (Data<'_, S>, usize),
    job: Bins,
) -> Result<Results<S, Bins>, Error> {
    let is_plain = job == Bins::top(Searcher::<S, _>::new(1, job)?.request().k());
    search_all(context, data, job, is_plain.then_some(|bins| bins)).await
}

impl<S: Sample, J: Job> Batch<'_, S, J> {
    async fn run(&self, room: usize) -> Result<Results<S, J>, Error> {
        let (context, kind, len) = (self.context, self.strides.kind, self.len);
        let mut results = crate::reserved(self.signals)?;
        while results.len() < self.signals {
            let (strides, left) = (self.strides.skip(results.len()), self.signals - results.len());
            let (sent, mut room) = (&mut None, room);
            let (count, input) = match self.data.0.place {
                Place::Host(host) => match fitting_signals(context, kind, len, room).min(left) {
                    0 => (
                        1,
                        Input::Fed(Feed::Stored {
                            host,
                            kind,
                            first: strides.first,
                            stride: strides.sample,
                            len,
                        }),
                    ),
                    count => {
                        let (bytes, axes) =
                            (count * len * kind.bytes(), [(count, strides.signal), (len, strides.sample)]);
                        let buffer = &*sent.insert(context.allocate(bytes)?);
                        // SAFETY: these are some of the view's signals.
                        context.fill(buffer, bytes, &mut |start, out| unsafe {
                            host.copy(strides.first, &axes, start, out)
                        })?;
                        room -= buffer.bytes();
                        (count, Input::Resident(buffer, Strides::packed(kind, len)))
                    }
                },
                Place::Device(storage) => {
                    let chunks = |count| {
                        span(strides.first, [(count, strides.signal), (len, strides.sample)])
                            .map(|end| end / storage.chunk_len)
                    };
                    // As many as lie in one chunk, to within a factor of two.
                    let mut counts =
                        std::iter::successors(Some(left), |&count| (count > 1).then_some(count / 2));
                    match counts.find(|&count| chunks(count)[0] == chunks(count)[1]) {
                        Some(count) => {
                            let first = (strides.first as usize % storage.chunk_len) as isize;
                            (
                                count,
                                Input::Resident(&storage.chunks[chunks(1)[0]], Strides { first, ..strides }),
                            )
                        }
                        None => (1, Input::Chunked(storage, strides)),
                    }
                }
            };
            let mut guessed = crate::reserved(count)?;
            guessed.resize_with(count, || None);
            for opens_all in [false, true] {
                self.guess(input, opens_all, &mut guessed, room).await?;
            }
            for (number, found) in guessed.into_iter().enumerate() {
                results.push(match found {
                    Some(found) => found,
                    None => self.search(results.len(), skip(input, number), room).await?,
                });
            }
        }
        Ok(results)
    }

    /// Fills in those results that a guess proves.
    async fn guess(
        &self,
        input: Input<'_>,
        opens_all: bool,
        results: &mut [Option<List<S, J>>],
        room: usize,
    ) -> Result<(), Error> {
        let (context, request) = (self.context, self.searcher.request());
        let (Some(from_bins), Input::Resident(..)) = (self.from_bins, input) else { return Ok(()) };
        let is_due = |results: &[Option<_>]| {
            results.iter().filter(|found| found.is_none()).count() > if opens_all { FEW_FAILURES } else { 0 }
        };
        if results.len() * self.len <= CHEAP_BINS && results.len() == 1 || !is_due(results) {
            return Ok(());
        }
        let layout = Layout::choose(context, request, (self.strides.kind, self.len), results.len(), room)?;
        let Some(guess) = Guess::new(&layout, request.k(), opens_all) else { return Ok(()) };
        let step = guess.most_signals(&layout);
        for (number, results) in results.chunks_mut(step).enumerate().filter(|(_, results)| is_due(results)) {
            let proved = guess
                .run(Sweeper { context, layout: &layout, signals: results.len() }, skip(input, number * step))
                .await?;
            for (result, mut found) in
                results.iter_mut().zip(proved).filter_map(|(result, found)| Some((result, found?)))
            {
                found.report.passes += usize::from(opens_all);
                result.get_or_insert(found.map(from_bins));
            }
        }
        Ok(())
    }

    async fn search(&self, number: usize, input: Input<'_>, room: usize) -> Result<List<S, J>, Error> {
        let (Data(whole, view), len) = (self.data, self.len);
        let (offset, layout) = if whole.layout.shape().rank() == 2 {
            whole.layout.index_axis(Axis(0), number)?
        } else {
            (0, whole.layout)
        };
        let view = view
            .map(|view| if view.rank() == 2 { view.index_axis(Axis(0), number) } else { Ok(view) })
            .transpose()?;
        let source = view.map(|view| Converted::new(view, spectile_std::best_level())).transpose()?;
        let samples = source.as_ref().map(|source| source as &dyn Source<S::Real>);
        let samples = samples.ok_or(Operand { first: whole.first + offset, layout, ..whole });
        search(self.context, &self.searcher, Signal { len, input, samples }, room)
            .await
            .map_err(|error| after(number * len, error))
    }
}

/// The input from signal `number` on.
fn skip(input: Input<'_>, number: usize) -> Input<'_> {
    match input {
        Input::Resident(buffer, strides) => Input::Resident(buffer, strides.skip(number)),
        single => single,
    }
}
