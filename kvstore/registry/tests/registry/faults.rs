//! Seeded crashes, power cuts, failing disks and full ones, at every kind of disk operation.
//!
//! `SUMAC_REGISTRY_FAULTS` sets how many faults strike.

use std::collections::HashMap;
use std::time::Duration;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::Error;
use sumac_client::registry::{Action, Change, Promise, Reader, Unfit, Update, UpdateId};
use sumac_kvstore::{Fault, FaultKind, Operation, Simulation};
use sumac_registry::internal::Checkpoint;
use sumac_registry_server::Registry;

use crate::site::{Running, Site, entry, key, quick, soon};

const ENTRIES: usize = 6;
const FAULTS_PER_SEED: u64 = 15;

/// Where a fault may strike, and how many such operations may pass before it does.
const TARGETS: &[(Option<Operation>, &str, u64)] = &[
    (None, "", 30),
    (Some(Operation::Write), "journal", 5),
    (Some(Operation::Sync), "journal", 5),
    (Some(Operation::Create), "journal", 2),
    (None, "head", 8),
    (Some(Operation::SyncDir), "", 2),
    (Some(Operation::Write), "archive", 2),
];

/// All that the registry's clients have ever been told.
struct Run {
    site: Site,
    simulation: Simulation,
    rng: ChaCha8Rng,
    /// Each entry's last promised update, and one that was sent and got no answer.
    heads: [Option<UpdateId>; ENTRIES],
    in_doubt: [Option<Update>; ENTRIES],
    promises: Vec<(Update, Promise)>,
    checkpoints: HashMap<u64, Checkpoint>,
    /// It follows one entry through every life, and so refuses a log that shrinks or forks.
    reader: Reader,
}

impl Run {
    fn inject(&mut self, kind: FaultKind) {
        let &(operation, file, most) = TARGETS.choose(&mut self.rng).unwrap();
        let after = self.rng.gen_range(0..=most);
        self.simulation.inject(Fault {
            kind,
            operation,
            file,
            after,
        });
    }

    async fn start(&self) -> sumac_registry_server::Result<Registry> {
        let mut options = quick();
        options.disk = self.simulation.disk();
        Registry::start(&self.site.root, options).await
    }

    async fn end(&mut self, server: Option<Registry>) {
        self.simulation.crash();
        if let Some(server) = server {
            _ = server.shutdown().await;
        }
        match self.rng.gen_bool(0.7) {
            true => self.simulation.cut_power().unwrap(),
            false => self.simulation.restart(),
        }
    }

    /// Sends an update of one entry, or the one that is in doubt, and looks at the checkpoint.
    async fn step(&mut self, running: &Running) {
        let (index, id) = (self.rng.gen_range(0..ENTRIES), self.site.id);
        let value = Action::Value(self.rng.r#gen::<[u8; 8]>().into());
        let change = Change::new(id, &entry(index), self.heads[index], value);
        let new = || {
            Update::new(u64::MAX, [change])
                .unwrap()
                .approved_by(id, &key(1))
        };
        let update = self.in_doubt[index].get_or_insert_with(new).clone();
        match running.client.put(&update).await {
            Ok(promise) => {
                (self.heads[index], self.in_doubt[index]) = (Some(promise.update()), None);
                self.promises.push((update, promise));
            }
            Err(Error::Unfit(Unfit::Busy)) => {}
            Err(error) => panic!("{error}"),
        }
        let (checkpoint, _) = running.client.pages([]).await.unwrap();
        assert_eq!(
            *self
                .checkpoints
                .entry(checkpoint.size)
                .or_insert(checkpoint),
            checkpoint
        );
    }

    async fn live(&mut self) {
        if self.rng.gen_bool(0.25) {
            self.inject(FaultKind::Crash);
            let started = self.start().await;
            self.end(started.ok()).await;
        }
        let running = self.site.connect(self.start().await.unwrap()).await;
        self.hold_to_promises(&running, 6).await;
        let kind = *[FaultKind::Crash, FaultKind::Error, FaultKind::Full]
            .choose(&mut self.rng)
            .unwrap();
        self.inject(kind);
        let simulation = self.simulation.clone();
        let struck = async {
            while simulation.fault_is_waiting() {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            // Whatever is still answered after the fault counts too.
            tokio::time::sleep(Duration::from_millis(15)).await;
        };
        let busy = async {
            loop {
                self.step(&running).await;
            }
        };
        tokio::select! {
            () = soon(struck) => {}
            () = busy => {}
        }
        if kind != FaultKind::Crash && self.rng.gen_bool(0.4) {
            self.simulation.make_room();
            soon(self.step(&running)).await;
            self.hold_to_promises(&running, 1).await;
        }
        self.end(Some(running.server)).await;
    }

    /// The latest so many are kept, and are made again to whoever asks.
    async fn hold_to_promises(&mut self, running: &Running, latest: usize) {
        for (update, promise) in self.promises.iter().rev().take(latest) {
            soon(running.client.confirm(update, promise)).await.unwrap();
        }
        let (updates, promises): (Vec<_>, Vec<_>) = self.promises.iter().cloned().unzip();
        let again = soon(running.client.put_all(&updates)).await.unwrap();
        assert!(again.into_iter().map(Result::unwrap).eq(promises));
        running
            .client
            .read(&mut self.reader, u64::MAX)
            .await
            .unwrap();
    }

    /// Every promise is kept, and every checkpoint that was seen is of the one log.
    async fn finish(mut self) -> usize {
        let running = self.site.connect(self.start().await.unwrap()).await;
        self.hold_to_promises(&running, usize::MAX).await;
        let mut replay = sumac_registry::internal::Replay::new(self.site.id);
        let mut seen = Vec::from_iter(self.checkpoints.values());
        seen.sort_by_key(|checkpoint| checkpoint.size);
        for checkpoint in seen {
            running
                .client
                .replay(&mut replay, checkpoint, |_, _| {})
                .await
                .unwrap();
        }
        running.server.shutdown().await.unwrap();
        let found = sumac_registry_server::check(&self.site.folder);
        assert!(
            found.vital.is_empty() && found.spare.is_empty(),
            "{found:?}"
        );
        self.promises.len()
    }
}

async fn run(seed: u64) -> usize {
    let site = Site::new();
    let mut run = Run {
        simulation: Simulation::new(seed),
        rng: ChaCha8Rng::seed_from_u64(seed),
        heads: [None; ENTRIES],
        in_doubt: Default::default(),
        promises: Vec::new(),
        checkpoints: HashMap::new(),
        reader: Reader::of(site.id, &entry(0)),
        site,
    };
    while run.simulation.faults_struck() < FAULTS_PER_SEED {
        run.live().await;
    }
    run.finish().await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_fault_breaks_a_promise_or_gives_two_checkpoints_of_one_size() {
    let faults: u64 = std::env::var("SUMAC_REGISTRY_FAULTS").map_or(300, |it| it.parse().unwrap());
    let (seeds, mut promises) = (Vec::from_iter(0..faults.div_ceil(FAULTS_PER_SEED)), 0);
    // They mostly wait for the disk, or between two attempts.
    for some in seeds.chunks(5) {
        let runs = some.iter().map(|seed| (seed, tokio::spawn(run(*seed))));
        for (seed, run) in Vec::from_iter(runs) {
            promises += run.await.unwrap_or_else(|_| panic!("seed {seed} fails"));
        }
    }
    assert!(
        promises as u64 > faults / 2,
        "only {promises} promises were made"
    );
}
