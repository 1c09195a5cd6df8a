//! Plain loops, compiled once for each instruction set.
//!
//! The compiler may widen such a loop but not reorder its arithmetic, so each copy gives the same bits.

use core::mem::MaybeUninit;

use super::{Level, Set};

/// Whether this target has vector instructions, and an operating system's ample stack.
pub(crate) const HAS_VECTORS: bool = cfg!(all(
    not(target_os = "none"),
    any(
        target_arch = "x86",
        target_arch = "x86_64",
        target_arch = "aarch64",
        all(target_arch = "wasm32", target_feature = "simd128")
    )
));

impl Level {
    /// Runs `body`, which must be `#[inline(always)]`, as a function compiled for this level.
    ///
    /// What it writes goes through `a` and `b`: as arguments they are known to overlap nothing.
    #[inline(always)]
    pub(crate) fn compile<A: ?Sized, B, R>(
        self,
        a: &mut A,
        b: &mut B,
        body: impl FnOnce(&mut A, &mut B) -> R,
    ) -> R {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: the token proves these features.
            Set::Avx512(_) => unsafe { with_avx512(a, b, body) },
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: the token proves these features.
            Set::Avx2(_) => unsafe { with_avx2(a, b, body) },
            Set::OneLane => with_baseline(a, b, body),
            #[allow(unreachable_patterns)]
            _ => with_baseline(a, b, body),
        }
    }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,bmi1,bmi2")]
fn with_avx512<A: ?Sized, B, R>(a: &mut A, b: &mut B, body: impl FnOnce(&mut A, &mut B) -> R) -> R {
    body(a, b)
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[target_feature(enable = "avx2,bmi1,bmi2")]
fn with_avx2<A: ?Sized, B, R>(a: &mut A, b: &mut B, body: impl FnOnce(&mut A, &mut B) -> R) -> R {
    body(a, b)
}

/// As [`Level::compile`], for code too rare to deserve a copy for each level.
#[inline(never)]
pub(crate) fn with_baseline<A: ?Sized, B, R>(
    a: &mut A,
    b: &mut B,
    body: impl FnOnce(&mut A, &mut B) -> R,
) -> R {
    body(a, b)
}

/// Lends `body` a large value on the stack, which is not initialised.
///
/// Frames over 32 KB are probed by a loop that overwrites `r11`, and Rust 1.95's x86-64 back end
/// can move that loop to a point where `r11` is in use. So every large array lives in this frame,
/// which has no early exit that the loop could be moved past.
#[inline(never)]
pub(crate) fn with_large<V>(body: &mut dyn FnMut(&mut MaybeUninit<V>)) {
    let mut value = const { MaybeUninit::uninit() };
    body(&mut value);
}
