//! Failures and warnings.

use std::fmt::Display;
use std::io::{self, Write};

use spectile::{Device, Error, FileError};

pub enum Failure {
    /// Bad input or a failed device, as the user will read it.
    Message(String),
    /// Options that do not go together.
    Usage(String),
    /// A reader such as `head` has seen enough, which is no fault.
    ReaderLeft,
}

/// A write to standard output has failed.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ReaderLeft,
            _ => Self::Message(format!("could not write the result: {error}")),
        }
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Message(match () {
            () if error.needs_format() => {
                format!("{error}, judging by its name and first bytes; say which with --format")
            }
            () if error.is_unsound() => format!("{error} (--verify skip reads it as it is)"),
            () => error.to_string(),
        })
    }
}

impl Failure {
    /// Devices could not be opened.
    pub fn opening(error: Error) -> Self {
        let Error::Gpu { api, .. } = error else { return Self::Usage(error.to_string()) };
        let absent = spectile::gpu::discover().unavailable.into_iter().find(|absent| absent.api == api);
        let remedy = absent.map_or("`spectile devices` lists the devices".into(), |absent| absent.remedy());
        Self::Message(format!("{error}; {remedy}"))
    }
}

pub fn warn_of_failures(device: Device) {
    if !device.failed().is_empty() {
        warn(format!("{} failed, and its share was redone", device.failed()));
    }
}

/// Writes to standard error, which may be a closed pipe too.
pub fn say(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

pub fn warn(message: impl Display) {
    say("warning", message);
}
