//! The slots while a block runs: what it has written, over the window, over the contexts.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;
use sumac_primitives::Fr;

use crate::block::Bucket;
use crate::delta::{Commitments, Delta, Free, MAX_BUCKETS, Replaced, Written};
use crate::kzg::Point;
use crate::rule::{Breach, Rule};
use crate::slot::{Ask, Key, Slot};
use crate::transaction::Bundle;
use crate::validator::Validator;
use crate::window::Slots;

pub(super) struct Overlay<'a> {
    validator: &'a Validator,
    /// Each position that the block has written, with its contents before the block.
    written: Slots<Option<Slot>>,
    free: BTreeSet<u32>,
    buckets: u32,
    #[cfg(test)]
    moved: Vec<u32>,
}

impl<'a> Overlay<'a> {
    pub(super) fn new(validator: &'a Validator) -> Self {
        Self {
            written: Slots::default(),
            free: validator.base.free.0.clone(),
            buckets: validator.base.commitments.0.len() as u32,
            validator,
            #[cfg(test)]
            moved: Vec::new(),
        }
    }

    /// How many more keys would fit.
    pub(super) fn room(&self) -> usize {
        let buckets = MAX_BUCKETS.saturating_sub(self.buckets as usize);
        self.free.len() + buckets * self.validator.genesis.kzg().width()
    }

