//! Sumac's primitives, computed natively: hashes, commitments, the set digest, schemas, and the
//! public inputs of each circuit. Operator, client and verifier all compute them here, and
//! `sumac-circuits` holds their R1CS forms. Comments cite the clauses of `docs/protocol.md`.
//!
//! Start with [`Schema`], which says what a program's values look like, then [`Record`] and
//! [`ExecutedRequest`]. What belongs to one [`Backend`] alone lies in its module, [`groth16`] or
//! [`spartan`].
//!
//! This crate is internal to Sumac. Only what the other crates re-export from it is stable, and of
//! that only what the documentation shows. Such types are `#[non_exhaustive]`, so where another
//! crate must handle every variant, its `match` denies `clippy::wildcard_enum_match_arm`.

mod address;
mod backend;
mod code;
mod commitment;
mod error;
mod field;
pub mod hash;
mod message;
mod packing;
mod record;
mod request;
mod schema;
mod seq;
pub mod string;
mod types;
mod upgrade;

pub use address::Address;
pub use ark_bn254::Fr;
pub use backend::{Backend, groth16, spartan};
pub use code::Code;
pub use commitment::{Blinding, Commitment};
pub use error::Error;
pub use field::{
    FIELD_BITS, bit_range, field_from_bytes, field_to_bytes, fields_from_bytes, fields_to_bytes,
    fits, low_u128, power_of_two,
};
pub use hash::Suite;
pub use message::MessageRole;
pub use packing::{BLOCK_BITS, Packing};
pub use record::{Key, Layout, Record, TableSchema, Value};
pub use request::{Access, ExecutedRequest, OldRecord, Response, Slot};
pub use schema::{MethodSchema, Output, OutputRole, Schema};
pub use seq::Seq;
pub use types::{Member, Type};
pub use upgrade::{ChangedArguments, Obstacle, Signatures};
