//! Why a recording could not be read, or a job on it failed.

use std::{fmt, io};

use spectile_core::Error;

use super::Format;

/// A file or stream that could not be read, or a job on it that failed. It prints as its name and the cause.
#[derive(Debug)]
pub struct FileError {
    name: String,
    problem: Box<Problem>,
}

#[derive(Debug)]
pub(super) enum Problem {
    Io(io::Error),
    UnknownFormat,
    #[cfg(feature = "csv")]
    NoNumbers,
    /// Something in the file that is wrong, or is not supported.
    Content(String),
    /// A fault of structure, length or spacing, which a lower level of verification lets pass.
    Unsound(String),
    /// A job's error, and what the file can add to it.
    Job(Error, Option<String>),
}

impl FileError {
    pub(super) fn new(name: impl fmt::Display, problem: Problem) -> Self {
        Self { name: name.to_string(), problem: Box::new(problem) }
    }

    /// Whether naming a [`Format`] would help.
    pub fn needs_format(&self) -> bool {
        matches!(*self.problem, Problem::UnknownFormat)
    }

    /// Whether the file could be read, with a warning, at a lower level of [`Verify`](super::Verify).
    pub fn is_unsound(&self) -> bool {
        matches!(*self.problem, Problem::Unsound(_))
    }

    /// The job's own error, if it was a job that failed.
    pub fn job_error(&self) -> Option<Error> {
        if let Problem::Job(error, _) = *self.problem { Some(error) } else { None }
    }

    /// As an error of a job, for a read that began at sample `index`.
    pub(super) fn in_job(self, index: usize) -> Self {
        let cause = Some(self.problem.to_string());
        Self::new(self.name, Problem::Job(Error::Unreadable { index }, cause))
    }
}

impl Problem {
    #[cfg(feature = "csv")]
    pub fn line(line: u64, cause: impl fmt::Display) -> Self {
        Self::Content(format!("line {line}: {cause}"))
    }

    /// An error from a temporary file, which would otherwise seem to be the input's.
    pub fn spooling(error: io::Error) -> Self {
        let folder = super::temporary::folder();
        let message = format!("could not copy it to a temporary file in {}: {error}", folder.display());
        Self::Io(io::Error::new(error.kind(), message))
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Content("the file ends before its samples begin".into()),
            _ => Self::Io(error),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Job(error, None)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::UnknownFormat => write!(f, "its format is none of {}", Format::names()),
            #[cfg(feature = "csv")]
            Self::NoNumbers => f.write_str("it has no samples: its first lines hold no column of numbers"),
            Self::Content(message) | Self::Unsound(message) | Self::Job(_, Some(message)) => {
                f.write_str(message)
            }
            Self::Job(error, None) => error.fmt(f),
        }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.problem)
    }
}

impl std::error::Error for FileError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &*self.problem {
            Problem::Io(error) => Some(error),
            Problem::Job(error, _) => Some(error),
            _ => None,
        }
    }
}
