//! Commitments: `H(domain; r, message…)` for a uniformly random `r` (clause P3).

use std::fmt;

use ark_ff::UniformRand;
use rand::{CryptoRng, Rng, rngs::OsRng};

use crate::field::field_from_wide;
use crate::{Fr, Suite, field_from_bytes, field_to_bytes, hash::Domain};

/// The secret `r` of a commitment. It hides the message only if it is random and used once.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Blinding(Fr);

impl Blinding {
    /// Draws a blinding from the operating system's randomness.
    pub fn random() -> Self {
        Self::from_rng(&mut OsRng)
    }

    /// Draws a blinding from a generator, which may be seeded.
    #[doc(hidden)]
    pub fn from_rng(rng: &mut (impl Rng + CryptoRng)) -> Self {
        Self(Fr::rand(rng))
    }

    /// The blinding that uniformly random bytes stand for, such as the output of a PRF.
    #[doc(hidden)]
    pub fn from_uniform_bytes(bytes: &[u8; 64]) -> Self {
        Self(field_from_wide(bytes))
    }
}

impl fmt::Debug for Blinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Blinding(secret)")
    }
}

/// A value that hides a message and binds to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Commitment(Fr);

impl Commitment {
    /// Commits to blocks that are already packed.
    #[doc(hidden)]
    pub fn to_blocks(suite: Suite, domain: Domain, r: Blinding, blocks: &[Fr]) -> Self {
        Self(suite.hash(domain, &[&[r.0], blocks].concat()))
    }
}

macro_rules! field_element {
    ($($name:ident),*) => {$(
        impl $name {
            /// 32 bytes, big-endian.
            pub fn to_bytes(self) -> [u8; 32] {
                field_to_bytes(self.0)
            }

            /// Reads what [`Self::to_bytes`] wrote, and nothing else.
            pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
                field_from_bytes(bytes).map(Self)
            }
        }

        impl From<Fr> for $name {
            fn from(value: Fr) -> Self {
                Self(value)
            }
        }

        impl From<$name> for Fr {
            fn from(value: $name) -> Self {
                value.0
            }
        }
    )*};
}

field_element!(Blinding, Commitment);
