//! FLAC. A library decodes its frames, and is shown none of its tags or pictures.

use std::io::{self, BufRead, Read};

use flac_codec::byteorder::LittleEndian;
use flac_codec::decode::{FlacByteReader, Metadata};

use super::Opened;
use crate::files::digest::Digest;
use crate::files::encoding::{Encoding, Kind};
use crate::files::header::Extent;
use crate::files::stream::Body;
use crate::files::{Header, Problem};

struct Flac<R> {
    decoder: FlacByteReader<R, LittleEndian>,
    decoded: u64,
}

fn skip(stream: &mut impl Read, len: u32) -> io::Result<()> {
    io::copy(&mut stream.take(len.into()), &mut io::sink()).map(drop)
}

pub(super) fn open<'a>(mut stream: impl BufRead + 'a) -> Result<Opened<'a>, Problem> {
    // The signature, and the first block with its own heading.
    let mut start = [0; 4 + 4 + 34];
    stream.read_exact(&mut start[..10])?;
    if start.starts_with(b"ID3") {
        skip(&mut stream, start[6..10].iter().fold(0, |len, &byte| (len << 7) | u32::from(byte & 127)))?;
        stream.read_exact(&mut start[..10])?;
    }
    if !matches!(start, [b'f', b'L', b'a', b'C', 0 | 128, 0, 0, 34, ..]) {
        return Err(Problem::Content("it does not start as a FLAC file does".into()));
    }
    stream.read_exact(&mut start[10..])?;
    let mut block = [start[4], 0, 0, 0];
    while block[0] < 128 {
        stream.read_exact(&mut block)?;
        skip(&mut stream, u32::from_be_bytes(block) & 0xFF_FFFF)?;
    }
    // The length is checked as every format's is, so the decoder is told that it is not known.
    let frames =
        start[21..26].iter().fold(0, |frames, &byte| (frames << 8) | u64::from(byte)) & ((1 << 36) - 1);
    (start[4], start[21]) = (128, start[21] & 0xF0);
    start[22..26].fill(0);

    let decoder = FlacByteReader::new(io::Cursor::new(start).chain(stream))
        .map_err(|error| Problem::Content(format!("its FLAC header is damaged: {error}")))?;
    let bits = decoder.bits_per_sample();
    let encoding = Encoding { kind: Kind::Signed, bytes: bits.div_ceil(8) as usize, big_endian: false };
    let mut header = Header::new(encoding, decoder.channel_count().into());
    header.unit = Some(f64::from(1_u32 << (bits - 1)));
    header.rate = Some(decoder.sample_rate().into()).filter(|&rate| rate > 0.0);
    header.digest = decoder.md5().map(|md5| Digest::md5(*md5));
    header.extent =
        if frames == 0 { Extent::Unknown } else { Extent::Bytes(frames * header.frame_bytes() as u64) };
    Ok((header, Box::new(Flac { decoder, decoded: 0 })))
}

impl<R: Read> Body for Flac<R> {
    fn read(&mut self, out: &mut [u8], header: &mut Header) -> Result<usize, Problem> {
        match self.decoder.read(out) {
            Ok(count) => {
                self.decoded += count as u64;
                Ok(count)
            }
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
            Err(error) => {
                let sample = self.decoded / header.frame_bytes() as u64;
                Err(Problem::Content(format!(
                    "the FLAC frame that starts at sample {sample} is damaged: {error}"
                )))
            }
        }
    }
}
