//! What a store should hold, worked out on a plain map.

use std::collections::BTreeMap;

use sumac_kvstore::{Change, Commit, Cut, Entry, Key, Record};

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) entries: Vec<Entry>,
    pub(crate) records: BTreeMap<Key, Record>,
    /// The records at each cut, from cut 1.
    pub(crate) snapshots: Vec<Vec<(Key, Record)>>,
    pub(crate) seq: u64,
}

impl Model {
    /// The commit that these writes should give.
    pub(crate) fn expect(&self, touched: &[(Key, Option<Vec<u8>>)], payload: &[u8]) -> Commit {
        let changes = touched.iter().map(|(key, new)| Change {
            key: *key,
            old: self.records.get(key).cloned(),
            new: new.clone(),
        });
        Commit {
            seq: self.seq + 1,
            changes: changes.collect(),
            payload: payload.to_vec(),
        }
    }

    pub(crate) fn apply(&mut self, entry: Entry) {
        match &entry {
            Entry::Commit(commit) => {
                self.seq += 1;
                for change in &commit.changes {
                    let (value, seq) = (change.new.clone(), self.seq);
                    self.records.insert(change.key, Record { value, seq });
                }
            }
            Entry::Cut(cut) => {
                assert_eq!((cut.number, cut.seq), (self.cuts() + 1, self.seq));
                self.snapshots
                    .push(self.records.clone().into_iter().collect());
                self.records.retain(|_, record| record.value.is_some());
            }
        }
        self.entries.push(entry);
    }

    pub(crate) fn cuts(&self) -> u64 {
        self.snapshots.len() as u64
    }

    /// Forgets all but the first `count` entries.
    pub(crate) fn keep(&mut self, count: u64) {
        assert!(count <= self.entries.len() as u64, "an entry from nowhere");
        let entries = std::mem::take(self).entries;
        for entry in entries.into_iter().take(count as usize) {
            self.apply(entry);
        }
    }

    pub(crate) fn entries_after(&self, cut: u64) -> &[Entry] {
        let is_cut =
            |entry: &Entry| matches!(entry, Entry::Cut(Cut { number, .. }) if *number == cut);
        &self.entries[self.entries.iter().position(is_cut).map_or(0, |at| at + 1)..]
    }

    pub(crate) fn value(&self, key: &Key) -> Option<Vec<u8>> {
        self.records.get(key)?.value.clone()
    }
}
