//! Set digests, and the blinded form in which proofs publish them (clause P6).

use std::{fmt, iter::Sum, ops};

use ark_ec::{AdditiveGroup, CurveGroup, PrimeGroup};
use ark_ed_on_bn254::{EdwardsAffine, EdwardsProjective, Fr as Scalar};
use ark_ff::{BigInteger, PrimeField};
use ark_serialize::{CanonicalDeserialize, CanonicalSerialize};

use super::elligator::Image;
use crate::{Fr, Key, Layout, Seq, Suite, Value, hash::Domain};

/// The digest of a multiset of records, in which a record may also count negatively. It lies
/// anywhere on the curve, and gives its records away to a guess: only its blinded form is public.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Digest(EdwardsProjective);

impl Digest {
    /// The digest of the elements with these hashes.
    pub fn of_hashes(hashes: &[Fr]) -> Self {
        Self(Image::of_all(hashes).map(|image| image.edwards()).sum())
    }

    /// `8·self + blinding·G`.
    pub fn blind(self, blinding: DigestBlinding) -> BlindedDigest {
        let cleared = self.0.double().double().double();
        BlindedDigest(cleared + EdwardsProjective::generator() * blinding.0)
    }
}

/// Hashes records of one key, from their value and `seq` (clause S1).
pub(super) fn record_hasher(
    layout: Layout,
    suite: Suite,
    key: Key,
) -> impl Fn(Option<&Value>, Seq) -> Fr {
    let key = Fr::from(key);
    let hash = suite.behind(Domain::RECORD, (!layout.inline).then_some(key));
    move |value, seq| hash(&layout.blocks(key, value, seq.into())[usize::from(!layout.inline)..])
}

/// The secret `ρ` that hides a digest, or a sum of such secrets.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct DigestBlinding(Scalar);

impl DigestBlinding {
    /// The width of a blinding.
    pub const BITS: u32 = Scalar::MODULUS_BIT_SIZE;

    /// The blinding that uniformly random bytes stand for, such as the output of a PRF.
    pub fn from_uniform_bytes(bytes: &[u8; 64]) -> Self {
        Self(Scalar::from_be_bytes_mod_order(bytes))
    }

    /// 32 bytes, big-endian.
    pub fn to_bytes(self) -> [u8; 32] {
        self.0
            .into_bigint()
            .to_bytes_be()
            .try_into()
            .expect("four limbs are 32 bytes")
    }

    /// Reads what [`Self::to_bytes`] wrote, and nothing else.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let blinding = Self(Scalar::from_be_bytes_mod_order(bytes));
        (blinding.to_bytes() == bytes).then_some(blinding)
    }

    /// The bit of weight `2^index`.
    pub fn bit(self, index: u32) -> bool {
        self.0.into_bigint().get_bit(index as usize)
    }

    /// `self·G`: the empty set under this blinding.
    pub fn times_generator(self) -> BlindedDigest {
        Digest::default().blind(self)
    }
}

/// `8·D + ρ·G`. It hides `D`, and sums of blinded digests are blinded sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlindedDigest(EdwardsProjective);

impl BlindedDigest {
    /// The Edwards coordinates `[x, y]`, which are a proof's public inputs.
    pub(crate) fn coordinates(self) -> [Fr; 2] {
        let point = self.0.into_affine();
        [point.x, point.y]
    }

    /// The compressed point: `y`, little-endian, with the top bit set when `x > −x`.
    pub fn to_bytes(self) -> [u8; 32] {
        let mut bytes = [0; 32];
        self.0
            .serialize_compressed(&mut bytes[..])
            .expect("a compressed point is 32 bytes");
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote, and nothing else. The point is on the curve. That it
    /// is in the subgroup is not checked here: the proof that publishes it shows that.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let digest = Self(
            EdwardsAffine::deserialize_compressed_unchecked(bytes)
                .ok()?
                .into(),
        );
        // arkworks takes trailing bytes, and two encodings of a point with x = 0.
        (digest.to_bytes() == bytes).then_some(digest)
    }
}

macro_rules! additive {
    ($($name:ident),*) => {$(
        impl ops::Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }

        impl ops::Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self(self.0 - other.0)
            }
        }

        impl ops::AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                self.0 += other.0;
            }
        }

        impl ops::SubAssign for $name {
            fn sub_assign(&mut self, other: Self) {
                self.0 -= other.0;
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.fold(Self::default(), ops::Add::add)
            }
        }
    )*};
}

additive!(Digest, DigestBlinding, BlindedDigest);

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Digest(secret)")
    }
}

impl fmt::Debug for DigestBlinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DigestBlinding(secret)")
    }
}
