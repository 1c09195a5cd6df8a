//! Turns the common options into a device and a recording.

use std::io;
use std::path::PathBuf;

use spectile::{Array, Cpu, FileError, Format, Recording, Threads};

use crate::Failure;
use crate::args::{Common, Loading};

impl Common {
    pub fn cpu(&self) -> Result<Cpu, Failure> {
        if let Some(absent) =
            self.device.iter().find(|name| !["auto", "all", "cpu", "cpu:0"].contains(&name.as_str()))
        {
            return Err(format!("there is no device {absent}: this build runs on the CPU only"));
        }
        let threads = self.threads.map_or(Threads::All, |most| Threads::AtMost(most as usize));
        Ok(Cpu::new().threads(threads).max_memory(self.max_memory.unwrap_or(usize::MAX)))
    }

    /// The input, as messages call it.
    pub fn name(&self) -> String {
        if self.file.as_os_str() == "-" { "standard input".into() } else { self.file.display().to_string() }
    }

    /// A failure in the input's samples, or in a job on them.
    pub fn failure(&self, error: impl std::fmt::Display) -> Failure {
        format!("{}: {error}", self.name())
    }

    /// Reads the input with `read` if it is standard input, and else with `open`.
    fn load<T>(
        &self,
        read: fn(io::StdinLock<'static>, &str, Option<Format>) -> Result<T, FileError>,
        open: fn(PathBuf, Option<Format>) -> Result<T, FileError>,
    ) -> Result<T, Failure> {
        let loaded = match self.load {
            Loading::Eager if self.file.as_os_str() == "-" => {
                read(io::stdin().lock(), &self.name(), self.format)
            }
            Loading::Eager => open(self.file.clone(), self.format),
        };
        loaded.map_err(|error| match error.needs_format() {
            true => format!("{error}, judging by its name and first bytes; say which with --format"),
            false => error.to_string(),
        })
    }

    pub fn array(&self) -> Result<Array, Failure> {
        self.load(Array::read, Array::open)
    }

    pub fn recording(&self) -> Result<Recording, Failure> {
        let mut recording = self.load(spectile::read, spectile::open_as)?;
        recording.set_channel(self.channel.unwrap_or(0)).map_err(|error| self.failure(error))?;
        if let (Some(given), Some(own)) = (self.rate, recording.rate())
            && given != own
        {
            eprintln!("warning: using --rate {given} Hz, though {} says {own} Hz", self.name());
        }
        Ok(recording)
    }
}
