//! FLAC. A library decodes its frames, and is shown none of its tags or pictures.

use std::io::{self, BufRead, Read};

use claxon::frame::FrameReader;
use claxon::input::BufferedReader;

use super::Opened;
use crate::files::digest::Digest;
use crate::files::encoding::{Encoding, Kind};
use crate::files::header::Extent;
use crate::files::stream::Body;
use crate::files::{Header, Problem};

/// The decoder takes no deeper samples.
const MOST_BITS: u64 = 24;

struct Flac<R: Read> {
    frames: FrameReader<BufferedReader<R>>,
    /// The last frame, channel after channel.
    block: Vec<i32>,
    /// How many samples of each of its channels have been given, and how many came before it.
    given: usize,
    earlier: u64,
}

fn skip(stream: &mut impl Read, len: u32) -> io::Result<()> {
    io::copy(&mut stream.take(len.into()), &mut io::sink()).map(drop)
}

fn bytes<const LEN: usize>(stream: &mut impl Read) -> io::Result<[u8; LEN]> {
    let mut bytes = [0; LEN];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

pub(super) fn open<'a>(mut stream: impl BufRead + 'a) -> Result<Opened<'a>, Problem> {
    let mut start = bytes::<10>(&mut stream)?;
    if start.starts_with(b"ID3") {
        skip(&mut stream, start[6..].iter().fold(0, |len, &byte| (len << 7) | u32::from(byte & 127)))?;
        start = bytes(&mut stream)?;
    }
    // The signature, and the heading of the block that describes the stream.
    let [b'f', b'L', b'a', b'C', mut kind @ (0 | 128), 0, 0, 34, _, _] = start else {
        return Err(Problem::Content("it does not start as a FLAC file does".into()));
    };
    skip(&mut stream, 8)?;
    let (fields, md5) = (u64::from_be_bytes(bytes(&mut stream)?), bytes::<16>(&mut stream)?);
    while kind < 128 {
        let heading = bytes(&mut stream)?;
        skip(&mut stream, u32::from_be_bytes(heading) & 0xFF_FFFF)?;
        kind = heading[0];
    }

    let (rate, channels) = (fields >> 44, 1 + (fields >> 41 & 7));
    let (bits, frames) = (1 + (fields >> 36 & 31), fields & ((1 << 36) - 1));
    if bits > MOST_BITS {
        return Err(Problem::Content(format!(
            "its samples have {bits} bits, and FLAC is read up to {MOST_BITS}; convert it to WAV"
        )));
    }
    let encoding = Encoding { kind: Kind::Signed, bytes: bits.div_ceil(8) as usize, big_endian: false };
    let mut header = Header::new(encoding, channels as usize);
    header.unit = Some(f64::from(1 << (bits - 1)));
    header.rate = (rate > 0).then_some(rate as f64);
    header.digest = (md5 != [0; 16]).then(|| Digest::md5(md5));
    header.extent =
        if frames == 0 { Extent::Unknown } else { Extent::Bytes(frames * header.frame_bytes() as u64) };
    let frames = FrameReader::new(BufferedReader::new(stream));
    Ok((header, Box::new(Flac { frames, block: Vec::new(), given: 0, earlier: 0 })))
}

impl<R: Read> Body for Flac<R> {
    /// Gives the bytes that the file's digest is of.
    fn read(&mut self, out: &mut [u8], header: &mut Header) -> Result<usize, Problem> {
        let (channels, bytes) = (header.numbers, header.encoding.bytes);
        if self.given * channels == self.block.len() {
            self.earlier += std::mem::take(&mut self.given) as u64;
            let unreadable = |cause: &dyn std::fmt::Display| {
                Problem::Content(format!(
                    "the FLAC frame that starts at sample {} cannot be decoded: {cause}",
                    self.earlier
                ))
            };
            self.block = match self.frames.read_next_or_eof(std::mem::take(&mut self.block)) {
                Ok(Some(block)) if block.channels() as usize == channels => block.into_buffer(),
                Ok(Some(_)) => return Err(unreadable(&"it has another number of channels")),
                Ok(None) => return Ok(0),
                Err(claxon::Error::IoError(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    return Ok(0);
                }
                Err(error) => return Err(unreadable(&error)),
            };
        }
        let len = self.block.len() / channels;
        let count = (len - self.given).min(out.len() / (channels * bytes));
        for (channel, samples) in self.block.chunks(len.max(1)).enumerate() {
            let samples = &samples[self.given..][..count];
            for part in 0..bytes {
                let places = out.iter_mut().skip(channel * bytes + part).step_by(channels * bytes);
                places.zip(samples).for_each(|(place, sample)| *place = (sample >> (8 * part)) as u8);
            }
        }
        self.given += count;
        Ok(count * channels * bytes)
    }
}
