//! The current records, in sled.
//!
//! sled's `flush` does not survive a power cut, and sled promises nothing about damaged files. So
//! it is only ever opened on the very bytes that a clean stop left, which a marker vouches for.
//! Those may have been damaged before the stop, so it is kept only if its records are also those of
//! the snapshot and the journal. In every other case it is thrown away and built again from them.

use std::fs;
use std::io::{self, BufRead};
use std::ops::RangeInclusive;
use std::os::unix::fs::PermissionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use crate::checkpoint::Checkpoint;
use crate::disk::{Disk, if_found};
use crate::entry::{Direction, Entry, Key, Position, Record};
use crate::error::{Error, Result};
use crate::folder::{CLEAN_MARKER, Folder, INDEX};
use crate::format::{Frame, HEADER_BYTES, Input, Mark, magic, put_frame};
use crate::journal::Cursor;
use crate::tally::Tally;

// Absent records lie apart, so that searches never step over them and erasing visits only them.
const PRESENT: u8 = b'p';
const ABSENT: u8 = b'a';

/// An open sled. Any thread may read; only the writer thread writes.
pub(crate) struct Index {
    db: sled::Db,
    disk: Disk,
    path: PathBuf,
    /// Names sled's folder. A dropped instance may go on removing files for a moment, so no
    /// rebuilt one takes its path.
    generation: u64,
}

impl Index {
    /// The index as of `end`: the one that a clean stop left if it is that, or else a new one.
    pub(crate) fn recover(
        folder: &Folder,
        end: &Mark,
        tally: Tally,
        cache_bytes: u64,
    ) -> Result<Self> {
        let folder = Folder::new(&folder.disk.unmirrored(), &folder.path);
        let sealed = Self::sealed(&folder);
        // First, so that files which make sled abort do so only once.
        folder.disk.remove(&folder.file(CLEAN_MARKER))?;
        let doubt = |reason: &str| Error::Invalid(reason.to_owned());
        let reopen = || match sealed? {
            None => Err(doubt("the last stop was not clean")),
            Some((mark, _)) if mark != *end => Err(doubt("it is stale")),
            Some((_, generation)) => {
                let index = Self::open(&folder, generation, cache_bytes)?;
                if index.tally(end.progress.cut_seq)? != tally {
                    return Err(doubt("its records are not those of the journal"));
                }
                Ok(index)
            }
        };
        let reopened = catch_unwind(AssertUnwindSafe(reopen));
        let reopened = reopened.unwrap_or_else(|_| Err(doubt("it cannot read its files")));
        reopened.or_else(|reason| {
            if end.progress.position > Position(0) {
                let reason = match reason {
                    Error::Damaged { path, detail } => format!("{path:?} is damaged: {detail}"),
                    reason => reason.to_string(),
                };
                tracing::info!(%reason, "rebuilding sled from the snapshot and the journal");
            }
            Self::rebuild(&folder, end.progress.position, cache_bytes)
        })
    }

    /// Where the last stop left the index and its generation, if that stop was clean. It fails if a
    /// byte has changed since.
    pub(crate) fn sealed(folder: &Folder) -> Result<Option<(Mark, u64)>> {
        let Some(marker) = if_found(folder.disk.open_read(&folder.file(CLEAN_MARKER)))? else {
            return Ok(None);
        };
        let mark = Mark::read(&marker, 0, magic::CLEAN_MARKER)?;
        let body = Frame::read(&marker, HEADER_BYTES as u64, mark.chain)?.body;
        let mut input = Input(&body);
        let (generation, sum) = (input.u64().zip(input.u32()))
            .ok_or_else(|| Error::damaged(marker.path(), "it is malformed"))?;
        if if_found(fingerprint(&folder.disk, &path_of(folder, generation)))? != Some(sum) {
            return Err(Error::damaged(
                &folder.file(INDEX),
                "its files have changed",
            ));
        }
        Ok(Some((mark, generation)))
    }

