//! What a verifier holds between entries, and what each entry does to it.

use super::Observer;
use super::checkpoint::Checkpoint;
use super::deferred::{Deferred, Mark};
use super::published::{Reach, Watch};
use super::seen::Seen;
use super::verdict::Publication;
use crate::chain::Chain;
use crate::evidence::Evidence;
use crate::layout::amendment::Change;
use crate::layout::close::SignedEpochEnd;
use crate::layout::entry::{Entry, Frame};
use crate::layout::hash::{Hash, ServiceId};
use crate::layout::release::Release;
use crate::merkle::{Closes, Tree};
use crate::reader::{Step, TraceError};
use crate::rule::{Position, Violation};

#[derive(Debug)]
pub(super) struct State {
    service: ServiceId,
    pub(super) accepted: Vec<Hash>,
    /// A checkpoint that the trace has yet to reach.
    pub(super) behind: Option<Checkpoint>,
    pub(super) chain: Option<Chain>,
    pub(super) last_close: Option<SignedEpochEnd>,
    closes: Tree<Closes>,
    /// There is one if the trace is held against a registry.
    pub(super) watch: Option<Watch>,
    seen: Seen,
    deferred: Deferred,
    /// An upgrade that was not accepted, and how many requests follow it.
    pub(super) upgrade: Option<(Release, u64)>,
    /// The first broken rule.
    pub(super) broken: Option<(Mark, Violation)>,
    /// How the trace differs from the checkpoint.
    pub(super) changed: Option<String>,
    pub(super) fork: Option<Evidence>,
}

impl State {
    pub(super) fn new(service: ServiceId) -> Self {
        Self {
            service,
            accepted: Vec::new(),
            behind: None,
            chain: None,
            last_close: None,
            closes: Tree::default(),
            watch: None,
            seen: Seen::default(),
            deferred: Deferred::default(),
            upgrade: None,
            broken: None,
            changed: None,
            fork: None,
        }
    }

    /// The chain, unless the trace was refused or has yet to reach the checkpoint.
    pub(super) fn sound_chain(&self) -> Option<&Chain> {
        let is_sound = self.broken.is_none() && self.behind.is_none();
        self.chain.as_ref().filter(|_| is_sound)
    }

    pub(super) fn reach(&self, chain: &Chain) -> Reach {
        Watch::counted(self.watch.as_ref(), chain).unwrap_or_else(|| Reach::of(chain, &self.closes))
    }

    pub(super) fn publication(&self, chain: &Chain) -> Option<Publication> {
        let is_at_end = self.upgrade.is_none() && self.broken.is_none();
        match (&self.watch, chain.charter().genesis().registry()) {
            (Some(watch), _) => Some(watch.publication(chain, is_at_end)),
            (None, named) => named.map(|_| Publication::unchecked(chain.audited())),
        }
    }

    pub(super) fn take(
        &mut self,
        at: Position,
        frame: Frame<'_>,
        observer: Observer<'_>,
    ) -> Result<(), Violation> {
        if let Some((_, requests)) = &mut self.upgrade {
            *requests += u64::from(frame.is_request());
            return Ok(());
        }
        let entry = match self.chain {
            None => Entry::Genesis(frame.genesis(Some(self.service))?),
            Some(_) => frame.entry()?,
        };
        if matches!(entry, Entry::Close(_)) || self.deferred.is_full() {
            self.settle();
        }
        if self.broken.is_some() || self.stops_at(&entry, frame)? {
            return Ok(());
        }
        let step = self.apply(at, entry, frame)?;
        if let Some(chain) = &self.chain {
            observer(chain, &step);
        }
        self.hold_against_checkpoint();
        Ok(())
    }

