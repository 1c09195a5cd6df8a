//! How to load a file, and how far to check it.

use std::io::Read;
use std::path::Path;

use super::{Array, Digest, FileError, Format, Progress, Recording, Stream};

/// Where a file's samples are while a job runs.
///
/// A pipe, a table or FLAC cannot be read at random, so in every mode it is decoded first. What the mode
/// does not keep in memory goes to a temporary file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Eager if the file is small, beside the cap too, and otherwise lazy.
    #[default]
    Auto,
    /// All in memory, and not counted against the cap.
    Eager,
    /// Mapped into memory, with no copy. The program crashes if another cuts the file short meanwhile.
    Mapped,
    /// Passed through a buffer of the ring size; no read is longer, and no more is kept.
    Streaming,
    /// In the file, from which just the parts asked for are read.
    Lazy,
}

/// How far a file and a result are checked. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verify {
    /// The header only. What the standard level would refuse gets a warning, and is read as far as it goes.
    Skip,
    /// The file's own digest, and any that the caller gives.
    Checksum,
    /// Its structure and length, and that its samples are evenly spaced in time.
    #[default]
    Standard,
    /// Each peak or bin, by computing it again in `f64` from the definition.
    Paranoid,
}

/// Settings for reading files. The default is what [`open`](super::open) uses.
///
/// ```no_run
/// use spectile_std::files::{Loader, Mode};
///
/// let recording = Loader::new().mode(Mode::Lazy).format("cs16".parse()?).open("capture.bin")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Loader {
    pub(super) mode: Mode,
    pub(super) verify: Verify,
    pub(super) cap: Option<usize>,
    pub(super) ring: Option<usize>,
    pub(super) format: Option<Format>,
    pub(super) iq: bool,
    #[cfg_attr(not(feature = "sigmf"), allow(dead_code))]
    pub(super) spares_digest: bool,
    pub(super) checksum: Option<Digest>,
    pub(super) progress: Progress,
}

impl Loader {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets where the samples are kept.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Sets how far files and results are checked.
    pub fn verify(self, verify: Verify) -> Self {
        Self { verify, ..self }
    }

    /// Caps the memory that the samples and a job on them hold together. Eager and mapped samples are not counted.
    pub fn max_memory(self, bytes: usize) -> Self {
        Self { cap: Some(bytes), ..self }
    }

    /// Sets the size of the buffer that streamed samples pass through. By default it holds two of a
    /// stream's frames, and is otherwise 1 MiB, or an eighth of the cap if that is less.
    pub fn ring_size(self, bytes: usize) -> Self {
        Self { ring: Some(bytes), ..self }
    }

    /// Reads files as `format`, whatever their names and first bytes.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Whether to read each pair of real channels as the I and Q of one complex channel.
    pub fn iq(self, iq: bool) -> Self {
        Self { iq, ..self }
    }

    /// Expects the file, or a SigMF recording's dataset, to have this digest.
    pub fn checksum(self, digest: Digest) -> Self {
        Self { checksum: Some(digest), ..self }
    }

    /// Whether to leave a SigMF dataset's own digest unchecked, so that a job may read only part of it.
    pub fn spare_digest(self, spares_digest: bool) -> Self {
        Self { spares_digest, ..self }
    }

    /// Counts the bytes that are read in `progress`, which another thread may watch.
    pub fn progress(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }

    /// Opens a file for searches.
    ///
    /// # Errors
    /// If the file cannot be read, is in no known format, or fails a check. The error names the file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Recording, FileError> {
        self.open_stream(path)?.into_recording()
    }

    /// Reads a stream to its end, for searches. Errors call it `name`.
    ///
    /// # Errors
    /// As for [`Loader::open`].
    pub fn read(&self, stream: impl Read, name: &str) -> Result<Recording, FileError> {
        self.stream(stream, name)?.into_recording()
    }

    /// Opens a file for statistics.
    ///
    /// # Errors
    /// As for [`Loader::open`].
    pub fn open_array(&self, path: impl AsRef<Path>) -> Result<Array, FileError> {
        self.open_stream(path)?.into_array()
    }

    /// Reads a file's header, and leaves the rest to the [`Stream`].
    ///
    /// # Errors
    /// If the file cannot be read, is in no known format, or has a bad header.
    pub fn open_stream(&self, path: impl AsRef<Path>) -> Result<Stream<'static>, FileError> {
        let name = path.as_ref().display().to_string();
        Stream::open(self, path.as_ref(), &name).map_err(|problem| FileError::new(name, problem))
    }

    /// Reads a stream's header, and leaves the rest to the [`Stream`]. Errors call it `name`.
    ///
    /// # Errors
    /// As for [`Loader::open_stream`].
    pub fn stream<'a>(&self, stream: impl Read + 'a, name: &str) -> Result<Stream<'a>, FileError> {
        Stream::from_reader(self, Box::new(stream), name).map_err(|problem| FileError::new(name, problem))
    }

    pub(super) fn ring_bytes(&self) -> usize {
        self.ring.unwrap_or(self.share_of_cap(8, 1 << 20)).max(1)
    }

    /// One of so many equal `shares` of the cap, or `most` if that is less.
    pub(super) fn share_of_cap(&self, shares: usize, most: usize) -> usize {
        self.cap.map_or(most, |cap| most.min(cap / shares))
    }

    /// The size of a read from front to back.
    pub(super) fn block_bytes(&self) -> usize {
        let block = self.share_of_cap(16, 64 << 10).max(256);
        self.ring.map_or(block, |ring| ring.clamp(1, block))
    }

    /// The most bytes of samples to keep in memory, where `can_stay` says if the file itself will serve.
    pub(super) fn allowance(&self, can_stay: bool) -> usize {
        match (self.mode, can_stay) {
            (Mode::Eager, _) => usize::MAX,
            (Mode::Auto, true) => self.share_of_cap(4, 4 << 20),
            (Mode::Auto, false) => self.share_of_cap(4, 1 << 30),
            (Mode::Streaming, false) => self.share_of_cap(4, self.ring_bytes()),
            _ => 0,
        }
    }
}