    fn tally(&self, cut_seq: u64) -> Result<Tally> {
        let mut tally = Tally::default();
        for item in self.db.iter() {
            let (key, record) = self.decode_item(item)?;
            if !record.is_dropped(cut_seq) {
                tally.add(&key, &record);
            }
        }
        Ok(tally)
    }

    fn open(folder: &Folder, generation: u64, cache_bytes: u64) -> Result<Self> {
        let (disk, path) = (folder.disk.unmirrored(), path_of(folder, generation));
        disk.create_dir(&path)?;
        let config = sled::Config::new().path(&path).cache_capacity(cache_bytes);
        // No timed flush: it makes nothing safer, and its thread rewrites idle files without end.
        let db = (config.flush_every_ms(None).open()).map_err(|error| failure(&path, error))?;
        make_private(&path)?;
        Ok(Self {
            db,
            disk,
            path,
            generation,
        })
    }

    /// A new index, of the journal through `end`. Nothing may be pruned meanwhile.
    pub(crate) fn rebuild(folder: &Folder, end: Position, cache_bytes: u64) -> Result<Self> {
        folder.disk.before_index_write(&folder.file(INDEX))?;
        if_found(fs::remove_dir_all(folder.file(INDEX)))
            .map_err(|error| failure(&folder.file(INDEX), error.into()))?;
        let index = Self::open(folder, rand::random(), cache_bytes)?;
        let snapshot = Checkpoint::open(folder)?.snapshot(folder)?;
        for item in snapshot.records_from(0) {
            let (key, record) = item?;
            if record.value.is_some() {
                index.insert(&key, &record)?;
            }
        }
        let mut cursor = Cursor::new(folder, snapshot.mark());
        while cursor.mark.progress.position < end {
            if let Entry::Commit(commit) = cursor.read()? {
                for (key, record) in commit.into_records() {
                    index.put(&key, &record)?;
                }
            }
        }
        Ok(index)
    }

    /// Closes sled, and vouches that its files hold the records as of `end`.
    pub(crate) fn close_cleanly(self, folder: &Folder, end: &Mark) -> Result<()> {
        self.disk.before_index_write(&self.path)?;
        self.db.flush().map_err(|error| self.failure(error))?;
        drop(self.db);
        make_private(&self.path)?;
        let fingerprint = fingerprint(&self.disk, &self.path)?;
        let mut marker = end.header(magic::CLEAN_MARKER);
        put_frame(&mut marker, end.chain, |out| {
            out.extend(self.generation.to_le_bytes());
            out.extend(fingerprint.to_le_bytes());
        });
        Ok(self
            .disk
            .write_atomic(&folder.file(CLEAN_MARKER), &marker)?)
    }

    /// The record of `key`, if it is present.
    pub(crate) fn present(&self, key: &Key) -> Result<Option<Record>> {
        self.get(PRESENT, key)
    }

    /// The record of `key`, if it is absent and not erased.
    pub(crate) fn absent(&self, key: &Key) -> Result<Option<Record>> {
        self.get(ABSENT, key)
    }

    /// The present records in `range`, which must not be empty, from one end.
    pub(crate) fn scan(
        &self,
        range: &RangeInclusive<Key>,
        direction: Direction,
    ) -> impl Iterator<Item = Result<(Key, Record)>> {
        let bounds = slot(PRESENT, range.start())..=slot(PRESENT, range.end());
        let mut items = self.db.range(bounds);
        std::iter::from_fn(move || match direction {
            Direction::Ascending => items.next(),
            Direction::Descending => items.next_back(),
        })
        .map(|item| self.decode_item(item))
    }

    /// Not atomic: the committer hides the key behind its own copy until this has returned.
    pub(crate) fn put(&self, key: &Key, record: &Record) -> Result<()> {
        self.insert(key, record)?;
        let other = if record.value.is_some() {
            ABSENT
        } else {
            PRESENT
        };
        self.remove(other, key)
    }

