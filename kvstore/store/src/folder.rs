//! The names of the files in a store's folder.

use std::path::{Path, PathBuf};

use crate::disk::{Disk, FolderLock, UNFINISHED};
use crate::error::{Error, Result};

pub(crate) const HEAD: &str = "head";
pub(crate) const CHECKPOINT: &str = "checkpoint";
pub(crate) const INDEX: &str = "sled";
/// Written at a clean stop. It vouches for the index.
pub(crate) const CLEAN_MARKER: &str = "seal";
const LOCK: &str = "lock";
const JOURNAL: &str = "journal-";
const SNAPSHOT: &str = "snapshot-";

/// A store's folder on a disk.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    pub(crate) disk: Disk,
    pub(crate) path: PathBuf,
}

impl Folder {
    pub(crate) fn new(disk: &Disk, path: &Path) -> Self {
        Self {
            disk: disk.clone(),
            path: path.to_owned(),
        }
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub(crate) fn journal(&self, epoch: u64) -> PathBuf {
        self.file(&format!("{JOURNAL}{epoch:010}"))
    }

    pub(crate) fn snapshot(&self, cut: u64) -> PathBuf {
        self.file(&format!("{SNAPSHOT}{cut:010}"))
    }

    /// Where a snapshot that takes several passes keeps the result of one.
    pub(crate) fn scratch(&self) -> PathBuf {
        self.file(&format!("merge{UNFINISHED}"))
    }

    pub(crate) fn lock(&self) -> Result<FolderLock> {
        lock_folder(&self.disk, &self.path)
    }

    /// Removes the files that `unwanted` picks.
    pub(crate) fn remove_where(&self, unwanted: impl Fn(Name) -> bool) -> Result<()> {
        for name in self.disk.list(&self.path)? {
            if unwanted(Name::of(&name)) {
                self.disk.remove(&self.file(&name))?;
            }
        }
        Ok(self.disk.sync_dir(&self.path)?)
    }
}

/// Takes a folder for this process alone.
pub fn lock_folder(disk: &Disk, path: &Path) -> Result<FolderLock> {
    let lock = disk.try_lock(&path.join(LOCK))?;
    lock.ok_or_else(|| Error::InUse(path.to_owned()))
}

/// What a file in the folder is, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    Journal(u64),
    Snapshot(u64),
    Unfinished,
    Other,
}

impl Name {
    pub(crate) fn of(name: &str) -> Self {
        let number = |prefix| name.strip_prefix(prefix)?.parse().ok();
        match (number(JOURNAL), number(SNAPSHOT)) {
            (Some(epoch), _) => Self::Journal(epoch),
            (_, Some(cut)) => Self::Snapshot(cut),
            _ if name.ends_with(UNFINISHED) => Self::Unfinished,
            _ => Self::Other,
        }
    }

    /// Whether a store with its checkpoint at `cut` and its end in `last_epoch` can do without it.
    pub(crate) fn is_needless(self, cut: u64, last_epoch: u64) -> bool {
        match self {
            Self::Journal(epoch) => epoch <= cut || epoch > last_epoch,
            // Later snapshots are made again from the journal, so they need not be checked.
            Self::Snapshot(number) => number != cut,
            Self::Unfinished => true,
            Self::Other => false,
        }
    }
}
