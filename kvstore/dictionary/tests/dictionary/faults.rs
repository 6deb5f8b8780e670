//! Seeded crashes, power cuts, failing disks and full ones, at every kind of disk operation.
//!
//! `SUMAC_DICTIONARY_SEEDS` sets how many seeds each test runs.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::Error;
use sumac_client::dictionary::Sender;
use sumac_dictionary::{Receipt, SignedHeader, Transaction};
use sumac_dictionary_server::{Folder, Server, check, init};
use sumac_kvstore::{Disk, Fault, FaultKind, Operation, Simulation};

use crate::site::{
    Call, Cells, Site, assert_fails, assert_sums, caught_up, init_options, quick_disk, settle,
    sign, soon, until, url, validate,
};

const CELLS: u64 = 12;
const LIVES: usize = 12;

/// Where a fault may strike, and how many such operations may pass before it does.
type Target = (Option<Operation>, &'static str, u64);

const IN_BLOCK: &[Target] = &[
    (None, "", 30),
    (Some(Operation::Write), "blocks", 5),
    (Some(Operation::Sync), "blocks", 1),
    (Some(Operation::Write), "journal", 3),
    (Some(Operation::Sync), "journal", 3),
    (None, "head", 6),
    (Some(Operation::IndexWrite), "", 12),
    (Some(Operation::Read), "", 4),
];
const IN_START: &[Target] = &[
    (None, "", 12),
    (Some(Operation::Truncate), "", 0),
    (Some(Operation::SyncDir), "", 2),
    (Some(Operation::Remove), "", 0),
    (Some(Operation::Read), "", 30),
];
const IN_FILES: &[Target] = &[
    (None, "", 12),
    (Some(Operation::Create), "", 1),
    (Some(Operation::Write), "", 1),
    (Some(Operation::Sync), "", 1),
    (Some(Operation::Rename), "", 1),
    (Some(Operation::SyncDir), "", 2),
];

fn seeds() -> Range<u64> {
    0..std::env::var("SUMAC_DICTIONARY_SEEDS").map_or(2, |it| it.parse().unwrap())
}

/// The machine of the process under test.
struct Machine {
    simulation: Simulation,
    rng: ChaCha8Rng,
}

impl Machine {
    fn new(seed: u64) -> Self {
        println!("seed {seed}");
        Self {
            simulation: Simulation::new(seed),
            rng: ChaCha8Rng::seed_from_u64(seed),
        }
    }

    fn disk(&self) -> Disk {
        self.simulation.disk()
    }

    fn inject(&mut self, targets: &[Target]) {
        use FaultKind::{Crash, Error, Full};
        let &(operation, file, most) = targets.choose(&mut self.rng).unwrap();
        self.simulation.inject(Fault {
            kind: *[Crash, Crash, Error, Full].choose(&mut self.rng).unwrap(),
            operation,
            file,
            after: self.rng.gen_range(0..=most),
        });
    }

    fn has_failed(&self) -> bool {
        !self.simulation.fault_is_waiting()
    }

    async fn end(&mut self, server: Option<Server>) {
        self.simulation.crash();
        if let Some(server) = server {
            _ = soon(server.shutdown()).await;
        }
        match self.rng.gen_bool(0.7) {
            true => self.simulation.cut_power().unwrap(),
            false => self.simulation.restart(),
        }
    }

    /// Has a fault strike while the journal of the archive in `name` is pruned.
    async fn prune(&mut self, site: &Site, name: &str) {
        let folder = Folder::open(&self.disk(), &site.path(name)).unwrap();
        let (archive, _) = folder.archive().unwrap();
        self.inject(IN_FILES);
        assert!(archive.prune().is_ok() || self.has_failed());
        self.simulation.crash();
        drop(archive);
        self.end(None).await;
    }

    /// A call whose effect or answer would differ if it ran twice, or a deletion.
    fn call(&mut self) -> Call {
        let cell = self.rng.gen_range(0..CELLS);
        match self.rng.gen_bool(0.3) {
            true => ("put", cell, 0),
            false => ("add", cell, 1),
        }
    }
}

/// All that a sequencer's caller has been told.
#[derive(Default)]
struct Told {
    cells: Cells,
    receipts: Vec<Receipt>,
    heads: HashMap<u64, SignedHeader>,
    /// What is signed and has no answer yet.
    in_doubt: Vec<(Call, Transaction)>,
}

impl Told {
    fn see(&mut self, head: SignedHeader) {
        assert_eq!(*self.heads.entry(head.number()).or_insert(head), head);
    }

    async fn step(&mut self, sender: &mut Sender<'_>, calls: &[Call]) -> Result<(), Error> {
        if self.in_doubt.is_empty() {
            let chain = sign(sender, calls).await?;
            self.in_doubt.extend(calls.iter().copied().zip(chain));
        }
        let chain = Vec::from_iter(self.in_doubt.iter().map(|(_, it)| it.clone()));
        let replies = sender.settle(&chain).await?;
        if replies.is_empty() {
            self.in_doubt.clear();
        }
        for reply in replies {
            self.see(reply.receipt().head);
            self.receipts.push(reply.receipt().clone());
            match self.in_doubt.remove(0).0 {
                ("put", cell, _) => _ = self.cells.remove(&cell),
                (_, cell, amount) => {
                    *self.cells.entry(cell).or_default() += amount;
                    assert_sums(&[reply], &[self.cells[&cell]]);
                }
            }
        }
        Ok(())
    }
}

#[track_caller]
fn assert_sound(site: &Site, name: &str) {
    let found = check(&Disk::real(), &site.path(name));
    assert!(
        found.vital.is_empty() && found.spare.is_empty(),
        "{found:?}"
    );
}

#[tokio::test]
async fn no_fault_has_a_sequencer_lose_a_transaction_run_one_twice_or_sign_a_second_digest() {
    for seed in seeds() {
        let (site, mut machine, mut told) = (Site::new(), Machine::new(seed), Told::default());
        for _ in 0..LIVES {
            while machine.rng.gen_bool(0.3) {
                machine.inject(IN_START);
                let started = site.sequencer_in("sequencer", machine.disk()).await;
                assert!(started.is_ok() || machine.has_failed());
                machine.end(started.ok()).await;
            }
            if machine.rng.gen_bool(0.3) {
                machine.prune(&site, "sequencer").await;
            }
            let server = site.sequencer_in("sequencer", machine.disk()).await;
            let server = server.unwrap();
            assert!(told.heads.keys().all(|it| *it <= server.head().number()));
            told.see(server.head());
            machine.inject(IN_BLOCK);
            let mut sender = site.sender(&[url(&server)]);
            for _ in 0..6 {
                let calls = [(); 3].map(|()| machine.call());
                if let Err(error) = soon(told.step(&mut sender, &calls)).await {
                    let is_outage = matches!(error, Error::Unreachable { .. });
                    assert!(is_outage && machine.has_failed(), "{error}");
                    break;
                }
            }
            told.see(server.head());
            machine.end(Some(server)).await;
        }

        let server = site.sequencer().await;
        let mut sender = site.sender(&[url(&server)]);
        told.step(&mut sender, &[("add", 0, 1)]).await.unwrap();
        let (head, ran) = (server.head(), told.receipts.len() as u64);
        assert!(told.receipts.iter().map(|it| it.seq).eq(1..=ran));
        assert_eq!(head.header.transactions, ran);
        assert_eq!(site.cells(&server, CELLS).await, told.cells);
        let news = sender.dictionary().blocks(0..=head.number(), false).await;
        (news.unwrap().blocks.iter()).for_each(|block| told.see(block.head));
        let mut validator = site.validator("validator", &[url(&server)]).await;
        validate(&mut validator, head.number()).await.unwrap();
        server.shutdown().await.unwrap();
        assert_sound(&site, "sequencer");
        assert!(machine.simulation.faults_struck() > LIVES as u64 / 2);
    }
}

#[tokio::test]
async fn no_fault_has_an_archive_lose_a_block_that_it_showed_or_stray_from_the_sequencer() {
    for seed in seeds() {
        let (site, mut machine) = (Site::new(), Machine::new(seed));
        let (sequencer, mut shown) = (site.sequencer().await, 0);
        let own = site.following(&[url(&sequencer)]);
        for _ in 0..LIVES {
            for _ in 0..2 {
                site.run(&sequencer, &[(); 3].map(|()| machine.call()))
                    .await;
            }
            while machine.rng.gen_bool(0.3) {
                machine.inject(IN_START);
                let started = site.archive_in("archive", machine.disk(), own.clone());
                let started = started.await;
                assert!(started.is_ok() || machine.has_failed());
                machine.end(started.ok()).await;
            }
            let archive = site.archive_in("archive", machine.disk(), own.clone());
            let archive = archive.await.unwrap();
            assert!(archive.head().number() >= shown);
            machine.inject(IN_BLOCK);
            until(|| machine.has_failed() || archive.head() == sequencer.head()).await;
            shown = archive.head().number();
            machine.end(Some(archive)).await;
            if machine.rng.gen_bool(0.3) {
                machine.prune(&site, "archive").await;
            }
        }
        let archive = site.archive("archive", &sequencer, "all").await;
        let cells = site.cells(&sequencer, CELLS).await;
        assert_eq!(site.cells(&archive, CELLS).await, cells);
        archive.shutdown().await.unwrap();
        assert_sound(&site, "archive");
        assert!(machine.simulation.faults_struck() > LIVES as u64 / 2);
    }
}

#[tokio::test]
async fn no_fault_has_a_validator_forget_a_block_or_reach_another_digest() {
    for seed in seeds() {
        let (site, mut machine) = (Site::new(), Machine::new(seed));
        let (sequencer, mut reached) = (site.sequencer().await, 0);
        let urls = [url(&sequencer)];
        for _ in 0..2 * LIVES {
            site.run(&sequencer, &[(); 3].map(|()| machine.call()))
                .await;
            machine.inject(IN_FILES);
            let life = async {
                let opened = site.validator_in("validator", machine.disk(), &urls, None);
                let mut validator = opened.await?;
                assert!(validator.validator().head().number() >= reached);
                reached = validator.validator().head().number();
                while reached < sequencer.head().number() {
                    validator.step(reached + 1, false).await?;
                    reached += 1;
                }
                Ok::<_, sumac_dictionary_server::Error>(())
            };
            assert!(life.await.is_ok() || machine.has_failed());
            machine.end(None).await;
        }
        let (mut validator, head) = (site.validator("validator", &urls).await, sequencer.head());
        validate(&mut validator, head.number()).await.unwrap();
        assert_eq!(*validator.validator().head(), head);
        assert_sound(&site, "validator");
        assert!(machine.simulation.faults_struck() > LIVES as u64 / 2);
    }
}

#[tokio::test]
async fn a_crash_while_a_folder_is_made_leaves_one_that_can_be_made_again() {
    let (site, mut machine) = (Site::new(), Machine::new(0));
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, 0..2).await;
    let own = site.following(&[url(&sequencer)]);
    let crash = |machine: &Machine, after| {
        machine.simulation.inject(Fault {
            kind: FaultKind::Crash,
            operation: None,
            file: "",
            after,
        });
    };
    let (root, program) = (site.path("new"), site.runner.describe());
    fs::create_dir(&root).unwrap();
    fs::create_dir(site.path("archive")).unwrap();

    // Each attempt meets what the one before it has left.
    for after in (0..).step_by(3) {
        crash(&machine, after);
        let made = init(&machine.disk(), &root, program.clone(), init_options());
        machine.simulation.restart();
        if made.is_ok() {
            assert!(after > 20);
            break;
        }
    }
    let new = site.sequencer_in("new", machine.disk()).await.unwrap();
    assert_eq!(new.head().number(), 0);
    new.shutdown().await.unwrap();

    for after in (1..).step_by(3) {
        crash(&machine, after);
        let made = site.archive_in("archive", machine.disk(), own.clone());
        if let Ok(archive) = made.await {
            machine.end(Some(archive)).await;
            assert!(after > 20);
            break;
        }
        machine.simulation.restart();
    }
    let archive = site.archive("archive", &sequencer, "all").await;
    assert_eq!(site.cells(&archive, 3).await, [(0, 1), (1, 1)].into());
}

