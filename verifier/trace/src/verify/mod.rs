//! The streaming checker: a [`Chain`] for the order of entries, and on top of it proofs, callers'
//! signatures and replays.

pub(crate) mod checkpoint;
mod deferred;
pub(crate) mod published;
mod seen;
pub(crate) mod stored;
pub(crate) mod verdict;

use std::io::Read;

use self::checkpoint::Checkpoint;
use self::deferred::{Deferred, Mark};
use self::published::{Heads, Reach, Watch};
use self::seen::Seen;
use self::verdict::{Publication, Verdict};
use crate::chain::Chain;
use crate::evidence::Evidence;
use crate::layout::amendment::Change;
use crate::layout::attestation::{Amended, Attestation, Ground, MAX_AMENDMENTS, Statement};
use crate::layout::close::SignedEpochEnd;
use crate::layout::entry::{Entry, Frame};
use crate::layout::hash::{Hash, ServiceId};
use crate::layout::key::SigningKey;
use crate::layout::release::Release;
use crate::merkle::{Closes, Tree};
use crate::reader::{Frames, Step, TraceError};
use crate::rule::{Position, Violation};
use crate::time::{CLOCK_TOLERANCE, system_time};

/// Sees each entry, and the chain after it. Proofs and signatures are checked later, in batches,
/// so only a close shows that all before it is valid.
pub type Observer<'a> = &'a mut dyn FnMut(&Chain, &Step);

/// Verifies one service's trace, in bounded memory and on all cores.
///
/// ```no_run
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let pinned = "";
/// let trace = std::fs::File::open("ledger.trace")?;
/// let verdict = sumac_trace::Verifier::new(trace, pinned.parse()?).run()?;
/// println!("audited through {}, {} beyond", verdict.audited, verdict.unaudited);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Verifier<R> {
    frames: Frames<R>,
    state: State,
    /// The time to judge by, if it is not this machine's.
    now: Option<u64>,
}

#[derive(Debug)]
struct State {
    service: ServiceId,
    accepted: Vec<Hash>,
    /// A checkpoint that the trace has yet to reach.
    behind: Option<Checkpoint>,
    chain: Option<Chain>,
    last_close: Option<SignedEpochEnd>,
    closes: Tree<Closes>,
    /// There is one if the trace is held against a registry.
    watch: Option<Watch>,
    seen: Seen,
    deferred: Deferred,
    /// An upgrade that was not accepted, and how many requests follow it.
    upgrade: Option<(Release, u64)>,
    /// The first broken rule.
    broken: Option<(Mark, Violation)>,
    /// How the trace differs from the checkpoint.
    changed: Option<String>,
    fork: Option<Evidence>,
}

impl<R: Read> Verifier<R> {
    /// A verifier for the trace in `input`, which must be that of `service`.
    pub fn new(input: R, service: ServiceId) -> Self {
        let state = State {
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
        };
        Self {
            frames: Frames::new(input),
            state,
            now: None,
        }
    }

    /// Goes past an upgrade to the release with this hash. At any other the verifier stops.
    #[must_use]
    pub fn accept_upgrade(mut self, release: Hash) -> Self {
        self.state.accepted.push(release);
        self
    }

    pub(crate) fn accept_upgrades(&mut self, releases: &[Hash]) {
        self.state.accepted.extend(releases);
    }

    /// Holds the trace's times against `now`, in seconds since 1970, and not against this machine's
    /// clock.
    #[must_use]
    pub fn at_time(mut self, now: u64) -> Self {
        self.now = Some(now);
        self
    }

    /// Takes the entries up to `checkpoint` as verified. They are read and hashed again, which is
    /// quick, and the trace is refused if they have changed. Call this before [`Self::run`].
    #[must_use]
    pub fn resume(mut self, checkpoint: Checkpoint) -> Self {
        self.state.behind = Some(checkpoint);
        self
    }

    /// Holds the trace against the service's entry in a registry, and counts only the epochs that
    /// are published there. Call this before [`Self::run`], with `heads` read before the trace is.
    #[must_use]
    pub fn published(mut self, heads: &Heads) -> Self {
        self.state.watch.insert(Watch::default()).take(heads, 0);
        self
    }

    /// Takes what the entry has gained since [`Self::published`]. If that fails, this verifier
    /// cannot judge the new values: make another, and read the trace from its start.
    #[doc(hidden)]
    #[must_use]
    pub fn follow_registry(&mut self, heads: &Heads) -> bool {
        let closed = self.state.chain.as_ref().map_or(0, Chain::epochs);
        (self.state.watch.as_mut()).is_some_and(|watch| watch.take(heads, closed))
    }

    /// Verifies up to the input's present end. Call it again once the input has grown.
    ///
    /// Every prefix of a valid trace is valid, so look at how far the verdict reaches.
    pub fn run(&mut self) -> Result<Verdict, TraceError> {
        self.observe(&mut |_, _| {})
    }

