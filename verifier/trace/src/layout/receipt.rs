//! The operator's signed word on how a request ran.

use sumac_primitives::{Commitment, Fr, Seq};

use super::hash::{Hash, RequestId, ServiceId};
use super::key::{PublicKey, Signature, SigningKey};
use super::label::Label;
use super::wire::{Reader, Wire, Writer, decode, encode};
use crate::rule::Violation;

/// The version of the layout of a receipt.
const VERSION: u8 = 1;

/// The most field elements that one request may publish.
pub const MAX_OUTPUTS: usize = 255;

/// What a receipt promises, and a leaf of the epoch's Merkle tree records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) seq: Seq,
    pub(crate) request: RequestId,
    pub(crate) response: Commitment,
    pub(crate) outputs: Vec<Fr>,
}

impl Outcome {
    pub(crate) fn merkle_leaf(&self) -> Hash {
        Label::MerkleLeaf.start().put(self).hash()
    }

    /// Whether no one history can hold both: they share a place or a request, and yet differ.
    pub(crate) fn contradicts(&self, other: &Self) -> bool {
        (self.seq == other.seq || self.request == other.request) && self != other
    }
}

impl Wire for Outcome {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.seq)
            .put(&self.request)
            .put(&self.response)
            .list(&self.outputs)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            seq: input.get()?,
            request: input.get()?,
            response: input.get()?,
            outputs: input.list(MAX_OUTPUTS)?,
        })
    }
}

/// The operator's promise that a request ran at a `seq` with a response. It hides the request's
/// contents, so it can be shown to anyone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    service: ServiceId,
    pub(crate) outcome: Outcome,
    signature: Signature,
}

fn message(service: ServiceId, outcome: &Outcome) -> Vec<u8> {
    Label::Receipt.start().put(&service).put(outcome).finish()
}

impl Receipt {
    /// Signs a receipt. It counts only if `operator` is the key in force at `seq`.
    #[doc(hidden)]
    pub fn sign(
        operator: &SigningKey,
        service: ServiceId,
        seq: Seq,
        request: RequestId,
        response: Commitment,
        outputs: Vec<Fr>,
    ) -> Self {
        let outcome = Outcome {
            seq,
            request,
            response,
            outputs,
        };
        Self {
            signature: operator.sign(&message(service, &outcome)),
            service,
            outcome,
        }
    }

    /// The service that ran the request.
    pub fn service(&self) -> ServiceId {
        self.service
    }

    /// The request's place in the trace.
    pub fn seq(&self) -> Seq {
        self.outcome.seq
    }

    /// The request's id.
    pub fn request(&self) -> RequestId {
        self.outcome.request
    }

    /// The commitment to the response.
    pub fn response(&self) -> Commitment {
        self.outcome.response
    }

    /// What the request published, and then its time if its method reads that.
    pub fn outputs(&self) -> &[Fr] {
        &self.outcome.outputs
    }

    /// Whether `operator` signed it. [`Charter::issued`](crate::Charter::issued) also picks the key.
    pub fn is_signed_by(&self, operator: PublicKey) -> bool {
        operator.signed(&message(self.service, &self.outcome), &self.signature)
    }

    /// The receipt's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a receipt, without checking its signature.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "receipt")
    }
}

impl Wire for Receipt {
    fn write(&self, out: Writer) -> Writer {
        out.u8(VERSION)
            .put(&self.service)
            .put(&self.outcome)
            .put(&self.signature)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        Ok(Self {
            service: input.get()?,
            outcome: input.get()?,
            signature: input.get()?,
        })
    }
}
