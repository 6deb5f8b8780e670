//! The folder of replies: which file holds which, and reading them.

use std::path::PathBuf;
use std::sync::Arc;

use sumac_kvstore::Disk;
use sumac_trace::{EXPIRY_WINDOW, ServiceId};

use super::reply::Reply;
use crate::options::REPLY_RETENTION;
use crate::segment::{self, Segment};
use crate::{Error, Folder, Result};

/// How replies are divided into files, and how many are kept.
#[derive(Clone, Copy)]
pub(super) struct Retention {
    pub(super) per_file: u64,
    pub(super) remembered: u64,
}

impl Retention {
    /// `per_file` is part of the folder's format.
    const STANDARD: Self = Self {
        per_file: 4096,
        remembered: EXPIRY_WINDOW + REPLY_RETENTION,
    };

    /// The last multiple of `per_file` at or below `seq`.
    pub(super) fn floor(self, seq: u64) -> u64 {
        seq - seq % self.per_file
    }

    /// The last `seq` that may be forgotten once `durable` is durable.
    pub(super) fn horizon(self, durable: u64) -> u64 {
        self.floor(durable.saturating_sub(self.remembered))
    }
}

pub(crate) struct ReplyFiles {
    pub(super) disk: Disk,
    pub(super) folder: PathBuf,
    pub(super) retention: Retention,
    /// Unknown only to a check whose trace is damaged.
    pub(super) service: Option<ServiceId>,
}

impl ReplyFiles {
    pub(crate) fn of(folder: &Folder, service: Option<ServiceId>) -> Self {
        Self {
            disk: folder.disk.clone(),
            folder: folder.replies(),
            retention: Retention::STANDARD,
            service,
        }
    }

    /// The file whose first reply follows `after`.
    pub(super) fn path(&self, after: u64) -> PathBuf {
        segment::path(&self.folder, after)
    }

    /// The `seq` before the first reply of each file that is there.
    pub(super) fn list(&self) -> Result<Vec<u64>> {
        segment::list(&self.disk, &self.folder)
    }

    pub(super) fn open(&self, after: u64) -> Result<Segment<Reply>> {
        self.open_at(self.path(after), after)
    }

    fn open_at(&self, path: PathBuf, after: u64) -> Result<Segment<Reply>> {
        let segment = Segment::open(&self.disk, path.clone(), self.service, after)?;
        if segment.last() > after + self.retention.per_file {
            return Err(Error::damaged(&path, "it holds too many replies"));
        }
        Ok(segment)
    }

    pub(super) fn write(&self, after: u64, replies: &[Arc<Reply>]) -> Result<()> {
        self.disk.create_dir(&self.folder)?;
        Segment::<Reply>::write(&self.disk, &self.path(after), self.service, after, replies)
    }

    /// Reads a reply, from the mirror if the folder's is damaged.
    pub(super) fn read(&self, seq: u64) -> Result<Reply> {
        let after = self.retention.floor(seq - 1);
        let read = |path| self.open_at(path, after)?.part(seq);
        segment::read_either(&self.disk, &self.path(after), read)
    }

    /// Checks the replies from just after `after` through `through`, in the mirror too.
    pub(super) fn read_back(&self, after: u64, through: u64) -> Result<()> {
        let per_file = self.retention.per_file;
        for start in (self.retention.floor(after)..through).step_by(per_file as usize) {
            for path in self.disk.copies(&self.path(start)) {
                (self.open_at(path, start)?).check(after, through.min(start + per_file))?;
            }
        }
        Ok(())
    }

    /// Checks every file of a service whose journal is pruned through `pruned`, and says what is
    /// wrong with each. `durable` tells how far the journal reaches by now.
    pub(crate) fn check(&self, pruned: u64, durable: impl Fn() -> u64) -> Result<Vec<Error>> {
        let (per_file, horizon) = (self.retention.per_file, || {
            self.retention.horizon(durable())
        });
        let needed = (horizon()..pruned).step_by(per_file as usize);
        let later = self.list()?.into_iter().filter(|after| *after >= pruned);
        let check = |after: u64| {
            let checked = self.open(after);
            let checked = checked.and_then(|file| file.check(after, pruned.min(after + per_file)));
            let error = checked.err().filter(|_| after >= horizon())?;
            Some(match error.is_transient() {
                true => Error::damaged(&self.path(after), error),
                false => error,
            })
        };
        Ok(needed.chain(later).filter_map(check).collect())
    }
}
