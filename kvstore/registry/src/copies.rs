//! Checking a registry's folder, and copying it. The registry may run meanwhile.

use std::path::Path;

use sumac_kvstore::Error::Damaged;
use sumac_kvstore::{BACKUP_MARKER, Findings, Store, Tail, make_whole};
use sumac_registry::Update;

use crate::folder::{Folder, Status};
use crate::identity::Role;
use crate::{Error, Result};

/// Reads every file. Beside a running registry, believe what two calls agree on.
pub fn check(folder: &Folder) -> Findings {
    let mut found = sumac_kvstore::check(&folder.disk, &folder.store());
    found.vital.extend(folder.identity().err());
    if folder.log().is_ok() {
        let (path, detail) = (folder.policy_path(), folder.policy().err());
        (found.vital)
            .extend(detail.map(|why| sumac_kvstore::Error::damaged(&path, why.to_string())));
    }
    if found.vital.is_empty() {
        found.vital.extend(check_owner(folder).err());
    }
    found
}

/// The first update makes an entry, whose id holds the registry's.
fn check_owner(folder: &Folder) -> sumac_kvstore::Result<()> {
    let (registry, store) = (folder.log()?.registry(), folder.store());
    let is_own = |update: Update| update.changes()[0].descriptor(registry).is_some();
    let first = Tail::open(&folder.disk, &store)?.next_commit()?;
    if first.is_none_or(|first| Update::from_bytes(&first.payload).is_ok_and(is_own)) {
        return Ok(());
    }
    Err(Damaged {
        path: store.join(Store::HEAD),
        detail: "the journal is another registry's".into(),
    })
}

/// Copies a registry to `backup`, which must be missing or empty. The copy has every update that
/// was promised before the call.
pub fn back_up(folder: &Folder, backup: &Path) -> Result<Status> {
    copy(folder, backup, &[BACKUP_MARKER])
}

/// Makes a registry in `root`, which must be missing or empty, from a backup. It breaks whatever
/// was promised since, and only its witnesses can keep it from signing a commit a second time.
pub fn restore(backup: &Folder, root: &Path) -> Result<Status> {
    copy(backup, root, &[])
}

fn copy(from: &Folder, to: &Path, markers: &[&str]) -> Result<Status> {
    let (disk, copy) = (&from.disk, Folder::at(&from.disk, to));
    let identity = from.identity()?;
    from.policy()?;
    check_owner(from)?;
    make_whole(disk, to, || {
        sumac_kvstore::back_up(disk, &from.store(), &copy.store(), || Ok(()))?;
        identity.write(disk, to, Role::REGISTRY)?;
        disk.copy(&from.policy_path(), &copy.policy_path())?;
        (markers.iter()).try_for_each(|name| disk.write_atomic(&to.join(name), &[]))?;
        Ok::<_, Error>(())
    })?;
    copy.status()
}
