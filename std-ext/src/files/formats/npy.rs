//! NumPy's `.npy` headers.
//!
//! A header is a Python dictionary with three plain entries. They are picked out here, as a general
//! parser of Python literals recurses on nested brackets, and npyz overflows on a large shape.

use std::io::Read;

use spectile_core::Shape;

use crate::files::encoding::{Encoding, Kind};
use crate::files::header::Extent;
use crate::files::{Header, MOST_CHANNELS, Problem};

/// NumPy itself refuses a longer header.
const LONGEST_HEADER: u32 = 10_000;

/// Reads up to the first sample.
pub(super) fn read_header(stream: &mut dyn Read) -> Result<Header, Problem> {
    let invalid = || Problem::Content("it has no valid .npy header".into());
    let (mut start, mut len) = ([0; 8], [0; 4]);
    stream.read_exact(&mut start)?;
    let [0x93, b'N', b'U', b'M', b'P', b'Y', version @ 1..=3, _] = start else { return Err(invalid()) };
    stream.read_exact(&mut len[..if version == 1 { 2 } else { 4 }])?;
    let len = Some(u32::from_le_bytes(len)).filter(|&len| len <= LONGEST_HEADER).ok_or_else(invalid)?;
    let mut text = vec![0; len as usize];
    stream.read_exact(&mut text)?;
    let text = String::from_utf8_lossy(&text).replace('"', "'").replace(char::is_whitespace, "");

    let entry = |key: &str| Some(text.split_once(&format!("'{key}':"))?.1);
    let descr =
        entry("descr").and_then(|rest| rest.split([',', '}']).next()).ok_or_else(invalid)?.trim_matches('\'');
    let planar = entry("fortran_order").ok_or_else(invalid)?.starts_with("True");
    let shape =
        entry("shape").and_then(|rest| rest.strip_prefix('(')?.split_once(')')).ok_or_else(invalid)?.0;
    // Python 2 wrote an L after each length.
    let dims = shape.split_terminator(',').map(|len| len.trim_end_matches('L').parse());
    let dims: Vec<usize> = dims.collect::<Result<_, _>>().map_err(|_| invalid())?;

    Shape::new(&dims).map_err(|error| Problem::Content(error.to_string()))?;

    let (encoding, complex) = element(descr).ok_or_else(|| {
        let name = if descr.starts_with('[') { "a record".into() } else { descr.escape_debug().to_string() };
        Problem::Content(format!("its type, {name}, is not an integer or a 32- or 64-bit real or complex"))
    })?;
    let element_bytes = (encoding.bytes * (1 + usize::from(complex))) as u64;
    let extent =
        Extent::Bytes(dims.iter().fold(element_bytes, |bytes, &len| bytes.saturating_mul(len as u64)));
    let channels = channels(&dims).unwrap_or(1);
    let header = Header::new(encoding, channels << u8::from(complex));
    Ok(Header { complex, planar: planar && dims.len() > 1, extent, dims: Some(dims), ..header })
}

/// How the type `descr`, such as `<f4`, stores each number, and whether an element has two.
fn element(descr: &str) -> Option<(Encoding, bool)> {
    let (kind, bytes, complex) = match descr.strip_prefix(['<', '>', '|'])?.split_at_checked(1)? {
        ("i", bytes @ ("1" | "2" | "4" | "8")) => (Kind::Signed, bytes, false),
        ("u" | "b", bytes @ ("1" | "2" | "4" | "8")) => (Kind::Unsigned, bytes, false),
        ("f", bytes @ ("4" | "8")) => (Kind::Float, bytes, false),
        ("c", "8") => (Kind::Float, "4", true),
        ("c", "16") => (Kind::Float, "8", true),
        _ => return None,
    };
    Some((Encoding { kind, bytes: bytes.parse().ok()?, big_endian: descr.starts_with('>') }, complex))
}

/// The channels of an array that is samples, or samples × channels.
pub(in crate::files) fn channels(dims: &[usize]) -> Result<usize, Problem> {
    match *dims {
        [_] => Ok(1),
        [_, channels @ 1..=MOST_CHANNELS] => Ok(channels),
        _ => Err(Problem::Content(format!(
            "its shape, {dims:?}, is not samples × channels, with 1 to {MOST_CHANNELS} channels"
        ))),
    }
}
