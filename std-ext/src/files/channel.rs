//! A recording's chosen channel in its own sample type, as a view or as a sample source.

use std::marker::PhantomData;

use bytemuck::cast_slice_mut;
use spectile_core::{Complex, Sample, SampleSource, View};

use super::encoding::with_part;
use super::{FileError, Recording};

/// One channel's samples, with their stored values. Reads touch only the bytes that they ask for.
#[derive(Clone, Copy, Debug)]
pub struct Channel<'a, S> {
    recording: &'a Recording,
    sample: PhantomData<S>,
}

/// Code for any sample type, to be given a recording's by [`Recording::visit`].
pub trait Visitor<'a> {
    /// What it gives.
    type Output;

    /// Works on the samples.
    fn visit<S: Sample>(self, samples: Channel<'a, S>) -> Self::Output;
}

impl Recording {
    /// Calls `visitor` with the chosen channel, whose type is known only now.
    pub fn visit<'a, V: Visitor<'a>>(&'a self, visitor: V) -> V::Output {
        macro_rules! visit {
            ($part:ty) => {
                match self.is_complex() {
                    true => visitor.visit(Channel::<Complex<$part>>::new(self)),
                    false => visitor.visit(Channel::<$part>::new(self)),
                }
            };
        }
        with_part!(self.header().encoding, Part => visit!(Part), wide => visit!(f64))
    }
}

impl<'a, S: Sample> Channel<'a, S> {
    /// `S` is the recording's sample type.
    pub(super) fn new(recording: &'a Recording) -> Self {
        Self { recording, sample: PhantomData }
    }

    /// The samples where they lie, if they are in memory or mapped, and are stored as this machine would.
    pub fn as_view(&self) -> Option<View<'a, S>> {
        let (header, (first, stride)) = (self.recording.header(), self.recording.spacing());
        let bytes = self.recording.store.as_numbers::<u8>()?.get(first * header.encoding.bytes..)?;
        let samples = bytemuck::try_cast_slice(&bytes[..bytes.len() - bytes.len() % size_of::<S>()]).ok()?;
        let fits = !header.encoding.is_wide() && stride.is_multiple_of(header.width());
        View::with_strides(samples, &[self.recording.frames()], &[(stride / header.width()) as isize])
            .ok()
            .filter(|_| fits)
    }
}

impl<S: Sample> SampleSource for Channel<'_, S> {
    type Sample = S;
    type Error = FileError;

    fn samples(&self) -> usize {
        self.recording.frames()
    }

    fn read(&mut self, start: usize, out: &mut [S]) -> Result<(), FileError> {
        self.recording.decode(start, cast_slice_mut(out))
    }
}
