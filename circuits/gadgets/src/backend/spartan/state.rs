//! The two bags as a prover keeps them: in flat pages, whose slots stay put.
//!
//! The record in slot `i` has the gap above its key in slot `i + 1`, and slot 0 holds the lowest
//! gap. So one ordered index serves both bags.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use ark_ff::{AdditiveGroup, PrimeField};
use sumac_primitives::{
    ExecutedRequest, Fr, Key, Layout, Record, Seq, Value,
    spartan::{Bag, SPLITS, Split},
};

/// A saved key: its slot, and the stamp of the gap above it.
const SAVED_KEY_BYTES: usize = 4 + 8;

/// The records and gaps at a cut.
pub struct State {
    layout: Layout,
    /// Each key's slot.
    index: BTreeMap<Key, u32>,
    /// The empty slots below the highest that is taken.
    free: BTreeSet<u32>,
    /// Each bag's entries, slot by slot.
    bags: [Vec<Fr>; 2],
    /// The open and drop slots so far.
    time: u64,
}

/// The instances of an epoch's opens, or of its drops.
#[derive(Default)]
pub struct Splits {
    /// The count of the first slot.
    pub time: u64,
    /// The slots that are used, which come first.
    pub used: Vec<Split>,
    /// How many instances there are.
    pub instances: usize,
}

impl Splits {
    /// The used slots of `count` instances from the one at `first`.
    pub fn of(&self, first: usize, count: usize) -> &[Split] {
        let [start, end] = [first, first + count].map(|at| self.used.len().min(at * SPLITS));
        &self.used[start..end]
    }
}

/// What an epoch did to a [`State`].
#[derive(Default)]
pub struct Changes {
    /// The keys that got a record.
    pub opens: Splits,
    /// The records that were absent at the cut.
    pub drops: Splits,
    /// For each bag, what each place that was written held before.
    old: [BTreeMap<usize, Fr>; 2],
}

