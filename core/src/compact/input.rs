//! Where samples come from: memory, or a [`SampleSource`] by way of a small panel.

use core::marker::PhantomData;

use crate::{Error, Sample, SampleSource, View};

/// Why a run ended early. It is far smaller than an [`Error`], and so is the code that passes it on.
#[derive(Clone, Copy)]
pub enum Stop {
    /// The read's own error is kept by the [`Panel`] that made it.
    Unread,
    NotFinite(usize),
    Overflow,
}

impl Stop {
    #[inline]
    pub fn error(self) -> Error {
        match self {
            Self::Unread => Error::Empty,
            Self::NotFinite(index) => Error::NotFinite { index },
            Self::Overflow => Error::Overflow,
        }
    }
}

/// Samples in memory, a fixed distance apart.
#[derive(Clone, Copy)]
pub struct Strip<'a, S> {
    first: *const S,
    stride: isize,
    len: usize,
    borrow: PhantomData<&'a S>,
}

impl<'a, S: Sample> Strip<'a, S> {
    /// The samples of a view, if it has one axis.
    #[inline(always)]
    pub fn of(view: &View<'a, S>) -> Option<Self> {
        let &[stride] = view.strides() else { return None };
        Some(Self { first: view.as_ptr(), stride, len: view.len(), borrow: PhantomData })
    }

    #[inline(always)]
    fn from_slice(samples: &'a [S]) -> Self {
        Self { first: samples.as_ptr(), stride: 1, len: samples.len(), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Every `step`th sample from the `first` on, and at most `most` of them.
    #[inline]
    fn every(self, first: usize, step: usize, most: usize) -> Self {
        Self {
            first: self.first.wrapping_offset(self.stride.wrapping_mul(first as isize)),
            stride: self.stride.wrapping_mul(step as isize),
            len: count(self.len, first, step).min(most),
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<S> {
        // SAFETY: the index is checked.
        (index < self.len).then(|| unsafe { self.address(index).read() })
    }

    /// Where sample `index` would be.
    #[inline(always)]
    pub fn address(&self, index: usize) -> *const S {
        self.first.wrapping_offset(self.offset(index))
    }

    /// How far that is from the first.
    #[inline(always)]
    pub fn offset(&self, index: usize) -> isize {
        self.stride.wrapping_mul(index as isize)
    }
}

/// How many of `len` samples lie at `first` and each `step` after it.
#[inline]
fn count(len: usize, first: usize, step: usize) -> usize {
    len.checked_sub(first + 1).and_then(|rest| rest.checked_div(step)).map_or(0, |steps| steps + 1)
}

/// A signal. A strip of it is never longer than a column.
pub trait Input<S> {
    /// Every `step`th sample from the `first` on, and at most `most` of them.
    fn strip(&mut self, first: usize, step: usize, most: usize) -> Result<Strip<'_, S>, Stop>;
}

impl<S: Sample> Input<S> for Strip<'_, S> {
    fn strip(&mut self, first: usize, step: usize, most: usize) -> Result<Strip<'_, S>, Stop> {
        Ok(self.every(first, step, most))
    }
}

/// Reads several neighbouring strips at a time, since each read costs far more than its samples.
pub(crate) struct Panel<'a, X: SampleSource> {
    source: &'a mut X,
    samples: &'a mut [X::Sample],
    len: usize,
    width: usize,
    /// The `first`, `step` and `most` of the first strip that it holds.
    held: [usize; 3],
    pub error: Option<X::Error>,
}

impl<'a, X: SampleSource> Panel<'a, X> {
    /// For a source of `len` samples, with room for `width` columns.
    pub fn new(source: &'a mut X, len: usize, samples: &'a mut [X::Sample], width: usize) -> Self {
        Self { source, samples, len, width, held: [0; 3], error: None }
    }

    fn read(&mut self, start: usize, place: usize, most: usize) -> Result<usize, Stop> {
        let count = most.min(self.len.saturating_sub(start));
        if let Some(out) =
            self.samples.get_mut(place..).and_then(|rest| rest.get_mut(..count)).filter(|_| count > 0)
        {
            self.source.read(start, out).map_err(|error| {
                self.error = Some(error);
                Stop::Unread
            })?;
        }
        Ok(count)
    }
}

impl<X: SampleSource> Input<X::Sample> for Panel<'_, X> {
    fn strip(&mut self, first: usize, step: usize, most: usize) -> Result<Strip<'_, X::Sample>, Stop> {
        let (rows, width) = (count(self.len, first, step).min(most), self.width.min(step));
        let mut column = first.wrapping_sub(self.held[0]);
        if column >= width || self.held[1..] != [step, most] {
            (self.held, column) = ([first, step, most], 0);
            if width == step {
                self.read(first, 0, rows * width)?;
            } else {
                for row in 0..rows {
                    self.read(first + row * step, row * width, width.min(step.wrapping_sub(first)))?;
                }
            }
        }
        Ok(Strip::from_slice(self.samples).every(column, width, rows))
    }
}
