//! Every domain label. Each hashed or signed message starts with one.

use super::wire::{Reader, Writer};
use crate::rule::Violation;

/// What a hashed or signed message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is its name")]
pub enum Label {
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
    BoundGenesis,
    Registry,
    Entry,
    EntryName,
    Update,
    Approval,
    Promise,
    EntryLeaf,
    EntryNode,
    Commit,
    RegistryCache,
    RegistryEvidence,
    Dictionary,
    DictionaryProgram,
    Slot,
    Transaction,
    TransactionId,
    BlockBody,
    BlockDelta,
    FreePositions,
    BlockHeader,
    BlockDigest,
    BlockReceipt,
    ValidatorState,
    DictionaryEvidence,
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
            Self::BoundGenesis => "bound-genesis",
            Self::Registry => "registry",
            Self::Entry => "entry",
            Self::EntryName => "entry-name",
            Self::Update => "update",
            Self::Approval => "approval",
            Self::Promise => "promise",
            Self::EntryLeaf => "entry-leaf",
            Self::EntryNode => "entry-node",
            Self::Commit => "commit",
            Self::RegistryCache => "registry-cache",
            Self::RegistryEvidence => "registry-evidence",
            Self::Dictionary => "dictionary",
            Self::DictionaryProgram => "dictionary-program",
            Self::Slot => "slot",
            Self::Transaction => "transaction",
            Self::TransactionId => "transaction-id",
            Self::BlockBody => "block-body",
            Self::BlockDelta => "block-delta",
            Self::FreePositions => "free-positions",
            Self::BlockHeader => "block-header",
            Self::BlockDigest => "block-digest",
            Self::BlockReceipt => "block-receipt",
            Self::ValidatorState => "validator-state",
            Self::DictionaryEvidence => "dictionary-evidence",
        }
    }

    /// Starts a message. The closing zero byte keeps any label from being a prefix of another.
    pub fn start(self) -> Writer {
        Writer::new()
            .raw(b"sumac/v1/")
            .raw(self.name().as_bytes())
            .u8(0)
    }
}

impl Writer {
    /// Starts a file, or a message inside one.
    pub fn label(self, label: Label) -> Self {
        self.raw(&label.start().finish())
    }
}

impl Reader<'_> {
    /// Reads `label` if that comes next.
    pub(crate) fn skip_label(&mut self, label: Label) -> bool {
        self.skip(&label.start().finish())
    }

    /// Reads the label that a file starts with, and so its version.
    pub fn label(&mut self, label: Label) -> Result<(), Violation> {
        if self.skip_label(label) {
            return Ok(());
        }
        Err(self.malformed(
            "is not of format version 1; it is something else, damaged, or needs a newer Sumac",
        ))
    }
}
