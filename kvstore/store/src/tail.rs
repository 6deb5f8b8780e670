//! Following the journal of a store that another process may be running.

use std::path::Path;

use crate::checkpoint::Checkpoint;
use crate::disk::Disk;
use crate::entry::{Commit, Entry, Position};
use crate::error::Result;
use crate::folder::Folder;
use crate::journal::{Cursor, Head};

/// Reads acknowledged commits, from the checkpoint on. It changes nothing and takes no lock.
pub struct Tail {
    folder: Folder,
    cursor: Cursor,
    acknowledged: Position,
}

impl Tail {
    /// A reader that stands at the checkpoint of the store in `folder`.
    pub fn open(disk: &Disk, folder: &Path) -> Result<Self> {
        let folder = Folder::new(disk, folder);
        Ok(Self {
            cursor: Cursor::new(&folder, Checkpoint::open(&folder)?.mark),
            acknowledged: Position::default(),
            folder,
        })
    }

    /// The last `seq` that it has read, or has passed over.
    pub fn seq(&self) -> u64 {
        self.cursor.mark.progress.seq
    }

    /// The next commit, or `None` if there is none yet. It passes over those that are pruned.
    pub fn next_commit(&mut self) -> Result<Option<Commit>> {
        loop {
            let at = self.cursor.mark.progress.position;
            if at >= self.acknowledged {
                self.acknowledged = Head::read(&self.folder)?.progress.position;
                if at >= self.acknowledged {
                    return Ok(None);
                }
            }
            match self.cursor.read() {
                Ok(Entry::Commit(commit)) => return Ok(Some(commit)),
                Ok(Entry::Cut(_)) => {}
                Err(error) => {
                    let pruned = Checkpoint::open(&self.folder)?.mark;
                    if pruned.progress.position <= at {
                        return Err(error);
                    }
                    self.cursor = Cursor::new(&self.folder, pruned);
                }
            }
        }
    }
}
