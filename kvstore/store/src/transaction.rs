//! Serializable transactions: optimistic at first, and protected after a conflict.
//!
//! Reads are validated by value. Every commit restamps what it reads, so by `seq` any two readers
//! of one key would conflict. What a transaction computes depends only on values, and the
//! committer settles the old stamps itself.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::committer::{Committer, ReadLocks, State};
use crate::entry::{
    Change, Commit, Direction, Entry, Key, MAX_TOUCHED_KEYS, MAX_VALUE_BYTES, Position, Progress,
    Record,
};
use crate::error::{CommitError, Error, Result};

/// A transaction. Dropping it without a commit leaves no trace.
///
/// It sees commits that are not durable yet. So reveal nothing that it read until its own commit is
/// durable, or else the position that [`Store::pending_progress`](crate::Store::pending_progress)
/// gives after the reads.
pub struct Transaction {
    committer: Arc<Committer>,
    is_protected: bool,
    reads: BTreeMap<Key, Option<Vec<u8>>>,
    seeks: Vec<Seek>,
}

struct Seek {
    range: RangeInclusive<Key>,
    direction: Direction,
    found: Option<(Key, Vec<u8>)>,
}

impl Seek {
    /// The part of the range that the result depends on.
    fn searched(&self) -> RangeInclusive<Key> {
        match (&self.found, self.direction) {
            (None, _) => self.range.clone(),
            (Some((key, _)), Direction::Ascending) => *self.range.start()..=*key,
            (Some((key, _)), Direction::Descending) => *key..=*self.range.end(),
        }
    }
}

impl Transaction {
    pub(crate) fn begin(committer: Arc<Committer>, is_protected: bool) -> Self {
        if is_protected {
            committer.protected.acquire();
        }
        Self {
            committer,
            is_protected,
            reads: BTreeMap::new(),
            seeks: Vec::new(),
        }
    }

    /// The value of `key`, or `None` if it is absent or was never written.
    pub fn get(&mut self, key: &Key) -> Result<Option<Vec<u8>>> {
        if let Some(value) = self.reads.get(key) {
            return Ok(value.clone());
        }
        let mut state = self.committer.state();
        if self.is_protected {
            state.read_locks.keys.insert(*key);
        }
        let (recent, index) = (state.recent(key).cloned(), state.index()?.clone());
        // sled may have to go to the disk, and the committer need not wait for that.
        drop(state);
        let record = match recent {
            None => index
                .present(key)
                .inspect_err(|error| self.committer.report(&mut self.committer.state(), error))?,
            recent => recent,
        };
        let value = record.and_then(|record| record.value);
        self.reads.insert(*key, value.clone());
        Ok(value)
    }

    /// The first present record from one end of `range`.
    pub fn seek(
        &mut self,
        range: RangeInclusive<Key>,
        direction: Direction,
    ) -> Result<Option<(Key, Vec<u8>)>> {
        if range.is_empty() {
            return Ok(None);
        }
        let mut state = self.committer.state();
        let found = state
            .seek(&range, direction)
            .inspect_err(|error| self.committer.report(&mut state, error))?;
        let seek = Seek {
            range,
            direction,
            found: found.clone(),
        };
        if self.is_protected {
            state.read_locks.ranges.push(seek.searched());
        }
        self.seeks.push(seek);
        Ok(found)
    }

    /// Whether all that it read still holds. The reads of an optimistic transaction are no
    /// snapshot, so ask this before you believe an execution that failed.
    pub fn is_current(&self) -> Result<bool> {
        Ok(self.as_of()?.is_some())
    }

    /// The end of the journal, if all that it read holds there. That may not be durable yet.
    pub fn as_of(&self) -> Result<Option<Progress>> {
        let mut state = self.committer.state();
        let holds = (self.holds(&state, &[]))
            .inspect_err(|error| self.committer.report(&mut state, error))?;
        Ok(holds.then(|| state.progress()))
    }

