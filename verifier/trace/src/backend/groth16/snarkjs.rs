//! A proof, its inputs and its key in the JSON that snarkjs reads.

use ark_bn254::{Fq2, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use serde_json::{Value, json};

use super::claim::Claim;
use crate::rule::Violation;

/// snarkjs writes points in projective coordinates, as decimal strings.
fn g1(point: &G1Affine) -> Value {
    match point.xy() {
        Some((x, y)) => json!([x.to_string(), y.to_string(), "1"]),
        None => json!(["0", "1", "0"]),
    }
}

fn g2(point: &G2Affine) -> Value {
    let pair = |value: Fq2| [value.c0.to_string(), value.c1.to_string()];
    match point.xy() {
        Some((x, y)) => json!([pair(x), pair(y), ["1", "0"]]),
        None => json!([["0", "0"], ["1", "0"], ["0", "0"]]),
    }
}

/// The three files of `snarkjs groth16 verify`, by name.
pub fn snarkjs(claim: &Claim) -> Result<[(&'static str, Value); 3], Violation> {
    let (proof, key) = (claim.proof.points()?, claim.key.points());
    let key = json!({
        "protocol": "groth16",
        "curve": "bn128",
        "nPublic": claim.key.public_inputs(),
        "vk_alpha_1": g1(&key.alpha_g1),
        "vk_beta_2": g2(&key.beta_g2),
        "vk_gamma_2": g2(&key.gamma_g2),
        "vk_delta_2": g2(&key.delta_g2),
        "IC": key.gamma_abc_g1.iter().map(g1).collect::<Value>(),
    });
    let proof = json!({
        "pi_a": g1(&proof.a),
        "pi_b": g2(&proof.b),
        "pi_c": g1(&proof.c),
        "protocol": "groth16",
        "curve": "bn128",
    });
    let inputs = claim.inputs.iter().map(ToString::to_string).collect();
    Ok([
        ("verification_key.json", key),
        ("public.json", inputs),
        ("proof.json", proof),
    ])
}
