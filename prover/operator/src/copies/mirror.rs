//! The mirror: a second folder that gets the journal, the trace and the replies before any client
//! or reader hears of them, and history before the journal is pruned.

use std::path::Path;

use sumac_kvstore::Error::{Invalid, UnknownVersion};
use sumac_kvstore::{BACKUP_MARKER, Disk, Mirror, Progress, Store};
use sumac_proving::Manifest;
use sumac_trace::{Charter, ServiceId};

use super::{copy_if_found, copy_keys, copy_tree, require_not_behind};
use crate::damage::Findings;
use crate::folder::KEYS;
use crate::role::{STORE, is_marked};
use crate::trace::{Inspection, TraceFile};
use crate::{Error, Folder, MirrorChoice, Result, check, clock, identity};

/// Whether `root` is a mirror whose first copy was finished, and that has not been left since.
pub(super) fn is_current(disk: &Disk, root: &Path) -> Result<bool> {
    Ok(Mirror::is_marked(disk, root, STORE)?
        && Store::exists(disk, &root.join(STORE))?
        && !is_marked(disk, root, BACKUP_MARKER)?)
}

/// Brings the chosen mirror up to date, and returns the disk that writes to it. `folder` must just
/// have been recovered, and be whole but for what is `damaged`.
pub(crate) fn attach(
    folder: &Folder,
    charter: &Charter,
    choice: &MirrorChoice,
    damaged: &Findings,
) -> Result<Disk> {
    let (disk, service) = (&folder.disk, charter.service());
    let is_remembered = matches!(choice, MirrorChoice::Remembered);
    let last = match folder.mirror() {
        Err(error) if !error.is_transient() && !is_remembered => {
            tracing::warn!(%error, "the old mirror is unknown; never restore from it unless it is this one");
            None
        }
        last => last?,
    };
    let chosen = match choice {
        MirrorChoice::Remembered => last.clone(),
        MirrorChoice::At(path) => Some(std::path::absolute(path)?),
        MirrorChoice::Without => None,
    };
    match &last {
        Some(last) if chosen.as_ref() != Some(last) => leave(folder, service, last)?,
        Some(last) => require_there(disk, last, is_remembered)?,
        None => {}
    }
    let Some(root) = &chosen else {
        return folder.set_mirror(None).map(|()| disk.clone());
    };
    let (mirror, trace) = check(folder, service, root)?;
    let (twin, mut outdated) = (Folder::at(disk, root), Findings::default());
    if mirror.progress().is_some() {
        outdated = survey(folder, &twin, charter)?;
    }
    // A mirror counts only once the folder remembers it, and so will keep it up.
    let stale_marker = root.join(BACKUP_MARKER);
    if chosen != last {
        disk.write_atomic(&stale_marker, &[])?;
    }
    let mirrored = mirror.attach(|| catch_up(folder, &twin, trace, damaged, &outdated))?;
    folder.set_mirror(Some(root))?;
    disk.remove(&stale_marker)?;
    disk.sync_dir(root)?;
    Ok(mirrored)
}

/// An empty mount point must not pass for a new mirror, which nothing is behind.
fn require_there(disk: &Disk, root: &Path, is_remembered: bool) -> Result<()> {
    let has_head = Store::exists(disk, &root.join(STORE))?;
    let missing = match (Mirror::is_marked(disk, root, STORE)?, has_head) {
        // The service left it, so this folder is an older copy that has not heard of that.
        _ if is_remembered && is_marked(disk, root, BACKUP_MARKER)? => None,
        (true, true) => return Ok(()),
        (false, false) => None,
        (false, true) => Some(root.join(Mirror::MARKER)),
        (true, false) => Some(root.join(STORE).join(Store::HEAD)),
    };
    Err(
        missing.map_or(Error::MirrorMissing(root.to_owned()), |path| {
            let detail = "it is missing".to_owned();
            Error::MirrorDamaged { path, detail }
        }),
    )
}

