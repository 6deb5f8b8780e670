//! Writing the journal: the committer fills a queue, and the writer thread makes it durable.

use std::collections::VecDeque;

use super::{Head, codec};
use crate::disk::DiskFile;
use crate::entry::Entry;
use crate::error::Result;
use crate::folder::Folder;
use crate::format::{Mark, magic, put_frame};

/// Encoded entries that are not yet durable.
pub(crate) struct Queue {
    runs: VecDeque<Run>,
    /// The mark after the last entry.
    pub(crate) end: Mark,
}

/// Consecutive bytes of one epoch's file.
struct Run {
    epoch: u64,
    offset: u64,
    bytes: Vec<u8>,
}

impl Queue {
    pub(crate) fn new(end: Mark) -> Self {
        let runs = VecDeque::new();
        Self { runs, end }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.runs.iter().map(|run| run.bytes.len()).sum()
    }

    pub(crate) fn push(&mut self, entry: &Entry) {
        let (epoch, offset) = (self.end.epoch(), self.end.offset);
        let run = self.runs.pop_back_if(|run| run.epoch == epoch);
        let mut run = run.unwrap_or_else(|| Run {
            epoch,
            offset,
            bytes: Vec::new(),
        });
        if offset == 0 {
            run.bytes.extend(self.end.header(magic::JOURNAL));
        }
        let chain = put_frame(&mut run.bytes, self.end.chain, |out| {
            codec::encode(entry, out);
        });
        self.end = self
            .end
            .after(entry, run.offset + run.bytes.len() as u64, chain);
        self.runs.push_back(run);
    }

    /// Takes all that is queued, as one group.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.end))
    }
}

impl Mark {
    /// The mark after `entry`, whose frame ends at `end` and has the checksum `chain`.
    pub(super) fn after(self, entry: &Entry, end: u64, chain: u32) -> Self {
        let is_cut = matches!(entry, Entry::Cut(_));
        Self {
            store: self.store,
            progress: self.progress.after(entry),
            offset: if is_cut { 0 } else { end },
            chain,
        }
    }
}

/// The open end of the journal.
pub(crate) struct Appender {
    folder: Folder,
    head: Head,
    current: Option<(u64, DiskFile)>,
}

impl Appender {
    /// Goes on from `end`, where the journal stands.
    pub(crate) fn new(folder: Folder, head: Head, end: &Mark) -> Result<Self> {
        let open = || folder.disk.open(&folder.journal(end.epoch()));
        let file = (end.offset > 0).then(open).transpose()?;
        Ok(Self {
            folder,
            head,
            current: file.map(|file| (end.epoch(), file)),
        })
    }

    /// Fails if a file that the next group would go to has been removed, replaced or cut short.
    pub(crate) fn require_in_place(&self, end: &Mark) -> Result<()> {
        self.head.file().require_in_place()?;
        match &self.current {
            Some((epoch, file)) if *epoch == end.epoch() => Ok(file.require_in_place()?),
            _ => Ok(()),
        }
    }

    /// Makes `group` durable. After an error, call it again with the same group: what did not
    /// reach the disk for certain is still in there, and is written again.
    pub(crate) fn append(&mut self, group: &mut Queue) -> Result<()> {
        while let Some(run) = group.runs.front() {
            self.write(run)?;
            group.runs.pop_front();
        }
        self.head.advance(&group.end)
    }

    fn write(&mut self, run: &Run) -> Result<()> {
        let disk = &self.folder.disk;
        let file = match &self.current {
            Some((epoch, file)) if *epoch == run.epoch => file.clone(),
            _ => {
                // Without its folder the new file would fail as on a failing disk, for ever.
                self.head.file().require_in_place()?;
                disk.create(&self.folder.journal(run.epoch))?
            }
        };
        self.current = Some((run.epoch, file.clone()));
        file.write_at(run.offset, &run.bytes)?;
        file.sync()?;
        if run.offset == 0 {
            disk.sync_dir(&self.folder.path)?;
        }
        Ok(())
    }
}
