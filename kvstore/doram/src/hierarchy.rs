//! The memory: a cache above tables of growing size (clauses O12 to O14).

use std::collections::BTreeMap;
use std::mem;

use crate::cache::Search;
use crate::cipher::{BLOCK_BYTES, Cipher};
use crate::circuit::evaluate;
use crate::cleansing::cleanse;
use crate::cpu::Cpu;
use crate::error::{Error, Result};
use crate::fault::{Fault, planted};
use crate::link::Step;
use crate::party::Party;
use crate::record::{
    ADDRESS_BYTES, ALIBI_BYTES, ALIBIS, FLAG, FLAG_BIT, FLAG_BYTE, Marked, PRESENT,
};
use crate::shared::Shared;
use crate::table::{Shape, Table};

/// The level that a cleansing builds.
const BOTTOM: usize = 8 * ALIBI_BYTES - 1;
/// So that every position of a cleansing's shuffle fits 32 bits.
const MAX_RECORDS: usize = 1 << 30;

/// The sizes of a memory. All three parties must have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Params {
    /// What makes tags.
    pub cipher: Cipher,
    /// The bytes of a value.
    pub value_bytes: usize,
    /// The records of a full cache.
    pub cache: usize,
    /// The records of a stash: at least one, and fewer than the cache's.
    pub stash: usize,
    /// How much larger each level is than the one above it.
    pub growth: usize,
    /// The least size of the bottom level: a power of two, no less than the cache's.
    pub least_size: usize,
}

impl Params {
    /// The sizes for real use. Only tests have reason to change them.
    pub fn new(cipher: Cipher, value_bytes: usize) -> Self {
        Self {
            cipher,
            value_bytes,
            cache: 256,
            stash: 8,
            growth: 16,
            least_size: 4096,
        }
    }

    /// The bytes of a whole record.
    pub fn record_bytes(&self) -> usize {
        PRESENT + 1 + self.value_bytes
    }

    /// The accesses that fill the cache.
    fn filling(&self) -> usize {
        self.cache - self.stash
    }

    fn are_usable(&self) -> bool {
        (1..self.cache).contains(&self.stash)
            && self.growth >= 2
            && self.least_size.is_power_of_two()
            && (self.cache..=MAX_RECORDS).contains(&self.least_size)
    }
}

/// One party's share of the memory. After an error it is of no more use.
pub struct Doram {
    party: Party,
    params: Params,
    shape: Shape,
    cache: Shared,
    /// By level, each with the number of its build.
    tables: BTreeMap<usize, (u64, Table)>,
    builds: u64,
    /// The records that the bottom level was built from.
    size: usize,
    /// The accesses since then.
    accesses: usize,
}

impl Doram {
    /// Builds a memory of `records`: none, some that [`record`](crate::record) made, or the cache and
    /// the unused records of an earlier run. It fails if two that are present have one address.
    pub fn new(party: Party, params: Params, records: Shared) -> Result<Self> {
        let width = params.record_bytes();
        if !params.are_usable() {
            return Err(Error::Invalid("the memory's parameters cannot be used"));
        } else if !records.len().is_multiple_of(width) {
            return Err(Error::Invalid("the records are not whole"));
        }
        let shape = Shape {
            cipher: params.cipher,
            cpu: Cpu::best(),
            width,
            stash: params.stash,
        };
        let mut memory = Self {
            party,
            params,
            shape,
            cache: records,
            tables: BTreeMap::new(),
            builds: 0,
            size: 0,
            accesses: 0,
        };
        memory.cleanse()?;
        Ok(memory)
    }

    /// Returns the value at `address`, and replaces it with `value` if the lowest bit of the byte
    /// `write` is set. Any bits are valid.
    ///
    /// The top bit of the address is ignored. A value starts with a byte whose lowest bit says that it is
    /// present. The other bytes of an absent one mean nothing, and are zero until something is written.
    ///
    /// The link may still hold messages back afterwards: see [`Party::flush`].
    pub fn access(&mut self, address: &Shared, value: &Shared, write: &Shared) -> Result<Shared> {
        let width = self.shape.width;
        if [address.len(), value.len(), write.len()] != [ADDRESS_BYTES, width - PRESENT, 1] {
            return Err(Error::Invalid("an access's inputs have the wrong lengths"));
        }
        let mut record = address.clone();
        (record.0.iter_mut()).for_each(|share| share[FLAG_BYTE] &= !FLAG);
        if planted(Fault::BatchedAddresses) {
            self.fetch(&record)?;
        }
        let old = self.fetch(&record)?.slice(ALIBI_BYTES..width - ALIBIS);

        let term = write.bit(0).select_term(value, &old);
        let mut new = self.party.replicate(Step::Write, term)?;
        new.0.iter_mut().for_each(|share| share[0] &= 1);
        // Also after a read that missed: the tables must never be asked for this address again.
        record.extend(&Shared::zeros(ALIBI_BYTES));
        record.extend(&new);
        if planted(Fault::MissesNotCached) {
            record.xor_bit(FLAG_BIT, self.party.not(new).bit(0));
        }
        self.cache.extend(&record);
        self.accesses += 1;
        if self.accesses.is_multiple_of(self.params.filling()) {
            self.merge()?;
        }
        Ok(old)
    }

