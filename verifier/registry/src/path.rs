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
        let mut diff = Diff {
            depth: self.siblings.len() as u16,
            bitmap: [0; _],
            changed: Vec::with_capacity(self.siblings.len()),
            end: (self.end != earlier.end).then_some(self.end),
        };
        for (level, sibling) in self.siblings.iter().enumerate() {
            if sibling != earlier.siblings.get(level).unwrap_or(&EMPTY) {
                diff.bitmap[level / 8] |= 1 << (level % 8);
                diff.changed.push(*sibling);
            }
        }
        diff
    }

    pub(crate) fn with(&self, diff: &Diff) -> Self {
        let mut siblings = self.siblings.clone();
        siblings.resize(diff.depth.into(), EMPTY);
        for (level, sibling) in levels(&diff.bitmap).zip(&diff.changed) {
            siblings[level] = *sibling;
        }
        let end = diff.end.unwrap_or(self.end);
        Self { siblings, end }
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

/// How a path differs from an earlier one. It takes little more memory than its bytes do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diff {
    /// Of the new path.
    depth: u16,
    /// The levels whose siblings have changed, and those siblings.
    bitmap: Bitmap,
    changed: Vec<Hash>,
    /// The end, if it has changed.
    pub end: Option<Option<Leaf>>,
}

type Bitmap = [u8; MAX_DEPTH as usize / 8];

fn levels(bitmap: &[u8]) -> impl Iterator<Item = usize> {
    (0..8 * bitmap.len()).filter(|level| bitmap[level / 8] >> (level % 8) & 1 == 1)
}

impl Wire for Diff {
    fn write(&self, out: Writer) -> Writer {
        let bitmap = &self.bitmap[..self.depth.div_ceil(8).into()];
        let out = out.put(&self.depth).raw(bitmap);
        self.changed.iter().fold(out, Writer::put).put(&self.end)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let (depth, mut bitmap): (u16, Bitmap) = (input.get()?, [0; _]);
        let sent = input.raw(depth.min(MAX_DEPTH).div_ceil(8).into())?;
        if depth > MAX_DEPTH || levels(sent).any(|level| level >= depth.into()) {
            return Err(input.malformed("has a path that is too deep"));
        }
        bitmap[..sent.len()].copy_from_slice(sent);
        Ok(Self {
            depth,
            bitmap,
            changed: (levels(sent).map(|_| input.get())).collect::<Result<_, _>>()?,
            end: input.get()?,
        })
    }
}
