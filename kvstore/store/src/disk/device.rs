//! The system calls, each of which a simulation can watch and fail.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::operation::{Effect, Operation};
use super::os::{forget_cached, private, read_fully};
use super::pace::Pace;
#[cfg(feature = "simulation")]
use super::simulation::Life;
use super::{if_found, parent};
use crate::error::Error;

const FOLDER_MODE: u32 = 0o700;

/// One file system, without a mirror.
#[derive(Clone, Debug)]
pub(super) enum Device {
    Real,
    #[cfg(feature = "simulation")]
    Simulated(Life),
}

/// An open file of a [`Device`].
#[derive(Debug)]
pub(super) struct Handle {
    device: Device,
    file: Arc<File>,
    pub(super) path: PathBuf,
    pace: Option<Pace>,
}

/// Keeps other processes out until it is dropped, or its process dies.
#[derive(Debug)]
pub struct FolderLock(Vec<File>);

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing alone is not enough while a forked child still shares the descriptor.
        self.0.iter().for_each(|file| _ = file.unlock());
    }
}

impl Device {
    /// Runs an operation that leaves nothing for a power cut to undo.
    pub(super) fn run<T>(
        &self,
        operation: Operation,
        path: &Path,
        call: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        self.change(operation, path, Effect::None, call)
    }

    fn change<T>(
        &self,
        operation: Operation,
        path: &Path,
        effect: Effect<'_>,
        call: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let result = match (self, effect) {
            (Self::Real, _) => call(),
            #[cfg(feature = "simulation")]
            (Self::Simulated(life), effect) => life.run(operation, path, effect, call),
        };
        result.map_err(|error| {
            let verb = operation.verb();
            io::Error::new(error.kind(), format!("cannot {verb} {path:?}: {error}"))
        })
    }

    /// A simulation only notes a sync, which keeps tests quick.
    fn is_real(&self) -> bool {
        matches!(self, Self::Real)
    }

    pub(super) fn create_dir(&self, path: &Path) -> io::Result<()> {
        if path.is_dir() {
            return Ok(());
        }
        self.create_dir(parent(path))?;
        self.run(Operation::Create, path, || {
            let mut builder = DirBuilder::new();
            builder.recursive(true).mode(FOLDER_MODE).create(path)
        })?;
        self.sync_dir(parent(path))
    }

    pub(super) fn create(&self, path: &Path) -> io::Result<Handle> {
        let file = self.change(Operation::Create, path, Effect::Names(&[path]), || {
            // A new file, so that neither the mode nor the readers of an old one carry over.
            if_found(fs::remove_file(path))?;
            private().create_new(true).open(path)
        })?;
        Ok(self.handle(file, path))
    }

    pub(super) fn open(&self, path: &Path, write: bool) -> io::Result<Handle> {
        let file = self.run(Operation::Read, path, || private().write(write).open(path))?;
        Ok(self.handle(file, path))
    }

    pub(super) fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.change(Operation::Rename, to, Effect::Names(&[from, to]), || {
            fs::rename(from, to)
        })
    }

    pub(super) fn remove(&self, path: &Path) -> io::Result<()> {
        self.change(Operation::Remove, path, Effect::Names(&[path]), || {
            if_found(fs::remove_file(path)).map(drop)
        })
    }

    pub(super) fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.change(Operation::SyncDir, path, Effect::SyncNames, || {
            let folder = File::open(path)?;
            if self.is_real() {
                folder.sync_all()?;
            }
            Ok(())
        })
    }

    pub(super) fn try_lock(&self, path: &Path) -> io::Result<Option<FolderLock>> {
        self.run(Operation::Read, path, || {
            let file = private().create(true).truncate(false).open(path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
            // The folder too, or removing the file would let a second process in. Some file systems
            // lock no folders.
            let folder = File::open(parent(path))?;
            let is_taken = matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
            let lock = FolderLock(vec![file, folder]);
            Ok((!is_taken).then_some(lock))
        })
    }

    fn handle(&self, file: File, path: &Path) -> Handle {
        Handle {
            device: self.clone(),
            file: Arc::new(file),
            path: path.to_owned(),
            pace: None,
        }
    }
}

impl Handle {
    pub(super) fn slow_down(&mut self, pace: Pace) {
        forget_cached(&self.file);
        self.pace = Some(pace);
    }

    /// Fails unless the path still names this file, which holds at least `length` bytes. A write to
    /// any other succeeds, and is lost.
    pub(super) fn require_in_place(&self, length: u64) -> io::Result<()> {
        let look = || Ok((self.file.metadata()?, if_found(fs::metadata(&self.path))?));
        match self.device.run(Operation::Read, &self.path, look)? {
            (_, None) => Err(self.damaged("it was removed while in use")),
            (open, Some(named)) if (named.dev(), named.ino()) != (open.dev(), open.ino()) => {
                Err(self.damaged("it was replaced while in use"))
            }
            _ => self.require_length(length),
        }
    }

    /// A write beyond the end would fill the gap with zeros, and hide the loss.
    pub(super) fn require_length(&self, length: u64) -> io::Result<()> {
        match self.size()? {
            size if size < length => {
                Err(self.damaged(format!("it has {size} bytes, and once had {length}")))
            }
            _ => Ok(()),
        }
    }

    fn damaged(&self, detail: impl Into<String>) -> io::Error {
        io::Error::other(Error::damaged(&self.path, detail))
    }

    pub(super) fn size(&self) -> io::Result<u64> {
        let size = || Ok(self.file.metadata()?.len());
        self.device.run(Operation::Read, &self.path, size)
    }

    pub(super) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let read = || read_fully(&self.file, offset, buffer);
        let count = self.device.run(Operation::Read, &self.path, read)?;
        self.pace.iter().try_for_each(|pace| pace.pay(count))?;
        Ok(count)
    }

    pub(super) fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let effect = Effect::Write(&self.file, offset, bytes);
        self.device
            .change(Operation::Write, &self.path, effect, || {
                self.file.write_all_at(bytes, offset)
            })
    }

    pub(super) fn truncate(&self, size: u64) -> io::Result<()> {
        let effect = Effect::Truncate(&self.file, size);
        self.device
            .change(Operation::Truncate, &self.path, effect, || {
                self.file.set_len(size)
            })
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        let effect = Effect::Sync(&self.file);
        self.device.change(Operation::Sync, &self.path, effect, || {
            if self.device.is_real() {
                self.file.sync_data()?;
            }
            Ok(())
        })
    }
}
