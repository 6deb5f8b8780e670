//! The rules that a registry is held to, numbered as in `docs/registry-protocol.md`.

use std::fmt;

/// A rule that a registry must keep. It displays as its number, such as `R4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// The log and a quorum of witnesses signed the checkpoint.
    Signed = 1,
    /// The quorum's timestamps are recent, and the log never shrinks.
    Fresh,
    /// The entry's path in every commit since its floor rebuilds the checkpoint.
    Complete,
    /// An entry is absent up to its floor, and then each change names its predecessor.
    Chained,
    /// The group in force approved each change, and the update had not expired.
    Approved,
    /// An update changes all its entries in one commit.
    Atomic,
    /// A promised update is in its commit.
    Promised,
}

impl Rule {
    /// What the rule demands, in one sentence.
    pub const fn text(self) -> &'static str {
        match self {
            Self::Signed => "The log and a quorum of witnesses signed the checkpoint.",
            Self::Fresh => "The quorum's timestamps are recent, and the log never shrinks.",
            Self::Complete => {
                "The entry's path in every commit since its floor rebuilds the checkpoint."
            }
            Self::Chained => {
                "An entry is absent up to its floor, and then each change names its predecessor."
            }
            Self::Approved => {
                "The group in force approved each change, and the update had not expired."
            }
            Self::Atomic => "An update changes all its entries in one commit.",
            Self::Promised => "A promised update is in its commit.",
        }
    }

    /// Whether a check passes. Tests take each rule out here, to show that it is needed.
    pub(crate) fn passes(self, holds: bool) -> bool {
        #[cfg(test)]
        let holds = holds || WAIVED.get() == Some(self);
        holds
    }
}

#[cfg(test)]
thread_local! {
    pub(crate) static WAIVED: std::cell::Cell<Option<Rule>> = const { std::cell::Cell::new(None) };
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "R{}", *self as u8)
    }
}
