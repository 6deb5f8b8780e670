//! Merkle trees in the shape of RFC 6962, built in logarithmic memory: one of each epoch's requests,
//! and one of all closes.

pub(crate) mod stored;

use std::marker::PhantomData;

use crate::layout::hash::Hash;
use crate::layout::label::Label;
use crate::layout::wire::{Reader, Wire, Writer, fields};
use crate::rule::Violation;

/// No tree is deeper, since leaves are counted in 64 bits.
pub const MAX_DEPTH: usize = 64;

/// How a tree hashes.
pub trait Hashing: Default {
    /// The hash of two children.
    fn node(left: &Hash, right: &Hash) -> Hash;

    /// The root of a tree with no leaves.
    fn empty() -> Hash;
}

/// The tree of an epoch's requests, under Sumac's labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requests;

impl Hashing for Requests {
    fn node(left: &Hash, right: &Hash) -> Hash {
        Label::MerkleNode.start().put(left).put(right).hash()
    }

    fn empty() -> Hash {
        Label::EmptyTree.start().hash()
    }
}

/// The tree of closes and a registry's log, with the hashes of RFC 6962 itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Closes;

impl Closes {
    /// The hash of a leaf.
    pub fn leaf(bytes: &[u8]) -> Hash {
        Writer::new().u8(0).raw(bytes).hash()
    }
}

impl Hashing for Closes {
    fn node(left: &Hash, right: &Hash) -> Hash {
        Writer::new().u8(1).put(left).put(right).hash()
    }

    fn empty() -> Hash {
        Writer::new().hash()
    }
}

/// One step from a leaf towards the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    sibling_is_left: bool,
    sibling: Hash,
}
fields!(Step: sibling_is_left, sibling);

/// The root that `path` leads to from `leaf`.
pub fn climb<H: Hashing>(leaf: Hash, path: &[Step]) -> Hash {
    path.iter()
        .fold(leaf, |hash, step| match step.sibling_is_left {
            true => H::node(&step.sibling, &hash),
            false => H::node(&hash, &step.sibling),
        })
}

/// An append-only tree that keeps the root of each complete subtree, largest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree<H = Requests> {
    leaves: u64,
    peaks: Vec<Hash>,
    /// The peak above a chosen leaf, and that leaf's path to it.
    watched: Option<(usize, Vec<Step>)>,
    hashing: PhantomData<H>,
}

impl<H: Hashing> Tree<H> {
    /// Has the tree keep the path of the next leaf.
    pub(crate) fn watch_next(&mut self) {
        self.watched = Some((self.peaks.len(), Vec::new()));
    }

    /// Adds a leaf, and returns the root of the largest complete subtree that ends with it.
    pub fn push(&mut self, leaf: Hash) -> Hash {
        self.push_subtree(leaf, 0)
    }

    /// The same for a complete subtree of `2^height` leaves, which must divide the count so far.
    pub fn push_subtree(&mut self, root: Hash, height: u32) -> Hash {
        self.peaks.push(root);
        for _ in 0..(self.leaves >> height).trailing_ones() {
            self.join_last_peaks();
        }
        self.leaves += 1 << height;
        self.peaks[self.peaks.len() - 1]
    }

    /// How many leaves it has.
    pub fn leaves(&self) -> u64 {
        self.leaves
    }

    /// Its root.
    pub fn root(&self) -> Hash {
        let peaks = self.peaks.iter().rev().copied();
        let root = peaks.reduce(|right, left| H::node(&left, &right));
        root.unwrap_or_else(H::empty)
    }

    fn join_last_peaks(&mut self) {
        let [.., left, right] = self.peaks[..] else {
            return;
        };
        let joined = self.peaks.len() - 2;
        if let Some((peak, path)) = self.watched.as_mut().filter(|(peak, _)| *peak >= joined) {
            let sibling_is_left = *peak > joined;
            path.push(Step {
                sibling_is_left,
                sibling: if sibling_is_left { left } else { right },
            });
            *peak = joined;
        }
        self.peaks.truncate(joined);
        self.peaks.push(H::node(&left, &right));
    }

    /// The root, and the watched leaf's path to it.
    pub(crate) fn finish(mut self) -> (Hash, Option<Vec<Step>>) {
        while self.peaks.len() > 1 {
            self.join_last_peaks();
        }
        let root = self.peaks.pop().unwrap_or_else(H::empty);
        (root, self.watched.map(|(_, path)| path))
    }
}

impl<H: Hashing> Wire for Tree<H> {
    fn write(&self, out: Writer) -> Writer {
        self.peaks.iter().fold(out.put(&self.leaves), Writer::put)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let leaves: u64 = input.get()?;
        let peaks = (0..leaves.count_ones())
            .map(|_| input.get())
            .collect::<Result<_, _>>()?;
        Ok(Self {
            leaves,
            peaks,
            ..Self::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recursive_root(leaves: &[Hash]) -> Hash {
        if let [leaf] = leaves {
            return *leaf;
        }
        let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
        Requests::node(&recursive_root(left), &recursive_root(right))
    }

    /// The leaves and the root are those of Certificate Transparency's reference tests.
    #[test]
    fn the_tree_of_closes_is_that_of_rfc_6962() {
        let mut tree = Tree::<Closes>::default();
        let leaves = ",00,10,2021,3031,40414243,5051525354555657,606162636465666768696a6b6c6d6e6f";
        for leaf in leaves.split(',') {
            tree.push(Closes::leaf(&hex::decode(leaf).unwrap()));
        }
        assert_eq!(
            tree.finish().0.to_string(),
            "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328"
        );
    }

    #[test]
    fn every_leaf_of_every_small_tree_climbs_to_the_recursive_root() {
        let all: Vec<_> = (0..19).map(|byte| Hash::from_bytes([byte; 32])).collect();
        for leaves in (1..=all.len()).map(|count| &all[..count]) {
            for watched in leaves {
                let mut tree = Tree::<Requests>::default();
                for leaf in leaves {
                    if leaf == watched {
                        tree.watch_next();
                    }
                    tree.push(*leaf);
                }
                let (root, path) = tree.finish();
                assert_eq!(root, recursive_root(leaves));
                assert_eq!(climb::<Requests>(*watched, &path.unwrap()), root);
            }
        }
    }
}
