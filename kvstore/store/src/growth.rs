//! How much room the journal has come to take, against the checkpoint that it follows.

use crate::checkpoint::Checkpoint;
use crate::error::Result;
use crate::folder::Folder;

/// A file takes a block of the disk however short it is.
const MIN_FILE_BYTES: u64 = 4 << 10;

/// It holds for one checkpoint, and measures each file once.
pub(crate) struct Growth {
    /// What the checkpoint and its snapshot take, less the journal through `measured`.
    room: u64,
    measured: u64,
    /// Whether the journal through `measured` takes more than they do.
    is_outgrown: bool,
}

impl Growth {
    pub(crate) fn new(folder: &Folder) -> Result<Self> {
        let checkpoint = Checkpoint::open(folder)?;
        Ok(Self {
            room: checkpoint.file.size()? + checkpoint.snapshot(folder)?.file().size()?,
            measured: checkpoint.cut().number,
            is_outgrown: false,
        })
    }

    /// Whether the journal through `cut`, which must be durable, takes more than the checkpoint.
    pub(crate) fn outgrows(&mut self, folder: &Folder, cut: u64) -> Result<bool> {
        while !self.is_outgrown && self.measured < cut {
            let file = folder.disk.require(&folder.journal(self.measured + 1))?;
            let bytes = file.size()?.max(MIN_FILE_BYTES);
            self.is_outgrown = bytes > self.room;
            self.room = self.room.saturating_sub(bytes);
            self.measured += 1;
        }
        Ok(self.is_outgrown && self.measured <= cut)
    }
}
