//! An auditor's signed word on how far a trace is valid.

use super::amendment::Amendment;
use super::hash::{Hash, ServiceId};
use super::key::{PublicKey, Signature, SigningKey};
use super::label::Label;
use super::release::Release;
use super::wire::{Reader, Wire, Writer, decode, encode, fields};
use crate::backend::groth16::circuits::KeyOrigin;
use crate::rule::Violation;

/// The most amendments that an attestation lists. It then takes at most 2 MiB.
pub(crate) const MAX_AMENDMENTS: usize = 1 << 14;

/// A release that a verdict rests on, with what is claimed of its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ground {
    release: Hash,
    /// `None` if there is no setup.
    keys: Option<KeyOrigin>,
}
fields!(Ground: release, keys);

impl Ground {
    pub(crate) fn of(release: &Release) -> Self {
        Self {
            release: release.hash(),
            keys: Some(release.key_origin()).filter(|keys| *keys != KeyOrigin::NoSetup),
        }
    }
}

/// An amendment, by its place and its hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Amended {
    last_seq: u64,
    hash: Hash,
}
fields!(Amended: last_seq, hash);

impl Amended {
    pub(crate) fn of(amendment: &Amendment, service: ServiceId) -> Self {
        Self {
            last_seq: amendment.last_seq(),
            hash: amendment.hash(service),
        }
    }
}

/// What an auditor signs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Statement {
    pub(crate) service: ServiceId,
    pub(crate) auditor: PublicKey,
    pub(crate) time: u64,
    pub(crate) epochs: u64,
    pub(crate) audited: u64,
    /// The latest time that an audited request has, or 0.
    pub(crate) as_of: u64,
    /// The root of the tree of all closes.
    pub(crate) closes: Hash,
    pub(crate) grounds: Vec<Ground>,
    pub(crate) amendments: Vec<Amended>,
}

impl Statement {
    pub(crate) fn sign(self, auditor: &SigningKey) -> Attestation {
        Attestation {
            signature: auditor.sign(&encode(&self)),
            statement: self,
        }
    }
}

impl Wire for Statement {
    fn write(&self, out: Writer) -> Writer {
        let out = out.label(Label::Attestation).put(&self.service);
        let out = out.put(&self.auditor).put(&self.time).put(&self.epochs);
        let out = out.put(&self.audited).put(&self.as_of).put(&self.closes);
        out.list(&self.grounds).list(&self.amendments)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.label(Label::Attestation)?;
        Ok(Self {
            service: input.get()?,
            auditor: input.get()?,
            time: input.get()?,
            epochs: input.get()?,
            audited: input.get()?,
            as_of: input.get()?,
            closes: input.get()?,
            grounds: input.list(MAX_AMENDMENTS + 1)?,
            amendments: input.list(MAX_AMENDMENTS)?,
        })
    }
}

/// An auditor's signature on a verdict. Whoever trusts that auditor can check a request with it, and
/// needs no trace. [`Verifier::attest`](crate::Verifier::attest) makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attestation {
    pub(crate) statement: Statement,
    signature: Signature,
}
fields!(Attestation: statement, signature);

impl Attestation {
    /// How the bytes of every attestation of `service` by `auditor` start.
    #[doc(hidden)]
    pub fn start(service: ServiceId, auditor: PublicKey) -> Vec<u8> {
        let out = Label::Attestation.start();
        out.put(&service).put(&auditor).finish()
    }

    /// When it was signed, by the auditor's clock, in seconds since 1970.
    pub fn time(&self) -> u64 {
        self.statement.time
    }

    /// The attestation's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads an attestation, without checking it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "attestation")
    }

    pub(crate) fn is_signed_by(&self, auditor: PublicKey) -> bool {
        let statement = &self.statement;
        statement.auditor == auditor && auditor.signed(&encode(statement), &self.signature)
    }
}
