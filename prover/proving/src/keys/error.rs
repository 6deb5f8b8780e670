//! What can be wrong with a folder of keys, or with the files that it is made from.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use sumac_circuits::Mistake;
use sumac_groth16::{CircuitError, KeyError};
use sumac_trace::Violation;

use crate::Difference;

/// Why keys cannot be made, opened or checked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)] // Each message says it.
pub enum KeysError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("{} holds no keys; make them with `sumac setup` or `sumac keys import`", .0.display())]
    NoKeys(PathBuf),
    #[error("{} is not empty, and keys are never overwritten; name a new folder", .0.display())]
    Exists(PathBuf),
    #[error(
        "{} has version {version}, which this release cannot read; upgrade Sumac",
        path.display()
    )]
    UnknownVersion { path: PathBuf, version: u64 },
    #[error("{} is damaged: {cause}; copy the keys again", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "the keys are for the program `{wanted}`, and this binary has {held}; \
         use the binary that the keys were made with"
    )]
    OtherProgram { wanted: String, held: String },
    #[error(
        "the keys were made for another version of `{program}`: {}. Run the source that they were \
         made from, or make new keys; a running service takes those through an upgrade",
        differences.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    )]
    OtherVersion {
        program: String,
        differences: Vec<Difference>,
    },
    #[error(
        "the circuits do not fit a Spartan release ({cause}). The largest is `{largest}`, with \
         {terms} terms in its rows; make the methods smaller or fewer, or use --backend groth16"
    )]
    TooLarge {
        cause: String,
        largest: String,
        terms: usize,
    },
    #[error("the keys have no circuit {0}")]
    NoCircuit(String),
    #[error(
        "the largest circuit cannot be 2^{0}; choose a power from {low} to {high}",
        low = .1.start(),
        high = .1.end()
    )]
    LogSize(u32, RangeInclusive<u32>),
    #[error(
        "the ceremony has no {}; pass the --hash and --max-log-size that it was started with",
        .0.display()
    )]
    NoZkey(PathBuf),
    #[error("{} is refused: {cause}", path.display())]
    Zkey { path: PathBuf, cause: String },
    #[error("{} is not a powers-of-tau file; give the .ptau file of the ceremony", .0.display())]
    NotPtau(PathBuf),
    #[error("cannot run snarkjs: {0}; install it with `npm install --global snarkjs@0.7.6`")]
    Snarkjs(String),
    #[error(transparent)]
    Program(#[from] Mistake),
    #[error(transparent)]
    Circuit(#[from] CircuitError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error("a verifier would refuse these keys: {0}")]
    Release(#[from] Violation),
}

impl KeysError {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.to_owned(),
            cause,
        }
    }

    pub(super) fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged {
            path: path.to_owned(),
            cause: crate::plain(&cause.to_string()),
        }
    }
}
