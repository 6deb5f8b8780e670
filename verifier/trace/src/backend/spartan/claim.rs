//! Many proofs, one multi-scalar multiplication.

use rayon::prelude::*;
use sumac_primitives::spartan::{R1cs, Statement};
use sumac_spartan_verifier::{self as argument, Checks, Proof, Refusal};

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

    /// Its rows. They can take far more memory than the release that they come from.
    fn r1cs(&self) -> Option<R1cs> {
        let (statement, circuits) = (&self.statement, self.release.spartan_circuits()?);
        circuits.r1cs(self.release.schema(), statement.part, statement.seed)
    }

    fn shares_rows_with(&self, other: &Self) -> bool {
        let source = |s: &Statement| (s.release, s.part, s.seed);
        source(&self.statement) == source(&other.statement)
    }

    /// The equations that it comes down to.
    fn checks(&self, r1cs: &R1cs) -> Result<Checks, Refusal> {
        let statement = argument::Statement {
            context: &self.statement.context(),
            r1cs,
            instances: &self.statement.instances,
            total: self.statement.total,
        };
        Checks::of(statement, &self.proof)
    }

    /// Checks this claim alone.
    pub(crate) fn check(&self) -> Result<(), Violation> {
        let checks = self
            .r1cs()
            .ok_or(Refusal::Shape)
            .and_then(|r1cs| self.checks(&r1cs));
        Rule::Argument.require(checks.as_ref().is_ok_and(Checks::hold), || {
            let name = self.statement.part.name(self.release.schema());
            let cause = checks.err().map(|cause| format!(": {cause}"));
            let cause = cause.unwrap_or_default();
            format!("the proof of {name} does not hold for what it covers{cause}")
        })
    }
}

/// Whether every claim holds. It holds the rows of one circuit at a time.
pub(crate) fn all_hold(claims: &[&Claim]) -> bool {
    let of_run = |run: &[&Claim]| {
        let r1cs = run[0].r1cs()?;
        let checks = run.par_iter().map(|claim| claim.checks(&r1cs).ok());
        checks.try_reduce(Checks::default, |one, other| Some(one.join(other)))
    };
    let mut runs = claims.chunk_by(|one, other| one.shares_rows_with(other));
    let all = runs.try_fold(Checks::default(), |all, run| Some(all.join(of_run(run)?)));
    claims.is_empty() || all.is_some_and(|checks| checks.hold())
}

/// A proof's layout in its entry.
pub fn proof_to_bytes(proof: &Proof) -> Vec<u8> {
    encode(proof)
}

/// Reads what [`proof_to_bytes`] wrote.
pub fn proof_from_bytes(bytes: &[u8]) -> Result<Proof, Violation> {
    decode(bytes, "proof")
}
