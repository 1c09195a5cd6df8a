//! The kernels, and the description of one launch.
//!
//! Each is a WGSL [`template`], specialised by constants. Its parameters are words, known as `p.name`.

mod dft;
mod template;

use std::fmt;

use crate::driver::Memory;

/// The threads in a workgroup, unless a kernel's constants say otherwise.
pub const THREADS: usize = 256;

/// A constant's or a parameter's name, perhaps with a number at its end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(&'static str, Option<usize>);

impl From<&'static str> for Name {
    fn from(name: &'static str) -> Self {
        Self(name, None)
    }
}

impl From<(&'static str, usize)> for Name {
    fn from((name, number): (&'static str, usize)) -> Self {
        Self(name, Some(number))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)?;
        self.1.map_or(Ok(()), |number| number.fmt(f))
    }
}

/// A number that a kernel takes as a word. Addresses and strides wrap, so a negative stride works.
pub trait Word {
    fn word(self) -> u32;
}

macro_rules! words {
    ($($number:ty),*) => {$(
        impl Word for $number {
            fn word(self) -> u32 {
                self as u32
            }
        }
    )*};
}
words!(bool, u32, usize, isize);

/// A template with its constants. Each variant is compiled once for each device.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variant {
    template: &'static str,
    constants: Vec<(Name, u32)>,
}

/// A kernel ready to compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The template's name.
    pub name: &'static str,
    /// Binding 0 is the parameters, and the buffers follow. The entry point is `main`.
    pub wgsl: String,
    /// Whether each buffer is written.
    pub writes: Vec<bool>,
    /// The threads in a workgroup.
    pub threads: usize,
}

/// A variant with its parameters and buffers. Which parameters and buffers it has may depend only on the variant.
pub struct Launch<'a> {
    pub variant: Variant,
    names: Vec<Name>,
    /// The first is the number of the launch's first workgroup.
    pub parameters: Vec<u32>,
    /// In the order that the template declares them.
    pub buffers: Vec<&'a Memory>,
    is_double: bool,
}

impl<'a> Launch<'a> {
    pub fn new(template: &'static str, is_double: bool) -> Self {
        let variant = Variant { template, constants: Vec::with_capacity(40) };
        let launch =
            Self { variant, names: Vec::new(), parameters: Vec::new(), buffers: Vec::new(), is_double };
        launch.constant("DOUBLE", is_double).with("first_group", 0u32)
    }

    pub fn constant(mut self, name: impl Into<Name>, value: impl Word) -> Self {
        self.variant.constants.push((name.into(), value.word()));
        self
    }

    /// Adds a parameter.
    pub fn with(mut self, name: impl Into<Name>, value: impl Word) -> Self {
        self.names.push(name.into());
        self.parameters.push(value.word());
        self
    }

    /// Adds a float, which the kernel reads as `float_of(p.name0, p.name1)`.
    pub fn with_float(self, name: &'static str, value: f64) -> Self {
        let bits = if self.is_double { value.to_bits() } else { u64::from((value as f32).to_bits()) << 32 };
        self.with((name, 0), bits as u32).with((name, 1), (bits >> 32) as u32)
    }

    /// Has `input.wgsl` multiply what it reads by `scale`, a power of two.
    pub fn scaled(self, scale: f64) -> Self {
        let least = if self.is_double { f64::from_bits(1) } else { f32::from_bits(1).into() };
        let launch = self.constant("SCALED", scale != 1.0);
        if scale == 1.0 {
            launch
        } else {
            launch.with_float("scale", scale).with_float("least", least * scale)
        }
    }

    pub fn buffers(mut self, buffers: impl IntoIterator<Item = &'a Memory>) -> Self {
        self.buffers.extend(buffers);
        self
    }

    pub fn source(&self) -> Source {
        template::expand(self.variant.template, &self.variant.constants, &self.names)
    }
}
