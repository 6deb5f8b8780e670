//! Reading all of a store that another process may be running, to find what is damaged.

use std::path::Path;

use crate::checkpoint::Checkpoint;
use crate::disk::{Disk, if_found};
use crate::entry::{Commit, Entry};
use crate::error::{Error, Result};
use crate::folder::{Folder, Name};
use crate::index::Index;
use crate::journal::{Cursor, Head};
use crate::recovery::Recovery;
use crate::snapshot::Snapshot;

/// What [`check`] found: for each file that did not read as it should, why.
#[derive(Debug, Default)]
pub struct Findings {
    /// Of what the store cannot open without.
    pub vital: Vec<Error>,
    /// Of what it makes again when it is opened.
    pub spare: Vec<Error>,
}

/// Checks every byte of the store in `folder`. It changes none, and takes no lock.
///
/// Beside a running store it may meet a write half done, so believe what two calls agree on.
pub fn check(disk: &Disk, folder: &Path) -> Findings {
    let (folder, mut found) = (Folder::new(disk, folder), Findings::default());
    let head = Head::read(&folder);
    let checkpoint = Checkpoint::open(&folder);
    match &head {
        Ok(_) => found.spare.extend(Head::check_spare(&folder).err()),
        Err(error) => found.vital.push(error.clone()),
    }
    found.spare.extend(Index::sealed(&folder).err());
    let checkpoint = match checkpoint {
        Ok(checkpoint) => checkpoint,
        Err(error) => {
            found.vital.push(error);
            return found;
        }
    };
    found.vital.extend(checkpoint.verify().err());
    let snapshot = checkpoint.snapshot(&folder);
    let is_matched = snapshot.is_ok();
    let mut pruned_next = Vec::from_iter(snapshot.and_then(|found| found.verify()).err());
    if let Ok(head) = head
        && (is_matched || head.store == checkpoint.mark.store)
    {
        pruned_next.extend(Recovery::of_journal(&folder, checkpoint.mark, head, |_| {}).err());
    }
    // A newer checkpoint has taken their place, and was read back before it did.
    if !has_moved_on(&folder, &checkpoint) {
        found.vital.extend(pruned_next);
        found.spare.extend(check_later(&folder, &checkpoint).err());
    }
    found
}

pub(crate) fn has_moved_on(folder: &Folder, checkpoint: &Checkpoint) -> bool {
    Checkpoint::open(folder).is_ok_and(|now| now.cut().number > checkpoint.cut().number)
}

/// The snapshots of epochs that are cut and not closed.
fn check_later(folder: &Folder, checkpoint: &Checkpoint) -> Result<()> {
    for name in folder.disk.list(&folder.path)? {
        if matches!(Name::of(&name), Name::Snapshot(cut) if cut > checkpoint.cut().number)
            && let Some(file) = if_found(folder.disk.open_read(&folder.file(&name)))?
        {
            Snapshot::read(file)?.verify()?;
        }
    }
    Ok(())
}

/// Shows `visit` the commits that the journal in `folder` holds, as far as `seq`. It changes nothing
/// and takes no lock. Beside a running store, it ends where the journal is pruned under it.
pub fn read_commits(
    disk: &Disk,
    folder: &Path,
    seq: u64,
    mut visit: impl FnMut(&Commit),
) -> Result<()> {
    let folder = Folder::new(disk, folder);
    let checkpoint = Checkpoint::open(&folder)?;
    let mut cursor = Cursor::new(&folder, checkpoint.mark);
    while cursor.mark.progress.seq < seq {
        match cursor.read() {
            Ok(Entry::Commit(commit)) => visit(&commit),
            Ok(Entry::Cut(_)) => {}
            Err(_) if has_moved_on(&folder, &checkpoint) => break,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
