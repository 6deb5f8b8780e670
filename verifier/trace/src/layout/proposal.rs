//! What the governor signs. It is small, so it can be carried to another machine.

use super::hash::{Hash, ServiceId};
use super::key::{PublicKey, Signature, SigningKey};
use super::label::Label;
use super::wire::{Reader, Wire, Writer, decode, encode};
use crate::rule::Violation;

pub(super) const OPERATOR_KEY: u8 = 1;
pub(super) const UPGRADE: u8 = 2;

/// What an amendment changes, with a release named by its hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The operator's new key.
    OperatorKey(PublicKey),
    /// The new release.
    Upgrade(Hash),
}

/// A change, for one place in one service's trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proposal {
    /// The service.
    pub service: ServiceId,
    /// The amendment's place among the service's, from 1.
    pub number: u32,
    /// The last `seq` before the change counts, or 0.
    pub last_seq: u64,
    /// The head of the trace before it.
    pub head: Hash,
    /// The change.
    pub subject: Subject,
}

impl Proposal {
    /// The governor's signature.
    pub fn sign(&self, governor: &SigningKey) -> Signature {
        governor.sign(&self.to_bytes())
    }

    /// Whether `signature` is the governor's.
    pub fn is_signed(&self, governor: PublicKey, signature: &Signature) -> bool {
        governor.signed(&self.to_bytes(), signature)
    }

    /// The very bytes that are signed.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads those bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "proposal")
    }
}

impl Wire for Proposal {
    fn write(&self, out: Writer) -> Writer {
        let out = out.label(Label::Amendment).put(&self.service);
        let out = out.put(&self.number).put(&self.last_seq).put(&self.head);
        match &self.subject {
            Subject::OperatorKey(key) => out.u8(OPERATOR_KEY).put(key),
            Subject::Upgrade(release) => out.u8(UPGRADE).put(release),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.label(Label::Amendment)?;
        Ok(Self {
            service: input.get()?,
            number: input.get()?,
            last_seq: input.get()?,
            head: input.get()?,
            subject: match input.get()? {
                OPERATOR_KEY => Subject::OperatorKey(input.get()?),
                UPGRADE => Subject::Upgrade(input.get()?),
                other => {
                    return Err(input.malformed(format_args!("is of the unknown kind {other}")));
                }
            },
        })
    }
}
