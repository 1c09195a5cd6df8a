//! File formats, by name and by signature.

use std::io::Read;
use std::str::FromStr;

use super::encoding::{Encoding, Kind};
use super::{Extent, Header, Problem, npy, wav};

/// A file format. It parses from its name, in either case, which is also its usual extension:
/// `wav`, `npy`, or a raw little-endian type: `u8 s8 s16 s32 f32 f64`, or the same after `c` for I/Q pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(Container);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Container {
    Wav,
    Npy,
    Raw { kind: Kind, bytes: usize, complex: bool },
}

const RAW_TYPES: [(&str, Kind, usize); 6] = [
    ("u8", Kind::Biased, 1),
    ("s8", Kind::Signed, 1),
    ("s16", Kind::Signed, 2),
    ("s32", Kind::Signed, 4),
    ("f32", Kind::Float, 4),
    ("f64", Kind::Float, 8),
];

impl Format {
    pub(super) const SIGNATURE_LEN: u64 = 12;

    pub(super) fn names() -> String {
        let raw = ["", "c"].map(|prefix| RAW_TYPES.map(|(name, ..)| format!("{prefix}{name}")).join(", "));
        format!("wav, npy, {}", raw.join(", "))
    }

    pub(super) fn from_signature(start: &[u8]) -> Option<Self> {
        match start {
            [_, _, _, _, _, _, _, _, b'W', b'A', b'V', b'E'] => Some(Self(Container::Wav)),
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(Self(Container::Npy)),
            _ => None,
        }
    }

    pub(super) fn read_header(self, stream: &mut dyn Read) -> Result<Header, Problem> {
        match self.0 {
            Container::Wav => wav::read_header(stream),
            Container::Npy => npy::read_header(stream),
            Container::Raw { kind, bytes, complex } => Ok(Header {
                encoding: Encoding { kind, bytes, big_endian: false },
                complex,
                normalised: true,
                channels: 1,
                planar: false,
                dims: None,
                rate: None,
                extent: Extent::Rest,
            }),
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_ascii_lowercase();
        let (complex, part) = name.strip_prefix('c').map_or((false, name.as_str()), |part| (true, part));
        match (name.as_str(), RAW_TYPES.iter().find(|raw| raw.0 == part)) {
            ("wav", _) => Ok(Self(Container::Wav)),
            ("npy", _) => Ok(Self(Container::Npy)),
            (_, Some(&(_, kind, bytes))) => Ok(Self(Container::Raw { kind, bytes, complex })),
            _ => Err(format!("the formats are {}", Self::names())),
        }
    }
}
