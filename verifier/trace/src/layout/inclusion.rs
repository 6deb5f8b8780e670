//! A request's way up to its close, and on to the root of all closes.

use super::close::SignedEpochEnd;
use super::entry::Executed;
use super::hash::{Hash, ServiceId};
use super::receipt::Outcome;
use super::wire::{Reader, Wire, Writer, decode, encode};
use crate::merkle::stored::{self, StoredTree};
use crate::merkle::{Closes, MAX_DEPTH, Requests, Step, climb};
use crate::rule::Violation;

/// The version of the layout of an inclusion proof.
const VERSION: u8 = 1;

/// A proof of what a trace holds at one `seq`. It shows nothing that the trace does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inclusion {
    pub(crate) outcome: Outcome,
    pub(crate) to_close: Vec<Step>,
    pub(crate) close: SignedEpochEnd,
    pub(crate) to_root: Vec<Step>,
}

impl Inclusion {
    /// Proves `request` into `close`, and that into the tree of the first `epochs` closes.
    /// `requests` has the leaves of its epoch, which starts just after the `seq` `after`.
    pub fn new<E>(
        service: ServiceId,
        request: &Executed,
        (after, requests): (u64, &impl StoredTree<Error = E>),
        close: SignedEpochEnd,
        (epochs, closes): (u64, &impl StoredTree<Error = E>),
    ) -> Result<Self, E> {
        let (index, size) = (request.seq.get() - after - 1, close.end.last_seq - after);
        Ok(Self {
            outcome: request.outcome(service),
            to_close: stored::path::<Requests, _>(requests, index, size)?,
            to_root: stored::path::<Closes, _>(closes, close.end.epoch - 1, epochs)?,
            close,
        })
    }

    /// Whether the request lies under the close.
    pub fn reaches_close(&self) -> bool {
        climb::<Requests>(self.outcome.merkle_leaf(), &self.to_close) == self.close.end.root
    }

    /// The root of closes that it leads to.
    pub(crate) fn root(&self, service: ServiceId) -> Hash {
        climb::<Closes>(self.close.merkle_leaf(service), &self.to_root)
    }

    /// The proof's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a proof, without checking it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "inclusion proof")
    }
}

impl Wire for Inclusion {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(VERSION).put(&self.outcome).list(&self.to_close);
        out.put(&self.close).list(&self.to_root)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        Ok(Self {
            outcome: input.get()?,
            to_close: input.list(MAX_DEPTH)?,
            close: input.get()?,
            to_root: input.list(MAX_DEPTH)?,
        })
    }
}
