//! Holding a trace against the closes that a registry has published: rules V72 and V73.

use std::collections::{BTreeMap, VecDeque};

use super::verdict::Publication;
use crate::chain::Chain;
use crate::layout::close::SignedEpochEnd;
use crate::layout::hash::Hash;
use crate::layout::key::PublicKey;
use crate::merkle::{Closes, Tree};
use crate::rule::{Rule, Violation};

/// How many closes are remembered for a registry that publishes them after they were read.
pub const MAX_UNPUBLISHED: usize = 1 << 16;

/// All that a service's entry in a registry has held. A `Reader` of `sumac-registry` proves it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heads {
    values: Vec<Vec<u8>>,
    writers: Vec<PublicKey>,
}

impl Heads {
    /// Every value of the entry, oldest first, and the keys that may write it now.
    #[doc(hidden)]
    pub fn new(values: Vec<Vec<u8>>, writers: Vec<PublicKey>) -> Self {
        Self { values, writers }
    }
}

/// What counts as audited.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reach {
    pub(super) epochs: u64,
    pub(super) audited: u64,
    pub(super) time: u64,
    /// The root of the tree of those closes.
    pub(super) closes: Hash,
    /// How many amendments come before the last of them.
    amendments: usize,
}

impl Reach {
    /// All that `chain` has closed.
    pub(super) fn of(chain: &Chain, closes: &Tree<Closes>) -> Self {
        Self {
            epochs: chain.epochs(),
            audited: chain.audited(),
            time: chain.audited_time(),
            closes: closes.root(),
            amendments: chain.charter().amendments().len(),
        }
    }

    fn nothing() -> Self {
        Self {
            epochs: 0,
            audited: 0,
            time: 0,
            closes: Tree::<Closes>::default().root(),
            amendments: 0,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Watch {
    /// How many of the entry's values it has taken.
    taken: usize,
    writers: Vec<PublicKey>,
    /// Values of epochs that the trace has yet to close, each with its place among all values.
    waiting: BTreeMap<u64, Vec<(usize, SignedEpochEnd)>>,
    skipped: u64,
    /// The last close that matched, and the place of the last value that matched it.
    matched: Option<(SignedEpochEnd, Reach, usize)>,
    /// The latest closes since then.
    unpublished: VecDeque<(SignedEpochEnd, Reach)>,
}

impl Watch {
    /// Takes the values that are new. False if one is of an epoch among the `closed` ones, and only
    /// reading the trace again can tell what it is.
    pub(super) fn take(&mut self, heads: &Heads, closed: u64) -> bool {
        self.writers.clone_from(&heads.writers);
        let known = std::mem::replace(&mut self.taken, heads.values.len());
        let mut new = heads.values.iter().enumerate().skip(known);
        new.all(|(place, value)| {
            match SignedEpochEnd::from_bytes(value) {
                Ok(value) if value.end.epoch > closed => {
                    let rivals = self.waiting.entry(value.end.epoch).or_default();
                    rivals.push((place, value));
                }
                Ok(value) if value.end.epoch > 0 => return self.match_late(place, value),
                _ => self.skipped += 1,
            }
            true
        })
    }

    fn match_late(&mut self, place: usize, value: SignedEpochEnd) -> bool {
        let mut last = self.matched.map(|(close, reach, _)| (close, reach));
        let is_due = |(close, _): &mut (SignedEpochEnd, _)| close.end.epoch <= value.end.epoch;
        while let Some(next) = self.unpublished.pop_front_if(is_due) {
            last = Some(next);
        }
        let found = last.filter(|(close, _)| *close == value);
        found.is_some_and(|(close, reach)| {
            self.matched = Some((close, reach, place));
            true
        })
    }

    /// Holds the values of its epoch against `close`, which `chain` has just taken. A close that
    /// contradicts it is left in `rival`.
    pub(super) fn see(
        &mut self,
        chain: &Chain,
        close: SignedEpochEnd,
        reach: Reach,
        rival: &mut Option<SignedEpochEnd>,
    ) -> Result<(), Violation> {
        let (epoch, key) = (close.end.epoch, chain.charter().operator());
        if self.unpublished.len() == MAX_UNPUBLISHED {
            self.unpublished.pop_front();
        }
        self.unpublished.push_back((close, reach));
        for (place, value) in self.waiting.remove(&epoch).unwrap_or_default() {
            if value != close && !value.is_signed_by(key, chain.service()) {
                self.skipped += 1;
                continue;
            }
            Rule::PublishedClose
                .require(value.end == close.end, || {
                    format!("the registry has published another close of epoch {epoch}")
                })
                .inspect_err(|_| *rival = Some(value))?;
            let is_later = self.matched.is_none_or(|(.., before)| before < place);
            Rule::PublishedOrder.require(is_later, || {
                format!("the registry has an earlier epoch after epoch {epoch}")
            })?;
            self.matched = Some((close, reach, place));
            self.unpublished.clear();
        }
        Ok(())
    }

    /// What counts as audited in `chain`, unless it has no registry and so all its closes do.
    pub(super) fn counted(watch: Option<&Self>, chain: &Chain) -> Option<Reach> {
        let matched = watch.and_then(|watch| Some(watch.matched?.1));
        let has_registry = watch.is_some() || chain.charter().genesis().registry().is_some();
        has_registry.then(|| matched.unwrap_or_else(Reach::nothing))
    }

    /// How `chain` stands to the registry. Unless the trace was read to its `end`, it cannot be
    /// said to lack anything.
    pub(super) fn publication(&self, chain: &Chain, is_at_end: bool) -> Publication {
        let mut publication = Publication::unchecked(chain.audited());
        (publication.is_checked, publication.skipped) = (true, self.skipped);
        if !is_at_end {
            return publication;
        }
        let (charter, service) = (chain.charter(), chain.service());
        let is_known = |key: &PublicKey| {
            [charter.operator(), charter.genesis().governor()].contains(key)
                || charter.has_retired(*key)
        };
        publication.missing_key = self.writers.iter().copied().find(|key| !is_known(key));
        // A writer that outlives its key could publish this history and one without the handover.
        let amendments = self.matched.map_or(0, |(_, reach, _)| reach.amendments);
        let is_outlived = |key: &PublicKey| {
            charter.has_retired(*key) && charter.with_first(amendments).has_retired(*key)
        };
        publication.retired_writer = self.writers.iter().copied().find(is_outlived);
        let later = || self.waiting.values().flatten().map(|(_, value)| value);
        let newest = later().rfind(|value| value.is_signed_by(charter.operator(), service));
        publication.missing_epoch = newest.map(|value| value.end.epoch);
        if !publication.is_behind() {
            publication.skipped += later().count() as u64;
        }
        publication
    }
}