    /// [`Self::run`], showing each entry to `observer`.
    #[doc(hidden)]
    pub fn observe(&mut self, observer: Observer<'_>) -> Result<Verdict, TraceError> {
        let read = self.read_on(observer);
        self.state.settle();
        // A broken rule outweighs an input that then failed.
        if self.state.broken.is_none() {
            read?;
        }
        self.state.check_end()?;
        self.verdict().ok_or(TraceError::NoGenesis)
    }

    /// How far the trace is valid. After an error, that is the part before the broken rule.
    pub fn verdict(&self) -> Option<Verdict> {
        let state = &self.state;
        let chain = state.chain.as_ref().filter(|_| state.behind.is_none())?;
        let (end, torn) = match &state.broken {
            Some((mark, _)) => (*mark, 0),
            None => (Mark::of(chain), self.frames.torn()),
        };
        let unread = state.upgrade.as_ref().map_or(0, |(_, requests)| *requests);
        let reach = state.reach(chain);
        Some(Verdict {
            charter: chain.charter().clone(),
            audited: reach.audited,
            unaudited: end.executed.saturating_sub(reach.audited) + unread,
            epochs: reach.epochs,
            publication: state.publication(chain),
            end: end.at,
            torn,
            upgrade: state.upgrade.as_ref().map(|(release, _)| release.clone()),
            as_of: Some(reach.time).filter(|time| *time > 0),
            future: future(chain, self.now.unwrap_or_else(system_time)),
        })
    }

    /// Where a later verifier can resume, unless the trace was refused.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        let chain = self.state.sound_chain()?;
        Some(Checkpoint::of(chain, self.state.last_close))
    }

    /// Signs how far the trace is verified, as of `time` in seconds since 1970. There is nothing to
    /// sign if the trace was refused, has a time in the future of that, has more than 16,384
    /// amendments, or is not known to be [current](Publication::is_current) with its registry.
    pub fn attest(&self, auditor: &SigningKey, time: u64) -> Option<Attestation> {
        let chain = self.state.sound_chain();
        let chain = chain.filter(|chain| future(chain, time).is_none())?;
        if (self.state.publication(chain)).is_some_and(|found| !found.is_current()) {
            return None;
        }
        let (charter, service, reach) = (chain.charter(), chain.service(), self.state.reach(chain));
        let (releases, amendments) = (charter.releases(), charter.amendments().iter());
        let statement = Statement {
            service,
            auditor: auditor.public_key(),
            time,
            epochs: reach.epochs,
            audited: reach.audited,
            as_of: reach.time,
            closes: reach.closes,
            grounds: releases.map(|(_, release)| Ground::of(release)).collect(),
            amendments: amendments.map(|one| Amended::of(one, service)).collect(),
        };
        (statement.amendments.len() <= MAX_AMENDMENTS).then(|| statement.sign(auditor))
    }

    /// After a refusal: evidence, if the operator signed both this trace and the one that the
    /// checkpoint was taken from, or that the registry has published.
    pub fn fork(&self) -> Option<&Evidence> {
        self.state.fork.as_ref()
    }

    /// Stops early at a refusal, which it leaves in the state.
    fn read_on(&mut self, observer: Observer<'_>) -> Result<(), TraceError> {
        while self.state.broken.is_none() && self.state.changed.is_none() {
            let mark = self
                .state
                .chain
                .as_ref()
                .map_or_else(Mark::default, Mark::of);
            let taken = match self.frames.next_frame() {
                Ok(Some((at, frame))) => self.state.take(at, frame, observer),
                Ok(None) => break,
                // What follows an upgrade that was not accepted is counted, never judged.
                Err(TraceError::Invalid(_)) if self.state.upgrade.is_some() => break,
                Err(TraceError::Invalid(fault)) => Err(fault.violation),
                Err(other) => return Err(other),
            };
            if let Err(violation) = taken {
                self.state.broken.get_or_insert((mark, violation));
            }
        }
        Ok(())
    }
}

/// The chain's latest time, if an honest clock could not show that at `now`.
fn future(chain: &Chain, now: u64) -> Option<u64> {
    Some(chain.time()).filter(|time| *time > now.saturating_add(CLOCK_TOLERANCE))
}

impl State {
    /// The chain, unless the trace was refused or has yet to reach the checkpoint.
    fn sound_chain(&self) -> Option<&Chain> {
        let is_sound = self.broken.is_none() && self.behind.is_none();
        self.chain.as_ref().filter(|_| is_sound)
    }

    fn reach(&self, chain: &Chain) -> Reach {
        Watch::counted(self.watch.as_ref(), chain).unwrap_or_else(|| Reach::of(chain, &self.closes))
    }

    fn publication(&self, chain: &Chain) -> Option<Publication> {
        let is_at_end = self.upgrade.is_none() && self.broken.is_none();
        match (&self.watch, chain.charter().genesis().registry()) {
            (Some(watch), _) => Some(watch.publication(chain, is_at_end)),
            (None, named) => named.map(|_| Publication::unchecked(chain.audited())),
        }
    }

    fn take(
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
    fn settle(&mut self) {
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

    fn check_end(&self) -> Result<(), TraceError> {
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
