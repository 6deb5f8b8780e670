//! The trace, the replies and the history of a running service, as they stood at one moment.
//!
//! Epochs may close in less time than these files take to copy. A copy whose journal had gone on
//! by an epoch would lack a close that the service has signed, and would sign another.

use std::io;
use std::path::{Path, PathBuf};

use sumac_kvstore::{Disk, DiskFile, if_found};

use super::{SEGMENTS, is_finished};
use crate::Folder;

#[derive(Default)]
pub(super) struct Moment {
    /// Each with its length and the path of its copy. They only grow, or are replaced as a whole.
    files: Vec<(DiskFile, u64, PathBuf)>,
    /// The trace's last append, which the next one overwrites.
    pending: Option<Vec<u8>>,
}

impl Moment {
    /// It is quick, since it only opens the files. It leaves out the segments that `copy` has.
    pub(super) fn of(source: &Folder, copy: &Folder) -> io::Result<Self> {
        let (disk, mut moment) = (&source.disk, Self::default());
        // In this order the trace has all that the others speak of, and the copy can finish the
        // last append.
        for path_in in [
            Folder::closes,
            Folder::bookmark,
            Folder::history_retention,
            Folder::clock,
        ] {
            if let Some(file) = if_found(disk.open_read(&path_in(source)))? {
                moment.hold(file, path_in(copy))?;
            }
        }
        moment.pending = if_found(disk.read(&source.pending_trace()))?;
        moment.hold(disk.open_read(&source.trace())?, copy.trace())?;
        for path_in in SEGMENTS {
            moment.hold_segments(disk, &path_in(source), &path_in(copy))?;
        }
        Ok(moment)
    }

    fn hold_segments(&mut self, disk: &Disk, from: &Path, to: &Path) -> io::Result<()> {
        let names = if_found(disk.list(from))?.unwrap_or_default();
        for name in names.iter().filter(|name| is_finished(name)) {
            let (from, to) = (from.join(name), to.join(name));
            let copied = if_found(disk.open_read(&to).and_then(|file| file.size()))?;
            if from.is_file()
                && let Some(file) = if_found(disk.open_read(&from))?
                && Some(file.size()?) != copied
            {
                self.hold(file, to)?;
            }
        }
        Ok(())
    }

    fn hold(&mut self, file: DiskFile, to: PathBuf) -> io::Result<()> {
        let size = file.size()?;
        self.files.push((file, size, to));
        Ok(())
    }

    pub(super) fn write(&self, copy: &Folder) -> io::Result<()> {
        let disk = &copy.disk;
        disk.create_dir(&copy.replies())?;
        if (self.files.iter()).any(|(.., to)| to.starts_with(copy.history())) {
            disk.create_dir(&copy.history())?;
        }
        if let Some(pending) = &self.pending {
            disk.write_atomic(&copy.pending_trace(), pending)?;
        }
        (self.files.iter()).try_for_each(|(file, size, to)| disk.copy_prefix(file, *size, to))
    }
}
