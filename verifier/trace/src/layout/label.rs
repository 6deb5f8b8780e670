//! Every domain label. Each hashed or signed message starts with one.

use super::wire::{Reader, Writer};
use crate::rule::Violation;

/// What a hashed or signed message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Label {
    Genesis,
    GenesisBody,
    Release,
    Request,
    RequestId,
    Receipt,
    Chain,
    MerkleLeaf,
    MerkleNode,
    EmptyTree,
    Close,
    Amendment,
    ChainState,
    Checkpoint,
    Evidence,
    Disclosure,
    Attestation,
    Query,
    QueryAnswer,
    History,
    HistoryAnswer,
}

impl Label {
    const fn name(self) -> &'static str {
        match self {
            Self::Genesis => "genesis",
            Self::GenesisBody => "genesis-body",
            Self::Release => "release",
            Self::Request => "request",
            Self::RequestId => "request-id",
            Self::Receipt => "receipt",
            Self::Chain => "chain",
            Self::MerkleLeaf => "leaf",
            Self::MerkleNode => "node",
            Self::EmptyTree => "empty-tree",
            Self::Close => "close",
            Self::Amendment => "amendment",
            Self::ChainState => "chain-state",
            Self::Checkpoint => "checkpoint",
            Self::Evidence => "evidence",
            Self::Disclosure => "disclosure",
            Self::Attestation => "attestation",
            Self::Query => "query",
            Self::QueryAnswer => "query-answer",
            Self::History => "history",
            Self::HistoryAnswer => "history-answer",
        }
    }

    /// Starts a message. The closing zero byte keeps any label from being a prefix of another.
    pub(crate) fn start(self) -> Writer {
        Writer::new()
            .raw(b"sumac/v1/")
            .raw(self.name().as_bytes())
            .u8(0)
    }
}

impl Writer {
    pub(crate) fn label(self, label: Label) -> Self {
        self.raw(&label.start().finish())
    }
}

impl Reader<'_> {
    /// Reads the label that a file starts with, and so its version.
    pub(crate) fn label(&mut self, label: Label) -> Result<(), Violation> {
        let label = label.start().finish();
        if self.raw(label.len()).is_ok_and(|found| found == label) {
            return Ok(());
        }
        Err(self.malformed(
            "is not of format version 1; it is something else, damaged, or needs a newer Sumac",
        ))
    }
}
