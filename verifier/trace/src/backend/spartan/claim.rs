//! Many proofs, one multi-scalar multiplication.

use rayon::prelude::*;
use sumac_primitives::spartan::Statement;
use sumac_spartan_verifier::{self as argument, Checks, Proof};

use crate::layout::release::Release;
use crate::layout::wire::{decode, encode};
use crate::rule::{Rule, Violation};

/// A proof, and what it is said to prove.
#[derive(Clone, Debug)]
pub struct Claim {
    /// The release that holds its circuit.
    pub(super) release: Release,
    /// The statement, as the verifier built it.
    pub(super) statement: Statement,
    pub(super) proof: Proof,
}

impl Claim {
    /// The field elements and points that it holds.
    pub(crate) fn size(&self) -> usize {
        let (proof, instances) = (&self.proof, self.statement.instances.iter());
        let stated: usize = instances.map(|i| i.public.len() + i.early.len()).sum();
        stated + proof.late.len() + proof.points.len() + proof.scalars.len()
    }

    /// The equations that it comes down to, or why it does not.
    fn checks(&self) -> Result<Checks, String> {
        let (statement, schema) = (&self.statement, self.release.schema());
        let r1cs = (self.release.spartan_circuits())
            .and_then(|circuits| circuits.r1cs(schema, statement.part, statement.seed))
            .ok_or("the release has no such circuit")?;
        let statement = argument::Statement {
            context: &statement.context(),
            r1cs: &r1cs,
            instances: &statement.instances,
            total: statement.total,
        };
        Checks::of(statement, &self.proof).map_err(|refusal| refusal.to_string())
    }

    /// Checks this claim alone.
    pub(crate) fn check(&self) -> Result<(), Violation> {
        let checks = self.checks();
        Rule::Argument.require(checks.as_ref().is_ok_and(Checks::hold), || {
            let name = self.statement.part.name(self.release.schema());
            let cause = checks.err().map(|cause| format!(": {cause}"));
            let cause = cause.unwrap_or_default();
            format!("the proof of {name} does not hold for what it covers{cause}")
        })
    }
}

/// Whether every claim holds.
pub(crate) fn all_hold(claims: &[&Claim]) -> bool {
    let checks = claims.par_iter().map(|claim| claim.checks().ok());
    let joined = checks.try_reduce_with(|one, other| Some(one.join(other)));
    joined.is_none_or(|checks| checks.is_some_and(|checks| checks.hold()))
}

/// A proof's layout in its entry.
pub fn proof_to_bytes(proof: &Proof) -> Vec<u8> {
    encode(proof)
}

/// Reads what [`proof_to_bytes`] wrote.
pub fn proof_from_bytes(bytes: &[u8]) -> Result<Proof, Violation> {
    decode(bytes, "proof")
}
