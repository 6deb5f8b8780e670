//! An archive: every block, and the slots of some or all buckets as the last block left them.

mod cache;
mod log;
mod opener;
mod records;
mod stored;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;
use sumac_dictionary::{
    Ask, Base, Block, Bucket, Commitments, Context, Delta, Genesis, Key, Proof, Proofs,
    SignedHeader, Slot, Snapshot, Tree, Validator,
};
use sumac_kvstore::{Disk, Result, Store};
use sumac_proto::dictionary::v1::Part;
use sumac_trace::Hash;
use sumac_trace::internal::wire::encode;
use tokio::sync::watch;

use self::cache::{Cache, Vector};
use self::log::{After, Log, Place};
pub use self::opener::Opener;
use self::records::LAST_KEY;
use self::stored::Stored;
pub(crate) use self::stored::{LOG, STORE, check};
use crate::share::Share;

/// An open archive, for one writer and any number of readers. Its methods block.
pub struct Archive {
    genesis: Arc<Genesis>,
    share: Share,
    stored: Stored,
    /// Held for writing while the slots change.
    view: RwLock<Arc<View>>,
    head: watch::Sender<SignedHeader>,
    cache: Mutex<Cache>,
    opener: Opener,
}

/// The commitments after the last block.
struct View {
    place: Place,
    commitments: Commitments,
    tree: Tree,
}

impl View {
    fn new(place: Place, base: &Base) -> Arc<Self> {
        let commitments = base.commitments.clone();
        Arc::new(Self {
            place,
            tree: commitments.tree(),
            commitments,
        })
    }
}

/// A question's slot, with its position and its bucket.
type Found = (Ask, u32, Slot, Arc<Vector>);

impl Archive {
    /// Makes an archive of block 0 in the folder `root`. `start` is the state that this block leaves.
    pub(crate) fn create(
        (disk, root): (&Disk, &Path),
        share: Share,
        block: &Block,
        start: &Validator,
    ) -> Result<()> {
        Store::create(disk, &root.join(STORE))?;
        Log::create(disk, &root.join(LOG))?;
        let (stored, delta) = (Stored::open(disk, root)?, start.delta());
        (stored.records).write([(records::SHARE, Some(encode(&share)))].into())?;
        stored.add(None, block, delta, &After::of(start.base(), delta))?;
        stored.records.store.close()
    }

    /// Locks the archive in `root`, and recovers from however the last process ended. It also gives the
    /// validator of the next block.
    pub(crate) fn open(
        disk: &Disk,
        root: &Path,
        genesis: Arc<Genesis>,
    ) -> Result<(Self, Validator)> {
        let stored = Stored::open(disk, root)?;
        let Stored { log, records } = &stored;
        let share: Option<Share> = records.get(&records::SHARE)?;
        let last: Option<Place> = records.last(records::place(0)..=records::place(u64::MAX))?;
        let (share, last) = (share.zip(last)).ok_or_else(|| records.damaged("it has no block"))?;
        let number = last.head.number();
        log.end_with(&last)?;
        let block = (number, &log.get(last.delta)?, &log.get(last.after)?);
        records.write(stored.changes(block, |position| share.has(position / genesis.width()))?)?;

        let window = Snapshot::window_of(&genesis, number).map(|number| {
            let place = stored.place(number)?;
            Ok((place.head.header, log.get(place.delta)?))
        });
        let snapshot = Snapshot {
            window: window.collect::<Result<_>>()?,
            base: stored.base(&last)?,
        };
        let validator = Validator::join(genesis.clone(), snapshot);
        let validator =
            validator.map_err(|why| records.damaged(format!("by the genesis, {why}")))?;
        let archive = Self {
            view: View::new(last, validator.base()).into(),
            head: watch::Sender::new(last.head),
            cache: Mutex::default(),
            opener: Opener::new(genesis.kzg()),
            genesis,
            share,
            stored,
        };
        Ok((archive, validator))
    }

    /// The dictionary.
    pub fn genesis(&self) -> &Arc<Genesis> {
        &self.genesis
    }

    /// The buckets that it keeps.
    pub(crate) fn share(&self) -> Share {
        self.share
    }

    /// The last block, now and as it changes.
    pub(crate) fn head(&self) -> watch::Receiver<SignedHeader> {
        self.head.subscribe()
    }

    /// How many buckets the dictionary has.
    pub fn buckets(&self) -> usize {
        self.view.read().commitments.0.len()
    }

    /// Adds the next block, which is valid, and leads to `base` by `delta`. After an error, open the
    /// archive anew.
    pub fn append(&self, block: &Block, base: &Base, delta: &Delta) -> Result<()> {
        let (last, width) = (self.view.read().place, self.genesis.width());
        let after = After::of(base, delta);
        let keeps = |position| self.share.has(position / width);
        let changes = (self.stored).changes((block.head.number(), delta, &after), keeps)?;
        let next = View::new(self.stored.add(Some(&last), block, delta, &after)?, base);

        let mut view = self.view.write();
        self.stored.records.write(changes)?;
        let mut cache = self.cache.lock();
        for (position, slot) in delta.written() {
            let index = (position % width) as usize;
            cache.set(position / width, index, || Slot::scalar(slot));
        }
        *view = next;
        self.head.send_replace(block.head);
        Ok(())
    }

