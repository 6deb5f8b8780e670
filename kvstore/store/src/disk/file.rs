//! An open file, and its twin in the mirror.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::device::Handle;

/// How much is read or copied at a time.
pub(super) const CHUNK_BYTES: usize = 64 << 10;

/// An open file of a [`Disk`](super::Disk). Clones share it.
///
/// After a failed write or sync, write the same bytes again before you sync again: the system may
/// have forgotten that they are not on the disk.
///
/// A file that somebody else removes, replaces or cuts short fails its next write or sync as
/// [`Error::Damaged`](crate::Error::Damaged), and so does its twin.
#[derive(Clone, Debug)]
pub struct DiskFile(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    file: Handle,
    twin: Option<Mutex<Twin>>,
    /// The length that the file is known to have reached.
    written: AtomicU64,
}

/// The mirror's copy. It gets bytes only once they are durable in the original, so no crash
/// leaves it ahead, and a mirror that is ahead always means a stale original.
#[derive(Debug)]
struct Twin {
    file: Handle,
    behind: Option<Range<u64>>,
    written: u64,
}

impl DiskFile {
    pub(super) fn new(file: Handle, twin: Option<Handle>) -> Self {
        let twin = twin.map(|file| Twin {
            file,
            behind: None,
            written: 0,
        });
        Self(Arc::new(Inner {
            file,
            twin: twin.map(Mutex::new),
            written: AtomicU64::new(0),
        }))
    }

    /// The path that the file was opened by.
    pub fn path(&self) -> &Path {
        &self.0.file.path
    }

    /// The file's length in bytes.
    pub fn size(&self) -> io::Result<u64> {
        self.0.file.size()
    }

    /// Fills `buffer` unless the file ends first, and returns the count.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.file.read_at(offset, buffer)
    }

    /// Fails unless the file and its twin are still under their names, with all that was written.
    pub fn require_in_place(&self) -> io::Result<()> {
        let twin = self.0.twin.as_ref().map(Mutex::lock);
        self.0.file.require_in_place(self.written())?;
        twin.map_or(Ok(()), |twin| twin.file.require_in_place(twin.written))
    }

    fn written(&self) -> u64 {
        self.0.written.load(Ordering::SeqCst)
    }

    /// Writes all of `bytes`, at an offset that the file has reached.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut twin = self.0.twin.as_ref().map(Mutex::lock);
        if let Some(twin) = &mut twin {
            let new = offset..offset + bytes.len() as u64;
            let old = twin.behind.take().unwrap_or(new.clone());
            twin.behind = Some(old.start.min(new.start)..old.end.max(new.end));
        }
        self.0.file.require_length(offset.max(self.written()))?;
        self.0.file.write_at(offset, bytes)?;
        (self.0.written).fetch_max(offset + bytes.len() as u64, Ordering::SeqCst);
        Ok(())
    }

    /// Cuts the file off at `size`.
    pub fn truncate(&self, size: u64) -> io::Result<()> {
        if let Some(mut twin) = self.0.twin.as_ref().map(Mutex::lock)
            && twin.file.size()? > size
        {
            twin.written = twin.written.min(size);
            twin.file.truncate(size)?;
            twin.file.sync()?;
        }
        self.0.written.fetch_min(size, Ordering::SeqCst);
        self.0.file.truncate(size)
    }

    /// Makes what was written durable, in the mirror too.
    pub fn sync(&self) -> io::Result<()> {
        let twin = self.0.twin.as_ref().map(Mutex::lock);
        self.0.file.sync()?;
        self.0.file.require_in_place(self.written())?;
        if let Some(mut twin) = twin {
            if let Some(behind) = twin.behind.clone() {
                twin.file.require_length(behind.start.max(twin.written))?;
                self.for_chunks(behind, |offset, bytes| twin.file.write_at(offset, bytes))?;
                twin.written = self.written();
            }
            twin.file.sync()?;
            twin.file.require_in_place(twin.written)?;
            twin.behind = None;
        }
        Ok(())
    }

    /// Makes the bytes from `offset` on durable, even if an earlier process saw their sync fail.
    pub fn rewrite_and_sync(&self, offset: u64) -> io::Result<()> {
        self.for_chunks(offset..self.size()?, |at, bytes| self.write_at(at, bytes))?;
        self.sync()
    }

    /// A buffered reader that starts at `offset`.
    pub fn reader(&self, offset: u64) -> impl BufRead + Send + use<> {
        let file = self.clone();
        BufReader::with_capacity(CHUNK_BYTES, Reader { file, offset })
    }

    /// Hands the bytes in `range` to `take` piece by piece, as far as the file reaches.
    pub(super) fn for_chunks(
        &self,
        range: Range<u64>,
        mut take: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut buffer = Vec::new();
        for offset in range.clone().step_by(CHUNK_BYTES) {
            buffer.resize((range.end - offset).min(CHUNK_BYTES as u64) as usize, 0);
            match self.read_at(offset, &mut buffer)? {
                0 => break,
                count => take(offset, &buffer[..count])?,
            }
        }
        Ok(())
    }
}

struct Reader {
    file: DiskFile,
    offset: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(self.offset, buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}
