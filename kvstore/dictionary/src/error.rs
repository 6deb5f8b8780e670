//! What can go wrong in running a dictionary. Refusals of single transactions are in their replies.

use std::io;
use std::path::PathBuf;

use sumac_dictionary::Breach;

/// What to do about a damaged folder.
pub const AFTER_DAMAGE: &str = "start an archive or a validator in a new folder; for the sequencer, \
    serve the folder of an archive that has every block and bucket, with its sequencer.key, and never an \
    older copy";

/// The result of an operation on a dictionary.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a sequencer, an archive or a validator cannot be made, started or kept running.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store or the disk failed, or a file is damaged.
    #[error("{}", with_advice(.0))]
    Store(sumac_kvstore::Error),
    /// It cannot listen as it was told to.
    #[error(transparent)]
    Server(#[from] sumac_server::Error),
    /// No server gives an answer that can be used.
    #[error(transparent)]
    Client(#[from] sumac_client::Error),
    /// The sequencer has signed what it must not.
    #[error("block {block} is invalid: {breach}; the evidence is in {evidence:?}")]
    Fraud {
        /// The block.
        block: u64,
        /// The rule that it breaks.
        breach: Breach,
        /// The file that shows it.
        evidence: PathBuf,
    },
    /// The registry has a digest that the sequencer's folder lacks.
    #[error(
        "the registry has a digest of block {0} that this folder lacks, so it is a stale copy, and signs \
         nothing more; serve the folder of an archive that has every block and bucket, with this \
         folder's sequencer.key"
    )]
    Behind(u64),
    /// An argument or a file is not what it must be.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }
}

/// The store's own advice on damage is for services. A sequencer that followed it would sign a fork.
fn with_advice(error: &sumac_kvstore::Error) -> String {
    match error {
        sumac_kvstore::Error::Damaged { path, detail } => {
            format!("{path:?} is damaged: {detail}; {AFTER_DAMAGE}")
        }
        _ if error.is_disk_full() => {
            format!("{error}; make room on the disk, and run the same command again")
        }
        _ => error.to_string(),
    }
}

impl From<sumac_kvstore::Error> for Error {
    fn from(error: sumac_kvstore::Error) -> Self {
        Self::Store(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Store(error.into())
    }
}
