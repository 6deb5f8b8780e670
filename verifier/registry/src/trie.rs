//! The newest trie of entries, in memory. A commit hashes each node that it changes once.

use sumac_trace::Hash;

use crate::path::{EMPTY, Leaf, node_hash, side};

/// A subtree's hash, and where a [`Sink`] has put it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// Its hash.
    pub hash: Hash,
    /// What the sink said, or 0 for an empty subtree.
    pub at: u64,
}

impl Link {
    /// No entry.
    pub const EMPTY: Self = Self { hash: EMPTY, at: 0 };
}

/// What a subtree that is not empty starts with.
#[derive(Clone, Copy, Debug)]
pub enum Record {
    /// Its only entry.
    Leaf(Leaf),
    /// Its two halves.
    Node([Link; 2]),
}

/// Is told of all that a commit makes, children first, and says where it keeps each.
pub trait Sink<T> {
    /// A leaf, what came with it, and the place of the entry's earlier leaf or 0.
    fn leaf(&mut self, leaf: &Leaf, extra: &T, earlier: u64) -> u64;

    /// A node.
    fn node(&mut self, halves: &[Link; 2]) -> u64;
}

/// Keeps nothing.
impl Sink<()> for () {
    fn leaf(&mut self, _: &Leaf, (): &(), _: u64) -> u64 {
        0
    }

    fn node(&mut self, _: &[Link; 2]) -> u64 {
        0
    }
}

#[derive(Clone, Copy, Debug)]
enum Slot {
    Empty,
    Leaf(u32),
    Node(u32),
}

/// A subtree of a [`Trie`].
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Its hash, and where it is kept.
    pub link: Link,
    slot: Slot,
}

const NOWHERE: Place = Place {
    link: Link::EMPTY,
    slot: Slot::Empty,
};

/// It holds fewer than 2³¹ entries.
#[derive(Debug)]
pub struct Trie {
    top: Place,
    nodes: Vec<[Place; 2]>,
    leaves: Vec<Leaf>,
}

impl Default for Trie {
    fn default() -> Self {
        Self {
            top: NOWHERE,
            nodes: Vec::new(),
            leaves: Vec::new(),
        }
    }
}

impl Trie {
    /// The whole trie.
    pub fn top(&self) -> Place {
        self.top
    }

    /// What lies at a place.
    pub fn record(&self, place: Place) -> Option<Record> {
        match place.slot {
            Slot::Empty => None,
            Slot::Leaf(index) => Some(Record::Leaf(self.leaves[index as usize])),
            Slot::Node(index) => Some(Record::Node(self.nodes[index as usize].map(|it| it.link))),
        }
    }

    /// One half of a place. Below a leaf, both are empty.
    pub fn half(&self, place: Place, side: usize) -> Place {
        match place.slot {
            Slot::Node(index) => self.nodes[index as usize][side],
            Slot::Empty | Slot::Leaf(_) => NOWHERE,
        }
    }

    /// Sets the leaves of distinct entries, and returns the new root.
    pub fn commit<T>(&mut self, leaves: &mut [(Leaf, T)], sink: &mut impl Sink<T>) -> Link {
        leaves.sort_unstable_by_key(|leaf| leaf.0.entry);
        if !leaves.is_empty() {
            self.top = self.set(self.top, 0, leaves, sink);
        }
        self.top.link
    }

    fn set<T>(
        &mut self,
        place: Place,
        depth: usize,
        leaves: &[(Leaf, T)],
        sink: &mut impl Sink<T>,
    ) -> Place {
        let index = match (place.slot, leaves) {
            (Slot::Node(index), _) => index,
            (Slot::Empty, [only]) => {
                self.leaves.push(only.0);
                return self.set_leaf(self.leaves.len() as u32 - 1, only, 0, sink);
            }
            (Slot::Leaf(index), [only]) if self.leaves[index as usize].entry == only.0.entry => {
                return self.set_leaf(index, only, place.link.at, sink);
            }
            (slot, _) => {
                let mut halves = [NOWHERE; 2];
                if let Slot::Leaf(index) = slot {
                    halves[side(self.leaves[index as usize].entry, depth)] = place;
                }
                self.nodes.push(halves);
                self.nodes.len() as u32 - 1
            }
        };
        let mut halves = self.nodes[index as usize];
        let middle = leaves.partition_point(|(leaf, _)| side(leaf.entry, depth) == 0);
        for (half, leaves) in halves
            .iter_mut()
            .zip([&leaves[..middle], &leaves[middle..]])
        {
            if !leaves.is_empty() {
                *half = self.set(*half, depth + 1, leaves, sink);
            }
        }
        self.nodes[index as usize] = halves;
        let links = halves.map(|half| half.link);
        let (hash, at) = (node_hash(links[0].hash, links[1].hash), sink.node(&links));
        Place {
            link: Link { hash, at },
            slot: Slot::Node(index),
        }
    }

    fn set_leaf<T>(
        &mut self,
        index: u32,
        (leaf, extra): &(Leaf, T),
        earlier: u64,
        sink: &mut impl Sink<T>,
    ) -> Place {
        self.leaves[index as usize] = *leaf;
        let (hash, at) = (leaf.hash(), sink.leaf(leaf, extra, earlier));
        Place {
            link: Link { hash, at },
            slot: Slot::Leaf(index),
        }
    }
}
