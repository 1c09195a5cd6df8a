//! WAV headers: RIFF, big-endian RIFX and RF64, plain or extensible.

use std::io::{self, Read};

use super::encoding::{Encoding, Kind};
use super::{Extent, Header, Problem};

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

/// Reads up to the first sample.
pub(super) fn read_header(stream: &mut dyn Read) -> Result<Header, Problem> {
    let mut riff = Fields::read(stream, 12, false)?;
    riff.big_endian = match (&riff.bytes[..4], &riff.bytes[8..12]) {
        (b"RIFF" | b"RF64" | b"BW64", b"WAVE") => false,
        (b"RIFX", b"WAVE") => true,
        _ => return Err(Problem::Header("it does not start as a WAV file does".into())),
    };
    let (mut format, mut long_len, mut position) = (None, None, 4);
    loop {
        let chunk = Fields::read(stream, 8, riff.big_endian)?;
        let len = chunk.number(4, 4);
        position += 8;
        if &chunk.bytes[..4] == b"data" {
            let format =
                format.ok_or_else(|| Problem::Header("its samples come before its format chunk".into()))?;
            // A recorder that was stopped has not gone back to fill in either length.
            let unfinished = !(position + 1..u64::from(u32::MAX)).contains(&riff.number(4, 4));
            let extent = match long_len.filter(|_| len == u64::from(u32::MAX)).unwrap_or(len) {
                0 if unfinished => Extent::Unknown,
                len if len == u64::MAX || PLACEHOLDERS.iter().any(|range| range.contains(&len)) => {
                    Extent::Unknown
                }
                len => Extent::Bytes(len),
            };
            return describe(&format, extent).map_err(Problem::Header);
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
    Ok(Header {
        encoding: Encoding { kind, bytes, big_endian: format.big_endian },
        complex: false,
        normalised: true,
        channels: channels as usize,
        planar: false,
        dims: None,
        rate: (rate > 0).then_some(rate as f64),
        extent,
    })
}
