//! A file's samples in memory, and searches on one of its channels.

use std::fmt;

use spectile_core::{Axis, Bin, Bins, Complex, Error, Order, Peak, Peaks, Real, Sample, View};

use super::encoding::{Decoded, Values};
use super::{Header, Problem, npy};
use crate::{Cpu, Ready, Signal};

/// A file's samples, with its rate and one channel chosen: at first, channel 0.
///
/// Results for integer samples in WAV and raw files are scaled so that full scale is ±1.
#[derive(Clone)]
pub struct Recording {
    values: Values,
    complex: bool,
    /// The stored value that is reported as 1.
    unit: f64,
    frames: usize,
    channels: usize,
    planar: bool,
    channel: usize,
    rate: Option<f64>,
}

impl Recording {
    pub(super) fn new(header: &Header, decoded: Decoded, frames: usize) -> Result<Self, Problem> {
        header.dims.as_deref().map(npy::channels).transpose()?;
        let &Header { complex, channels, planar, rate, .. } = header;
        let unit = if header.normalised { header.encoding.full_scale() } else { 1.0 };
        Ok(Self { values: decoded.into_samples(), complex, unit, frames, channels, planar, channel: 0, rate })
    }

    /// How many samples each channel has.
    pub fn frames(&self) -> usize {
        self.frames
    }

    /// How many channels there are.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Whether the samples are I/Q pairs.
    pub fn is_complex(&self) -> bool {
        self.complex
    }

    /// The sample rate in Hz, if the file gives one.
    pub fn rate(&self) -> Option<f64> {
        self.rate
    }

    /// The channel that searches use.
    pub fn channel(&self) -> usize {
        self.channel
    }

    /// Chooses the channel, counting from 0.
    ///
    /// # Errors
    /// If there is no such channel.
    pub fn set_channel(&mut self, channel: usize) -> Result<(), Error> {
        if channel >= self.channels {
            return Err(Error::NoSuchChannel { channel, channels: self.channels });
        }
        self.channel = channel;
        Ok(())
    }

    fn samples<'a, S: Sample, Part: bytemuck::Pod>(&self, parts: &'a [Part]) -> Result<View<'a, S>, Error> {
        let width = size_of::<S>() / size_of::<Part>();
        let all: &[S] = bytemuck::cast_slice(&parts[..self.frames * self.channels * width]);
        let order = if self.planar { Order::ColumnMajor } else { Order::RowMajor };
        View::with_order(all, &[self.frames, self.channels], order)?.index_axis(Axis(1), self.channel)
    }
}

/// Evaluates `$body` with `$samples` as the chosen channel, in its own type.
macro_rules! with_samples {
    ($recording:expr, $samples:ident => $body:expr) => {
        with_samples!($recording, $samples, $body, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, F32 f32, F64 f64)
    };
    ($recording:expr, $samples:ident, $body:expr, $($variant:ident $part:ty),*) => {
        match &$recording.values {
            $(Values::$variant(parts) if $recording.complex => {
                let $samples = $recording.samples::<Complex<$part>, $part>(parts)?;
                $body
            }
            Values::$variant(parts) => {
                let $samples = $recording.samples::<$part, $part>(parts)?;
                $body
            })*
        }
    };
}

/// Marks the [`Signal`] that is a [`Recording`].
#[derive(Debug)]
pub enum Recorded {}

impl Signal<Recorded> for Recording {
    type Real = f64;

    fn plan_bins<'a>(&'a self, cpu: &Cpu, job: Bins) -> Result<Ready<'a, Bin<f64>>, Error> {
        fn scaled<T: Real>(unit: f64) -> impl Fn(Bin<T>) -> Bin<f64> {
            move |bin| Bin::new(bin.index, Complex::new(bin.value.re.into(), bin.value.im.into()) / unit)
        }
        with_samples!(self, samples => Ready::new(cpu, job, samples, scaled(self.unit)))
    }

    fn plan_peaks<'a>(&'a self, cpu: &Cpu, job: Peaks) -> Result<Ready<'a, Peak>, Error> {
        let (job, unit) = (job.for_recording(self.rate, self.unit), self.unit);
        let scaled = move |peak: Peak| Peak { amplitude: peak.amplitude / unit, ..peak };
        with_samples!(self, samples => Ready::new(cpu, job, samples, scaled))
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("frames", &self.frames)
            .field("channels", &self.channels)
            .field("channel", &self.channel)
            .field("complex", &self.complex)
            .field("rate", &self.rate)
            .finish_non_exhaustive()
    }
}
