//! Which state three parties go on from, given what each holds (clause O17).
//!
//! A batch is acknowledged only once all three have synced it, and no party takes a batch before all
//! have run the one before. So what two parties hold covers all that was acknowledged, even if one disk
//! is lost, and no party is ever more than one batch ahead of that.

use std::fmt;

use crate::fault::{Fault, planted};
use crate::{Error, Result};

/// The random name of a run. It starts as those of all earlier runs of its vault do.
pub(crate) type Run = [u8; 16];
/// The bytes of that start.
pub(crate) const VAULT_BYTES: usize = 8;

/// The name of a generation. Later ones are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name {
    pub(crate) number: u64,
    /// The batches that the vault had run when it was saved.
    pub(crate) start: u64,
    pub(crate) run: Run,
}

/// A generation on one party's disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Holding {
    pub(crate) name: Name,
    /// The batches in its journal.
    pub(crate) batches: u64,
    /// Whether all that comes before its journal reads as it was written.
    pub(crate) is_whole: bool,
}

/// The state to go on from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Choice {
    pub(crate) name: Name,
    pub(crate) batches: u64,
    /// The party that lacks some of it.
    pub(crate) needy: Option<usize>,
}

impl Name {
    pub(crate) const PREFIX: &str = "generation-";

    pub(crate) fn parse(file: &str) -> Option<Self> {
        let mut fields = file.strip_prefix(Self::PREFIX)?.split('-');
        let mut count = || fields.next()?.parse().ok().filter(|count| *count < 1 << 60);
        let (number, start) = (count()?, count()?);
        let run = hex::FromHex::from_hex(fields.next()?).ok()?;
        Some(Self { number, start, run }).filter(|name| name.to_string() == file)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, run) = (Self::PREFIX, hex::encode(self.run));
        write!(f, "{prefix}{:010}-{}-{run}", self.number, self.start)
    }
}

impl Holding {
    pub(crate) const BYTES: usize = 16 + 3 * 8 + 1;

    pub(crate) fn encode(&self) -> Vec<u8> {
        let Name { number, start, run } = self.name;
        let counts = [number, start, self.batches].map(u64::to_le_bytes);
        [&run[..], counts.as_flattened(), &[self.is_whole.into()]].concat()
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let (run, rest) = bytes.split_first_chunk()?;
        let (&[number, start, batches], &[is_whole]) = rest.as_chunks() else {
            return None;
        };
        let [number, start, batches] = [number, start, batches].map(u64::from_le_bytes);
        let (run, is_whole) = (*run, is_whole == 1);
        (number | start | batches < 1 << 60).then_some(Self {
            name: Name { number, start, run },
            batches,
            is_whole,
        })
    }
}

/// The newest state that two parties hold, or `None` for a vault that has never taken a request.
pub(crate) fn choose(parties: &[Vec<Holding>; 3]) -> Result<Option<Choice>> {
    let all = || parties.iter().flatten();
    let furthest = all().map(|it| it.name.start + it.batches).max();
    let Some(name) = (0..3).flat_map(|party| in_common(parties, party)).max() else {
        let is_new = furthest.unwrap_or(0) == 0 && all().all(|it| it.is_whole);
        return is_new.then_some(None).ok_or(Error::Lost);
    };
    let is_foreign = |it: &Holding| {
        it.name.run[..VAULT_BYTES] != name.run[..VAULT_BYTES] && it.name.start + it.batches > 0
    };
    if let Some(party) = parties.iter().position(|it| it.iter().any(is_foreign)) {
        return Err(Error::Foreign(party));
    }
    let held = parties.each_ref().map(|it| batches_of(it, name));
    let mut sorted = held;
    sorted.sort_unstable();
    let batches = sorted[1].unwrap_or(0);
    if furthest > Some(name.start + batches + 1) && !planted(Fault::LeadIgnored) {
        return Err(Error::Lost);
    }
    Ok(Some(Choice {
        name,
        batches,
        needy: held.iter().position(|held| *held < Some(batches)),
    }))
}

/// The newest generation that `party` holds in common with each of the others. It keeps these until all
/// have saved the next, as the third party's disk may be lost meanwhile.
pub(crate) fn in_common(parties: &[Vec<Holding>; 3], party: usize) -> Vec<Name> {
    let newest_with = |other: usize| {
        let whole = parties[party].iter().filter(|it| it.is_whole);
        let is_common = |name: &Name| batches_of(&parties[other % 3], *name).is_some();
        whole.map(|it| it.name).filter(is_common).max()
    };
    (party + 1..party + 3).filter_map(newest_with).collect()
}

/// The batches of a generation, if it is held whole.
fn batches_of(holdings: &[Holding], name: Name) -> Option<u64> {
    let held = holdings.iter().find(|it| it.name == name && it.is_whole);
    held.map(|it| it.batches)
}
