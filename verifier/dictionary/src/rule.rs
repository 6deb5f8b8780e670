//! The rules that a dictionary is held to, numbered as in `docs/dictionary-protocol.md`.

use std::fmt;

use sumac_trace::Violation;

/// A rule that a dictionary must keep. It displays as its number, such as `D4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Rule::text` has each")]
pub enum Rule {
    Signed = 1,
    Whole,
    Chained,
    Form,
    Authorized,
    Timely,
    Once,
    Ordered,
    Relevant,
    Recent,
    Opens,
    Declared,
    Executed,
    Compacted,
    Resulting,
    Included,
    Single,
}

impl Rule {
    /// What the rule demands, in one sentence.
    pub const fn text(self) -> &'static str {
        match self {
            Self::Signed => "The sequencer signed the block's digest.",
            Self::Whole => {
                "A block is the one that was asked for, and a body or a state is its header's."
            }
            Self::Chained => "A block names the digest before it.",
            Self::Form => "A block has one encoding, and is within the limits.",
            Self::Authorized => "The caller signed the transaction, for this dictionary.",
            Self::Timely => "A transaction has not expired, and expires within the window.",
            Self::Once => "No transaction is included twice.",
            Self::Ordered => "A transaction that names a predecessor runs only after that has run.",
            Self::Relevant => "Each context covers, or precedes, its key.",
            Self::Recent => "Each context is of a version within the window.",
            Self::Opens => "Each context opens its bucket's commitment at its version.",
            Self::Declared => "A transaction that touches an undeclared key has no effect.",
            Self::Executed => "Each outcome is the program's.",
            Self::Compacted => "A block carries exactly the buckets that its compaction removes.",
            Self::Resulting => {
                "The header names the state and the receipts that the block leads to."
            }
            Self::Included => "A commitment or a receipt is in its header's tree.",
            Self::Single => "The sequencer signs one digest for each block.",
        }
    }

    /// Whether a check passes. Tests take each rule out here, to show that it is needed.
    pub(crate) fn passes(self, holds: bool) -> bool {
        #[cfg(test)]
        let holds = holds || WAIVED.get() == Some(self);
        holds
    }

    pub(crate) fn require(self, holds: bool, otherwise: impl fmt::Display) -> Result<(), Breach> {
        match self.passes(holds) {
            true => Ok(()),
            false => Err(self.broken(otherwise)),
        }
    }

    pub(crate) fn broken(self, detail: impl fmt::Display) -> Breach {
        Breach {
            rule: self,
            detail: detail.to_string(),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "D{}", *self as u8)
    }
}

/// Mistakes in the versioning, which tests plant to show that their model finds them.
#[cfg(test)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Planted {
    /// The window forgets a block's slots one block early.
    EarlyEviction,
    /// A slot that compaction has moved stays out of the window.
    UnrecordedMove,
    /// Compaction moves a bucket's contents as they were before the block.
    NoOverlay,
}

#[cfg(test)]
thread_local! {
    pub(crate) static WAIVED: std::cell::Cell<Option<Rule>> = const { std::cell::Cell::new(None) };
    pub(crate) static PLANTED: std::cell::Cell<Option<Planted>> = const { std::cell::Cell::new(None) };
}

/// A rule that is broken, and how.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail} (rule {rule})")]
pub struct Breach {
    /// The rule.
    pub rule: Rule,
    /// What breaks it.
    pub detail: String,
}

impl Breach {
    /// Whether a block that is refused for this is the sequencer's own work. Anyone on the way can
    /// spoil a signature or a body.
    pub fn convicts(&self) -> bool {
        !matches!(self.rule, Rule::Signed | Rule::Whole)
    }

    /// The same, in the transaction at `index` of a block.
    pub(crate) fn at(self, index: usize) -> Self {
        (self.rule).broken(format_args!("transaction {}: {}", index + 1, self.detail))
    }
}

impl From<Violation> for Breach {
    fn from(violation: Violation) -> Self {
        Rule::Form.broken(violation.detail())
    }
}

/// Gives a type with a layout its `to_bytes` and `from_bytes`. Errors call it `$what`.
macro_rules! encoded {
    ($name:ident, $what:literal) => {
        impl $name {
            /// Its one encoding.
            pub fn to_bytes(&self) -> Vec<u8> {
                sumac_trace::internal::wire::encode(self)
            }

            /// Reads that encoding. It checks only the form.
            pub fn from_bytes(bytes: &[u8]) -> Result<Self, sumac_trace::internal::Invalid> {
                Ok(sumac_trace::internal::wire::decode(bytes, $what)?)
            }
        }
    };
}
pub(crate) use encoded;
