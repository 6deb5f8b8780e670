//! One proof at a time, for a key that checks many: the operator's case.

use ark_bn254::{Bn254, G1Affine, G1Projective};
use ark_ec::CurveGroup;
use ark_ff::AdditiveGroup;
use ark_groth16::{Groth16, PreparedVerifyingKey, prepare_verifying_key};
use sumac_primitives::{Fr, field_to_bytes};

/// A key with all that does not depend on the proof done beforehand. It takes 18 KB for each
/// public input.
pub(super) struct Prepared {
    key: PreparedVerifyingKey<Bn254>,
    /// For each public input, its point times 0 to 255. arkworks' own methods take several times
    /// as long over a few dozen inputs.
    multiples: Vec<Vec<G1Affine>>,
}

impl Prepared {
    pub(super) fn new(key: &ark_groth16::VerifyingKey<Bn254>) -> Self {
        let multiples = |point: &G1Affine| {
            let sums = std::iter::successors(Some(G1Projective::ZERO), |sum| Some(*sum + point));
            G1Projective::normalize_batch(&Vec::from_iter(sums.take(1 << u8::BITS)))
        };
        Self {
            key: prepare_verifying_key(key),
            multiples: key.gamma_abc_g1.iter().skip(1).map(multiples).collect(),
        }
    }

    pub(super) fn verify(&self, proof: &ark_groth16::Proof<Bn254>, inputs: &[Fr]) -> bool {
        let Some(constant) = self.key.vk.gamma_abc_g1.first() else {
            return false;
        };
        let sum = || self.weighted_sum(inputs) + constant;
        inputs.len() == self.multiples.len()
            && Groth16::<Bn254>::verify_proof_with_prepared_inputs(&self.key, proof, &sum())
                == Ok(true)
    }

    /// All inputs at once, a byte at a time from the top.
    fn weighted_sum(&self, inputs: &[Fr]) -> G1Projective {
        let inputs: Vec<[u8; 32]> = inputs.iter().copied().map(field_to_bytes).collect();
        (0..32).fold(G1Projective::ZERO, |sum, byte| {
            let shifted = (0..u8::BITS).fold(sum, |sum, _| sum.double());
            let terms = inputs.iter().zip(&self.multiples);
            terms.fold(shifted, |sum, (input, multiples)| {
                sum + multiples[usize::from(input[byte])]
            })
        })
    }
}
