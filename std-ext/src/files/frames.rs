//! One channel of a stream, cut into frames as it arrives.

use std::fmt;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use spectile_core::{Error, Ring};

use super::encoding::{Encoding, Kind};
use super::formats::npy;
use super::header::Hole;
use super::store::{Bytes, Store};
use super::{FileError, Header, Loader, Mode, Problem, Recording, Stream};

/// How far a followed table's mean rate may move from the one that its frames have, as a share of it.
const MOST_RATE_DRIFT: f64 = 2e-3;

/// Overlapping frames of one channel. Each is a short [`Recording`], so one [`Search`](super::Search) serves all.
///
/// A frame is given as soon as its last sample has been read. Samples after the last whole frame are left out.
pub struct Frames<'a> {
    feed: Feed<'a>,
    channel: usize,
    /// It holds the bytes of decoded samples.
    ring: Ring<u8, Vec<u8>>,
    /// Decoded samples, and which of their bytes have yet to go into the ring.
    decoded: Vec<u64>,
    waiting: Range<usize>,
    /// What each frame has.
    header: Header,
    loader: Loader,
    beside: usize,
    has_ended: bool,
}

enum Feed<'a> {
    /// With the numbers that lead each row, as they were at the start.
    Live(Box<Stream<'a>>, usize),
    /// With the next sample to read.
    Loaded(Recording, usize),
}

impl<'a> Stream<'a> {
    /// Follows `channel` in frames of `len` samples that start `hop` apart.
    ///
    /// A pipe is followed as it arrives, and checked on the way; so is a file in streaming mode, unless its rate
    /// comes from a time column. Otherwise it is loaded and checked first. This waits for the first frame of a piped
    /// table with times, to learn the rate.
    ///
    /// # Errors
    /// If there is no such channel, `len` or `hop` is 0, or a frame does not fit the ring or the cap. And if what is
    /// read here fails a check.
    pub fn into_frames(mut self, channel: usize, len: usize, hop: usize) -> Result<Frames<'a>, FileError> {
        let loader = self.loader.clone();
        let is_timed = self.header.time_column.is_some();
        let is_live = !(self.header.planar || (is_timed && self.is_file))
            && (loader.mode == Mode::Streaming || (loader.mode == Mode::Auto && !self.is_file));
        let (feed, held) = if is_live {
            self.header
                .dims
                .as_deref()
                .map(npy::channels)
                .transpose()
                .map_err(|problem| self.header.error(problem))?;
            let lead = self.header.lead;
            (Feed::Live(Box::new(self), lead), 0)
        } else {
            if loader.mode == Mode::Auto && loader.cap.is_some() {
                self.loader.mode = Mode::Lazy;
            }
            let mut recording = self.into_recording()?;
            recording.set_channel(channel).map_err(|error| recording.explain(error))?;
            let held = recording.store.counted_bytes();
            (Feed::Loaded(recording, 0), held)
        };
        let whole = feed.header();
        let encoding = if whole.encoding.is_wide() {
            Encoding::native(Kind::Float, 8)
        } else {
            whole.encoding.decoded()
        };
        let &Header { complex, unit, rate, centre, .. } = whole;
        let header = Header {
            name: whole.name.clone(),
            complex,
            unit,
            rate,
            centre,
            ..Header::new(encoding, whole.width())
        };

        let [frame_bytes, hop_bytes] = [len, hop].map(|samples| samples.saturating_mul(header.frame_bytes()));
        let ring_bytes = loader.ring.unwrap_or(frame_bytes.saturating_mul(2));
        let ring = || {
            whole.check_channel(channel)?;
            let needed = ring_bytes.saturating_add(frame_bytes);
            match loader.cap {
                Some(given) if given < needed => Err(Error::TooLittleMemory { needed, given }.into()),
                _ if ring_bytes < frame_bytes => Err(Problem::Content(format!(
                    "a frame takes {frame_bytes} bytes, and the ring has {ring_bytes}"
                ))),
                _ => {
                    let storage = bytemuck::try_zeroed_vec(ring_bytes)
                        .map_err(|()| Error::OutOfMemory { bytes: ring_bytes })?;
                    Ok(Ring::new(storage, frame_bytes, hop_bytes)?)
                }
            }
        };
        let ring = ring().map_err(|problem| whole.error(problem))?;
        // A frame counts against the cap, whatever the file's mode.
        let loader = loader.mode(Mode::Streaming);
        let mut frames = Frames {
            feed,
            channel,
            ring,
            decoded: Vec::new(),
            waiting: 0..0,
            header,
            loader,
            beside: held + ring_bytes,
            has_ended: false,
        };
        if is_live && is_timed {
            let mut filled = 0;
            while filled < frame_bytes && !frames.has_ended {
                filled += frames.fill()?;
            }
            frames.header.rate = frames.feed.header().rate;
        }
        Ok(frames)
    }
}

