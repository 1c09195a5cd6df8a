//! From stored bytes to numbers, in the narrowest sample type that holds them.

use std::io::{self, Read};

/// How one number is stored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    pub kind: Kind,
    /// 1 to 8 for integers, 4 or 8 for floats, and 1 for the rest.
    pub bytes: usize,
    pub big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    /// A byte that holds 128 for zero.
    Biased,
    Float,
    MuLaw,
    ALaw,
}

/// A file's numbers, in its own order.
#[derive(Clone)]
pub(super) enum Values {
    I8(Vec<i8>),
    U8(Vec<u8>),
    I16(Vec<i16>),
    U16(Vec<u16>),
    I32(Vec<i32>),
    F32(Vec<f32>),
    F64(Vec<f64>),
}

/// A file's numbers, exactly. Some integers have no sample type that holds them.
#[derive(Clone)]
pub(super) enum Decoded {
    Samples(Values),
    I64(Vec<i64>),
    U64(Vec<u64>),
}

impl Decoded {
    /// Rounds wide integers to `f64`, in the memory that they have.
    pub fn into_samples(self) -> Values {
        match self {
            Self::Samples(values) => values,
            Self::I64(values) => Values::F64(values.into_iter().map(|value| value as f64).collect()),
            Self::U64(values) => Values::F64(values.into_iter().map(|value| value as f64).collect()),
        }
    }

    /// Wide integers as `i32`, which has vector kernels, if they all fit it and there is room.
    pub fn narrowed(self) -> Self {
        fn narrow<T: Copy + TryInto<i32>>(values: &[T]) -> Option<Vec<i32>> {
            let mut narrow = Vec::new();
            // A longer sum of `i32` could overflow.
            narrow.try_reserve_exact(u32::try_from(values.len()).ok()? as usize).ok()?;
            narrow.extend(values.iter().map_while(|&value| value.try_into().ok()));
            (narrow.len() == values.len()).then_some(narrow)
        }
        let narrow = match &self {
            Self::Samples(_) => None,
            Self::I64(values) => narrow(values),
            Self::U64(values) => narrow(values),
        };
        narrow.map_or(self, |values| Self::Samples(Values::I32(values)))
    }
}

impl Encoding {
    /// The decoded value that stands for full scale.
    pub fn full_scale(&self) -> f64 {
        match self.kind {
            Kind::Float => 1.0,
            Kind::MuLaw | Kind::ALaw => 32768.0,
            Kind::Signed | Kind::Unsigned | Kind::Biased => (1u64 << (8 * self.bytes - 1)) as f64,
        }
    }

    /// Reads numbers to the end of `stream`, and counts its bytes. It has `expected` bytes or more.
    pub fn decode(&self, stream: &mut dyn Read, expected: u64) -> io::Result<(Decoded, u64)> {
        macro_rules! decode {
            ($variant:ident, $convert:expr) => {
                decode!(|values| Decoded::Samples(Values::$variant(values)), $convert)
            };
            ($wrap:expr, $convert:expr) => {
                convert_all(stream, expected, self.big_endian, $convert)
                    .map(|(values, bytes)| ($wrap(values), bytes))
            };
        }
        match (self.kind, self.bytes) {
            (Kind::Biased, _) => decode!(I8, |[byte]| (byte ^ 0x80).cast_signed()),
            (Kind::MuLaw, _) => decode!(I16, mu_law),
            (Kind::ALaw, _) => decode!(I16, a_law),
            (Kind::Float, 4) => decode!(F32, f32::from_le_bytes),
            (Kind::Float, _) => decode!(F64, f64::from_le_bytes),
            (Kind::Signed, 1) => decode!(I8, i8::from_le_bytes),
            (Kind::Signed, 2) => decode!(I16, i16::from_le_bytes),
            (Kind::Signed, 3) => decode!(I32, |[a, b, c]| i32::from_le_bytes([0, a, b, c]) >> 8),
            (Kind::Signed, 4) => decode!(I32, i32::from_le_bytes),
            (Kind::Signed, 5) => decode!(Decoded::I64, wide_signed::<5>),
            (Kind::Signed, 6) => decode!(Decoded::I64, wide_signed::<6>),
            (Kind::Signed, 7) => decode!(Decoded::I64, wide_signed::<7>),
            (Kind::Signed, _) => decode!(Decoded::I64, wide_signed::<8>),
            (Kind::Unsigned, 1) => decode!(U8, u8::from_le_bytes),
            (Kind::Unsigned, 2) => decode!(U16, u16::from_le_bytes),
            (Kind::Unsigned, 4) => decode!(Decoded::I64, |bytes| i64::from(u32::from_le_bytes(bytes))),
            (Kind::Unsigned, _) => decode!(Decoded::U64, u64::from_le_bytes),
        }
    }
}

/// `convert` takes little-endian bytes.
fn convert_all<const BYTES: usize, T>(
    stream: &mut dyn Read,
    expected: u64,
    big_endian: bool,
    convert: impl Fn([u8; BYTES]) -> T,
) -> io::Result<(Vec<T>, u64)> {
    const BATCH: usize = 1 << 14;
    let (mut values, mut total) = (Vec::new(), 0);
    values.try_reserve_exact(usize::try_from(expected).unwrap_or(usize::MAX) / BYTES)?;
    let mut batch = Vec::with_capacity(BATCH * BYTES);
    loop {
        batch.clear();
        total += stream.take((BATCH * BYTES) as u64).read_to_end(&mut batch)? as u64;
        let numbers = batch.as_chunks_mut::<BYTES>().0;
        if big_endian {
            numbers.iter_mut().for_each(|bytes| bytes.reverse());
        }
        values.try_reserve(numbers.len())?;
        values.extend(numbers.iter().map(|&bytes| convert(bytes)));
        if numbers.len() < BATCH {
            return Ok((values, total));
        }
    }
}

fn wide_signed<const BYTES: usize>(bytes: [u8; BYTES]) -> i64 {
    let mut wide = [0; 8];
    wide[8 - BYTES..].copy_from_slice(&bytes);
    i64::from_le_bytes(wide) >> (64 - 8 * BYTES)
}

/// G.711: a sign, a three-bit exponent and a four-bit mantissa, all inverted.
fn mu_law([byte]: [u8; 1]) -> i16 {
    let code = i16::from(!byte);
    let size = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132;
    if code & 128 == 0 { size } else { -size }
}

/// G.711: the same fields with alternate bits inverted, and a linear first segment.
fn a_law([byte]: [u8; 1]) -> i16 {
    let code = i16::from(byte ^ 0x55);
    let (exponent, mantissa) = ((code >> 4) & 7, ((code & 15) << 4) + 8);
    let size = if exponent == 0 { mantissa } else { (mantissa + 256) << (exponent - 1) };
    if code & 128 == 0 { -size } else { size }
}
