//! What a verified trace shows.

use crate::charter::Charter;
use crate::layout::key::PublicKey;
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
    /// The last `seq` of the last closed epoch, or 0. With a [registry](Self::publication), only
    /// the epochs up to the last published close count, here and in `epochs`.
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
    /// How the trace stands to a registry, if it was held against one or its genesis names one.
    pub publication: Option<Publication>,
}

/// How a trace stands to its service's entry in a registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Publication {
    /// Whether the verifier was given the entry. If not, nothing counts as audited.
    pub is_checked: bool,
    /// The last `seq` of the last closed epoch, published or not.
    pub closed: u64,
    /// The newest epoch that is published, if the trace lacks it.
    pub missing_epoch: Option<u64>,
    /// A key that the governor has made the entry's writer, if the trace lacks that amendment.
    pub missing_key: Option<PublicKey>,
    /// The entry's writer, if it has published the close of a key that replaced it.
    pub retired_writer: Option<PublicKey>,
    /// How many values are no close under their epoch's key, and were passed over.
    pub skipped: u64,
}

impl Publication {
    pub(super) fn unchecked(closed: u64) -> Self {
        Self {
            is_checked: false,
            closed,
            missing_epoch: None,
            missing_key: None,
            retired_writer: None,
            skipped: 0,
        }
    }

    pub(super) fn is_behind(&self) -> bool {
        self.missing_epoch.is_some() || self.missing_key.is_some()
    }

    /// Whether the trace was held against the entry, and neither lags behind the other.
    pub fn is_current(&self) -> bool {
        self.is_checked && !self.is_behind() && self.retired_writer.is_none()
    }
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
        let next = self.upgrade.as_ref().map(|next| (self.closed(), next));
        self.charter.redefinitions(next)
    }

    /// Whether the verifier stopped at an upgrade before `seq`, and so knows nothing of it.
    pub fn stops_before(&self, seq: u64) -> bool {
        // An upgrade comes only when every request is audited.
        self.upgrade.is_some() && self.closed() < seq
    }

    fn closed(&self) -> u64 {
        self.publication.map_or(self.audited, |found| found.closed)
    }

    /// Whether anything can count as audited: the trace has no time in the [future](Self::future),
    /// and is [current](Publication::is_current) with its registry, if it has one.
    pub fn counts(&self) -> bool {
        self.future.is_none() && self.publication.is_none_or(|found| found.is_current())
    }

    /// Whether the audit reaches the `seq` asked for. With none, whether the verifier got to the
    /// end of the input. Neither holds unless the verdict [counts](Self::counts).
    pub fn reaches(&self, through: Option<u64>) -> bool {
        let is_whole = self.torn == 0 && self.upgrade.is_none();
        self.counts() && through.map_or(is_whole, |seq| self.audited >= seq)
    }
}
