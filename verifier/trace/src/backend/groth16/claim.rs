//! Many proofs, one pairing equation.
//!
//! A proof holds when `e(A, B) = e(α, β) · e(Σ xⱼ·Pⱼ, γ) · e(C, δ)`. Raise the equation of proof
//! `i` to a random power `rᵢ` of 128 bits and multiply them all. For each key, the right sides
//! fold into three pairings, and the public inputs fold in the scalar field. What remains for each
//! proof is to decode it, one short multiplication and one Miller loop. If any proof is false, the
//! product holds with probability about 2⁻¹²⁸.

use ark_bn254::{Bn254, Fq12, G1Affine, G1Projective, G2Affine};
use ark_ec::pairing::{MillerLoopOutput, Pairing};
use ark_ec::{AffineRepr, CurveGroup, VariableBaseMSM};
use ark_ff::{PrimeField, Zero};
use rand::Rng;
use rayon::prelude::*;
use sumac_primitives::Fr;

use super::key::VerifyingKey;
use super::proof::Proof;
use crate::rule::{Rule, Violation};

/// How many pairings one task takes. Each holds 17 KB of lines while it runs.
const PAIRINGS_PER_TASK: usize = 16;

/// A proof, and what it is said to prove.
#[derive(Clone, Debug)]
pub struct Claim {
    /// The rule that a false proof breaks.
    pub(crate) rule: Rule,
    /// The circuit's key.
    pub key: VerifyingKey,
    /// The proof.
    pub proof: Proof,
    /// The public inputs, as the verifier built them.
    pub inputs: Vec<Fr>,
}

impl Claim {
    /// Checks this claim alone.
    pub(crate) fn check(&self) -> Result<(), Violation> {
        let detail = || match (self.proof.points(), self.rule) {
            (Err(violation), _) => violation.detail().to_owned(),
            (Ok(_), Rule::BatchProof) => {
                "the batch's proof does not hold for its requests and its digest".into()
            }
            (Ok(_), _) => "the mapper's proof does not hold for what the mapper states".into(),
        };
        self.rule.require(all_hold(&[self]), detail)
    }
}

/// The right sides of all the equations of one key.
struct Folded<'a> {
    key: &'a VerifyingKey,
    /// The constant, then each public input, summed by weight.
    inputs: Vec<Fr>,
    weights: Vec<Fr>,
    c: Vec<G1Affine>,
}

impl<'a> Folded<'a> {
    fn new(key: &'a VerifyingKey) -> Self {
        let inputs = vec![Fr::zero(); key.public_inputs() + 1];
        Self {
            key,
            inputs,
            weights: Vec::new(),
            c: Vec::new(),
        }
    }

    fn add(&mut self, weight: Fr, inputs: &[Fr], c: G1Affine) {
        self.inputs[0] += weight;
        for (sum, input) in self.inputs[1..].iter_mut().zip(inputs) {
            *sum += weight * input;
        }
        self.weights.push(weight);
        self.c.push(c);
    }

    fn negated_pairs(&self) -> [(G1Projective, G2Affine); 3] {
        let key = self.key.points();
        [
            (-(key.alpha_g1 * self.inputs[0]), key.beta_g2),
            (
                -G1Projective::msm_unchecked(&key.gamma_abc_g1, &self.inputs),
                key.gamma_g2,
            ),
            (
                -G1Projective::msm_unchecked(&self.c, &self.weights),
                key.delta_g2,
            ),
        ]
    }
}

/// A claim with its proof decoded and its weight drawn.
struct Weighted<'a> {
    claim: &'a Claim,
    weight: Fr,
    left: (G1Projective, G2Affine),
    c: G1Affine,
}

impl<'a> Weighted<'a> {
    /// The first equation needs no weight, so that a lone proof is checked exactly.
    fn new(index: usize, claim: &'a Claim) -> Option<Self> {
        let proof = claim.proof.points().ok()?;
        let weight = Fr::from(if index == 0 {
            1
        } else {
            rand::thread_rng().r#gen::<u128>()
        });
        let left = (proof.a.mul_bigint(weight.into_bigint()), proof.b);
        let counted = claim.inputs.len() == claim.key.public_inputs();
        counted.then_some(Self {
            claim,
            weight,
            left,
            c: proof.c,
        })
    }
}

fn fold_by_key<'a>(claims: &[Weighted<'a>]) -> Vec<Folded<'a>> {
    let mut folded: Vec<Folded<'a>> = Vec::new();
    for Weighted {
        claim, weight, c, ..
    } in claims
    {
        let known = folded.iter().position(|sum| sum.key.is(&claim.key));
        let index = known.unwrap_or_else(|| {
            folded.push(Folded::new(&claim.key));
            folded.len() - 1
        });
        folded[index].add(*weight, &claim.inputs, *c);
    }
    folded
}

fn miller_loop(pairs: &[(G1Projective, G2Affine)]) -> Fq12 {
    let (g1, g2): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    Bn254::multi_miller_loop(G1Projective::normalize_batch(&g1), g2).0
}

/// Whether every claim holds.
pub(crate) fn all_hold(claims: &[&Claim]) -> bool {
    if claims.is_empty() {
        return true;
    }
    let weighted = claims
        .par_iter()
        .enumerate()
        .map(|(index, claim)| Weighted::new(index, claim));
    let Some(weighted) = weighted.collect::<Option<Vec<_>>>() else {
        return false;
    };
    let mut pairs: Vec<_> = weighted.iter().map(|claim| claim.left).collect();
    pairs.extend(
        fold_by_key(&weighted)
            .iter()
            .flat_map(Folded::negated_pairs),
    );
    let product = pairs
        .par_chunks(PAIRINGS_PER_TASK)
        .map(miller_loop)
        .product();
    Bn254::final_exponentiation(MillerLoopOutput(product)).is_some_and(|result| result.is_zero())
}
