//! Writing the trace's files.

use sumac_kvstore::{DiskFile, if_found};
use sumac_trace::ServiceId;
use sumac_trace::internal::Chain;

use super::bookmark::Bookmark;
use super::closes;
use super::inspect::Inspection;
use super::pending::Append;
use crate::{Error, Folder, Result};

/// A mirror's trace that lacks more than this is replaced as a whole.
const MAX_CATCH_UP_APPEND: u64 = 16 << 20;

#[derive(Clone)]
pub(crate) struct TraceFile {
    pub(super) folder: Folder,
    pub(super) service: ServiceId,
    trace: DiskFile,
    pending: DiskFile,
}

impl TraceFile {
    /// Makes the files durably hold what was `found` in them. The caller holds the store's lock.
    pub(crate) fn recover(folder: &Folder, found: &Inspection) -> Result<Self> {
        let disk = &folder.disk;
        let pending = match if_found(disk.open(&folder.pending_trace()))? {
            Some(pending) => pending,
            None => disk.create(&folder.pending_trace())?,
        };
        // An earlier process may have failed to sync it.
        pending.rewrite_and_sync(0)?;
        disk.sync_dir(folder.root())?;
        let file = Self {
            folder: folder.clone(),
            service: found.chain.service(),
            trace: disk.open(&folder.trace())?,
            pending,
        };
        if let Some(append) = &found.announced {
            file.apply(append)?;
        }
        let offset = found.chain.end().offset;
        if offset < file.trace.size()? {
            // A copy that was taken during an append ends like this.
            tracing::warn!(offset, "the trace ends inside an entry, which is cut off");
            file.trace.truncate(offset)?;
        }
        file.trace.sync()?;
        // So that a trace which is cut short from now on is known to be.
        if found.announced.as_ref().map(Append::end) != Some(offset) {
            file.append(&Append::new(file.service, offset, Vec::new()))?;
        }
        Ok(file)
    }

    fn append(&self, append: &Append) -> Result<()> {
        self.announce(append)?;
        self.apply(append)
    }

    /// The first step of an append. The one before it must have been applied.
    pub(super) fn announce(&self, append: &Append) -> Result<()> {
        self.pending.write_at(0, &append.to_record())?;
        Ok(self.pending.sync()?)
    }

    /// The second step of an append.
    pub(super) fn apply(&self, append: &Append) -> Result<()> {
        self.trace.write_at(append.offset, &append.bytes)?;
        Ok(self.trace.sync()?)
    }

    /// Adds what the trace of `ahead` has beyond this one, which it must start with.
    pub(crate) fn catch_up(&self, ahead: &Folder) -> Result<()> {
        let (offset, source) = (self.trace.size()?, ahead.disk.open_read(&ahead.trace())?);
        let missing = source.size()?.saturating_sub(offset);
        if missing > MAX_CATCH_UP_APPEND {
            return Ok(self
                .folder
                .disk
                .replace_with_copy(&source, &self.folder.trace())?);
        }
        let mut bytes = vec![0; missing as usize];
        source.read_at(offset, &mut bytes)?;
        self.append(&Append::new(self.service, offset, bytes))
    }

    /// Saves the state at the end of what has been applied. Without it the next start is slower.
    pub(crate) fn bookmark(&self, chain: &Chain) {
        if let Err(error) = closes::write(&self.folder, chain) {
            tracing::warn!(%error, "cannot note the trace's closes");
        }
        if let Err(error) = Bookmark::write(&self.folder, &self.trace, chain) {
            tracing::warn!(%error, "cannot bookmark the trace; the next start will be slower");
        }
    }

    /// Fails if the trace has been removed, replaced or cut short, here or in the mirror.
    pub(super) fn require_in_place(&self) -> Result<()> {
        Ok(self.trace.require_in_place()?)
    }

    /// `length` bytes from `offset`, all of which have been applied.
    pub(super) fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        if self.trace.read_at(offset, &mut bytes)? < length {
            return Err(Error::damaged(self.trace.path(), "it is cut short"));
        }
        Ok(bytes)
    }
}
