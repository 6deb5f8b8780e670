//! The governor's entries.

use super::hash::{Hash, ServiceId};
use super::key::{PublicKey, Signature};
use super::proposal::{OPERATOR_KEY, Proposal, Subject, UPGRADE};
use super::release::Release;
use super::wire::{Reader, Wire, Writer, decode, encode};
use crate::rule::{Rule, Violation};

/// The version of the layout of an amendment.
const VERSION: u8 = 1;

/// What the governor changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Later receipts and closes are signed by this key.
    OperatorKey(PublicKey),
    /// Later requests run this release of the program.
    Upgrade(Release),
}

impl Change {
    pub(crate) fn subject(&self) -> Subject {
        match self {
            Self::OperatorKey(key) => Subject::OperatorKey(*key),
            Self::Upgrade(release) => Subject::Upgrade(release.hash()),
        }
    }
}

/// A change that the governor signed for one place in one trace. It can be checked without the
/// trace: see [`Charter::amend`](crate::Charter::amend).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amendment {
    number: u32,
    last_seq: u64,
    pub(crate) head: Hash,
    change: Change,
    signature: Signature,
}

impl Amendment {
    /// The amendment that a signed `proposal` of `change` becomes. Nothing is checked here.
    #[doc(hidden)]
    pub fn new(proposal: &Proposal, change: Change, signature: Signature) -> Self {
        Self {
            number: proposal.number,
            last_seq: proposal.last_seq,
            head: proposal.head,
            change,
            signature,
        }
    }

    /// Its place among the service's amendments, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The last `seq` before the change counts, or 0.
    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    /// The change.
    pub fn change(&self) -> &Change {
        &self.change
    }

    /// The amendment's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads an amendment, without checking its signature.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "amendment")
    }

    pub(crate) fn verify(&self, service: ServiceId, governor: PublicKey) -> Result<(), Violation> {
        Rule::GovernorSignature.require(
            self.proposal(service).is_signed(governor, &self.signature),
            || {
                format!(
                    "amendment {} is not signed by this service's governor",
                    self.number
                )
            },
        )
    }

    /// The hash of all that the governor signed.
    pub(crate) fn hash(&self, service: ServiceId) -> Hash {
        Writer::new().put(&self.proposal(service)).hash()
    }

    fn proposal(&self, service: ServiceId) -> Proposal {
        Proposal {
            service,
            number: self.number,
            last_seq: self.last_seq,
            head: self.head,
            subject: self.change.subject(),
        }
    }
}

impl Wire for Amendment {
    fn write(&self, out: Writer) -> Writer {
        let out = out
            .u8(VERSION)
            .put(&self.number)
            .put(&self.last_seq)
            .put(&self.head);
        match &self.change {
            Change::OperatorKey(key) => out.u8(OPERATOR_KEY).put(key),
            Change::Upgrade(release) => out.u8(UPGRADE).put(release),
        }
        .put(&self.signature)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        let (number, last_seq, head) = (input.get()?, input.get()?, input.get()?);
        let change = match input.get()? {
            OPERATOR_KEY => Change::OperatorKey(input.get()?),
            UPGRADE => Change::Upgrade(input.get()?),
            other => return Err(input.malformed(format_args!("is of the unknown kind {other}"))),
        };
        Ok(Self {
            number,
            last_seq,
            head,
            change,
            signature: input.get()?,
        })
    }
}
