//! The Groth16 backend: its keys, its entries, their proofs over BN254, and the set digest's audit.

pub(crate) mod audit;
pub(crate) mod circuits;
pub(crate) mod claim;
pub(crate) mod entry;
pub(crate) mod key;
mod point;
mod prepared;
pub(crate) mod proof;
pub(crate) mod snarkjs;