impl State {
    /// The state of a service that has no records yet.
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            index: BTreeMap::new(),
            free: BTreeSet::new(),
            bags: [Vec::new(), Bag::first_gap(&layout).into()],
            time: 0,
        }
    }

    /// Takes all of an epoch's requests, in order. `slots` gives the number of open or drop slots
    /// (0 or 1), from how many are used. The same calls always give the same state.
    pub fn advance<'a>(
        &mut self,
        requests: impl Iterator<Item = &'a ExecutedRequest>,
        slots: impl Fn(u8, usize) -> usize,
    ) -> Changes {
        let mut last = BTreeMap::<Key, (Option<&Value>, Seq)>::new();
        for request in requests {
            let written = request.accesses.iter();
            last.extend(written.map(|access| (access.key, (access.new.as_ref(), request.seq))));
        }
        let mut changes = Changes::default();
        let (present, absent): (Vec<_>, Vec<_>) =
            last.iter().partition(|(_, (value, _))| value.is_some());

        // Keys that stay take the lowest slots, so that those which go at once leave no holes.
        changes.opens.time = self.time + 1;
        for (key, (value, seq)) in present.iter().chain(&absent) {
            let slot = self.index.get(*key).copied();
            let slot = slot.unwrap_or_else(|| self.open(**key, &mut changes));
            let record = self.layout.blocks((**key).into(), *value, (*seq).into());
            self.write(Bag::Records, slot, &record, &mut changes);
        }
        self.count(&mut changes.opens, |used| slots(0, used));

        changes.drops.time = self.time + 1;
        for (key, (_, seq)) in absent {
            self.drop(*key, *seq, &mut changes);
        }
        self.count(&mut changes.drops, |used| slots(1, used));

        let mut taken = (self.index.len() + self.free.len()) as u32;
        while taken > 0 && self.free.remove(&(taken - 1)) {
            taken -= 1;
        }
        self.resize(taken);
        changes
    }

    fn count(&mut self, splits: &mut Splits, slots: impl Fn(usize) -> usize) {
        let used = splits.used.len();
        splits.instances = slots(used).max(used).div_ceil(SPLITS);
        self.time += (splits.instances * SPLITS) as u64;
    }

    fn open(&mut self, key: Key, changes: &mut Changes) -> u32 {
        let now = Fr::from(changes.opens.time + changes.opens.used.len() as u64);
        let below = self.gap_below(key);
        let slot = self.free.pop_first().unwrap_or_else(|| {
            self.resize(self.index.len() as u32 + 1);
            self.index.len() as u32
        });
        self.index.insert(key, slot);
        let ([lo, hi, stamp], key) = (self.gap(below), key.into());
        self.write(Bag::Gaps, below, &[lo, key, now], changes);
        self.write(Bag::Gaps, slot + 1, &[key, hi, now], changes);
        changes.opens.used.push(Split {
            lo,
            key,
            hi,
            stamps: [stamp, now, now],
            seq: Fr::ZERO,
        });
        slot
    }

    fn drop(&mut self, key: Key, seq: Seq, changes: &mut Changes) {
        let now = Fr::from(changes.drops.time + changes.drops.used.len() as u64);
        let slot = self.index.remove(&key).expect("every touched key is open");
        self.free.insert(slot);
        let below = self.gap_below(key);
        let ([lo, _, left], [key, hi, right]) = (self.gap(below), self.gap(slot + 1));
        self.write(Bag::Gaps, below, &[lo, hi, now], changes);
        for (bag, slot) in [(Bag::Records, slot), (Bag::Gaps, slot + 1)] {
            self.write(bag, slot, &vec![Fr::ZERO; bag.width(&self.layout)], changes);
        }
        changes.drops.used.push(Split {
            lo,
            key,
            hi,
            stamps: [now, left, right],
            seq: seq.into(),
        });
    }

    /// The slot of the gap that holds `key`, or ends at it.
    fn gap_below(&self, key: Key) -> u32 {
        let neighbour = self.index.range(..key).next_back();
        neighbour.map_or(0, |(_, slot)| slot + 1)
    }

    fn gap(&self, slot: u32) -> [Fr; 3] {
        self.bags[Bag::Gaps as usize].as_chunks().0[slot as usize]
    }

    /// Makes room for exactly this many records.
    fn resize(&mut self, records: u32) {
        for (bag, slots) in [(Bag::Records, records), (Bag::Gaps, records + 1)] {
            self.bags[bag as usize].resize(slots as usize * bag.width(&self.layout), Fr::ZERO);
        }
    }

    fn write(&mut self, bag: Bag, slot: u32, entry: &[Fr], changes: &mut Changes) {
        for (place, value) in (slot as usize * entry.len()..).zip(entry) {
            let old = std::mem::replace(&mut self.bags[bag as usize][place], *value);
            changes.old[bag as usize].entry(place).or_insert(old);
        }
    }

    fn page_length(&self, bag: Bag) -> usize {
        bag.slots(&self.layout) * bag.width(&self.layout)
    }

    /// How many pages a bag has.
    pub fn pages(&self, bag: Bag) -> usize {
        self.bags[bag as usize]
            .len()
            .div_ceil(self.page_length(bag))
    }

    /// A page, without the empty slots at the bag's end.
    pub fn page(&self, bag: Bag, page: usize) -> &[Fr] {
        let mut pages = self.bags[bag as usize].chunks(self.page_length(bag));
        pages.nth(page).unwrap_or_default()
    }

    /// The page as it was before `changes`, the latest.
    pub fn old_page(&self, changes: &Changes, bag: Bag, page: usize) -> Cow<'_, [Fr]> {
        let mut old = Cow::Borrowed(self.page(bag, page));
        for (position, value) in self.written(changes, bag, page) {
            let old = old.to_mut();
            old.resize(old.len().max(position + 1), Fr::ZERO);
            old[position] = value;
        }
        old
    }

    /// The page less what it was before `changes`, at the positions that were written.
    pub fn difference(&self, changes: &Changes, bag: Bag, page: usize) -> Vec<(usize, Fr)> {
        let new = |position: usize| self.page(bag, page).get(position).copied();
        let written = self.written(changes, bag, page);
        let difference = |(position, old)| (position, new(position).unwrap_or_default() - old);
        written.map(difference).collect()
    }

    fn written(
        &self,
        changes: &Changes,
        bag: Bag,
        page: usize,
    ) -> impl Iterator<Item = (usize, Fr)> {
        let (start, length) = (page * self.page_length(bag), self.page_length(bag));
        let written = changes.old[bag as usize].range(start..start + length);
        written.map(move |(place, old)| (place - start, *old))
    }

    /// All that the records do not say: the count of slots, the lowest gap's stamp, and by rising
    /// key each one's slot and the stamp of the gap above it.
    pub fn save(&self) -> Vec<u8> {
        let stamp = |slot: u32| self.gap(slot)[2].into_bigint().0[0].to_be_bytes();
        let mut bytes = [self.time.to_be_bytes(), stamp(0)].concat();
        for slot in self.index.values() {
            bytes.extend(slot.to_be_bytes());
            bytes.extend(stamp(slot + 1));
        }
        bytes
    }

    /// For benchmarks: `count` records, by rising key, as if they had always been there.
    pub fn unproven(
        layout: Layout,
        count: usize,
        records: impl Iterator<Item = Record>,
    ) -> Option<Self> {
        let mut saved = Self::new(layout).save();
        for slot in 0..u32::try_from(count).ok()? {
            saved.extend(slot.to_be_bytes());
            saved.extend(0_u64.to_be_bytes());
        }
        Self::restore(layout, &saved, records, count)
    }

    /// The state that was `saved`, from its present `records` by rising key. There is none if the
    /// two do not fit each other, or if a slot is not below `max_slots`.
    pub fn restore(
        layout: Layout,
        saved: &[u8],
        mut records: impl Iterator<Item = Record>,
        max_slots: usize,
    ) -> Option<Self> {
        let (time, saved) = saved.split_first_chunk()?;
        let (stamp, saved) = saved.split_first_chunk()?;
        let (keys, []) = saved.as_chunks::<SAVED_KEY_BYTES>() else {
            return None;
        };
        let keys = keys.iter().map(|&[a, b, c, d, stamp @ ..]| {
            (u32::from_be_bytes([a, b, c, d]), u64::from_be_bytes(stamp))
        });
        let slots = keys.clone().map(|(slot, _)| slot as usize + 1).max();
        let mut is_free = vec![true; Some(slots.unwrap_or(0)).filter(|n| *n <= max_slots)?];

        let mut state = Self::new(layout);
        state.time = u64::from_be_bytes(*time);
        state.resize(is_free.len() as u32);
        let ([_, end, _], mut below, mut index) = (Bag::first_gap(&layout), 0, Vec::new());
        let [blocks, gaps] = &mut state.bags;
        let (gaps, width) = (gaps.as_chunks_mut::<3>().0, Bag::Records.width(&layout));
        gaps[0][2] = u64::from_be_bytes(*stamp).into();
        for (slot, stamp) in keys {
            let (Record { key, value, seq }, at) = (records.next()?, slot as usize);
            std::mem::take(&mut is_free[at]).then_some(())?;
            let record = layout.blocks(key.into(), value.as_ref(), seq.into());
            blocks[at * width..][..width].copy_from_slice(&record);
            gaps[below][1] = key.into();
            below = at + 1;
            gaps[below] = [key.into(), end, stamp.into()];
            index.push((key, slot));
        }
        state.index = index.into_iter().collect();
        state.free = (0..)
            .zip(is_free)
            .filter_map(|(slot, free)| free.then_some(slot))
            .collect();
        records.next().is_none().then_some(state)
    }
}
