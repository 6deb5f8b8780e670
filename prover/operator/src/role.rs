//! What a folder is there for, by the markers in it.

use std::path::Path;

use sumac_kvstore::{BACKUP_MARKER, Disk, Mirror, require_whole};

use crate::{Error, Result};

/// The subfolder that holds the store.
pub(crate) const STORE: &str = "store";

/// What a folder is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Service,
    Mirror,
    /// A mirror that the service has left is one too.
    Backup,
}

pub(crate) fn is_marked(disk: &Disk, root: &Path, marker: &str) -> Result<bool> {
    Ok(disk.exists(&root.join(marker))?)
}

impl Role {
    /// It fails for a folder whose making was not finished.
    pub(crate) fn of(disk: &Disk, root: &Path) -> Result<Self> {
        require_whole(disk, root)?;
        if is_marked(disk, root, BACKUP_MARKER)? {
            Ok(Self::Backup)
        } else if Mirror::is_marked(disk, root, STORE)? {
            Ok(Self::Mirror)
        } else {
            Ok(Self::Service)
        }
    }

    /// Refuses a folder that is only there to restore from.
    pub(crate) fn require_servable(self, root: &Path) -> Result<()> {
        let role = match self {
            Self::Service => return Ok(()),
            Self::Mirror => "mirror",
            Self::Backup => "backup",
        };
        Err(Error::Invalid(format!(
            "{root:?} is a {role}, which is never served; make a service from it with `sumac restore`"
        )))
    }
}
