//! Finding where the journal ends after a stop of any kind, and making that end durable.

use crate::checkpoint::Checkpoint;
use crate::error::{Error, Result};
use crate::folder::{Folder, HEAD};
use crate::format::Mark;
use crate::journal::{Cursor, Head};

/// What a store's files hold, all of it checked.
pub(crate) struct Recovery {
    pub(crate) checkpoint: Mark,
    /// The end of what may have been acknowledged.
    pub(crate) acknowledged: Mark,
    /// The end of the whole entries, which may lie further.
    pub(crate) end: Mark,
}

impl Recovery {
    /// Reads every durable byte and changes none. `visit` sees each mark from the checkpoint on.
    pub(crate) fn read(folder: &Folder, visit: impl FnMut(&Mark)) -> Result<Self> {
        let head = Head::read(folder)?;
        let checkpoint = Checkpoint::open(folder)?;
        checkpoint.verify()?;
        checkpoint.snapshot(folder)?.verify()?;
        Self::of_journal(folder, checkpoint.mark, head, visit)
    }

    /// As [`Self::read`], for the journal alone.
    pub(crate) fn of_journal(
        folder: &Folder,
        checkpoint: Mark,
        head: Mark,
        mut visit: impl FnMut(&Mark),
    ) -> Result<Self> {
        let mut cursor = Cursor::new(folder, checkpoint);
        visit(&cursor.mark);
        let is_own = head.store == checkpoint.store;
        while is_own && cursor.mark.progress.position < head.progress.position {
            cursor
                .read()
                .map_err(|e| with_loss(e, &cursor.mark, &head))?;
            visit(&cursor.mark);
        }
        let acknowledged = cursor.mark;
        // The older slot of a head may lie before the checkpoint.
        let is_older = head.progress.position < acknowledged.progress.position;
        if head != acknowledged && !(is_older && is_own) {
            let detail = "it belongs to another history than the journal";
            return Err(Error::damaged(&folder.file(HEAD), detail));
        }
        // Whole entries beyond the head are kept: the head's newer slot may be the damaged part.
        loop {
            match cursor.read() {
                Ok(_) => visit(&cursor.mark),
                Err(Error::Damaged { .. }) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(Self {
            checkpoint,
            acknowledged,
            end: cursor.mark,
        })
    }

    /// Cuts off a torn tail, removes leftovers, and makes all the rest durable.
    pub(crate) fn repair(&self, folder: &Folder) -> Result<Head> {
        // The checkpoint's name must be durable before what it replaces is removed.
        folder.disk.sync_dir(&folder.path)?;
        let last_epoch = self.end.epoch() - u64::from(self.end.offset == 0);
        for epoch in self.acknowledged.epoch()..=last_epoch {
            let file = folder.disk.open(&folder.journal(epoch))?;
            if epoch == self.end.epoch() && file.size()? > self.end.offset {
                tracing::info!(file = ?file.path(), "dropping a torn, unacknowledged write");
                file.truncate(self.end.offset)?;
            }
            let is_first = epoch == self.acknowledged.epoch();
            file.rewrite_and_sync(if is_first {
                self.acknowledged.offset
            } else {
                0
            })?;
        }
        folder.remove_where(|name| name.is_needless(self.checkpoint.progress.cuts, last_epoch))?;
        let mut head = Head::open(folder)?;
        head.advance(&self.end)?;
        Ok(head)
    }
}

/// Adds to a report of damage what it puts at stake.
fn with_loss(error: Error, reached: &Mark, head: &Mark) -> Error {
    let Error::Damaged { path, detail } = error else {
        return error;
    };
    let (reached, acknowledged) = (reached.progress.seq, head.progress.seq);
    let detail = format!(
        "{detail} (the journal is whole through seq {reached}, and was acknowledged through seq \
         {acknowledged})"
    );
    Error::Damaged { path, detail }
}
