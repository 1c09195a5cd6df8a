use core::fmt;

/// An instruction set that this machine is known to have.
///
/// Core cannot detect one, so plans carry the level that their maker passed in.
#[derive(Clone, Copy, Debug)]
pub struct Level(pub(crate) Set);

/// The instruction sets that kernels are compiled for, each with its proof of support.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Set {
    OneLane,
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Sse2(fearless_simd::Sse2),
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Avx2(fearless_simd::Avx2),
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    Wasm(fearless_simd::WasmSimd128),
}

/// Evaluates `$wide` with the level's `fearless_simd` token and its width in bytes as a constant,
/// or `$one_lane` where there is no SIMD. `$wide` must enter `Simd::vectorize` itself.
macro_rules! dispatch {
    ($level:expr, ($simd:ident, $bytes:ident) => $wide:expr, $one_lane:expr) => {{
        use $crate::simd::Set;
        match $level.0 {
            Set::OneLane => $one_lane,
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Set::Sse2($simd) => $crate::simd::dispatch!(@arm $bytes = 16, $wide),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Set::Avx2($simd) => $crate::simd::dispatch!(@arm $bytes = 32, $wide),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Set::Avx512($simd) => $crate::simd::dispatch!(@arm $bytes = 64, $wide),
            #[cfg(target_arch = "aarch64")]
            Set::Neon($simd) => $crate::simd::dispatch!(@arm $bytes = 16, $wide),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Set::Wasm($simd) => $crate::simd::dispatch!(@arm $bytes = 16, $wide),
        }
    }};
    (@arm $bytes:ident = $value:literal, $wide:expr) => {{
        #[allow(dead_code)]
        const $bytes: usize = $value;
        $wide
    }};
}
pub(crate) use dispatch;

impl Level {
    /// Plain scalar code, which every machine runs.
    pub const ONE_LANE: Self = Self(Set::OneLane);

    /// The best level that the build target guarantees.
    pub const fn baseline() -> Self {
        use fearless_simd::Level as Proof;
        Self(match Proof::baseline() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Proof::Avx512(simd) => Set::Avx512(simd),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Proof::Avx2(simd) => Set::Avx2(simd),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Proof::Sse2(_) | Proof::Sse4_2(_) => {
                // SAFETY: both levels include SSE2.
                Set::Sse2(unsafe { fearless_simd::Sse2::assume_supported() })
            }
            #[cfg(target_arch = "aarch64")]
            Proof::Neon(simd) => Set::Neon(simd),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Proof::WasmSimd128(simd) => Set::Wasm(simd),
            _ => Set::OneLane,
        })
    }

    /// Every level that `detected` proves, the best first and [`Level::ONE_LANE`] last.
    pub fn all_within(detected: fearless_simd::Level) -> impl Iterator<Item = Self> {
        let _ = detected;
        [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            detected.as_avx512().map(Set::Avx512),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            detected.as_avx2().map(Set::Avx2),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            detected.as_sse2().map(Set::Sse2),
            #[cfg(target_arch = "aarch64")]
            detected.as_neon().map(Set::Neon),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            detected.as_wasm_simd128().map(Set::Wasm),
            Some(Set::OneLane),
        ]
        .into_iter()
        .flatten()
        .map(Self)
    }

    /// The level's name, such as `avx2`.
    pub const fn name(self) -> &'static str {
        match self.0 {
            Set::OneLane => "one-lane",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Set::Sse2(_) => "sse2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Set::Avx2(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Set::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Set::Neon(_) => "neon",
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Set::Wasm(_) => "wasm-simd",
        }
    }

    /// How many values of `value_bytes` one vector holds.
    pub const fn lanes(self, value_bytes: usize) -> usize {
        let _ = value_bytes;
        dispatch!(self, (_simd, BYTES) => BYTES / value_bytes, 1)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
