//! A second copy of a whole folder, kept up to date before anything is acknowledged.

use std::io;
use std::path::{Path, PathBuf};

use crate::disk::{Disk, FolderLock, UNFINISHED, if_found};
use crate::entry::Progress;
use crate::error::{Error, Result};
use crate::folder::{CHECKPOINT, Folder, HEAD, Name};
use crate::format::{Mark, magic};
use crate::journal::Head;
use crate::recovery::Recovery;
use crate::store::Store;

/// A mirror of a folder that holds a store, checked and locked but not yet written to.
///
/// [`attach`](Self::attach) gives a [`Disk`] on which each sync reaches the mirror too. So the
/// mirror holds all that was acknowledged, and [`back_up`](crate::back_up) makes a working store
/// from it.
#[derive(Debug)]
pub struct Mirror {
    root: PathBuf,
    mirror: PathBuf,
    store: Folder,
    twin: Folder,
    held: Option<Progress>,
    store_lock: FolderLock,
    twin_lock: FolderLock,
}

impl Mirror {
    /// The file that marks a folder as a mirror. Its store's folder has an empty one too, so that
    /// the loss of one file does not make a mirror pass for the original.
    pub const MARKER: &str = "is-a-mirror";

    /// Checks that `mirror` can follow `root`, whose subfolder `store` holds a store that is not
    /// running. The mirror must be new, empty, or an earlier mirror of the same store.
    ///
    /// It fails if the mirror holds an entry that the store lacks. It also fails if the store is
    /// damaged, so that damage never overwrites the good copy.
    pub fn open(disk: &Disk, root: &Path, store: &str, mirror: &Path) -> Result<Self> {
        let (twin, store_name) = (Folder::new(disk, &mirror.join(store)), store);
        let store = Folder::new(disk, &root.join(store));
        let store_lock = store.lock()?;
        let own = Head::read(&store)?;
        if has_marker(disk, &twin.path)?
            && Head::read(&twin).is_ok_and(|head| head.store == own.store)
            && let Err(error) = Self::check_marker(disk, mirror, store_name)
        {
            tracing::warn!(%error, "mending the mirror's marker");
            disk.write_atomic(&mirror.join(Self::MARKER), &own.header(magic::MIRROR))?;
        }
        claim(disk, root, mirror, &own)?;
        disk.create_dir(&twin.path)?;
        let twin_lock = twin.lock()?;
        // The head is copied last, so a mirror without one was never complete.
        let has_head = Store::exists(disk, &twin.path)?;
        let held = has_head.then(|| Head::read(&twin)).transpose()?;
        if held.is_some_and(|held| held.store != own.store) {
            let detail = "it belongs to another store";
            return Err(Error::damaged(&twin.file(HEAD), detail));
        } else if let Some(detail) = lead(&store, held)? {
            let mirror = mirror.to_owned();
            return Err(Error::MirrorAhead { mirror, detail });
        }
        Ok(Self {
            root: root.to_owned(),
            mirror: mirror.to_owned(),
            store,
            twin,
            held: held.map(|mark| mark.progress),
            store_lock,
            twin_lock,
        })
    }

    /// Whether `mirror`, whose subfolder `store` would hold its store, is marked as a mirror.
    pub fn is_marked(disk: &Disk, mirror: &Path, store: &str) -> Result<bool> {
        Ok(has_marker(disk, mirror)? || has_marker(disk, &mirror.join(store))?)
    }

    /// Checks the mark of the mirror at `mirror`, whose subfolder `store` holds its store.
    pub fn check_marker(disk: &Disk, mirror: &Path, store: &str) -> Result<()> {
        let path = mirror.join(Self::MARKER);
        let marked = Mark::read(&disk.open_read(&path)?, 0, magic::MIRROR)?.store;
        match Head::read(&Folder::new(disk, &mirror.join(store))) {
            Ok(head) if head.store != marked => Err(Error::damaged(
                &path,
                "it marks the mirror of another store than the one beside it",
            )),
            _ => Ok(()),
        }
    }

    /// How far the mirror reaches, or `None` if it is new.
    pub fn progress(&self) -> Option<Progress> {
        self.held
    }

