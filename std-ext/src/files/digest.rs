//! Digests, and their checking as bytes go by.

use std::fmt;
use std::str::FromStr;

use sha2::digest::DynDigest;

use super::Problem;

/// An MD5, SHA-256 or SHA-512 digest. It parses from its hexadecimal digits, which may follow
/// `md5:`, `sha256:` or `sha512:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digest(Vec<u8>);

impl Digest {
    #[cfg(feature = "flac")]
    pub(super) fn md5(bytes: [u8; 16]) -> Self {
        Self(bytes.into())
    }

    fn algorithm(&self) -> Option<(&'static str, Box<dyn DynDigest>)> {
        match self.0.len() {
            16 => Some(("md5", Box::new(md5::Md5::default()))),
            32 => Some(("sha256", Box::new(sha2::Sha256::default()))),
            64 => Some(("sha512", Box::new(sha2::Sha512::default()))),
            _ => None,
        }
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, hex) = text.split_once(':').map_or((None, text), |(name, hex)| (Some(name), hex));
        let digit = |byte: u8| char::from(byte).to_digit(16);
        let byte = |pair: &[u8]| Some((16 * digit(pair[0])? + digit(*pair.get(1)?)?) as u8);
        let is_named = |digest: &Self| {
            digest.algorithm().is_some_and(|own| name.is_none_or(|name| name.eq_ignore_ascii_case(own.0)))
        };
        let digest = hex.as_bytes().chunks(2).map(byte).collect::<Option<_>>().map(Self);
        digest
            .filter(is_named)
            .ok_or_else(|| "expected the hexadecimal digits of an md5, sha256 or sha512".into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.algorithm().iter().try_for_each(|(name, _)| write!(f, "{name}:"))?;
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// A digest that is being computed, and what it should come to.
pub(super) struct Check {
    state: Box<dyn DynDigest>,
    expected: Digest,
    /// Who expects it.
    origin: &'static str,
}

impl Check {
    pub fn new(expected: &Digest, origin: &'static str) -> Option<Self> {
        expected.algorithm().map(|(_, state)| Self { state, expected: expected.clone(), origin })
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.state.update(bytes);
    }

    pub fn finish(self) -> Result<(), Problem> {
        let Self { state, expected, origin } = self;
        let found = Digest(state.finalize().into());
        if found == expected {
            return Ok(());
        }
        Err(Problem::Content(format!("it fails its checksum: {origin} {expected}, but it has {found}")))
    }
}
