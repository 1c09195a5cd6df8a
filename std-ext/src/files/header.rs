//! What a file says of its samples.

use std::fmt;
use std::sync::Arc;

use spectile_core::Error;

use super::digest::Digest;
use super::encoding::Encoding;
use super::{FileError, Problem, Verify};

/// What is known of a file besides its samples.
#[derive(Clone, Debug)]
pub struct Header {
    pub(super) name: Arc<str>,
    pub(super) encoding: Encoding,
    /// How many numbers a frame has, and how many at its start and its end are no channel's.
    pub(super) numbers: usize,
    pub(super) lead: usize,
    pub(super) trail: usize,
    pub(super) complex: bool,
    /// The stored value that is reported as 1, for integers that are fractions of a full scale.
    pub(super) unit: Option<f64>,
    /// Whether each channel's samples are together, and not interleaved.
    pub(super) planar: bool,
    /// The shape of a `.npy` array, which need not be samples × channels.
    pub(super) dims: Option<Vec<usize>>,
    pub(super) extent: Extent,
    /// Bytes to pass over before the samples.
    #[cfg_attr(not(feature = "sigmf"), allow(dead_code))]
    pub(super) skip: u64,
    /// The file's own digest of the bytes that hold its samples.
    pub(super) digest: Option<Digest>,
    pub(super) rate: Option<f64>,
    pub(super) centre: Option<f64>,
    /// One for each number of a frame, or none at all.
    pub(super) names: Vec<String>,
    pub(super) time_column: Option<String>,
    /// Why the samples are not evenly spaced in time.
    pub(super) gap: Option<String>,
    /// Why the times give no rate that can be trusted, so that a search for peaks must bring its own.
    pub(super) doubt: Option<String>,
    /// For the channels that have a time column of their own, in order.
    pub(super) timings: Vec<Timing>,
    pub(super) holes: Vec<Hole>,
    pub(super) warnings: Vec<String>,
}

/// How far the samples go.
#[derive(Clone, Copy, Debug)]
pub(super) enum Extent {
    Bytes(u64),
    /// To the end of the stream, which must be at the end of a sample.
    Rest,
    /// To the end of the stream, wherever its writer stopped.
    Unknown,
}

/// What a further time column says of the numbers of a frame from `first` on.
#[derive(Clone, Debug)]
pub(super) struct Timing {
    pub first: usize,
    pub rate: Option<f64>,
    pub column: String,
    pub doubt: Option<String>,
}

/// A column's first cell that holds no finite number.
#[derive(Clone, Debug)]
pub(super) struct Hole {
    pub number: usize,
    pub line: u64,
    pub cause: String,
}

