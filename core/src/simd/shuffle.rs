//! Copies that turn strided elements into contiguous rows.

use core::mem::MaybeUninit;

use bytemuck::Pod;
use fearless_simd::{prelude::*, u8x16, u16x8, u32x4, u32x8, u32x16, u64x4};

use super::{Level, dispatch, prefetch_bytes};

/// Copies `len` elements that lie `stride` apart to consecutive places.
///
/// # Safety
/// Those elements are readable, `to` is writable for `len`, and the two do not overlap.
#[inline(always)]
pub(crate) unsafe fn gather<T: Copy>(from: *const T, stride: isize, to: *mut T, len: usize) {
    #[inline(always)]
    unsafe fn by<T: Copy>(from: *const T, stride: isize, to: *mut T, len: usize) {
        for at in 0..len {
            // SAFETY: the caller's promise.
            unsafe { to.add(at).write(from.offset(at as isize * stride).read()) }
        }
    }
    // SAFETY: the caller's promise. A constant stride lets the compiler shuffle whole vectors.
    unsafe {
        match stride {
            1 => to.copy_from_nonoverlapping(from, len),
            -1 => by(from, -1, to, len),
            2 => by(from, 2, to, len),
            3 => by(from, 3, to, len),
            4 => by(from, 4, to, len),
            _ => by(from, stride, to, len),
        }
    }
}

/// A strided matrix: the element in `row` and `lane` is at `row * row_stride + lane * lane_stride`.
#[derive(Clone, Copy)]
pub(crate) struct Strided<T> {
    pub first: *const T,
    pub rows: usize,
    pub row_stride: isize,
    pub lanes: usize,
    pub lane_stride: isize,
    /// How many bytes past those being read to prefetch, or 0 for data that is in the cache.
    pub ahead: usize,
}

/// The size of a [`PackBuffer`]: a third of a first-level cache, or half of a small one.
pub(crate) const PACK_BYTES: usize = 16 * 1024;

/// Room for a packed matrix.
#[repr(align(64))]
pub(crate) struct PackBuffer(MaybeUninit<[u8; PACK_BYTES]>);

impl PackBuffer {
    pub const UNSET: Self = Self(MaybeUninit::uninit());
}

/// Copies `from` to `buffer` as a row-major matrix, and returns its first element.
///
/// # Safety
/// `from`'s elements are readable, and they fit.
#[inline(never)]
pub(crate) unsafe fn pack<T: Pod>(level: Level, from: Strided<T>, buffer: &mut PackBuffer) -> *const T {
    debug_assert!(from.rows * from.lanes * size_of::<T>() <= PACK_BYTES);
    let is_interleaved = from.row_stride == 1 && from.lane_stride == from.rows as isize;
    // SAFETY: each routine reads only `from`'s elements, and writes only their places in the buffer.
    unsafe {
        if from.row_stride == 1 && !(is_interleaved && from.rows <= 4) {
            let to = buffer.0.as_mut_ptr().cast();
            if dispatch!(level, (simd, BYTES) => transpose::<_, T, BYTES>(simd, from, to), false) {
                return to;
            }
        }
        level.compile(
            &mut buffer.0,
            &mut (),
            #[inline(always)]
            move |to, ()| {
                let to = to.as_mut_ptr().cast::<T>();
                match from.rows {
                    2 if is_interleaved => deinterleave::<T, 2>(from, to),
                    3 if is_interleaved => deinterleave::<T, 3>(from, to),
                    4 if is_interleaved => deinterleave::<T, 4>(from, to),
                    8 if is_interleaved && size_of::<T>() == 1 => deinterleave::<T, 8>(from, to),
                    _ => {
                        for row in 0..from.rows {
                            let first = from.first.offset(row as isize * from.row_stride);
                            gather(first, from.lane_stride, to.add(row * from.lanes), from.lanes);
                        }
                    }
                }
            },
        );
    }
    buffer.0.as_ptr().cast()
}

