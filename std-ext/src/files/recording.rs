//! A file's samples, with one channel chosen.

use std::fmt;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use spectile_core::{Complex, Error};

use super::encoding::with_part;
use super::formats::npy;
use super::store::Store;
use super::{FileError, Header, Mode, Problem, Stream};

/// A file's samples, with its rate and one channel chosen: at first, channel 0. Clones share the samples.
///
/// Results for integer samples in WAV, FLAC, SigMF and raw files are scaled so that full scale is ±1.
#[derive(Clone)]
pub struct Recording {
    pub(super) store: Arc<Store>,
    channel: usize,
    /// The header as it is for this channel, in a table with several time columns.
    own_header: Option<Arc<Header>>,
    start: u64,
}

impl Stream<'_> {
    /// Loads the samples as the mode says, and finishes the checks.
    ///
    /// # Errors
    /// If the samples cannot be read, or fail a check.
    pub fn into_recording(self) -> Result<Recording, FileError> {
        let name = Arc::clone(&self.header.name);
        let load = || {
            self.header.dims.as_deref().map(npy::channels).transpose()?;
            let mut store = Store::new(self)?;
            store.header.refuse_gap(store.loader.verify)?;
            usize::try_from(store.len).map_err(|_| Error::TooLong { limit: spectile_core::MAX_LEN })?;
            Ok(Recording::new(store, 0))
        };
        load().map_err(|problem| FileError::new(name, problem))
    }
}

impl Recording {
    pub(super) fn new(store: Store, start: u64) -> Self {
        Self { store: Arc::new(store), channel: 0, own_header: None, start }
    }

    /// What else is known of the file: its columns, its centre frequency, and any warnings.
    pub fn header(&self) -> &Header {
        self.own_header.as_deref().unwrap_or(&self.store.header)
    }

    /// How many samples each channel has.
    pub fn frames(&self) -> usize {
        self.store.len as usize / self.header().frame_bytes()
    }

    /// How many channels there are.
    pub fn channels(&self) -> usize {
        self.header().channels()
    }

    /// Whether the samples are I/Q pairs.
    pub fn is_complex(&self) -> bool {
        self.header().complex
    }

    /// The channel's sample rate in Hz, if the file gives one.
    pub fn rate(&self) -> Option<f64> {
        self.header().rate
    }

    /// The stored value that results report as 1.
    pub fn unit(&self) -> f64 {
        self.header().unit()
    }

    /// The mode that it was loaded in, which is never [`Mode::Auto`].
    pub fn mode(&self) -> Mode {
        self.store.mode()
    }

    /// Whether the samples were copied to a temporary file, which goes when the recording does.
    pub fn is_spooled(&self) -> bool {
        self.store.is_spooled
    }

    /// For one of a stream's [`Frames`](super::Frames), how many samples came before it; otherwise 0.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// The channel that searches use.
    pub fn channel(&self) -> usize {
        self.channel
    }

    /// Chooses the channel, counting from 0. [`Header::find_channel`] finds one by name.
    ///
    /// # Errors
    /// If there is no such channel.
    pub fn set_channel(&mut self, channel: usize) -> Result<(), Error> {
        self.header().check_channel(channel)?;
        self.channel = channel;
        self.own_header = (!self.store.header.timings.is_empty()).then(|| {
            let mut header = self.store.header.clone();
            header.time_by(channel);
            Arc::new(header)
        });
        Ok(())
    }

