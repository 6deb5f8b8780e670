//! The trace on disk.
//!
//! Its entries have no checksums, and one that a reader has seen must never change. So each append
//! is first synced to `trace.pending`, and a restart makes that append again. The trace then has no
//! torn tail to guess about, and whatever does not parse is damage.
//!
//! `trace.bookmark` is the chain's state at some entry. It only spares a restart the reading of all
//! that lies before it.

use std::io;

use prost::Message;
use sumac_kvstore::{DiskFile, Progress};
use sumac_trace::internal::{Chain, Replay};
use sumac_trace::{Charter, TraceError};

use crate::checksummed;
use crate::{Error, Folder, Result};

/// How many bytes before a bookmark are kept in it, to show that it belongs to this trace.
const BOOKMARK_CONTEXT: usize = 64;
/// A mirror's trace that lacks more than this is replaced as a whole.
const MAX_CATCH_UP_APPEND: u64 = 16 << 20;

/// Bytes to add to the trace.
#[derive(Message)]
pub(super) struct Append {
    #[prost(uint64, tag = "1")]
    pub(super) offset: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub(super) bytes: Vec<u8>,
}

#[derive(Message)]
struct Bookmark {
    #[prost(bytes = "vec", tag = "1")]
    chain: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    context: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct TraceFile {
    folder: Folder,
    trace: DiskFile,
    pending: DiskFile,
}

impl TraceFile {
    /// Finishes the last append and reads the trace, all of which is durable afterwards. The
    /// caller holds the store's lock.
    pub(crate) fn recover(folder: &Folder) -> Result<(Self, Chain)> {
        let (disk, path) = (&folder.disk, folder.trace());
        let pending = match disk.open(&folder.pending_trace()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                disk.create(&folder.pending_trace())?
            }
            pending => pending?,
        };
        // An earlier process may have failed to sync it.
        pending.rewrite_and_sync(0)?;
        disk.sync_dir(folder.root())?;
        let file = Self {
            folder: folder.clone(),
            trace: disk.open(&path)?,
            pending,
        };

        let mut written = 0;
        if let Some(append) = file.announced()? {
            file.require_length(append.offset)?;
            file.apply(&append)?;
            written = append.offset + append.bytes.len() as u64;
        }
        let chain = replay(folder)?;
        let end = chain.end().offset;
        if end < written {
            return Err(Error::damaged(
                &path,
                format!("the entry at byte {end} has no end"),
            ));
        } else if end < file.trace.size()? {
            // A copy that was taken during an append ends like this.
            tracing::warn!(
                offset = end,
                "the trace ends inside an entry, which is cut off"
            );
            file.trace.truncate(end)?;
        }
        file.trace.sync()?;
        Ok((file, chain))
    }

    fn require_length(&self, length: u64) -> Result<()> {
        let size = self.trace.size()?;
        if size < length {
            return Err(shortened(&self.folder, size, length));
        }
        Ok(())
    }

    /// The last append that was announced whole. One that was not has not touched the trace.
    fn announced(&self) -> Result<Option<Append>> {
        let path = self.folder.pending_trace();
        let bytes = self.folder.disk.read(&path)?;
        let record = bytes
            .split_first_chunk()
            .and_then(|(length, rest)| rest.get(..u64::from_be_bytes(*length).try_into().ok()?));
        match record.map(|record| checksummed::decode(&path, record)) {
            Some(Ok(message)) => Ok(Append::decode(message).ok()),
            Some(Err(error @ Error::Store(sumac_kvstore::Error::UnknownVersion { .. }))) => {
                Err(error)
            }
            _ => Ok(None),
        }
    }

    /// The first step of an append. The one before it must have been applied.
    pub(super) fn announce(&self, append: &Append) -> Result<()> {
        let record = checksummed::encode(&append.encode_to_vec());
        self.pending.write_at(
            0,
            &[&(record.len() as u64).to_be_bytes(), &record[..]].concat(),
        )?;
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
        let append = Append { offset, bytes };
        self.announce(&append)?;
        self.apply(&append)
    }