    /// The contents of some buckets of its share.
    pub fn contents(&self, buckets: Range<u32>) -> Result<Vec<Bucket>> {
        let width = self.genesis.width();
        let slot = |position| self.stored.records.get(&records::slot(position));
        let slots = |bucket| {
            (bucket * width..(bucket + 1) * width)
                .map(slot)
                .collect::<Result<_>>()
        };
        buckets.map(|bucket| slots(bucket).map(Bucket)).collect()
    }

    /// Proves each of `asks` whose slot lies in its share, on the threads of the current pool.
    pub fn prove(&self, asks: &[Ask]) -> Result<Proofs> {
        let (kzg, width) = (self.genesis.kzg(), self.genesis.width());
        let asks = BTreeSet::from_iter(asks);
        // A block need not wait for the openings, which take most of the time.
        let (view, found) = {
            let view = self.view.read();
            let found = asks
                .into_iter()
                .filter_map(|ask| self.find(ask).transpose());
            (view.clone(), found.collect::<Result<Vec<_>>>()?)
        };
        let (head, state) = (view.place.head, (&view.commitments, &view.tree));
        let list = found.into_par_iter().map(|(ask, position, slot, vector)| {
            let context = Context {
                version: head.number(),
                position,
                slot,
                proof: vector.proof((position % width) as usize, kzg, &self.opener),
            };
            Proof::new(ask, context, position / width, state)
        });
        let list = list.collect();
        Ok(Proofs { head, list })
    }

    fn find(&self, ask: &Ask) -> Result<Option<Found>> {
        let records = &self.stored.records;
        let mut highest = ask.key.min(LAST_KEY);
        if highest == ask.key && *ask == Ask::preceding(highest) {
            // One less, as a number.
            let borrows = highest.iter_mut().rev().position(|byte| {
                *byte = byte.wrapping_sub(1);
                *byte != u8::MAX
            });
            if borrows.is_none() {
                return Ok(None);
            }
        }
        let Some(position) = records.last([0; 32]..=highest)? else {
            return Ok(None);
        };
        let slot: Option<Slot> = records.get(&records::slot(position))?;
        let found = slot.filter(|slot| slot.answers(ask)).map(|slot| {
            Ok((
                *ask,
                position,
                slot,
                self.vector(position / self.genesis.width())?,
            ))
        });
        found.transpose()
    }

    fn vector(&self, bucket: u32) -> Result<Arc<Vector>> {
        if let Some(vector) = self.cache.lock().get(bucket) {
            return Ok(vector);
        }
        let slots = self.contents(bucket..bucket + 1)?.remove(0).0;
        let scalars = slots.iter().map(|slot| Slot::scalar(slot.as_ref()));
        let scalars = scalars.collect();
        Ok(self.cache.lock().insert(bucket, scalars))
    }

    /// The header of a block that it has.
    pub(crate) fn header(&self, number: u64) -> Result<SignedHeader> {
        Ok(self.stored.place(number)?.head)
    }

    /// One part of such a block, as `dictionary.proto` has it.
    pub(crate) fn part(&self, part: Part, number: u64) -> Result<Vec<u8>> {
        let place = self.stored.place(number)?;
        match part {
            Part::Header | Part::Unspecified => Ok(place.head.to_bytes()),
            Part::Block => self.stored.log.bytes(place.block),
            Part::Delta => self.stored.log.bytes(place.delta),
        }
    }

    /// The state after the block with this digest, if it has one.
    pub(crate) fn base(&self, digest: Hash) -> Result<Option<Base>> {
        let last = self.head.borrow().number();
        let number = self.stored.records.get(&records::number(digest))?;
        let place = number
            .filter(|it| *it <= last)
            .map(|it| self.stored.place(it));
        let place = place
            .transpose()?
            .filter(|it| it.head.header.digest() == digest);
        place.map(|place| self.stored.base(&place)).transpose()
    }

    /// Has it lie from now on that a present key has this value.
    pub(crate) fn forge(&self, key: &Key, value: Vec<u8>) -> Result<()> {
        if let Some((_, position, slot, _)) = self.find(&Ask::covering(*key))? {
            let forged = Some(encode(&Slot { value, ..slot }));
            (self.stored.records).write([(records::slot(position), forged)].into())?;
        }
        Ok(())
    }

    pub(crate) fn health(&self) -> Result<()> {
        self.stored.records.store.health()
    }

    /// Keeps the store's journal in proportion to its records. Blocks go on meanwhile.
    pub fn prune(&self) -> Result<()> {
        self.stored.records.prune()
    }

    /// Syncs what is pending, and unlocks the folder.
    pub fn close(&self) -> Result<()> {
        self.stored.records.store.close()
    }
}
