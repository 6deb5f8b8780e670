//! Sumac's durable store: records in sled, a synced journal, cuts and snapshots.
#![allow(unused, missing_docs)]
mod entry;
mod error;
pub use entry::*;
pub use error::*;
use std::{io, ops::RangeInclusive, path::Path, sync::Arc};

/// All durable I/O. Errors name the path. Files are 0600, folders 0700. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Disk;
impl Disk {
    pub fn real() -> Self { Self }
    /// Makes the folder and its parents, durably. Fine if it exists.
    pub fn create_dir(&self, path: &Path) -> io::Result<()> { todo!() }
    /// A new empty file (replaces any). Its name is durable only after `sync_dir`.
    pub fn create(&self, path: &Path) -> io::Result<DiskFile> { todo!() }
    /// An existing file, to read and write.
    pub fn open(&self, path: &Path) -> io::Result<DiskFile> { todo!() }
    /// An existing file, to read.
    pub fn open_read(&self, path: &Path) -> io::Result<DiskFile> { todo!() }
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> { todo!() }
    /// Creates or replaces a whole file: atomic and durable.
    pub fn write_atomic(&self, path: &Path, bytes: &[u8]) -> io::Result<()> { todo!() }
    pub fn rename(&self, from: &Path, to: &Path) -> io::Result<()> { todo!() }
    /// Fine if it is missing.
    pub fn remove(&self, path: &Path) -> io::Result<()> { todo!() }
    pub fn sync_dir(&self, path: &Path) -> io::Result<()> { todo!() }
    /// Sorted names.
    pub fn list(&self, path: &Path) -> io::Result<Vec<String>> { todo!() }
}
/// Clone + Send + Sync. After a failed write or sync, write the same bytes again and then sync.
#[derive(Clone, Debug)]
pub struct DiskFile;
impl DiskFile {
    pub fn size(&self) -> io::Result<u64> { todo!() }
    /// Fills `buffer` unless the file ends first; returns the count.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> { todo!() }
    /// Writes all of `bytes`.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> { todo!() }
    pub fn truncate(&self, size: u64) -> io::Result<()> { todo!() }
    pub fn sync(&self) -> io::Result<()> { todo!() }
    /// A buffered reader from `offset`.
    pub fn reader(&self, offset: u64) -> impl io::BufRead + Send + use<> { io::empty() }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options { pub cache_bytes: u64 }

/// Send + Sync; share it in an `Arc`. Calls block unless they say otherwise. Dropping closes it.
pub struct Store;
impl Store {
    /// Makes an empty store in `folder` (a subfolder of the service's).
    pub fn create(disk: &Disk, folder: &Path) -> Result<()> { todo!() }
    /// For benchmarks: a store whose snapshot 0 holds these records (ascending keys, seq 0).
    pub fn create_with_unproven_records(disk: &Disk, folder: &Path, records: impl IntoIterator<Item = (Key, Vec<u8>)>) -> Result<()> { todo!() }
    /// Locks the folder and recovers. Everything in the journal is durable when it returns.
    pub fn open(disk: &Disk, folder: &Path, options: &Options) -> Result<Self> { todo!() }
    /// An optimistic transaction. Does not block.
    pub fn begin(&self) -> Transaction { todo!() }
    /// For the second attempt, after a conflict: waits its turn (FIFO), and then cannot conflict.
    /// Commit or drop it promptly; never wait for another transaction while holding it.
    pub fn begin_protected(&self) -> Transaction { todo!() }
    /// Ends the epoch. `payload(number, last seq)` runs inside the committer.
    pub fn cut(&self, payload: impl FnOnce(u64, u64) -> Vec<u8>) -> Result<(Position, Cut)> { todo!() }
    pub fn note(&self, payload: Vec<u8>) -> Result<Position> { todo!() }
    /// Await it, or `.wait()`. Ok once `position` is durable (it may lie in the future). Err while
    /// the disk fails: the entry is NOT undone; it becomes durable when the disk recovers, or is lost in a crash.
    pub fn durable(&self, position: Position) -> Durable { todo!() }
    /// What is durable, and so may be revealed. Does not block.
    pub fn progress(&self) -> Progress { todo!() }
    /// What is committed, durable or not. Never reveal it.
    pub fn pending_progress(&self) -> Progress { todo!() }
    /// Err while commits are refused (full disk, closed).
    pub fn health(&self) -> Result<()> { todo!() }
    /// Reads durable entries in order, from just after commit `seq` or the checkpoint's cut, whichever is later (0: all that is kept).
    pub fn journal_after(&self, seq: u64) -> Result<JournalReader> { todo!() }
    /// The records at a cut, not below the checkpoint's. Built on first use (slow; waits for the cut to be durable).
    pub fn snapshot(&self, cut: u64) -> Result<Snapshot> { todo!() }
    /// Call once the epoch's close is durable. Atomically stores your data with the snapshot at `cut`,
    /// then prunes the journal through that cut and older snapshots.
    pub fn save_checkpoint(&self, cut: u64, data: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> Result<()> { todo!() }
    /// The latest checkpoint: cut 0 with no data in a new store.
    pub fn checkpoint(&self) -> Result<Checkpoint> { todo!() }
    /// Syncs what is pending, stops the writer and unlocks the folder. Idempotent.
    pub fn close(&self) -> Result<()> { todo!() }
}
/// Send + 'static.
pub struct Transaction;
impl Transaction {
    pub fn get(&mut self, key: &Key) -> Result<Option<Vec<u8>>> { todo!() }
    /// The first present record from that end.
    pub fn seek(&mut self, range: RangeInclusive<Key>, direction: Direction) -> Result<Option<(Key, Vec<u8>)>> { todo!() }
    /// Whether all reads still hold. Optimistic reads are no snapshot: ask before you believe a failed execution.
    pub fn is_current(&self) -> Result<bool> { todo!() }
    /// `touched`: distinct keys with their new values; each is restamped. Keys that were read but are not
    /// listed (a hint's) are only validated. `admit(seq)` runs inside the one committer, after validation:
    /// check expiry and duplicates there and return the payload. Once it returns Ok (within MAX_PAYLOAD_BYTES) the commit stands.
    pub fn commit<E>(self, touched: Vec<(Key, Option<Vec<u8>>)>, admit: impl FnOnce(u64) -> Result<Vec<u8>, E>) -> Result<(Position, Commit), CommitError<E>> { todo!() }
}
pub struct Durable;
impl Durable { pub fn wait(self) -> Result<()> { todo!() } }
impl Future for Durable {
    type Output = Result<()>;
    fn poll(self: std::pin::Pin<&mut Self>, _: &mut std::task::Context<'_>) -> std::task::Poll<Result<()>> { todo!() }
}
/// Send + 'static. To follow the journal: on `None`, await `store.durable(reader.position().next())`.
pub struct JournalReader;
impl JournalReader {
    /// `None` at the durable end, for now. May be called again after an error.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> { todo!() }
    /// The position of the last entry read.
    pub fn position(&self) -> Position { todo!() }
}
/// Clone + Send + Sync. All records at a cut in key order, with the absent ones of that epoch only.
#[derive(Clone)]
pub struct Snapshot;
impl Snapshot {
    pub fn cut(&self) -> &Cut { todo!() }
    pub fn record_count(&self) -> u64 { todo!() }
    /// From the record with this index (from 0) to the end.
    pub fn records_from(&self, index: u64) -> Records { todo!() }
}
pub struct Records;
impl Iterator for Records {
    type Item = Result<(Key, Record)>;
    fn next(&mut self) -> Option<Self::Item> { todo!() }
}
pub struct Checkpoint;
impl Checkpoint {
    pub fn cut(&self) -> &Cut { todo!() }
    /// Your data, checksummed as it streams.
    pub fn data(&self) -> impl io::Read + Send + use<> { io::empty() }
}
