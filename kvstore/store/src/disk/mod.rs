//! The one way to the disk, so that all that is durable can be mirrored and tested under faults.

mod copy;
mod device;
mod file;
mod operation;
mod os;
mod pace;
#[cfg(feature = "simulation")]
pub(crate) mod simulation;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use device::Device;
pub use device::FolderLock;
pub use file::DiskFile;
use operation::Operation;
pub use pace::Pace;
use parking_lot::Mutex;

/// Ends the name of a file that is still being written.
pub(crate) const UNFINISHED: &str = ".tmp";

/// Durable I/O. Files are made with mode 0600 and folders with 0700, and errors name their path.
///
/// As on any Unix, a file's bytes are durable only after [`DiskFile::sync`], and its name only
/// after [`Disk::sync_dir`].
#[derive(Clone, Debug)]
pub struct Disk {
    device: Device,
    mirroring: Option<Arc<Mirroring>>,
    pace: Option<Pace>,
}

/// Whatever is written under `root` is also written under `mirror`.
#[derive(Debug)]
struct Mirroring {
    root: PathBuf,
    mirror: PathBuf,
    lock: Mutex<Option<FolderLock>>,
}

impl Disk {
    /// The machine's own file system.
    pub fn real() -> Self {
        Self::of(Device::Real)
    }

    fn of(device: Device) -> Self {
        Self {
            device,
            mirroring: None,
            pace: None,
        }
    }

    #[cfg(feature = "simulation")]
    fn simulated(life: simulation::Life) -> Self {
        Self::of(Device::Simulated(life))
    }

    /// Makes the folder and its parents, durably. It may exist already.
    pub fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.on_both(path, |path| self.device.create_dir(path))
    }

    /// Makes an empty file, in place of any with that name.
    pub fn create(&self, path: &Path) -> io::Result<DiskFile> {
        let file = self.device.create(path)?;
        let twin = self.twin(path).map(|twin| self.device.create(&twin));
        Ok(DiskFile::new(file, twin.transpose()?))
    }

    /// Opens an existing file to read and write.
    pub fn open(&self, path: &Path) -> io::Result<DiskFile> {
        let file = self.device.open(path, true)?;
        let twin = self.twin(path).map(|twin| self.device.open(&twin, true));
        Ok(DiskFile::new(file, twin.transpose()?))
    }

    /// Opens an existing file to read.
    pub fn open_read(&self, path: &Path) -> io::Result<DiskFile> {
        let mut file = self.device.open(path, false)?;
        if let Some(pace) = &self.pace {
            file.slow_down(pace.clone());
        }
        Ok(DiskFile::new(file, None))
    }

    /// Opens a file that has to be there, to read it.
    pub fn require(&self, path: &Path) -> crate::error::Result<DiskFile> {
        let missing = || crate::error::Error::damaged(path, "it is missing");
        if_found(self.open_read(path))?.ok_or_else(missing)
    }

    /// Whether there is such a file. One that cannot be opened is an error.
    pub fn exists(&self, path: &Path) -> io::Result<bool> {
        Ok(if_found(self.open_read(path))?.is_some())
    }

    /// Reads a whole file.
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_read(path)?.reader(0).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Creates or replaces a whole file, atomically and durably.
    pub fn write_atomic(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.replace(path, |file| file.write_at(0, bytes))
    }

    /// Creates or replaces a file with what `fill` writes, atomically and durably.
    pub fn replace<T, E: From<io::Error>>(
        &self,
        path: &Path,
        fill: impl FnOnce(&DiskFile) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut unfinished = path.as_os_str().to_owned();
        unfinished.push(UNFINISHED);
        let unfinished = PathBuf::from(unfinished);
        let write = || {
            let file = self.create(&unfinished)?;
            let filled = fill(&file)?;
            file.sync()?;
            self.rename(&unfinished, path)?;
            self.sync_dir(parent(path))?;
            Ok(filled)
        };
        write().inspect_err(|_| {
            // Gives the room back on a full disk. The first error is the one to report.
            let _ = self.remove(&unfinished);
        })
    }

    /// Renames a file within its folder, in place of any with the new name.
    pub fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.device.rename(from, to)?;
        match (self.twin(from), self.twin(to)) {
            (Some(from), Some(to)) => self.device.rename(&from, &to),
            _ => Ok(()),
        }
    }

    /// Removes a file, if it exists.
    pub fn remove(&self, path: &Path) -> io::Result<()> {
        self.on_both(path, |path| self.device.remove(path))
    }

    /// Makes the names in a folder durable.
    pub fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.on_both(path, |path| self.device.sync_dir(path))
    }

    /// The names in a folder, sorted.
    pub fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        self.device.run(Operation::Read, path, || {
            let mut names = fs::read_dir(path)?
                .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
                .collect::<io::Result<Vec<_>>>()?;
            names.sort();
            Ok(names)
        })
    }

    /// Takes the exclusive lock on `path`, or gives `None` if somebody else has it.
    pub(crate) fn try_lock(&self, path: &Path) -> io::Result<Option<FolderLock>> {
        self.device.try_lock(path)
    }

    /// Stands before a write that sled makes by itself, so that a simulation can fail it.
    pub(crate) fn before_index_write(&self, path: &Path) -> io::Result<()> {
        self.device.run(Operation::IndexWrite, path, || Ok(()))
    }

    /// The same disk, with all that is written under `root` written under `mirror` too.
    pub(crate) fn mirrored(&self, root: &Path, mirror: &Path, lock: FolderLock) -> Self {
        let mirroring = Mirroring {
            root: root.to_owned(),
            mirror: mirror.to_owned(),
            lock: Mutex::new(Some(lock)),
        };
        Self {
            mirroring: Some(Arc::new(mirroring)),
            ..self.clone()
        }
    }

    /// Lets the mirror be opened again, although clones of this disk may linger.
    pub(crate) fn unlock_mirror(&self) {
        if let Some(mirroring) = &self.mirroring {
            mirroring.lock.lock().take();
        }
    }

    /// The same disk, with no mirror.
    pub fn unmirrored(&self) -> Self {
        Self {
            mirroring: None,
            ..self.clone()
        }
    }

    /// The same disk, on which files that are opened to read give their bytes no faster than
    /// `pace`, and from the medium where the system allows that.
    pub fn paced(&self, pace: &Pace) -> Self {
        Self {
            pace: Some(pace.clone()),
            ..self.clone()
        }
    }

    /// `path`, and then its twin in the mirror if it has one.
    pub fn copies(&self, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        [path.to_owned()].into_iter().chain(self.twin(path))
    }

    fn twin(&self, path: &Path) -> Option<PathBuf> {
        let mirroring = self.mirroring.as_ref()?;
        let relative = path.strip_prefix(&mirroring.root).ok()?;
        Some(mirroring.mirror.join(relative))
    }

    fn on_both(&self, path: &Path, act: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
        self.copies(path).try_for_each(|path| act(&path))
    }
}

/// The folder that holds `path`.
fn parent(path: &Path) -> &Path {
    let parent = path.parent().filter(|path| !path.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Turns "no such file" into `None`.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
