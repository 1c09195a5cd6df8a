//! Plain loops, compiled once for each instruction set.
//!
//! The compiler may widen such a loop but not reorder its arithmetic, so each copy gives the same bits.

use super::{Level, Set};

/// Whether this target has vector instructions, and so a stack of more than a few KB.
pub(crate) const HAS_VECTORS: bool = cfg!(any(
    target_arch = "x86",
    target_arch = "x86_64",
    target_arch = "aarch64",
    all(target_arch = "wasm32", target_feature = "simd128")
));

impl Level {
    /// Runs `body`, which must be `#[inline(always)]`, as a function compiled for this level.
    ///
    /// What it writes goes through `state`: as an argument it is known to overlap no input.
    #[inline(always)]
    pub(crate) fn compile<S: ?Sized, R>(self, state: &mut S, body: impl FnOnce(&mut S) -> R) -> R {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: the token proves these features.
            Set::Avx512(_) => unsafe { with_avx512(state, body) },
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: the token proves these features.
            Set::Avx2(_) => unsafe { with_avx2(state, body) },
            Set::OneLane => with_baseline(state, body),
            #[allow(unreachable_patterns)]
            _ => with_baseline(state, body),
        }
    }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,bmi1,bmi2")]
fn with_avx512<S: ?Sized, R>(state: &mut S, body: impl FnOnce(&mut S) -> R) -> R {
    body(state)
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[target_feature(enable = "avx2,bmi1,bmi2")]
fn with_avx2<S: ?Sized, R>(state: &mut S, body: impl FnOnce(&mut S) -> R) -> R {
    body(state)
}

/// As [`Level::compile`], for code too rare to deserve a copy for each level.
#[inline(never)]
pub(crate) fn with_baseline<S: ?Sized, R>(state: &mut S, body: impl FnOnce(&mut S) -> R) -> R {
    body(state)
}
