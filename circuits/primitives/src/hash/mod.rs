//! The two hash suites, and the domains that keep their uses apart (clauses P1 to P3).

pub mod mimc;
pub mod poseidon;

use std::{fmt, str::FromStr};

use ark_ff::PrimeField;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Error, Fr};

/// Labels of this crate's uses of SHA-2.
pub(crate) mod labels {
    pub(crate) const ADDRESS: &[u8] = b"sumac/v1/address";
    pub(crate) const PROGRAM_DOMAIN: &[u8] = b"sumac/v1/program-commitment";
    pub(crate) const LONG_KEY_DOMAIN: &[u8] = b"sumac/v1/long-key";
    pub(crate) const GENERATOR: &[u8] = b"sumac/v1/spartan-generator\0";
    pub(crate) const POINT: &[u8] = b"sumac/v1/spartan-point\0";
    pub(crate) const RESPONSE_BLINDING: &[u8] = b"sumac/v1/spartan-response\0";
    pub(crate) const CHALLENGE: &[u8] = b"sumac/v1/spartan-challenge\0";
    pub(crate) const STATEMENT: &[u8] = b"sumac/v1/spartan-statement\0";
}

/// The hash that a service uses for records and commitments. Programs do not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Suite {
    /// MiMC with 110 rounds, as in gnark-crypto.
    #[default]
    Mimc,
    /// Poseidon with circomlib's parameters, which takes fewer constraints.
    Poseidon,
}

impl Suite {
    /// Hashes one or more blocks in a domain.
    #[doc(hidden)]
    pub fn hash(self, domain: Domain, blocks: &[Fr]) -> Fr {
        match self {
            Self::Mimc => mimc::hash(domain.0, blocks),
            Self::Poseidon => poseidon::hash(domain.0, blocks),
        }
    }

    /// Hashes lists that all start with `prefix`, which MiMC then absorbs only once.
    pub(crate) fn behind(self, domain: Domain, prefix: Option<Fr>) -> impl Fn(&[Fr]) -> Fr {
        let chained = (self == Self::Mimc).then(|| mimc::hash(domain.0, prefix.as_slice()));
        move |rest| match chained {
            Some(iv) => mimc::hash(iv, rest),
            None => self.hash(domain, &[prefix.as_slice(), rest].concat()),
        }
    }
}

impl FromStr for Suite {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "mimc" => Ok(Self::Mimc),
            "poseidon" => Ok(Self::Poseidon),
            _ => Err(Error::Suite),
        }
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mimc => "mimc",
            Self::Poseidon => "poseidon",
        })
    }
}

/// What a hash is for: MiMC's IV, or Poseidon's capacity element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain(Fr);

impl Domain {
    /// Records, on their way into a set digest.
    pub const RECORD: Self = Self(ark_ff::MontFp!("1"));
    /// Commitments to requests and responses, which a tag tells apart.
    pub const MESSAGE: Self = Self(ark_ff::MontFp!("2"));
    /// Commitments to the keys between mappers.
    pub const BOUNDARY: Self = Self(ark_ff::MontFp!("3"));

    /// A program's own commitments to values with these leaf widths. Each shape has its own
    /// domain, so no commitment extends another.
    pub fn program(widths: &[u32]) -> Self {
        Self::of_shape(labels::PROGRAM_DOMAIN, widths)
    }

    /// The hashes of long keys with these leaf widths.
    pub fn long_key(widths: &[u32]) -> Self {
        Self::of_shape(labels::LONG_KEY_DOMAIN, widths)
    }

    fn of_shape(label: &[u8], widths: &[u32]) -> Self {
        let mut hash = Sha256::new().chain_update(label);
        widths
            .iter()
            .for_each(|width| hash.update(width.to_be_bytes()));
        Self(Fr::from_be_bytes_mod_order(&hash.finalize()))
    }
}

impl From<Domain> for Fr {
    fn from(domain: Domain) -> Self {
        domain.0
    }
}
