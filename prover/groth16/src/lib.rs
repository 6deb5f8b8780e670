//! A Groth16 prover over BN254, built for keys that serve many proofs.
//!
//! This crate is internal to Sumac, and its API may change in any release. It knows nothing of
//! state machines: it takes an [`R1cs`], a [`ProvingKey`] and a witness, and gives the proof that
//! `ark-groth16` would. Keys use the QAP reduction of snarkjs.
//!
//! Start reading at [`Prover`]. `docs/engine.md` explains the method.

mod budget;
mod error;
mod fft;
mod iden3;
mod key;
mod prover;
mod qap;
mod queries;
mod r1cs;
#[cfg(test)]
mod tests;

pub use budget::TableBudget;
pub use error::{CircuitError, KeyError, ProveError};
pub use iden3::write_wtns;
pub use key::ProvingKey;
pub use prover::Prover;
pub use r1cs::R1cs;

/// A proof, as `ark-groth16` verifies it.
pub type Proof = ark_groth16::Proof<ark_bn254::Bn254>;

/// A verifying key, as `ark-groth16` takes it.
pub type VerifyingKey = ark_groth16::VerifyingKey<ark_bn254::Bn254>;
