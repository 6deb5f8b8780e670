//! Ed25519 under one acceptance rule: ZIP 215, which gives the same answer singly and in batches,
//! with keys of small order and non-canonical keys refused.

use std::fmt;
use std::str::FromStr;

use ed25519_zebra::{VerificationKey, batch};
use rand::{CryptoRng, RngCore};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sumac_primitives::Address;
use zeroize::Zeroize;

use super::hash::{ParseError, hex_text, parse_hex};
use super::wire::{Reader, Wire, Writer};
use crate::rule::{Rule, Violation};

/// The 64 bytes of RFC 8032.
pub type Signature = [u8; 64];

/// The secret key of a caller, an operator or a governor. `Debug` shows only its public half.
#[derive(Clone)]
pub struct SigningKey(ed25519_zebra::SigningKey);

impl SigningKey {
    /// Makes a new key. Hidden, so that the stable API names no version of `rand`.
    #[doc(hidden)]
    pub fn generate(rng: &mut (impl RngCore + CryptoRng)) -> Self {
        Self(ed25519_zebra::SigningKey::new(rng))
    }

    /// The key that RFC 8032 derives from a 32-byte seed.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self((*seed).into())
    }

    /// The secret seed.
    pub fn to_seed(&self) -> [u8; 32] {
        self.0.into()
    }

    /// The public half.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(VerificationKey::from(&self.0).into())
    }

    /// Hidden, since every message must start with a label of its own.
    #[doc(hidden)]
    pub fn sign(&self, message: &[u8]) -> Signature {
        self.0.sign(message).into()
    }
}

impl Drop for SigningKey {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey(for {})", self.public_key())
    }
}

/// An Ed25519 public key, written as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey(pub(crate) [u8; 32]);

/// The `y` coordinates, little-endian, of the four points of order 8.
const ORDER_EIGHT: [[u8; 32]; 2] = [
    *b"\x26\xe8\x95\x8f\xc2\xb2\x27\xb0\x45\xc3\xf4\x89\xf2\xef\x98\xf0\
       \xd5\xdf\xac\x05\xd3\xc6\x33\x39\xb1\x38\x02\x88\x6d\x53\xfc\x05",
    *b"\xc7\x17\x6a\x70\x3d\x4d\xd8\x4f\xba\x3c\x0b\x76\x0d\x10\x67\x0f\
       \x2a\x20\x53\xfa\x2c\x39\xcc\xc6\x4e\xc7\xfd\x77\x92\xac\x03\x7a",
];

/// Whether `key` has small order, so that anyone can sign for it, or is not canonical. Comparing
/// bytes spares a square root for each request.
fn is_weak(mut key: [u8; 32]) -> bool {
    key[31] &= 0x7f;
    let zero_or_one = key[0] <= 1 && key[1..] == [0; 31];
    let minus_one_or_above = key[0] >= 0xec && key[1..31] == [0xff; 30] && key[31] == 0x7f;
    zero_or_one || minus_one_or_above || ORDER_EIGHT.contains(&key)
}

impl PublicKey {
    /// Refuses bytes that are no point of the curve, and keys that anyone can sign for.
    pub fn from_bytes(bytes: [u8; 32]) -> Result<Self, Violation> {
        VerificationKey::try_from(bytes)
            .map_err(|_| Violation::malformed("the public key is not on the Ed25519 curve"))?;
        Self::unless_weak(bytes)
    }

    fn unless_weak(bytes: [u8; 32]) -> Result<Self, Violation> {
        Rule::StrongKey.require(!is_weak(bytes), || {
            format!(
                "the public key {} has small order or is not canonical",
                Self(bytes)
            )
        })?;
        Ok(Self(bytes))
    }

    /// The 32 bytes of RFC 8032.
    pub const fn to_bytes(self) -> [u8; 32] {
        self.0
    }

    /// The address by which programs know this key's holder.
    pub fn address(&self) -> Address {
        Address::of_key(&self.0)
    }

    /// Whether this key made `signature`.
    #[doc(hidden)]
    pub fn signed(&self, message: &[u8], signature: &Signature) -> bool {
        VerificationKey::try_from(self.0)
            .and_then(|key| key.verify(&(*signature).into(), message))
            .is_ok()
    }
}

/// Whether [`PublicKey::signed`] holds for every item, at about half the cost.
pub fn all_signed(items: impl Iterator<Item = (PublicKey, Vec<u8>, Signature)>) -> bool {
    let mut verifier = batch::Verifier::new();
    for (key, message, signature) in items {
        verifier.queue((key.0.into(), signature.into(), &message));
    }
    verifier.verify(rand::thread_rng()).is_ok()
}

impl FromStr for PublicKey {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::from_bytes(parse_hex(text, "a public key")?)
            .map_err(|violation| ParseError(violation.detail().to_owned()))
    }
}

hex_text!(PublicKey);

/// A key off the curve passes here, and then verifies no signature.
impl Wire for PublicKey {
    fn write(&self, out: Writer) -> Writer {
        out.raw(&self.0)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Self::unless_weak(input.get()?)
    }
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::constants::EIGHT_TORSION;

    use super::*;

    #[test]
    fn every_encoding_of_a_point_of_small_order_is_refused() {
        let canonical = EIGHT_TORSION.map(|point| point.compress().to_bytes());
        let wrapped = [0xed, 0xee].map(|low| {
            let mut bytes = [0xff; 32];
            bytes[0] = low;
            bytes
        });
        for mut bytes in canonical.into_iter().chain(wrapped) {
            for _ in 0..2 {
                bytes[31] ^= 0x80;
                assert_eq!(
                    PublicKey::from_bytes(bytes).unwrap_err().rule(),
                    Rule::StrongKey
                );
            }
        }
    }

    #[test]
    fn a_key_survives_its_seed_and_its_text_and_debug_hides_the_seed() {
        let key = SigningKey::from_seed(&[7; 32]);
        assert_eq!(key.to_seed(), [7; 32]);
        assert_eq!(key.public_key().to_string().parse(), Ok(key.public_key()));
        assert!(!format!("{key:?}").contains("0707"));
    }
}