impl Feed<'_> {
    fn header(&self) -> &Header {
        match self {
            Self::Live(stream, _) => &stream.header,
            Self::Loaded(recording, _) => recording.header(),
        }
    }
}

impl Frames<'_> {
    /// The header of the whole stream. Its warnings grow as the stream is read.
    pub fn header(&self) -> &Header {
        self.feed.header()
    }

    /// Moves some samples into the ring, and gives how many bytes they take.
    fn fill(&mut self) -> Result<usize, FileError> {
        if self.waiting.is_empty() {
            let decoded = self.decode();
            self.has_ended = !matches!(decoded, Ok(1..));
            self.waiting = 0..decoded?;
        }
        let count = self.ring.room().min(self.waiting.len());
        let pushed = self.ring.push(&cast_slice(&self.decoded)[self.waiting.start..][..count]);
        debug_assert!(pushed.is_ok(), "there was room");
        self.waiting.start += count;
        Ok(count)
    }

    /// Why the frames' rate is not to be trusted, given the rows so far.
    fn doubt(&self) -> Option<String> {
        let whole = self.feed.header();
        whole.doubt.clone().or_else(|| {
            let (taken, mean) = (self.header.rate?, whole.rate?);
            ((taken / mean - 1.0).abs() > MOST_RATE_DRIFT).then(|| {
                format!(
                    "its first rows gave {taken} Hz, but its mean rate is now {mean} Hz; use longer frames"
                )
            })
        })
    }

    /// Decodes the next samples, and gives how many bytes they take.
    fn decode(&mut self) -> Result<usize, FileError> {
        let (sample_bytes, decoded) = (self.header.frame_bytes(), &mut self.decoded);
        fn room(decoded: &mut Vec<u64>, bytes: usize) -> &mut [u8] {
            decoded.resize(bytes.div_ceil(8), 0);
            &mut cast_slice_mut(decoded)[..bytes]
        }
        let (stream, lead) = match &mut self.feed {
            Feed::Live(stream, lead) => (stream, *lead),
            Feed::Loaded(recording, next) => {
                let count =
                    (recording.frames() - *next).min(self.loader.block_bytes().div_ceil(sample_bytes));
                recording.decode(*next, room(decoded, count * sample_bytes))?;
                *next += count;
                return Ok(count * sample_bytes);
            }
        };
        let (width, verify) = (self.header.width(), self.loader.verify);
        let mut read = || {
            let (raw, header) = stream.next_block()?;
            let out = room(decoded, raw.len() / header.frame_bytes() * sample_bytes);
            let first = (lead + self.channel * width) * header.encoding.bytes;
            header.encoding.decode(raw.get(first..).unwrap_or_default(), header.frame_bytes(), width, out);
            if header.encoding.is_wide() {
                header.encoding.round_wide(out);
            }
            if !out.is_empty() {
                stream.review();
            }
            if stream.header.lead < lead {
                stream.header.gap = Some(
                    "its first column was taken for the time, but no longer rises in equal steps".into(),
                );
            }
            stream.header.lead = lead;
            stream.header.time_by(self.channel);
            stream.header.refuse_gap(verify).map(|()| out.len())
        };
        read().map_err(|problem| self.header.error(problem))
    }
}

impl Iterator for Frames<'_> {
    type Item = Result<Recording, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(frame) = self.ring.next_frame() {
                let (len, start) = (frame.samples.len(), frame.start / self.header.frame_bytes() as u64);
                let mut words = vec![0_u64; len.div_ceil(8)];
                cast_slice_mut(&mut words)[..len].copy_from_slice(frame.samples);
                let hole =
                    self.feed.header().hole(self.channel).map(|hole| Hole { number: 0, ..hole.clone() });
                let header =
                    Header { holes: Vec::from_iter(hole), doubt: self.doubt(), ..self.header.clone() };
                let (loader, bytes, beside) = (self.loader.clone(), Bytes::Memory(words), self.beside);
                let store =
                    Store { header, loader, bytes, len: len as u64, origin: None, is_spooled: false, beside };
                return Some(Ok(Recording::new(store, start)));
            }
            if self.has_ended {
                return None;
            }
            if let Err(error) = self.fill() {
                return Some(Err(error));
            }
        }
    }
}

impl fmt::Debug for Frames<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frames")
            .field("header", self.header())
            .field("channel", &self.channel)
            .finish_non_exhaustive()
    }
}
