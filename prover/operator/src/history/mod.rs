//! Every request and its answer, for its caller and for those whom it notified.
//!
//! The feeder adds each durable request. They outlive the journal, in files of a few thousand each:
//! the journal is pruned only once those files hold its requests. Memory holds what follows the last
//! full file.

mod files;
mod filter;
mod log;
mod open;
mod record;
mod retention;
mod search;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use sumac_primitives::Address;
use tokio::sync::watch;

use self::files::HistoryFiles;
pub(crate) use self::files::check;
pub use self::log::{Log, Logged};
pub(crate) use self::open::check_filters;
pub(crate) use self::record::Record;
use self::retention::{PER_FILE, floor};
pub(crate) use self::search::{Found, Gap};
use crate::Result;
use crate::segment::{Part, Segment};

/// Followers wait in so many groups, by address, so that a request wakes few of them.
const WAITING_GROUPS: usize = 4096;

pub(crate) struct History {
    files: HistoryFiles,
    memory: Mutex<Memory>,
    /// Held while files are written, which no reader waits for.
    stored: Mutex<Stored>,
    last: watch::Sender<u64>,
    arrivals: Vec<watch::Sender<()>>,
}

/// The records after the last full file.
struct Memory {
    after: u64,
    records: VecDeque<Arc<Record>>,
}

/// The files hold the records through `saved`, and none through `removed`.
struct Stored {
    removed: u64,
    saved: u64,
    /// The filters that end at or before this are written.
    filtered: u64,
}

impl History {
    fn new(files: HistoryFiles, memory: Memory, removed: u64) -> Self {
        let last = memory.after + memory.records.len() as u64;
        Self {
            files,
            stored: Mutex::new(Stored {
                removed,
                // The last file is written again, since what is in memory may not have come from it.
                saved: memory.after,
                filtered: memory.after,
            }),
            memory: Mutex::new(memory),
            last: watch::Sender::new(last),
            arrivals: std::iter::repeat_with(Default::default)
                .take(WAITING_GROUPS)
                .collect(),
        }
    }

    /// The `seq` of the last record.
    pub(crate) fn last(&self) -> u64 {
        *self.last.borrow()
    }

    /// Adds the record of the next `seq`.
    pub(crate) fn push(&self, record: Record) {
        let record = Arc::new(record);
        self.memory.lock().records.push_back(record.clone());
        self.last.send_modify(|last| *last += 1);
        (record.fingerprints()).for_each(|reader| self.group(reader).send_replace(()));
    }

    /// Waits until the record of `seq` has been added.
    pub(crate) async fn reaches(&self, seq: u64) {
        // It fails only without a sender, and `self` holds that.
        _ = self.last.subscribe().wait_for(|last| *last >= seq).await;
    }

    /// Changes whenever a record for `reader` is added, and sometimes when another's is.
    pub(crate) fn arrivals(&self, reader: Address) -> watch::Receiver<()> {
        self.group(record::fingerprint_of(&reader.to_bytes()))
            .subscribe()
    }

    fn group(&self, fingerprint: u64) -> &watch::Sender<()> {
        &self.arrivals[fingerprint as usize % WAITING_GROUPS]
    }

    /// Writes the files that are full, and removes what is too old.
    pub(crate) fn spill(&self) -> Result<()> {
        let (last, files) = (self.last(), &self.files);
        self.save(floor(last))?;
        let mut stored = self.stored.lock();
        filter::finished(files, stored.filtered, floor(last)).try_for_each(|it| it.write())?;
        stored.filtered = stored.filtered.max(floor(last));
        let expired = files.retention.expired(last);
        for (after, _) in files::by_file(stored.removed, expired) {
            files.folder.disk.remove(&files.path(after))?;
        }
        for filter in filter::finished(files, stored.removed, expired) {
            files.folder.disk.unmirrored().remove(&filter.path())?;
        }
        stored.removed = stored.removed.max(expired);
        Ok(())
    }

    /// Writes the records from just after `after` through `through` and reads them back, so that the
    /// journal may be pruned that far.
    pub(crate) fn secure(&self, after: u64, through: u64) -> Result<()> {
        self.save(through)?;
        // The feeder needs the lock at every step, so it is given up after each file.
        files::by_file(after, through).try_for_each(|(after, through)| {
            let stored = self.stored.lock();
            let read = self.files.read_back(after.max(stored.removed), through);
            MutexGuard::unlock_fair(stored);
            read
        })
    }

    /// Writes the records through `through`.
    pub(crate) fn save(&self, through: u64) -> Result<()> {
        let (mut stored, files) = (self.stored.lock(), &self.files);
        while stored.saved < through {
            let after = files.retention.file_after(stored.saved);
            let end = self.last().min(floor(after) + PER_FILE);
            if end <= stored.saved {
                return Err(crate::Error::bug("history is behind the journal"));
            }
            let count = (end - after) as usize;
            let records = Vec::from_iter(self.memory.lock().records.range(..count).cloned());
            let (disk, path) = (&files.folder.disk, files.path(after));
            disk.create_dir(&files.folder.history())?;
            Segment::<Record>::write(disk, &path, files.service, after, &records)?;
            stored.saved = end;
            if end == floor(end) {
                let mut memory = self.memory.lock();
                memory.records.drain(..count);
                memory.after = end;
            }
        }
        Ok(())
    }
}
