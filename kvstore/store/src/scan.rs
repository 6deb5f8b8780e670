//! All records at one moment, from the files of a store that another process may be running.

use std::path::Path;

use crate::check::has_moved_on;
use crate::checkpoint::Checkpoint;
use crate::disk::Disk;
use crate::entry::{Entry, Key};
use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::journal::{Cursor, Head};
use crate::merge::{Changes, merged};
use crate::snapshot::Snapshot;

/// How often a scan starts again because the journal was pruned under it.
const MAX_ATTEMPTS: usize = 50;

/// A key and its value.
type Present = Result<(Key, Vec<u8>)>;

/// The last acknowledged `seq` of the store in `folder`, and the present records just after it, by
/// rising key. It changes nothing and takes no lock.
///
/// It holds in memory the records that have changed since the checkpoint.
pub fn scan(disk: &Disk, folder: &Path) -> Result<(u64, impl Iterator<Item = Present> + use<>)> {
    let folder = Folder::new(disk, folder);
    for _ in 0..MAX_ATTEMPTS {
        let checkpoint = Checkpoint::open(&folder)?;
        let (seq, snapshot, changes) = match since(&folder, &checkpoint) {
            Err(_) if has_moved_on(&folder, &checkpoint) => continue,
            found => found?,
        };
        let records = merged(&snapshot, changes)
            .map(|item| item.map(|(key, record)| record.value.map(|value| (key, value))));
        return Ok((seq, records.filter_map(Result::transpose)));
    }
    Err(Error::Invalid(format!(
        "epochs closed faster than {:?} could be read; audit less often, and try again",
        folder.path
    )))
}

fn since(folder: &Folder, checkpoint: &Checkpoint) -> Result<(u64, Snapshot, Changes)> {
    let (snapshot, head) = (checkpoint.snapshot(folder)?, Head::read(folder)?);
    let (mut cursor, mut changes) = (Cursor::new(folder, checkpoint.mark), Changes::new());
    while cursor.mark.progress.position < head.progress.position {
        if let Entry::Commit(commit) = cursor.read()? {
            changes.extend(commit.into_records());
        }
    }
    Ok((cursor.mark.progress.seq, snapshot, changes))
}
