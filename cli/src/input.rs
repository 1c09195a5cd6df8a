//! Turns the common options into devices and a stream.

use std::fmt::Display;
use std::io;
use std::time::Instant;

use spectile::files::{Header, Progress, Stream};
use spectile::{Compute, Config, FileError, Loader, Recording, Threads, Verify};

use crate::args::Common;
use crate::output::{Failure, warn};
use crate::progress;

pub struct Input<'a> {
    pub common: &'a Common,
    pub compute: Compute,
    loader: Loader,
    progress: Progress,
    /// How many of the file's warnings have been shown.
    warned: usize,
}

impl<'a> Input<'a> {
    /// `is_sampled` says that the job reads only part of the file.
    pub fn new(common: &'a Common, is_sampled: bool) -> Result<Self, Failure> {
        let threads = common.threads.map_or(Threads::All, |most| Threads::AtMost(most as usize));
        let mut config = Config::new().backend(common.device.clone()).threads(threads).mode(common.load);
        config = config.split(common.split.clone()).verify(common.verify.unwrap_or_default());
        config = common.max_memory.into_iter().fold(config, Config::max_memory);
        config = common.ring.into_iter().fold(config, Config::ring_size);
        let compute = config.compute().map_err(Failure::opening)?;

        let progress = Progress::new();
        let mut loader = config
            .loader()
            .iq(common.iq)
            .progress(&progress)
            .spare_digest(is_sampled && common.verify.is_none());
        loader = common.format.into_iter().fold(loader, Loader::format);
        loader = common.checksum.clone().into_iter().fold(loader, Loader::checksum);
        if common.checksum.is_some() && common.verify == Some(Verify::Skip) {
            warn("--checksum is not checked under --verify skip");
        }
        Ok(Self { common, compute, loader, progress, warned: 0 })
    }

    /// The input, as messages call it.
    fn name(&self) -> String {
        if self.is_standard_input() {
            "standard input".into()
        } else {
            self.common.file.display().to_string()
        }
    }

    fn is_standard_input(&self) -> bool {
        self.common.file.as_os_str() == "-"
    }

    /// Whether the samples may be arriving as they are recorded.
    pub fn may_be_live(&self) -> bool {
        self.is_standard_input() || !self.common.file.is_file()
    }

    /// A failure in the input's samples, or in a job on them.
    pub fn failure(&self, error: impl Display) -> Failure {
        Failure::Message(format!("{}: {error}", self.name()))
    }

    pub fn watch<T>(&self, doing: &str, job: impl FnOnce() -> T) -> T {
        progress::watch(&self.progress, doing, job)
    }

    /// Runs `job`, and gives its seconds, less any that went on compiling kernels.
    pub fn time<T>(&self, job: impl FnOnce() -> Result<T, FileError>) -> Result<(T, f64), FileError> {
        let (compiled, start) = (self.compute.compiling(), Instant::now());
        let value = job()?;
        Ok((value, (start.elapsed() + compiled).saturating_sub(self.compute.compiling()).as_secs_f64()))
    }

    /// Reads the header, and lets `rest` read on.
    pub fn load<T>(&self, rest: impl FnOnce(Stream<'static>) -> Result<T, FileError>) -> Result<T, Failure> {
        let stream = || match self.is_standard_input() {
            true => self.loader.stream(io::stdin().lock(), &self.name()),
            false => self.loader.open_stream(&self.common.file),
        };
        Ok(self.watch("reading", || rest(stream()?))?)
    }

    /// Shows the warnings that are new.
    pub fn warn_of(&mut self, header: &Header) {
        header
            .warnings()
            .iter()
            .skip(self.warned)
            .for_each(|warning| warn(format!("{}: {warning}", header.name())));
        self.warned = header.warnings().len();
    }

    pub fn channel(&self, header: &Header) -> Result<usize, FileError> {
        self.common.channel.as_ref().map_or(Ok(0), |channel| header.find_channel(channel))
    }

    pub fn recording(&mut self) -> Result<Recording, Failure> {
        let mut recording = self.load(Stream::into_recording)?;
        self.warn_of(recording.header());
        recording.set_channel(self.channel(recording.header())?).map_err(|error| self.failure(error))?;
        let (frames, channels) = (recording.frames(), recording.channels());
        if channels > frames && frames > 0 {
            warn(format!(
                "{} is read as {frames} samples × {channels} channels; is it transposed?",
                self.name()
            ));
        }
        Ok(recording)
    }
}