    /// The current slot for one of the bundle's asks.
    ///
    /// If neither this block nor the window has it, it has kept its contents and its position since
    /// the context's version. Only one slot answered the ask then, so it is the context's.
    pub(super) fn resolve<'b>(&'b self, bundle: &'b Bundle, ask: &Ask) -> Option<(u32, &'b Slot)> {
        let (_, context) = bundle.contexts().find(|(own, _)| own == ask)?;
        let is_current = |(position, _): &(u32, _)| self.written.get(*position).is_none();
        let recent = || self.validator.window.find(ask).filter(is_current);
        let found = self.written.find(ask).or_else(recent);
        Some(found.unwrap_or((context.position, &context.slot)))
    }

    /// Writes a key, or deletes it. Nothing happens without the contexts for that.
    pub(super) fn write(
        &mut self,
        bundle: &Bundle,
        key: Key,
        value: Option<Vec<u8>>,
    ) -> Option<()> {
        let resolve = |ask| self.resolve(bundle, &ask).map(|(at, it)| (at, it.clone()));
        let (position, covering) = resolve(Ask::covering(key))?;
        let next = covering.next;
        match (value, covering.key == key) {
            (Some(value), true) => {
                self.put(position, Some(covering), Some(Slot { key, value, next }))
            }
            (Some(value), false) => {
                self.relink(position, covering, key);
                let position = self.take_free();
                self.put(position, None, Some(Slot { key, value, next }));
            }
            (None, true) => {
                let (before, preceding) = resolve(Ask::preceding(key))?;
                self.relink(before, preceding, next);
                self.put(position, Some(covering), None);
                self.free.insert(position);
            }
            (None, false) => {}
        }
        Some(())
    }

    fn relink(&mut self, position: u32, slot: Slot, next: Key) {
        self.put(position, Some(slot.clone()), Some(Slot { next, ..slot }));
    }

    fn put(&mut self, position: u32, old: Option<Slot>, new: Option<Slot>) {
        let first = self.written.remove(position).unwrap_or(old);
        self.written.put(position, new, first);
    }

    /// The lowest free position, in a new bucket if there is none.
    fn take_free(&mut self) -> u32 {
        self.free.pop_first().unwrap_or_else(|| {
            let positions = self.positions(self.buckets);
            self.buckets += 1;
            self.free.extend(positions.clone().skip(1));
            positions.start
        })
    }

    fn positions(&self, bucket: u32) -> Range<u32> {
        let width = self.validator.genesis.width();
        bucket * width..(bucket + 1) * width
    }

    fn kept(&self) -> u32 {
        let spare = self.free.len() as u32 / self.validator.genesis.width();
        self.buckets.saturating_sub(spare)
    }

    /// The buckets that compaction removes, and that were there before the block.
    pub(super) fn removed(&self) -> Range<u32> {
        let before = self.validator.base.commitments.0.len() as u32;
        self.kept().min(before)..before
    }

    /// Moves the slots of the top buckets down, as far as there are whole buckets of free positions.
    pub(super) fn compact(&mut self, carried: &[Bucket]) -> Result<(), Breach> {
        let (kzg, removed) = (self.validator.genesis.kzg(), self.removed());
        let is_true = |(bucket, Bucket(slots)): (u32, &Bucket)| {
            let scalars = Vec::from_iter(slots.iter().map(|slot| Slot::scalar(slot.as_ref())));
            slots.len() == kzg.width()
                && Point::from(kzg.commit(&scalars)) == self.validator.base.commitments.of(bucket)
        };
        Rule::Compacted.require(
            carried.len() == removed.len() && removed.into_par_iter().zip(carried).all(is_true),
            "the buckets that it carries are not those which its compaction removes",
        )?;
        let (kept, mut before) = (self.kept(), carried.iter().flat_map(|bucket| &bucket.0));
        let top = self.positions(kept).start..self.positions(self.buckets).start;
        self.free.split_off(&top.start);
        self.buckets = kept;
        for position in top {
            let (before, written) = (before.next(), self.written.get(position));
            #[cfg(test)]
            let written = written
                .filter(|_| crate::rule::PLANTED.get() != Some(crate::rule::Planted::NoOverlay));
            let current = written.map(|(slot, _)| slot).or(before);
            if let Some(slot) = current.cloned().flatten() {
                let full = || Rule::Compacted.broken("the slots that it moves find no room");
                let lower = self.free.pop_first().ok_or_else(full)?;
                self.put(position, Some(slot.clone()), None);
                self.put(lower, None, Some(slot));
                #[cfg(test)]
                self.moved.push(lower);
            }
        }
        Ok(())
    }

    /// The state after the block, with one update of a commitment for each written position. The delta
    /// still lacks the transactions.
    pub(super) fn commit(self) -> Result<(Commitments, Free, Delta), Breach> {
        let (genesis, before) = (&self.validator.genesis, &self.validator.base.commitments);
        let (width, written) = (genesis.width(), self.written.into_sorted());
        let by_bucket = Vec::from_iter(written.chunk_by(|(a, _), (b, _)| a / width == b / width));
        let kept = by_bucket
            .par_iter()
            .map(|slots| (slots[0].0 / width, slots));
        let updated = kept.filter(|(bucket, _)| *bucket < self.buckets);
        let updated = updated.map(|(bucket, slots)| {
            let mut commitment = before.of(bucket).expand()?.into();
            for (position, (last, first)) in *slots {
                let change: Fr = Slot::scalar(last.as_ref()) - Slot::scalar(first.as_ref());
                (genesis.kzg()).update(&mut commitment, (position % width) as usize, change);
            }
            Some((bucket, Point::from(commitment)))
        });
        let updated: Option<Vec<_>> = updated.collect();
        let updated = updated.ok_or_else(|| Rule::Form.broken("a commitment is no point"))?;

        let mut commitments = before.clone();
        (commitments.0).resize(self.buckets as usize, Point::identity());
        for (bucket, commitment) in &updated {
            commitments.0[*bucket as usize] = *commitment;
        }
        let changed = updated.iter().map(|(bucket, _)| *bucket);
        let replaced = changed.chain(self.buckets..before.0.len() as u32);
        let replaced = replaced.map(|bucket| Replaced {
            bucket,
            commitment: before.of(bucket),
        });
        let written = written.into_iter();
        #[cfg(test)]
        let written = written.filter(|(position, _)| {
            crate::rule::PLANTED.get() != Some(crate::rule::Planted::UnrecordedMove)
                || !self.moved.contains(position)
        });
        let delta = Delta {
            written: (written.map(|(position, (slot, _))| Written { position, slot })).collect(),
            replaced: replaced.collect(),
            included: Vec::new(),
        };
        Ok((commitments, Free(self.free), delta))
    }
}
