//! Making the snapshot at a cut from the one before it and the journal between them.
//!
//! It reads only durable files, never sled. So it holds up no request, gives the same bytes after
//! any crash, and no damage to sled can reach it.

use std::collections::BTreeMap;
use std::iter;

use crate::entry::{Cut, Entry, Key, Record};
use crate::error::Result;
use crate::folder::Folder;
use crate::journal::Cursor;
use crate::snapshot::{self, Snapshot};

type Changes = BTreeMap<Key, Record>;

/// Writes the snapshot that follows `previous`, whose cut must be durable.
///
/// An epoch that touched more than `keys_per_pass` keys is merged in several passes.
pub(crate) fn next(folder: &Folder, previous: &Snapshot, keys_per_pass: usize) -> Result<Snapshot> {
    // Scratch files are of no use after a crash, and so of none in a mirror.
    let local = folder.disk.unmirrored();
    let mut cursor = Cursor::new(folder, previous.mark());
    let mut base = previous.clone();
    loop {
        let (changes, cut) = gather(&mut cursor, keys_per_pass)?;
        let records = merged(&base, changes, previous.cut().seq);
        if let Some(cut) = cut {
            folder.disk.replace(&folder.snapshot(cut.number), |file| {
                snapshot::write(file, &cursor.mark, &cut.payload, records)
            })?;
            return Snapshot::open(folder, cut.number);
        }
        let file = local.create(&folder.scratch())?;
        // Without a name, it is gone once it is closed, whatever happens.
        local.remove(&folder.scratch())?;
        snapshot::write(&file, &cursor.mark, &[], records)?;
        base = Snapshot::read(file)?;
    }
}

/// Reads on to the next cut, or until `limit` keys have changed.
fn gather(cursor: &mut Cursor, limit: usize) -> Result<(Changes, Option<Cut>)> {
    let mut changes = Changes::new();
    loop {
        match cursor.read()? {
            Entry::Commit(commit) => changes.extend(commit.into_records()),
            Entry::Cut(cut) => return Ok((changes, Some(cut))),
        }
        if changes.len() >= limit {
            return Ok((changes, None));
        }
    }
}

/// `base` with `changes` laid over it, less the absent records from `dropped_through` or before.
fn merged(
    base: &Snapshot,
    changes: Changes,
    dropped_through: u64,
) -> impl Iterator<Item = Result<(Key, Record)>> + use<> {
    let is_dropped = move |record: &Record| record.is_dropped(dropped_through);
    let mut old = base
        .records_from(0)
        .filter(move |item| !matches!(item, Ok((_, record)) if is_dropped(record)))
        .peekable();
    let mut new = changes.into_iter().peekable();
    iter::from_fn(move || match (old.peek(), new.peek()) {
        (Some(Ok((old_key, _))), Some((new_key, _))) if new_key <= old_key => {
            if new_key == old_key {
                old.next();
            }
            new.next().map(Ok)
        }
        (Some(_), _) => old.next(),
        (None, _) => new.next().map(Ok),
    })
}
