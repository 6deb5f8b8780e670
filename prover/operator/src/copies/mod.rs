//! Copies of a service's folder: backups, the mirror, and what keeps a stale copy from serving.
//!
//! A stale copy would give out a `seq` that a receipt already names, and the two receipts would
//! prove the operator a fraud. So neither a backup nor a mirror can be served, a restore wants
//! evidence, and a folder remembers its mirror even when it is copied by other means.

mod backup;
mod mirror;
mod moment;

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use sumac_kvstore::{Disk, if_found};
use sumac_trace::internal::Replay;
use sumac_trace::{ServiceId, TraceError};

pub use self::backup::{BackupOptions, Copied, RestoreOptions, back_up, restore};
pub(crate) use self::mirror::{attach, mark_if_behind};
use crate::{Error, Folder, Result};

/// The folders of segments.
const SEGMENTS: [fn(&Folder) -> PathBuf; 2] = [Folder::replies, Folder::history];

/// Refuses a folder whose own trace, which must be recovered, does not start with all of `other`.
pub(crate) fn require_not_behind(folder: &Folder, service: ServiceId, other: &Path) -> Result<()> {
    let (own, theirs) = (
        folder.disk.open_read(&folder.trace())?,
        folder.disk.open_read(other)?,
    );
    Replay::open(theirs.reader(0), Some(service)).map_err(|error| match error {
        TraceError::Io(error) => error.into(),
        error => Error::Invalid(format!("{other:?} is no trace of this service: {error}")),
    })?;
    let Some(offset) = first_difference(theirs.reader(0), own.reader(0))? else {
        return Ok(());
    };
    let detail = if offset < own.size()? {
        format!("the two differ from byte {offset} on")
    } else {
        format!("it has {} bytes, and the folder's {offset}", theirs.size()?)
    };
    let path = other.to_owned();
    Err(Error::Behind { path, detail })
}

/// Where `whole` stops starting with `prefix`, if it does.
fn first_difference(mut prefix: impl BufRead, mut whole: impl Read) -> io::Result<Option<u64>> {
    let (mut offset, mut found) = (0, Vec::new());
    while let wanted @ [_, ..] = prefix.fill_buf()? {
        let count = wanted.len();
        found.clear();
        whole.by_ref().take(count as u64).read_to_end(&mut found)?;
        if found != wanted {
            let alike = found.iter().zip(wanted).take_while(|(a, b)| a == b);
            return Ok(Some(offset + alike.count() as u64));
        }
        prefix.consume(count);
        offset += count as u64;
    }
    Ok(None)
}

/// Says of a file and its copy, which exists, whether the file is to be copied over it.
type Overwrites<'a> = &'a dyn Fn(&Path, &Path) -> bool;

/// Copies the finished files under `from`, if there is such a folder. Those that go away meanwhile
/// were pruned, and are not needed.
fn copy_tree(disk: &Disk, from: &Path, to: &Path, overwrites: Overwrites<'_>) -> io::Result<()> {
    let Some(names) = if_found(disk.list(from))? else {
        return Ok(());
    };
    disk.create_dir(to)?;
    for name in names.iter().filter(|name| is_finished(name)) {
        let (from, to) = (from.join(name), to.join(name));
        if from.is_dir() {
            copy_tree(disk, &from, &to, overwrites)?;
        } else if !to.exists() || overwrites(&from, &to) {
            copy_if_found(disk, &from, &to)?;
        }
    }
    disk.sync_dir(to)
}

fn is_finished(name: &str) -> bool {
    !name.starts_with('.') && !name.ends_with(".tmp")
}

fn copy_if_found(disk: &Disk, from: &Path, to: &Path) -> io::Result<()> {
    match disk.copy(from, to) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !from.exists() => Ok(()),
        copied => copied,
    }
}

/// Copies what changes only when the governor acts. It is written before the trace names it, so
/// it is copied after the trace.
fn copy_keys(from: &Folder, to: &Folder, overwrites: Overwrites<'_>) -> io::Result<()> {
    let disk = &to.disk;
    copy_tree(disk, &from.secrets(), &to.secrets(), overwrites)?;
    copy_tree(disk, &from.all_keys(), &to.all_keys(), overwrites)?;
    copy_tree(disk, &from.registry(), &to.registry(), overwrites)?;
    let (key, copy) = (from.governor_key(), to.governor_key());
    if !key.exists() {
        // Once the governor has taken its key away, no copy may stay behind in the mirror.
        disk.remove(&copy)?;
    } else if !copy.exists() || overwrites(&key, &copy) {
        copy_if_found(disk, &key, &copy)?;
    }
    disk.sync_dir(to.root())
}
