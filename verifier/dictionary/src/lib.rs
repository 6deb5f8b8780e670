//! Sumac's dictionary, after Aardvark: public state that a validator checks without holding it. This
//! crate opens no file and no connection. `docs/dictionary-protocol.md` draws the layouts and numbers
//! each [`Rule`].
//!
//! Start with [`Slot`] and its [`Context`], which [`Kzg`] proves. A [`Bundle`] is a [`Transaction`] with
//! its contexts. A sequencer gathers bundles in a [`Draft`], and a [`Validator`] checks the [`Block`].
//! A reader checks [`Proofs`], and a caller its [`Receipt`].
//!
//! This crate is internal to Sumac, and its API may change in any release.

mod block;
mod delta;
mod draft;
mod evidence;
mod genesis;
mod header;
mod kzg;
mod machine;
mod proofs;
mod receipt;
mod records;
mod rule;
mod screen;
mod slot;
mod snapshot;
#[cfg(test)]
mod tests;
mod transaction;
mod tree;
mod trial;
mod validation;
mod validator;
mod window;

pub use block::{Block, Body, Bucket, Executed, MAX_BLOCK_KEYS};
pub use delta::{Commitments, Delta, Free, MAX_BUCKETS};
pub use draft::{Draft, Run, Step};
pub use evidence::Evidence;
pub use genesis::{Genesis, Program};
pub use header::{Header, SignedDigest, SignedHeader};
pub use kzg::{Kzg, Opening, Point, Setup};
pub use machine::{Call, Effects, Outcome, StateMachine};
pub use proofs::{Proof, Proofs};
pub use receipt::{Receipt, Receipts};
pub use records::{record_key, value_from_bytes, value_to_bytes};
pub use rule::{Breach, Rule};
pub use slot::{Ask, Context, Key, MAX_VALUE_BYTES, Relation, Slot};
pub use snapshot::{Base, Snapshot};
pub use sumac_trace::internal::Invalid;
pub use sumac_trace::internal::{DictionaryId, TransactionId};
pub use transaction::{Bundle, Declared, MAX_KEYS, Terms, Transaction};
pub use tree::Tree;
pub use trial::{Known, Obstacle, Trial};
pub use validator::Validator;
