//! What a folder is there for, by the markers in it.

use std::fs;
use std::path::Path;

use sumac_kvstore::{Disk, Mirror, if_found};

use crate::{Error, Result};

/// The subfolder that holds the store.
pub(crate) const STORE: &str = "store";
/// Marks a folder that may lack requests which were answered.
pub(crate) const BACKUP_MARKER: &str = "is-a-backup";
/// Marks a folder that is still being made.
const INCOMPLETE_MARKER: &str = "is-incomplete";
/// The root of a new file system counts as empty.
const LOST_AND_FOUND: &str = "lost+found";

/// What a folder is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Service,
    Mirror,
    /// A mirror that the service has left is one too.
    Backup,
}

pub(crate) fn is_marked(disk: &Disk, root: &Path, marker: &str) -> Result<bool> {
    Ok(disk.exists(&root.join(marker))?)
}

impl Role {
    /// It fails for a folder whose making was not finished.
    pub(crate) fn of(disk: &Disk, root: &Path) -> Result<Self> {
        if is_marked(disk, root, INCOMPLETE_MARKER)? {
            Err(Error::Invalid(format!(
                "the making of {root:?} was not finished; remove it, and make it again"
            )))
        } else if is_marked(disk, root, BACKUP_MARKER)? {
            Ok(Self::Backup)
        } else if Mirror::is_marked(disk, root, STORE)? {
            Ok(Self::Mirror)
        } else {
            Ok(Self::Service)
        }
    }

    /// Refuses a folder that is only there to restore from.
    pub(crate) fn require_servable(self, root: &Path) -> Result<()> {
        let role = match self {
            Self::Service => return Ok(()),
            Self::Mirror => "mirror",
            Self::Backup => "backup",
        };
        Err(Error::Invalid(format!(
            "{root:?} is a {role}, which is never served; make a service from it with `sumac restore`"
        )))
    }
}

/// Has `fill` make a folder at `root`, which must be missing or empty. After an error nothing of it
/// stays, and after a crash it is known to be unfinished.
pub(crate) fn make_whole<T>(
    disk: &Disk,
    root: &Path,
    fill: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (is_new, marker) = (!root.exists(), root.join(INCOMPLETE_MARKER));
    disk.create_dir(root)?;
    // Of two makers at once, only one goes on, and so only one may clear the folder away.
    let folder = fs::File::open(root)?;
    if matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock))
        || disk.list(root)?.iter().any(|name| name != LOST_AND_FOUND)
    {
        Role::of(disk, root)?;
        return Err(Error::NotEmpty(root.to_owned()));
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