/// [`pack`] for `ROWS` rows that alternate in memory.
#[inline(always)]
unsafe fn deinterleave<T: Copy, const ROWS: usize>(from: Strided<T>, to: *mut T) {
    let stretch = if from.ahead == 0 { from.lanes.max(1) } else { 256 / size_of::<T>() };
    let mut first = 0;
    while first < from.lanes {
        if from.ahead != 0 {
            prefetch_bytes(from.first.wrapping_add(first * ROWS).wrapping_byte_add(from.ahead), 256 * ROWS);
        }
        for lane in first..from.lanes.min(first + stretch) {
            for row in 0..ROWS {
                // SAFETY: `pack`'s promise.
                unsafe { to.add(row * from.lanes + lane).write(from.first.add(lane * ROWS + row).read()) }
            }
        }
        first += stretch;
    }
}

/// [`pack`] for a row stride of 1, by the largest square that fits. False if none does.
#[inline(always)]
#[allow(dead_code, reason = "a target with no vectors does not call it")]
unsafe fn transpose<S: Simd, T: Pod, const BYTES: usize>(simd: S, from: Strided<T>, to: *mut T) -> bool {
    let side = from.rows.min(from.lanes);
    // SAFETY: `pack`'s promise, and each square fits.
    unsafe {
        // The constant conditions keep the other types' squares from being compiled.
        if const { size_of::<T>() == 1 } && side >= 16 {
            squares::<S, u8x16<S>, T, 16>(simd, from, to);
        } else if const { size_of::<T>() == 2 } && side >= 8 {
            squares::<S, u16x8<S>, T, 8>(simd, from, to);
        } else if const { size_of::<T>() == 4 && BYTES == 64 }
            && side >= 16
            && !matches!(from.rows % 16, 1..=8)
        {
            squares::<S, u32x16<S>, T, 16>(simd, from, to);
        } else if const { size_of::<T>() == 4 && BYTES >= 32 } && side >= 8 {
            squares::<S, u32x8<S>, T, 8>(simd, from, to);
        } else if const { size_of::<T>() == 4 } && side >= 4 {
            squares::<S, u32x4<S>, T, 4>(simd, from, to);
        } else if const { size_of::<T>() == 8 } && side >= 4 {
            squares::<S, u64x4<S>, T, 4>(simd, from, to);
        } else {
            return false;
        }
    }
    true
}

/// Transposes squares of side `N`. The last ones overlap their neighbours, so none overhangs.
#[inline(always)]
unsafe fn squares<S: Simd, V: SimdBase<S>, T: Pod, const N: usize>(simd: S, from: Strided<T>, to: *mut T) {
    simd.vectorize(
        #[inline(always)]
        move || {
            for lane in (0..from.lanes).step_by(N).map(|lane| lane.min(from.lanes - N)) {
                for row in (0..from.rows).step_by(N).map(|row| row.min(from.rows - N)) {
                    if from.ahead != 0 {
                        // The lanes mostly follow one another, so this keeps pace in address order.
                        let passed = lane as isize * from.lane_stride + (row * N) as isize;
                        prefetch_bytes(
                            from.first.wrapping_offset(passed).wrapping_byte_add(from.ahead),
                            N * N * size_of::<T>(),
                        );
                    }
                    let mut square = [V::from_bytes(SimdBase::splat(simd, 0)); N];
                    for (at, vector) in square.iter_mut().enumerate() {
                        // SAFETY: these are `N` of one lane's rows, and any bits are integers.
                        let words = unsafe {
                            let first = from.first.offset((lane + at) as isize * from.lane_stride).add(row);
                            first.cast::<V::Array>().read_unaligned()
                        };
                        *vector = V::load_array(simd, words);
                    }
                    for _ in 0..N.ilog2() {
                        let old = square;
                        for at in 0..N / 2 {
                            (square[2 * at], square[2 * at + 1]) = old[at].interleave(old[at + N / 2]);
                        }
                    }
                    for (at, vector) in square.iter().enumerate() {
                        // SAFETY: these are `N` of one row's lanes.
                        unsafe {
                            to.add((row + at) * from.lanes + lane)
                                .cast::<V::Array>()
                                .write_unaligned(vector.to_array())
                        }
                    }
                }
            }
        },
    );
}
