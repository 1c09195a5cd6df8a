//! From stored bytes to numbers, in the narrowest type that holds them.

use bytemuck::{Pod, cast_slice_mut};

/// How one number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Encoding {
    pub kind: Kind,
    /// 1 to 8 for signed integers, 1, 2, 4 or 8 for unsigned ones, 4 or 8 for floats, and 1 for the rest.
    pub bytes: usize,
    pub big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    /// Unsigned, with the middle of its range for zero. It has at most 4 bytes.
    Biased,
    Float,
    MuLaw,
    ALaw,
}

impl Encoding {
    #[cfg(feature = "csv")]
    pub const F64: Self = Self::native(Kind::Float, 8);

    pub const fn native(kind: Kind, bytes: usize) -> Self {
        Self { kind, bytes, big_endian: cfg!(target_endian = "big") }
    }

    /// The machine's own type that these numbers decode to.
    pub fn decoded(self) -> Self {
        match (self.kind, self.bytes) {
            (Kind::MuLaw | Kind::ALaw, _) => Self::native(Kind::Signed, 2),
            (Kind::Unsigned, 4) => Self::native(Kind::Signed, 8),
            (Kind::Signed | Kind::Biased, bytes) => Self::native(Kind::Signed, bytes.next_power_of_two()),
            (kind, bytes) => Self::native(kind, bytes),
        }
    }

    /// Whether decoding changes nothing.
    pub fn is_native(self) -> bool {
        self.decoded()
            == Self {
                big_endian: if self.bytes == 1 { cfg!(target_endian = "big") } else { self.big_endian },
                ..self
            }
    }

    /// Whether they decode to 64-bit integers, which no search takes as they are.
    pub fn is_wide(self) -> bool {
        self.kind != Kind::Float && self.decoded().bytes == 8
    }

    /// The decoded value that stands for full scale.
    pub fn full_scale(self) -> f64 {
        match self.kind {
            Kind::Float => 1.0,
            Kind::MuLaw | Kind::ALaw => 32768.0,
            Kind::Signed | Kind::Unsigned | Kind::Biased => (1u64 << (8 * self.bytes - 1)) as f64,
        }
    }

    /// Fills `out`, which is aligned for the decoded type, from groups of `width` numbers that start
    /// `stride` bytes apart. `width` is 1 or 2.
    pub fn decode(self, raw: &[u8], stride: usize, width: usize, out: &mut [u8]) {
        let run = Run { raw, stride, width, big_endian: self.big_endian };
        match (self.kind, self.bytes) {
            (Kind::MuLaw, _) => run.convert(out, mu_law),
            (Kind::ALaw, _) => run.convert(out, a_law),
            (Kind::Biased, 1) => run.convert(out, |[byte]| byte ^ 0x80),
            (Kind::Biased, 2) => run.convert(out, |bytes| u16::from_le_bytes(bytes) ^ 0x8000),
            (Kind::Biased, _) => run.convert(out, |bytes| u32::from_le_bytes(bytes) ^ 0x8000_0000),
            (Kind::Unsigned, 4) => run.convert(out, |bytes| u64::from(u32::from_le_bytes(bytes))),
            (_, 3) => run.convert(out, |[a, b, c]| i32::from_le_bytes([0, a, b, c]) >> 8),
            (_, 5) => run.convert(out, wide_signed::<5>),
            (_, 6) => run.convert(out, wide_signed::<6>),
            (_, 7) => run.convert(out, wide_signed::<7>),
            (_, 1) => run.convert(out, u8::from_le_bytes),
            (_, 2) => run.convert(out, u16::from_le_bytes),
            (_, 4) => run.convert(out, u32::from_le_bytes),
            (_, _) => run.convert(out, u64::from_le_bytes),
        }
    }

    /// Turns decoded wide integers into `f64`, in the memory that they have.
    pub fn round_wide(self, numbers: &mut [u8]) {
        let is_signed = self.decoded().kind == Kind::Signed;
        for bits in cast_slice_mut::<u8, u64>(numbers) {
            *bits = if is_signed { bits.cast_signed() as f64 } else { *bits as f64 }.to_bits();
        }
    }
}

/// Evaluates `$body` with `$part` as the decoded type of an encoding, or `$wide` if that is a 64-bit integer.
macro_rules! with_part {
    ($encoding:expr, $part:ident => $body:expr, wide => $wide:expr) => {
        $crate::files::encoding::with_part!(
            @ $encoding.decoded(), $part, $body, $wide,
            Signed 1 i8, Unsigned 1 u8, Signed 2 i16, Unsigned 2 u16, Signed 4 i32, Float 4 f32, Float 8 f64
        )
    };
    (@ $decoded:expr, $part:ident, $body:expr, $wide:expr, $($kind:ident $bytes:literal $type:ty),*) => {
        match $decoded {
            $($crate::files::encoding::Encoding { kind: $crate::files::encoding::Kind::$kind, bytes: $bytes, .. } => {
                type $part = $type;
                $body
            })*
            _ => $wide,
        }
    };
}
pub(super) use with_part;

#[derive(Clone, Copy)]
struct Run<'a> {
    raw: &'a [u8],
    stride: usize,
    width: usize,
    big_endian: bool,
}

impl Run<'_> {
    /// `value` takes little-endian bytes.
    fn convert<const BYTES: usize, T: Pod>(self, out: &mut [u8], value: impl Fn([u8; BYTES]) -> T) {
        let reversed = |mut bytes: [u8; BYTES]| {
            bytes.reverse();
            value(bytes)
        };
        match self.big_endian && BYTES > 1 {
            true => self.gather(cast_slice_mut(out), reversed),
            false => self.gather(cast_slice_mut(out), &value),
        }
    }

    #[inline(always)]
    fn gather<const BYTES: usize, T>(self, out: &mut [T], value: impl Fn([u8; BYTES]) -> T) {
        let (numbers, step) = (self.raw.as_chunks::<BYTES>().0, self.stride / BYTES);
        if step == self.width {
            return out.iter_mut().zip(numbers).for_each(|(out, &bytes)| *out = value(bytes));
        }
        for part in 0..self.width {
            let places = out.iter_mut().skip(part).step_by(self.width);
            places.zip(numbers.iter().skip(part).step_by(step)).for_each(|(out, &bytes)| *out = value(bytes));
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
