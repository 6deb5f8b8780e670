//! A consistent copy of a store that another process may be running.

use std::collections::VecDeque;
use std::mem;
use std::path::Path;

use crate::checkpoint::Checkpoint;
use crate::disk::{Disk, DiskFile};
use crate::entry::Progress;
use crate::error::{Error, Result};
use crate::folder::{CHECKPOINT, Folder};
use crate::format::Mark;
use crate::journal::Head;
use crate::recovery::Recovery;

/// How often a copy starts again because of a cut, or because a file that it needed was pruned.
const MAX_ATTEMPTS: usize = 50;
/// How many of the journal's files are held open. Older ones are copied first.
const MAX_OPEN_FILES: usize = 64;

/// Copies the store in `from` to the new folder `to`, checks the copy, and says how far it reaches:
/// at least as far as was acknowledged when the call began. The source is only read.
///
/// `alongside` takes hold of the caller's own files. The copy's checkpoint and all its cuts are from
/// before its last run, and the end of the copy's journal from after. So the journal covers whatever
/// those files refer to, and has no cut that is newer than they. It runs again whenever a cut falls
/// meanwhile, so it should only open the files, and leave the copying for later.
pub fn back_up(
    disk: &Disk,
    from: &Path,
    to: &Path,
    mut alongside: impl FnMut() -> Result<()>,
) -> Result<Progress> {
    let (from, to) = (Folder::new(disk, from), Folder::new(disk, to));
    disk.create_dir(&to.path)?;
    if !disk.list(&to.path)?.is_empty() {
        let mistake = format!("{:?} is not empty; choose a new folder", to.path);
        return Err(Error::Invalid(mistake));
    }
    let _lock = to.lock()?;
    for _ in 0..MAX_ATTEMPTS {
        let checkpoint = Checkpoint::open(&from)?;
        match copy(&from, &to, &checkpoint, &mut alongside) {
            Ok(None) => break,
            Ok(Some(head)) => {
                let cut = checkpoint.cut().number;
                to.remove_where(|name| name.is_needless(cut, u64::MAX))?;
                Head::create(&to, &head)?;
                return Ok(Recovery::read(&to, |_| {})?.end.progress);
            }
            Err(Error::Damaged { .. }) if Checkpoint::open(&from)?.mark != checkpoint.mark => {}
            Err(error) => return Err(error),
        }
    }
    Err(Error::Invalid(format!(
        "epochs closed faster than {:?} could be copied; audit less often, and try again",
        from.path
    )))
}

/// Returns the end of what it copied, or `None` if a cut fell into each run of `alongside`.
fn copy(
    from: &Folder,
    to: &Folder,
    checkpoint: &Checkpoint,
    alongside: &mut impl FnMut() -> Result<()>,
) -> Result<Option<Mark>> {
    let (disk, cut) = (&to.disk, checkpoint.cut().number);
    let snapshot = checkpoint.snapshot(from)?;
    // If the head is read from its older slot, acknowledged entries lie beyond it.
    let end_after = |start| Recovery::of_journal(from, start, Head::read(from)?, |_| {});
    let copy_whole = |file: &DiskFile, path: &Path| disk.copy_prefix(file, file.size()?, path);
    // An open file outlives its pruning, so the slow copying waits until all are open.
    let (mut finished, mut end) = (VecDeque::new(), checkpoint.mark);
    let mut next = end.epoch();
    for _ in 0..MAX_ATTEMPTS {
        let before = end_after(end)?.end;
        for epoch in mem::replace(&mut next, before.epoch())..before.epoch() {
            finished.push_back((from.disk.require(&from.journal(epoch))?, to.journal(epoch)));
            if finished.len() > MAX_OPEN_FILES
                && let Some((file, path)) = finished.pop_front()
            {
                copy_whole(&file, &path)?;
            }
        }
        alongside()?;
        end = end_after(before)?.end;
        if end.epoch() != before.epoch() {
            continue;
        }
        if end.offset > 0 {
            let last = from.disk.require(&from.journal(end.epoch()))?;
            disk.copy_prefix(&last, end.offset, &to.journal(end.epoch()))?;
        }
        for (file, path) in &finished {
            copy_whole(file, path)?;
        }
        copy_whole(snapshot.file(), &to.snapshot(cut))?;
        copy_whole(&checkpoint.file, &to.file(CHECKPOINT))?;
        return Ok(Some(end));
    }
    Ok(None)
}
