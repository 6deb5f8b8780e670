//! The entry that ends an epoch's audit.

use super::hash::{Hash, ServiceId};
use super::key::{PublicKey, Signature, SigningKey};
use super::label::Label;
use super::wire::{Reader, Wire, Writer, decode, encode, fields};
use crate::merkle::Closes;
use crate::rule::Violation;

/// What the operator states about an epoch. It makes one such statement for each, ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EpochEnd {
    /// The epoch, from 1.
    pub epoch: u64,
    /// The last `seq` before the epoch's cut.
    pub last_seq: u64,
    /// The head of the chain just before the close.
    pub head: Hash,
    /// The Merkle root of the epoch's requests.
    pub root: Hash,
}
fields!(EpochEnd: epoch, last_seq, head, root);

impl EpochEnd {
    fn message(&self, service: ServiceId) -> Vec<u8> {
        Label::Close.start().put(&service).put(self).finish()
    }

    pub(crate) fn sign(self, operator: &SigningKey, service: ServiceId) -> SignedEpochEnd {
        SignedEpochEnd {
            signature: operator.sign(&self.message(service)),
            end: self,
        }
    }
}

/// The signed part of a close.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignedEpochEnd {
    /// The statement.
    pub end: EpochEnd,
    signature: Signature,
}
fields!(SignedEpochEnd: end, signature);

impl SignedEpochEnd {
    /// Its leaf in the tree of closes.
    pub fn merkle_leaf(&self, service: ServiceId) -> Hash {
        Closes::leaf(&Label::Close.start().put(&service).put(self).finish())
    }

    /// The value that a registry holds for it.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads such a value.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "close")
    }

    /// Whether `operator` signed it, for `service`.
    pub fn is_signed_by(&self, operator: PublicKey, service: ServiceId) -> bool {
        operator.signed(&self.end.message(service), &self.signature)
    }
}

/// The sum of an epoch's blindings, big-endian. Its range is the backend's to check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NetBlinding(pub [u8; 32]);

impl Wire for NetBlinding {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.0)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.get().map(Self)
    }
}

/// Ends the audit of an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Close {
    /// What the operator signs.
    pub signed: SignedEpochEnd,
    /// The net blinding `R`. It needs no signature, since only one value solves the equation.
    pub blinding: NetBlinding,
}
fields!(Close: signed, blinding);
