//! An archive's records in the store. The first byte of a key says what it is.
//!
//! | key | value |
//! |---|---|
//! | a dictionary's key, which starts with 0 | its position |
//! | 1, position | the slot |
//! | 2, block | where its parts lie in the log |
//! | 3, the start of a digest | the block's number |
//! | 4, bucket, block | the commitment that the block left, if it changed that |
//! | 5 | the archive's share |

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use sumac_kvstore::{
    CommitError, Direction, Disk, Error, Key, MAX_TOUCHED_KEYS, Options, Position, Result, Store,
};
use sumac_trace::Hash;
use sumac_trace::internal::wire::{Wire, decode};

/// Above every key of a Sumac program, which has at most 216 bits.
pub(super) const LAST_KEY: Key = {
    let mut key = [u8::MAX; 32];
    key[0] = 0;
    key
};
pub(super) const SHARE: Key = [5; 32];

fn key(kind: u8, parts: &[&[u8]]) -> Key {
    let mut bytes = [kind].into_iter().chain(parts.concat());
    std::array::from_fn(|_| bytes.next().unwrap_or(0))
}

pub(super) fn slot(position: u32) -> Key {
    key(1, &[&position.to_be_bytes()])
}

pub(super) fn place(block: u64) -> Key {
    key(2, &[&block.to_be_bytes()])
}

pub(super) fn number(digest: Hash) -> Key {
    key(3, &[&digest.to_bytes()])
}

pub(super) fn commitment(bucket: u32, block: u64) -> Key {
    key(4, &[&bucket.to_be_bytes(), &block.to_be_bytes()])
}

/// What to write, or delete, under each key.
pub(super) type Changes = BTreeMap<Key, Option<Vec<u8>>>;

/// The store, for one writer.
pub(super) struct Records {
    pub(super) store: Store,
    path: PathBuf,
}

impl Records {
    pub(super) fn open(disk: &Disk, path: &Path) -> Result<Self> {
        Ok(Self {
            store: Store::open(disk, path, &Options::default())?,
            path: path.to_owned(),
        })
    }

    pub(super) fn get<T: Wire>(&self, key: &Key) -> Result<Option<T>> {
        let bytes = self.store.begin().get(key)?;
        bytes.map(|bytes| self.decode(&bytes)).transpose()
    }

    /// The value of the highest key in `range`.
    pub(super) fn last<T: Wire>(&self, range: RangeInclusive<Key>) -> Result<Option<T>> {
        let found = self.store.begin().seek(range, Direction::Descending)?;
        found.map(|(_, bytes)| self.decode(&bytes)).transpose()
    }

    fn decode<T: Wire>(&self, bytes: &[u8]) -> Result<T> {
        decode(bytes, "record").map_err(|why| self.damaged(why.detail()))
    }

    pub(super) fn damaged(&self, detail: impl Into<String>) -> Error {
        Error::damaged(&self.path, detail)
    }

    /// Commits the changes by rising key. A crash may leave only the first, if there are thousands.
    pub(super) fn write(&self, changes: Changes) -> Result<Position> {
        let (mut changes, mut end) = (changes.into_iter().peekable(), Position::default());
        while changes.peek().is_some() {
            let some = changes.by_ref().take(MAX_TOUCHED_KEYS).collect();
            end = match self
                .store
                .begin()
                .commit(some, |_| Ok::<_, Error>(Vec::new()))
            {
                Ok((position, _)) => position,
                Err(CommitError::Store(error)) => return Err(error),
                Err(other) => return Err(Error::Invalid(other.to_string())),
            };
        }
        Ok(end)
    }

    /// Prunes the journal, if it has outgrown the records.
    pub(super) fn prune(&self) -> Result<()> {
        let progress = self.store.progress();
        if progress.seq > progress.cut_seq {
            let (_, cut) = self.store.cut(|_, _| Vec::new())?;
            if self.store.outgrows_snapshot(cut.number)? {
                self.store.save_checkpoint(cut.number, |_| Ok(()))?;
            }
        }
        Ok(())
    }
}
