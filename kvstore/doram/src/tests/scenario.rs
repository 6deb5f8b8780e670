//! A run of a whole memory, with a plain map as its model.

use std::collections::{HashMap, HashSet};

use rand::Rng;

use super::harness::{Trio, random_bytes, reveal, rng};
use super::verdict::{Verdict, ensure};
use super::wire::{Query, Wire};
use crate::record::{FLAG_BIT, PRESENT};
use crate::{Cipher, Doram, Params, Party, Result, Shared, record};

pub(super) const VALUE_BYTES: usize = 4;
const DUMMY: u128 = 1 << FLAG_BIT;

pub(super) type Value = [u8; VALUE_BYTES];

/// The cache fills every six accesses, and each level is twice the one above it.
pub(super) const TINY: Params = Params {
    cipher: Cipher::LowMc,
    value_bytes: VALUE_BYTES,
    cache: 8,
    stash: 2,
    growth: 2,
    least_size: 16,
};

#[derive(Clone, Copy)]
pub(super) enum Request {
    Read(u128),
    Write(u128, Value),
    Delete(u128),
    Cleanse,
}

impl Request {
    pub(super) fn address(self) -> Option<u128> {
        match self {
            Self::Read(address) | Self::Write(address, _) | Self::Delete(address) => Some(address),
            Self::Cleanse => None,
        }
    }

    /// The shares of an access's three inputs, with garbage in every bit that must not matter.
    fn deal(self, rng: &mut impl Rng) -> Option<[[Shared; 3]; 3]> {
        let address = self.address()? | rng.r#gen::<u128>() & DUMMY;
        let mut value = random_bytes(1 + VALUE_BYTES, rng);
        match self {
            Self::Write(_, bytes) => value = [&[value[0] | 1], &bytes[..]].concat(),
            Self::Delete(_) => value[0] &= !1,
            _ => {}
        }
        let write = rng.r#gen::<u8>() << 1 | u8::from(!matches!(self, Self::Read(_)));
        Some([&address.to_le_bytes()[..], &value, &[write]].map(|it| Shared::split(it, rng)))
    }
}

/// The address with this number. Neighbours differ in a single bit, anywhere in the address.
pub(super) fn address(number: usize) -> u128 {
    let others = (number as u128 / 2).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    (others ^ (number as u128 % 2) << (number / 2 % FLAG_BIT)) & !DUMMY
}

