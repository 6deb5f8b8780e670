//! The choice of vector instructions, at run time.
//!
//! A kernel is plain Rust over arrays. It is compiled once for each set of instructions, provided that
//! it and all that it calls are `#[inline(always)]`.

/// A set of instructions that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cpu(Vectors);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Vectors {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Cpu {
    /// All that this processor has, from the portable one to the best.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let sets = [
            (Vectors::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Vectors::Avx2, is_x86_feature_detected!("avx2")),
            #[cfg(target_arch = "x86_64")]
            (Vectors::Avx512, is_x86_feature_detected!("avx512bw")),
        ];
        (sets.into_iter()).filter_map(|(vectors, is_there)| is_there.then_some(Self(vectors)))
    }

    pub(crate) fn best() -> Self {
        Self::all().last().unwrap_or(Self(Vectors::Portable))
    }

    #[allow(unsafe_code)]
    #[inline(always)]
    pub(crate) fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        match self.0 {
            Vectors::Portable => kernel(),
            // SAFETY: only `all` makes this value, once it has detected AVX2.
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx2 => unsafe { with_avx2(kernel) },
            // SAFETY: only `all` makes this value, once it has detected AVX-512BW.
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512 => unsafe { with_avx512(kernel) },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw")]
fn with_avx512<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}
