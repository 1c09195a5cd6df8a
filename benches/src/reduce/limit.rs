//! The limit: one vectorised read.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

/// Reads every byte once, in whole cache lines, and does the least that stops that being dropped.
pub fn read(level: Level, bytes: &[u8]) -> u8 {
    dispatch!(level, simd => read_with(simd, bytes))
}

#[inline(always)]
fn read_with<S: Simd>(simd: S, bytes: &[u8]) -> u8 {
    let (head, body) = bytes.split_at(bytes.as_ptr().align_offset(64).min(bytes.len()));
    let (blocks, tail) = body.as_chunks::<256>();
    let mut bits = [u8x64::splat(simd, 0); 4];
    for block in blocks {
        for (bits, line) in bits.iter_mut().zip(block.chunks_exact(64)) {
            *bits |= u8x64::from_slice(simd, line);
        }
    }
    let any = |bytes: &[u8]| bytes.iter().fold(0, |any, byte| any | byte);
    any(head) | any(tail) | any((bits[0] | bits[1] | bits[2] | bits[3]).as_slice())
}
