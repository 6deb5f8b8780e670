//! What can be checked of a ceremony's key without the ceremony's transcript.

use ark_bn254::{Bn254, Fr, G1Affine, G1Projective, G2Affine, G2Projective};
use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ec::{AffineRepr, CurveGroup, VariableBaseMSM};
use ark_ff::{AdditiveGroup, Zero};
use rand::Rng;

use super::ProvingKey;
use crate::{KeyError, R1cs};

/// The least prime in G2's cofactor is 10,069, so a combination with 16-bit weights hides a point
/// outside the subgroup with probability below 2⁻¹³. Ten of them bring that below 2⁻¹²⁸.
const SUBGROUP_ROUNDS: usize = 10;

/// The points of a `.zkey` file that the prover does not need, but the checks do.
pub(super) struct Twins {
    pub(super) beta: G1Affine,
    pub(super) delta: G1Affine,
    pub(super) b: Vec<G1Affine>,
}

pub(super) fn check(key: &ProvingKey, twins: &Twins, r1cs: &R1cs) -> Result<(), KeyError> {
    check_groups(key, twins)?;
    check_secrets(key, twins)?;
    check_twins(key, twins)?;
    check_columns(key, twins, r1cs)
}

fn require(holds: bool, otherwise: KeyError) -> Result<(), KeyError> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn check_groups(key: &ProvingKey, twins: &Twins) -> Result<(), KeyError> {
    let vk = &key.verifying_key;
    let single_g1 = vec![vk.alpha_g1, twins.beta, twins.delta];
    let single_g2 = [vk.beta_g2, vk.gamma_g2, vk.delta_g2];
    let g1 = [
        &single_g1,
        &vk.gamma_abc_g1,
        &key.a,
        &twins.b,
        &key.l,
        &key.h,
    ];
    require(
        g1.into_iter().flatten().all(Affine::is_on_curve)
            && single_g2.iter().chain(&key.b).all(Affine::is_on_curve),
        KeyError::Inconsistent("a point is not on the curve"),
    )?;

    // G1 is the whole curve, so only G2 has a subgroup to check.
    let mut rng = rand::thread_rng();
    let combinations = (0..SUBGROUP_ROUNDS).map(|_| {
        let weights: Vec<_> = key.b.iter().map(|_| Fr::from(rng.r#gen::<u16>())).collect();
        G2Projective::msm_unchecked(&key.b, &weights).into_affine()
    });
    let mut points = single_g2.into_iter().chain(combinations);
    require(
        points.all(|point| point.is_in_correct_subgroup_assuming_on_curve()),
        KeyError::Inconsistent("a point is outside the subgroup"),
    )
}

/// Refuses the secrets that a skipped contribution leaves: 0, ±1, or ± another secret. γ alone may
/// be 1, as it always is in snarkjs.
fn check_secrets(key: &ProvingKey, twins: &Twins) -> Result<(), KeyError> {
    let vk = &key.verifying_key;
    require(
        unrelated(&[vk.gamma_g2, vk.delta_g2]),
        KeyError::Degenerate("gamma and delta are equal, opposite or zero"),
    )?;
    require(
        unrelated(&[G1Affine::generator(), vk.alpha_g1, twins.beta, twins.delta])
            && unrelated(&[vk.beta_g2, vk.gamma_g2]),
        KeyError::Degenerate("alpha, beta or delta is trivial, or repeats another secret"),
    )?;
    // A τ in the domain zeroes nearly all of H, and a τ of zero makes its points equal.
    require(
        key.h.iter().all(|point| !point.is_zero()) && key.h.windows(2).all(|h| h[0] != h[1]),
        KeyError::Degenerate("tau is trivial"),
    )?;
    require(
        unrelated(&vk.gamma_abc_g1),
        KeyError::Degenerate("it does not bind each public input"),
    )
}

/// Whether no point is the identity, and no two are equal or opposite.
fn unrelated<C: SWCurveConfig>(points: &[Affine<C>]) -> bool {
    let mut xs: Vec<_> = points.iter().filter_map(Affine::x).collect();
    xs.sort_unstable();
    xs.dedup();
    xs.len() == points.len()
}

/// What the file gives in both groups must have the same logarithm in each.
fn check_twins(key: &ProvingKey, twins: &Twins) -> Result<(), KeyError> {
    let weights = random_weights(key.b.len());
    let b = (
        G1Projective::msm_unchecked(&twins.b, &weights).into_affine(),
        G2Projective::msm_unchecked(&key.b, &weights).into_affine(),
    );
    let vk = &key.verifying_key;
    let pairs = [(twins.beta, vk.beta_g2), (twins.delta, vk.delta_g2), b];
    let agree = |(g1, g2): (G1Affine, G2Affine)| {
        Bn254::multi_pairing([g1, -G1Affine::generator()], [G2Affine::generator(), g2]).is_zero()
    };
    require(
        pairs.into_iter().all(agree),
        KeyError::Inconsistent("its points in G1 and G2 disagree"),
    )
}

/// A wire has a point in A or B exactly if it occurs in that matrix. For the wires that do not
/// occur in C, the input and L points follow from those two.
fn check_columns(key: &ProvingKey, twins: &Twins, r1cs: &R1cs) -> Result<(), KeyError> {
    let [mut in_a, in_b, in_c] = r1cs.matrices().each_ref().map(|matrix| {
        let mut occurs = vec![false; r1cs.wires()];
        for term in (0..r1cs.constraints()).flat_map(|row| matrix.terms(row)) {
            occurs[term.wire as usize] = true;
        }
        occurs
    });
    let public = r1cs.public_inputs() + 1;
    in_a[..public].fill(true);
    let matches = |points: &[G1Affine], occurs| points.iter().map(|p| !p.is_zero()).eq(occurs);
    require(
        matches(&key.a, in_a) && matches(&twins.b, in_b),
        KeyError::Inconsistent("its points do not match its constraints"),
    )?;

    let mut weights = random_weights(r1cs.wires());
    for (weight, _) in weights.iter_mut().zip(in_c).filter(|(_, in_c)| *in_c) {
        *weight = Fr::ZERO;
    }
    let vk = &key.verifying_key;
    let g1 = [
        G1Projective::msm_unchecked(&key.a, &weights),
        vk.alpha_g1.into_group(),
        -G1Projective::msm_unchecked(&vk.gamma_abc_g1, &weights[..public]),
        -G1Projective::msm_unchecked(&key.l, &weights[public..]),
    ];
    let b = G2Projective::msm_unchecked(&key.b, &weights).into_affine();
    require(
        Bn254::multi_pairing(g1, [vk.beta_g2, b, vk.gamma_g2, vk.delta_g2]).is_zero(),
        KeyError::Inconsistent("its points for the wires disagree with each other"),
    )
}

fn random_weights(count: usize) -> Vec<Fr> {
    let mut rng = rand::thread_rng();
    (0..count).map(|_| Fr::from(rng.r#gen::<u128>())).collect()
}
