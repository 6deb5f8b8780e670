//! A count and a checksum of the current records, which does not depend on their order.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::checkpoint::Checkpoint;
use crate::entry::{Change, Entry, Key, Position, Record};
use crate::error::Result;
use crate::folder::Folder;
use crate::journal::Cursor;

/// It is never stored, so its hash need only be the same within one process.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    /// How many records are present.
    pub(crate) records: u64,
    present: u64,
    /// Of the absent records that no cut has dropped.
    absent: u64,
}

impl Tally {
    /// Of the records that the snapshot and the journal through `end` give.
    pub(crate) fn of_files(folder: &Folder, end: Position) -> Result<Self> {
        let (mut tally, snapshot) = (Self::default(), Checkpoint::open(folder)?.snapshot(folder)?);
        for item in snapshot.records_from(0) {
            let (key, record) = item?;
            tally.add(&key, &record);
        }
        tally.absent = 0;
        let mut cursor = Cursor::new(folder, snapshot.mark());
        while cursor.mark.progress.position < end {
            let Entry::Commit(commit) = cursor.read()? else {
                tally.absent = 0;
                continue;
            };
            for Change { key, old, new } in commit.changes {
                old.inspect(|old| tally.count(&key, old, -1));
                let (value, seq) = (new, commit.seq);
                tally.add(&key, &Record { value, seq });
            }
        }
        Ok(tally)
    }

    pub(crate) fn add(&mut self, key: &Key, record: &Record) {
        self.count(key, record, 1);
    }

    fn count(&mut self, key: &Key, record: &Record, times: i64) {
        let mut hasher = DefaultHasher::new();
        (key, record.seq, &record.value).hash(&mut hasher);
        if record.value.is_some() {
            self.records = self.records.wrapping_add_signed(times);
            self.present ^= hasher.finish();
        } else {
            self.absent ^= hasher.finish();
        }
    }
}
