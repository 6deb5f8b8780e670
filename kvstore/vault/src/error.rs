//! What can go wrong for a party.

use std::io;

/// The result of making or running a party.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a party cannot be made, or why a run has ended.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument or a file cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// Another party's settings or version are not this one's.
    #[error(
        "party {0} has another `cipher`, `max_records` or version of the protocol; all three need \
         the same vault.toml, and releases that speak alike"
    )]
    Disagreement(usize),
    /// What the vault has acknowledged cannot be put together.
    #[error(
        "no two parties hold the newest state whole, and nothing is overwritten. Check that \
         vault.toml lists the parties in their old order, and that each has its own `data` folder \
         as it last was"
    )]
    Lost,
    /// One party's disk is not of the vault that the other two hold.
    #[error(
        "party {0} holds the data of another vault than the other two; nothing is overwritten. \
         Start each from the right folder"
    )]
    Foreign(usize),
    /// The disk has failed.
    #[error(transparent)]
    Disk(#[from] sumac_kvstore::Error),
    /// A link has failed, or the shares do not fit.
    #[error(transparent)]
    Protocol(#[from] sumac_doram::Error),
    /// The vault's file cannot be used.
    #[error(transparent)]
    File(#[from] sumac_client::Error),
    /// The listener has failed.
    #[error(transparent)]
    Server(#[from] sumac_server::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Disk(error.into())
    }
}
