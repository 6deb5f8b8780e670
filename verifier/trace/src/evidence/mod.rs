//! Evidence: two statements, signed by one operator's key, that no one history can hold.
//!
//! Nothing unsigned counts, so a made-up or re-randomised end of a trace is no evidence. Both
//! statements are of one key, so the holder of a retired key cannot implicate its successor.

pub(crate) mod compare;
pub(crate) mod receipt;

use crate::charter::Charter;
use crate::layout::amendment::{Amendment, Change};
use crate::layout::close::SignedEpochEnd;
use crate::layout::genesis::Header;
use crate::layout::hash::ServiceId;
use crate::layout::key::PublicKey;
use crate::layout::label::Label;
use crate::layout::receipt::{Outcome, Receipt};
use crate::layout::wire::{Reader, Wire, Writer, decode, encode};
use crate::merkle::{self, MAX_DEPTH, Requests};
use crate::rule::Violation;

const FORK: u8 = 1;
const BROKEN_RECEIPT: u8 = 2;

/// A small proof of an operator's fraud, which anyone can check with the service id alone. It
/// holds only what the trace makes public anyway.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    pub(crate) header: Header,
    /// The amendment that brought in the accused key, unless that is the genesis's.
    pub(crate) handover: Option<Amendment>,
    pub(crate) close: SignedEpochEnd,
    pub(crate) against: Against,
}

/// What the close contradicts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Against {
    Close(SignedEpochEnd),
    /// A receipt, with the leaf that the close has in its stead.
    Receipt(Receipt, Outcome, Vec<merkle::Step>),
}

/// What evidence shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conviction {
    /// The operator's key that signed both statements. Signatures carry no date: if the governor
    /// has replaced this key, whoever holds it now may have made them.
    pub key: PublicKey,
    /// The epoch whose close is contradicted.
    pub epoch: u64,
    /// What contradicts it.
    pub fraud: Fraud,
}

/// A kind of fraud.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fraud {
    /// The key closed one epoch in two ways.
    Fork,
    /// The key gave a receipt, and closed an epoch that dropped, moved or changed that request.
    #[non_exhaustive]
    BrokenReceipt {
        /// The `seq` on the receipt.
        seq: u64,
    },
}

/// Why a file is no evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NotEvidence(String);

impl From<Violation> for NotEvidence {
    fn from(violation: Violation) -> Self {
        Self(violation.detail().to_owned())
    }
}

fn ensure(holds: bool, otherwise: &str) -> Result<(), NotEvidence> {
    if holds {
        Ok(())
    } else {
        Err(NotEvidence(otherwise.to_owned()))
    }
}

impl Evidence {
    /// Evidence against the key now in force under `charter`, if it holds.
    pub(crate) fn new(charter: &Charter, close: SignedEpochEnd, against: Against) -> Option<Self> {
        let handover = charter
            .handovers()
            .next_back()
            .map(|(_, amendment)| amendment.clone());
        let evidence = Self {
            header: charter.genesis().header.clone(),
            handover,
            close,
            against,
        };
        evidence
            .check(charter.service())
            .is_ok()
            .then_some(evidence)
    }

    pub(crate) fn fork(
        charter: &Charter,
        one: SignedEpochEnd,
        other: SignedEpochEnd,
    ) -> Option<Self> {
        Self::new(charter, one, Against::Close(other))
    }

    /// Checks the evidence against a pinned service id.
    pub fn check(&self, service: ServiceId) -> Result<Conviction, NotEvidence> {
        let (key, end) = (self.accused(service)?, self.close.end);
        ensure(
            self.close.is_signed_by(key, service),
            "the operator did not sign the close",
        )?;
        let fraud = match &self.against {
            Against::Close(other) => {
                ensure(
                    other.is_signed_by(key, service),
                    "one key did not sign both closes",
                )?;
                ensure(
                    other.end.epoch == end.epoch,
                    "the closes are of different epochs",
                )?;
                ensure(other.end != end, "the closes agree")?;
                Fraud::Fork
            }
            Against::Receipt(receipt, leaf, path) => {
                ensure(
                    receipt.service() == service,
                    "the receipt is of another service",
                )?;
                ensure(
                    receipt.is_signed_by(key),
                    "the close's key did not sign the receipt",
                )?;
                let root = merkle::climb::<Requests>(leaf.merkle_leaf(), path);
                ensure(root == end.root, "the request is not under the close")?;
                ensure(
                    leaf.contradicts(&receipt.outcome),
                    "the close allows the receipt",
                )?;
                Fraud::BrokenReceipt {
                    seq: receipt.seq().get(),
                }
            }
        };
        Ok(Conviction {
            key,
            epoch: end.epoch,
            fraud,
        })
    }

    /// A key that the genesis or the governor made the operator's.
    fn accused(&self, service: ServiceId) -> Result<PublicKey, NotEvidence> {
        self.header.check_id(service)?;
        let Some(handover) = &self.handover else {
            return Ok(self.header.operator);
        };
        handover.verify(service, self.header.governor)?;
        match handover.change() {
            Change::OperatorKey(key) => Ok(*key),
            Change::Upgrade(_) => Err(NotEvidence("the amendment names no operator's key".into())),
        }
    }

    /// The evidence as a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads evidence, without checking it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, NotEvidence> {
        Ok(decode(bytes, "evidence")?)
    }
}

impl Wire for Evidence {
    fn write(&self, out: Writer) -> Writer {
        let out = out
            .label(Label::Evidence)
            .put(&self.header)
            .put(&self.handover)
            .put(&self.close);
        match &self.against {
            Against::Close(other) => out.u8(FORK).put(other),
            Against::Receipt(receipt, leaf, path) => {
                out.u8(BROKEN_RECEIPT).put(receipt).put(leaf).list(path)
            }
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.label(Label::Evidence)?;
        let (header, handover, close) = (input.get()?, input.get()?, input.get()?);
        let against = match input.get()? {
            FORK => Against::Close(input.get()?),
            BROKEN_RECEIPT => Against::Receipt(input.get()?, input.get()?, input.list(MAX_DEPTH)?),
            other => return Err(input.malformed(format_args!("is of the unknown kind {other}"))),
        };
        Ok(Self {
            header,
            handover,
            close,
            against,
        })
    }
}
