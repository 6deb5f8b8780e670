//! The Groth16 backend's primitives: the set digest, and what its batches and mappers prove.

mod digest;
pub mod elligator;
mod job;
mod statement;

pub use digest::{BlindedDigest, Digest, DigestBlinding};
pub use job::{BatchJob, Boundary, MapperJob};
pub use statement::{BatchStatement, CircuitId, MapperStatement};

use crate::{Blinding, Commitment, Fr, Suite, hash::Domain};

/// A hash, which the batch circuit opens (clause B3).
pub(super) fn commit_message(suite: Suite, r: Blinding, blocks: &[Fr]) -> Commitment {
    Commitment::to_blocks(suite, Domain::MESSAGE, r, blocks)
}
