//! The serial heart of the store: the latest records, and the queue of the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::durable::Watermark;
use crate::entry::{Direction, Entry, Key, MAX_PAYLOAD_BYTES, Position, Progress, Record};
use crate::error::{Error, Result};
use crate::format::Mark;
use crate::index::Index;
use crate::journal::Queue;
use crate::ticket_lock::TicketLock;

/// Commits wait while this much is queued behind the group that is being synced.
const MAX_QUEUED_BYTES: usize = 8 << 20;

/// What transactions and the writer thread share.
pub(crate) struct Committer {
    state: Mutex<State>,
    /// Wakes the writer thread.
    pub(crate) work: Condvar,
    /// Wakes commits that wait for room in the queue.
    pub(crate) room: Condvar,
    pub(crate) watermark: Arc<Watermark>,
    /// Held by the protected transaction.
    pub(crate) protected: TicketLock,
}

pub(crate) struct State {
    pub(crate) queue: Queue,
    /// The records that the queued commits wrote, for the writer thread to put into the index.
    pub(crate) queued_records: BTreeMap<Key, Record>,
    /// The same for the group that the writer thread has in hand.
    pub(crate) writing_records: Arc<BTreeMap<Key, Record>>,
    /// Or why there is none at present.
    pub(crate) index: Result<Arc<Index>>,
    /// What the protected transaction has read.
    pub(crate) read_locks: ReadLocks,
    /// How many records are present.
    pub(crate) records: u64,
    /// No commit raises that count beyond this.
    pub(crate) max_records: u64,
    pub(crate) closing: bool,
}

/// Keys and ranges whose values no other transaction may change.
#[derive(Default)]
pub(crate) struct ReadLocks {
    pub(crate) keys: BTreeSet<Key>,
    pub(crate) ranges: Vec<RangeInclusive<Key>>,
}

impl ReadLocks {
    pub(crate) fn cover(&self, key: &Key) -> bool {
        self.keys.contains(key) || self.ranges.iter().any(|range| range.contains(key))
    }
}

impl Committer {
    pub(crate) fn new(end: Mark, index: Index, records: u64, max_records: u64) -> Self {
        let state = State {
            queue: Queue::new(end),
            queued_records: BTreeMap::new(),
            writing_records: Arc::default(),
            index: Ok(Arc::new(index)),
            read_locks: ReadLocks::default(),
            records,
            max_records,
            closing: false,
        };
        Self {
            state: Mutex::new(state),
            work: Condvar::new(),
            room: Condvar::new(),
            watermark: Arc::new(Watermark::new(end.progress)),
            protected: TicketLock::default(),
        }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(crate) fn health(&self, state: &State) -> Result<()> {
        match self.watermark.health() {
            Err(error) if !error.is_transient() => Err(error),
            _ if state.closing => Err(Error::Closed),
            health => health.and_then(|()| state.index().map(drop)),
        }
    }

    /// Takes the committer's lock, once the queue has room for an entry.
    pub(crate) fn enter(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        loop {
            self.health(&state)?;
            if state.queue.bytes() < MAX_QUEUED_BYTES {
                return Ok(state);
            }
            self.room.wait(&mut state);
        }
    }

    /// Queues `entry`. From here on it is never undone, unless the process dies.
    pub(crate) fn push(&self, state: &mut State, entry: &Entry) -> Result<Position> {
        if entry.payload().len() > MAX_PAYLOAD_BYTES {
            let limit = format!("a journal entry holds at most {MAX_PAYLOAD_BYTES} bytes");
            return Err(Error::Invalid(limit));
        }
        if state.queue.is_empty() {
            self.work.notify_one();
        }
        state.queue.push(entry);
        Ok(state.progress().position)
    }

    /// Has the writer thread rebuild the index, if `error` came from there.
    pub(crate) fn report(&self, state: &mut State, error: &Error) {
        if state.index.is_ok() {
            tracing::error!(%error, "refusing requests until sled is rebuilt");
            state.index = Err(error.clone());
            self.work.notify_one();
            self.room.notify_all();
        }
    }
}

impl State {
    pub(crate) fn progress(&self) -> Progress {
        self.queue.end.progress
    }

    pub(crate) fn index(&self) -> Result<&Arc<Index>> {
        self.index.as_ref().map_err(Error::clone)
    }

    /// The record of `key`, if it is newer than the index.
    pub(crate) fn recent(&self, key: &Key) -> Option<&Record> {
        let queued = self.queued_records.get(key);
        queued.or_else(|| self.writing_records.get(key))
    }

    /// The record of `key`, or `None` if the key is fresh.
    pub(crate) fn record(&self, key: &Key) -> Result<Option<Record>> {
        let record = match self.recent(key) {
            Some(record) => Some(record.clone()),
            None => match self.index()?.present(key)? {
                None => self.index()?.absent(key)?,
                present => present,
            },
        };
        Ok(record.filter(|record| !record.is_dropped(self.progress().cut_seq)))
    }

    /// The first present record from one end of `range`, which must not be empty.
    pub(crate) fn seek(
        &self,
        range: &RangeInclusive<Key>,
        direction: Direction,
    ) -> Result<Option<(Key, Vec<u8>)>> {
        let indexed = self
            .index()?
            .scan(range, direction)
            .find(|item| !matches!(item, Ok((key, _)) if self.recent(key).is_some()))
            .transpose()?;
        let recent = [&self.queued_records, &*self.writing_records].map(|records| {
            let mut present = records.range(range.clone()).filter_map(|(key, _)| {
                let value = self.recent(key)?.value.clone()?;
                Some((*key, value))
            });
            match direction {
                Direction::Ascending => present.next(),
                Direction::Descending => present.next_back(),
            }
        });
        let indexed = indexed.and_then(|(key, record)| Some((key, record.value?)));
        let candidates = recent.into_iter().flatten().chain(indexed);
        Ok(match direction {
            Direction::Ascending => candidates.min(),
            Direction::Descending => candidates.max(),
        })
    }
}
