//! What the host asks of an emulated target, and what it gets back. Both ends compile this file.

use bytemuck::{Pod, Zeroable};
use spectile::{Peaks, Window};

pub const BINS: u32 = 0;
pub const PEAKS: u32 = 1;
pub const FIXED_POINT_BINS: u32 = 2;
pub const FIXED_POINT_PEAKS: u32 = 3;
/// Of a matrix with `k` rows: all the statistics, each column's sum, and the place of each row's maximum.
pub const REDUCTIONS: u32 = 4;

/// The samples follow it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Request {
    pub job: u32,
    /// A place in the list of [`with_sample_types!`].
    pub sample_type: u32,
    pub len: u32,
    pub k: u32,
    /// A place in [`WINDOWS`], and a rate or 0.
    pub window: u32,
    pub rate: u32,
    /// The cap, as a multiple of the least, or 0 for an ample one.
    pub cap: u32,
}

pub const WINDOWS: [Window; 6] = [
    Window::Hann,
    Window::Rectangular,
    Window::Hamming,
    Window::Blackman,
    Window::FlatTop,
    Window::Kaiser { beta: 8.6 },
];

impl Request {
    pub fn peaks(&self) -> Peaks {
        let job = Peaks::top(self.k as usize).window(WINDOWS[self.window as usize]);
        if self.rate == 0 { job } else { job.rate(self.rate.into()) }
    }
}

pub const DONE: u32 = 0;
pub const EMPTY: u32 = 1;
pub const NOT_FINITE: u32 = 2;
pub const UNSUPPORTED_LENGTH: u32 = 3;

/// Bins, peaks or `f64`s follow it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Reply {
    pub status: u32,
    /// How many there are, or else the number in the error.
    pub count: u32,
    pub samples_read: u32,
    /// What the run painted over, on a board, and otherwise 0.
    pub stack_bytes: u32,
    /// How many `f32`s its vectors hold.
    pub lanes: u32,
}

/// Calls a macro with every type of sample.
#[macro_export]
macro_rules! with_sample_types {
    ($macro:ident) => {
        $macro!(
            i16,
            u16,
            u8,
            i32,
            f32,
            f64,
            i8,
            Complex<i16>,
            Complex<u16>,
            Complex<u8>,
            Complex<i32>,
            Complex<f32>,
            Complex<f64>,
            Complex<i8>
        )
    };
}
