//! Making the snapshot at a cut from an earlier one and the journal between them.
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

pub(crate) type Changes = BTreeMap<Key, Record>;

/// Writes the snapshot at cut `number`, which must be durable and lie after that of `previous`.
///
/// If the epochs between touched more than `keys_per_pass` keys, it takes several passes.
pub(crate) fn up_to(
    folder: &Folder,
    previous: &Snapshot,
    number: u64,
    keys_per_pass: usize,
) -> Result<Snapshot> {
    // Scratch files are of no use after a crash, and so of none in a mirror.
    let local = folder.disk.unmirrored();
    let mut cursor = Cursor::new(folder, previous.mark());
    let mut base = previous.clone();
    loop {
        let pass = gather(&mut cursor, number, keys_per_pass)?;
        let is_dropped = |record: &Record| record.is_dropped(pass.dropped_through);
        let records = merged(&base, pass.changes)
            .filter(|item| !matches!(item, Ok((_, record)) if is_dropped(record)));
        if let Some(cut) = pass.cut {
            folder.disk.replace(&folder.snapshot(number), |file| {
                snapshot::write(file, &cursor.mark, &cut.payload, records)
            })?;
            return Snapshot::open(folder, number);
        }
        let file = local.create(&folder.scratch())?;
        // Without a name, it is gone once it is closed, whatever happens.
        local.remove(&folder.scratch())?;
        snapshot::write(&file, &cursor.mark, &[], records)?;
        base = Snapshot::read(file)?;
    }
}

/// What one pass lays over the records.
struct Pass {
    changes: Changes,
    /// The last `seq` before the epoch that the pass ends in.
    dropped_through: u64,
    /// The snapshot's cut, if the pass reached it.
    cut: Option<Cut>,
}

/// Reads on to cut `number`, or until `limit` keys have changed.
fn gather(cursor: &mut Cursor, number: u64, limit: usize) -> Result<Pass> {
    let mut changes = Changes::new();
    loop {
        let (dropped_through, mut cut) = (cursor.mark.progress.cut_seq, None);
        match cursor.read()? {
            Entry::Commit(commit) => changes.extend(commit.into_records()),
            Entry::Cut(found) => cut = (found.number == number).then_some(found),
        }
        if cut.is_some() || changes.len() >= limit {
            return Ok(Pass {
                changes,
                dropped_through,
                cut,
            });
        }
    }
}

/// `base` with `changes` laid over it.
pub(crate) fn merged(
    base: &Snapshot,
    changes: Changes,
) -> impl Iterator<Item = Result<(Key, Record)>> + use<> {
    let mut old = base.records_from(0).peekable();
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
