//! NumPy's `.npy` headers.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::encoding::{Encoding, Kind};
use super::{Extent, Header, MOST_CHANNELS, Problem};

/// Reads up to the first sample.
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
    let dims: Vec<_> = header.shape().iter().map(|&len| usize::try_from(len).unwrap_or(usize::MAX)).collect();
    Ok(Header {
        encoding: Encoding { kind, bytes, big_endian: element.endianness() == Endianness::Big },
        complex,
        normalised: false,
        channels: channels(&dims).unwrap_or(1),
        planar: header.order() == Order::Fortran,
        rate: None,
        extent: Extent::Bytes(
            header.shape().iter().fold(element.size_field(), |bytes, &len| bytes.saturating_mul(len)),
        ),
        dims: Some(dims),
    })
}

/// The channels of an array that is samples, or samples × channels.
pub(super) fn channels(dims: &[usize]) -> Result<usize, Problem> {
    match *dims {
        [_] => Ok(1),
        [_, channels @ 1..=MOST_CHANNELS] => Ok(channels),
        _ => Err(Problem::Header(format!(
            "its shape, {dims:?}, is not samples × channels, with 1 to {MOST_CHANNELS} channels"
        ))),
    }
}
