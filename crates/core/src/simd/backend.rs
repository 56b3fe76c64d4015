//! Run-time choice of the instruction set.

use core::fmt;

use super::Kernel;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
use super::neon::Neon;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
use super::simd128::Simd128;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use super::{avx2::Avx2, avx512::Avx512};

/// An instruction set that this CPU has. There is no way to name one that it lacks.
///
/// On x86-64 the CPU is asked at run time, also without `std`, and AArch64 always has NEON. WebAssembly cannot ask: there
/// `simd128` is available when the module is built with `-C target-feature=+simd128`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend(Level);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Scalar,
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Avx2(Avx2),
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Avx512(Avx512<false>),
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Vnni(Avx512<true>),
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    Simd128(Simd128),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
    Neon(Neon),
}

impl Backend {
    /// Plain Rust, which runs everywhere and defines every scheme.
    pub const SCALAR: Self = Self(Level::Scalar);

    /// The fastest backend of this CPU.
    pub fn detect() -> Self {
        Self::available().last().unwrap_or(Self::SCALAR)
    }

    /// Every backend of this CPU, from the slowest to the fastest.
    pub fn available() -> impl Iterator<Item = Self> {
        let levels = [
            Some(Level::Scalar),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Avx2::detect().map(Level::Avx2),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Avx512::<false>::detect().map(Level::Avx512),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Avx512::<true>::detect().map(Level::Vnni),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Some(Level::Simd128(Simd128)),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Some(Level::Neon(Neon)),
        ];
        levels.into_iter().flatten().map(Self)
    }

    /// `scalar`, `avx2`, `avx512` (F, BW, DQ and VL), `avx512vnni`, `neon` or `simd128`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Scalar => "scalar",
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Avx2(_) => "avx2",
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Avx512(_) => "avx512",
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Vnni(_) => "avx512vnni",
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Level::Simd128(_) => "simd128",
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Level::Neon(_) => "neon",
        }
    }

    /// Whether one gather from memory is faster than a search of 256 entries in registers. On Intel's CPUs it is not.
    pub(crate) fn gathers_well(self) -> bool {
        match self.0 {
            Level::Scalar => false,
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Avx512(_) | Level::Vnni(_) => super::x86::is_amd(),
            #[allow(unreachable_patterns, reason = "some targets have no vector backend")]
            _ => true,
        }
    }

    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Level::Scalar if cfg!(feature = "small-wasm") => Simd128.run(kernel),
            Level::Scalar => kernel.scalar(),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Avx2(simd) => simd.run(kernel),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Avx512(simd) => simd.run(kernel),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Vnni(simd) => {
                if K::USES_DOT {
                    simd.run(kernel)
                } else {
                    simd.without_vnni().run(kernel)
                }
            }
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Level::Simd128(simd) => simd.run(kernel),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Level::Neon(simd) => kernel.vector(simd),
        }
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