    /// Stops at a valid upgrade that was not accepted. One behind the checkpoint was accepted then.
    fn stops_at(&mut self, entry: &Entry, frame: Frame<'_>) -> Result<bool, Violation> {
        if let (Entry::Amendment(amendment), Some(chain), None) = (entry, &self.chain, &self.behind)
            && let Change::Upgrade(release) = amendment.change()
            && !self.accepted.contains(&release.hash())
        {
            chain.clone().apply(entry, frame.bytes())?;
            self.upgrade = Some((release.clone(), 0));
        }
        Ok(self.upgrade.is_some())
    }

    fn apply(&mut self, at: Position, entry: Entry, frame: Frame<'_>) -> Result<Step, Violation> {
        let Some(chain) = &mut self.chain else {
            if let Entry::Genesis(genesis) = &entry {
                self.chain = Some(Chain::new(genesis.clone()));
            }
            return Ok(Step {
                at,
                entry,
                claim: None,
                audited_epochs: 0,
            });
        };
        let mark = Mark::of(chain);
        let claim = chain.apply(&entry, frame.bytes())?;
        match &entry {
            Entry::Request(executed) => self.seen.admit(executed, self.service)?,
            Entry::Close(close) => {
                self.last_close = Some(close.signed);
                self.closes.push(close.signed.merkle_leaf(self.service));
                if let Some(watch) = &mut self.watch {
                    let (reach, mut rival) = (Reach::of(chain, &self.closes), None);
                    let seen = watch.see(chain, close.signed, reach, &mut rival);
                    let fork = |rival| Evidence::fork(chain.charter(), rival, close.signed);
                    seen.inspect_err(|_| self.fork = rival.and_then(fork))?;
                }
            }
            _ => {}
        }
        let published = Watch::counted(self.watch.as_ref(), chain);
        let audited_epochs = published.map_or(chain.epochs(), |reach| reach.epochs);
        let step = Step {
            at,
            entry,
            claim,
            audited_epochs,
        };
        if self.behind.is_none() {
            self.deferred.push(mark, &step);
        }
        Ok(step)
    }

    /// Runs the checks that were put off. They are all of entries before any other broken one.
    pub(super) fn settle(&mut self) {
        if let Some(broken) = self.deferred.settle(self.service) {
            self.broken = Some(broken);
        }
    }

    fn hold_against_checkpoint(&mut self) {
        let (Some(checkpoint), Some(chain)) = (&self.behind, &self.chain) else {
            return;
        };
        if let (Some(then), Some(now)) = (checkpoint.close, self.last_close)
            && then.end.epoch == now.end.epoch
            && then.end != now.end
        {
            self.fork = Evidence::fork(chain.charter(), then, now);
            self.changed = Some(format!("epoch {} now has another close", now.end.epoch));
        } else if checkpoint.is_at(chain) {
            self.behind = None;
        } else if chain.end().entry >= checkpoint.entries && checkpoint.epochs() <= chain.epochs() {
            // With fewer epochs than the checkpoint, read on: a later close may be evidence.
            self.changed = Some(format!(
                "its first {} entries are others now; no close signs the difference, so anyone \
                 who passed the trace on may have made it",
                checkpoint.entries
            ));
        }
    }

    pub(super) fn check_end(&self) -> Result<(), TraceError> {
        let fault = self
            .broken
            .clone()
            .map(|(mark, violation)| mark.at.fault(violation));
        let Some(checkpoint) = &self.behind else {
            return fault.map_or(Ok(()), |fault| Err(fault.into()));
        };
        let entries = self.chain.as_ref().map_or(0, |chain| chain.end().entry);
        Err(TraceError::Changed(match (fault, &self.changed) {
            _ if checkpoint.service() != self.service => {
                format!(
                    "the checkpoint is of another service, {}",
                    checkpoint.service()
                )
            }
            (Some(fault), _) => fault.to_string(),
            (None, Some(difference)) => difference.clone(),
            (None, None) => format!(
                "it has {entries} entries and {} closed epochs, and had {} and {}; it is an old \
                 copy, or was rolled back",
                self.chain.as_ref().map_or(0, Chain::epochs),
                checkpoint.entries,
                checkpoint.epochs(),
            ),
        }))
    }
}
