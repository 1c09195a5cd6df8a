//! Runs the jobs that the host's conformance suite sends it.

#![cfg_attr(target_os = "none", no_std, no_main)]

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use spectile::reduce::{AllStats, ArgMax, OrderedElement, Reducer, Sum};
use spectile::{Axis, Bins, Complex, Error, FixedPlan, Item, Job, Level, Sample, View};
use spectile_board::protocol::{self, Reply, Request};
use spectile_board::{read, receive, send, with_sample_types, write};

const WORDS: usize = if cfg!(target_os = "none") { 100_000 } else { 4 << 20 };
static mut MEMORY: [u64; WORDS] = [0; WORDS];

#[cfg_attr(target_os = "none", spectile_board::entry)]
fn main() -> ! {
    // SAFETY: nothing else refers to it.
    let memory = unsafe { &mut *(&raw mut MEMORY).cast::<[u64; WORDS]>() };
    loop {
        let request: Request = receive();
        macro_rules! serve {
            ($($sample:ty),*) => {
                [$(serve::<$sample> as fn(&Request, &mut [u64])),*][request.sample_type as usize](&request, memory)
            };
        }
        match (request.job, request.sample_type) {
            (protocol::BINS | protocol::PEAKS, _) => with_sample_types!(serve),
            (protocol::REDUCTIONS, 0) => reduce::<i16>(&request, memory, |sum| sum as f64),
            (protocol::REDUCTIONS, 1) => reduce::<u16>(&request, memory, |sum| sum as f64),
            (protocol::REDUCTIONS, 2) => reduce::<u8>(&request, memory, |sum| sum as f64),
            (protocol::REDUCTIONS, 4) => reduce::<f32>(&request, memory, f64::from),
            _ => serve_fixed_point(&request, memory),
        }
    }
}

/// Reads the samples, and gives them and the rest of the memory.
fn samples<'a, S: Pod>(request: &Request, memory: &'a mut [u64]) -> (&'a [S], &'a mut [u8]) {
    let bytes = request.len as usize * size_of::<S>();
    let (samples, rest) = memory.split_at_mut(bytes.div_ceil(8));
    let samples = &mut cast_slice_mut(samples)[..bytes];
    read(samples);
    (cast_slice(samples), cast_slice_mut(rest))
}

fn serve<S: Sample>(request: &Request, memory: &mut [u64]) {
    let (samples, scratch) = samples::<S>(request, memory);
    match request.job {
        protocol::BINS => run(bins(request), samples, scratch),
        _ => run(peaks(request), samples, scratch),
    }
}

fn serve_fixed_point(request: &Request, memory: &mut [u64]) {
    let (samples, scratch) = samples::<i16>(request, memory);
    match request.job {
        protocol::FIXED_POINT_BINS => run(bins(request).map(|plan| plan.fixed_point()), samples, scratch),
        _ => run(peaks(request).map(|plan| plan.fixed_point()), samples, scratch),
    }
}

fn bins<S: Sample>(request: &Request) -> Result<FixedPlan<S, Bins>, Error> {
    capped(request, |cap| FixedPlan::bins(request.len as usize, Bins::top(request.k as usize), cap))
}

fn peaks<S: Sample>(request: &Request) -> Result<FixedPlan<S, spectile::Peaks>, Error> {
    capped(request, |cap| FixedPlan::peaks(request.len as usize, request.peaks(), cap))
}

fn capped<S: Sample, J: Job>(
    request: &Request,
    plan: impl Fn(usize) -> Result<FixedPlan<S, J>, Error>,
) -> Result<FixedPlan<S, J>, Error> {
    let ample = plan(usize::MAX)?;
    if request.cap == 0 { Ok(ample) } else { plan(ample.least_scratch_bytes() * request.cap as usize) }
}

fn run<S: Sample, J: Job>(plan: Result<FixedPlan<S, J>, Error>, samples: &[S], scratch: &mut [u8])
where
    Item<S, J>: Pod,
{
    let (mut found, mut stack_bytes) = (Err(Error::Empty), 0);
    match &plan {
        Ok(plan) => {
            // Dirty, at no particular alignment, and with a byte after it that must stay as it is.
            let (scratch, after) = scratch[1..].split_at_mut(plan.scratch_bytes());
            scratch.fill(0xFF);
            after[0] = 77;
            let mut scratch = Some(scratch);
            stack_bytes = stack_of(&mut || found = plan.run(samples, scratch.take().unwrap_or_default()));
            assert!(after[0] == 77 && found.iter().all(|found| found.report.passes <= plan.most_passes()));
        }
        Err(error) => found = Err(*error),
    }
    let (status, count) = match found {
        Ok(found) => (protocol::DONE, found.len()),
        Err(Error::Empty) => (protocol::EMPTY, 0),
        Err(Error::NotFinite { index }) => (protocol::NOT_FINITE, index),
        Err(Error::UnsupportedLength { len }) => (protocol::UNSUPPORTED_LENGTH, len),
        Err(error) => panic!("{error}"),
    };
    reply(status, count, found.map_or(0, |found| found.report.samples_read), stack_bytes);
    write(found.map_or(&[], |found| cast_slice(found.list)));
}

fn reduce<T: OrderedElement<Mean: Into<f64>> + Into<f64>>(
    request: &Request,
    memory: &mut [u64],
    wide: fn(T::Sum) -> f64,
) where
    T::Sum: Default,
{
    let (samples, (rows, reducer)) = (samples::<T>(request, memory).0, (request.k as usize, Reducer::new()));
    let view = View::new(samples, &[rows, samples.len() / rows]).unwrap();
    let (mut stats, mut sums, mut places) =
        (None, spectile::heapless::Vec::<_, 128>::new(), spectile::heapless::Vec::<_, 128>::new());
    let stack_bytes = stack_of(&mut || {
        stats = reducer.all(samples, AllStats).ok();
        reducer.axes_into_heapless(view, &[Axis(0)], Sum, &mut sums).unwrap();
        reducer.axes_into_heapless(view, &[Axis(1)], ArgMax, &mut places).unwrap();
    });
    let stats = stats.unwrap();
    reply(protocol::DONE, 8 + sums.len() + places.len(), samples.len(), stack_bytes);
    send([wide(stats.sum), stats.mean.into(), stats.variance.into(), stats.rms.into()]);
    send([stats.min.into(), stats.max.into(), stats.argmin as f64, stats.argmax as f64]);
    sums.into_iter().map(wide).chain(places.into_iter().map(|place| place as f64)).for_each(send);
}

fn reply(status: u32, count: usize, samples_read: usize, stack_bytes: u32) {
    let lanes = Level::baseline().lanes(4) as u32;
    send(Reply { status, count: count as u32, samples_read: samples_read as u32, stack_bytes, lanes });
}

fn stack_of(job: &mut dyn FnMut()) -> u32 {
    #[cfg(target_os = "none")]
    return spectile_board::measure(job).stack_bytes;
    #[cfg(not(target_os = "none"))]
    (job(), 0).1
}

#[cfg(target_os = "none")]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    semihosting::eprintln!("{info}");
    spectile_board::exit(101)
}
