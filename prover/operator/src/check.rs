//! Reading every file of a service, a mirror or a backup, which may be in use meanwhile.

use std::path::Path;

use sumac_kvstore::{Disk, Mirror, Progress, Store, if_found};
use sumac_trace::Charter;

use crate::damage::{Damage, Findings, Remedy};
use crate::replies::ReplyFiles;
use crate::role::STORE;
use crate::trace::Inspection;
use crate::{
    Error, Folder, Result, clock, history, identity, inclusion, proving_keys, publishing,
    read_signing_key,
};

/// Reads every file in `root`, and lists those that are damaged. It writes nothing and takes no lock.
pub fn check_folder(disk: &Disk, root: &Path) -> Result<Vec<Damage>> {
    let folder = match Folder::open(disk, root) {
        Err(Error::Store(sumac_kvstore::Error::Damaged { .. })) => Folder::at(disk, root),
        folder => folder?,
    };
    let found = Findings::confirmed(|found| {
        store(&folder, found)?;
        marks(&folder, found)?;
        let charter = trace(&folder, found)?;
        secrets(&folder, charter.as_ref(), found)?;
        derived(&folder, charter.as_ref(), found)?;
        replaceable(&folder, charter.as_ref(), found)
    });
    Ok(found?.0)
}

pub(crate) fn store(folder: &Folder, found: &mut Findings) -> Result<()> {
    let path = folder.store();
    found.note_store(&path, sumac_kvstore::check(&folder.disk, &path))
}

/// What tells a folder where its mirror is, and a mirror that it is one.
fn marks(folder: &Folder, found: &mut Findings) -> Result<()> {
    let (disk, root, [first, spare]) = (&folder.disk, folder.root(), folder.mirror_paths());
    let (remedy, is_mirrored) = match folder.mirror() {
        Ok(mirror) => (Remedy::Restart, mirror.is_some()),
        Err(_) => (Remedy::Replace, true),
    };
    found.note(&spare, remedy, folder.read_mirror(&spare))?;
    let read = folder.read_mirror(&first).and_then(|read| match read {
        None if is_mirrored => Err(Error::damaged(&first, "it is missing")),
        _ => Ok(()),
    });
    found.note(&first, remedy, read)?;
    if Mirror::is_marked(disk, root, STORE)? {
        let checked = Mirror::check_marker(disk, root, STORE).map_err(Error::from);
        found.note(&root.join(Mirror::MARKER), Remedy::Restart, checked)?;
    }
    Ok(())
}

/// How many epochs the trace has closed for certain, by the store's checkpoint and its journal: an
/// epoch is cut only once the close of the one before is durable.
pub(crate) fn closed_epochs(checkpoint: Progress, journal: Progress) -> u64 {
    checkpoint.cuts.max(journal.cuts.saturating_sub(1))
}

/// Returns the charter, unless the trace is too damaged to give it.
fn trace(folder: &Folder, found: &mut Findings) -> Result<Option<Charter>> {
    let (path, store) = (folder.trace(), folder.store());
    // Before the trace is read, which a running service takes further.
    let pruned = Store::inspect_checkpoint(&folder.disk, &store).unwrap_or_default();
    let journal = Store::inspect(&folder.disk, &store).ok();
    // A head from elsewhere says nothing against the trace.
    let journal = journal.filter(|_| !found.cover(&store.join(Store::HEAD)));
    let closed = closed_epochs(pruned, journal.unwrap_or_default());
    let inspection = Inspection::of(folder, identity::service(folder).unwrap_or_default());
    let Some(inspection) = found.note(&path, Remedy::Restore, inspection)? else {
        return Ok(None);
    };
    let held = inspection.hold_against_journal(folder, closed);
    found.note(&path, Remedy::Restore, held)?;
    found.note_all(&path, Remedy::Restart, inspection.spare)?;
    Ok(Some(inspection.chain.charter().clone()))
}

/// The secrets that the service cannot do without.
pub(crate) fn secrets(
    folder: &Folder,
    charter: Option<&Charter>,
    found: &mut Findings,
) -> Result<()> {
    found.note(
        &folder.blinding_path(),
        Remedy::Restore,
        identity::service(folder),
    )?;
    found.note(
        &folder.identity(),
        Remedy::Restart,
        identity::check_file(folder),
    )?;
    if let Some(key) = charter.map(Charter::operator) {
        found.note(
            &folder.operator_key_path(key),
            Remedy::Restore,
            folder.operator_key(key),
        )?;
    }
    Ok(())
}

/// The files that a service makes again from the others.
fn derived(folder: &Folder, charter: Option<&Charter>, found: &mut Findings) -> Result<()> {
    let service = charter.map(Charter::service);
    let index = service.map(|service| inclusion::check(folder, service));
    found.note_all(&folder.index(), Remedy::Restart, index.unwrap_or_default())?;
    found.note(
        &folder.clock(),
        Remedy::Restart,
        clock::check(folder, service),
    )?;
    history::check_filters(folder, service, found)
}

/// The files whose loss costs no request.
pub(crate) fn replaceable(
    folder: &Folder,
    charter: Option<&Charter>,
    found: &mut Findings,
) -> Result<()> {
    let (disk, store) = (&folder.disk, folder.store());
    other_signing_keys(folder, charter, found)?;
    publishing::check(folder, found)?;

    // Without the store there is no telling which replies must be there.
    let pruned = Store::inspect_checkpoint(disk, &store)
        .unwrap_or_default()
        .seq;
    let durable = || Store::inspect(disk, &store).map_or(pruned, |journal| journal.seq);
    let service = charter.map(Charter::service);
    let replies = ReplyFiles::of(folder, service).check(pruned, durable)?;
    found.note_all(&folder.replies(), Remedy::Replace, replies)?;
    history::check(folder, service, pruned, durable, found)?;

    let names = if_found(disk.list(&folder.all_keys()))?.unwrap_or_default();
    let is_release = |name: &&String| name.len() == 16 && hex::decode(name).is_ok();
    let releases = names.iter().filter(is_release);
    let mut releases: Vec<_> = releases.map(|name| folder.all_keys().join(name)).collect();
    let in_force = charter.map(|charter| folder.keys(charter.release()));
    releases.extend(in_force.filter(|path| !path.exists()));
    for keys in releases {
        found.note_all(&keys, Remedy::Replace, proving_keys::check(disk, &keys))?;
    }
    Ok(())
}

/// The governor's key and the operator's earlier ones, which may have been taken away.
fn other_signing_keys(
    folder: &Folder,
    charter: Option<&Charter>,
    found: &mut Findings,
) -> Result<()> {
    for name in if_found(folder.disk.list(&folder.secrets()))?.unwrap_or_default() {
        let digits = name
            .strip_prefix("operator-")
            .and_then(|rest| rest.strip_suffix(".key"));
        if let Some(key) = digits.and_then(|digits| digits.parse().ok())
            && charter.is_none_or(|charter| charter.operator() != key)
        {
            found.note(
                &folder.operator_key_path(key),
                Remedy::Replace,
                folder.operator_key(key),
            )?;
        }
    }
    let path = folder.governor_key();
    if path.exists() {
        let checked = read_signing_key(&folder.disk, &path).and_then(|key| {
            match charter.is_none_or(|charter| charter.genesis().governor() == key.public_key()) {
                true => Ok(()),
                false => Err(Error::damaged(&path, "it is not this service's governor's")),
            }
        });
        found.note(&path, Remedy::Replace, checked)?;
    }
    Ok(())
}
