//! Following one entry from its floor: rules R2 to R6.

mod cache;
mod steps;

use sumac_trace::internal::{EntryId, UpdateId};
use sumac_trace::{Heads, RegistryId};

use crate::breach::{Breach, require};
use crate::entries::{Landing, State, Unfit};
use crate::entry::{Descriptor, Groups};
use crate::evidence::Evidence;
use crate::log::Edge;
use crate::note::Checkpoint;
use crate::page::Ask;
use crate::path::Path;
use crate::policy::Policy;
use crate::rule::Rule;
use crate::spot::Spot;
use crate::update::{Action, Update};

/// All that has been proven of one entry. `sumac-client` brings it up to date.
///
/// It holds one path, the entry's state and the log's right edge. Keep its [bytes](Self::to_bytes)
/// as a cache, and the next reading takes only what has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reader {
    registry: RegistryId,
    entry: EntryId,
    floor: Option<u64>,
    seen: Option<Seen>,
    proven: Proven,
    /// Whether `values` keeps them all, and not only the last.
    keeps_values: bool,
    values: Vec<Vec<u8>>,
    /// Whether it has taken the word of replaying witnesses.
    has_leapt: bool,
}

/// The last commit that was read.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Seen {
    /// The log before that commit.
    edge: Edge,
    path: Path,
    /// The checkpoint that it was proven into.
    checkpoint: Checkpoint,
}

/// What the entry's changes come to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Proven(Option<State>);

impl Proven {
    /// Checks and makes the change of `update`, whose id is `id`. Returns the value that it sets.
    fn take<'a>(
        &mut self,
        (registry, entry): (RegistryId, EntryId),
        (update, id): (&'a Update, UpdateId),
        commit: Option<u64>,
    ) -> Result<Option<&'a Vec<u8>>, Unfit> {
        let landing = Landing {
            registry,
            update,
            change: update.change(entry).ok_or(Unfit::Stale)?,
            commit,
        };
        landing.check(self.0.as_ref())?;
        match &mut self.0 {
            Some(state) => landing.apply(id, state),
            absent => *absent = landing.create(id),
        }
        Ok(match landing.change.action() {
            Action::Value(value) => Some(value),
            Action::Regroup(_) | Action::Recall { .. } => None,
        })
    }
}

/// What a page adds. Nothing of it counts until all of it has been checked.
struct Advance {
    seen: Seen,
    proven: Proven,
    values: Vec<Vec<u8>>,
}

impl Reader {
    /// A reader of an entry that is known by its id alone. If that is absent, the first reading
    /// takes every commit of the registry.
    pub fn new(registry: RegistryId, entry: EntryId) -> Self {
        Self {
            registry,
            entry,
            floor: None,
            seen: None,
            proven: Proven::default(),
            keeps_values: false,
            values: Vec::new(),
            has_leapt: false,
        }
    }

    /// A reader of the entry of `descriptor`, which starts at its floor.
    pub fn of(registry: RegistryId, descriptor: &Descriptor) -> Self {
        Self {
            floor: Some(descriptor.floor),
            ..Self::new(registry, descriptor.id(registry))
        }
    }

    /// Has a reader that has read nothing yet keep every value, for [`Self::values`].
    #[must_use]
    pub fn keeping_values(mut self) -> Self {
        self.keeps_values |= self.seen.is_none();
        self
    }

    /// The entry.
    pub fn entry(&self) -> EntryId {
        self.entry
    }

    /// The last commit that was read, as of which all else holds.
    pub fn commit(&self) -> Option<u64> {
        Some(self.seen.as_ref()?.edge.leaves())
    }

    /// Whether that was the newest commit, when it was read.
    pub fn is_current(&self) -> bool {
        self.checkpoint()
            .is_some_and(|it| Some(it.commit()) == self.commit())
    }

    /// The entry's last update, unless it is absent.
    pub fn head(&self) -> Option<UpdateId> {
        Some(self.proven.0.as_ref()?.head)
    }

    /// The commit of that update, unless it was read on the word of replaying witnesses.
    pub fn changed(&self) -> Option<u64> {
        self.proven.0.as_ref()?.changed
    }

    /// Who may change the entry now, unless it is absent.
    pub fn groups(&self) -> Option<&Groups> {
        Some(&self.proven.0.as_ref()?.groups)
    }

    /// The entry's value, if it has one.
    pub fn value(&self) -> Option<&[u8]> {
        self.values.last().map(Vec::as_slice)
    }

