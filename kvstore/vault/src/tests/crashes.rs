//! Seeded crashes, power cuts, broken links and lost disks, against a plain map (clauses O16 to O18).

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_doram::Step;
use sumac_kvstore::{Fault as DiskFault, FaultKind, Operation};

use super::model::{Map, Reply, Request, any_request, get, put};
use super::tap::Cut;
use super::trio::{Run, Trio, real, tiny};
use crate::fault::Fault;
use crate::{Error, Settings};

const LABELS: u8 = 3;

/// How a vault has failed its users.
#[derive(Debug, PartialEq, Eq)]
enum Failure {
    LostWrite,
    /// It has refused to start, although only one disk was lost.
    Refused,
    WrongReply,
    RepeatedTag,
    Other(String),
}

/// What happens to a vault. Only a fault that has struck counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Fault,
    AtDiskOperation,
    AtMessage,
    OfOne,
    OfAll,
    Kill,
    PowerCut,
    LostDisk,
    /// Before any party was restored.
    InRestart,
    /// Before anything was acknowledged since the last fault.
    TwiceInARow,
    Acknowledged,
    /// A batch that was not acknowledged has run all the same.
    RanUnacknowledged,
    Tag,
}

type Counts = BTreeMap<Event, usize>;

/// One vault's life.
struct Life<'a> {
    trio: Trio,
    rng: ChaCha8Rng,
    /// The batches of the last run that was restored, which start after `start` earlier ones.
    batches: Vec<Vec<Request>>,
    start: u64,
    acknowledged: usize,
    /// The records after the earlier ones.
    map: Map,
    tags: HashSet<u128>,
    /// The party that has lost its disk, until it is refilled.
    emptied: Option<usize>,
    is_shaken: bool,
    counts: &'a mut Counts,
}

impl<'a> Life<'a> {
    fn new(seed: u64, settings: Settings, counts: &'a mut Counts) -> Self {
        Self {
            trio: Trio::new(seed, settings),
            rng: ChaCha8Rng::seed_from_u64(!seed),
            batches: Vec::new(),
            start: 0,
            acknowledged: 0,
            map: Map::default(),
            tags: HashSet::new(),
            emptied: None,
            is_shaken: false,
            counts,
        }
    }

    /// Goes through so many runs with faults, and then reads every label.
    fn live(mut self, runs: usize) -> Result<(), Failure> {
        (0..runs).try_for_each(|_| self.run_into_fault())?;
        let batches = vec![Vec::from_iter((0..LABELS).map(get))];
        let run = self.trio.run(&batches);
        self.check(&run, batches)?;
        (run.errors().pop()).map_or(Ok(()), |error| Err(Failure::Other(error)))
    }

    fn run_into_fault(&mut self) -> Result<(), Failure> {
        let rng = &mut self.rng;
        let (of_all, at_disk) = (rng.gen_bool(0.4), rng.gen_bool(0.6));
        let victims = match (of_all, rng.gen_range(0..3)) {
            (true, _) => 0..3,
            (false, party) => party..party + 1,
        };
        let batches = [(); 3].map(|()| {
            let requests = 0..[1, 1, 2][rng.gen_range(0..3)];
            Vec::from_iter(requests.map(|_| any_request(rng, LABELS)))
        });
        let struck_before = self.struck_at_disks();
        match at_disk {
            true => self.aim_at_disks(victims.clone()),
            false => self.aim_at_links(victims.clone()),
        }
        let run = self.trio.run(&batches);
        let has_struck =
            self.struck_at_disks() > struck_before || run.0.iter().any(|it| it.notes.was_cut);
        self.check(&run, batches.to_vec())?;
        if let Some(error) = run.errors().pop().filter(|_| !has_struck) {
            return Err(Failure::Other(error));
        }

        let cuts_power = self.rng.gen_bool(0.5);
        for (party, disk) in self.trio.disks.iter().enumerate() {
            match cuts_power && victims.contains(&party) {
                true => disk.cut_power().unwrap(),
                false => disk.restart(),
            }
        }
        if !has_struck {
            return Ok(());
        }
        let loses_disk = self.rng.gen_bool(0.35);
        if loses_disk {
            let party = *self.emptied.get_or_insert(self.rng.gen_range(0..3));
            self.trio.lose_disk(party);
        }
        let events = [
            (Event::Fault, true),
            (Event::AtDiskOperation, at_disk),
            (Event::AtMessage, !at_disk),
            (Event::OfOne, !of_all),
            (Event::OfAll, of_all),
            (Event::Kill, !cuts_power),
            (Event::PowerCut, cuts_power),
            (Event::LostDisk, loses_disk),
            (Event::InRestart, run.0.iter().all(|it| it.start.is_none())),
            (Event::TwiceInARow, self.is_shaken),
        ];
        for (event, has_happened) in events {
            self.count(event, has_happened.into());
        }
        self.is_shaken = true;
        Ok(())
    }

