//! The entries that hold Groth16 proofs.

use sumac_primitives::groth16::{BlindedDigest, MapperStatement};

use super::proof::Proof;
use crate::layout::wire::{canonical_32_bytes, fields};

/// Proves the next `count` unproven requests of a method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The method's number.
    pub method: u8,
    /// The circuit's number of slots.
    pub size: u16,
    /// How many slots hold a request.
    pub count: u16,
    /// The records written, less the records read.
    pub digest: BlindedDigest,
    /// The proof.
    pub proof: Proof,
}
fields!(Batch: method, size, count, digest, proof);

/// Proves the next run of records in the open audit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapper {
    /// The circuit's number of slots.
    pub size: u16,
    /// Its boundaries and digests.
    pub statement: MapperStatement,
    /// The proof.
    pub proof: Proof,
}
fields!(Mapper: size, statement, proof);

fields!(MapperStatement: lo, hi, kept, dropped);

canonical_32_bytes!(
    BlindedDigest,
    "holds a digest that is no point of the curve"
);
