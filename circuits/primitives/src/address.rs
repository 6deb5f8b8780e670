//! Callers' addresses.

use std::{fmt, str::FromStr};

use ark_ff::PrimeField;
use bech32::{Bech32m, Hrp, primitives::decode::CheckedHrpstring};
use sha2::{Digest, Sha256};

use crate::{Error, Fr, field_to_bytes, fits, hash::labels};

const PREFIX: Hrp = Hrp::parse_unchecked("sumac");

/// A caller's identity: 160 bits of a hash of its public key. As text it is Bech32m, `sumac1…`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address([u8; 20]);

impl Address {
    /// The width of an address.
    pub const BITS: u32 = 160;

    /// The address of an Ed25519 public key (clause P7).
    pub fn of_key(public_key: &[u8; 32]) -> Self {
        let hash = Sha256::new()
            .chain_update(labels::ADDRESS)
            .chain_update(public_key)
            .finalize();
        Self(std::array::from_fn(|i| hash[i]))
    }

    /// The address with these bytes.
    pub const fn from_bytes(bytes: [u8; 20]) -> Self {
        Self(bytes)
    }

    /// The address's bytes.
    pub const fn to_bytes(self) -> [u8; 20] {
        self.0
    }

    /// The address that a field element stands for, if it has at most 160 bits.
    pub fn from_field(value: Fr) -> Option<Self> {
        let bytes = field_to_bytes(value);
        fits(value, Self::BITS).then(|| Self(std::array::from_fn(|i| bytes[12 + i])))
    }
}

impl From<Address> for Fr {
    fn from(address: Address) -> Self {
        Fr::from_be_bytes_mod_order(&address.0)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parsed = CheckedHrpstring::new::<Bech32m>(text).map_err(|_| Error::Address)?;
        // 32 characters are exactly 160 bits, so no padding can give an address a second spelling.
        if parsed.hrp() != PREFIX || parsed.data_part_ascii_no_checksum().len() != 32 {
            return Err(Error::Address);
        }
        let bytes: Vec<u8> = parsed.byte_iter().collect();
        bytes.try_into().map(Self).map_err(|_| Error::Address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&bech32::encode::<Bech32m>(PREFIX, &self.0).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