    /// Brings the mirror up to date, and returns the disk to open the store with.
    ///
    /// `alongside` copies the caller's own files. It runs after the journal is copied and before
    /// the checkpoint is, the order of their writing, so a crash in between leaves a usable mirror.
    pub fn attach<E: From<Error> + From<io::Error>>(
        self,
        alongside: impl FnOnce() -> Result<(), E>,
    ) -> Result<Disk, E> {
        let disk = &self.store.disk;
        // Whatever the mirror gets must be durable here first, or a power cut would put it ahead.
        let recovery = Recovery::read(&self.store, |_| {})?;
        recovery.repair(&self.store)?;
        let copy = |name: &str| disk.copy(&self.store.file(name), &self.twin.file(name));
        let names = disk.list(&self.store.path)?;
        let is_data =
            |name: &&String| matches!(Name::of(name), Name::Journal(_) | Name::Snapshot(_));
        let held_cuts = self.held.map_or(0, |held| held.cuts);
        for name in names.iter().filter(is_data) {
            // There may be thousands of epochs, and what the mirror's head covers was synced.
            let is_synced = matches!(Name::of(name), Name::Journal(epoch) if epoch <= held_cuts);
            if !(is_synced && disk.is_copy(&self.store.file(name), &self.twin.file(name))?) {
                copy(name)?;
            }
        }
        if self.held.is_some() {
            copy(HEAD)?;
        }
        alongside()?;
        disk.create(&self.twin.file(Self::MARKER))?;
        copy(CHECKPOINT)?;
        copy(HEAD)?;
        let kept: Vec<_> = names.iter().filter(is_data).map(|n| Name::of(n)).collect();
        self.twin
            .remove_where(|name| name != Name::Other && !kept.contains(&name))?;
        drop(self.store_lock);
        Ok(disk.mirrored(&self.root, &self.mirror, self.twin_lock))
    }
}

fn has_marker(disk: &Disk, folder: &Path) -> Result<bool> {
    Ok(disk.exists(&folder.join(Mirror::MARKER))?)
}

/// Marks a new or empty folder as the mirror of the store with this head, or checks its mark.
fn claim(disk: &Disk, root: &Path, mirror: &Path, head: &Mark) -> Result<()> {
    let refuse = |why: &str| Error::Invalid(format!("{mirror:?} cannot be the mirror: {why}"));
    disk.create_dir(mirror)?;
    if mirror.canonicalize()?.starts_with(root.canonicalize()?) {
        return Err(refuse(
            "it lies in the folder itself; choose one on another disk",
        ));
    }
    let marker = mirror.join(Mirror::MARKER);
    if let Some(file) = if_found(disk.open_read(&marker))? {
        if Mark::read(&file, 0, magic::MIRROR)?.store != head.store {
            let why = format!("by {marker:?}, it mirrors another service; choose a new folder");
            return Err(refuse(&why));
        }
        return Ok(disk.sync_dir(mirror)?);
    }
    let unfinished = format!("{}{UNFINISHED}", Mirror::MARKER);
    // The root of a new file system counts as empty.
    let is_foreign = |name: &String| *name != unfinished && name != "lost+found";
    if disk.list(mirror)?.iter().any(is_foreign) {
        return Err(refuse("it holds other files; choose a new or empty folder"));
    }
    Ok(disk.write_atomic(&marker, &head.header(magic::MIRROR))?)
}

/// Checks all of `store`, and says what a mirror with this head has that the store lacks.
fn lead(store: &Folder, held: Option<Mark>) -> Result<Option<String>> {
    let mut is_on_the_way = false;
    let recovery = Recovery::read(store, |mark| is_on_the_way |= Some(*mark) == held)?;
    let Some(Mark { progress, .. }) = held else {
        return Ok(None);
    };
    let end = recovery.end.progress;
    Ok(
        if is_on_the_way || progress.position < recovery.checkpoint.progress.position {
            None
        } else if progress.position > end.position {
            Some(format!(
                "it reaches seq {} and cut {}, and the folder seq {} and cut {}",
                progress.seq, progress.cuts, end.seq, end.cuts
            ))
        } else {
            Some(format!(
                "their histories part at or before seq {}",
                progress.seq
            ))
        },
    )
}
