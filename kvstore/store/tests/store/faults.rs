//! Seeded faults at every kind of disk operation, against a plain model.
//!
//! `SUMAC_STORE_SEEDS` sets how many seeds run, and `SUMAC_STORE_SEED` the first.

use std::convert::Infallible;
use std::io::Read;

use rand::seq::{IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_kvstore::{
    CommitError, Direction, Entry, Error, Fault, FaultKind, Mirror, Operation, Position, Result,
    Store,
};

use crate::model::Model;
use crate::support::*;

const KEYS: u64 = 24;
const LIVES: usize = 10;
const STEPS_PER_LIFE: usize = 300;

/// Where a fault may strike, and how many such operations may pass before it does.
const TARGETS: &[(Option<Operation>, &str, u64)] = &[
    (None, "", 200),
    (None, "", 20),
    (Some(Operation::Read), "", 200),
    (Some(Operation::Write), "journal", 20),
    (Some(Operation::Sync), "journal", 20),
    (Some(Operation::Create), "journal", 2),
    (None, "head", 30),
    (Some(Operation::IndexWrite), "", 100),
    (None, "snapshot", 12),
    (None, "checkpoint", 12),
    (Some(Operation::Remove), "", 8),
    (Some(Operation::SyncDir), "", 12),
];

struct Run {
    site: Site,
    rng: ChaCha8Rng,
    model: Model,
    is_mirrored: bool,
    /// Whether epochs are short, and a checkpoint waits until the journal outgrows the last.
    is_thrifty: bool,
    acknowledged: Position,
    checkpoint: u64,
    /// The cut of the last checkpoint that was begun, which may take effect although it fails.
    checkpoint_tried: u64,
}

fn checkpoint_data(cut: u64) -> Vec<u8> {
    vec![cut as u8; (cut as usize * 30_011) % 150_000]
}

impl Run {
    fn open(&self) -> Result<Store> {
        let mut disk = self.site.disk();
        if self.is_mirrored {
            let (root, mirror) = (self.site.path("service"), self.site.path("mirror"));
            disk = Mirror::open(&disk, &root, "store", &mirror)?.attach::<Error>(|| Ok(()))?;
        }
        Store::open(&disk, &self.site.folder(), &options())
    }

    fn inject(&mut self, kind: FaultKind, patience: u64) {
        let &(operation, file, most) = TARGETS.choose(&mut self.rng).unwrap();
        self.site.simulation.inject(Fault {
            kind,
            operation,
            file,
            after: self.rng.gen_range(0..=most / patience),
        });
    }

    fn restart(&mut self) {
        if self.rng.gen_bool(0.7) {
            self.site.simulation.cut_power().unwrap();
        } else {
            self.site.simulation.restart();
        }
        if self.is_mirrored && self.acknowledged > Position(0) {
            let mirror = Store::verify(&self.site.disk(), &self.site.path("mirror/store"));
            assert!(mirror.unwrap().position >= self.acknowledged);
        }
    }

    fn live(&mut self) {
        while self.rng.gen_bool(0.4) {
            self.inject(FaultKind::Crash, 6);
            if let Err(error) = self.open() {
                assert!(error.is_transient(), "{error}");
            }
            self.restart();
        }
        let store = self.open().unwrap();
        self.check(&store);
        let kinds = [FaultKind::Crash, FaultKind::Error, FaultKind::Full];
        let kind = *kinds.choose(&mut self.rng).unwrap();
        self.inject(kind, 1);
        for _ in 0..STEPS_PER_LIFE {
            let Err(error) = self.step(&store) else {
                continue;
            };
            assert!(error.is_transient(), "{error}");
            if kind == FaultKind::Crash || self.rng.gen_bool(0.3) {
                break;
            }
            self.site.simulation.make_room();
            eventually("recovery", || store.health().is_ok());
        }
        if self.rng.gen_bool(0.7) {
            self.site.simulation.crash();
        }
        let _ = store.close();
        self.acknowledged = store.progress().position;
        drop(store);
        self.restart();
    }

    fn step(&mut self, store: &Store) -> Result<()> {
        match self.rng.gen_range(0..40) {
            n if n < 2 || self.is_thrifty && n > 34 => {
                let (_, cut) = store.cut(|number, _| vec![number as u8; 3])?;
                self.model.apply(Entry::Cut(cut));
            }
            2 if self.model.cuts() > self.checkpoint => {
                let cut = self.checkpoint_tried.max(self.checkpoint + 1);
                let cut = self.rng.gen_range(cut..=self.model.cuts());
                if self.is_thrifty && !store.outgrows_snapshot(cut)? {
                    return Ok(());
                }
                self.checkpoint_tried = cut;
                let found = store.snapshot(cut)?.records_from(0);
                let expected = &self.model.snapshots[cut as usize - 1];
                assert_eq!(&found.collect::<Result<Vec<_>>>()?, expected);
                store.save_checkpoint(cut, |out| out.write_all(&checkpoint_data(cut)))?;
                self.checkpoint = cut;
            }
            3..14 => store.durable(store.pending_progress().position).wait()?,
            14..20 => self.seek(store)?,
            _ => self.transact(store)?,
        }
        Ok(())
    }

    fn seek(&mut self, store: &Store) -> Result<()> {
        let [low, high] = [(); 2].map(|()| key(self.rng.gen_range(0..KEYS)));
        let present: Vec<_> = (0..KEYS)
            .map(key)
            .filter(|key| (low..=high).contains(key))
            .filter_map(|key| Some((key, self.model.value(&key)?)))
            .collect();
        let found = store.begin().seek(low..=high, Direction::Ascending)?;
        assert_eq!(found.as_ref(), present.first());
        let found = store.begin().seek(low..=high, Direction::Descending)?;
        assert_eq!(found.as_ref(), present.last());
        Ok(())
    }

    fn transact(&mut self, store: &Store) -> Result<()> {
        let mut transaction = store.begin();
        let (count, mut touched) = (self.rng.gen_range(0..4), Vec::new());
        for key in (0..KEYS).map(key).choose_multiple(&mut self.rng, count) {
            let old = transaction.get(&key)?;
            assert_eq!(old, self.model.value(&key));
            let fresh = vec![self.rng.r#gen(); self.rng.gen_range(0..256)];
            let new = [old, None, Some(fresh)].choose(&mut self.rng).cloned();
            touched.push((key, new.unwrap()));
        }
        let payload = vec![self.rng.r#gen(); self.rng.gen_range(0..900)];
        let expected = self.model.expect(&touched, &payload);
        match transaction.commit(touched, |_| Ok::<_, Infallible>(payload)) {
            Ok((_, commit)) => assert_eq!(commit, expected),
            Err(CommitError::Store(error)) => return Err::<_, Error>(error),
            Err(error) => panic!("{error}"),
        }
        self.model.apply(Entry::Commit(expected));
        Ok(())
    }

    fn check(&mut self, store: &Store) {
        let position = store.progress().position;
        assert!(
            position >= self.acknowledged,
            "an acknowledged entry is lost"
        );
        self.acknowledged = position;
        self.model.keep(position.0);

        let checkpoint = store.checkpoint().unwrap();
        assert!(checkpoint.cut().number >= self.checkpoint);
        self.checkpoint = checkpoint.cut().number;
        self.checkpoint_tried = self.checkpoint;
        let mut data = Vec::new();
        checkpoint.data().read_to_end(&mut data).unwrap();
        assert!(data == checkpoint_data(self.checkpoint));

        assert_eq!(journal(store, 0), self.model.entries_after(self.checkpoint));
        for key in (0..KEYS).map(key) {
            assert_eq!(store.begin().get(&key).unwrap(), self.model.value(&key));
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn no_fault_loses_an_acknowledged_entry_or_departs_from_a_plain_map() {
    let first = setting("SUMAC_STORE_SEED", 0);
    for seed in first..first + setting("SUMAC_STORE_SEEDS", 6) {
        println!("SUMAC_STORE_SEED={seed}");
        let mut run = Run {
            site: Site::new(seed),
            rng: ChaCha8Rng::seed_from_u64(seed),
            model: Model::default(),
            is_mirrored: seed % 2 == 1,
            is_thrifty: seed % 4 >= 2,
            acknowledged: Position(0),
            checkpoint: 0,
            checkpoint_tried: 0,
        };
        (0..LIVES).for_each(|_| run.live());
        run.check(&run.open().unwrap());
        assert!(run.model.seq > 0);
    }
}

#[test]
fn a_full_disk_refuses_commits_hides_the_pending_one_and_recovers() {
    let site = Site::new(0);
    let store = site.open();
    write(&store, &[]);
    site.simulation.inject(Fault {
        kind: FaultKind::Full,
        operation: Some(Operation::Write),
        file: "journal",
        after: 0,
    });
    let (pending, _) = commit(store.begin(), &[(1, Some(2))]).unwrap();
    assert!(store.durable(pending).wait().unwrap_err().is_disk_full());
    let refusal = commit(store.begin(), &[(1, Some(3))]);
    assert!(matches!(refusal, Err(CommitError::Store(error)) if error.is_disk_full()));
    assert_eq!((store.progress().seq, journal(&store, 0).len()), (1, 1));

    site.simulation.make_room();
    eventually("recovery", || store.health().is_ok());
    store.durable(pending).wait().unwrap();
    assert_eq!(read(&store, 1), Some(2));
    assert_eq!(write(&store, &[(1, Some(4))]).seq, 3);
}

#[test]
fn sled_is_rebuilt_in_place_after_it_fails() {
    let site = Site::new(0);
    let store = site.open();
    write(&store, &[(1, Some(1))]);
    site.simulation.inject(Fault {
        kind: FaultKind::Full,
        operation: Some(Operation::IndexWrite),
        file: "",
        after: 0,
    });
    let _ = commit(store.begin(), &[(1, Some(1))]);
    eventually("a refusal", || store.health().is_err());
    site.simulation.make_room();
    eventually("a rebuild", || store.health().is_ok());
    assert_eq!(read(&store, 1), Some(1));
}
