//! A consistent copy of a store that another process may be running.

use std::path::Path;

use crate::checkpoint::Checkpoint;
use crate::disk::Disk;
use crate::entry::Progress;
use crate::error::{Error, Result};
use crate::folder::{CHECKPOINT, Folder};
use crate::format::Mark;
use crate::journal::Head;
use crate::recovery::Recovery;

/// How often a copy starts again because a newer checkpoint pruned a file that it needed.
const MAX_ATTEMPTS: usize = 50;

/// Copies the store in `from` to the new folder `to`, checks the copy, and says how far it reaches:
/// at least as far as was acknowledged when the call began. The source is only read.
///
/// `alongside` copies the caller's own files. The copy's checkpoint is from before it ran and the
/// copy's journal from after, so the journal covers whatever those files refer to. It may run more
/// than once.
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
            Ok(head) => {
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

fn copy(
    from: &Folder,
    to: &Folder,
    checkpoint: &Checkpoint,
    alongside: &mut impl FnMut() -> Result<()>,
) -> Result<Mark> {
    let (disk, cut) = (&to.disk, checkpoint.cut().number);
    let snapshot = checkpoint.snapshot(from)?;
    alongside()?;
    let head = Head::read(from)?;
    // An open file outlives its pruning, so all are opened before the slow copying starts. They are
    // copied whole: if the head was read from its older slot, acknowledged entries lie beyond it.
    let mut files = vec![
        (snapshot.file().clone(), to.snapshot(cut)),
        (checkpoint.file.clone(), to.file(CHECKPOINT)),
    ];
    for epoch in cut + 1.. {
        match from.disk.require(&from.journal(epoch)) {
            Ok(file) => files.push((file, to.journal(epoch))),
            Err(Error::Damaged { .. }) if epoch >= head.epoch() + u64::from(head.offset > 0) => {
                break;
            }
            Err(error) => return Err(error),
        }
    }
    for (file, path) in files {
        disk.copy_prefix(&file, file.size()?, &path)?;
    }
    Ok(head)
}
