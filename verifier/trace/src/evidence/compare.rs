//! Holding two copies of a trace against each other.

use std::io::Read;

use super::Evidence;
use crate::charter::Charter;
use crate::layout::close::SignedEpochEnd;
use crate::layout::entry::Entry;
use crate::layout::hash::ServiceId;
use crate::reader::{Replay, TraceError};
use crate::rule::Position;

/// How two traces of one service stand to each other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relation {
    /// They hold the same entries.
    Same,
    /// The first holds all of the second, and more.
    FirstExtends,
    /// The second holds all of the first, and more.
    SecondExtends,
    /// They differ, and no close covers the difference in both. Anyone could have made it.
    Unsigned,
    /// They differ, and go on under different operator's keys: one is signed by a key that the
    /// other shows retired, or the governor appointed two. That convicts no operator.
    OtherKeys,
    /// One key signed both histories.
    Fork(Box<Evidence>),
}

/// The result of [`compare`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// The service of both traces.
    pub service: ServiceId,
    /// How many entries and bytes they share.
    pub shared: Position,
    /// The last `seq` of the last close that they share, or 0.
    pub shared_audited: u64,
    /// What follows.
    pub relation: Relation,
    /// How many bytes of an unfinished entry each trace ends with, the first's and then the
    /// second's. They count for nothing in the relation. After a fork, no end is looked for.
    pub torn: [usize; 2],
}

/// One of two traces could not be read, or breaks a rule.
#[derive(Debug, thiserror::Error)]
#[error("the {} trace: {error}", if *is_first { "first" } else { "second" })]
#[non_exhaustive]
pub struct CompareError {
    /// Which of them.
    pub is_first: bool,
    /// What is wrong with it.
    pub error: TraceError,
}

struct Side<R> {
    replay: Replay<R>,
    is_first: bool,
    /// The close just read, if the last entry was one.
    close: Option<SignedEpochEnd>,
    /// Once the input has ended: the bytes of an unfinished entry there.
    torn: Option<usize>,
}

impl<R: Read> Side<R> {
    fn open(input: R, pinned: Option<ServiceId>, is_first: bool) -> Result<Self, CompareError> {
        let replay =
            Replay::open(input, pinned).map_err(|error| CompareError { is_first, error })?;
        Ok(Self {
            replay,
            is_first,
            close: None,
            torn: None,
        })
    }

    fn advance(&mut self) -> Result<bool, CompareError> {
        let is_first = self.is_first;
        let step = self
            .replay
            .step()
            .map_err(|error| CompareError { is_first, error })?;
        self.close = match step.as_ref().map(|step| &step.entry) {
            Some(Entry::Close(close)) => Some(close.signed),
            _ => None,
        };
        self.torn = step.is_none().then(|| self.replay.torn());
        Ok(step.is_some())
    }

    /// Reads to the end, and returns how many bytes are torn there.
    fn finish(&mut self) -> Result<usize, CompareError> {
        loop {
            match self.torn {
                Some(torn) => return Ok(torn),
                None => self.advance()?,
            };
        }
    }

    fn next_close(&mut self) -> Result<Option<SignedEpochEnd>, CompareError> {
        while self.close.is_none() && self.advance()? {}
        Ok(self.close.take())
    }

    fn charter(&self) -> &Charter {
        self.replay.chain().charter()
    }
}

/// Tells a prefix from a fork. It checks the order of entries and the operator's and governor's
/// signatures, and no proofs: a fork is fraud even if both sides are valid. It reads both traces to
/// their ends, unless it finds a fork, which no later fault may hide.
///
/// Without a `pinned` id, the first trace's genesis says which service both must be of.
pub fn compare(
    first: impl Read,
    second: impl Read,
    pinned: Option<ServiceId>,
) -> Result<Comparison, CompareError> {
    let mut first = Side::open(first, pinned, true)?;
    let service = first.charter().service();
    let mut second = Side::open(second, Some(service), false)?;
    loop {
        let (shared, shared_audited) = (first.replay.chain().end(), first.replay.chain().audited());
        let relation = match (first.advance()?, second.advance()?) {
            (true, true) if first.replay.chain().head() == second.replay.chain().head() => continue,
            (true, true) => first_signed_difference(&mut first, &mut second)?,
            (true, false) => Relation::FirstExtends,
            (false, true) => Relation::SecondExtends,
            (false, false) => Relation::Same,
        };
        let torn = match relation {
            Relation::Fork(_) => [0, 0],
            _ => [first.finish()?, second.finish()?],
        };
        return Ok(Comparison {
            service,
            shared,
            shared_audited,
            relation,
            torn,
        });
    }
}

/// Both sides have closed the same epochs, so their next closes pair up.
fn first_signed_difference(
    first: &mut Side<impl Read>,
    second: &mut Side<impl Read>,
) -> Result<Relation, CompareError> {
    let mut relation = Relation::Unsigned;
    while let (Some(one), Some(other)) = (first.next_close()?, second.next_close()?) {
        if let Some(evidence) = Evidence::fork(first.charter(), one, other) {
            return Ok(Relation::Fork(Box::new(evidence)));
        }
        if first.charter().operator() != second.charter().operator() {
            relation = Relation::OtherKeys;
        }
    }
    Ok(relation)
}