    /// Every value that the entry has had, oldest first, if the reader [keeps](Self::keeping_values)
    /// them.
    pub fn values(&self) -> Option<&[Vec<u8>]> {
        self.keeps_values.then_some(&self.values)
    }

    /// What a service's trace is held against, if the reader keeps every value and is current.
    pub fn heads(&self) -> Option<Heads> {
        let writers = self.groups().map(|groups| groups.writers.keys().to_vec());
        let values = self.values().filter(|_| self.is_current())?;
        Some(Heads::new(values.to_vec(), writers.unwrap_or_default()))
    }

    /// The last checkpoint that it has accepted.
    #[doc(hidden)]
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        Some(&self.seen.as_ref()?.checkpoint)
    }

    /// What to ask for next.
    #[doc(hidden)]
    pub fn ask(&self, policy: &Policy) -> Ask {
        match self.commit() {
            commit if policy.is_replayed => Ask::Leap(commit.unwrap_or(0)),
            Some(commit) => Ask::After(commit),
            None => Ask::First(self.floor),
        }
    }

    /// Takes the answer to [`Self::ask`], under a checkpoint that `policy` has accepted. After an
    /// error it is as it was. Returns how many commits or updates the page had.
    #[doc(hidden)]
    pub fn read(
        &mut self,
        policy: &Policy,
        checkpoint: &Checkpoint,
        page: &[u8],
    ) -> Result<usize, Breach> {
        require(
            Rule::Signed,
            policy.registry() == self.registry,
            "the policy is of another registry than the reader",
        )?;
        if let Some(earlier) = self.checkpoint() {
            let (then, now) = (earlier.commit(), checkpoint.commit());
            let detail = format_args!("the log ends at commit {now}, and has had commit {then}");
            require(Rule::Fresh, now >= then, detail)?;
            let detail = format_args!("the log has two checkpoints that end at commit {now}");
            let rivals = || Evidence::of_rivals(*checkpoint, *earlier).if_sound(policy);
            require(
                Rule::Signed,
                now != then || earlier.root == checkpoint.root,
                detail,
            )
            .map_err(|breach| breach.shown_by(rivals()))?;
        }
        let (advance, count) = match policy.is_replayed {
            true => self.leap(checkpoint, page)?,
            false => self.walk(policy, checkpoint, page)?,
        };
        let commit = advance.seen.edge.leaves();
        require(
            Rule::Complete,
            Some(commit) > self.commit() || commit == checkpoint.commit(),
            "the proof comes no nearer to the checkpoint",
        )?;
        (self.seen, self.proven) = (Some(advance.seen), advance.proven);
        self.has_leapt |= policy.is_replayed;
        self.values.extend(advance.values);
        if !self.keeps_values {
            self.values.drain(..self.values.len().saturating_sub(1));
        }
        Ok(count)
    }

    /// Replaying witnesses vouch for R4 to R6 in every commit, so the chain of updates that ends
    /// at the entry's leaf is its whole history.
    fn leap(&self, checkpoint: &Checkpoint, page: &[u8]) -> Result<(Advance, usize), Breach> {
        let spot = Spot::check(checkpoint, self.entry, None, page)?;
        let (mut proven, mut values) = (self.proven.clone(), Vec::new());
        for update in &spot.updates {
            let id = update.id(self.registry);
            let value = proven.take((self.registry, self.entry), (update, id), None);
            let refused = |unfit: Unfit| Breach::new(unfit.rule(), format!("{id}: {unfit}"));
            values.extend(value.map_err(refused)?.cloned());
        }
        require_signed(self.registry, &spot.updates)?;
        require(
            Rule::Chained,
            spot.head() == proven.0.as_ref().map(|state| state.head),
            "the updates do not lead to the entry's leaf",
        )?;
        let (count, checkpoint) = (spot.updates.len(), *checkpoint);
        let seen = Seen {
            edge: spot.span.edge,
            path: spot.path,
            checkpoint,
        };
        Ok((
            Advance {
                seen,
                proven,
                values,
            },
            count,
        ))
    }
}

fn require_signed<'a>(
    registry: RegistryId,
    updates: impl IntoIterator<Item = &'a Update>,
) -> Result<(), Breach> {
    let is_signed = Update::are_signed(registry, updates);
    require(Rule::Approved, is_signed, "an update has a forged approval")
}
