//! An archive's two parts on the disk, and what keeps them in step.
//!
//! A block is written to the log and synced. It counts once its place is durable in the store, and
//! nobody sees it before. Its slots follow, and a start writes those of the last block again.

use std::collections::HashSet;
use std::path::Path;

use sumac_dictionary::{Base, Block, Commitments, Delta, Genesis, Point, Slot};
use sumac_kvstore::{Disk, Error, Findings, Result};
use sumac_trace::internal::wire::{decode, encode};

use super::log::{After, Log, Place};
use super::records::{self, Changes, Records};

pub(crate) const STORE: &str = "store";
pub(crate) const LOG: &str = "blocks";

/// The log, and the store that says what of it counts.
pub(super) struct Stored {
    pub(super) log: Log,
    pub(super) records: Records,
}

impl Stored {
    pub(super) fn open(disk: &Disk, root: &Path) -> Result<Self> {
        let records = Records::open(disk, &root.join(STORE))?;
        disk.require(&root.join(LOG))?;
        let log = Log::of(disk.open(&root.join(LOG))?)?;
        Ok(Self { log, records })
    }

    /// Makes a block count.
    pub(super) fn add(
        &self,
        last: Option<&Place>,
        block: &Block,
        delta: &Delta,
        after: &After,
    ) -> Result<Place> {
        let (place, header) = (
            self.log.append(last, block, delta, after)?,
            &block.head.header,
        );
        let end = self.records.write(Changes::from([
            (records::place(header.number), Some(encode(&place))),
            (
                records::number(header.digest()),
                Some(encode(&header.number)),
            ),
        ]))?;
        self.records.store.durable(end).wait().map(|()| place)
    }

    /// What a block changes in the records. It is right also if some of that has been written, since the
    /// index is written before any slot.
    pub(super) fn changes(
        &self,
        (number, delta, after): (u64, &Delta, &After),
        keeps: impl Fn(u32) -> bool,
    ) -> Result<Changes> {
        let written = || delta.written().filter(|(position, _)| keeps(*position));
        // A key that has left one position may have moved to another.
        let kept = HashSet::<_>::from_iter(written().filter_map(|(_, slot)| Some(slot?.key)));
        let mut changes = Changes::new();
        for (position, slot) in written() {
            let old: Option<Slot> = self.records.get(&records::slot(position))?;
            let (old, new) = (old.map(|it| it.key), slot.map(|it| it.key));
            if old != new {
                changes.extend(old.filter(|key| !kept.contains(key)).map(|key| (key, None)));
                changes.extend(new.map(|key| (key, Some(encode(&position)))));
            }
            changes.insert(records::slot(position), slot.map(encode));
        }
        let commitments = delta.buckets().zip(&after.changed);
        changes.extend(
            commitments.map(|(at, it)| (records::commitment(at, number), Some(encode(it)))),
        );
        Ok(changes)
    }

    pub(super) fn place(&self, number: u64) -> Result<Place> {
        let missing = || self.records.damaged(format!("it lacks block {number}"));
        self.records
            .get(&records::place(number))?
            .ok_or_else(missing)
    }

    pub(super) fn base(&self, place: &Place) -> Result<Base> {
        let (After { buckets, free, .. }, head) = (self.log.get(place.after)?, place.head);
        let commitment = |bucket| {
            let versions =
                records::commitment(bucket, 0)..=records::commitment(bucket, head.number());
            Ok(self.records.last(versions)?.unwrap_or_else(Point::identity))
        };
        let commitments = Commitments((0..buckets).map(commitment).collect::<Result<_>>()?);
        Ok(Base {
            head,
            commitments,
            free,
        })
    }
}

/// Reads every byte of the archive in `root`, which may be running.
pub(crate) fn check(disk: &Disk, root: &Path, genesis: &Genesis) -> Findings {
    let store = root.join(STORE);
    let mut found = sumac_kvstore::check(disk, &store);
    let check_log = || {
        let (_, all) = sumac_kvstore::scan(disk, &store)?;
        let log = Log::of(disk.require(&root.join(LOG))?)?;
        let places = records::place(0)..=records::place(u64::MAX);
        for record in all.filter(|it| !it.as_ref().is_ok_and(|(key, _)| !places.contains(key))) {
            let place = decode::<Place>(&record?.1, "record").ok();
            let place = place.filter(|it| it.head.number() > 0 || it.head.check(genesis).is_ok());
            let alien =
                || Error::damaged(&store, "it is not of the dictionary that the genesis names");
            let Place {
                block,
                delta,
                after,
                ..
            } = place.ok_or_else(alien)?;
            [block, delta, after]
                .into_iter()
                .try_for_each(|it| log.bytes(it).map(drop))?;
        }
        Ok(())
    };
    if found.vital.is_empty() {
        found.vital.extend(check_log().err());
    }
    found
}
