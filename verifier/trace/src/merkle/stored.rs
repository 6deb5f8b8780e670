//! Paths in a tree that lies in storage, with one hash for each leaf.
//!
//! What is kept with a leaf is its *peak*: the root of the largest complete subtree that ends with
//! it. Every left child is a peak, in a tree of any size, so the same list serves all earlier sizes.

use std::ops::Range;

use super::{Hashing, Step, Tree};
use crate::layout::hash::Hash;

/// A list of leaves, counted from 0, whose peaks were kept.
pub trait StoredTree {
    /// Why one cannot be read.
    type Error;

    /// The hash of a leaf.
    fn leaf(&self, index: u64) -> Result<Hash, Self::Error>;

    /// What [`Tree::push`] returned for a leaf.
    fn peak(&self, index: u64) -> Result<Hash, Self::Error>;
}

/// Where the right child of a subtree of several leaves starts.
pub fn split(leaves: &Range<u64>) -> u64 {
    leaves.start + (1 << (leaves.end - leaves.start - 1).ilog2())
}

/// The root of a subtree, of some size that the tree has had.
pub fn root<H: Hashing, S: StoredTree>(stored: &S, leaves: Range<u64>) -> Result<Hash, S::Error> {
    if leaves.end - leaves.start == 1 {
        return stored.leaf(leaves.start);
    }
    let middle = split(&leaves);
    let right = root::<H, S>(stored, middle..leaves.end)?;
    Ok(H::node(&stored.peak(middle - 1)?, &right))
}

/// The path from leaf `index` to the root of the first `size` leaves.
pub fn path<H: Hashing, S: StoredTree>(
    stored: &S,
    index: u64,
    size: u64,
) -> Result<Vec<Step>, S::Error> {
    let (mut leaves, mut path) = (0..size, Vec::new());
    while leaves.end - leaves.start > 1 {
        let middle = split(&leaves);
        let sibling_is_left = index >= middle;
        let sibling = if sibling_is_left {
            leaves.start = middle;
            stored.peak(middle - 1)?
        } else {
            root::<H, S>(stored, middle..std::mem::replace(&mut leaves.end, middle))?
        };
        path.push(Step {
            sibling_is_left,
            sibling,
        });
    }
    path.reverse();
    Ok(path)
}

impl<H: Hashing> Tree<H> {
    /// The tree of the first `leaves` that are stored, to push more.
    pub fn resume<S: StoredTree>(stored: &S, leaves: u64) -> Result<Self, S::Error> {
        let bits = (0..u64::BITS).rev().filter(|bit| leaves >> bit & 1 == 1);
        let peaks = bits.map(|bit| stored.peak((leaves >> bit << bit) - 1));
        Ok(Self {
            leaves,
            peaks: peaks.collect::<Result<_, _>>()?,
            ..Self::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::merkle::{Closes, climb};

    impl StoredTree for Vec<(Hash, Hash)> {
        type Error = ();

        fn leaf(&self, index: u64) -> Result<Hash, ()> {
            Ok(self[index as usize].0)
        }

        fn peak(&self, index: u64) -> Result<Hash, ()> {
            Ok(self[index as usize].1)
        }
    }

    #[test]
    fn every_leaf_climbs_to_the_root_of_every_earlier_size() {
        let mut tree = Tree::<Closes>::default();
        let leaves = (0..37).map(|byte| Hash::from_bytes([byte; 32]));
        let stored: Vec<_> = leaves.map(|leaf| (leaf, tree.push(leaf))).collect();
        let mut earlier = Tree::<Closes>::default();
        for (size, (last, _)) in (1..).zip(&stored) {
            earlier.push(*last);
            assert_eq!(Tree::resume(&stored, size), Ok(earlier.clone()));
            for (index, (leaf, _)) in (0..size).zip(&stored) {
                let path = path::<Closes, _>(&stored, index, size).unwrap();
                assert_eq!(climb::<Closes>(*leaf, &path), earlier.clone().finish().0);
            }
        }
    }
}
