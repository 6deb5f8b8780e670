//! Every domain label. Each hashed or signed message starts with one.

use super::wire::Writer;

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
