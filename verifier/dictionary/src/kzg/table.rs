//! Multiples of one point, so that a product with it takes no doubling.

use ark_bn254::{Fr, G1Affine, G1Projective};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, PrimeField};

const DIGIT_BITS: usize = 4;
const DIGITS: usize = 256 / DIGIT_BITS;
/// Digits run from −7 to 8, which halves the table.
const MAGNITUDES: usize = 1 << (DIGIT_BITS - 1);

/// For each digit's position, the point times each magnitude: 32 KiB.
pub(super) struct Table(Vec<G1Affine>);

impl Table {
    pub(super) fn new(point: G1Affine) -> Self {
        let (mut weight, mut multiples) = (point.into_group(), Vec::new());
        for _ in 0..DIGITS {
            let row = std::iter::successors(Some(weight), |multiple| Some(*multiple + weight));
            multiples.extend(row.take(MAGNITUDES));
            weight = multiples[multiples.len() - 1].double();
        }
        Self(G1Projective::normalize_batch(&multiples))
    }

    /// Adds `scalar` times the point to `sum`. A scalar has 254 bits, so the last digit has no carry.
    pub(super) fn add(&self, sum: &mut G1Projective, scalar: Fr) {
        let (limbs, mut carry) = (scalar.into_bigint().0, 0);
        for (position, row) in self.0.chunks_exact(MAGNITUDES).enumerate() {
            let bit = position * DIGIT_BITS;
            let digit = (limbs[bit / 64] >> (bit % 64)) as usize % (2 * MAGNITUDES) + carry;
            carry = usize::from(digit > MAGNITUDES);
            match digit % (2 * MAGNITUDES) {
                0 => {}
                _ if carry == 0 => *sum += row[digit - 1],
                _ => *sum -= row[2 * MAGNITUDES - digit - 1],
            }
        }
    }
}
