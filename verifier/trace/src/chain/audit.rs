//! The verifier's half of an audit: reduce the mappers' summaries, then check the equation.

use sumac_primitives::{BlindedDigest, Commitment, MapperStatement};

use crate::layout::close::{Close, EpochEnd};
use crate::layout::entry::Cut;
use crate::layout::hash::Hash;
use crate::layout::wire::fields;
use crate::rule::{Rule, Violation};

/// An epoch between its cut and its close.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Audit {
    pub(super) cut: Cut,
    root: Hash,
    /// What the last epoch kept, plus this epoch's batches.
    expected: BlindedDigest,
    pub(super) mappers: u64,
    /// Where the last mapper ends.
    hi: Option<Commitment>,
    kept: BlindedDigest,
    dropped: BlindedDigest,
}
fields!(Audit: cut, root, expected, mappers, hi, kept, dropped);

impl Audit {
    pub(super) fn new(cut: Cut, root: Hash, expected: BlindedDigest) -> Self {
        let (kept, dropped) = Default::default();
        Self {
            cut,
            root,
            expected,
            mappers: 0,
            hi: None,
            kept,
            dropped,
        }
    }

    pub(super) fn add_batch(&mut self, digest: BlindedDigest) {
        self.expected += digest;
    }

    /// Each mapper's keys rise from `lo` to `hi`, so linked mappers hold no key twice. The first
    /// may start anywhere: records that it skips are missed by the equation.
    pub(super) fn reduce(&mut self, mapper: &MapperStatement) -> Result<(), Violation> {
        Rule::MapperLink.require(self.hi.is_none_or(|hi| hi == mapper.lo), || {
            format!(
                "mapper {} of epoch {} does not start where the one before it ends",
                self.mappers + 1,
                self.cut.epoch
            )
        })?;
        self.mappers += 1;
        self.hi = Some(mapper.hi);
        self.kept += mapper.kept;
        self.dropped += mapper.dropped;
        Ok(())
    }

    pub(super) fn end(&self, head: Hash) -> EpochEnd {
        EpochEnd {
            epoch: self.cut.epoch,
            last_seq: self.cut.last_seq,
            head,
            root: self.root,
        }
    }

    /// Checks `close`, which follows `head`, and returns the digest of the records that go on.
    pub(super) fn close(&self, close: &Close, head: Hash) -> Result<BlindedDigest, Violation> {
        let (stated, Cut { epoch, last_seq }) = (close.signed.end, self.cut);
        Rule::ClosePosition.require((stated.epoch, stated.last_seq) == (epoch, last_seq), || {
            format!(
                "the close is of epoch {} at seq {}, and the cut of epoch {epoch} at seq {last_seq}",
                stated.epoch, stated.last_seq
            )
        })?;
        Rule::CloseHead.require(stated.head == head, || {
            format!("the close of epoch {epoch} was signed over other entries than these")
        })?;
        Rule::CloseRoot.require(stated.root == self.root, || {
            format!("the close of epoch {epoch} states the wrong root for its requests")
        })?;
        let found = self.kept + self.dropped + close.blinding.times_generator();
        Rule::AuditEquation.require(self.expected == found, || {
            format!("the records audited in epoch {epoch} are not those that its requests left")
        })?;
        Ok(self.kept)
    }
}
