//! The verifier of a zero-knowledge argument that many instances satisfy one set of R1CS rows, and
//! that a commitment holds the sum of their outputs. It is Spartan with Hyrax's commitments, and
//! knows nothing of state machines.
//!
//! Start with [`Statement`], and then read `argument.rs`, which follows clauses A3 to A6 of
//! `docs/spartan.md`. [`Checks`] lets many proofs share one multi-scalar multiplication. The
//! modules [`algebra`] and [`transcript`] are public because the prover computes the same.
//!
//! This crate is internal to Sumac, and its API may change in any release.

// The prover's unit tests compile these files as a module of their own, so no path starts at `crate`.
pub mod algebra;
mod argument;
mod checks;
#[cfg(test)]
pub mod sabotage;
mod statement;
pub mod transcript;

pub use self::checks::Checks;
pub use self::statement::{Proof, Refusal, Rounds, Statement};

/// Checks one proof.
pub fn verify(statement: Statement, proof: &Proof) -> Result<(), Refusal> {
    let holds = Checks::of(statement, proof)?.hold();
    holds.then_some(()).ok_or(Refusal::Equations)
}