/// Finds and logs what is damaged in a mirror that is not ahead, and so can be mended.
fn survey(folder: &Folder, twin: &Folder, charter: &Charter) -> Result<Findings> {
    let mut found = Findings::default();
    check::store(twin, &mut found)?;
    check::secrets(twin, Some(charter), &mut found)?;
    check::replaceable(twin, Some(charter), &mut found)?;
    // Only in a folder of the first release can the wrong secret get this far.
    if !found.cover(&twin.blinding_path()) && twin.blinding_secret()? != folder.blinding_secret()? {
        let detail = format!("it is not the same as {:?}", twin.blinding_path());
        return Err(match identity::service(folder)? {
            None => Error::damaged(&folder.blinding_path(), detail),
            Some(_) => Error::MirrorDamaged {
                path: twin.blinding_path(),
                detail: "it is another service's".into(),
            },
        });
    }
    for damage in &found.0 {
        tracing::warn!(path = ?damage.path, damage.detail, "mending a damaged file of the mirror");
    }
    Ok(found)
}

/// After a run, keeps a mirror that was swapped for an older copy from passing for the latest.
pub(crate) fn mark_if_behind(folder: &Folder, acknowledged: Progress) -> Result<()> {
    for mirror in folder.sides().skip(1) {
        let is_behind = |held: Progress| held.position < acknowledged.position;
        let (disk, store) = (&mirror.disk, mirror.store());
        if Store::inspect(disk, &store).is_ok_and(is_behind)
            && Store::are_copies(disk, &store, &folder.store()).is_ok_and(|are| are)
            && Store::verify(disk, &store).is_ok_and(is_behind)
        {
            disk.write_atomic(&mirror.root().join(BACKUP_MARKER), &[])?;
            tracing::warn!(mirror = ?mirror.root(), "the mirror is behind, and now counts as a backup");
        }
    }
    Ok(())
}

/// From now on the mirror at `root` falls behind, so it may only pass for a backup.
fn leave(folder: &Folder, service: ServiceId, root: &Path) -> Result<()> {
    let marked = is_current(&folder.disk, root).and_then(|is_current| {
        if is_current {
            // A damaged mirror can say nothing against the folder, and must not hold it up.
            let _locked = match check(folder, service, root) {
                Err(Error::MirrorDamaged { .. } | Error::Store(UnknownVersion { .. })) => None,
                // Whatever lies there now is not this service's to mark.
                Err(Error::Store(Invalid(_))) => return Ok(()),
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
        let found = Inspection::of(&twin, Some(service))?;
        if found.chain.executed() <= Store::inspect(&folder.disk, &folder.store())?.seq {
            found.confirm_requests(&twin, &folder.store())?;
        }
        let trace = TraceFile::recover(&twin, &found)?;
        require_not_behind(folder, service, &twin.trace())?;
        Ok((mirror, Some(trace)))
    };
    check().map_err(|error: Error| error.blaming(Some(root)))
}

/// No file that is `damaged` in the folder takes the place of the mirror's. Keys never change, so
/// the mirror's are replaced only if they are `outdated`.
fn catch_up(
    folder: &Folder,
    twin: &Folder,
    trace: Option<TraceFile>,
    damaged: &Findings,
    outdated: &Findings,
) -> Result<()> {
    let disk = &folder.disk;
    match trace {
        Some(trace) => trace.catch_up(folder)?,
        None => disk.copy(&folder.trace(), &twin.trace())?,
    }
    disk.copy(&folder.pending_trace(), &twin.pending_trace())?;
    copy_tree(disk, &folder.replies(), &twin.replies(), &|own, _| {
        !damaged.cover(own)
    })?;
    // History has no bound, so a file that is whole and has not grown is left alone.
    let size = |path: &Path| path.metadata().map(|found| found.len()).ok();
    copy_tree(disk, &folder.history(), &twin.history(), &|own, copy| {
        !damaged.cover(own) && (outdated.cover(copy) || size(own) != size(copy))
    })?;
    if !damaged.cover(&folder.history_retention()) {
        copy_if_found(disk, &folder.history_retention(), &twin.history_retention())?;
    }
    if clock::check(folder, None).is_ok() {
        copy_if_found(disk, &folder.clock(), &twin.clock())?;
    }
    // A damaged manifest or checksum leaves all the keys beside it in doubt.
    let is_doubted = |found: &Findings, path: &Path| {
        let is_key = path
            .parent()
            .and_then(Path::parent)
            .is_some_and(|all| all.ends_with(KEYS));
        found.cover(path) || is_key && found.cover(&path.with_file_name(Manifest::FILE))
    };
    let mends = |own: &Path, copy: &Path| is_doubted(outdated, copy) && !is_doubted(damaged, own);
    Ok(copy_keys(folder, twin, &mends)?)
}
