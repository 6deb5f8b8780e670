//! What a verified trace shows.

use crate::charter::Charter;
use crate::layout::release::Release;
use crate::redefinition::Redefinition;
use crate::rule::Position;

/// How far a trace is valid.
///
/// If the keys are the program's, then running the program from the empty state on the first
/// `audited` requests gives their committed responses. Nothing is known of the requests beyond.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The genesis, and the amendments that the verifier went past.
    pub charter: Charter,
    /// The last `seq` of the last closed epoch, or 0.
    pub audited: u64,
    /// How many requests lie beyond it.
    pub unaudited: u64,
    /// How many epochs are closed.
    pub epochs: u64,
    /// How many entries and bytes were verified.
    pub end: Position,
    /// How many bytes of an unfinished entry the input ends with.
    pub torn: usize,
    /// The release at whose upgrade the verifier stopped, not having been told to accept it.
    pub upgrade: Option<Release>,
    /// The latest time that an audited request has, in seconds since 1970, if any reads the time.
    /// The verdict is as of then, by the operator's clock.
    pub as_of: Option<u64>,
    /// The latest time that any request has, if that is over a minute ahead of the verifier's clock.
    /// The operator may then have opened a time lock early, so the verdict reaches nothing.
    pub future: Option<u64>,
}

impl Verdict {
    /// Whether one party alone made the keys of some release, and so could have forged proofs.
    pub fn rests_on_one_party(&self) -> bool {
        self.charter
            .releases()
            .any(|(_, release)| release.key_origin().rests_on_one_party())
    }

    /// The methods whose arguments an upgrade changes, in the order of the trace. Those of the
    /// upgrade at which the verifier stopped come last.
    pub fn redefinitions(&self) -> Vec<Redefinition> {
        let next = self.upgrade.as_ref().map(|next| (self.audited, next));
        self.charter.redefinitions(next)
    }

    /// Whether the verifier stopped at an upgrade before `seq`, and so knows nothing of it.
    pub fn stops_before(&self, seq: u64) -> bool {
        // An upgrade comes only when every request is audited.
        self.upgrade.is_some() && self.audited < seq
    }

    /// Whether the audit reaches the `seq` asked for. With none, whether the verifier got to the
    /// end of the input. Neither holds while the trace has a time in the [future](Self::future).
    pub fn reaches(&self, through: Option<u64>) -> bool {
        let is_whole = self.torn == 0 && self.upgrade.is_none();
        self.future.is_none() && through.map_or(is_whole, |seq| self.audited >= seq)
    }
}