/// Accesses to the first `pool` addresses, of which the given fractions write and delete.
pub(super) fn mixed(count: usize, pool: usize, writes: f64, deletes: f64) -> Vec<Request> {
    let mut rng = rng((count * pool) as u64);
    let request = |_| match (address(rng.gen_range(0..pool)), rng.r#gen::<f64>()) {
        (address, kind) if kind < writes => Request::Write(address, rng.r#gen()),
        (address, kind) if kind < writes + deletes => Request::Delete(address),
        (address, _) => Request::Read(address),
    };
    (0..count).map(request).collect()
}

/// Reads of the addresses with these numbers.
pub(super) fn reads(numbers: impl IntoIterator<Item = usize>) -> Vec<Request> {
    (numbers.into_iter().map(address).map(Request::Read)).collect()
}

/// The records that a run starts from or ends with, and what they should hold.
#[derive(Clone)]
pub(super) struct State {
    pub(super) records: [Shared; 3],
    pub(super) model: HashMap<u128, Value>,
}

impl State {
    /// The first `count` addresses, loaded in bulk.
    pub(super) fn loaded(count: usize) -> Self {
        let mut rng = rng(1);
        let entries: Vec<(u128, Value)> = (0..count).map(|it| (address(it), rng.r#gen())).collect();
        let records = entries.iter().flat_map(|(at, value)| record(*at, value));
        Self {
            records: Shared::split(&records.collect::<Vec<u8>>(), &mut rng),
            model: entries.into_iter().collect(),
        }
    }
}

/// A table as it was built.
pub(super) struct Build {
    pub(super) level: usize,
    /// The memory's size from then on.
    pub(super) size: usize,
    /// The addresses that it was built from, with those of its stash.
    pub(super) members: HashSet<u128>,
}

/// A query with its background, which no party knows.
pub(super) struct Asked {
    pub(super) query: Query,
    pub(super) address: u128,
    /// The table's index among the builds.
    pub(super) table: usize,
    /// Whether no build has followed that one yet.
    pub(super) is_newest: bool,
}

pub(super) struct Outcome {
    pub(super) wire: Wire,
    pub(super) builds: Vec<Build>,
    pub(super) state: State,
    /// Whether all replies were the model's, and no party failed.
    pub(super) agreement: Verdict,
    /// The address of each access, and the tables that it met.
    accesses: Vec<(u128, Vec<usize>)>,
}

impl Outcome {
    /// Each query on the wire, with the access and the table that it belongs to.
    pub(super) fn asked(&self) -> Vec<Asked> {
        let backgrounds = self.accesses.iter().flat_map(|(address, tables)| {
            (tables.iter()).map(|table| (*address, *table, *table == tables[0]))
        });
        let queries = self.wire.queries();
        assert_eq!(queries.len(), backgrounds.clone().count());
        (queries.into_iter().zip(backgrounds))
            .map(|(query, (address, table, is_newest))| Asked {
                query,
                address,
                table,
                is_newest,
            })
            .collect()
    }
}

/// What one party has computed.
#[derive(Default)]
struct Log {
    replies: Vec<Shared>,
    tables_met: Vec<Vec<usize>>,
    /// The level, the size and the records of each.
    builds: Vec<(usize, usize, Shared)>,
    records: Shared,
    error: Option<String>,
}

impl Log {
    fn serve(
        &mut self,
        party: Party,
        params: Params,
        records: &[Shared; 3],
        inputs: &[Option<[[Shared; 3]; 3]>],
    ) -> Result<()> {
        let me = party.number();
        let mut memory = Doram::new(party, params, records[me].clone())?;
        self.note_build(&memory);
        for input in inputs {
            if let Some([address, value, write]) = input {
                let tables = memory.tables().map(|(build, _)| build as usize - 1);
                self.tables_met.push(tables.collect());
                (self.replies).push(memory.access(&address[me], &value[me], &write[me])?);
            } else {
                memory.cleanse()?;
            }
            self.note_build(&memory);
        }
        self.records = memory.cache().clone();
        for (_, table) in memory.tables() {
            table.extract_into(&mut self.records, params.record_bytes());
        }
        Ok(())
    }

    fn note_build(&mut self, memory: &Doram) {
        if memory.builds() > self.builds.len() as u64 {
            let records = memory.tables().next().unwrap().1.records.clone();
            (self.builds).push((memory.newest_level().unwrap(), memory.size(), records));
        }
    }
}

pub(super) fn play(trio: Trio, params: Params, start: &State, requests: &[Request]) -> Outcome {
    let mut dealer = rng(2);
    let inputs: Vec<_> = requests.iter().map(|it| it.deal(&mut dealer)).collect();
    let (logs, wire) = trio.run(|party| {
        let mut log = Log::default();
        let result = log.serve(party, params, &start.records, &inputs);
        log.error = result.err().map(|error| error.to_string());
        log
    });

    let mut model = start.model.clone();
    let agreement = match logs.iter().find_map(|log| log.error.clone()) {
        Some(error) => Err(error),
        None => compare(&logs, requests, &mut model),
    };
    let built = logs.iter().map(|log| log.builds.len()).min().unwrap();
    let build = |index: usize| {
        let records = reveal(logs.each_ref().map(|log| &log.builds[index].2));
        let addresses = (records.chunks(PRESENT + 1 + VALUE_BYTES))
            .map(|record| u128::from_le_bytes(*record.first_chunk().unwrap()));
        Build {
            level: logs[0].builds[index].0,
            size: logs[0].builds[index].1,
            members: addresses.filter(|address| address & DUMMY == 0).collect(),
        }
    };
    let addresses = requests.iter().filter_map(|request| request.address());
    Outcome {
        wire,
        builds: (0..built).map(build).collect(),
        agreement,
        accesses: addresses.zip(logs[0].tables_met.clone()).collect(),
        state: State {
            records: logs.map(|log| log.records),
            model,
        },
    }
}

fn compare(logs: &[Log; 3], requests: &[Request], model: &mut HashMap<u128, Value>) -> Verdict {
    let accesses = requests.iter().filter(|it| it.address().is_some());
    for (index, request) in accesses.enumerate() {
        let expected = match *request {
            Request::Write(address, value) => model.insert(address, value),
            Request::Delete(address) => model.remove(&address),
            _ => request.address().and_then(|it| model.get(&it).copied()),
        };
        let reply = reveal(logs.each_ref().map(|log| &log.replies[index]));
        let is_right = match expected {
            Some(value) => reply[0] == 1 && reply[1..] == value,
            None => reply[0] == 0,
        };
        ensure(is_right, format!("access {index} has a wrong reply"))?;
    }
    Ok(())
}
