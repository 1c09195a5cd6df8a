//! A signal that is read in pieces, as a back end sees it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use bytemuck::{cast_slice_mut, fill_zeroes};
use spectile_core::backend::{Converted, Source};
use spectile_core::{Error, Level, Sample};

/// Fills a buffer with the samples from an index on.
type Read<'a, S, E> = dyn Fn(usize, &mut [S]) -> Result<(), E> + Sync + 'a;

/// Converts samples as they are read, and keeps the first failure for its owner.
pub(crate) struct Pieces<'a, S, E> {
    read: &'a Read<'a, S, E>,
    level: Level,
    failure: Mutex<Option<E>>,
    /// Where that read began; `usize::MAX` while there is none.
    failed_at: AtomicUsize,
}

impl<'a, S: Sample, E> Pieces<'a, S, E> {
    const WIDTH: usize = 1 + S::COMPLEX as usize;

    pub fn new(read: &'a Read<'a, S, E>, level: Level) -> Self {
        Self { read, level, failure: Mutex::new(None), failed_at: AtomicUsize::new(usize::MAX) }
    }

    pub fn into_failure(self) -> Option<E> {
        self.failure.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn fill(&self, start: usize, out: &mut [S::Real]) -> Result<(), E> {
        if !S::INTEGER {
            return (self.read)(start, cast_slice_mut(out));
        }
        let mut buffer = [0_u64; 1024];
        let buffer: &mut [S] = cast_slice_mut(&mut buffer);
        let batch = buffer.len();
        for (out, start) in out.chunks_mut(batch * Self::WIDTH).zip((start..).step_by(batch)) {
            let samples = &mut buffer[..out.len() / Self::WIDTH];
            (self.read)(start, samples)?;
            if let Ok(converted) = Converted::<S>::new((&*samples).into(), self.level) {
                converted.read(0, out);
            }
        }
        Ok(())
    }
}

impl<S: Sample, E: Send> Source<S::Real> for Pieces<'_, S, E> {
    fn values(&self) -> Option<&[S::Real]> {
        None
    }

    fn read(&self, start: usize, out: &mut [S::Real]) {
        let start = start / Self::WIDTH;
        if self.check().is_ok() {
            let Err(error) = self.fill(start, out) else { return };
            self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_with(|| {
                self.failed_at.store(start, Ordering::Relaxed);
                error
            });
        }
        fill_zeroes(out);
    }

    fn expect(&self, _: usize, _: usize) {}

    fn check(&self) -> Result<(), Error> {
        match self.failed_at.load(Ordering::Relaxed) {
            usize::MAX => Ok(()),
            index => Err(Error::Unreadable { index }),
        }
    }
}
