//! A file's numbers as a tensor, and their statistics.

use std::fmt;
use std::io::Read;
use std::path::Path;

use spectile_core::{Axis, Error, Layout, Order, Shape, View};

use super::encoding::{Decoded, Values};
use super::{
    Figure, FileError, Format, Header, Problem, Summaries, Summary, decode_file, decode_stream, wide,
};
use crate::reduce::{AllStats, Host, SkipNan, Stats};

/// A `.npy` tensor in its own shape and order, or a recording as samples × channels.
///
/// ```no_run
/// use spectile_std::{Array, reduce::Host};
///
/// let array = Array::open("frames.npy", None)?;
/// let per_column = array.stats(&Host::default(), &[spectile_core::Axis(0)], false)?;
/// per_column.iter().for_each(|column| println!("{}", column.variance));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Array {
    values: Decoded,
    shape: Shape,
    /// In stored numbers, of which a complex element has two.
    strides: Vec<isize>,
    first: usize,
    complex: bool,
    /// The stored value that is reported as 1, for integers that are fractions of a full scale.
    unit: Option<f64>,
    is_recording: bool,
}

impl Array {
    /// Reads a whole file, in the given format or else the one that its name or first bytes show.
    pub fn open(path: impl AsRef<Path>, format: Option<Format>) -> Result<Self, FileError> {
        decode_file(path.as_ref(), format, Self::new)
    }

    /// Reads a stream to its end. Errors call it `name`.
    pub fn read(stream: impl Read, name: &str, format: Option<Format>) -> Result<Self, FileError> {
        decode_stream(stream, name, format, Self::new)
    }

    fn new(header: &Header, values: Decoded, frames: usize) -> Result<Self, Problem> {
        let dims = header.dims.clone().unwrap_or(vec![frames, header.channels]);
        let shape = Shape::new(&dims).map_err(|error| Problem::Header(error.to_string()))?;
        let layout =
            Layout::contiguous(shape, if header.planar { Order::ColumnMajor } else { Order::RowMajor });
        Ok(Self {
            values: values.narrowed(),
            shape,
            strides: layout.strides().iter().map(|stride| stride << u8::from(header.complex)).collect(),
            first: 0,
            complex: header.complex,
            unit: header.normalised.then(|| header.encoding.full_scale()),
            is_recording: header.dims.is_none(),
        })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Whether the file is a recording, and not a `.npy` tensor.
    pub fn is_recording(&self) -> bool {
        self.is_recording
    }

    /// Keeps one column of samples × channels. An array with one axis is channel 0.
    pub fn into_channel(mut self, channel: usize) -> Result<Self, Error> {
        let (frames, channels) = match *self.shape.dims() {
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
        self.first += self.strides.drain(1..).map(|stride| channel * stride as usize).sum::<usize>();
        Ok(Self { shape: Shape::new(&[frames])?, ..self })
    }

    /// Whether the numbers are `f32`, so that an extreme has no more digits than one.
    pub fn is_single_precision(&self) -> bool {
        matches!(self.values, Decoded::Samples(Values::F32(_)))
    }

    /// The statistics over `axes`, for each index of the other axes.
    ///
    /// With `skip_nan`, a result that met only NaNs has a count of 0. It is an error for complex data.
    // Inline, so that only the programs that call it compile a kernel for each type.
    #[inline]
    pub fn stats(&self, host: &Host, axes: &[Axis], skip_nan: bool) -> Result<Summaries, Error> {
        self.result_count(axes, skip_nan)?;
        let unit = self.unit;
        let part = |first| {
            macro_rules! summaries {
                (wide $values:ident) => {
                    summaries!(wide::stats(self.view($values, first)?, axes)?, |summary| summary)
                };
                (skipping $values:ident) => {
                    summaries!(host.axes(self.view($values, first)?, axes, SkipNan(AllStats))?, |stats| {
                        Option::map_or(stats, Summary::NOTHING, |stats| Summary::new(stats, Figure::Real))
                    })
                };
                ($figure:ident $values:ident) => {
                    summaries!(host.axes(self.view($values, first)?, axes, AllStats)?, |stats| {
                        Summary::new(stats, Figure::$figure)
                    })
                };
                ($results:expr, |$result:ident| $summary:expr) => {
                    Summaries::new($results, move |$result| $summary.in_units(unit))
                };
            }
            Ok::<_, Error>(match &self.values {
                Decoded::I64(x) => summaries!(wide x),
                Decoded::U64(x) => summaries!(wide x),
                Decoded::Samples(values) => match values {
                    Values::F32(x) if skip_nan => summaries!(skipping x),
                    Values::F64(x) if skip_nan => summaries!(skipping x),
                    Values::F32(x) => summaries!(Real x),
                    Values::F64(x) => summaries!(Real x),
                    Values::I8(x) => summaries!(Integer x),
                    Values::U8(x) => summaries!(Integer x),
                    Values::I16(x) => summaries!(Integer x),
                    Values::U16(x) => summaries!(Integer x),
                    Values::I32(x) => summaries!(Integer x),
                },
            })
        };
        let real = part(self.first)?;
        Ok(if self.complex { real.with_imaginary(part(self.first + 1)?) } else { real })
    }

    /// The bytes that [`stats`](Self::stats) allocates, which are all for its results.
    pub fn stats_memory(&self, axes: &[Axis], skip_nan: bool) -> Result<usize, Error> {
        let each = match &self.values {
            Decoded::I64(_) | Decoded::U64(_) => size_of::<Summary>(),
            Decoded::Samples(values) => match values {
                Values::F32(_) if skip_nan => size_of::<Option<Stats<f32>>>(),
                Values::F64(_) if skip_nan => size_of::<Option<Stats<f64>>>(),
                Values::F32(_) => size_of::<Stats<f32>>(),
                Values::F64(_) => size_of::<Stats<f64>>(),
                Values::I8(_) | Values::U8(_) => size_of::<Stats<i8>>(),
                Values::I16(_) | Values::U16(_) => size_of::<Stats<i16>>(),
                Values::I32(_) => size_of::<Stats<i32>>(),
            },
        };
        Ok(self.result_count(axes, skip_nan)?.saturating_mul(each << u8::from(self.complex)))
    }

    /// How many results a job has, if it can be done.
    fn result_count(&self, axes: &[Axis], skip_nan: bool) -> Result<usize, Error> {
        if self.complex && skip_nan {
            return Err(Error::BadSetting { name: "data", expected: "real, to skip NaN" });
        }
        let count = self.shape.without(axes)?.len();
        if self.shape.is_empty() && count > 0 { Err(Error::Empty) } else { Ok(count) }
    }

    fn view<'a, T>(&self, values: &'a [T], first: usize) -> Result<View<'a, T>, Error> {
        View::with_strides(values.get(first..).unwrap_or_default(), self.shape.dims(), &self.strides)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array")
            .field("shape", &self.shape)
            .field("complex", &self.complex)
            .finish_non_exhaustive()
    }
}
