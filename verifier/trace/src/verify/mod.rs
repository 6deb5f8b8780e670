//! The streaming checker: a [`Chain`] for the order of entries, and on top of it proofs, callers'
//! signatures and replays.

pub(crate) mod checkpoint;
mod deferred;
pub(crate) mod published;
mod seen;
mod state;
pub(crate) mod stored;
pub(crate) mod verdict;

use std::io::Read;

use self::checkpoint::Checkpoint;
use self::deferred::Mark;
use self::published::{Heads, Watch};
use self::state::State;
use self::verdict::Verdict;
use crate::chain::Chain;
use crate::evidence::Evidence;
use crate::layout::attestation::{Amended, Attestation, Ground, MAX_AMENDMENTS, Statement};
use crate::layout::hash::{Hash, ServiceId};
use crate::layout::key::SigningKey;
use crate::reader::{Frames, Step, TraceError};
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

impl<R: Read> Verifier<R> {
    /// A verifier for the trace in `input`, which must be that of `service`.
    pub fn new(input: R, service: ServiceId) -> Self {
        Self {
            frames: Frames::new(input),
            state: State::new(service),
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
    /// amendments, or is not known to be [current](crate::Publication::is_current) with its registry.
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
