//! The limit: one vectorised read.

use std::hint::black_box;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use crate::timing::Contender;

pub const READS: usize = 3;

/// Ways to read `bytes` once. Which is fastest depends on where they lie, and the limit is that one.
pub fn reads(bytes: &[u8]) -> [Contender<'_>; READS] {
    fn read<const STEP: usize, const AHEAD: usize>(bytes: &[u8]) -> Contender<'_> {
        let level = Level::new();
        Box::new(move || {
            _ = black_box(dispatch!(level, simd => any_bits::<_, STEP, AHEAD>(simd, black_box(bytes))))
        })
    }
    [read::<256, 0>(bytes), read::<512, 0>(bytes), read::<512, 8192>(bytes)]
}

/// Reads in whole cache lines, and does the least that stops the reads being dropped.
#[inline(always)]
fn any_bits<S: Simd, const STEP: usize, const AHEAD: usize>(simd: S, bytes: &[u8]) -> u8 {
    let (head, body) = bytes.split_at(bytes.as_ptr().align_offset(64).min(bytes.len()));
    let (steps, tail) = body.as_chunks::<STEP>();
    let mut bits = [u8x64::splat(simd, 0); 4];
    for step in steps {
        for (at, line) in step.chunks_exact(64).enumerate() {
            #[cfg(target_arch = "x86_64")]
            if AHEAD > 0 {
                use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
                // SAFETY: SSE is part of x86-64, and a prefetch never faults.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().wrapping_add(AHEAD).cast()) };
            }
            bits[at % 4] |= u8x64::from_slice(simd, line);
        }
    }
    let any = |bytes: &[u8]| bytes.iter().fold(0, |any, byte| any | byte);
    any(head) | any(tail) | any((bits[0] | bits[1] | bits[2] | bits[3]).as_slice())
}
