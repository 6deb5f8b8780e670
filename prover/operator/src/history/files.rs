//! The folder of history: reading its files, and checking them.

use std::path::PathBuf;

use sumac_trace::ServiceId;

use super::record::Record;
use super::retention::{PER_FILE, Retention, floor};
use crate::damage::{Findings, Remedy};
use crate::segment::{self, Segment};
use crate::{Error, Folder, Result};

pub(super) struct HistoryFiles {
    pub(super) folder: Folder,
    /// Unknown only to a check whose trace is damaged.
    pub(super) service: Option<ServiceId>,
    pub(super) retention: Retention,
}

impl HistoryFiles {
    /// The files of a folder that keeps history.
    pub(super) fn of(folder: &Folder, service: Option<ServiceId>) -> Result<Option<Self>> {
        let Some(retention) = Retention::read(folder, service)? else {
            return match segment::list(&folder.disk, &folder.history())?.is_empty() {
                true => Ok(None),
                false => Err(Error::damaged(&folder.history_retention(), "it is missing")),
            };
        };
        Ok(Some(Self {
            folder: folder.clone(),
            service,
            retention,
        }))
    }

    /// The file that holds the request after `seq`.
    pub(super) fn path(&self, seq: u64) -> PathBuf {
        segment::path(&self.folder.history(), self.retention.file_after(seq))
    }

    fn open_at(&self, path: PathBuf, seq: u64) -> Result<Segment<Record>> {
        let after = self.retention.file_after(seq);
        let segment = Segment::open(&self.folder.disk, path.clone(), self.service, after)?;
        if segment.last() > floor(seq) + PER_FILE {
            return Err(Error::damaged(&path, "it holds too many requests"));
        }
        Ok(segment)
    }

    /// What `read` makes of the file with the request after `seq`, or else of the mirror's.
    pub(super) fn read<T>(
        &self,
        seq: u64,
        read: impl Fn(&Segment<Record>) -> Result<T>,
    ) -> Result<T> {
        let read = |path| read(&self.open_at(path, seq)?);
        segment::read_either(&self.folder.disk, &self.path(seq), read)
    }

    /// The records from just after `after` through `through`, which lie in one file.
    pub(super) fn records(&self, after: u64, through: u64) -> Result<Vec<Record>> {
        self.read(after, |segment| {
            segment.require(through)?;
            let records = segment.parts_after(after);
            records.take((through - after) as usize).collect()
        })
    }

    /// Checks the records from just after `after` through `through`, in the mirror too.
    pub(super) fn read_back(&self, after: u64, through: u64) -> Result<()> {
        for (after, through) in by_file(after, through) {
            for path in self.folder.disk.copies(&self.path(after)) {
                self.open_at(path, after)?.check(after, through)?;
            }
        }
        Ok(())
    }

    /// Removes the files that start before `seq`, in the mirror too.
    pub(super) fn remove_before(folder: &Folder, seq: u64) -> Result<()> {
        for side in folder.sides() {
            let held = segment::list(&side.disk, &side.history())?;
            for after in held.into_iter().filter(|after| *after < seq) {
                side.disk.remove(&segment::path(&side.history(), after))?;
            }
        }
        Ok(())
    }
}

/// Splits the requests from just after `after` through `through` where files end.
pub(super) fn by_file(after: u64, through: u64) -> impl Iterator<Item = (u64, u64)> {
    let starts = std::iter::successors(Some(after), |at| Some(floor(*at) + PER_FILE));
    let starts = starts.take_while(move |at| *at < through);
    starts.map(move |at| (at, through.min(floor(at) + PER_FILE)))
}

/// Checks the history of a service whose journal is pruned through `pruned`. `durable` tells how far
/// the journal reaches by now.
pub(crate) fn check(
    folder: &Folder,
    service: Option<ServiceId>,
    pruned: u64,
    durable: impl Fn() -> u64,
    found: &mut Findings,
) -> Result<()> {
    let files = HistoryFiles::of(folder, service);
    let Some(Some(files)) = found.note(&folder.history_retention(), Remedy::Restart, files)? else {
        return Ok(());
    };
    let start = || files.retention.start(durable());
    let later = segment::list(&folder.disk, &folder.history())?.into_iter();
    let later = later.filter(|after| *after >= pruned).map(|at| (at, at));
    for (after, through) in by_file(start(), pruned).chain(later) {
        let path = files.path(after);
        let checked = (files.open_at(path.clone(), after)).and_then(|it| it.check(after, through));
        if checked.is_err() && after >= start() {
            found.note(&path, Remedy::Replace, checked)?;
        }
    }
    Ok(())
}
