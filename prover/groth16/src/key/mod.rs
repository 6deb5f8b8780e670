//! Proving keys: made here, stored in a file, or imported from a ceremony.

mod checks;
pub(crate) mod encoding;
mod file;
mod setup;
mod zkey;

use std::fmt;

use ark_bn254::{G1Affine, G2Affine};

use crate::VerifyingKey;

/// The proving key of one circuit. It has no B query in G1, which this prover does not need.
#[derive(Clone, PartialEq)]
pub struct ProvingKey {
    pub(crate) r1cs_hash: [u8; 32],
    pub(crate) verifying_key: VerifyingKey,
    /// `Aᵢ(τ)` for each wire.
    pub(crate) a: Vec<G1Affine>,
    /// `Bᵢ(τ)` for each wire.
    pub(crate) b: Vec<G2Affine>,
    /// `(β·Aᵢ(τ) + α·Bᵢ(τ) + Cᵢ(τ)) / δ` for each private wire.
    pub(crate) l: Vec<G1Affine>,
    /// `Lⱼ(τ) / δ` for each odd `j`, over the Lagrange basis of the domain of twice the size.
    pub(crate) h: Vec<G1Affine>,
}

impl ProvingKey {
    /// The key under which this key's proofs verify.
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.verifying_key
    }
}

impl fmt::Debug for ProvingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProvingKey")
            .field("wires", &self.a.len())
            .field("domain_size", &self.h.len())
            .finish_non_exhaustive()
    }
}
