//! A plain SHA-256 Merkle tree, to hold the vector commitments against.

use sha2::{Digest, Sha256};
use sumac_dictionary::Setup;

pub(super) type Node = [u8; 32];
/// The siblings, from the leaf up.
pub(super) type Path = [Node; DEPTH];

const DEPTH: usize = Setup::WIDTH.ilog2() as usize;

/// The root is at 1, and the children of `i` are at `2i` and `2i + 1`.
pub(super) struct Tree(Vec<Node>);

impl Tree {
    /// The tree of a bucket's worth of leaves, which are hashes already, as a bucket's scalars are.
    pub(super) fn new(leaves: &[Node]) -> Self {
        let mut nodes = [&[Node::default(); Setup::WIDTH], leaves].concat();
        for at in (1..Setup::WIDTH).rev() {
            nodes[at] = parent(&nodes[2 * at], &nodes[2 * at + 1]);
        }
        Self(nodes)
    }

    pub(super) fn root(&self) -> Node {
        self.0[1]
    }

    pub(super) fn path(&self, index: usize) -> Path {
        std::array::from_fn(|level| self.0[((Setup::WIDTH + index) >> level) ^ 1])
    }
}

fn parent(left: &Node, right: &Node) -> Node {
    let hasher = Sha256::new().chain_update(left).chain_update(right);
    hasher.finalize().into()
}

/// The node that `siblings` lead to from `leaf` at `index`. A whole path leads to the root.
pub(super) fn climb(leaf: Node, index: usize, siblings: &[Node]) -> Node {
    let levels = siblings.iter().enumerate();
    levels.fold(leaf, |node, (level, sibling)| match (index >> level) & 1 {
        0 => parent(&node, sibling),
        _ => parent(sibling, &node),
    })
}

/// Makes `path`, which is for `index`, that of the tree with `leaf` at another index, `changed`.
pub(super) fn refresh(path: &mut Path, index: usize, changed: usize, leaf: Node, its_path: &Path) {
    let level = (index ^ changed).ilog2() as usize;
    path[level] = climb(leaf, changed, &its_path[..level]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refreshed_path_is_that_of_the_changed_tree() {
        let mut leaves =
            Vec::from_iter((0..Setup::WIDTH).map(|at| Sha256::digest(at.to_le_bytes()).into()));
        for (index, changed) in [(0, 1), (5, 1023), (700, 690)] {
            let before = Tree::new(&leaves);
            leaves[changed] = [7; 32];
            let (after, mut path) = (Tree::new(&leaves), before.path(index));
            refresh(&mut path, index, changed, [7; 32], &before.path(changed));
            assert_eq!(path, after.path(index));
            assert_eq!(climb(leaves[index], index, &path), after.root());
            assert_ne!(before.root(), after.root());
        }
    }
}
