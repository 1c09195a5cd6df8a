//! The one operation through which the sampled mode reads a signal.

use bytemuck::cast_slice;

use super::{COLUMNS, Lattice};
use crate::sample::signal_len;
use crate::{Device, Error, Sample, SampleSource, View};

/// A signal whose samples can be picked out, as values of `T`.
pub trait Gather<T> {
    /// Fills `out` with each row of `lattice` in turn: its real parts and then, if the signal is complex,
    /// its imaginary parts.
    ///
    /// # Errors
    /// Any error ends the job.
    fn gather(&mut self, lattice: &Lattice, out: &mut [T]) -> Result<(), Error>;

    /// Where the samples are, for reports.
    fn device(&self) -> Device {
        Device::Cpu
    }
}

/// Fills `out` as [`Gather::gather`] does, given the sample in each row and column.
#[inline(always)]
pub(super) fn lay_out<S: Sample>(
    rows: usize,
    out: &mut [S::Real],
    mut sample: impl FnMut(usize, usize) -> Result<S, Error>,
) -> Result<(), Error> {
    for (row, out) in (0..rows).zip(out.chunks_exact_mut(COLUMNS << u32::from(S::COMPLEX))) {
        for column in 0..COLUMNS {
            let sample = [sample(row, column)?];
            for (part, &value) in cast_slice::<S, S::Part>(&sample).iter().enumerate() {
                out[part * COLUMNS + column] = value.into();
            }
        }
    }
    Ok(())
}

fn check_within(lattice: &Lattice, len: usize) -> Result<(), Error> {
    let reach = lattice.rows.saturating_sub(1).saturating_mul(lattice.stride);
    match lattice.starts.is_sorted() && lattice.starts[COLUMNS - 1].saturating_add(reach) < len {
        true => Ok(()),
        false => Err(Error::BadSetting { name: "lattice", expected: "in order, and within the signal" }),
    }
}

impl<S: Sample> Gather<S::Real> for View<'_, S> {
    fn gather(&mut self, lattice: &Lattice, out: &mut [S::Real]) -> Result<(), Error> {
        check_within(lattice, signal_len(self)?)?;
        let (first, step) = (self.as_ptr(), self.strides()[0]);
        let starts = lattice.starts.map(|start| start as isize * step);
        let stride = (lattice.stride as isize).wrapping_mul(step);
        // SAFETY: the lattice lies within the view.
        let sample =
            |row: usize, column: usize| unsafe { *first.offset(row as isize * stride + starts[column]) };
        lay_out(lattice.rows, out, |row, column| Ok(sample(row, column)))
    }
}

/// Picks samples from a [`SampleSource`], with one read for those that lie close together.
#[derive(Debug)]
pub struct Picker<'a, X: SampleSource + ?Sized> {
    source: &'a mut X,
    failure: Option<X::Error>,
}

impl<'a, X: SampleSource + ?Sized> Picker<'a, X> {
    /// Picks from `source`.
    pub fn new(source: &'a mut X) -> Self {
        Self { source, failure: None }
    }

    /// The cause of an [`Error::Unreadable`].
    pub fn into_failure(self) -> Option<X::Error> {
        self.failure
    }
}

impl<X: SampleSource + ?Sized> Gather<<X::Sample as Sample>::Real> for Picker<'_, X> {
    fn gather(&mut self, lattice: &Lattice, out: &mut [<X::Sample as Sample>::Real]) -> Result<(), Error> {
        const RUN: usize = 64;
        check_within(lattice, self.source.samples())?;
        let starts = &lattice.starts;
        let mut run: [X::Sample; RUN] = bytemuck::Zeroable::zeroed();
        let mut first = 0;
        lay_out(lattice.rows, out, |row, column| {
            if column == 0 || starts[column] - first >= RUN {
                first = starts[column];
                let last = starts[column..].iter().take_while(|&&start| start - first < RUN).last();
                let (index, len) = (first + row * lattice.stride, last.map_or(0, |last| last - first) + 1);
                self.source.read(index, &mut run[..len]).map_err(|failure| {
                    self.failure = Some(failure);
                    Error::Unreadable { index }
                })?;
            }
            Ok(run[starts[column] - first])
        })
    }
}
