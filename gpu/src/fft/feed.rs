//! Where a sweep's samples come from.

use spectile_core::backend::Source;
use spectile_core::{Error, Real};

use crate::context::Context;
use crate::data::{Host, Operand, Place};
use crate::kernels::{Launch, THREADS};
use crate::kind::Kind;
use crate::pool::Buffer;
use crate::tensor::Storage;

/// The columns `first..first + width` of a row-major matrix whose rows are `pitch` long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Panel {
    pub pitch: usize,
    pub first: usize,
    pub width: usize,
}

impl Panel {
    pub const WHOLE: Self = Self { pitch: 1, first: 0, width: 1 };

    /// Where in the matrix the panel's element `local` is.
    pub fn global(&self, local: usize) -> usize {
        local / self.width * self.pitch + self.first + local % self.width
    }

    /// How many of the matrix's first `len` elements are in the panel. They are its own first ones.
    pub fn within(&self, len: usize) -> usize {
        len / self.pitch * self.width + (len % self.pitch).saturating_sub(self.first).min(self.width)
    }
}

/// A signal on the host.
#[derive(Clone, Copy)]
pub enum Feed<'a> {
    /// A view's own samples, which a kernel converts.
    Stored { host: Host<'a>, kind: Kind, first: isize, stride: isize, len: usize },
    /// Samples that have been converted.
    Converted { source: &'a dyn Bytes, kind: Kind },
    /// A panel of another.
    Panel(&'a Feed<'a>, Panel),
}

/// A [`Source`] without its type.
pub trait Bytes: Sync {
    fn read(&self, first_value: usize, out: &mut [u8]);
    fn expect(&self, first_value: usize, len: usize);
    fn check(&self) -> Result<(), Error>;
}

impl<T: Real> Bytes for &dyn Source<T> {
    fn read(&self, first_value: usize, out: &mut [u8]) {
        Source::read(*self, first_value, bytemuck::cast_slice_mut(out));
    }

    fn expect(&self, first_value: usize, len: usize) {
        Source::expect(*self, first_value, len);
    }

    fn check(&self) -> Result<(), Error> {
        Source::check(*self)
    }
}

impl<'a> Feed<'a> {
    /// A signal, if it is on the host and has one axis.
    pub fn stored(signal: Operand<'a>, kind: Kind) -> Option<Self> {
        let (Place::Host(host), &[(len, stride)]) = (signal.place, &*signal.axes()) else { return None };
        Some(Self::Stored { host, kind, first: signal.first, stride, len })
    }

    pub fn kind(&self) -> Kind {
        match *self {
            Self::Stored { kind, .. } | Self::Converted { kind, .. } => kind,
            Self::Panel(whole, _) => whole.kind(),
        }
    }

    fn copy(&self, mut start: usize, mut out: &mut [u8]) {
        let bytes = self.kind().bytes();
        match *self {
            Self::Stored { host, first, stride, len, .. } => {
                assert!(start + out.len() / bytes <= len);
                // SAFETY: the signal is a line of the view, and the samples are within it.
                unsafe { host.copy(first, &[(len, stride)], start * bytes, out) }
            }
            Self::Converted { source, kind } => source.read(start * kind.width, out),
            Self::Panel(whole, panel) if panel.width == panel.pitch => whole.copy(start, out),
            Self::Panel(whole, panel) => {
                while !out.is_empty() {
                    let (count, run);
                    count = (panel.width - start % panel.width).min(out.len() / bytes);
                    (run, out) = out.split_at_mut(count * bytes);
                    whole.copy(panel.global(start), run);
                    start += count;
                }
            }
        }
    }

    fn check(&self) -> Result<(), Error> {
        match *self {
            Self::Stored { .. } => Ok(()),
            Self::Converted { source, .. } => source.check(),
            Self::Panel(whole, _) => whole.check(),
        }
    }

    /// Sends the first `len` samples to a new buffer, which has room for `capacity`.
    pub fn upload(&self, context: &Context, len: usize, capacity: usize) -> Result<Buffer, Error> {
        let bytes = self.kind().bytes();
        let buffer = context.allocate(capacity * bytes)?;
        context.fill(&buffer, len * bytes, &mut |start, out| self.copy(start / bytes, out))?;
        self.check().map(|()| buffer)
    }
}

/// Where signals lie in a device's memory. All count samples.
#[derive(Clone, Copy, Debug)]
pub struct Strides {
    pub kind: Kind,
    pub first: isize,
    pub sample: isize,
    pub signal: isize,
}

impl Strides {
    /// Signals of `len` samples, one after another.
    pub fn packed(kind: Kind, len: usize) -> Self {
        Self { kind, first: 0, sample: 1, signal: len as isize }
    }

    /// From signal `number` on.
    pub fn skip(self, number: usize) -> Self {
        Self { first: self.first + number as isize * self.signal, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// One signal or several, which a kernel can read where they are.
    Resident(&'a Buffer, Strides),
    /// One signal in several chunks, which is gathered panel by panel.
    Chunked(&'a Storage, Strides),
    /// One signal, which is sent panel by panel.
    Fed(Feed<'a>),
}

/// Queues a copy of `runs`, each its first sample, its length and its place in `to`, converted to floats.
pub fn gather(
    context: &Context,
    (from, kind): (&Buffer, Kind),
    stride: isize,
    runs: &[[u32; 3]],
    to: &Buffer,
) -> Result<(), Error> {
    let Some(longest) = runs.iter().map(|run| run[1] as usize).max() else { return Ok(()) };
    let list = context.holding(runs)?;
    let launch = kind.input(Launch::new("gather", kind.transforms_in_double()), 1, kind.width).scaled(1.0);
    let launch = launch.with("runs", runs.len()).with("longest", longest).with("stride", stride);
    context.launch(
        launch.buffers([&**from, &*list, &**to]),
        (runs.len() * longest).div_ceil(THREADS),
        THREADS * kind.bytes(),
    )
}

/// The same for runs of a signal in chunks, each its first sample and its length. They are put end to end.
pub fn gather_chunked(
    (storage, strides): (&Storage, Strides),
    runs: impl Iterator<Item = (usize, usize)>,
    to: &Buffer,
) -> Result<(), Error> {
    let (mut by_chunk, mut place) = (vec![Vec::new(); storage.chunks.len()], 0);
    for (mut start, mut len) in runs {
        while len > 0 {
            let offset = (strides.first + start as isize * strides.sample) as usize;
            let (chunk, within) = (offset / storage.chunk_len, offset % storage.chunk_len);
            let free = if strides.sample > 0 { storage.chunk_len - 1 - within } else { within };
            let count =
                free.checked_div(strides.sample.unsigned_abs()).map_or(len, |further| len.min(further + 1));
            by_chunk[chunk].push([within, count, place].map(|number| number as u32));
            (start, len, place) = (start + count, len - count, place + count);
        }
    }
    let mut chunks = storage.chunks.iter().zip(by_chunk);
    chunks.try_for_each(|(chunk, runs)| {
        gather(&storage.context, (chunk, strides.kind), strides.sample, &runs, to)
    })
}
