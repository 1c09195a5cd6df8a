//! Reading recordings: WAV, `.npy` and raw samples.

mod array;
mod encoding;
mod error;
mod format;
mod npy;
mod recording;
mod summary;
mod wav;
mod wide;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use array::Array;
use encoding::{Decoded, Encoding};
pub use error::FileError;
use error::Problem;
pub use format::Format;
pub use recording::{Recorded, Recording};
pub use summary::{Figure, Summaries, Summary};

/// The most channels that a recording may have, which is as many as a WAV header can name.
const MOST_CHANNELS: usize = u16::MAX as usize;

/// Reads a whole file, in the format that its extension or else its first bytes show.
///
/// # Errors
/// If the file cannot be read, is damaged or is in no known format. The error names the file.
pub fn open(path: impl AsRef<Path>) -> Result<Recording, FileError> {
    open_as(path, None)
}

/// Reads a whole file in the given format; with none, it is [`open`].
///
/// # Errors
/// As for [`open`].
pub fn open_as(path: impl AsRef<Path>, format: Option<Format>) -> Result<Recording, FileError> {
    decode_file(path.as_ref(), format, Recording::new)
}

/// Makes a recording or an array from a header, its values and the number of whole frames in them.
type Build<T> = fn(&Header, Decoded, usize) -> Result<T, Problem>;

fn decode_file<T>(path: &Path, format: Option<Format>, build: Build<T>) -> Result<T, FileError> {
    let format = format.or_else(|| path.extension()?.to_str()?.parse().ok());
    let read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        decode(file, size, format, build)
    };
    read().map_err(|problem| FileError::new(path.display(), problem))
}

/// Reads a stream to its end, in the given format or else the one that its first bytes show.
/// Errors call it `name`.
///
/// # Errors
/// As for [`open`].
pub fn read(stream: impl Read, name: &str, format: Option<Format>) -> Result<Recording, FileError> {
    decode_stream(stream, name, format, Recording::new)
}

fn decode_stream<T>(
    stream: impl Read,
    name: &str,
    format: Option<Format>,
    build: Build<T>,
) -> Result<T, FileError> {
    decode(stream, 0, format, build).map_err(|problem| FileError::new(name, problem))
}

/// What a file says of its samples before they begin.
struct Header {
    encoding: Encoding,
    complex: bool,
    /// Whether integers are fractions of their full scale, and not counts.
    normalised: bool,
    channels: usize,
    /// Whether each channel's samples are together, and not interleaved.
    planar: bool,
    /// The shape of a `.npy` array, which need not be samples × channels.
    dims: Option<Vec<usize>>,
    rate: Option<f64>,
    extent: Extent,
}

/// How far the samples go.
#[derive(Clone, Copy)]
enum Extent {
    Bytes(u64),
    /// To the end of the stream, which must be at the end of a sample.
    Rest,
    /// To the end of the stream, wherever its writer stopped.
    Unknown,
}

/// `size` is how many bytes the stream really has, or 0 if that is not known.
fn decode<T>(
    mut stream: impl Read,
    size: u64,
    format: Option<Format>,
    build: Build<T>,
) -> Result<T, Problem> {
    let mut start = Vec::new();
    (&mut stream).take(Format::SIGNATURE_LEN).read_to_end(&mut start)?;
    let format = format.or_else(|| Format::from_signature(&start)).ok_or(Problem::UnknownFormat)?;
    let stream: &mut dyn Read = &mut io::BufReader::new(start.chain(stream));
    let header = format.read_header(stream)?;

    let frame_bytes = (header.encoding.bytes * (1 + usize::from(header.complex)) * header.channels) as u64;
    let limit = if let Extent::Bytes(bytes) = header.extent { bytes } else { u64::MAX };
    let (values, bytes) = header.encoding.decode(&mut stream.take(limit), size.min(limit))?;
    match header.extent {
        Extent::Bytes(promised) if bytes < promised => Err(Problem::CutShort { promised, found: bytes }),
        Extent::Rest if bytes % frame_bytes != 0 => {
            Err(Problem::PartialSample { bytes, sample_bytes: frame_bytes })
        }
        _ => build(&header, values, (bytes / frame_bytes) as usize),
    }
}
