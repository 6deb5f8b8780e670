//! Reading the journal back.

use std::sync::Arc;

use super::codec;
use crate::disk::DiskFile;
use crate::durable::Watermark;
use crate::entry::{Entry, Position};
use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::format::{Frame, HEADER_BYTES, Mark, magic};

/// Walks the journal's files, and checks all that it reads.
pub(crate) struct Cursor {
    folder: Folder,
    file: Option<DiskFile>,
    pub(crate) mark: Mark,
}

impl Cursor {
    pub(crate) fn new(folder: &Folder, mark: Mark) -> Self {
        Self {
            folder: folder.clone(),
            file: None,
            mark,
        }
    }

    /// The next entry, which has to be there. An error leaves the cursor where it was.
    pub(crate) fn read(&mut self) -> Result<Entry> {
        let file = match self.file.take() {
            Some(file) => file,
            None => self.open()?,
        };
        let offset = self.mark.offset.max(HEADER_BYTES as u64);
        let frame = Frame::read(&file, offset, self.mark.chain)?;
        let entry = codec::decode(&frame.body, self.mark.progress).ok_or_else(|| {
            let detail = format!("the entry at byte {offset} is malformed or out of order");
            Error::damaged(file.path(), detail)
        })?;
        self.mark = self.mark.after(&entry, frame.end, frame.checksum);
        self.file = (self.mark.offset != 0).then_some(file);
        Ok(entry)
    }

    fn open(&self) -> Result<DiskFile> {
        let path = self.folder.journal(self.mark.epoch());
        let file = self.folder.disk.require(&path)?;
        if self.mark.offset == 0 && Mark::read(&file, 0, magic::JOURNAL)? != self.mark {
            return Err(Error::damaged(&path, "it belongs to another history"));
        }
        Ok(file)
    }
}

/// Reads the durable entries of a running store, in order.
///
/// To follow the journal, await `store.durable(reader.position().next())` whenever
/// [`next_entry`](Self::next_entry) gives `None`.
pub struct JournalReader {
    cursor: Cursor,
    watermark: Arc<Watermark>,
}

impl JournalReader {
    /// A reader that stands just after commit `seq`, or at `start` if that is later.
    pub(crate) fn new(
        folder: &Folder,
        watermark: Arc<Watermark>,
        start: Mark,
        seq: u64,
    ) -> Result<Self> {
        if seq > watermark.progress().seq {
            return Err(Error::Invalid(format!("the journal ends before seq {seq}")));
        }
        let mut cursor = Cursor::new(folder, start);
        while cursor.mark.progress.seq < seq {
            cursor.read()?;
        }
        Ok(Self { cursor, watermark })
    }

    /// The next entry, or `None` if no more is durable yet. It may be called again after an error.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        if self.position() >= self.watermark.progress().position {
            return Ok(None);
        }
        self.cursor.read().map(Some)
    }

    /// The position of the last entry read.
    pub fn position(&self) -> Position {
        self.cursor.mark.progress.position
    }
}
