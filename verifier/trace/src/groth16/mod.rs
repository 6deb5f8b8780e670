//! Groth16 over BN254: the encoding of proofs and keys, and their verification.

pub(crate) mod batch;
pub(crate) mod key;
mod point;
mod prepared;
pub(crate) mod proof;
pub(crate) mod snarkjs;
