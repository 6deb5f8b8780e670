//! What can end a run of the protocol.

use std::io;

/// The result of a step of the protocol.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run cannot go on. The three parties must then start a new one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A link has failed.
    #[error(transparent)]
    Link(#[from] io::Error),
    /// Something was opened that cannot be, so the parties' shares do not belong together.
    #[error("the parties' shares do not fit together: {0}")]
    Inconsistent(&'static str),
    /// The caller gave a size or a parameter that cannot be used.
    #[error("{0}")]
    Invalid(&'static str),
}
