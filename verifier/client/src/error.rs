//! What can go wrong for a client.

use std::io;
use std::path::{Path, PathBuf};

use sumac_registry::{Breach, Unfit};
use sumac_trace::{RequestId, ServiceId};

/// Why something could not be done. A request that the program rejects is no error: see
/// [`Reply::result`](crate::Reply::result).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, name or value is unusable. Nothing was sent.
    #[error("{0}")]
    Input(String),

    /// A file could not be read or written.
    #[error("cannot {action} {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },

    /// A file does not hold what it should, or is in the way.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong, and what to do.
        problem: String,
    },

    /// No reply came: the server could not be reached, stopped answering, or said something that
    /// leaves the outcome open. A request that was on its way may have run: send the same
    /// [`Request`](crate::Request) again, never a new one.
    #[error("no answer from {url} ({cause}); {advice}")]
    #[non_exhaustive]
    Unreachable {
        /// The server.
        url: String,
        /// The last failure.
        cause: String,
        /// What to try.
        advice: String,
    },

    /// The server runs another service than the pinned one.
    #[error("the server runs the service {found}, not {expected}; check the address and the id")]
    #[non_exhaustive]
    WrongService {
        /// The pinned id.
        expected: ServiceId,
        /// The id of the server's genesis.
        found: ServiceId,
    },

    /// The service wants a token, or another one. The request has not run.
    #[error("the service takes requests only with a valid token; ask its operator for one")]
    Unauthenticated,

    /// The operator says that the request expired without running. Only the trace can confirm it.
    #[error("the operator says that request {0} expired before it ran")]
    Expired(RequestId),

    /// The request expired so long ago that the operator cannot say whether it ran.
    #[error(
        "request {0} expired long ago, and the service no longer knows whether it ran; \
         look for its id in the trace"
    )]
    Forgotten(RequestId),

    /// The service refused, in these words. The request has not run.
    #[error("the service refused: {0}")]
    Refused(String),

    /// A vault refused, for this reason. The request has stored nothing.
    #[doc(hidden)]
    #[error("the vault refused: {0}")]
    VaultRefused(String),

    /// A disclosure's file is not as it was written.
    #[error("the disclosure has been altered: {0}")]
    Altered(String),

    /// The server's answer failed a check, so the operator is faulty or lying. The request may
    /// have run.
    #[error("the server's answer cannot be trusted: {0}")]
    BadAnswer(String),

    /// A registry says that this sending of an update cannot land.
    #[error("the registry refused: {0}")]
    Unfit(Unfit),

    /// A registry's answer breaks one of its rules.
    #[error("the registry's answer cannot be trusted: {0}")]
    Breach(#[from] Breach),
}

impl Error {
    #[doc(hidden)]
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            action,
            path: path.to_owned(),
            source,
        }
    }

    #[doc(hidden)]
    pub fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File {
            path: path.to_owned(),
            problem: problem.to_string(),
        }
    }

    pub(crate) fn bad_answer(problem: impl ToString) -> Self {
        Self::BadAnswer(problem.to_string())
    }
}

/// The most characters of a user's text that a message repeats.
const MAX_QUOTED: usize = 80;

/// A user's text as a message repeats it: short, and with nothing invisible.
pub fn quoted(text: &str) -> String {
    let mut shown = String::from('`');
    for c in text.chars().take(MAX_QUOTED) {
        match c {
            '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown
        + if text.chars().nth(MAX_QUOTED).is_some() {
            "…`"
        } else {
            "`"
        }
}