    /// Saves the state at the end of what has been applied.
    pub(super) fn bookmark(&self, chain: &Chain) -> Result<()> {
        let context = context(&self.trace, chain)?;
        let bookmark = Bookmark {
            chain: chain.to_bytes(),
            context,
        };
        Ok(self.folder.disk.write_atomic(
            &self.folder.bookmark(),
            &checksummed::encode(&bookmark.encode_to_vec()),
        )?)
    }

    /// `length` bytes from `offset`, all of which have been applied.
    pub(super) fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        if self.trace.read_at(offset, &mut bytes)? < length {
            return Err(shortened(
                &self.folder,
                self.trace.size()?,
                offset + length as u64,
            ));
        }
        Ok(bytes)
    }
}

/// The genesis and the amendments, as a folder's trace has them.
pub fn read_charter(folder: &Folder) -> Result<Charter> {
    Ok(replay(folder)?.charter().clone())
}

/// The trace is written from the journal, and the journal is pruned only behind a durable close.
pub(crate) fn check_against_journal(
    folder: &Folder,
    chain: &Chain,
    journal: Progress,
    pruned: u64,
) -> Result<()> {
    let cuts = chain.next_cut().epoch - 1;
    if chain.executed() > journal.seq || cuts > journal.cuts {
        let detail = format!(
            "it has {} requests and {cuts} cuts, the journal {} and {}",
            chain.executed(),
            journal.seq,
            journal.cuts
        );
        return Err(Error::Stale {
            path: folder.trace(),
            detail,
        });
    } else if chain.epochs() < pruned {
        let detail = format!("it lacks the close of epoch {pruned}");
        return Err(Error::damaged(&folder.trace(), detail));
    }
    Ok(())
}

/// The state after the trace's last whole entry. It writes nothing and takes no lock.
pub(crate) fn replay(folder: &Folder) -> Result<Chain> {
    let path = folder.trace();
    let trace = folder.disk.open_read(&path)?;
    let replay = match bookmarked(folder, &trace)? {
        Some(chain) => Ok(Replay::resume(trace.reader(chain.end().offset), chain)),
        None => Replay::open(trace.reader(0), None),
    };
    replay
        .and_then(Replay::finish)
        .map_err(|error| match error {
            TraceError::Io(error) => error.into(),
            TraceError::NoGenesis => Error::damaged(&path, "it ends before its genesis does"),
            error => Error::damaged(&path, error),
        })
}

fn bookmarked(folder: &Folder, trace: &DiskFile) -> Result<Option<Chain>> {
    // An unreadable bookmark costs only time.
    let Ok(Some(bookmark)) = checksummed::read::<Bookmark>(&folder.disk, &folder.bookmark()) else {
        return Ok(None);
    };
    let Ok(chain) = Chain::from_bytes(&bookmark.chain) else {
        return Ok(None);
    };
    let (size, offset) = (trace.size()?, chain.end().offset);
    if size < offset {
        return Err(shortened(folder, size, offset));
    } else if context(trace, &chain)? != bookmark.context {
        let detail = format!("the entry that ends at byte {offset} has changed");
        return Err(Error::damaged(&folder.trace(), detail));
    }
    Ok(Some(chain))
}

fn context(trace: &DiskFile, chain: &Chain) -> Result<Vec<u8>> {
    let mut bytes = vec![0; BOOKMARK_CONTEXT];
    trace.read_at(
        chain.end().offset.saturating_sub(BOOKMARK_CONTEXT as u64),
        &mut bytes,
    )?;
    Ok(bytes)
}

fn shortened(folder: &Folder, size: u64, had: u64) -> Error {
    Error::damaged(
        &folder.trace(),
        format!("it has {size} bytes, and once had {had}"),
    )
}
