//! A scratch store on a simulated disk.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use sumac_kvstore::{
    Commit, CommitError, Disk, Entry, Key, Options, Position, Record, Result, Simulation, Snapshot,
    Store, Transaction,
};
use tempfile::TempDir;

pub(crate) struct Site {
    pub(crate) scratch: TempDir,
    pub(crate) simulation: Simulation,
}

impl Site {
    pub(crate) fn new(seed: u64) -> Self {
        let site = Self {
            scratch: tempfile::tempdir().unwrap(),
            simulation: Simulation::new(seed),
        };
        Store::create(&site.disk(), &site.folder()).unwrap();
        site
    }

    pub(crate) fn disk(&self) -> Disk {
        self.simulation.disk()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.path("service/store")
    }

    pub(crate) fn try_open(&self) -> Result<Store> {
        Store::open(&self.disk(), &self.folder(), &options())
    }

    pub(crate) fn open(&self) -> Store {
        self.try_open().unwrap()
    }
}

/// Small enough that snapshots take several passes.
pub(crate) fn options() -> Options {
    let mut options = Options::default();
    options.snapshot_keys_per_pass = 10;
    options
}

pub(crate) fn key(number: u64) -> Key {
    let mut key = [0; 32];
    key[24..].copy_from_slice(&number.to_be_bytes());
    key
}

pub(crate) fn value(number: u64) -> Option<Vec<u8>> {
    Some(number.to_le_bytes().to_vec())
}

pub(crate) fn number(value: Option<Vec<u8>>) -> u64 {
    value.map_or(0, |bytes| u64::from_le_bytes(bytes.try_into().unwrap()))
}

pub(crate) type Outcome = Result<(Position, Commit), CommitError<Infallible>>;

pub(crate) fn commit(transaction: Transaction, writes: &[(u64, Option<u64>)]) -> Outcome {
    let touched = writes.iter().map(|&(k, v)| (key(k), v.and_then(value)));
    transaction.commit(touched.collect(), |seq| Ok(seq.to_string().into_bytes()))
}

/// Commits, and waits until that is durable.
pub(crate) fn write(store: &Store, writes: &[(u64, Option<u64>)]) -> Commit {
    let (position, commit) = commit(store.begin(), writes).unwrap();
    store.durable(position).wait().unwrap();
    commit
}

pub(crate) fn read(store: &Store, at: u64) -> Option<u64> {
    let value = store.begin().get(&key(at)).unwrap();
    value.map(|bytes| number(Some(bytes)))
}

pub(crate) fn cut(store: &Store) -> u64 {
    let (position, cut) = store.cut(|_, _| b"cut".to_vec()).unwrap();
    store.durable(position).wait().unwrap();
    cut.number
}

pub(crate) fn journal(store: &Store, after: u64) -> Vec<Entry> {
    let mut reader = store.journal_after(after).unwrap();
    std::iter::from_fn(|| reader.next_entry().unwrap()).collect()
}

pub(crate) fn records(snapshot: &Snapshot) -> Vec<(Key, Record)> {
    snapshot.records_from(0).collect::<Result<_>>().unwrap()
}

pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}
