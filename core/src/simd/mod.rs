//! Instruction sets, and the lanes that kernels are generic over.

mod lanes;
mod level;
mod loops;
mod shuffle;

#[allow(unused_imports, reason = "unused on targets with no SIMD")]
pub(crate) use lanes::Wide;
pub(crate) use lanes::{Arithmetic, Kernel, Lanes, OneLane};
pub use level::Level;
pub(crate) use level::{Set, dispatch};
pub(crate) use loops::{HAS_VECTORS, with_baseline, with_large};
pub(crate) use shuffle::{PACK_BYTES, PackBuffer, Strided, gather, pack};

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        core::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for every cache line of `values`.
#[inline(always)]
pub(crate) fn prefetch_slice<T>(values: &[T]) {
    prefetch_bytes(values.as_ptr(), size_of_val(values));
}

/// Asks for as many cache lines as a `T` at `address` fills.
#[inline(always)]
pub(crate) fn prefetch_lines<T>(address: *const T) {
    prefetch_bytes(address, size_of::<T>());
}

/// Asks for as many cache lines as `bytes` from `address` on fill.
#[inline(always)]
pub(crate) fn prefetch_bytes<T>(address: *const T, bytes: usize) {
    for line in 0..bytes.div_ceil(64) {
        prefetch(address.wrapping_byte_add(64 * line));
    }
}

/// Marks a branch as rare, so that it stays a branch. On a small core that is cheaper than a selection.
#[cold]
#[inline(always)]
pub(crate) fn cold_path() {}

/// Repeats a block for each index below a constant of at most 8. Firmware is built for size, and then
/// the compiler leaves loops rolled and their arrays in memory.
macro_rules! unrolled {
    ($index:ident < $count:expr => $body:expr) => {
        unrolled!(@each $index, $count, $body, 0 1 2 3 4 5 6 7)
    };
    (@each $index:ident, $count:expr, $body:expr, $($value:literal)*) => {{$(
        if const { $value < $count } {
            let $index: usize = const { $value % $count };
            $body;
        }
    )*}};
}
pub(crate) use unrolled;

/// Brings `values` near, without displacing what is in use from the first cache.
/// Four streams side by side hide the time that each new page takes.
#[inline]
pub fn fetch_early<T>(values: &[T]) {
    let quarter = size_of_val(values).div_ceil(4);
    for offset in (0..quarter).step_by(64) {
        for stream in 0..4 {
            let address = values.as_ptr().wrapping_byte_add(stream * quarter + offset);
            #[cfg(target_arch = "x86_64")]
            // SAFETY: SSE is part of x86-64, and a prefetch never faults.
            unsafe {
                core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T1 }>(address.cast());
            }
            #[cfg(not(target_arch = "x86_64"))]
            prefetch(address);
        }
    }
}
