//! The Merkle trees of a header: of the commitments, and of the receipts. They hash as RFC 6962 does.

use std::convert::Infallible;

use sumac_trace::internal::wire::{Reader, Wire, Writer};
use sumac_trace::internal::{Closes, MAX_DEPTH, PathStep, StoredTree, climb, stored_path};
use sumac_trace::{Hash, Violation};

/// A whole tree, which gives the path of any leaf.
#[derive(Debug)]
pub struct Tree {
    /// Each leaf with its peak.
    nodes: Vec<(Hash, Hash)>,
    root: Hash,
}

impl Tree {
    pub(crate) fn new(leaves: impl Iterator<Item = Hash>) -> Self {
        let mut tree = sumac_trace::internal::Tree::<Closes>::default();
        Self {
            nodes: leaves.map(|leaf| (leaf, tree.push(leaf))).collect(),
            root: tree.root(),
        }
    }

    pub(crate) fn root(&self) -> Hash {
        self.root
    }

    pub(crate) fn path(&self, index: usize) -> Path {
        let Ok(steps) = stored_path::<Closes, _>(self, index as u64, self.nodes.len() as u64);
        Path(steps)
    }
}

impl StoredTree for Tree {
    type Error = Infallible;

    fn leaf(&self, index: u64) -> Result<Hash, Infallible> {
        Ok(self.nodes[index as usize].0)
    }

    fn peak(&self, index: u64) -> Result<Hash, Infallible> {
        Ok(self.nodes[index as usize].1)
    }
}

/// The way from a leaf to its root. It does not show where the leaf lies, so each leaf says that itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Path(Vec<PathStep>);

impl Path {
    pub(crate) fn root(&self, leaf: Hash) -> Hash {
        climb::<Closes>(leaf, &self.0)
    }
}

impl Wire for Path {
    fn write(&self, out: Writer) -> Writer {
        out.list(&self.0)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.list(MAX_DEPTH).map(Self)
    }
}
