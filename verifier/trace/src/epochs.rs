//! Which epoch of a trace is closed, and which is being audited.

use crate::layout::close::EpochEnd;
use crate::layout::entry::Cut;
use crate::layout::hash::Hash;
use crate::layout::wire::fields;
use crate::rule::{Rule, Violation};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Epochs {
    /// The epoch that is cut and not yet closed.
    pub(crate) open: Option<OpenEpoch>,
    /// The cut of the last closed epoch.
    pub(crate) closed: Cut,
}

/// An epoch between its cut and its close.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OpenEpoch {
    pub(crate) cut: Cut,
    /// The Merkle root of its requests.
    pub(crate) root: Hash,
}
fields!(OpenEpoch: cut, root);

impl Epochs {
    pub(crate) fn last_cut(&self) -> Cut {
        self.open.map_or(self.closed, |open| open.cut)
    }

    /// The open epoch, without which an entry such as `what` may not come.
    pub(crate) fn require_open(&self, what: &str) -> Result<OpenEpoch, Violation> {
        Rule::OpenCut.require_some(self.open, || format!("{what} comes while no cut is open"))
    }
}

impl OpenEpoch {
    /// What its close must state, if that follows `head`.
    pub(crate) fn end(&self, head: Hash) -> EpochEnd {
        EpochEnd {
            epoch: self.cut.epoch,
            last_seq: self.cut.last_seq,
            head,
            root: self.root,
        }
    }

    /// Checks what a close that follows `head` states.
    pub(crate) fn check_end(&self, stated: EpochEnd, head: Hash) -> Result<(), Violation> {
        let Cut { epoch, last_seq } = self.cut;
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
        })
    }
}
