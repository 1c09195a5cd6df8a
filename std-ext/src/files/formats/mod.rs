//! The formats, and how to tell them by name or signature.

#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "flac")]
mod flac;
pub(super) mod npy;
#[cfg(feature = "sigmf")]
pub(super) mod sigmf;
#[cfg(any(feature = "csv", feature = "sigmf"))]
#[cfg_attr(not(feature = "csv"), allow(dead_code))]
mod stamp;
mod wav;

use std::io::BufRead;
use std::path::Path;
use std::str::FromStr;

use super::encoding::{Encoding, Kind};
use super::stream::{Body, Plain};
use super::{Header, Problem};

/// A file format. It parses from its name, in either case, which is also its usual extension: `wav`, `flac`,
/// `npy`, `csv`, `sigmf`, or a raw little-endian type: `u8 s8 s16 s32 f32 f64`, or the same after `c` for I/Q pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(Container);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Container {
    Wav,
    Flac,
    Npy,
    Csv,
    Sigmf,
    Raw { kind: Kind, bytes: usize, complex: bool },
}

/// Each with its name, and then other extensions that it goes by.
const CONTAINERS: [(Container, &[&str]); 5] = [
    (Container::Wav, &["wav", "wave", "rf64", "bwf"]),
    (Container::Flac, &["flac"]),
    (Container::Npy, &["npy"]),
    (Container::Csv, &["csv", "tsv"]),
    (Container::Sigmf, &["sigmf", "sigmf-meta", "sigmf-data"]),
];

const RAW_TYPES: [(&str, Kind, usize); 6] = [
    ("u8", Kind::Biased, 1),
    ("s8", Kind::Signed, 1),
    ("s16", Kind::Signed, 2),
    ("s32", Kind::Signed, 4),
    ("f32", Kind::Float, 4),
    ("f64", Kind::Float, 8),
];

/// What GNU Radio and UHD call the same types.
const RAW_ALIASES: [(&str, &str); 5] =
    [("cfile", "cf32"), ("fc32", "cf32"), ("fc64", "cf64"), ("sc16", "cs16"), ("sc8", "cs8")];

/// A header, and what reads the samples after it.
pub(super) type Opened<'a> = (Header, Box<dyn Body + 'a>);

impl Format {
    #[cfg(feature = "sigmf")]
    pub(super) const SIGMF: Self = Self(Container::Sigmf);
    pub(super) const SIGNATURE_LEN: u64 = 12;

    pub(super) fn names() -> String {
        let raw = ["", "c"].map(|prefix| RAW_TYPES.map(|(name, ..)| format!("{prefix}{name}")).join(", "));
        format!("{}, {}", CONTAINERS.map(|(_, names)| names[0]).join(", "), raw.join(", "))
    }

    pub(super) fn from_extension(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }

    /// The format that a file's first bytes show, unless its name shows a raw type, which may begin with anything.
    pub(super) fn detect(by_name: Option<Self>, start: &[u8]) -> Option<Self> {
        match (by_name, start) {
            (Some(Self(Container::Raw { .. })), _) => by_name,
            (_, [_, _, _, _, _, _, _, _, b'W', b'A', b'V', b'E']) if matches!(start[0], b'R' | b'B') => {
                Some(Self(Container::Wav))
            }
            (_, [b'f', b'L', b'a', b'C', ..]) => Some(Self(Container::Flac)),
            (_, [0x93, b'N', b'U', b'M', b'P', b'Y', ..]) => Some(Self(Container::Npy)),
            _ => by_name,
        }
    }

    /// Reads up to the first sample. With no format, the stream is a table if it is text.
    /// `size` is the file's, unless it is a pipe, and `block` the size that a buffer should have.
    pub(super) fn open<'a>(
        format: Option<Self>,
        mut stream: impl BufRead + 'a,
        size: Option<u64>,
        #[cfg_attr(not(feature = "csv"), allow(unused_variables))] block: usize,
    ) -> Result<Opened<'a>, Problem> {
        let header = match format.map(|format| format.0) {
            Some(Container::Wav) => wav::read_header(&mut stream, size)?,
            Some(Container::Npy) => npy::read_header(&mut stream)?,
            Some(Container::Raw { kind, bytes, complex }) => {
                Header::scaled(Encoding { kind, bytes, big_endian: false }, 1, complex)
            }
            #[cfg(feature = "flac")]
            Some(Container::Flac) => return flac::open(stream),
            #[cfg(feature = "csv")]
            Some(Container::Csv) => return csv::open(stream, block),
            #[cfg(feature = "csv")]
            None if csv::is_text(stream.fill_buf()?) => {
                let unknown =
                    |problem| if let Problem::NoNumbers = problem { Problem::UnknownFormat } else { problem };
                return csv::open(stream, block).map_err(unknown);
            }
            None => return Err(Problem::UnknownFormat),
            Some(other) => {
                let name = CONTAINERS.iter().find(|known| known.0 == other).map_or("", |known| known.1[0]);
                return Err(Problem::Content(format!("reading it takes Spectile's `{name}` feature")));
            }
        };
        Ok((header, Box::new(Plain(stream))))
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_ascii_lowercase();
        let name = RAW_ALIASES.iter().find(|alias| alias.0 == name).map_or(&*name, |alias| alias.1);
        let (complex, part) = name.strip_prefix('c').map_or((false, name), |part| (true, part));
        let raw = RAW_TYPES.iter().find(|raw| raw.0 == part).map(|&(_, kind, bytes)| Container::Raw {
            kind,
            bytes,
            complex,
        });
        let container = CONTAINERS.iter().find(|(_, names)| names.contains(&name)).map(|known| known.0);
        container.or(raw).map(Self).ok_or_else(|| format!("the formats are {}", Self::names()))
    }
}
