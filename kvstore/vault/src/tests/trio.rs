//! Three replicas in threads, each on a simulated disk, driven one run at a time.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::{array, fs, thread};

use parking_lot::Mutex;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::vault::layout::CHUNK_BYTES;
use sumac_doram::{ChannelLink, Cipher, Params, Shared};
use sumac_kvstore::{Simulation, if_found};
use tempfile::TempDir;

use super::model::{Reply, Request};
use super::tap::{Cut, Notes, Tap};
use crate::fault::{Fault, PLANTED};
use crate::{Answers, Error, Replica, Result, Settings};

/// The contents of a `data` folder, by name.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// A memory that merges after so many accesses, and that never fills.
pub(super) fn tiny(filling: usize) -> Settings {
    let params = Params {
        cache: filling + 8,
        growth: 2,
        least_size: (filling + 8).next_power_of_two().max(64),
        ..real().params
    };
    Settings { params, ..real() }
}

pub(super) fn real() -> Settings {
    Settings {
        params: Params::new(Cipher::LowMc, CHUNK_BYTES),
        max_records: 1 << 13,
    }
}

pub(super) struct Trio {
    folder: TempDir,
    rng: ChaCha8Rng,
    pub(super) disks: [Simulation; 3],
    pub(super) settings: [Settings; 3],
    pub(super) planted: Option<Fault>,
    /// Whether every run starts from the same seeds.
    pub(super) reuses_seeds: bool,
    /// For the next run alone.
    pub(super) cuts: [Option<Cut>; 3],
}

/// What one party did in a run.
#[derive(Default)]
pub(super) struct Side {
    /// The batches that the vault had run before, once it is restored.
    pub(super) start: Option<u64>,
    /// The memory's size at that time.
    pub(super) size: u64,
    pub(super) answers: Vec<Answers>,
    pub(super) error: Option<Error>,
    pub(super) notes: Notes,
}

pub(super) struct Run(pub(super) [Side; 3]);

impl Trio {
    pub(super) fn new(seed: u64, settings: Settings) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        Self {
            folder: tempfile::tempdir().unwrap(),
            disks: array::from_fn(|_| Simulation::new(rng.r#gen())),
            rng,
            settings: [settings; 3],
            planted: None,
            reuses_seeds: false,
            cuts: [None; 3],
        }
    }

    /// Restores the vault, and runs batches until they end or something fails.
    pub(super) fn run(&mut self, batches: &[Vec<Request>]) -> Run {
        let split = |batch: &Vec<Request>| Shared::split(&batch.concat(), &mut self.rng);
        let batches = Vec::from_iter(batches.iter().map(split));
        let seeds: [[u8; 32]; 3] = match self.reuses_seeds {
            true => [[0; 32], [1; 32], [2; 32]],
            false => self.rng.r#gen(),
        };
        let (cuts, this) = (std::mem::take(&mut self.cuts), &*self);
        let party = |number: usize, link| {
            let notes = Arc::<Mutex<Notes>>::default();
            let tap = Tap {
                link,
                number,
                cut: cuts[number],
                notes: notes.clone(),
            };
            let parts = batches.iter().map(|shares| shares[number].0[0].clone());
            let mut side = Side::default();
            side.error = this.serve(tap, seeds[number], parts, &mut side).err();
            side.notes = std::mem::take(&mut notes.lock());
            side
        };
        Run(on_three_threads(self.planted, party))
    }

    /// Runs each request as a batch of its own. Nothing may fail.
    pub(super) fn replies(&mut self, requests: &[Request]) -> Vec<Reply> {
        let run = self.run(&Vec::from_iter(requests.iter().map(|it| vec![it.clone()])));
        assert_eq!(run.errors(), [""; 0]);
        run.replies().concat()
    }

    fn serve(
        &self,
        tap: Tap,
        seed: [u8; 32],
        batches: impl Iterator<Item = Vec<u8>>,
        side: &mut Side,
    ) -> Result<()> {
        let (number, link) = (tap.number, Box::new(tap));
        let (disk, data) = (self.disks[number].disk(), self.data(number));
        let mut replica =
            Replica::restore(number, link, seed, (&disk, &data), self.settings[number])?;
        (side.start, side.size) = (Some(replica.batches()), replica.size());
        for parts in batches {
            side.answers.push(replica.run(parts)?);
            replica.save_if_merged()?;
        }
        Ok(())
    }

    pub(super) fn data(&self, party: usize) -> PathBuf {
        self.folder.path().join(party.to_string())
    }

    pub(super) fn files(&self, party: usize) -> Files {
        let read = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().unwrap();
            (name, fs::read(entry.path()).unwrap())
        };
        let entries = fs::read_dir(self.data(party)).unwrap();
        entries.map(Result::unwrap).map(read).collect()
    }

    pub(super) fn lose_disk(&mut self, party: usize) {
        self.disks[party] = Simulation::new(self.rng.r#gen());
        if_found(fs::remove_dir_all(self.data(party))).unwrap();
    }

    pub(super) fn replace_disk(&mut self, party: usize, files: &Files) {
        self.lose_disk(party);
        fs::create_dir(self.data(party)).unwrap();
        for (name, bytes) in files {
            fs::write(self.data(party).join(name), bytes).unwrap();
        }
    }
}

impl Run {
    /// The replies of each batch that all three have answered, which is what a client takes as done.
    pub(super) fn replies(&self) -> Vec<Vec<Reply>> {
        let [first, second, third] = self.0.each_ref().map(|side| &side.answers);
        let join = |((first, second), third): ((&Answers, &Answers), &Answers)| {
            assert_eq!([second.batch, third.batch], [first.batch; 2]);
            let reply = |number: usize| {
                let [a, b, c] = [first, second, third].map(|it| &it.parts[number]);
                Reply::decode(&Vec::from_iter((0..a.len()).map(|i| a[i] ^ b[i] ^ c[i])))
            };
            (0..first.parts.len()).map(reply).collect()
        };
        first.iter().zip(second).zip(third).map(join).collect()
    }

    /// Every tag that a holder may have seen.
    pub(super) fn tags(&self) -> impl Iterator<Item = u128> {
        let [first, second, third] = self.0.each_ref().map(|side| &side.notes.tag_terms);
        (first.iter().zip(second).zip(third)).map(|((a, b), c)| a ^ b ^ c)
    }

    pub(super) fn errors(&self) -> Vec<String> {
        let errors = self.0.iter().flat_map(|side| &side.error);
        errors.map(Error::to_string).collect()
    }
}

/// Runs the three parties of a ring, each with the fault planted.
pub(super) fn on_three_threads<T: Send>(
    planted: Option<Fault>,
    party: impl Fn(usize, ChannelLink) -> T + Sync,
) -> [T; 3] {
    thread::scope(|scope| {
        let (party, mut numbers) = (&party, 0..);
        let threads = ChannelLink::ring().map(|link| {
            let number = numbers.next().unwrap();
            scope.spawn(move || {
                PLANTED.set(planted);
                party(number, link)
            })
        });
        threads.map(|thread| thread.join().unwrap())
    })
}
