//! An array's statistics, in one form for every type of file.

use std::cmp::Ordering;
use std::fmt;

use spectile_core::{Complex, Device, Shape};

use crate::reduce::{OrderedElement, Stats, Tensor};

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

/// The [`Stats`] of an [`Array`](super::Array), whatever its type, in the units that its format gives.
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

/// A [`Summary`] for each index of the axes that were kept.
///
/// The results stay in the file's own type, which takes far less memory, until one is asked for.
pub struct Summaries {
    shape: Shape,
    device: Device,
    at: Box<dyn Fn(usize) -> Summary + Send + Sync>,
}

impl Summaries {
    pub(super) fn new(results: Tensor<impl Summarised>) -> Self {
        Self::from_fn(*results.shape(), move |position| results[position].summary())
    }

    pub(super) fn from_fn(shape: Shape, at: impl Fn(usize) -> Summary + Send + Sync + 'static) -> Self {
        Self { shape, device: Device::Cpu, at: Box::new(at) }
    }

    /// The same with `unit` reported as 1, if there is one.
    pub(super) fn in_units(self, unit: Option<f64>) -> Self {
        let Some(unit) = unit else { return self };
        Self::from_fn(self.shape, move |position| (self.at)(position).in_units(unit))
    }

    /// The summaries of complex numbers, from those of their two parts.
    pub(super) fn with_imaginary(self, im: Self) -> Self {
        Self::from_fn(self.shape, move |position| (self.at)(position).with_imaginary(&(im.at)(position)))
    }

    pub(super) fn made_on(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The devices that did the work.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The length of each axis that was kept.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The summary at a row-major position.
    pub fn get(&self, position: usize) -> Option<Summary> {
        (position < self.shape.len()).then(|| (self.at)(position))
    }

    /// Every summary, in row-major order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Summary> {
        (0..self.shape.len()).map(&self.at)
    }
}

impl fmt::Debug for Summaries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// A reduction's result, in the file's own type.
pub(super) trait Summarised: Copy + Send + Sync + 'static {
    fn summary(self) -> Summary;
}

macro_rules! summarised {
    ($($figure:ident: $($part:ty)*;)*) => {$($(
        impl Summarised for Stats<$part> {
            fn summary(self) -> Summary {
                Summary::new(self, Figure::$figure)
            }
        }
    )*)*};
}

summarised! {
    Integer: i8 u8 i16 u16 i32;
    Real: f32 f64;
}

impl<R: Summarised> Summarised for Option<R> {
    fn summary(self) -> Summary {
        self.map_or(Summary::NOTHING, R::summary)
    }
}

impl Summarised for Summary {
    fn summary(self) -> Summary {
        self
    }
}

impl Figure {
    /// Of two elements and their positions, the one further towards `side`. NaN wins, and so does the first of equals.
    pub(super) fn extreme(
        a: Option<(Self, usize)>,
        b: Option<(Self, usize)>,
        side: Ordering,
    ) -> Option<(Self, usize)> {
        let (Some((first, first_at)), Some((second, second_at))) = (a, b) else { return a.or(b) };
        let order = match (first, second) {
            (Self::Integer(first), Self::Integer(second)) => Some(first.cmp(&second)),
            _ => first.real().partial_cmp(&second.real()),
        };
        let order = order.map_or(first.real().is_nan().cmp(&second.real().is_nan()), |order| {
            if side.is_lt() { order.reverse() } else { order }
        });
        if order.then(second_at.cmp(&first_at)).is_ge() { a } else { b }
    }

    fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Real(value) | Self::Complex(Complex { re: value, .. }) => value,
        }
    }
}

impl Summary {
    pub(super) const NOTHING: Self = Self {
        count: 0,
        sum: Figure::Real(0.0),
        mean: Figure::Real(f64::NAN),
        variance: f64::NAN,
        rms: f64::NAN,
        min: None,
        max: None,
    };

    fn new<T, Wide>(stats: Stats<T>, figure: impl Fn(Wide) -> Figure) -> Self
    where
        T: OrderedElement<Sum: Into<Wide>, Mean: Into<f64>> + Into<Wide>,
    {
        let (min, max, mean) = (figure(stats.min.into()), figure(stats.max.into()), stats.mean.into());
        Self {
            count: stats.count,
            sum: figure(stats.sum.into()),
            mean: Figure::Real(match min {
                // Rounding a sum past 2⁵³ could carry the mean beyond an extreme.
                Figure::Integer(_) => f64::clamp(mean, min.real(), max.real()),
                _ => mean,
            }),
            variance: stats.variance.into(),
            rms: stats.rms.into(),
            min: Some((min, stats.argmin)),
            max: Some((max, stats.argmax)),
        }
    }

    fn in_units(self, unit: f64) -> Self {
        let scaled = |figure: Figure| Figure::Real(figure.real() / unit);
        Self {
            count: self.count,
            sum: scaled(self.sum),
            mean: scaled(self.mean),
            variance: self.variance / (unit * unit),
            rms: self.rms / unit,
            min: self.min.map(|(value, position)| (scaled(value), position)),
            max: self.max.map(|(value, position)| (scaled(value), position)),
        }
    }

    /// The summary of complex numbers, from those of their two parts.
    fn with_imaginary(&self, im: &Self) -> Self {
        let complex = |re: Figure, im: Figure| Figure::Complex(Complex::new(re.real(), im.real()));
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
