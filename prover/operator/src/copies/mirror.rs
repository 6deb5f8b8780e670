//! The mirror: a second folder that gets the journal, the trace and the replies before any client
//! or reader hears of them.

use std::path::Path;

use sumac_kvstore::{self as store, Disk, Mirror, Store};
use sumac_trace::ServiceId;

use super::{BACKUP_MARKER, copy_keys, copy_tree, is_marked, require_not_behind};
use crate::folder::STORE;
use crate::trace::TraceFile;
use crate::{Error, Folder, MirrorChoice, Result};

/// Whether `root` is a mirror whose first copy was finished, and that has not been left since.
pub(super) fn is_current(disk: &Disk, root: &Path) -> Result<bool> {
    Ok(is_marked(disk, root, Mirror::MARKER)?
        && Store::exists(disk, &root.join(STORE))?
        && !is_marked(disk, root, BACKUP_MARKER)?)
}

/// Brings the chosen mirror up to date, and returns the disk that writes to it. `folder` must just
/// have been recovered and found whole, so that no damage is copied over a good mirror.
pub(crate) fn attach(folder: &Folder, service: ServiceId, choice: &MirrorChoice) -> Result<Disk> {
    let (disk, last) = (&folder.disk, folder.mirror()?);
    let chosen = match choice {
        MirrorChoice::Remembered => last.clone(),
        MirrorChoice::At(path) => Some(std::path::absolute(path)?),
        MirrorChoice::Without => None,
    };
    match &last {
        Some(last) if chosen.as_ref() != Some(last) => leave(folder, service, last)?,
        // An empty mount point must not pass for a new mirror, which nothing is behind.
        Some(last) if !Store::exists(disk, &last.join(STORE))? => {
            return Err(Error::MirrorMissing(last.clone()));
        }
        // The service left it, so this folder is an older copy that has not heard of that.
        Some(last) if matches!(choice, MirrorChoice::Remembered) && !is_current(disk, last)? => {
            return Err(Error::MirrorMissing(last.clone()));
        }
        _ => {}
    }
    let Some(root) = &chosen else {
        return folder.set_mirror(None).map(|()| disk.clone());
    };
    let (mirror, trace) = check(folder, service, root)?;
    // A mirror counts only once the folder remembers it, and so will keep it up.
    let (is_new, stale_marker) = (chosen != last, root.join(BACKUP_MARKER));
    if is_new {
        disk.write_atomic(&stale_marker, &[])?;
    }
    let mirrored = mirror.attach(|| catch_up(folder, &Folder::at(disk, root), trace))?;
    if is_new {
        folder.set_mirror(Some(root))?;
    }
    disk.remove(&stale_marker)?;
    disk.sync_dir(root)?;
    Ok(mirrored)
}

/// From now on the mirror at `root` falls behind, so it may only pass for a backup.
fn leave(folder: &Folder, service: ServiceId, root: &Path) -> Result<()> {
    let marked = is_current(&folder.disk, root).and_then(|is_current| {
        if is_current {
            // A damaged mirror can say nothing against the folder, and must not hold it up.
            let _locked = match check(folder, service, root) {
                Err(Error::MirrorDamaged { .. }) => None,
                checked => Some(checked?),
            };
            folder.disk.write_atomic(&root.join(BACKUP_MARKER), &[])?;
        }
        Ok(())
    });
    match marked {
        Err(error) if error.is_transient() => {
            tracing::warn!(%error, "the old mirror cannot be marked as stale; never restore from it");
            Ok(())
        }
        marked => marked,
    }
}

/// Locks the mirror at `root`, and refuses a folder that is behind it. The mirror's trace comes
/// with it, unless the mirror is new.
pub(super) fn check(
    folder: &Folder,
    service: ServiceId,
    root: &Path,
) -> Result<(Mirror, Option<TraceFile>)> {
    let check = || {
        let mirror = Mirror::open(&folder.disk, folder.root(), STORE, root)?;
        if mirror.progress().is_none() {
            return Ok((mirror, None));
        }
        let twin = Folder::at(&folder.disk, root);
        let (trace, _) = TraceFile::recover(&twin)?;
        require_not_behind(folder, service, &twin.trace())?;
        Ok((mirror, Some(trace)))
    };
    check().map_err(|error| match error {
        Error::Store(store::Error::Damaged { path, detail }) if path.starts_with(root) => {
            Error::MirrorDamaged { path, detail }
        }
        error => error,
    })
}

fn catch_up(folder: &Folder, twin: &Folder, trace: Option<TraceFile>) -> Result<()> {
    let disk = &folder.disk;
    match trace {
        Some(trace) => trace.catch_up(folder)?,
        None => disk.copy(&folder.trace(), &twin.trace())?,
    }
    disk.copy(&folder.pending_trace(), &twin.pending_trace())?;
    copy_tree(disk, &folder.replies(), &twin.replies())?;
    Ok(copy_keys(folder, twin)?)
}
