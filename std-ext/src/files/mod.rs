//! Reading recordings, at any size, within a memory cap.
//!
//! A [`Loader`] opens a [`Stream`], whose format reads its [`Header`]. The samples then go to a `store`,
//! where a [`Recording`] or an [`Array`] finds them, or through a ring buffer into [`Frames`].

mod array;
mod channel;
mod chunks;
mod confirm;
mod digest;
mod encoding;
mod envelope;
mod error;
mod formats;
mod frames;
mod header;
mod loader;
mod progress;
mod recording;
mod search;
mod store;
mod stream;
mod summary;
mod tap;
mod temporary;
mod wide;

use std::io::Read;
use std::path::Path;

pub use array::Array;
pub use channel::{Channel, Visitor};
pub use digest::Digest;
pub use envelope::Envelope;
pub use error::FileError;
use error::Problem;
pub use formats::Format;
pub use frames::Frames;
pub use header::Header;
pub use loader::{Loader, Mode, Verify};
pub use progress::Progress;
pub use recording::Recording;
pub use search::{Engine, Needs, Recorded, Runner, Search};
pub use stream::Stream;
pub use summary::{Figure, Summaries, Summary};

/// The most channels that a recording may have, which is as many as a WAV header can name.
const MOST_CHANNELS: usize = u16::MAX as usize;

/// Opens a file, in the format that its extension or its first bytes show, with the default [`Loader`].
///
/// # Errors
/// If the file cannot be read, is damaged or is in no known format. The error names the file.
pub fn open(path: impl AsRef<Path>) -> Result<Recording, FileError> {
    open_as(path, None)
}

/// Opens a file in the given format; with none, it is [`open`].
///
/// # Errors
/// As for [`open`].
pub fn open_as(path: impl AsRef<Path>, format: Option<Format>) -> Result<Recording, FileError> {
    Loader { format, ..Loader::new() }.open(path)
}

/// Reads a stream to its end, in the given format or else the one that its first bytes show.
/// Errors call it `name`.
///
/// # Errors
/// As for [`open`].
pub fn read(stream: impl Read, name: &str, format: Option<Format>) -> Result<Recording, FileError> {
    Loader { format, ..Loader::new() }.read(stream, name)
}
