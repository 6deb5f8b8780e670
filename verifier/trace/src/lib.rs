//! Sumac's trace: every byte layout that a service signs or hashes, and the checker that an auditor runs.
//! It opens no file and no connection.
//!
//! Start with [`Verifier`], which reads a trace and gives a [`Verdict`]. [`compare`] and
//! [`Verifier::check_receipt`] turn an operator's fraud into [`Evidence`], and a [`Network`] holds
//! several services against each other. A client needs [`Charter`], [`SignedRequest`] and
//! [`Receipt`]. A [`Disclosure`] shows one request to a third party, and an [`Attestation`] lets that
//! party check it without the trace. `docs/trace.md` draws the layouts and numbers each [`Rule`].
//!
//! Items that this documentation hides are for Sumac's own crates, and may change in any release.

mod attested;
mod backend;
mod backlog;
mod chain;
mod charter;
mod disclosure;
mod epochs;
mod evidence;
mod layout;
mod merkle;
mod read;
mod reader;
mod reconcile;
mod redefinition;
mod rule;
#[cfg(test)]
mod tests;
mod time;
mod verify;

// The stand-in operator names this crate as the tests of `sumac-verify` do.
#[cfg(test)]
extern crate self as sumac_trace;

pub use backend::groth16::circuits::KeyOrigin;
pub use charter::Charter;
pub use evidence::compare::{CompareError, Comparison, Relation, compare};
pub use evidence::receipt::ReceiptStatus;
pub use evidence::{Conviction, Evidence, Fraud, NotEvidence};
pub use layout::amendment::{Amendment, Change};
pub use layout::attestation::Attestation;
pub use layout::disclosure::Disclosure;
pub use layout::genesis::Genesis;
pub use layout::hash::{Hash, ParseError, RegistryId, RequestId, ServiceId};
pub use layout::key::{PublicKey, SigningKey};
pub use layout::receipt::Receipt;
pub use layout::release::Release;
pub use layout::request::{EXPIRY_WINDOW, SignedRequest};
pub use reader::TraceError;
pub use reconcile::{Conflict, JoinError, Member, Network, Reconciliation, TagUse};
pub use redefinition::Redefinition;
pub use rule::{Fault, Position, Rule, Violation};
pub use sumac_primitives::{Address, Backend, Commitment, Fr, Seq};
pub use verify::Verifier;
pub use verify::checkpoint::Checkpoint;
pub use verify::published::Heads;
pub use verify::verdict::{Publication, Verdict};

/// What Sumac's other crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::attested::Attested;
    pub use crate::backend::Claim;
    pub use crate::backlog::MAX_UNPROVEN;
    pub use crate::chain::Chain;
    pub use crate::layout::close::{Close, EpochEnd, NetBlinding, SignedEpochEnd};
    pub use crate::layout::entry::{Cut, Entry, Executed, Frame};
    pub use crate::layout::genesis::{Binding, Header};
    pub use crate::layout::hash::{DictionaryId, EntryId, TransactionId, UpdateId};
    pub use crate::layout::inclusion::Inclusion;
    pub use crate::layout::invalid::{Invalid, ensure};
    pub use crate::layout::key::{Signature, all_signed};
    pub use crate::layout::primitives::MAX_LEAVES;
    pub use crate::layout::proposal::{Proposal, Subject};
    pub use crate::layout::receipt::MAX_OUTPUTS;
    pub use crate::layout::release::{read_schema, schema_json};
    pub use crate::merkle::stored::{
        StoredTree, path as stored_path, root as subtree_root, split as subtree_split,
    };
    pub use crate::merkle::{Closes, MAX_DEPTH, Step as PathStep, Tree, climb};
    pub use crate::read::nonces::Nonces;
    pub use crate::read::questions::{HistoryRequest, MAX_PAGE, Page, Query, QueryAnswer};
    pub use crate::read::{Challenge, MAX_READ_LIFETIME, Question, SignedRead};
    pub use crate::reader::{Frames, Replay, Step};
    pub use crate::time::{CLOCK_TOLERANCE, system_time};
    pub use crate::verify::Observer;
    pub use crate::verify::published::MAX_UNPUBLISHED;
    pub use crate::verify::stored::Prefix;

    /// The shapes and the labels that every layout is made of.
    pub mod wire {
        pub use crate::layout::label::Label;
        pub use crate::layout::wire::{Reader, Wire, Writer, decode, encode, fields};
    }

    /// What belongs to the Groth16 backend alone.
    pub mod groth16 {
        pub use crate::backend::groth16::circuits::Circuit;
        pub use crate::backend::groth16::claim::Claim;
        pub use crate::backend::groth16::entry::{Batch, Mapper};
        pub use crate::backend::groth16::key::VerifyingKey;
        pub use crate::backend::groth16::proof::Proof;
        pub use crate::backend::groth16::snarkjs::snarkjs;
    }

    /// What belongs to the Spartan backend alone.
    pub mod spartan {
        pub use sumac_spartan_verifier::Proof;

        pub use crate::backend::spartan::audit::BagAudit;
        pub use crate::backend::spartan::claim::{Claim, proof_from_bytes, proof_to_bytes};
        pub use crate::backend::spartan::entry::{
            Argument, MAX_INSTANCES, MAX_POINTS, RequestPoints, Seal, Vectors,
        };
        pub use crate::backend::spartan::held::MAX_VECTORS;
    }
}
