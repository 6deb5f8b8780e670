//! SHA-256 values, written as 64 hexadecimal digits.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

use super::wire::{Reader, Wire, Writer};
use crate::rule::Violation;

/// Text that is not the hash or key that was asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub(super) String);

pub(super) fn parse_hex(text: &str, what: &str) -> Result<[u8; 32], ParseError> {
    let mut bytes = [0; 32];
    hex::decode_to_slice(text.trim(), &mut bytes)
        .map_err(|_| ParseError(format!("{what} is 64 hexadecimal digits")))?;
    Ok(bytes)
}

/// `Display`, `Debug` and serde as hexadecimal text, for a wrapper of bytes that has `FromStr`.
macro_rules! hex_text {
    ($name:ident) => {
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(super) use hex_text;

macro_rules! hash {
    ($(#[$doc:meta])* $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; 32]);

        impl $name {
            /// Wraps 32 bytes.
            pub const fn from_bytes(bytes: [u8; 32]) -> Self {
                Self(bytes)
            }

            /// The 32 bytes.
            pub const fn to_bytes(self) -> [u8; 32] {
                self.0
            }
        }

        impl FromStr for $name {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                parse_hex(text, $what).map(Self)
            }
        }

        impl Wire for $name {
            fn write(&self, out: Writer) -> Writer {
                out.raw(&self.0)
            }

            fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
                input.get().map(Self)
            }
        }

        hex_text!($name);
    };
}

hash!(
    /// A SHA-256 value: the head of the chain, a Merkle root, or the hash of a circuit or release.
    Hash,
    "a hash"
);
hash!(
    /// Names a service for good: the hash of its genesis. Clients and verifiers pin it.
    ServiceId,
    "a service id"
);
hash!(
    /// Names a request: the hash of all that its caller signed, and of the caller's key.
    RequestId,
    "a request id"
);
hash!(
    /// Names a registry for good: the hash of its log's verifier key.
    RegistryId,
    "a registry id"
);
hash!(
    /// Names an entry of a registry: the hash of the registry's id and of the entry's descriptor.
    EntryId,
    "an entry id"
);
hash!(
    /// Names an update of a registry: the hash of all that it changes.
    UpdateId,
    "an update id"
);
hash!(
    /// Names a dictionary for good: the hash of its genesis.
    DictionaryId,
    "a dictionary id"
);
hash!(
    /// Names a transaction of a dictionary: the hash of all that its caller signed, and of the caller's key.
    TransactionId,
    "a transaction id"
);

impl Writer {
    /// The hash of what has been written.
    pub fn hash(self) -> Hash {
        Hash(Sha256::digest(self.finish()).into())
    }
}