    /// Each victim fails by itself, but near the same place, so that all get about that far.
    fn aim_at_disks(&mut self, victims: Range<usize>) {
        let places = [
            (None, "", 60),
            (Some(Operation::Write), "generation", 6),
            (Some(Operation::Sync), "generation", 6),
            (Some(Operation::Rename), "generation", 2),
            (Some(Operation::Remove), "", 4),
            (Some(Operation::SyncDir), "", 8),
        ];
        let &(operation, file, span) = places.choose(&mut self.rng).unwrap();
        let near = self.rng.gen_range(0..span);
        for party in victims {
            let kind = match self.rng.gen_range(0..8) {
                0 => FaultKind::Error,
                1 => FaultKind::Full,
                _ => FaultKind::Crash,
            };
            self.trio.disks[party].inject(DiskFault {
                kind,
                operation,
                file,
                after: near + self.rng.gen_range(0..2),
            });
        }
    }

    fn aim_at_links(&mut self, victims: Range<usize>) {
        let places = [
            (Step::Caller, 32),
            (Step::Caller, 64),
            (Step::Tag, 300),
            (Step::Write, 120),
            (Step::Shuffle, 40),
        ];
        let &(step, span) = places.choose(&mut self.rng).unwrap();
        let near = self.rng.gen_range(0..span);
        for party in victims {
            let after = near + self.rng.gen_range(0..3);
            self.trio.cuts[party] = Some(Cut { step, after });
        }
    }

    fn struck_at_disks(&self) -> u64 {
        self.trio.disks.iter().map(|it| it.faults_struck()).sum()
    }

    /// Holds a run, which was given these batches, against all that went before.
    fn check(&mut self, run: &Run, batches: Vec<Vec<Request>>) -> Result<(), Failure> {
        if !run.tags().all(|tag| self.tags.insert(tag)) {
            return Err(Failure::RepeatedTag);
        }
        self.count(Event::Tag, run.tags().count());
        for error in run.0.iter().flat_map(|side| &side.error) {
            match error {
                Error::Protocol(sumac_doram::Error::Link(_)) => {}
                Error::Disk(error) if error.is_transient() => {}
                Error::Lost => return Err(Failure::Refused),
                other => return Err(Failure::Other(other.to_string())),
            }
        }
        let Some(start) = run.0.iter().find_map(|side| side.start) else {
            return Ok(());
        };
        if start < self.start + self.acknowledged as u64 {
            return Err(Failure::LostWrite);
        }
        let ran = (start - self.start) as usize;
        self.count(Event::RanUnacknowledged, ran - self.acknowledged);
        for request in self.batches[..ran].iter().flatten() {
            self.map.run(request);
        }

        let (replies, mut map) = (run.replies(), self.map.clone());
        let mut pairs = replies.iter().flatten().zip(batches.iter().flatten());
        if !pairs.all(|(reply, request)| *reply == map.run(request)) {
            return Err(Failure::WrongReply);
        }
        self.count(Event::Acknowledged, replies.len());
        (self.start, self.batches, self.acknowledged) = (start, batches, replies.len());
        self.emptied = None;
        self.is_shaken &= replies.is_empty();
        Ok(())
    }

