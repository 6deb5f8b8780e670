//! The last blocks' deltas, which keep a stale context usable.

use std::collections::{BTreeMap, HashMap, VecDeque};

use sumac_trace::internal::TransactionId;

use crate::delta::{Delta, Written};
use crate::header::Header;
use crate::kzg::Point;
use crate::slot::{Ask, Key, Slot};

/// Positions' current contents, each with a note, by position and by key.
#[derive(Debug, Default)]
pub(crate) struct Slots<T> {
    positions: HashMap<u32, (Option<Slot>, T)>,
    keys: BTreeMap<Key, u32>,
}

impl<T> Slots<T> {
    pub(crate) fn get(&self, position: u32) -> Option<&(Option<Slot>, T)> {
        self.positions.get(&position)
    }

    /// A slot may be put at its new position before or after its old one is emptied.
    pub(crate) fn put(&mut self, position: u32, slot: Option<Slot>, note: T) {
        self.remove(position);
        self.keys.extend(slot.as_ref().map(|it| (it.key, position)));
        self.positions.insert(position, (slot, note));
    }

    pub(crate) fn remove(&mut self, position: u32) -> Option<T> {
        let (slot, note) = self.positions.remove(&position)?;
        if let Some(slot) = slot.filter(|slot| self.keys.get(&slot.key) == Some(&position)) {
            self.keys.remove(&slot.key);
        }
        Some(note)
    }

    /// The slot that `ask` means, if it is among these. No other can lie between it and the key.
    pub(crate) fn find(&self, ask: &Ask) -> Option<(u32, &Slot)> {
        let (_, position) = self.keys.range(ask.range()).next_back()?;
        let slot = self.get(*position)?.0.as_ref();
        Some((*position, slot.filter(|slot| slot.answers(ask))?))
    }

    /// By rising position.
    pub(crate) fn into_sorted(self) -> Vec<(u32, (Option<Slot>, T))> {
        let mut all = Vec::from_iter(self.positions);
        all.sort_unstable_by_key(|(position, _)| *position);
        all
    }
}

#[derive(Debug, Default)]
pub(crate) struct Window {
    /// The oldest first.
    blocks: VecDeque<(Header, Delta)>,
    /// What those blocks wrote, each with the last block that did.
    recent: Slots<u64>,
    /// Their transactions, and whether each has run.
    included: HashMap<TransactionId, bool>,
}

impl Window {
    /// Takes the next block, and keeps the last `length`.
    pub(crate) fn push(&mut self, header: Header, delta: Delta, length: u64) {
        for Written { position, slot } in &delta.written {
            self.recent.put(*position, slot.clone(), header.number);
        }
        (self.included).extend(delta.included.iter().map(|it| (it.id, it.has_run)));
        self.blocks.push_back((header, delta));
        if self.blocks.len() as u64 > length
            && let Some((header, delta)) = self.blocks.pop_front()
        {
            forget(&mut self.recent, &header, &delta);
            for transaction in &delta.included {
                self.included.remove(&transaction.id);
            }
        }
        #[cfg(test)]
        if crate::rule::PLANTED.get() == Some(crate::rule::Planted::EarlyEviction)
            && self.blocks.len() as u64 == length
        {
            forget(&mut self.recent, &self.blocks[0].0, &self.blocks[0].1);
        }
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &(Header, Delta)> {
        self.blocks.iter()
    }

    pub(crate) fn find(&self, ask: &Ask) -> Option<(u32, &Slot)> {
        self.recent.find(ask)
    }

    /// Whether a transaction has run, if one of the blocks has it.
    pub(crate) fn has_run(&self, id: &TransactionId) -> Option<bool> {
        self.included.get(id).copied()
    }

    /// A bucket's commitment at `version`, if a later block has replaced it.
    pub(crate) fn replaced(&self, bucket: u32, version: u64) -> Option<Point> {
        let mut later = self.blocks().filter(|(header, _)| header.number > version);
        later.find_map(|(_, Delta { replaced, .. })| {
            let found = replaced.binary_search_by_key(&bucket, |it| it.bucket);
            Some(replaced[found.ok()?].commitment)
        })
    }
}

/// Forgets the positions that no block has written since this one.
fn forget(recent: &mut Slots<u64>, header: &Header, delta: &Delta) {
    for (position, _) in delta.written() {
        if (recent.get(position)).is_some_and(|(_, last)| *last == header.number) {
            recent.remove(position);
        }
    }
}
