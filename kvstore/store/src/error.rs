//! What can go wrong, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The result of an operation on the store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the store.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The disk refused an operation. An open store recovers by itself once the disk does.
    #[error("{0}")]
    Io(Arc<io::Error>),
    /// Another process has the folder open.
    #[error("{0:?} is in use by another process; stop that one first")]
    InUse(PathBuf),
    /// Something new was asked for in a folder that holds something.
    #[error("{0:?} is not empty, and nothing is overwritten; choose a new folder")]
    NotEmpty(PathBuf),
    /// Something that was durable is gone or changed.
    #[error("{path:?} is damaged: {detail}; restore the service from its mirror or a backup")]
    Damaged {
        /// The file at fault.
        path: PathBuf,
        /// Where and how.
        detail: String,
    },
    /// A file has a format that this build does not know.
    #[error("{path:?} has format version {version}, which this build cannot read; upgrade Sumac")]
    UnknownVersion {
        /// The file.
        path: PathBuf,
        /// Its version.
        version: u32,
    },
    /// The mirror holds something that this folder lacks.
    #[error(
        "the mirror {mirror:?} is ahead of this folder ({detail}), so this is a stale copy; \
         restore the service from the mirror"
    )]
    MirrorAhead {
        /// The mirror's folder.
        mirror: PathBuf,
        /// By what.
        detail: String,
    },
    /// The caller asked for something impossible, or past a limit.
    #[error("{0}")]
    Invalid(String),
    /// The store was closed.
    #[error("the store is closed")]
    Closed,
}

impl Error {
    /// Whether the cause is a disk with no room.
    pub fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(self, Self::Io(e) if matches!(e.kind(), StorageFull | QuotaExceeded | FileTooLarge))
    }

    /// Whether the same operation may succeed later, with nothing done to the store.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Io(_))
    }

    /// The error for a file that is not as it was written.
    pub fn damaged(path: &Path, detail: impl Into<String>) -> Self {
        Self::Damaged {
            path: path.to_owned(),
            detail: detail.into(),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Damage that is found behind `io::Read` travels inside an `io::Error`.
        error
            .downcast::<Self>()
            .unwrap_or_else(|error| Self::Io(Arc::new(error)))
    }
}

/// Why a transaction was not committed. Nothing was written, and no `seq` was used.
#[derive(Debug, thiserror::Error)]
pub enum CommitError<E> {
    /// What it read has changed. Run it again, from [`Store::begin_protected`](crate::Store::begin_protected).
    #[error("the transaction conflicts with another")]
    Conflict,
    /// It would add a record beyond [`Options::max_records`](crate::Options::max_records).
    #[error("the store may hold no more than {0} records")]
    Full(u64),
    /// The caller's own check refused it.
    #[error("{0}")]
    Refused(E),
    /// The store takes no commits at present.
    #[error(transparent)]
    Store(#[from] Error),
}
