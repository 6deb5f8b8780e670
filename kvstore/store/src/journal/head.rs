//! The head: how far the journal was acknowledged.
//!
//! It has two slots, written in turn, so that a torn write leaves the other one whole.

use crate::disk::DiskFile;
use crate::error::{Error, Result};
use crate::folder::{Folder, HEAD};
use crate::format::{HEADER_BYTES, Mark, magic};

/// Keeps the slots in different pages.
const SLOT_BYTES: u64 = 4096;
const GAP: [u8; SLOT_BYTES as usize - HEADER_BYTES] = [0; _];

pub(crate) struct Head {
    file: DiskFile,
    next_slot: u64,
}

impl Head {
    /// Writes a whole new head.
    pub(crate) fn create(folder: &Folder, mark: &Mark) -> Result<()> {
        let slot = mark.header(magic::HEAD);
        let bytes = [&slot[..], &GAP, &slot].concat();
        Ok(folder.disk.write_atomic(&folder.file(HEAD), &bytes)?)
    }

    /// Safe while another process writes the head.
    pub(crate) fn read(folder: &Folder) -> Result<Mark> {
        Ok(newest(&folder.disk.require(&folder.file(HEAD))?)?.1)
    }

    /// Checks the bytes that a start can do without, and writes again.
    pub(crate) fn check_spare(folder: &Folder) -> Result<()> {
        let (file, mut gap) = (folder.disk.require(&folder.file(HEAD))?, GAP);
        for slot in [0, 1] {
            Mark::read(&file, slot * SLOT_BYTES, magic::HEAD)?;
        }
        file.read_at(HEADER_BYTES as u64, &mut gap)?;
        if gap != GAP {
            return Err(Error::damaged(file.path(), "its padding has changed"));
        }
        Ok(())
    }

    pub(crate) fn file(&self) -> &DiskFile {
        &self.file
    }

    pub(crate) fn open(folder: &Folder) -> Result<Self> {
        let file = folder.disk.open(&folder.file(HEAD))?;
        let (slot, _) = newest(&file)?;
        file.write_at(HEADER_BYTES as u64, &GAP)?;
        // The newest slot may not be durable yet, and must be before the other is overwritten.
        file.rewrite_and_sync(0)?;
        Ok(Self {
            file,
            next_slot: 1 - slot,
        })
    }

    pub(crate) fn advance(&mut self, mark: &Mark) -> Result<()> {
        let header = mark.header(magic::HEAD);
        self.file.write_at(self.next_slot * SLOT_BYTES, &header)?;
        self.file.sync()?;
        self.next_slot = 1 - self.next_slot;
        Ok(())
    }
}

fn newest(file: &DiskFile) -> Result<(u64, Mark)> {
    let [first, second] = [0, 1].map(|slot| Mark::read(file, slot * SLOT_BYTES, magic::HEAD));
    match (first, second) {
        (Err(error), _) | (_, Err(error)) if error.is_transient() => Err(error),
        (Ok(a), Ok(b)) if a.progress.position < b.progress.position => Ok((1, b)),
        (Ok(mark), _) => Ok((0, mark)),
        (_, Ok(mark)) => Ok((1, mark)),
        (Err(error), Err(_)) => Err(error),
    }
}
