//! A file's numbers as a tensor, and their statistics.

use std::cell::Cell;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use spectile_core::{Axis, Device, DeviceSet, Error, Layout, Order, Shape, View};

use super::chunks::{Placement, Total};
use super::encoding::{Encoding, Kind, with_part};
use super::store::{Bytes, Store};
use super::summary::Summarised;
use super::{FileError, Format, Header, Loader, Mode, Problem, Stream, Summaries, Summary, wide};
use crate::reduce::{AllStats, AxesReducer, Done, Element, Partial, Reduction, SkipNan, Unfinished};

/// A `.npy` tensor in its own shape and order, or a recording as samples × channels.
///
/// ```no_run
/// use spectile_std::{files::Array, reduce::Host};
///
/// let array = Array::open("frames.npy", None)?;
/// let per_column = array.stats(&Host::default(), &[spectile_core::Axis(0)], false)?;
/// per_column.iter().for_each(|column| println!("{}", column.variance));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Array {
    store: Arc<Store>,
    /// Of the real parts, if the numbers are complex.
    placement: Placement,
}

impl<T: Element + 'static, R: Reduction<T, Output: Summarised> + 'static> Total for Partial<T, R>
where
    Self: Send + Sync,
{
    fn merge(&mut self, later: &Self) {
        Self::merge(self, later);
    }

    fn summary(&self) -> Result<Summary, Error> {
        self.finish().map(Summarised::summary)
    }
}

impl Stream<'_> {
    /// Loads the numbers as the mode says, and finishes the checks. Time need not be even.
    ///
    /// # Errors
    /// If the numbers cannot be read, or fail a check.
    pub fn into_array(self) -> Result<Array, FileError> {
        let name = Arc::clone(&self.header.name);
        Store::new(self).and_then(Array::new).map_err(|problem| FileError::new(name, problem))
    }
}

/// Evaluates `$body` with `$reduction` as what gives the statistics of `$part`, or `$wide` if that is 64-bit.
macro_rules! with_reduction {
    ($encoding:expr, $skip_nan:expr, $part:ident, $reduction:ident => $body:expr, wide => $wide:expr) => {
        match $encoding.decoded() {
            Encoding { kind: Kind::Float, bytes: 4, .. } if $skip_nan => with_reduction!(@ $part f32, $reduction SkipNan(AllStats), $body),
            Encoding { kind: Kind::Float, .. } if $skip_nan => with_reduction!(@ $part f64, $reduction SkipNan(AllStats), $body),
            encoding => with_part!(encoding, $part => { let $reduction = AllStats; $body }, wide => $wide),
        }
    };
    (@ $part:ident $type:ty, $reduction:ident $value:expr, $body:expr) => {{
        type $part = $type;
        let $reduction = $value;
        $body
    }};
}

impl Array {
    /// Opens a file, in the given format or else the one that its name or first bytes show.
    pub fn open(path: impl AsRef<Path>, format: Option<Format>) -> Result<Self, FileError> {
        Loader { format, ..Loader::new() }.open_array(path)
    }

    /// Reads a stream to its end. Errors call it `name`.
    pub fn read(stream: impl Read, name: &str, format: Option<Format>) -> Result<Self, FileError> {
        Loader { format, ..Loader::new() }.stream(stream, name)?.into_array()
    }

    fn new(mut store: Store) -> Result<Self, Problem> {
        let header = &mut store.header;
        let frames = usize::try_from(store.len / header.frame_bytes() as u64)
            .map_err(|_| Error::TooLong { limit: usize::MAX })?;
        let shape = Shape::new(header.dims.as_deref().unwrap_or(&[frames, header.channels()]))?;
        let layout =
            Layout::contiguous(shape, if header.planar { Order::ColumnMajor } else { Order::RowMajor });
        let mut strides: Vec<_> =
            layout.strides().iter().map(|stride| stride * header.width() as isize).collect();
        if header.dims.is_none() {
            strides[0] = header.numbers as isize;
        }
        let channels = header.lead..header.numbers - header.trail;
        if let Some(hole) = header.holes.iter().find(|hole| channels.contains(&hole.number)) {
            header.warn(hole.to_string());
        }
        let placement = Placement { shape, strides, first: header.lead };
        narrow(&mut store);
        Ok(Self { store: Arc::new(store), placement })
    }

    /// What else is known of the file.
    pub fn header(&self) -> &Header {
        &self.store.header
    }

    /// The mode that it was loaded in, which is never [`Mode::Auto`].
    pub fn mode(&self) -> Mode {
        self.store.mode()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        &self.placement.shape
    }

    /// Whether the file is a recording, and not a `.npy` tensor.
    pub fn is_recording(&self) -> bool {
        self.header().dims.is_none()
    }

    /// Keeps one column of samples × channels. An array with one axis is channel 0.
    pub fn into_channel(mut self, channel: usize) -> Result<Self, Error> {
        let (frames, channels) = match *self.shape().dims() {
            [frames] => (frames, 1),
            [frames, channels] => (frames, channels),
            _ => {
                return Err(Error::BadSetting {
                    name: "shape",
                    expected: "samples × channels, to choose a channel",
                });
            }
        };
        if channel >= channels {
            return Err(Error::NoSuchChannel { channel, channels });
        }
        let Placement { shape, strides, first } = &mut self.placement;
        *first += strides.drain(1..).map(|stride| channel * stride as usize).sum::<usize>();
        *shape = Shape::new(&[frames])?;
        Ok(self)
    }

