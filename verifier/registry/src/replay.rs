//! Running every update of a registry again: rules R4 to R6 for all entries at once.

use std::collections::HashMap;

use rayon::prelude::*;
use sumac_trace::internal::{EntryId, UpdateId};
use sumac_trace::{Hash, RegistryId};

use crate::breach::{Breach, require};
use crate::entries::Entries;
use crate::log::{Edge, append};
use crate::note::Checkpoint;
use crate::path::Leaf;
use crate::rule::Rule;
use crate::trie::Trie;
use crate::update::{MAX_CHANGES, MAX_UPDATE_BYTES, Update};

/// The most changes in one commit.
pub(crate) const MAX_COMMIT_CHANGES: usize = 1 << 20;
/// How many updates have their signatures checked together.
const BATCH: usize = 256;

/// A registry's state, made from its updates alone. After a breach it is of no further use.
#[derive(Debug)]
pub struct Replay {
    registry: RegistryId,
    entries: Entries,
    trie: Trie,
    edge: Edge,
    updates: u64,
    /// What the open commit has had: its changes, its bytes, and the start of an update.
    changes: HashMap<EntryId, UpdateId>,
    offset: u64,
    unread: Vec<u8>,
}

impl Replay {
    /// Before commit 0.
    pub fn new(registry: RegistryId) -> Self {
        Self {
            registry,
            entries: Entries::new(registry),
            trie: Trie::default(),
            edge: Edge::default(),
            updates: 0,
            changes: HashMap::new(),
            offset: 0,
            unread: Vec::new(),
        }
    }

    /// The open commit, and how many of its bytes have been taken.
    pub fn position(&self) -> (u64, u64) {
        (self.edge.leaves(), self.offset)
    }

    /// How many entries there are, and how many updates have made them.
    pub fn counts(&self) -> (u64, u64) {
        (self.entries.count(), self.updates)
    }

    /// Takes the open commit's next bytes: updates, each after its length as a `u32`.
    pub fn take(&mut self, bytes: &[u8]) -> Result<(), Breach> {
        let (commit, registry) = (self.edge.leaves(), self.registry);
        self.offset += bytes.len() as u64;
        self.unread.extend_from_slice(bytes);
        let updates = self
            .whole_updates()
            .map_err(|why| Breach::new(Rule::Complete, format!("in commit {commit}, {why}")))?;
        for update in &updates {
            let id = update.id(registry);
            self.entries
                .check(update, commit)
                .map_err(|(unfit, change)| {
                    let detail = format!("update {id} is in commit {commit}, but {unfit}");
                    suspecting(Breach::new(unfit.rule(), detail), [change.entry()])
                })?;
            self.entries.apply(update, id, commit);
            (self.changes).extend(update.changes().iter().map(|it| (it.entry(), id)));
        }
        self.updates += updates.len() as u64;
        let is_signed = (updates.par_chunks(BATCH)).all(|some| Update::are_signed(registry, some));
        let detail = format_args!("commit {commit} has an update with a forged approval");
        require(Rule::Approved, is_signed, detail)?;
        let detail = format_args!("commit {commit} has over {MAX_COMMIT_CHANGES} changes");
        require(
            Rule::Complete,
            self.changes.len() <= MAX_COMMIT_CHANGES,
            detail,
        )
    }

    fn whole_updates(&mut self) -> Result<Vec<Update>, crate::Invalid> {
        let (mut rest, mut updates) = (&self.unread[..], Vec::new());
        while let Some((length, after)) = rest.split_first_chunk() {
            // One that is too long is refused as soon as that much has come.
            let length = (u32::from_be_bytes(*length) as usize).min(MAX_UPDATE_BYTES + 1);
            let Some((update, after)) = after.split_at_checked(length) else {
                break;
            };
            updates.push(Update::from_bytes(update)?);
            rest = after;
        }
        self.unread.drain(..self.unread.len() - rest.len());
        Ok(updates)
    }

    /// Ends the open commit, whose trie is said to have `root`.
    pub fn close(&mut self, root: Hash) -> Result<(), Breach> {
        let (commit, changes) = (
            self.edge.leaves(),
            std::mem::take(&mut self.changes).into_iter(),
        );
        let mut leaves =
            Vec::from_iter(changes.map(|(entry, update)| (Leaf { entry, update }, ())));
        let is_made = self.trie.commit(&mut leaves, &mut ()).hash == root && self.unread.is_empty();
        let detail = format_args!("the updates of commit {commit} do not make its root");
        require(Rule::Atomic, is_made, detail)
            .map_err(|breach| suspecting(breach, leaves.iter().map(|(leaf, ())| leaf.entry)))?;
        append(&mut self.edge, root);
        self.offset = 0;
        Ok(())
    }

    /// Demands that the commits so far are those of `checkpoint`.
    pub fn reaches(&self, checkpoint: &Checkpoint) -> Result<(), Breach> {
        require(
            Rule::Complete,
            (self.edge.leaves(), self.edge.root()) == (checkpoint.size, checkpoint.root),
            "the registry's updates do not rebuild its checkpoint",
        )
    }
}

fn suspecting(mut breach: Breach, entries: impl IntoIterator<Item = EntryId>) -> Breach {
    breach.suspects = entries.into_iter().take(MAX_CHANGES).collect();
    breach
}
