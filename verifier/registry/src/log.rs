//! The log of commits: an RFC 6962 tree with one record for each, and the proofs about it.

use std::convert::Infallible;
use std::iter::from_fn;
use std::ops::Range;

use sumac_trace::internal::wire::{Label, Reader, Wire, Writer};
use sumac_trace::internal::{Closes, StoredTree, Tree, subtree_root, subtree_split};
use sumac_trace::{Hash, Violation};

use crate::note::Checkpoint;

/// The right edge of a log: enough to go on from it, and to find its root.
pub(crate) type Edge = Tree<Closes>;

/// The most subtrees between two sizes of a log.
pub(crate) const MAX_REST: usize = 128;
/// Above the commits in a page, and the one before them.
const MAX_SPAN: usize = 1 << 13;

/// What the log holds for a commit whose trie has `root`.
pub fn record(commit: u64, root: Hash) -> Vec<u8> {
    Label::Commit.start().put(&commit).put(&root).finish()
}

/// Adds the next commit, and returns its peak.
pub(crate) fn append(edge: &mut Edge, root: Hash) -> Hash {
    edge.push(Closes::leaf(&record(edge.leaves(), root)))
}

/// The fewest complete subtrees that make up a range of records.
fn subtrees(Range { mut start, end }: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    from_fn(move || {
        let height = end.saturating_sub(start).checked_ilog2()?;
        let first = start;
        start += 1 << height.min(start.trailing_zeros());
        Some(first..start)
    })
}

/// The roots of consecutive commits, with all else that a checkpoint's root is made of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    /// The log before them.
    pub(crate) edge: Edge,
    pub(crate) roots: Vec<Hash>,
    /// The subtrees after them.
    pub(crate) rest: Vec<Hash>,
}

impl Span {
    pub(crate) fn root(&self, commit: u64) -> Option<Hash> {
        let place = usize::try_from(commit.checked_sub(self.edge.leaves())?).ok()?;
        self.roots.get(place).copied()
    }

    /// The log before the first `count` of its commits have passed.
    pub(crate) fn edge_after(&self, count: usize) -> Edge {
        let mut edge = self.edge.clone();
        (self.roots.iter().take(count)).for_each(|root| _ = append(&mut edge, *root));
        edge
    }

    /// The size of the log at its last commit, unless that overflows.
    pub(crate) fn end(&self) -> Option<u64> {
        self.edge.leaves().checked_add(self.roots.len() as u64)
    }

    pub(crate) fn rebuilds(&self, checkpoint: &Checkpoint) -> bool {
        let Some(end) = self.end().filter(|end| *end <= checkpoint.size) else {
            return false;
        };
        let (mut edge, later) = (self.edge_after(usize::MAX), || {
            subtrees(end..checkpoint.size)
        });
        for (range, root) in later().zip(&self.rest) {
            edge.push_subtree(*root, (range.end - range.start).ilog2());
        }
        later().count() == self.rest.len() && edge.root() == checkpoint.root
    }
}

impl Wire for Span {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.edge).list(&self.roots).list(&self.rest)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            edge: input.get()?,
            roots: input.list(MAX_SPAN)?,
            rest: input.list(MAX_REST)?,
        })
    }
}

/// A whole log, from which a server proves. Its methods take no size beyond its own.
#[derive(Debug, Default)]
pub struct Log {
    /// Each commit's root, and its peak.
    commits: Vec<(Hash, Hash)>,
    edge: Edge,
}

impl StoredTree for Log {
    type Error = Infallible;

    fn leaf(&self, index: u64) -> Result<Hash, Infallible> {
        Ok(Closes::leaf(&record(index, self.commit(index))))
    }

    fn peak(&self, index: u64) -> Result<Hash, Infallible> {
        Ok(self.commits[index as usize].1)
    }
}

impl Log {
    /// Adds the next commit.
    pub fn append(&mut self, root: Hash) {
        self.commits.push((root, append(&mut self.edge, root)));
    }

    /// How many commits it has.
    pub fn size(&self) -> u64 {
        self.edge.leaves()
    }

    /// The root of a commit's trie.
    pub fn commit(&self, commit: u64) -> Hash {
        self.commits[commit as usize].0
    }

    /// The root of one of its subtrees, or of its first records.
    pub fn root(&self, records: Range<u64>) -> Hash {
        let Ok(root) = subtree_root::<Closes, _>(self, records);
        root
    }

    /// Its right edge when it had `size`.
    pub fn edge(&self, size: u64) -> Tree<Closes> {
        let Ok(edge) = Edge::resume(self, size);
        edge
    }

    /// What takes an edge from one size to another.
    pub fn rest(&self, sizes: Range<u64>) -> Vec<Hash> {
        subtrees(sizes).map(|range| self.root(range)).collect()
    }

    /// RFC 6962's proof that the log of size `old` is the start of that of size `new`.
    pub fn consistency(&self, old: u64, new: u64) -> Vec<Hash> {
        let (mut records, mut proof) = (0..new, Vec::new());
        while old > 0 && old < records.end {
            let middle = subtree_split(&records);
            let (left, right) = (records.start..middle, middle..records.end);
            let (next, other) = if old <= middle {
                (left, right)
            } else {
                (right, left)
            };
            proof.push(self.root(other));
            records = next;
        }
        // Whoever checks it knows the old root, and no other subtree.
        proof.extend((records.start > 0).then(|| self.root(records)));
        proof.reverse();
        proof
    }
}
