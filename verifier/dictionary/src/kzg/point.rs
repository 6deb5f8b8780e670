//! Commitments and proofs, as they are stored and sent.

use ark_bn254::{G1Affine, G1Projective};
use ark_ec::{AffineRepr, CurveGroup};
use sumac_trace::internal::wire::{decode, encode, fields};

/// A compressed point of G1. Whether the bytes are a point shows only when it is used, so that the
/// square roots can be taken on many cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    bytes: [u8; 32],
}
fields!(Point: bytes);

impl Point {
    /// The commitment to an empty bucket.
    pub fn identity() -> Self {
        G1Affine::zero().into()
    }

    /// The point, if the bytes are its one encoding.
    pub fn expand(&self) -> Option<G1Affine> {
        decode(&self.bytes, "point").ok()
    }
}

impl From<G1Affine> for Point {
    fn from(point: G1Affine) -> Self {
        let bytes = encode(&point).try_into();
        Self {
            bytes: bytes.expect("a compressed point has 32 bytes"),
        }
    }
}

impl From<G1Projective> for Point {
    fn from(point: G1Projective) -> Self {
        point.into_affine().into()
    }
}
