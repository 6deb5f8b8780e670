//! Making a backup, and making a service from a backup or a mirror.

use std::path::{Path, PathBuf};

use serde::Serialize;
use sumac_kvstore::{BACKUP_MARKER, Disk, Store, make_whole};
use sumac_trace::ServiceId;

use super::moment::Moment;
use super::{SEGMENTS, copy_if_found, copy_keys, copy_tree, mirror, require_not_behind};
use crate::damage::{Damage, Findings, Remedy};
use crate::replies::{Replies, ReplyFiles};
use crate::role::Role;
use crate::trace::{Inspection, TraceFile};
use crate::{Error, Folder, Result, check, identity};

/// What a copy holds. All of it has been read back and checked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// The service id.
    pub service: ServiceId,
    /// The last `seq`.
    pub executed: u64,
    /// The last `seq` of the last closed epoch.
    pub audited: u64,
    /// The mirror that the copy is held against whenever it is served.
    #[serde(skip)]
    pub mirror: Option<PathBuf>,
    /// The source's files that are damaged in the copy too, if that was allowed.
    #[serde(skip)]
    pub damaged: Vec<Damage>,
}

/// How a backup is made.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BackupOptions {
    /// Copies even if proving keys, replies or keys that are not in force are damaged or missing.
    pub despite_damage: bool,
}

/// What shows that a restored service is not stale. A mirror that the source names, or is, counts
/// by itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RestoreOptions {
    /// Where the service's mirror is now, if it has moved.
    pub mirror: Option<PathBuf>,
    /// Copies of the trace that the service must not be behind.
    pub not_behind: Vec<PathBuf>,
    /// Restores with no evidence. If requests were answered after the backup, their `seq` is given
    /// out again, and their receipts prove the operator a fraud.
    pub risk_reusing_seq: bool,
    /// As [`BackupOptions::despite_damage`].
    pub despite_damage: bool,
}

/// Copies the service in `root`, running or not, to `backup`, which must be missing or empty. The
/// copy holds every request that was answered before the call.
pub fn back_up(disk: &Disk, root: &Path, backup: &Path, options: &BackupOptions) -> Result<Copied> {
    let source = Folder::open(disk, root)?;
    make(&source, backup, options.despite_damage, |copy, _| {
        Ok(disk.write_atomic(&copy.root().join(BACKUP_MARKER), &[])?)
    })
}

/// Makes a service in `root`, which must be missing or empty, from a backup or a mirror.
pub fn restore(
    disk: &Disk,
    source: &Path,
    root: &Path,
    options: &RestoreOptions,
) -> Result<Copied> {
    let source = Folder::open(disk, source)?;
    let named = match &options.mirror {
        Some(path) => Some(std::path::absolute(path)?),
        None => mirror_of(&source)?,
    };
    let mirror = match named {
        Some(path) if mirror::is_current(disk, &path)? => Some(path),
        Some(path) if options.mirror.is_some() => {
            return Err(Error::Invalid(format!(
                "{path:?} is not a mirror in use; check the path, and that its disk is mounted"
            )));
        }
        _ if !options.not_behind.is_empty() || options.risk_reusing_seq => None,
        gone => return Err(Error::NoEvidence { mirror: gone }),
    };
    make(&source, root, options.despite_damage, |copy, copied| {
        for trace in &options.not_behind {
            require_not_behind(copy, copied.service, trace)?;
        }
        if let Some(root) = &mirror {
            mirror::check(copy, copied.service, root)?;
        }
        copied.mirror = mirror;
        copy.set_mirror(copied.mirror.as_deref())
    })
}

/// The mirror that holds whatever the service has done since `source` was written.
fn mirror_of(source: &Folder) -> Result<Option<PathBuf>> {
    if mirror::is_current(&source.disk, source.root())? {
        return Ok(Some(std::path::absolute(source.root())?));
    }
    source.mirror()
}

/// Copies `source` to `root`, checks the copy and lets `finish` decide on it. After an error,
/// nothing of the copy stays.
fn make(
    source: &Folder,
    root: &Path,
    despite_damage: bool,
    finish: impl FnOnce(&Folder, &mut Copied) -> Result<()>,
) -> Result<Copied> {
    let copy = Folder::at(&source.disk, root);
    let made = make_whole(&source.disk, root, || {
        let mut copied = fill(source, &copy)?;
        for Damage { path, detail, .. } in &mut copied.damaged {
            blame_source(path, detail, source, &copy);
        }
        if let Some(damage) = copied.damaged.first().filter(|_| !despite_damage) {
            return Err(Error::Invalid(format!(
                "{damage}, or give --despite-damage; `sumac check` lists all that is damaged"
            )));
        }
        finish(&copy, &mut copied)?;
        Ok(copied)
    });
    let mirror = (source.role()? == Role::Mirror).then(|| source.root());
    made.map_err(|mut error| {
        use sumac_kvstore::Error::{Damaged, UnknownVersion};
        match &mut error {
            Error::Store(Damaged { path, detail }) | Error::Stale { path, detail } => {
                blame_source(path, detail, source, &copy);
            }
            Error::Store(UnknownVersion { path, .. }) => {
                blame_source(path, &mut String::new(), source, &copy);
            }
            _ => {}
        }
        error.blaming(mirror)
    })
}

fn fill(source: &Folder, copy: &Folder) -> Result<Copied> {
    let (disk, always) = (&copy.disk, &|_: &Path, _: &Path| true);
    // Most files of replies and of history are full, and never change again.
    for path_in in SEGMENTS {
        copy_tree(disk, &path_in(source), &path_in(copy), always)?;
    }
    let mut moment = Moment::default();
    let journal = sumac_kvstore::back_up(disk, &source.store(), &copy.store(), || {
        moment = Moment::of(source, copy)?;
        Ok(())
    })?;
    moment.write(copy)?;
    copy_keys(source, copy, always)?;
    copy_if_found(disk, &source.identity(), &copy.identity())?;
    let mirror = mirror_of(source)?;
    copy.set_mirror(mirror.as_deref())?;

    let pruned = Store::inspect_checkpoint(disk, &copy.store())?;
    let trace = Inspection::of(copy, identity::service(copy).unwrap_or_default())?;
    trace.hold_against_journal(copy, check::closed_epochs(pruned, journal))?;
    TraceFile::recover(copy, &trace)?.bookmark(&trace.chain);
    let (chain, mut found) = (trace.chain, Findings::default());
    check::secrets(copy, Some(chain.charter()), &mut found)?;
    if let Some(damage) = found
        .0
        .drain(..)
        .find(|damage| damage.remedy == Remedy::Restore)
    {
        return Err(damage.into());
    }
    identity::write(copy, chain.service(), &*copy.blinding_secret()?)?;
    Replies::open(
        ReplyFiles::of(copy, Some(chain.service())),
        pruned.seq,
        journal.seq,
    )?;
    check::replaceable(copy, Some(chain.charter()), &mut found)?;
    Ok(Copied {
        service: chain.service(),
        executed: journal.seq,
        audited: chain.audited(),
        mirror,
        damaged: found.0,
    })
}

/// Damage is found in the copy, which is gone by the time that the user reads of it.
fn blame_source(path: &mut PathBuf, detail: &mut String, source: &Folder, copy: &Folder) {
    if let Ok(relative) = path.strip_prefix(copy.root()) {
        *path = source.root().join(relative);
        let [from, to] = [copy, source].map(|side| side.root().join("").display().to_string());
        *detail = detail.replace(&from, &to);
    }
}
