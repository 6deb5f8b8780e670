//! All that decides whether an update is admitted, and the updates of the open commit. It is made
//! from the journal, entry by entry, and the running registry keeps the two in step.

use std::collections::{HashMap, VecDeque};

use sumac_registry::internal::{Entries, Leaf};
use sumac_registry::{PublicKey, RegistryId, Update, UpdateId};

use crate::options::{Limits, MAX_REMEMBERED};

/// The updates of one commit.
#[derive(Default)]
pub(crate) struct Batch {
    /// Each after its length as a `u32`.
    pub(crate) updates: Vec<u8>,
    /// Each with where its update starts in those bytes, and its length.
    pub(crate) leaves: Vec<(Leaf, [u32; 2])>,
}

pub(crate) struct Book {
    pub(crate) entries: Entries,
    /// The commit that an update is promised for.
    pub(crate) open: u64,
    pub(crate) batch: Batch,
    /// How many entries each key has approved the making of.
    made: HashMap<PublicKey, u32>,
    /// The commits of the latest updates that another has followed, and their order.
    followed: HashMap<UpdateId, u64>,
    oldest_first: VecDeque<UpdateId>,
}

fn new_entries(update: &Update) -> u32 {
    let changes = update.changes().iter();
    changes.filter(|it| it.previous().is_none()).count() as u32
}

impl Book {
    /// After commit 0, which is empty.
    pub(crate) fn new(registry: RegistryId) -> Self {
        Self {
            entries: Entries::new(registry),
            open: 1,
            batch: Batch::default(),
            made: HashMap::new(),
            followed: HashMap::new(),
            oldest_first: VecDeque::new(),
        }
    }

    /// The commit of an update that was admitted before.
    pub(crate) fn commit_of(&self, update: &Update, id: UpdateId) -> Option<u64> {
        match self.entries.last(update.changes()[0].entry())? {
            (last, commit) if last == id => Some(commit),
            _ => self.followed.get(&id).copied(),
        }
    }

    /// The limit that the update's new entries would pass, if any.
    pub(crate) fn limit_passed(&self, update: &Update, limits: &Limits) -> Option<String> {
        let new = Some(new_entries(update)).filter(|count| *count > 0)?;
        if self.entries.count() + u64::from(new) > limits.entries.into() {
            return Some(format!(
                "the registry may hold only {} entries",
                limits.entries
            ));
        }
        let most = limits.writer_entries;
        let made = |key: &PublicKey| self.made.get(key).copied().unwrap_or(0);
        let key = update.signers().find(|key| made(key) + new > most)?;
        Some(format!("the key {key} may make only {most} entries"))
    }

    /// Takes an update that has passed the entries' check, and is in the journal as `bytes`.
    pub(crate) fn admit(&mut self, update: &Update, id: UpdateId, bytes: &[u8]) {
        for change in update.changes() {
            if let Some((last, commit)) = self.entries.last(change.entry()) {
                self.remember(last, commit);
            }
        }
        self.entries.apply(update, id, self.open);
        if let new @ 1.. = new_entries(update) {
            (update.signers()).for_each(|key| *self.made.entry(key).or_default() += new);
        }
        let Batch { updates, leaves } = &mut self.batch;
        updates.extend((bytes.len() as u32).to_be_bytes());
        let place = [updates.len() as u32, bytes.len() as u32];
        updates.extend_from_slice(bytes);
        let entries = update.changes().iter().map(|change| change.entry());
        leaves.extend(entries.map(|entry| (Leaf { entry, update: id }, place)));
    }

    fn remember(&mut self, update: UpdateId, commit: u64) {
        if self.followed.insert(update, commit).is_none() {
            self.oldest_first.push_back(update);
        }
        if self.oldest_first.len() > MAX_REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.followed.remove(&oldest);
        }
    }

    /// Ends the open commit, once its cut is in the journal.
    pub(crate) fn close(&mut self) -> Batch {
        self.open += 1;
        std::mem::take(&mut self.batch)
    }
}