    /// Fills `out` with the channel's samples from `start` on, in the units of the results.
    ///
    /// # Errors
    /// If they run past the end, or cannot be read.
    pub fn read(&self, start: usize, out: &mut [Complex<f64>]) -> Result<(), FileError> {
        fn widen<T: bytemuck::Pod + Into<f64>>(
            parts: &[u64],
            width: usize,
            scale: f64,
            out: &mut [Complex<f64>],
        ) {
            for (out, parts) in out.iter_mut().zip(cast_slice::<u64, T>(parts).chunks_exact(width)) {
                *out = Complex::new(parts[0].into(), parts.get(1).map_or(0.0, |&part| part.into())) * scale;
            }
        }
        const BATCH: usize = 1024;
        let (header, mut buffer) = (self.header(), [0_u64; 2 * BATCH]);
        let (width, scale) = (header.width(), header.unit().recip());
        for (out, start) in out.chunks_mut(BATCH).zip((start..=usize::MAX).step_by(BATCH)) {
            self.decode(start, &mut cast_slice_mut(&mut buffer)[..out.len() * self.sample_bytes()])?;
            with_part!(header.encoding, T => widen::<T>(&buffer, width, scale, out), wide => widen::<f64>(&buffer, width, scale, out));
        }
        Ok(())
    }

    /// What the cap that it was opened with leaves for a job.
    pub(crate) fn spare_bytes(&self) -> Option<usize> {
        self.store.spare_bytes()
    }

    /// The size of a decoded sample.
    pub(super) fn sample_bytes(&self) -> usize {
        self.header().width() * self.header().encoding.decoded().bytes
    }

    /// Where the channel's first sample is, and how far apart the others are, in stored numbers.
    pub(super) fn spacing(&self) -> (usize, usize) {
        let (header, width) = (self.header(), self.header().width());
        match header.planar {
            true => (self.channel * self.frames() * width, width),
            false => (header.lead + self.channel * width, header.numbers),
        }
    }

    /// Fills `out` with the samples from `start` on, as a search takes them.
    pub(super) fn decode(&self, start: usize, out: &mut [u8]) -> Result<(), FileError> {
        let (header, (first, stride)) = (self.header(), self.spacing());
        if start > self.frames() || out.len() / self.sample_bytes() > self.frames() - start {
            return Err(
                header.error(Error::BadSetting { name: "samples to read", expected: "within the recording" })
            );
        }
        let (at, bytes) = ((first + start * stride) as u64, header.encoding.bytes);
        let decoded = self.store.decode(at * bytes as u64, stride * bytes, header.width(), out);
        decoded.map_err(|problem| header.error(problem).in_job(start))?;
        if header.encoding.is_wide() {
            header.encoding.round_wide(out);
        }
        Ok(())
    }

    /// A job's error, with what the file can add to it: where a bad sample is, or the cap that would do.
    pub fn explain(&self, error: Error) -> FileError {
        let (header, store) = (self.header(), &self.store);
        header.error(match error {
            Error::NotFinite { index } => {
                let (first, stride) = self.spacing();
                let error = Error::NotFinite { index: index.saturating_add(self.start as usize) };
                let place = match (header.hole(self.channel), store.origin) {
                    (Some(hole), _) => Some(format!("{hole}, so {error}")),
                    (None, Some((offset, encoding))) => Some(format!(
                        "byte {}: {error}",
                        offset + ((first + index * stride) * encoding.bytes) as u64
                    )),
                    (None, None) => None,
                };
                Problem::Job(error, place)
            }
            Error::TooLittleMemory { needed, given } => {
                self.short_of_memory(needed, store.too_little(needed, given))
            }
            Error::OutOfMemory { bytes } => self.short_of_memory(bytes, error),
            error => error.into(),
        })
    }

    fn short_of_memory(&self, needed: usize, error: Error) -> Problem {
        let len = self.frames();
        let cause = format!(
            "{error}; that is so much because of a large k, or of a large prime factor in its {len} samples, which `peaks` does not mind"
        );
        Problem::Job(error, (len > 1 << 16 && needed / len >= 4).then_some(cause))
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("frames", &self.frames())
            .field("channels", &self.channels())
            .field("channel", &self.channel)
            .field("complex", &self.is_complex())
            .field("rate", &self.rate())
            .field("mode", &self.mode())
            .finish_non_exhaustive()
    }
}
