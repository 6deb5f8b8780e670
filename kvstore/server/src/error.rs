//! What can go wrong in serving.

use std::net::SocketAddr;

/// The result of starting or running a server.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a server cannot be started or kept running.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Requests would cross a network in the clear.
    #[error(
        "{0} can be reached from other machines, and requests hold private data; give --tls-cert \
         and --tls-key, or --insecure-plaintext if something else protects the network"
    )]
    Plaintext(SocketAddr),
    /// An address, a certificate, a token or a limit cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// Something that Sumac itself must ensure does not hold.
    #[error("{0}; this is a bug in Sumac, please report it")]
    Bug(String),
}

impl Error {
    pub(crate) fn bug(cause: impl ToString) -> Self {
        Self::Bug(cause.to_string())
    }
}
