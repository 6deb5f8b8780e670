//! Where a verifier stopped.

use crate::chain::Chain;
use crate::layout::close::SignedEpochEnd;
use crate::layout::hash::{Hash, ServiceId};
use crate::layout::label::Label;
use crate::layout::wire::{Reader, Writer, fields};
use crate::rule::Violation;

/// The head of a trace that was verified, and its last close. Whoever can change a checkpoint can
/// make a verifier skip proofs, so keep it as safe as the pinned service id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    service: ServiceId,
    pub(super) entries: u64,
    head: Hash,
    pub(super) close: Option<SignedEpochEnd>,
}
fields!(Checkpoint: service, entries, head, close);

impl Checkpoint {
    pub(super) fn of(chain: &Chain, close: Option<SignedEpochEnd>) -> Self {
        Self {
            service: chain.service(),
            entries: chain.end().entry,
            head: chain.head(),
            close,
        }
    }

    /// The service whose trace was verified.
    pub fn service(&self) -> ServiceId {
        self.service
    }

    pub(super) fn epochs(&self) -> u64 {
        self.close.map_or(0, |close| close.end.epoch)
    }

    pub(super) fn is_at(&self, chain: &Chain) -> bool {
        self.head == chain.head()
    }

    /// The checkpoint as a small file, with a checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.contents().put(&self.contents().hash()).finish()
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        let mut input = Reader::new(bytes, "checkpoint");
        input.label(Label::Checkpoint)?;
        let checkpoint: Self = input.get()?;
        if input.get::<Hash>()? != checkpoint.contents().hash() {
            return Err(input.malformed("is damaged"));
        }
        input.finish().map(|()| checkpoint)
    }

    fn contents(&self) -> Writer {
        Label::Checkpoint.start().put(self)
    }
}
