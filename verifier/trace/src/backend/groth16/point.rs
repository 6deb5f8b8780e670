//! Compressed points, decoded canonically and only inside their prime-order group.

use ark_bn254::{Config, G1Affine, G2Affine, G2Projective};
use ark_ec::AffineRepr;
use ark_ec::bn::BnConfig;
use ark_ff::{AdditiveGroup, Field};
use ark_serialize::{CanonicalDeserialize, CanonicalSerialize};

use crate::layout::wire::{Reader, Wire, Writer};
use crate::rule::Violation;

fn compress<const N: usize>(point: &impl CanonicalSerialize) -> [u8; N] {
    let mut bytes = [0; N];
    point
        .serialize_compressed(&mut bytes[..])
        .expect("N is the point's compressed size");
    bytes
}

/// A point of the curve. arkworks accepts junk under the infinity flag, so this encodes the point
/// again and compares.
fn decompress<P: CanonicalSerialize + CanonicalDeserialize, const N: usize>(
    input: &mut Reader<'_>,
) -> Result<P, Violation> {
    let bytes: [u8; N] = input.get()?;
    P::deserialize_compressed_unchecked(&bytes[..])
        .ok()
        .filter(|point| compress(point) == bytes)
        .ok_or_else(|| input.malformed("holds bytes that are no point of the curve"))
}

/// The untwist-Frobenius-twist endomorphism.
fn psi(mut point: G2Projective) -> G2Projective {
    for coordinate in [&mut point.x, &mut point.y, &mut point.z] {
        coordinate.frobenius_map_in_place(1);
    }
    point.x *= Config::TWIST_MUL_BY_Q_X;
    point.y *= Config::TWIST_MUL_BY_Q_Y;
    point
}

/// The test of Dai, Lin, Zhao and Zhou: `[x+1]P + ψ([x]P) + ψ²([x]P) = ψ³([2x]P)`, for the
/// curve's parameter `x`. Its scalar has 63 bits, where that of arkworks's test has 127.
fn in_g2(point: &G2Affine) -> bool {
    let scaled = point.mul_bigint(Config::X);
    let once = psi(scaled);
    let twice = psi(once);
    scaled + point + once + twice == psi(twice).double()
}

/// G1 is the whole curve, so it needs no subgroup check.
impl Wire for ark_ec::short_weierstrass::Affine<ark_bn254::g1::Config> {
    fn write(&self, out: Writer) -> Writer {
        out.raw(&compress::<32>(self))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        decompress::<G1Affine, 32>(input)
    }
}

impl Wire for ark_ec::short_weierstrass::Affine<ark_bn254::g2::Config> {
    fn write(&self, out: Writer) -> Writer {
        out.raw(&compress::<64>(self))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let point = decompress::<G2Affine, 64>(input)?;
        if in_g2(&point) {
            Ok(point)
        } else {
            Err(input.malformed("holds a point outside G2"))
        }
    }
}

#[cfg(test)]
mod tests {
    use ark_bn254::{Fq2, Fr};
    use ark_ec::CurveGroup;
    use ark_ff::{PrimeField, UniformRand};
    use rand::SeedableRng;

    use super::*;
    use crate::layout::wire::{decode, encode};

    #[test]
    fn points_of_the_twist_decode_exactly_when_they_lie_in_g2() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let on_twist = std::iter::repeat_with(|| Fq2::rand(&mut rng))
            .filter_map(|x| G2Affine::get_point_from_x_unchecked(x, true));
        for point in on_twist.take(20) {
            let inside = point.clear_cofactor();
            let torsion = point.mul_bigint(Fr::MODULUS).into_affine();
            assert_eq!(decode(&encode(&inside), "point"), Ok(inside));
            for outside in [point, torsion, (inside + torsion).into_affine()] {
                assert!(!outside.is_in_correct_subgroup_assuming_on_curve());
                assert!(decode::<G2Affine>(&encode(&outside), "point").is_err());
            }
        }
    }

    #[test]
    fn junk_under_the_infinity_flag_is_refused() {
        let mut bytes = encode(&G1Affine::zero());
        assert!(decode::<G1Affine>(&bytes, "point").is_ok());
        bytes[3] = 1;
        assert!(decode::<G1Affine>(&bytes, "point").is_err());
    }
}