    /// Looks at up to `limit` absent records from the key `from` on, and erases those that the cut
    /// after `cut_seq` dropped. Returns the key to go on from, if any are left.
    pub(crate) fn erase(&self, from: &Key, cut_seq: u64, limit: usize) -> Result<Option<Key>> {
        let bounds = slot(ABSENT, from)..=slot(ABSENT, &[u8::MAX; 32]);
        for (seen, item) in self.db.range(bounds).enumerate() {
            let (key, record) = self.decode_item(item)?;
            if seen == limit {
                return Ok(Some(key));
            }
            if record.is_dropped(cut_seq) {
                self.disk.before_index_write(&self.path)?;
                self.remove(ABSENT, &key)?;
            }
        }
        Ok(None)
    }

    fn get(&self, shelf: u8, key: &Key) -> Result<Option<Record>> {
        let found = self.db.get(slot(shelf, key)).map_err(|e| self.failure(e))?;
        found.map(|bytes| self.decode(shelf, &bytes)).transpose()
    }

    fn insert(&self, key: &Key, record: &Record) -> Result<()> {
        self.disk.before_index_write(&self.path)?;
        let value = record.value.as_deref();
        let shelf = if value.is_some() { PRESENT } else { ABSENT };
        let bytes = [&record.seq.to_le_bytes(), value.unwrap_or_default()].concat();
        let inserted = self.db.insert(slot(shelf, key), bytes);
        inserted.map(drop).map_err(|error| self.failure(error))
    }

    fn remove(&self, shelf: u8, key: &Key) -> Result<()> {
        let removed = self.db.remove(slot(shelf, key));
        removed.map(drop).map_err(|error| self.failure(error))
    }

    fn decode(&self, shelf: u8, bytes: &[u8]) -> Result<Record> {
        let mut input = Input(bytes);
        let seq = input.u64().ok_or_else(|| self.malformed())?;
        let value = (shelf == PRESENT).then(|| input.0.to_vec());
        Ok(Record { value, seq })
    }

    fn decode_item(&self, item: sled::Result<(sled::IVec, sled::IVec)>) -> Result<(Key, Record)> {
        let (slot, bytes) = item.map_err(|error| self.failure(error))?;
        let mut input = Input(&slot);
        let (shelf, key) = input
            .u8()
            .zip(input.array())
            .ok_or_else(|| self.malformed())?;
        Ok((key, self.decode(shelf, &bytes)?))
    }

    fn malformed(&self) -> Error {
        self.failure(io::Error::other("a record is malformed").into())
    }

    fn failure(&self, error: sled::Error) -> Error {
        failure(&self.path, error)
    }
}

/// Every failure of sled counts as transient, because a rebuild mends it.
fn failure(path: &Path, error: sled::Error) -> Error {
    let error = io::Error::from(error);
    io::Error::new(error.kind(), format!("sled failed in {path:?}: {error}")).into()
}

fn slot(shelf: u8, key: &Key) -> [u8; 33] {
    let mut slot = [shelf; 33];
    slot[1..].copy_from_slice(key);
    slot
}

fn path_of(folder: &Folder, generation: u64) -> PathBuf {
    folder.file(INDEX).join(format!("{generation:016x}"))
}

/// A checksum of the names and contents of everything under `folder`.
fn fingerprint(disk: &Disk, folder: &Path) -> io::Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    for name in disk.list(folder)? {
        hasher.update(name.as_bytes());
        let path = folder.join(name);
        if path.is_dir() {
            hasher.update(&fingerprint(disk, &path)?.to_le_bytes());
            continue;
        }
        let mut reader = disk.open_read(&path)?.reader(0);
        while let bytes @ [_, ..] = reader.fill_buf()? {
            let count = bytes.len();
            hasher.update(bytes);
            reader.consume(count);
        }
    }
    Ok(hasher.finalize())
}

/// sled makes its files with the default mode. Until this mends it, the 0700 folder guards them.
fn make_private(path: &Path) -> io::Result<()> {
    let mode = if path.is_dir() { 0o700 } else { 0o600 };
    if_found(fs::set_permissions(path, fs::Permissions::from_mode(mode)))?;
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            make_private(&entry?.path())?;
        }
    }
    Ok(())
}
