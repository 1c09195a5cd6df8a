//! WAV headers: RIFF, big-endian RIFX and RF64, plain or extensible.

use std::io::{self, Read};

use crate::files::encoding::{Encoding, Kind};
use crate::files::header::Extent;
use crate::files::{Header, Problem};

/// A program that writes to a pipe cannot know the length, and puts one of about 2 or 4 GiB.
const PLACEHOLDERS: [std::ops::RangeInclusive<u64>; 2] =
    [0x7FFF_E000..=0x8000_0000, 0xFFFF_FF00..=u32::MAX as u64];

/// The start of a chunk, as far as any field that is read from it.
struct Fields {
    bytes: [u8; 40],
    big_endian: bool,
}

impl Fields {
    fn read(stream: &mut dyn Read, len: u64, big_endian: bool) -> io::Result<Self> {
        let mut bytes = [0; 40];
        let kept = len.min(bytes.len() as u64);
        stream.read_exact(&mut bytes[..kept as usize])?;
        io::copy(&mut stream.take(len - kept), &mut io::sink())?;
        Ok(Self { bytes, big_endian })
    }

    fn number(&self, start: usize, len: usize) -> u64 {
        let push = |number: u64, &byte: &u8| (number << 8) | u64::from(byte);
        let bytes = self.bytes[start..start + len].iter();
        if self.big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) }
    }
}

/// The lengths that a header states, the place of the first sample less 8, and the file's true size.
struct Lengths {
    riff: u64,
    data: u64,
    long_data: Option<u64>,
    position: u64,
    size: Option<u64>,
}

impl Lengths {
    /// How far the samples go, and a warning if the file seems to hold more.
    fn extent(&self) -> (Extent, Option<String>) {
        const WRAP: u64 = 1 << 32;
        let held = self.size.map(|size| size.saturating_sub(self.position + 8));
        // A recorder that was stopped has not gone back to fill in either length.
        let is_unfinished = !(self.position + 1..WRAP - 1).contains(&self.riff);
        let is_complete = self.size == Some(self.riff + 8) && held >= Some(self.data) && self.data < WRAP - 1;
        let bytes = match (self.long_data.filter(|_| self.data == WRAP - 1), held) {
            (Some(0 | u64::MAX), _) => return (Extent::Unknown, None),
            (Some(bytes), _) => return (Extent::Bytes(bytes), None),
            (None, _) if self.data == 0 && is_unfinished => return (Extent::Unknown, None),
            (None, _) if !is_complete && PLACEHOLDERS.iter().any(|range| range.contains(&self.data)) => {
                return (Extent::Unknown, None);
            }
            // Some recorders write on past 4 GiB, and let the lengths wrap.
            (None, Some(held)) if self.size.map(|size| size.wrapping_sub(8) % WRAP) == Some(self.riff) => {
                self.data + held.saturating_sub(self.data) / WRAP * WRAP
            }
            (None, _) => self.data,
        };
        // A tag after the end is common, and small.
        let stated = self.riff + (bytes - self.data) + 8;
        let excess = self.size.and_then(|size| size.checked_sub(stated.max(self.position + 8 + bytes)));
        let warning = excess.filter(|&excess| excess > 4096).map(|excess| {
            format!("its last {excess} bytes lie past the end that its header gives, and are not read")
        });
        (Extent::Bytes(bytes), warning)
    }
}

/// Reads up to the first sample. `size` is the file's, unless it is a pipe.
pub(super) fn read_header(stream: &mut dyn Read, size: Option<u64>) -> Result<Header, Problem> {
    let mut riff = Fields::read(stream, 12, false)?;
    riff.big_endian = match (&riff.bytes[..4], &riff.bytes[8..12]) {
        (b"RIFF" | b"RF64" | b"BW64", b"WAVE") => false,
        (b"RIFX", b"WAVE") => true,
        _ => return Err(Problem::Content("it does not start as a WAV file does".into())),
    };
    let (mut format, mut long_len, mut position) = (None, None, 4);
    loop {
        let chunk = Fields::read(stream, 8, riff.big_endian)?;
        let len = chunk.number(4, 4);
        position += 8;
        if &chunk.bytes[..4] == b"data" {
            let format =
                format.ok_or_else(|| Problem::Content("its samples come before its format chunk".into()))?;
            let lengths = Lengths { riff: riff.number(4, 4), data: len, long_data: long_len, position, size };
            let (extent, warning) = lengths.extent();
            let mut header = describe(&format, extent).map_err(Problem::Content)?;
            header.warnings.extend(warning);
            return Ok(header);
        }
        // Chunks are padded to an even length.
        let body = Fields::read(stream, len.next_multiple_of(2), riff.big_endian)?;
        position += len.next_multiple_of(2);
        match &chunk.bytes[..4] {
            b"fmt " => format = Some(body),
            b"ds64" => long_len = Some(body.number(8, 8)),
            _ => {}
        }
    }
}

fn describe(format: &Fields, extent: Extent) -> Result<Header, String> {
    const EXTENSIBLE: u64 = 0xFFFE;
    let (channels, rate, frame_bytes) = (format.number(2, 2), format.number(4, 4), format.number(12, 2));
    let bits = format.number(14, 2);
    let tag = if format.number(0, 2) == EXTENSIBLE { format.number(24, 4) } else { format.number(0, 2) };
    let unsupported =
        || format!("its samples ({bits} bits, WAV format {tag:#x}) are not PCM, float, µ-law or A-law");
    if ![1, 3, 6, 7].contains(&tag) {
        return Err(unsupported());
    }
    if channels == 0 || frame_bytes % channels != 0 || !(1..=8 * frame_bytes / channels).contains(&bits) {
        return Err(format!(
            "its header says that {channels} channels of {bits} bits take {frame_bytes} bytes"
        ));
    }
    let bytes = (frame_bytes / channels) as usize;
    let kind = match (tag, bytes) {
        (1, 1) => Kind::Biased,
        (1, 2..=8) => Kind::Signed,
        (3, 4 | 8) => Kind::Float,
        (6, 1) => Kind::ALaw,
        (7, 1) => Kind::MuLaw,
        _ => return Err(unsupported()),
    };
    let header =
        Header::scaled(Encoding { kind, bytes, big_endian: format.big_endian }, channels as usize, false);
    Ok(Header { rate: (rate > 0).then_some(rate as f64), extent, ..header })
}
