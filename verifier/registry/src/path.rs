//! Paths in the trie of entries, and the differences between them that travel.

use std::sync::LazyLock;

use sha2::{Digest, Sha256};
use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, fields};
use sumac_trace::internal::{EntryId, UpdateId};
use sumac_trace::{Hash, Violation};

/// The hash of a subtree with no entry.
pub(crate) const EMPTY: Hash = Hash::from_bytes([0; 32]);
/// The bits of an entry's id.
const MAX_DEPTH: u16 = 256;

// With one label for both, a node could pose as another entry's leaf, and so fake absence.
static LEAF: LazyLock<Sha256> = LazyLock::new(|| started(Label::EntryLeaf));
static NODE: LazyLock<Sha256> = LazyLock::new(|| started(Label::EntryNode));

fn started(label: Label) -> Sha256 {
    Sha256::new_with_prefix(label.start().finish())
}

fn hash(start: &Sha256, first: [u8; 32], second: [u8; 32]) -> Hash {
    let hasher = start.clone().chain_update([first, second].as_flattened());
    Hash::from_bytes(hasher.finalize().into())
}

pub(crate) fn node_hash(left: Hash, right: Hash) -> Hash {
    hash(&NODE, left.to_bytes(), right.to_bytes())
}

/// Where an entry lies below a node at `depth`: 0 on the left, and 1 on the right.
pub fn side(entry: EntryId, depth: usize) -> usize {
    usize::from(entry.to_bytes()[depth / 8] >> (7 - depth % 8) & 1)
}

/// An entry that is alone in its subtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// The entry.
    pub entry: EntryId,
    /// Its last update.
    pub update: UpdateId,
}
fields!(Leaf: entry, update);

impl Leaf {
    pub(crate) fn hash(&self) -> Hash {
        hash(&LEAF, self.entry.to_bytes(), self.update.to_bytes())
    }
}

/// The way down from a root along an entry's id. The default is that of an empty trie.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    /// From the top. There are at most 256.
    pub siblings: Vec<Hash>,
    /// Emptiness, or another entry's leaf, shows that the entry is absent.
    pub end: Option<Leaf>,
}

impl Path {
    /// The root that it leads to, as the path of `entry`.
    pub(crate) fn root(&self, entry: EntryId) -> Hash {
        let end = self.end.as_ref().map_or(EMPTY, Leaf::hash);
        let upwards = self.siblings.iter().enumerate().rev();
        upwards.fold(end, |below, (depth, sibling)| match side(entry, depth) {
            0 => node_hash(below, *sibling),
            _ => node_hash(*sibling, below),
        })
    }

    /// The last update of `entry`, unless that is absent.
    pub fn head(&self, entry: EntryId) -> Option<UpdateId> {
        let own = self.end.filter(|leaf| leaf.entry == entry);
        own.map(|leaf| leaf.update)
    }

    /// What turns `earlier` into this.
    pub fn since(&self, earlier: &Self) -> Diff {
        let changed = self.siblings.iter().enumerate().map(|(depth, sibling)| {
            (sibling != earlier.siblings.get(depth).unwrap_or(&EMPTY)).then_some(*sibling)
        });
        Diff {
            siblings: changed.collect(),
            end: (self.end != earlier.end).then_some(self.end),
        }
    }

    pub(crate) fn with(&self, diff: &Diff) -> Self {
        let siblings = diff.siblings.iter().enumerate().map(|(depth, changed)| {
            (changed.or_else(|| self.siblings.get(depth).copied())).unwrap_or(EMPTY)
        });
        Self {
            siblings: siblings.collect(),
            end: diff.end.unwrap_or(self.end),
        }
    }
}

impl Wire for Path {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.since(&Self::default()))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let diff = input.get()?;
        let path = Self::default().with(&diff);
        match path.since(&Self::default()) == diff {
            true => Ok(path),
            false => Err(input.malformed("spells out an empty subtree")),
        }
    }
}

/// How a path differs from an earlier one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diff {
    /// One for each level of the new path: the sibling, if it has changed.
    siblings: Vec<Option<Hash>>,
    /// The end, if it has changed.
    pub end: Option<Option<Leaf>>,
}

impl Wire for Diff {
    fn write(&self, out: Writer) -> Writer {
        let out = out.put(&(self.siblings.len() as u16));
        let out = self.siblings.chunks(8).fold(out, |out, eight| {
            let bits = eight.iter().rev().map(Option::is_some);
            out.u8(bits.fold(0, |byte, bit| byte << 1 | u8::from(bit)))
        });
        let out = self.siblings.iter().flatten().fold(out, Writer::put);
        out.put(&self.end)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let depth: u16 = input.get()?;
        let bitmap = input.raw(depth.min(MAX_DEPTH).div_ceil(8).into())?;
        let is_set = |bit: usize| bitmap[bit / 8] >> (bit % 8) & 1 == 1;
        if depth > MAX_DEPTH || (depth.into()..8 * bitmap.len()).any(is_set) {
            return Err(input.malformed("has a path that is too deep"));
        }
        let siblings = (0..depth.into()).map(|bit| is_set(bit).then(|| input.get()).transpose());
        Ok(Self {
            siblings: siblings.collect::<Result<_, _>>()?,
            end: input.get()?,
        })
    }
}
