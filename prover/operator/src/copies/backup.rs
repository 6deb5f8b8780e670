//! Making a backup, and making a service from a backup or a mirror.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use sumac_kvstore::{Disk, Store};
use sumac_trace::ServiceId;

use super::{
    BACKUP_MARKER, INCOMPLETE_MARKER, copy_if_found, copy_keys, copy_tree, mirror,
    require_complete, require_not_behind,
};
use crate::replies::{Replies, Retention};
use crate::trace::{TraceFile, check_against_journal};
use crate::{Error, Folder, Result};

/// What a copy holds. All of it has been read back and checked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// The service id.
    pub service: ServiceId,
    /// The last `seq`.
    pub executed: u64,
    /// The last `seq` of the last closed epoch.
    pub audited: u64,
    /// The mirror that the copy is held against whenever it is served.
    #[serde(skip)]
    pub mirror: Option<PathBuf>,
}

/// What shows that a restored service is not stale. A mirror that the source names, or is, counts
/// by itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RestoreOptions {
    /// Where the service's mirror is now, if it has moved.
    pub mirror: Option<PathBuf>,
    /// Copies of the trace that the service must not be behind.
    pub not_behind: Vec<PathBuf>,
    /// Restores with no evidence. If requests were answered after the backup, their `seq` is given
    /// out again, and their receipts prove the operator a fraud.
    pub risk_reusing_seq: bool,
}

/// Copies the service in `root`, running or not, to `backup`, which must be missing or empty. The
/// copy holds every request that was answered before the call.
pub fn back_up(disk: &Disk, root: &Path, backup: &Path) -> Result<Copied> {
    let source = Folder::open(disk, root)?;
    make(&source, backup, |copy, _| {
        Ok(disk.write_atomic(&copy.root().join(BACKUP_MARKER), &[])?)
    })
}

/// Makes a service in `root`, which must be missing or empty, from a backup or a mirror.
pub fn restore(
    disk: &Disk,
    source: &Path,
    root: &Path,
    options: &RestoreOptions,
) -> Result<Copied> {
    let source = Folder::open(disk, source)?;
    let named = match &options.mirror {
        Some(path) => Some(std::path::absolute(path)?),
        None => mirror_of(&source)?,
    };
    let mirror = match named {
        Some(path) if mirror::is_current(disk, &path)? => Some(path),
        Some(path) if options.mirror.is_some() => {
            return Err(Error::Invalid(format!(
                "{path:?} is not a mirror in use; check the path, and that its disk is mounted"
            )));
        }
        _ if !options.not_behind.is_empty() || options.risk_reusing_seq => None,
        gone => return Err(Error::NoEvidence { mirror: gone }),
    };
    make(&source, root, |copy, copied| {
        for trace in &options.not_behind {
            require_not_behind(copy, copied.service, trace)?;
        }
        if let Some(root) = &mirror {
            mirror::check(copy, copied.service, root)?;
        }
        copied.mirror = mirror;
        copy.set_mirror(copied.mirror.as_deref())
    })
}

/// The mirror that holds whatever the service has done since `source` was written.
fn mirror_of(source: &Folder) -> Result<Option<PathBuf>> {
    if mirror::is_current(&source.disk, source.root())? {
        return Ok(Some(std::path::absolute(source.root())?));
    }
    source.mirror()
}

/// Copies `source` to `root`, checks the copy and lets `finish` decide on it. After an error,
/// nothing of the copy stays.
fn make(
    source: &Folder,
    root: &Path,
    finish: impl FnOnce(&Folder, &mut Copied) -> Result<()>,
) -> Result<Copied> {
    require_complete(source)?;
    let (disk, is_new) = (&source.disk, !root.exists());
    disk.create_dir(root)?;
    if disk.list(root)?.iter().any(|name| name != LOST_AND_FOUND) {
        return Err(Error::Invalid(format!(
            "{root:?} is not empty, and nothing is overwritten; choose a new folder"
        )));
    }
    let (copy, marker) = (Folder::at(disk, root), root.join(INCOMPLETE_MARKER));
    let made = || {
        disk.write_atomic(&marker, &[])?;
        let mut copied = fill(source, &copy)?;
        finish(&copy, &mut copied)?;
        disk.remove(&marker)?;
        disk.sync_dir(root)?;
        Ok(copied)
    };
    made().map_err(|error| {
        discard(root, is_new);
        blame_source(error, source, &copy)
    })
}

/// The root of a new file system counts as empty.
const LOST_AND_FOUND: &str = "lost+found";

fn fill(source: &Folder, copy: &Folder) -> Result<Copied> {
    let disk = &copy.disk;
    let journal = sumac_kvstore::back_up(disk, &source.store(), &copy.store(), || {
        // An append is announced before it is made, so in this order the copy can finish it.
        copy_if_found(disk, &source.pending_trace(), &copy.pending_trace())?;
        disk.copy(&source.trace(), &copy.trace())?;
        Ok(copy_tree(disk, &source.replies(), &copy.replies())?)
    })?;
    copy_keys(source, copy)?;
    let mirror = mirror_of(source)?;
    copy.set_mirror(mirror.as_deref())?;

    let pruned = Store::inspect_checkpoint(disk, &copy.store())?;
    let (_, chain) = TraceFile::recover(copy)?;
    check_against_journal(copy, &chain, journal, pruned.cuts)?;
    Replies::open(
        disk,
        copy.replies(),
        Retention::STANDARD,
        pruned.seq,
        journal.seq,
    )?;
    copy.operator_keys(chain.charter())?;
    copy.blinding_secret()?;
    Ok(Copied {
        service: chain.service(),
        executed: journal.seq,
        audited: chain.audited(),
        mirror,
    })
}

/// Damage is found in the copy, which is gone by the time that the user reads of it.
fn blame_source(mut error: Error, source: &Folder, copy: &Folder) -> Error {
    use sumac_kvstore::Error::{Damaged, UnknownVersion};
    if let Error::Store(Damaged { path, .. } | UnknownVersion { path, .. })
    | Error::Stale { path, .. } = &mut error
        && let Ok(relative) = path.strip_prefix(copy.root())
    {
        *path = source.root().join(relative);
    }
    error
}

/// Empties a folder that was empty before the copy. The marker goes last, so whatever cannot be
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
        super::if_found(fs::remove_file(root.join(INCOMPLETE_MARKER)))?;
        if is_new { fs::remove_dir(root) } else { Ok(()) }
    };
    if let Err(error) = discard() {
        tracing::warn!(%error, ?root, "cannot remove the unfinished copy");
    }
}
