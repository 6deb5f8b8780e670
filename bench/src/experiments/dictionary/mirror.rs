//! A dictionary's slots in memory, from which the trapdoor makes an archive's contexts.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use sumac_dictionary::{Ask, Context, Key, Setup, Slot, Validator};
use sumac_primitives::Fr;

use super::trapdoor::Trapdoor;

pub(super) struct Mirror<'a> {
    trapdoor: &'a Trapdoor,
    version: u64,
    slots: Vec<Option<Slot>>,
    positions: BTreeMap<Key, u32>,
    /// `f(τ)` of each bucket.
    at_tau: Vec<Fr>,
}

impl<'a> Mirror<'a> {
    /// That of a validator after block 0.
    pub(super) fn new(trapdoor: &'a Trapdoor, start: &Validator) -> Self {
        let mut mirror = Self {
            trapdoor,
            version: 0,
            slots: Vec::new(),
            positions: BTreeMap::new(),
            at_tau: Vec::new(),
        };
        mirror.follow(start);
        mirror
    }

    /// Takes the validator's last block.
    pub(super) fn follow(&mut self, validator: &Validator) {
        self.version = validator.head().number();
        for (position, new) in validator.delta().written() {
            let at = position as usize;
            let (bucket, index) = (at / Setup::WIDTH, at % Setup::WIDTH);
            if bucket >= self.at_tau.len() {
                self.at_tau.resize(bucket + 1, Fr::default());
                self.slots.resize((bucket + 1) * Setup::WIDTH, None);
            }
            let old = std::mem::replace(&mut self.slots[at], new.cloned());
            let change = Slot::scalar(new) - Slot::scalar(old.as_ref());
            self.at_tau[bucket] += self.trapdoor.term(index, change);
            // The old key may have moved to a lower position already.
            if let Some(old) = old.filter(|old| self.positions.get(&old.key) == Some(&position)) {
                self.positions.remove(&old.key);
            }
            self.positions.extend(new.map(|new| (new.key, position)));
        }
    }

    /// The present keys, rising.
    pub(super) fn keys(&self) -> Vec<Key> {
        self.positions.keys().skip(1).copied().collect()
    }

    /// The present keys of a bucket.
    pub(super) fn keys_of(&self, bucket: usize) -> Vec<Key> {
        let slots = &self.slots[bucket * Setup::WIDTH..][..Setup::WIDTH];
        let keys = slots.iter().flatten().map(|slot| slot.key);
        keys.filter(|key| *key != Key::default()).collect()
    }

    pub(super) fn value(&self, key: &Key) -> Option<Vec<u8>> {
        let slot = self.slots[*self.positions.get(key)? as usize].as_ref();
        slot.map(|slot| slot.value.clone())
    }

    pub(super) fn context(&self, ask: Ask) -> Result<Context> {
        let found = self.positions.range(ask.range()).next_back();
        let position = *found.context("no slot answers")?.1;
        let at = position as usize;
        let slot = self.slots[at]
            .clone()
            .context("a key's position is empty")?;
        let (at_tau, value) = (self.at_tau[at / Setup::WIDTH], Slot::scalar(Some(&slot)));
        Ok(Context {
            version: self.version,
            position,
            slot,
            proof: self.trapdoor.proof(at_tau, at % Setup::WIDTH, value),
        })
    }
}
