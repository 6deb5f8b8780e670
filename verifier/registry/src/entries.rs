//! Which change may come next in an entry. The server admits by these checks, and readers and
//! replays hold it to them, so they cannot disagree.

use std::collections::HashMap;

use sumac_trace::internal::wire::fields;
use sumac_trace::internal::{EntryId, UpdateId};
use sumac_trace::{PublicKey, RegistryId};

use crate::entry::{Group, Groups};
use crate::rule::Rule;
use crate::update::{Action, Change, Update};

/// Why an update cannot land.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unfit {
    /// Too few of the group in force have approved a change, or a signature is wrong.
    #[error("the update lacks the approval of the entry's group")]
    Unapproved,
    /// A recall's term is not above the entry's.
    #[error("the entry has had a recall of that term, or of a later one")]
    Superseded,
    /// The update's last commit has closed.
    #[error("the update has expired")]
    Expired,
    /// A change does not name the entry's last update, or makes an entry without its descriptor.
    #[error("the update does not follow the entry's last one")]
    Stale,
    /// An entry would be made at its floor, or before.
    #[error("the entry's floor has not passed")]
    Early,
    /// An entry has changed in the same commit.
    #[error("the entry has changed in the same commit")]
    Busy,
}

impl Unfit {
    /// The rule that a registry breaks by letting it land.
    pub(crate) fn rule(self) -> Rule {
        match self {
            Self::Unapproved | Self::Superseded | Self::Expired => Rule::Approved,
            Self::Stale | Self::Early | Self::Busy => Rule::Chained,
        }
    }

    fn unless(self, holds: bool) -> Result<(), Self> {
        self.rule().passes(holds).then_some(()).ok_or(self)
    }
}

/// An entry that exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) head: UpdateId,
    pub(crate) groups: Groups,
    term: u64,
    /// The commit of its last change, where that is known.
    pub(crate) changed: Option<u64>,
}
fields!(State: head, groups, term, changed);

/// The group that must approve `change`.
fn approvers<'a>(groups: &'a Groups, change: &Change) -> &'a Group {
    match change.action() {
        Action::Value(_) => &groups.writers,
        Action::Regroup(_) | Action::Recall { .. } => &groups.keepers,
    }
}

/// One change of an update, as it lands.
#[derive(Clone, Copy)]
pub(crate) struct Landing<'a> {
    pub(crate) registry: RegistryId,
    pub(crate) update: &'a Update,
    pub(crate) change: &'a Change,
    /// A reader who relies on replaying witnesses does not know it.
    pub(crate) commit: Option<u64>,
}

impl<'a> Landing<'a> {
    /// Checks all but the signatures themselves, and returns the groups in force.
    pub(crate) fn check(self, state: Option<&'a State>) -> Result<&'a Groups, Unfit> {
        let (groups, floor) = match state {
            Some(state) => (&state.groups, None),
            None => {
                let descriptor = self.change.descriptor(self.registry).ok_or(Unfit::Stale)?;
                (&descriptor.groups, Some(descriptor.floor))
            }
        };
        Unfit::Unapproved.unless(self.update.is_claimed_by(approvers(groups, self.change)))?;
        if let Action::Recall { term, .. } = self.change.action() {
            Unfit::Superseded.unless(*term > state.map_or(0, |state| state.term))?;
        }
        if let Some(commit) = self.commit {
            Unfit::Expired.unless(commit <= self.update.expiry())?;
            Unfit::Early.unless(floor.is_none_or(|floor| commit > floor))?;
        }
        Unfit::Stale.unless(self.change.previous() == state.map(|state| state.head))?;
        let changed = state.and_then(|state| state.changed);
        Unfit::Busy.unless(changed.is_none() || changed != self.commit)?;
        Ok(groups)
    }

    /// Makes a change that has passed [`Self::check`]. The update's id is `head`.
    pub(crate) fn apply(self, head: UpdateId, state: &mut State) {
        (state.head, state.changed) = (head, self.commit);
        match self.change.action() {
            Action::Value(_) => {}
            Action::Regroup(groups) => state.groups = groups.clone(),
            Action::Recall { term, groups } => (state.term, state.groups) = (*term, groups.clone()),
        }
    }

    /// The entry that it makes, if it brings a descriptor.
    pub(crate) fn create(self, head: UpdateId) -> Option<State> {
        let mut state = State {
            head,
            groups: self.change.descriptor(self.registry)?.groups.clone(),
            term: 0,
            changed: None,
        };
        self.apply(head, &mut state);
        Some(state)
    }
}

/// Every entry of a registry.
#[derive(Debug)]
pub struct Entries {
    registry: RegistryId,
    states: HashMap<EntryId, State>,
}

impl Entries {
    /// None yet.
    pub fn new(registry: RegistryId) -> Self {
        let states = HashMap::new();
        Self { registry, states }
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.states.len() as u64
    }

    /// An entry's last update, and the commit that this is in.
    pub fn last(&self, entry: EntryId) -> Option<(UpdateId, u64)> {
        let state = self.states.get(&entry)?;
        Some((state.head, state.changed?))
    }

    fn landings(
        registry: RegistryId,
        update: &Update,
        commit: u64,
    ) -> impl Iterator<Item = Landing<'_>> {
        update.changes().iter().map(move |change| Landing {
            registry,
            update,
            change,
            commit: Some(commit),
        })
    }

    /// Checks that `update` can land in `commit`, but for its signatures. Every signer must be
    /// needed somewhere, so that strangers cannot pad it. An error names the change at fault.
    pub fn check<'a>(&self, update: &'a Update, commit: u64) -> Result<(), (Unfit, &'a Change)> {
        let mut strangers: Vec<PublicKey> = update.signers().collect();
        for landing in Self::landings(self.registry, update, commit) {
            let change = landing.change;
            let checked = landing.check(self.states.get(&change.entry()));
            let group = approvers(checked.map_err(|unfit| (unfit, change))?, change);
            strangers.retain(|key| !group.keys().contains(key));
        }
        let first = &update.changes()[0];
        (Unfit::Unapproved.unless(strangers.is_empty())).map_err(|unfit| (unfit, first))
    }

    /// Makes an update that has passed [`Self::check`].
    pub fn apply(&mut self, update: &Update, id: UpdateId, commit: u64) {
        for landing in Self::landings(self.registry, update, commit) {
            let entry = landing.change.entry();
            match self.states.get_mut(&entry) {
                Some(state) => landing.apply(id, state),
                None => (self.states).extend(landing.create(id).map(|state| (entry, state))),
            }
        }
    }
}
