//! Bringing a copy of a file up to date.

use std::io;
use std::path::Path;

use super::{Disk, DiskFile, if_found, parent};

/// How much of a copy's end is written again although it reads right: a sync of it may have failed
/// in an earlier process. It is more than is ever written between two syncs of a growing file.
const DOUBTFUL_TAIL_BYTES: u64 = 32 << 20;

impl Disk {
    /// Makes `to` a durable copy of `from`, as long as `from` is now.
    pub fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        let from = self.open_read(from)?;
        self.copy_prefix(&from, from.size()?, to)
    }

    /// Whether there is a file `to` with just the bytes of `from`.
    pub(crate) fn is_copy(&self, from: &Path, to: &Path) -> io::Result<bool> {
        let (from, Some(to)) = (self.open_read(from)?, if_found(self.open_read(to))?) else {
            return Ok(false);
        };
        let size = from.size()?;
        Ok(to.size()? == size && starts_alike(&from, &to, size)?)
    }

    /// Puts a copy of `from` in the place of `to`, atomically and durably.
    pub fn replace_with_copy(&self, from: &DiskFile, to: &Path) -> io::Result<()> {
        self.replace(to, |copy| {
            from.for_chunks(0..from.size()?, |offset, bytes| {
                copy.write_at(offset, bytes)
            })
        })
    }

    /// Makes `to` a durable copy of the first `size` bytes of `from`. A copy that is only short is
    /// extended, and any other is replaced in one step, so a crash never makes it worse.
    pub fn copy_prefix(&self, from: &DiskFile, size: u64, to: &Path) -> io::Result<()> {
        let append = |copy: &DiskFile, start| {
            from.for_chunks(start..size, |offset, bytes| copy.write_at(offset, bytes))
        };
        if let Some(copy) = if_found(self.open(to))? {
            let held = copy.size()?;
            if held <= size && starts_alike(from, &copy, held)? {
                append(&copy, held.saturating_sub(DOUBTFUL_TAIL_BYTES))?;
                copy.sync()?;
                return self.sync_dir(parent(to));
            }
        }
        self.replace(to, |copy| append(copy, 0))
    }
}

fn starts_alike(first: &DiskFile, second: &DiskFile, size: u64) -> io::Result<bool> {
    let mut alike = true;
    let mut other = Vec::new();
    first.for_chunks(0..size, |offset, bytes| {
        other.resize(bytes.len(), 0);
        alike = alike && second.read_at(offset, &mut other)? == bytes.len() && other == bytes;
        Ok(())
    })?;
    Ok(alike)
}
