//! Beginning, resuming and ending a service's history, when it starts.

use std::collections::VecDeque;
use std::sync::Arc;

use sumac_kvstore::if_found;
use sumac_trace::ServiceId;

use super::files::HistoryFiles;
use super::filter::{self, Filter};
use super::record::Record;
use super::retention::{PER_FILE, Retention, floor};
use super::{History, Memory};
use crate::damage::{Findings, Remedy};
use crate::{Error, Folder, HistoryChoice, Result, segment};

impl History {
    /// The history of a service whose journal reaches `durable` and is pruned through `pruned`, if
    /// it keeps one. A new one starts just after `first`. The caller then pushes what the journal
    /// holds after [`Self::last`].
    pub(crate) fn open(
        folder: &Folder,
        service: ServiceId,
        choice: HistoryChoice,
        [first, pruned, durable]: [u64; 3],
    ) -> Result<Option<Self>> {
        let new = Retention {
            service: service.to_bytes().into(),
            after: first,
            requests: 0,
        };
        let (held, requests) = match choice {
            HistoryChoice::Erase => return erase(folder).map(|()| None),
            HistoryChoice::Remembered => (remembered(folder, service, &new)?, None),
            HistoryChoice::Keep(requests) => {
                (remembered(folder, service, &new)?.or(Some(new)), requests)
            }
        };
        let Some(mut retention) = held else {
            return Ok(None);
        };
        // What a shorter retention has let go does not come back under a longer one.
        let expired = retention.expired(durable);
        retention.after = retention.start(durable);
        retention.requests = requests.unwrap_or(retention.requests);
        folder.disk.create_dir(&folder.history())?;
        // A killed process may have left a name unsynced, and the journal is pruned on its word.
        folder.disk.sync_dir(&folder.history())?;
        retention.write(folder)?;
        let expired = expired.max(retention.expired(durable));
        HistoryFiles::remove_before(folder, expired)?;
        remove_filters(folder, expired)?;

        let start = retention.start(durable);
        let files = HistoryFiles {
            folder: folder.clone(),
            service: Some(service),
            retention,
        };
        let memory = load(&files, start.max(pruned), durable)?;
        for filter in filter::finished(&files, start, memory.after) {
            filter.check().or_else(|_| filter.write())?;
        }
        let history = Self::new(files, memory, start);
        // This mends the last file, on a side where it is damaged.
        history.save(history.last())?;
        Ok(Some(history))
    }
}

/// If the file that says so is damaged, all that the folder still holds is kept.
fn remembered(folder: &Folder, service: ServiceId, new: &Retention) -> Result<Option<Retention>> {
    match HistoryFiles::of(folder, Some(service)) {
        Err(Error::Store(error @ sumac_kvstore::Error::Damaged { .. })) => {
            tracing::warn!(%error, "all history is kept from now on, unless a limit is given again");
            let held = segment::list(&folder.disk, &folder.history())?;
            Ok(Some(Retention {
                after: held.first().copied().unwrap_or(new.after),
                ..new.clone()
            }))
        }
        files => Ok(files?.map(|files| files.retention)),
    }
}

/// The records after the last full file. The files must hold all through `needed`. Beyond that, the
/// journal's take the place of any that cannot be read.
fn load(files: &HistoryFiles, mut needed: u64, durable: u64) -> Result<Memory> {
    loop {
        let (after, end) = (files.retention.file_after(needed), floor(needed) + PER_FILE);
        let mut records = needed_records(files, after, needed)?;
        // Here the mirror does not stand in, so that each side is left with whole files.
        let further = files.read(needed, |segment| Ok(segment.last().min(durable)));
        let further = further.and_then(|last| {
            files.read_back(needed, last)?;
            files.records(needed, last.max(needed))
        });
        match further {
            Ok(further) => records.extend(further),
            Err(error) if error.is_transient() => return Err(error),
            Err(_) => {}
        }
        if after + (records.len() as u64) < end {
            let records = VecDeque::from_iter(records.into_iter().map(Arc::new));
            return Ok(Memory { after, records });
        }
        needed = end;
    }
}

/// The start of the last file, which the journal no longer holds. The file will be written again,
/// so damage stops the start while a good copy can still take its place.
fn needed_records(files: &HistoryFiles, after: u64, needed: u64) -> Result<Vec<Record>> {
    if after == needed {
        return Ok(Vec::new());
    }
    let (path, range) = (files.path(after), format!("{} to {needed}", after + 1));
    match files.records(after, needed) {
        Err(Error::Store(sumac_kvstore::Error::Damaged { detail, .. })) => {
            if files.folder.disk.exists(&path)? {
                return Err(Error::Invalid(format!(
                    "{path:?} is damaged: {detail}; put a good copy of it in its place, or remove \
                     it to give up the history of requests {range}"
                )));
            }
            tracing::error!(?path, "the history of requests {range} is lost");
            Ok((after..needed).map(|_| Record::default()).collect())
        }
        read => read,
    }
}

/// The retention goes last, so that what a crash leaves is still known to be history.
fn erase(folder: &Folder) -> Result<()> {
    remove_filters(folder, u64::MAX)?;
    for side in folder.sides() {
        // Every name, since a file that a crash left unfinished holds disclosures too.
        for name in if_found(side.disk.list(&side.history()))?.unwrap_or_default() {
            side.disk.remove(&side.history().join(name))?;
        }
        if_found(side.disk.sync_dir(&side.history()))?;
        side.disk.remove(&side.history_retention())?;
        side.disk.sync_dir(side.root())?;
    }
    Ok(())
}

/// Removes the filters that end at or before `seq`.
fn remove_filters(folder: &Folder, seq: u64) -> Result<()> {
    let (disk, filters) = (folder.disk.unmirrored(), folder.history_filters());
    let held = segment::list(&disk, &filters)?.into_iter();
    for after in held.filter(|after| after.saturating_add(filter::SPAN) <= seq) {
        disk.remove(&segment::path(&filters, after))?;
    }
    Ok(())
}

/// Checks the filters that are there.
pub(crate) fn check_filters(
    folder: &Folder,
    service: Option<ServiceId>,
    found: &mut Findings,
) -> Result<()> {
    let Ok(Some(files)) = HistoryFiles::of(folder, service) else {
        return Ok(());
    };
    for after in segment::list(&folder.disk, &folder.history_filters())? {
        let filter = Filter::covering(&files, after);
        found.note(&filter.path(), Remedy::Restart, filter.check())?;
    }
    Ok(())
}
