//! Signals that are not in memory: in external flash, on a card, or in a file.

use core::fmt;

use crate::{Error, Sample};

/// A signal that is read in pieces, in any order, and perhaps several times.
/// It must give the same samples each time.
pub trait SampleSource {
    /// The type of its samples.
    type Sample: Sample;
    /// What a failed read gives.
    type Error;

    /// How many samples there are.
    fn samples(&self) -> usize;

    /// Fills `out` with the samples from `start` on. They always lie within the signal.
    ///
    /// # Errors
    /// Any error ends the job, and reaches its caller as [`SourceError::Read`].
    fn read(&mut self, start: usize, out: &mut [Self::Sample]) -> Result<(), Self::Error>;
}

/// Why a job on a [`SampleSource`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum SourceError<E> {
    /// The source could not be read.
    Read(E),
    /// The job failed as it would have on a slice.
    Job(Error),
}

impl<E> From<Error> for SourceError<E> {
    fn from(error: Error) -> Self {
        Self::Job(error)
    }
}

impl<E: fmt::Display> fmt::Display for SourceError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(error) => write!(f, "could not read the samples: {error}"),
            Self::Job(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> core::error::Error for SourceError<E> {}