    /// Validates the reads, takes the next `seq` and queues the journal entry. It does not wait for
    /// the sync.
    ///
    /// `touched` lists distinct keys with their new values, and each is stamped with the `seq`.
    /// Keys that were read and are not listed are only validated.
    ///
    /// `admit` gets the `seq` and returns the payload. It runs inside the one committer, after
    /// validation, and must not call the store. Once it returns a payload within
    /// [`MAX_PAYLOAD_BYTES`](crate::MAX_PAYLOAD_BYTES), the commit stands.
    pub fn commit<E>(
        self,
        touched: Vec<(Key, Option<Vec<u8>>)>,
        admit: impl FnOnce(u64) -> Result<Vec<u8>, E>,
    ) -> Result<(Position, Commit), CommitError<E>> {
        check_limits(&touched)?;
        let mut state = self.committer.enter()?;
        let changes = self
            .settle(&state, touched)
            .inspect_err(|error| self.committer.report(&mut state, error))?
            .ok_or(CommitError::Conflict)?;
        let records = changes.iter().fold(state.records, |count, change| {
            count + u64::from(change.new.is_some()) - u64::from(value_of(&change.old).is_some())
        });
        if records > state.records.max(state.max_records) {
            return Err(CommitError::Full(state.max_records));
        }
        let seq = state.progress().seq + 1;
        let payload = admit(seq).map_err(CommitError::Refused)?;
        let entry = Entry::Commit(Commit {
            seq,
            changes,
            payload,
        });
        let position = self.committer.push(&mut state, &entry)?;
        state.records = records;
        let Entry::Commit(commit) = entry else {
            unreachable!("the entry was made from a commit")
        };
        for Change { key, new, .. } in &commit.changes {
            let value = new.clone();
            state.queued_records.insert(*key, Record { value, seq });
        }
        Ok((position, commit))
    }

    /// Pairs each touched key with its old record, or gives `None` on a conflict.
    fn settle(
        &self,
        state: &State,
        touched: Vec<(Key, Option<Vec<u8>>)>,
    ) -> Result<Option<Vec<Change>>> {
        let mut changes = Vec::with_capacity(touched.len());
        for (key, new) in touched {
            let old = state.record(&key)?;
            let changes_value = value_of(&old) != new.as_ref();
            if changes_value && !self.is_protected && state.read_locks.cover(&key) {
                return Ok(None);
            }
            changes.push(Change { key, old, new });
        }
        Ok(self.holds(state, &changes)?.then_some(changes))
    }

    /// Whether every read would give the same now. `settled` has records that were just fetched.
    fn holds(&self, state: &State, settled: &[Change]) -> Result<bool> {
        for (key, read) in &self.reads {
            let is_same = match settled.iter().find(|change| change.key == *key) {
                Some(change) => value_of(&change.old) == read.as_ref(),
                None => value_of(&state.record(key)?) == read.as_ref(),
            };
            if !is_same {
                return Ok(false);
            }
        }
        for seek in &self.seeks {
            if state.seek(&seek.range, seek.direction)? != seek.found {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.is_protected {
            self.committer.state().read_locks = ReadLocks::default();
            self.committer.protected.release();
        }
    }
}

fn value_of(record: &Option<Record>) -> Option<&Vec<u8>> {
    record.as_ref()?.value.as_ref()
}

fn check_limits(touched: &[(Key, Option<Vec<u8>>)]) -> Result<()> {
    let keys: BTreeSet<_> = touched.iter().map(|(key, _)| key).collect();
    let mut values = touched.iter().flat_map(|(_, value)| value);
    let mistake = if touched.len() > MAX_TOUCHED_KEYS {
        format!("a transaction touches at most {MAX_TOUCHED_KEYS} keys")
    } else if keys.len() < touched.len() {
        "a transaction lists one key twice".to_owned()
    } else if values.any(|value| value.len() > MAX_VALUE_BYTES) {
        format!("a value holds at most {MAX_VALUE_BYTES} bytes")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(mistake))
}
