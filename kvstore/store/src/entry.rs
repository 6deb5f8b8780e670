//! What the store holds: records, and the entries of the journal.

use std::fmt;

/// A key. Keys are ordered as byte strings.
pub type Key = [u8; 32];

/// The longest value. sled survives faults only with small values.
pub const MAX_VALUE_BYTES: usize = 1024;
/// The longest payload of one journal entry.
pub const MAX_PAYLOAD_BYTES: usize = 8 << 20;
/// The most keys that one transaction touches.
pub const MAX_TOUCHED_KEYS: usize = 4096;

/// What is stored under a key.
#[derive(Clone, PartialEq, Eq)]
pub struct Record {
    /// `None` for an absent record: one that was deleted, or looked for and not found.
    pub value: Option<Vec<u8>>,
    /// The last commit that touched the key.
    pub seq: u64,
}

impl Record {
    /// Whether the audit at a cut after commit `cut_seq` drops it, which makes its key fresh.
    pub(crate) fn is_dropped(&self, cut_seq: u64) -> bool {
        self.value.is_none() && self.seq <= cut_seq
    }
}

/// What a commit did to one key. The new record is `new`, stamped with the commit's `seq`.
#[derive(Clone, PartialEq, Eq)]
pub struct Change {
    /// The key.
    pub key: Key,
    /// The record before, or `None` if the key is fresh: it had no record, or an absent one from
    /// before the latest cut.
    pub old: Option<Record>,
    /// The value after, or `None` for absent.
    pub new: Option<Vec<u8>>,
}

/// A committed transaction.
#[derive(Clone, PartialEq, Eq)]
pub struct Commit {
    /// Its number among commits, from 1 and without gaps.
    pub seq: u64,
    /// One change for each touched key, in the order given to the commit.
    pub changes: Vec<Change>,
    /// The caller's own bytes.
    pub payload: Vec<u8>,
}

impl Commit {
    /// The records that it wrote.
    pub(crate) fn into_records(self) -> impl Iterator<Item = (Key, Record)> {
        let seq = self.seq;
        let changes = self.changes.into_iter();
        changes.map(move |Change { key, new, .. }| (key, Record { value: new, seq }))
    }
}

/// The end of an epoch.
#[derive(Clone, PartialEq, Eq)]
pub struct Cut {
    /// Its number among cuts, from 1. Cut 0 stands for the state before the first commit.
    pub number: u64,
    /// The last commit before it.
    pub seq: u64,
    /// The caller's own bytes.
    pub payload: Vec<u8>,
}

/// One entry of the journal.
#[derive(Clone, PartialEq, Eq)]
pub enum Entry {
    /// A transaction.
    Commit(Commit),
    /// The end of an epoch.
    Cut(Cut),
}

impl Entry {
    pub(crate) fn payload(&self) -> &[u8] {
        match self {
            Self::Commit(Commit { payload, .. }) | Self::Cut(Cut { payload, .. }) => payload,
        }
    }
}

/// The number of an entry of any kind in the journal, from 1 and without gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(pub u64);

impl Position {
    /// The position that follows this one.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// How far a journal reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The last entry.
    pub position: Position,
    /// The last commit, or 0.
    pub seq: u64,
    /// The number of the last cut, or 0.
    pub cuts: u64,
    /// The last commit before that cut, or 0.
    pub cut_seq: u64,
}

impl Progress {
    /// How far the journal reaches once `entry` is added.
    pub(crate) fn after(mut self, entry: &Entry) -> Self {
        self.position = self.position.next();
        match entry {
            Entry::Commit(_) => self.seq += 1,
            Entry::Cut(_) => (self.cuts, self.cut_seq) = (self.cuts + 1, self.seq),
        }
        self
    }
}

/// The end of a range that a search starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the lowest key.
    Ascending,
    /// From the highest key.
    Descending,
}

// Keys, values and payloads are secret, so `Debug` shows only what is public.

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record").finish_non_exhaustive()
    }
}

impl fmt::Debug for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Change").finish_non_exhaustive()
    }
}

impl fmt::Debug for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Commit(seq {})", self.seq)
    }
}

impl fmt::Debug for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cut({} at seq {})", self.number, self.seq)
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(commit) => commit.fmt(f),
            Self::Cut(cut) => cut.fmt(f),
        }
    }
}
