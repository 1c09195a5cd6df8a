//! Why a recording could not be read.

use std::{fmt, io};

use super::Format;

/// A file or stream that could not be read. It prints as its name and the cause.
#[derive(Debug)]
pub struct FileError {
    name: String,
    problem: Problem,
}

#[derive(Debug)]
pub(super) enum Problem {
    Io(io::Error),
    UnknownFormat,
    /// A header that is wrong, or asks for what is not supported.
    Header(String),
    CutShort {
        promised: u64,
        found: u64,
    },
    PartialSample {
        bytes: u64,
        sample_bytes: u64,
    },
}

impl FileError {
    pub(super) fn new(name: impl fmt::Display, problem: Problem) -> Self {
        Self { name: name.to_string(), problem }
    }

    /// Whether naming a [`Format`] would help.
    pub fn needs_format(&self) -> bool {
        matches!(self.problem, Problem::UnknownFormat)
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Header("the file ends before its samples begin".into()),
            _ => Self::Io(error),
        }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.name)?;
        match &self.problem {
            Problem::Io(error) => error.fmt(f),
            Problem::UnknownFormat => write!(f, "its format is none of {}", Format::names()),
            Problem::Header(message) => f.write_str(message),
            Problem::CutShort { promised, found } => {
                write!(
                    f,
                    "it is cut short: the header promises {promised} bytes of samples, and there are {found}"
                )
            }
            Problem::PartialSample { bytes, sample_bytes } => {
                write!(
                    f,
                    "its {bytes} bytes are not a whole number of {sample_bytes}-byte samples; is the format right?"
                )
            }
        }
    }
}

impl std::error::Error for FileError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Problem::Io(error) = &self.problem { Some(error) } else { None }
    }
}
