//! What can go wrong in running a service. Refusals of single requests are gRPC statuses instead.

use std::io;
use std::path::{Path, PathBuf};

/// The result of an operation on a service.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a service cannot be made, started or kept running.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store or the disk failed, or a file is damaged.
    #[error(transparent)]
    Store(#[from] sumac_kvstore::Error),
    /// The service cannot listen as it was told to.
    #[error(transparent)]
    Server(#[from] sumac_server::Error),
    /// The folder holds no service.
    #[error("{0:?} holds no service; make one with `sumac init`")]
    NoService(PathBuf),
    /// The call needs a running service.
    #[error("the service in {0:?} is not running; start it with `sumac serve`")]
    NotRunning(PathBuf),
    /// A process serves the folder, and takes no calls of the operator's.
    #[error(
        "the server of {0:?} is starting or stopping, or its `endpoint` file is gone; try again, \
         or restart it"
    )]
    Starting(PathBuf),
    /// The service's process lives, and does not answer.
    #[error("the server of {0:?} does not answer; see whether it is suspended, or restart it")]
    Unresponsive(PathBuf),
    /// The journal lacks requests that have been answered.
    #[error(
        "{path:?} is ahead of the journal ({detail}), so the journal is a stale copy and would \
         give out a seq twice; restore the service from its mirror or a later backup"
    )]
    Stale {
        /// The file that knows more.
        path: PathBuf,
        /// By how much.
        detail: String,
    },
    /// A copy of the trace holds something that the folder's own lacks.
    #[error(
        "{path:?} holds entries that this copy of the service lacks ({detail}), so the copy is \
         stale and would contradict them; restore the service from its mirror or a later backup"
    )]
    Behind {
        /// The copy of the trace.
        path: PathBuf,
        /// Where the two part.
        detail: String,
    },
    /// The mirror that the folder remembers is not there.
    #[error(
        "the service's mirror {0:?} is missing or was given up, so nothing shows that this folder \
         is not a stale copy; mount the mirror's disk, or if you are sure of this folder, start \
         with --no-mirror or with another folder as --mirror"
    )]
    MirrorMissing(PathBuf),
    /// A file of the mirror is damaged.
    #[error(
        "{path:?} in the mirror is damaged: {detail}; if the service's own folder is the latest, \
         start it with another folder as --mirror"
    )]
    MirrorDamaged {
        /// The file.
        path: PathBuf,
        /// Where and how.
        detail: String,
    },
    /// Nothing shows that a backup is the service's latest state.
    #[error(
        "{}nothing shows that the service answered no request after this copy was made, and \
         giving out a seq twice would prove the operator a fraud; name the mirror with --mirror or \
         the latest copy of the trace with --not-behind, or give --risk-reusing-seq",
        mirror.as_ref().map_or(String::new(), |path| format!("the mirror {path:?} is gone, so "))
    )]
    NoEvidence {
        /// The mirror that the backup names, which is not there.
        mirror: Option<PathBuf>,
    },
    /// An argument, a key or a file is not what it must be.
    #[error("{0}")]
    Invalid(String),
    /// A job cannot be proven. Its requests stay in the journal.
    #[error("{0}; no request is lost, and a restart tries again")]
    Proving(String),
    /// An audit found records that the proven requests do not account for.
    #[error(
        "epoch {epoch} cannot be closed ({cause}): the store or the operator's secret is not the \
         one that this trace was made with; restore the service from its mirror or a backup"
    )]
    Unbalanced {
        /// The epoch.
        epoch: u64,
        /// The rule that its close would break.
        cause: String,
    },
    /// The service stopped first.
    #[error("the service has stopped")]
    Stopped,
    /// Something that Sumac itself must ensure does not hold.
    #[error("{0}; this is a bug in Sumac, please report it")]
    Bug(String),
}

impl Error {
    pub(crate) fn damaged(path: &Path, detail: impl ToString) -> Self {
        Self::Store(sumac_kvstore::Error::Damaged {
            path: path.to_owned(),
            detail: detail.to_string(),
        })
    }

    /// Says of damage under `mirror` that it is the mirror's.
    pub(crate) fn blaming(self, mirror: Option<&Path>) -> Self {
        match self {
            Self::Store(sumac_kvstore::Error::Damaged { path, detail })
                if mirror.is_some_and(|root| path.starts_with(root)) =>
            {
                Self::MirrorDamaged { path, detail }
            }
            error => error,
        }
    }

    pub(crate) fn unknown_version(path: &Path, version: impl Into<u32>) -> Self {
        Self::Store(sumac_kvstore::Error::UnknownVersion {
            path: path.to_owned(),
            version: version.into(),
        })
    }

    pub(crate) fn bug(cause: impl ToString) -> Self {
        Self::Bug(cause.to_string())
    }

    /// Whether the same operation may succeed once the disk has recovered.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_transient())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Store(error.into())
    }
}