    fn count(&mut self, event: Event, times: usize) {
        *self.counts.entry(event).or_default() += times;
    }
}

/// With the first, nearly every batch merges. With the others, a journal has several.
fn settings_of(seed: u64) -> Settings {
    tiny([20, 40, 56][seed as usize % 3])
}

#[test]
fn a_hundred_faults_of_each_kind_lose_no_acknowledged_write_and_repeat_no_tag() {
    let mut counts = Counts::new();
    for seed in 0..18 {
        let life = Life::new(seed, settings_of(seed), &mut counts);
        assert_eq!(life.live(30), Ok(()), "seed {seed}");
    }
    println!("{counts:?}");
    for (event, count) in counts {
        let least = match event {
            Event::RanUnacknowledged => 20,
            _ => 100,
        };
        assert!(count >= least, "{event:?} only {count} times");
    }
}

#[test]
fn faults_lose_nothing_at_the_real_sizes() {
    let mut counts = Counts::new();
    assert_eq!(Life::new(100, real(), &mut counts).live(12), Ok(()));
    println!("{counts:?}");
    assert!(counts[&Event::Fault] >= 5 && counts[&Event::Acknowledged] >= 5);
}

/// What the first of the seeded lives finds in which something is wrong with the parties.
fn first_failure(spoil: impl Fn(&mut Trio)) -> Option<Failure> {
    (0..12).find_map(|seed| {
        let mut counts = Counts::new();
        let mut life = Life::new(seed, settings_of(seed), &mut counts);
        spoil(&mut life.trio);
        life.live(30).err()
    })
}

#[test]
fn a_journal_that_is_not_synced_loses_an_acknowledged_write() {
    let failure = first_failure(|trio| trio.planted = Some(Fault::JournalNotSynced));
    assert_eq!(failure, Some(Failure::LostWrite));
}

#[test]
fn deleting_a_generation_before_all_have_saved_the_next_loses_the_vault() {
    let failure = first_failure(|trio| trio.planted = Some(Fault::DeletedEarly));
    assert_eq!(failure, Some(Failure::Refused));
}

#[test]
fn the_same_seeds_after_a_restart_repeat_a_tag() {
    let failure = first_failure(|trio| trio.reuses_seeds = true);
    assert_eq!(failure, Some(Failure::RepeatedTag));
}

/// Party 2 is refilled while party 1 fails to save, twice over, and then loses its new disk too.
fn lose_one_disk_twice(planted: Option<Fault>) -> Run {
    let mut trio = Trio::new(1, tiny(40));
    trio.planted = planted;
    trio.replies(&[put(0, 7)]);
    trio.lose_disk(2);
    // In the second run nobody saves, but each has deleted what it thinks needless.
    for victims in [1..2, 0..3] {
        for disk in &trio.disks[victims] {
            disk.inject(DiskFault {
                kind: FaultKind::Crash,
                operation: Some(Operation::Write),
                file: "table",
                after: 0,
            });
        }
        assert_eq!(trio.run(&[]).errors().len(), 3);
        trio.disks.iter().for_each(|disk| disk.restart());
    }
    trio.lose_disk(2);
    trio.run(&[vec![get(0)]])
}

#[test]
fn a_party_may_lose_its_disk_again_while_it_is_refilled() {
    assert_eq!(lose_one_disk_twice(None).replies(), [[Reply::of_get(7)]]);
    let without = lose_one_disk_twice(Some(Fault::NoFallback));
    assert!(matches!(without.0[0].error, Some(Error::Lost)));
}