impl fmt::Display for Hole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl Header {
    /// Interleaved real channels, whose values stay as they are.
    pub(super) fn new(encoding: Encoding, numbers: usize) -> Self {
        Self {
            name: Arc::default(),
            encoding,
            numbers,
            lead: 0,
            trail: 0,
            complex: false,
            unit: None,
            planar: false,
            dims: None,
            extent: Extent::Rest,
            skip: 0,
            digest: None,
            rate: None,
            centre: None,
            names: Vec::new(),
            time_column: None,
            gap: None,
            doubt: None,
            timings: Vec::new(),
            holes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Interleaved channels, whose integers are fractions of their full scale.
    pub(super) fn scaled(encoding: Encoding, channels: usize, complex: bool) -> Self {
        Self {
            complex,
            unit: Some(encoding.full_scale()),
            ..Self::new(encoding, channels << u8::from(complex))
        }
    }

    /// The file, as errors call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many channels there are. A time column or a row counter is none.
    pub fn channels(&self) -> usize {
        (self.numbers - self.lead - self.trail) / self.width()
    }

    /// Whether the samples are I/Q pairs.
    pub fn is_complex(&self) -> bool {
        self.complex
    }

    /// The sample rate in Hz, if the file gives one.
    pub fn rate(&self) -> Option<f64> {
        self.rate
    }

    /// The frequency in Hz that the radio was tuned to, if the file gives one.
    pub fn centre_frequency(&self) -> Option<f64> {
        self.centre
    }

    /// The stored value that results report as 1: the full scale of a recording's integers, or else 1.
    pub fn unit(&self) -> f64 {
        self.unit.unwrap_or(1.0)
    }

    /// The column of a table that holds the time: its heading in quotes, or its place.
    pub fn time_column(&self) -> Option<&str> {
        self.time_column.as_deref()
    }

    /// The heading of a channel's column, if it has one.
    pub fn channel_name(&self, channel: usize) -> Option<&str> {
        let name =
            self.names.get(self.lead..self.numbers - self.trail)?.get(channel.checked_mul(self.width())?)?;
        Some(name.as_str()).filter(|name| !name.is_empty())
    }

    /// What the user should know of how the file was read.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The channel that `text` means: an index from 0, a column's heading, or words that only one heading has.
    ///
    /// # Errors
    /// If it means none, or several. The error lists the channels.
    pub fn find_channel(&self, text: &str) -> Result<usize, FileError> {
        if let Ok(channel) = text.parse() {
            return self.check_channel(channel).map(|()| channel).map_err(|error| self.error(error));
        }
        let words = |text: &str| -> String {
            let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
            words.fold(" ".into(), |all: String, word| all + &word.to_lowercase() + " ")
        };
        let bare = |name: &str| words(name.split(['(', '[']).next().unwrap_or(name));
        let wanted = words(text);
        let tests: [&dyn Fn(&str) -> bool; 4] = [
            &|name| name == text,
            &|name| bare(name) == wanted || words(name) == wanted,
            &|name| wanted.len() > 1 && bare(name).contains(&wanted),
            &|name| wanted.len() > 1 && words(name).contains(&wanted),
        ];
        let named =
            || (0..self.channels()).filter_map(|channel| Some((channel, self.channel_name(channel)?)));
        let mut matches = tests.iter().map(|test| named().filter(|(_, name)| test(name)).collect::<Vec<_>>());
        let list = |channels: &mut dyn Iterator<Item = (usize, &str)>| {
            channels
                .take(32)
                .map(|(channel, name)| format!("{channel} \"{name}\""))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let cause = match matches.find(|found| !found.is_empty()) {
            Some(found) if found.len() == 1 => return Ok(found[0].0),
            Some(found) => format!("{text:?} could be any of the channels {}", list(&mut found.into_iter())),
            None if named().next().is_none() => {
                format!("its channels have no names, so {text:?} is none; give an index")
            }
            None => format!("there is no channel {text:?}; the channels are {}", list(&mut named())),
        };
        Err(self.error(Problem::Content(cause)))
    }

    pub(super) fn check_channel(&self, channel: usize) -> Result<(), Error> {
        let channels = self.channels();
        if channel < channels { Ok(()) } else { Err(Error::NoSuchChannel { channel, channels }) }
    }

    /// How many numbers make a sample.
    pub(super) fn width(&self) -> usize {
        1 + usize::from(self.complex)
    }

    pub(super) fn frame_bytes(&self) -> usize {
        self.numbers * self.encoding.bytes
    }

    /// The first cell of `channel` that holds no finite number.
    pub(super) fn hole(&self, channel: usize) -> Option<&Hole> {
        self.holes
            .iter()
            .find(|hole| hole.number.checked_sub(self.lead).is_some_and(|at| at / self.width() == channel))
    }

    /// Takes the rate from `channel`'s own time column, if it has one.
    pub(super) fn time_by(&mut self, channel: usize) {
        let number = self.lead + channel * self.width();
        if let Some(own) = self.timings.iter().rfind(|timing| timing.first <= number).cloned() {
            (self.rate, self.time_column, self.doubt) = (own.rate, Some(own.column), own.doubt);
        }
    }

    pub(super) fn warn(&mut self, warning: String) {
        const MOST_WARNINGS: usize = 16;
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Refuses a fault at the standard level, and below it gives a warning.
    pub(super) fn refuse(&mut self, fault: String, verify: Verify) -> Result<(), Problem> {
        if verify >= Verify::Standard {
            return Err(Problem::Unsound(fault));
        }
        self.warn(fault);
        Ok(())
    }

    /// A search needs samples that are evenly spaced, though statistics do not.
    pub(super) fn refuse_gap(&mut self, verify: Verify) -> Result<(), Problem> {
        self.gap.take().map_or(Ok(()), |gap| self.refuse(gap, verify))
    }

    pub(super) fn error(&self, problem: impl Into<Problem>) -> FileError {
        FileError::new(&self.name, problem.into())
    }
}
