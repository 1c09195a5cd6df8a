//! NumPy's `.npy` headers.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::encoding::{Encoding, Kind};
use super::{Extent, Header, MOST_CHANNELS, Problem};

/// Reads up to the first sample. An array is samples, or samples × channels.
pub(super) fn read_header(stream: &mut dyn Read) -> Result<Header, Problem> {
    let header = NpyHeader::from_reader(stream)
        .map_err(|error| Problem::Header(format!("it has no valid .npy header: {error}")))?;
    describe(&header).map_err(Problem::Header)
}

fn describe(header: &NpyHeader) -> Result<Header, String> {
    let dtype = header.dtype();
    let unsupported =
        || format!("its type, {}, is not an integer or a 32- or 64-bit real or complex", dtype.descr());
    let DType::Plain(element) = &dtype else { return Err(unsupported()) };
    let (kind, bytes, complex) = match (element.type_char(), element.size_field() as usize) {
        (TypeChar::Int, bytes @ (1 | 2 | 4 | 8)) => (Kind::Signed, bytes, false),
        (TypeChar::Uint | TypeChar::Bool, bytes @ (1 | 2 | 4 | 8)) => (Kind::Unsigned, bytes, false),
        (TypeChar::Float, bytes @ (4 | 8)) => (Kind::Float, bytes, false),
        (TypeChar::Complex, bytes @ (8 | 16)) => (Kind::Float, bytes / 2, true),
        _ => return Err(unsupported()),
    };
    let (frames, channels) = match *header.shape() {
        [frames] => (frames, 1),
        [frames, channels] if (1..=MOST_CHANNELS as u64).contains(&channels) => (frames, channels),
        ref shape => {
            return Err(format!(
                "its shape, {shape:?}, is not samples × channels, with 1 to {MOST_CHANNELS} channels"
            ));
        }
    };
    Ok(Header {
        encoding: Encoding { kind, bytes, big_endian: element.endianness() == Endianness::Big },
        complex,
        normalised: false,
        channels: channels as usize,
        planar: header.order() == Order::Fortran,
        rate: None,
        extent: Extent::Bytes(frames.saturating_mul(channels * element.size_field())),
    })
}
