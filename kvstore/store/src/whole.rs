//! Folders that are made whole or not at all, and the markers in them.

use std::path::Path;
use std::{fs, io};

use crate::disk::{Disk, UNFINISHED, if_found};
use crate::error::{Error, Result};

/// Marks a folder that may lack what was acknowledged, and so is never served.
pub const BACKUP_MARKER: &str = "is-a-backup";
/// Marks a folder that is still being made.
const INCOMPLETE_MARKER: &str = "is-incomplete";
/// The root of a new file system counts as empty.
const LOST_AND_FOUND: &str = "lost+found";

/// Refuses a folder whose making was not finished.
pub fn require_whole(disk: &Disk, root: &Path) -> Result<()> {
    if disk.exists(&root.join(INCOMPLETE_MARKER))? {
        return Err(Error::Invalid(format!(
            "the making of {root:?} was not finished; remove it, and make it again"
        )));
    }
    Ok(())
}

/// Has `fill` make a folder at `root`, which must be missing or empty. After an error nothing of it
/// stays, and after a crash it is known to be unfinished.
pub fn make_whole<T, E: From<Error> + From<io::Error>>(
    disk: &Disk,
    root: &Path,
    fill: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let (is_new, marker) = (!root.exists(), root.join(INCOMPLETE_MARKER));
    disk.create_dir(root)?;
    // Of two makers at once, only one goes on, and so only one may clear the folder away.
    let folder = fs::File::open(root)?;
    if matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock))
        || disk.list(root)?.iter().any(|name| name != LOST_AND_FOUND)
    {
        require_whole(disk, root)?;
        return Err(Error::NotEmpty(root.to_owned()).into());
    }
    let make = || {
        disk.create(&marker)?;
        disk.sync_dir(root)?;
        let made = fill()?;
        disk.remove(&marker)?;
        disk.sync_dir(root)?;
        Ok(made)
    };
    make().inspect_err(|_| discard(root, is_new))
}

/// Empties `root` if a crash has left it unfinished, nobody is at work on it, and it holds nothing but what
/// its maker calls by `names`.
pub fn discard_unfinished(disk: &Disk, root: &Path, names: &[&str]) -> Result<()> {
    let is_unfinished = || disk.exists(&root.join(INCOMPLETE_MARKER));
    let is_own = |name: &String| {
        let name = name.strip_suffix(UNFINISHED).unwrap_or(name);
        names.contains(&name) || [INCOMPLETE_MARKER, LOST_AND_FOUND].contains(&name)
    };
    if root.is_dir() && is_unfinished()? {
        let folder = fs::File::open(root)?;
        if folder.try_lock().is_ok() && is_unfinished()? && disk.list(root)?.iter().all(is_own) {
            discard(root, false);
        }
    }
    Ok(())
}

/// Empties a folder that was empty before. The marker goes last, so whatever cannot be
/// removed is still known to be unfinished.
fn discard(root: &Path, is_new: bool) {
    let discard = || {
        for entry in fs::read_dir(root)? {
            let entry = entry?;
            if entry.file_name() == LOST_AND_FOUND || entry.file_name() == INCOMPLETE_MARKER {
                continue;
            } else if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        if_found(fs::remove_file(root.join(INCOMPLETE_MARKER)))?;
        if is_new { fs::remove_dir(root) } else { Ok(()) }
    };
    if let Err(error) = if_found(discard()) {
        tracing::warn!(%error, ?root, "cannot remove the unfinished folder");
    }
}
