//! Element types as plain data, so that the code that drives a device is compiled once.

use std::any::TypeId;

use spectile_core::{Complex, Error};

use crate::kernels::Launch;

/// A type of sample or element. A part is a real number, or half of a complex one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub part_bytes: usize,
    pub is_float: bool,
    pub is_signed: bool,
    /// The parts in an element.
    pub width: usize,
}

impl Kind {
    pub fn of<T: 'static>() -> Result<Self, Error> {
        macro_rules! kinds {
            ($($part:ty: $is_float:expr, $is_signed:expr;)*) => {$(
                if [TypeId::of::<$part>(), TypeId::of::<Complex<$part>>()].contains(&TypeId::of::<T>()) {
                    let (part_bytes, width) = (size_of::<$part>(), size_of::<T>() / size_of::<$part>());
                    return Ok(Self { part_bytes, is_float: $is_float, is_signed: $is_signed, width });
                }
            )*};
        }
        kinds! {
            f32: true, true; f64: true, true; i8: false, true; u8: false, false;
            i16: false, true; u16: false, false; i32: false, true;
        }
        Err(Error::BadSetting { name: "element type", expected: "one that GPUs take" })
    }

    pub const fn float(is_double: bool, width: usize) -> Self {
        Self { part_bytes: 4 << is_double as u32, is_float: true, is_signed: true, width }
    }

    pub const fn bytes(self) -> usize {
        self.part_bytes * self.width
    }

    pub const fn is_double(self) -> bool {
        self.part_bytes == 8
    }

    /// Whether a signal of this kind is transformed in `f64`.
    pub const fn transforms_in_double(self) -> bool {
        self.is_double() || (self.part_bytes == 4 && !self.is_float)
    }

    /// Has `input.wgsl` declare `operands` buffers of this kind, and read `pack` parts at a time.
    pub fn input(self, launch: Launch<'_>, operands: usize, pack: usize) -> Launch<'_> {
        launch
            .constant("BYTES", self.part_bytes)
            .constant("FLOAT", self.is_float)
            .constant("SIGNED", self.is_signed)
            .constant("OPERANDS", operands)
            .constant("PACK", pack)
            .constant("WORDS", pack * self.part_bytes / 4)
    }
}
