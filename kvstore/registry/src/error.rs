//! What can go wrong in running a registry. Refusals of single updates are in their replies instead.

use std::io;

/// The result of an operation on a registry or a witness.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a registry or a witness cannot be made, started or kept running.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store or the disk failed, or a file is damaged.
    #[error(transparent)]
    Store(#[from] sumac_kvstore::Error),
    /// It cannot listen as it was told to.
    #[error(transparent)]
    Server(#[from] sumac_server::Error),
    /// A witness has cosigned something that this folder lacks.
    #[error(
        "the witness {witness:?} {detail}, so this folder is a stale copy or is damaged, and signs \
         nothing more; serve the latest folder, or if that witness is at fault, take it out of the \
         policy"
    )]
    Behind {
        /// What the policy calls it.
        witness: String,
        /// What it said.
        detail: String,
    },
    /// An argument or a file is not what it must be.
    #[error("{0}")]
    Invalid(String),
    /// Something that Sumac itself must ensure does not hold.
    #[error("{0}; this is a bug in Sumac, please report it")]
    Bug(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<sumac_registry::Invalid> for Error {
    fn from(error: sumac_registry::Invalid) -> Self {
        Self::Invalid(error.to_string())
    }
}
