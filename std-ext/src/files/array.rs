//! A file's numbers as a tensor, and their statistics.

use std::fmt;
use std::io::Read;
use std::path::Path;

use spectile_core::{Axis, Complex, Error, Layout, Order, Shape, View};

use super::encoding::Values;
use super::{FileError, Format, Header, Problem, decode_file, decode_stream};
use crate::reduce::{AllStats, Host, OrderedElement, SkipNan, Stats, Tensor};

/// A `.npy` tensor in its own shape and order, or a recording as samples × channels.
///
/// ```no_run
/// use spectile_std::{Array, reduce::Host};
///
/// let array = Array::open("frames.npy", None)?;
/// let per_column = array.stats(&Host::default(), &[spectile_core::Axis(0)], false)?;
/// println!("{}", per_column[0].variance);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Array {
    values: Values,
    shape: Shape,
    /// In stored numbers, of which a complex element has two.
    strides: Vec<isize>,
    first: usize,
    complex: bool,
    /// The stored value that is reported as 1, for integers that are fractions of a full scale.
    unit: Option<f64>,
    is_recording: bool,
}

/// A figure whose kind follows the file's type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    /// From integers that are not scaled. It is exact.
    Integer(i128),
    /// From floats, or from scaled integers.
    Real(f64),
    /// From complex numbers.
    Complex(Complex<f64>),
}

/// The [`Stats`] of an [`Array`], whatever its type, in the units that its format gives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The number of elements, less any NaNs that were skipped.
    pub count: usize,
    /// The sum.
    pub sum: Figure,
    /// The mean.
    pub mean: Figure,
    /// The population variance.
    pub variance: f64,
    /// The root of the mean square.
    pub rms: f64,
    /// The least element and its row-major position. Complex numbers have none.
    pub min: Option<(Figure, usize)>,
    /// The same for the greatest.
    pub max: Option<(Figure, usize)>,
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

    fn new(header: &Header, values: Values, frames: usize) -> Result<Self, Problem> {
        let dims = header.dims.clone().unwrap_or(vec![frames, header.channels]);
        let shape = Shape::new(&dims).map_err(|error| Problem::Header(error.to_string()))?;
        let layout =
            Layout::contiguous(shape, if header.planar { Order::ColumnMajor } else { Order::RowMajor });
        Ok(Self {
            values,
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

    /// The statistics over `axes`, for each index of the other axes.
    ///
    /// With `skip_nan`, a result that met only NaNs has a count of 0. It is an error for complex data.
    // Inline, so that only the programs that call it compile a kernel for each type.
    #[inline]
    pub fn stats(&self, host: &Host, axes: &[Axis], skip_nan: bool) -> Result<Tensor<Summary>, Error> {
        if self.complex && skip_nan {
            return Err(Error::BadSetting { name: "data", expected: "real, to skip NaN" });
        }
        let part = |first| {
            macro_rules! summaries {
                ($values:ident, $reduction:expr, $summary:expr) => {
                    host.axes(self.view($values, first)?, axes, $reduction)?.map($summary)
                };
            }
            let integer = |value: i128| {
                self.unit.map_or(Figure::Integer(value), |unit| Figure::Real(value as f64 / unit))
            };
            match &self.values {
                Values::F32(x) if skip_nan => summaries!(x, SkipNan(AllStats), |s| s
                    .map_or(Summary::NOTHING, |s| self.summary(s, Figure::Real))),
                Values::F64(x) if skip_nan => summaries!(x, SkipNan(AllStats), |s| s
                    .map_or(Summary::NOTHING, |s| self.summary(s, Figure::Real))),
                Values::F32(x) => summaries!(x, AllStats, |s| self.summary(s, Figure::Real)),
                Values::F64(x) => summaries!(x, AllStats, |s| self.summary(s, Figure::Real)),
                Values::I8(x) => summaries!(x, AllStats, |s| self.summary(s, integer)),
                Values::U8(x) => summaries!(x, AllStats, |s| self.summary(s, integer)),
                Values::I16(x) => summaries!(x, AllStats, |s| self.summary(s, integer)),
                Values::U16(x) => summaries!(x, AllStats, |s| self.summary(s, integer)),
                Values::I32(x) => summaries!(x, AllStats, |s| self.summary(s, integer)),
            }
        };
        let mut summaries: Tensor<Summary> = part(self.first)?;
        if self.complex {
            summaries
                .iter_mut()
                .zip(part(self.first + 1)?.iter())
                .for_each(|(re, im)| *re = re.with_imaginary(im));
        }
        Ok(summaries)
    }

    fn view<'a, T>(&self, values: &'a [T], first: usize) -> Result<View<'a, T>, Error> {
        View::with_strides(values.get(first..).unwrap_or_default(), self.shape.dims(), &self.strides)
    }

    fn summary<T, Wide>(&self, stats: Stats<T>, figure: impl Fn(Wide) -> Figure) -> Summary
    where
        T: OrderedElement<Sum: Into<Wide>, Mean: Into<f64>> + Into<Wide>,
    {
        let unit = self.unit.unwrap_or(1.0);
        Summary {
            count: stats.count,
            sum: figure(stats.sum.into()),
            mean: Figure::Real(stats.mean.into() / unit),
            variance: stats.variance.into() / (unit * unit),
            rms: stats.rms.into() / unit,
            min: Some((figure(stats.min.into()), stats.argmin)),
            max: Some((figure(stats.max.into()), stats.argmax)),
        }
    }
}

impl Summary {
    const NOTHING: Self = Self {
        count: 0,
        sum: Figure::Real(0.0),
        mean: Figure::Real(f64::NAN),
        variance: f64::NAN,
        rms: f64::NAN,
        min: None,
        max: None,
    };

    /// The summary of complex numbers, from those of their two parts.
    fn with_imaginary(&self, im: &Self) -> Self {
        let real = |figure| match figure {
            Figure::Integer(value) => value as f64,
            Figure::Real(value) | Figure::Complex(Complex { re: value, .. }) => value,
        };
        let complex = |re, im| Figure::Complex(Complex::new(real(re), real(im)));
        Self {
            count: self.count,
            sum: complex(self.sum, im.sum),
            mean: complex(self.mean, im.mean),
            variance: self.variance + im.variance,
            // `hypot` would let infinity hide a NaN.
            rms: if (self.rms + im.rms).is_nan() { f64::NAN } else { self.rms.hypot(im.rms) },
            min: None,
            max: None,
        }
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