#[tokio::test]
async fn a_power_cut_does_not_bring_back_the_mark_of_a_folder_that_has_served() {
    let site = Site::new();
    let marker = site.root.join("is-incomplete");
    for seed in 0..4 {
        // As if `init` was killed just before its last sync.
        fs::write(&marker, []).unwrap();
        let simulation = Simulation::new(seed);
        simulation.disk().remove(&marker).unwrap();
        simulation.restart();

        let server = site.sequencer_in("sequencer", simulation.disk()).await;
        server.unwrap().shutdown().await.unwrap();
        simulation.cut_power().unwrap();
        assert!(!marker.exists());
    }
}

#[tokio::test]
async fn a_full_disk_stops_a_sequencer_and_an_archive_with_advice_and_loses_nothing() {
    let (site, simulation) = (Site::new(), Simulation::new(0));
    let sequencer = site.sequencer_in("sequencer", simulation.disk()).await;
    let sequencer = sequencer.unwrap();
    site.blocks(&sequencer, [1, 1]).await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let chain = sign(&mut sender, &[("add", 1, 1)]).await.unwrap();
    simulation.fill();
    assert_fails(soon(sender.settle(&chain)).await, "no answer");
    soon(sequencer.ended()).await;
    assert_fails(sequencer.shutdown().await, "full disk; make room");

    simulation.cut_power().unwrap();
    let sequencer = site.sequencer().await;
    let own = site.following(&[url(&sequencer)]);
    let archive = site.archive_in("archive", simulation.disk(), own.clone());
    let archive = archive.await.unwrap();
    caught_up(&archive, &sequencer).await;
    simulation.fill();
    let replies = settle(&mut site.sender(&[url(&sequencer)]), &chain).await;
    assert_sums(&replies, &[3]);
    soon(archive.ended()).await;
    assert_fails(archive.shutdown().await, "full disk; make room");

    let archive = site.archive_in("archive", quick_disk(), own).await.unwrap();
    caught_up(&archive, &sequencer).await;
    assert_eq!(site.cells(&archive, 2).await, [(1, 3)].into());
}

#[tokio::test]
async fn a_pruned_archive_restarts_with_every_block_and_cell() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    // It takes so many for the journal to outgrow an empty snapshot.
    site.blocks(&sequencer, (0..CELLS).cycle().take(30)).await;
    let (head, cells) = (sequencer.head(), site.cells(&sequencer, CELLS).await);
    sequencer.shutdown().await.unwrap();

    let (simulation, journal) = (Simulation::new(0), "store/journal-0000000001");
    let folder = Folder::open(&simulation.disk(), &site.root).unwrap();
    let (archive, _) = folder.archive().unwrap();
    assert!(site.root.join(journal).exists());
    archive.prune().unwrap();
    assert!(!site.root.join(journal).exists());
    simulation.crash();
    drop(archive);
    simulation.cut_power().unwrap();

    let sequencer = site.sequencer().await;
    assert_eq!(sequencer.head(), head);
    assert_eq!(site.cells(&sequencer, CELLS).await, cells);
    site.blocks(&sequencer, [0]).await;
    let mut validator = site.validator("validator", &[url(&sequencer)]).await;
    validate(&mut validator, 31).await.unwrap();
}