    /// Whether the numbers are `f32`, so that an extreme has no more digits than one.
    pub fn is_single_precision(&self) -> bool {
        matches!(self.header().encoding, Encoding { kind: Kind::Float, bytes: 4, .. })
    }

    /// The statistics over `axes`, for each index of the other axes.
    ///
    /// With `skip_nan`, a result that met only NaNs has a count of 0. It is an error for complex data.
    /// 64-bit integers are always reduced on the CPU.
    pub fn stats(
        &self,
        reducer: &impl AxesReducer,
        axes: &[Axis],
        skip_nan: bool,
    ) -> Result<Summaries, FileError> {
        let (header, store) = (self.header(), &*self.store);
        let crew = Crew::default();
        let part = |placement: &Placement, budget| {
            with_reduction!(header.encoding, skip_nan, T, reduction => match store.as_numbers::<T>() {
                Some(numbers) => Ok(Summaries::new(crew.note(reducer.reduce_axes(placement.view(numbers)?, axes, reduction)?))),
                None => placement.reduce(store, axes, budget, |view: View<'_, T>| {
                    reducer.reduce_axes(view, axes, Unfinished(reduction)).map(|done| crew.note(done))
                }),
            }, wide => match header.encoding.decoded().kind {
                Kind::Signed => wide::of_store::<i64>(store, placement, axes, budget),
                _ => wide::of_store::<u64>(store, placement, axes, budget),
            })
        };
        let both = || {
            let needed = self.stats_memory(axes, skip_nan)?;
            let spare = store.spare_bytes().unwrap_or(usize::MAX);
            let left = spare.checked_sub(needed).ok_or_else(|| store.too_little(needed, spare))?;
            if self.shape().is_empty() {
                return Ok(Summaries::from_fn(self.shape().without(axes)?, |_| Summary::NOTHING));
            }
            let most = if store.mode() == Mode::Streaming { store.loader.ring_bytes() } else { BLOCK_BYTES };
            let budget = most.min(left.midpoint(LEAST_BLOCKS_BYTES));
            let mut summaries = part(&self.placement, budget)?;
            if header.complex {
                let imaginary = Placement { first: self.placement.first + 1, ..self.placement.clone() };
                summaries = summaries.with_imaginary(part(&imaginary, budget)?);
            }
            Ok::<_, Problem>(summaries.in_units(header.unit).made_on(crew.device()))
        };
        both().map_err(|problem| header.error(problem))
    }

    /// The least memory that [`stats`](Self::stats) works in, which is nearly all for its results.
    pub fn stats_memory(&self, axes: &[Axis], skip_nan: bool) -> Result<usize, Error> {
        fn sizes<T: Element + Pod, R: Reduction<T>>(store: &Store, _: R) -> (bool, usize, usize) {
            (store.as_numbers::<T>().is_some(), size_of::<R::Output>(), size_of::<Partial<T, R>>())
        }
        let (header, store) = (self.header(), &*self.store);
        if header.complex && skip_nan {
            return Err(Error::BadSetting { name: "data", expected: "real, to skip NaN" });
        }
        let count = self.shape().without(axes)?.len();
        if self.shape().is_empty() && count > 0 {
            return Err(Error::Empty);
        }
        let (is_whole, result, total) = with_reduction!(header.encoding, skip_nan, T, reduction => sizes::<T, _>(store, reduction),
            wide => (store.as_numbers::<u64>().is_some(), size_of::<Summary>(), size_of::<Summary>()));
        let (each, blocks) =
            if is_whole { (result, 0) } else { (self.placement.bytes_each(axes, total), LEAST_BLOCKS_BYTES) };
        Ok(count.saturating_mul(each * header.width()).saturating_add(blocks))
    }
}

/// The devices that a job's reductions used, and those that failed.
#[derive(Default)]
struct Crew(Cell<[DeviceSet; 2]>);

impl Crew {
    fn note<T>(&self, Done { value, device }: Done<T>) -> T {
        let [mut used, mut failed] = self.0.get();
        used.insert(device);
        device.failed().iter().for_each(|device| failed.insert(device));
        self.0.set([used, failed]);
        value
    }

    fn device(&self) -> Device {
        let [used, failed] = self.0.get();
        let is_alone = used.iter().count() <= 1 && failed.is_empty();
        if is_alone { used.iter().next().unwrap_or(Device::Cpu) } else { Device::Several { used, failed } }
    }
}

/// A block of this size stays in the cache between its reading and its reduction, and is worth several threads.
const BLOCK_BYTES: usize = 2 << 20;
/// For a block's numbers and its totals together.
const LEAST_BLOCKS_BYTES: usize = 4096;

/// Turns wide integers in memory into `i32`, which has vector kernels, if they all fit it.
fn narrow(store: &mut Store) {
    let encoding = store.header.encoding;
    let fits = |&word: &u64| {
        i32::try_from(word.cast_signed()).is_ok_and(|value| value >= 0 || encoding.kind == Kind::Signed)
    };
    // A longer sum of `i32` could overflow.
    if let Bytes::Memory(words) = &mut store.bytes
        && encoding.is_wide()
        && u32::try_from(words.len()).is_ok()
        && words.iter().all(fits)
    {
        for index in 0..words.len() {
            let value = words[index] as i32;
            bytemuck::cast_slice_mut(words)[index] = value;
        }
        (store.header.encoding, store.len) = (Encoding::native(Kind::Signed, 4), store.len / 2);
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array")
            .field("shape", self.shape())
            .field("complex", &self.header().complex)
            .finish_non_exhaustive()
    }
}
