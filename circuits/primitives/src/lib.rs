//! Sumac's primitives, computed natively: hashes, commitments, the set digest, schemas, and the
//! public inputs of each circuit. Operator, client and verifier all compute them here, and
//! `sumac-circuits` holds their R1CS forms. Comments cite the clauses of `docs/protocol.md`.
//!
//! Start with [`Schema`], which says what a program's values look like, then [`Record`] and
//! [`Digest`], then [`BatchStatement`].
//!
//! This crate is internal to Sumac. Only what the other crates re-export from it is stable, and of
//! that only what the documentation shows. Such types are `#[non_exhaustive]`, so where another
//! crate must handle every variant, its `match` denies `clippy::wildcard_enum_match_arm`.

mod address;
mod code;
mod commitment;
mod digest;
pub mod elligator;
mod error;
mod field;
pub mod hash;
mod job;
mod packing;
mod record;
mod schema;
mod seq;
mod statement;
mod types;

pub use address::Address;
pub use ark_bn254::Fr;
pub use code::Code;
pub use commitment::{Blinding, Commitment, MessageRole, Response};
pub use digest::{BlindedDigest, Digest, DigestBlinding};
pub use error::Error;
pub use field::{FIELD_BITS, bit_range, field_from_bytes, field_to_bytes, fits, power_of_two};
pub use hash::Suite;
pub use job::{Access, BatchJob, Boundary, ExecutedRequest, MapperJob, OldRecord};
pub use packing::{BLOCK_BITS, Packing};
pub use record::{Key, Layout, Record, TableSchema, Value};
pub use schema::{MethodSchema, Output, OutputRole, Schema};
pub use seq::Seq;
pub use statement::{BatchStatement, CircuitId, MapperStatement, Slot};
pub use types::{Member, Type};