    /// Takes the record at `address` out of the cache or its table, and returns its payload.
    fn fetch(&mut self, address: &Shared) -> Result<Shared> {
        let Shape {
            cipher, cpu, width, ..
        } = self.shape;
        let keys = self.tables.values().map(|(_, table)| &table.key);
        let mut encipher = cipher.under_each(&self.party, cpu, keys, address);
        let mut search = Search::new(self.party.role, &mut self.cache, width, address);
        let [tags, mut payload] = evaluate(
            &mut self.party,
            [
                (Step::Encipher, &mut *encipher),
                (Step::Search, &mut search),
            ],
        )?;
        drop(encipher);

        let mut found = search.found;
        for (index, (level, (_, table))) in self.tables.iter_mut().enumerate() {
            if planted(Fault::StopsWhenFound)
                && self.party.open(Step::Search, &found.byte())? != [0]
            {
                break;
            }
            let tag = tags.slice(index * BLOCK_BYTES..(index + 1) * BLOCK_BYTES);
            // A record that this table's build stashed still asks it for its real tag.
            let decoy = found ^ payload.bit(*level);
            let (is_here, taken) = table.query(&mut self.party, &tag, decoy)?;
            found = found ^ is_here;
            payload.xor_at(0, &taken);
        }
        Ok(payload)
    }

    /// Empties a full cache.
    fn merge(&mut self) -> Result<()> {
        if self.accesses_before_cleansing() == 0 {
            return self.cleanse();
        }
        let (mut fillings, mut level) = (self.accesses / self.params.filling(), 0);
        while fillings.is_multiple_of(self.params.growth) {
            (fillings, level) = (fillings / self.params.growth, level + 1);
        }
        let records = self.extract(level);
        let spares = self.params.filling() * self.params.growth.pow(level as u32);
        self.build(level, records, spares)
    }

    /// Rebuilds all as one table, without the records that are absent. It happens by itself, and may be
    /// asked for at any earlier time.
    pub fn cleanse(&mut self) -> Result<()> {
        let (records, width) = (self.extract(BOTTOM), self.shape.width);
        if records.len() / width > MAX_RECORDS {
            return Err(Error::Invalid("the memory has more than 2^30 records"));
        }
        let records = cleanse(&mut self.party, records, width, self.params.least_size)?;
        (self.size, self.accesses) = (records.len() / width, 0);
        self.build(BOTTOM, records, self.size)
    }

    /// Empties the cache and the levels down to `deepest`.
    fn extract(&mut self, deepest: usize) -> Shared {
        let mut records = mem::take(&mut self.cache);
        let deeper = self.tables.split_off(&(deepest + 1));
        for (_, table) in mem::replace(&mut self.tables, deeper).into_values() {
            table.contents.extract_into(&mut records, self.shape.width);
        }
        records
    }

    fn build(&mut self, level: usize, mut records: Shared, spares: usize) -> Result<()> {
        let width = self.shape.width;
        // The deeper tables stay, and so do their alibis.
        let [low, high] = match planted(Fault::DeeperAlibisCleared) {
            true => [0, 0],
            false => (u16::MAX << level << 1).to_le_bytes(),
        };
        for record in records.0.iter_mut().flat_map(|it| it.chunks_mut(width)) {
            record[ALIBIS] &= low;
            record[ALIBIS + 1] &= high;
        }
        let (table, mut stash) = Table::build(&mut self.party, self.shape, records, spares)?;
        let share = self.party.role.public_share(&mut stash).unwrap_or_default();
        for record in (share.chunks_mut(width)).filter(|_| !planted(Fault::NoAlibis)) {
            record[ALIBIS + level / 8] ^= 1 << (level % 8);
        }
        self.cache = stash;
        self.builds += 1;
        self.tables.insert(level, (self.builds, table));
        self.party.flush()
    }

    /// The party, for what its caller computes between accesses.
    pub fn party(&mut self) -> &mut Party {
        &mut self.party
    }

    /// The power of two that covered the present records at the last cleansing. Every party knows it.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The last of so many more accesses ends with a cleansing. They are never more than the size.
    pub fn accesses_before_cleansing(&self) -> usize {
        let (filling, growth) = (self.params.filling(), self.params.growth);
        // Either the bottom's spares run out, or a merge would reach its level.
        let fillings = (self.size / filling).min(growth.saturating_pow(BOTTOM as u32));
        fillings * filling - self.accesses
    }

    /// How many tables this run has built.
    pub fn builds(&self) -> u64 {
        self.builds
    }

    /// The records in the cache. With the unused ones of the tables, they are the memory's whole state.
    pub fn cache(&self) -> &Shared {
        &self.cache
    }

    /// The tables from the smallest on, each with the number of its build. Only a table's marks change.
    pub fn tables(&self) -> impl Iterator<Item = (u64, &Marked)> {
        (self.tables.values()).map(|(build, table)| (*build, &table.contents))
    }

    /// The level of the newest table.
    #[cfg(test)]
    pub(crate) fn newest_level(&self) -> Option<usize> {
        self.tables.keys().next().copied()
    }
}
