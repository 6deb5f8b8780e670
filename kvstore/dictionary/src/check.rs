//! Reading all of a dictionary's folder, to find what is damaged. Its process may run meanwhile.

use std::path::Path;

use sumac_kvstore::{Disk, Findings};

use crate::folder::{Folder, KEY};
use crate::{Error, archive, stateless};

/// Reads every file of the folder `root`. Beside a running process, believe what two calls agree on.
pub fn check(disk: &Disk, root: &Path) -> Findings {
    let damage = |path: &Path, error| match error {
        Error::Store(error) if !matches!(error, sumac_kvstore::Error::Invalid(_)) => error,
        other => sumac_kvstore::Error::damaged(path, other.to_string()),
    };
    let mut found = Findings::default();
    match Folder::open(disk, root) {
        Err(error) => found.vital.push(damage(root, error)),
        Ok(folder) if folder.has_archive() => {
            found = archive::check(disk, root, folder.genesis());
            let key = root.join(KEY);
            let error = folder.key().err().filter(|_| key.exists());
            found.vital.extend(error.map(|error| damage(&key, error)));
        }
        Ok(folder) => {
            let error = stateless::load(&folder).err();
            found.vital.extend(error.map(|error| damage(root, error)));
        }
    }
    found
}
