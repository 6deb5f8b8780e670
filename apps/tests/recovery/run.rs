//! A service in this process, on a simulated disk, through faults and restarts.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_kvstore::{FaultKind, Simulation, Store};
use sumac_operator::{
    AuditInterval, BackupOptions, HistoryChoice, InitOptions, MirrorChoice, Options, Recovered,
    RestoreOptions, Service, back_up, init, restore,
};
use sumac_trace::internal::Entry;
use tempfile::TempDir;
use tokio::time::{sleep, timeout};
use tonic::Code;

use crate::book::{Book, Ticket};
use crate::common::{Backend, copy_private};
use crate::ledger::Order;
use crate::prover::{self, Watched};
use crate::site::{entries, phase};
use crate::stages::Stage;

const CLIENTS: usize = 4;
/// How many requests each client sends between two audits.
const REQUESTS_PER_ROUND: usize = 2;
const POLL: Duration = Duration::from_millis(1);
/// Only a service that hangs takes this long over one fault.
pub(crate) const PATIENCE: Duration = Duration::from_secs(180);

/// One service's folder, through all its lives.
pub(crate) struct Run {
    pub(crate) backend: Backend,
    scratch: TempDir,
    pub(crate) simulation: Simulation,
    pub(crate) rng: ChaCha8Rng,
    pub(crate) book: Arc<Book>,
    /// The name of its mirror, if it has one.
    pub(crate) mirror: Option<&'static str>,
    pub(crate) scrub_interval: Option<Duration>,
    /// Whether the only copy of a file of history has been removed.
    pub(crate) has_lost_history: bool,
    tally: Tally,
}

pub(crate) type Tally = BTreeMap<String, u64>;

impl Run {
    pub(crate) fn new(backend: Backend, seed: u64, tally: Tally) -> Self {
        let (scratch, simulation) = (tempfile::tempdir().unwrap(), Simulation::new(seed));
        let mut options = InitOptions::default();
        options.disk = simulation.disk();
        let root = scratch.path().join("service");
        init(&root, prover::keys(backend), Vec::new(), &options).unwrap();
        simulation.cut_power().unwrap();
        let (book, mut rng) = (
            Book::new(&root.join("trace")),
            ChaCha8Rng::seed_from_u64(seed),
        );
        book.sign(Order::CREATE, &mut rng);
        Self {
            backend,
            scratch,
            simulation,
            rng,
            book,
            mirror: (seed % 2 == 1).then_some("mirror"),
            scrub_interval: None,
            has_lost_history: false,
            tally,
        }
    }

    /// A stopped service with no mirror and two closed epochs. The first is behind a checkpoint,
    /// and under Spartan the second is still in the journal.
    pub(crate) async fn with_history(backend: Backend, seed: u64) -> Self {
        let mut run = Self::new(backend, seed, Tally::new());
        run.mirror = None;
        let (service, mut dice) = (run.start(&Arc::default()).await.unwrap(), run.dice());
        run.answer_all(&service).await;
        run.outgrow_snapshot(&service, &mut dice).await;
        run.settle(&service).await;
        run.round(&service, &mut dice).await;
        run.settle(&service).await;
        service.shutdown().await.unwrap();
        assert_eq!(
            run.closed_in_journal(),
            u64::from(backend == Backend::Spartan)
        );
        run
    }

    /// A copy of a stopped service with no mirror, which goes its own way.
    pub(crate) fn fork(&self, seed: u64) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("service");
        copy_private(&self.path("service"), &root);
        Self {
            backend: self.backend,
            scratch,
            simulation: Simulation::new(seed),
            rng: ChaCha8Rng::seed_from_u64(seed),
            book: self.book.fork(&root.join("trace")),
            mirror: None,
            scrub_interval: None,
            has_lost_history: false,
            tally: Tally::new(),
        }
    }

    /// How many closed epochs a start has to go through again.
    pub(crate) fn closed_in_journal(&self) -> u64 {
        let pruned =
            Store::inspect_checkpoint(&self.simulation.disk(), &self.path("service/store"));
        let entries = entries(&self.path("service/trace")).into_iter();
        let closes = entries.filter(|at| matches!(at.0, Entry::Close(_)));
        (closes.count() as u64).saturating_sub(pruned.unwrap().cuts)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn count(&mut self, what: impl ToString) {
        *self.tally.entry(what.to_string()).or_default() += 1;
    }

    /// Dice for something whose number of throws depends on timing.
    pub(crate) fn dice(&mut self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.rng.r#gen())
    }

    pub(crate) async fn start(&self, prover: &Arc<Watched>) -> sumac_operator::Result<Service> {
        let mut options = Options::default();
        options.disk = self.simulation.disk();
        (options.operator_calls, options.audit_interval) = (false, AuditInterval::Never);
        options.scrub_interval = self.scrub_interval;
        options.history = HistoryChoice::Keep(None);
        if let Some(name) = self.mirror {
            options.mirror = MirrorChoice::At(self.path(name));
        }
        let recovered = Recovered::open(&self.path("service"), options)?;
        recovered.keys_folder()?;
        let service = recovered
            .start(prover::keys(self.backend), prover.clone())
            .await?;
        assert!(
            service.status().executed >= self.book.last_seq(),
            "a receipt is lost"
        );
        self.see_trace(&service);
        Ok(service)
    }

    fn see_trace(&self, service: &Service) {
        let revealed = service.status().trace_bytes;
        self.book.see_trace(&self.path("service/trace"), revealed);
    }

    /// One life of the service, with one fault at `stage`.
    pub(crate) async fn live(&mut self, stage: Stage) {
        let (kind, prover) = (
            stage.choose_kind(&mut self.rng),
            Arc::new(Watched::default()),
        );
        println!("  {kind:?} at {stage:?}");
        self.count(format!("stage {stage:?}"));
        self.count(format!("kind {kind:?}"));
        if stage == Stage::Recovery {
            return self.strike_recovery(kind, &prover).await;
        }
        let service = self.start(&prover).await.unwrap();
        // Otherwise this fault falls on the unfinished work of the last one.
        if self.rng.gen_bool(0.6) || stage.is_quiet() {
            self.settle(&service).await;
        }
        self.strike(stage, kind, &service, &prover).await;
        // A proof that is under way must not strike the next life.
        prover.watch(|_| {});
        if kind != FaultKind::Crash && self.rng.gen_bool(0.6) {
            sleep(Duration::from_millis(self.rng.gen_range(0..30))).await;
            self.simulation.make_room();
            self.settle(&service).await;
            self.count("recovered without a restart");
        }
        self.simulation.crash();
        self.see_trace(&service);
        _ = service.shutdown().await;
        self.count(format!("ended {}", phase(&self.path("service/trace"))));
        self.restart();
        self.count(format!(
            "closed epochs in the journal: {}",
            self.closed_in_journal()
        ));
    }

    async fn strike_recovery(&mut self, kind: FaultKind, prover: &Arc<Watched>) {
        let mut dice = self.dice();
        // A start may end before the operation that the fault waits for.
        loop {
            let has_struck = Stage::Recovery.arm(kind, &self.simulation, prover, &mut dice);
            match self.start(prover).await {
                Ok(service) => {
                    self.simulation.crash();
                    self.see_trace(&service);
                    _ = service.shutdown().await;
                }
                Err(error) => assert!(has_struck(), "{error}"),
            }
            if !self.simulation.fault_is_waiting() {
                return self.restart();
            }
            self.simulation.restart();
        }
    }

    /// Keeps the service busy until the fault has struck.
    async fn strike(&mut self, stage: Stage, kind: FaultKind, service: &Service, prover: &Watched) {
        let mut dice = self.dice();
        if stage.needs_checkpoint() && self.backend == Backend::Spartan && dice.gen_bool(0.7) {
            self.outgrow_snapshot(service, &mut dice).await;
        }
        if stage.is_quiet() {
            self.round(service, &mut dice).await;
            self.quiet(service).await;
        }
        let has_struck = stage.arm(kind, &self.simulation, prover, &mut self.rng);
        let mut work = std::pin::pin!(async {
            if !stage.is_quiet() {
                let tickets = self.book.to_repeat(&mut dice);
                join_all(tickets.iter().map(|ticket| self.send(service, ticket))).await;
                self.round(service, &mut dice).await;
            }
            loop {
                if stage.is_quiet() {
                    service.audit().await.unwrap();
                    self.round(service, &mut dice).await;
                    self.quiet(service).await;
                } else {
                    let (audited, ()) =
                        tokio::join!(service.audit(), self.round(service, &mut dice));
                    audited.unwrap();
                }
            }
        });
        while !has_struck() {
            _ = timeout(POLL, &mut work).await;
        }
        // Replies that are under way may still come, and they count.
        _ = timeout(5 * POLL, &mut work).await;
    }

    /// Waits until nothing more is proven without an audit.
    pub(crate) async fn quiet(&self, service: &Service) {
        if self.backend == Backend::Groth16 {
            service.proven(self.book.last_seq()).await.unwrap();
        }
    }

    /// Sends so many requests that the next close is followed by a checkpoint under any backend.
    pub(crate) async fn outgrow_snapshot(&self, service: &Service, dice: &mut ChaCha8Rng) {
        let bytes_of = |start: &str| {
            let files = fs::read_dir(self.path("service/store")).unwrap().flatten();
            let files = files.filter(|file| file.file_name().to_str().unwrap().starts_with(start));
            files
                .map(|file| file.metadata().unwrap().len())
                .sum::<u64>()
        };
        while bytes_of("journal") <= bytes_of("snapshot") + bytes_of("checkpoint") {
            self.round(service, dice).await;
        }
    }

    /// Concurrent clients send new requests.
    pub(crate) async fn round(&self, service: &Service, dice: &mut ChaCha8Rng) {
        let clients = [(); CLIENTS].map(|()| {
            let mut dice = ChaCha8Rng::seed_from_u64(dice.r#gen());
            async move {
                for _ in 0..REQUESTS_PER_ROUND {
                    let ticket = self.book.sign(Order::random(&mut dice), &mut dice);
                    if !self.send(service, &ticket).await {
                        return sleep(10 * POLL).await;
                    }
                }
            }
        });
        join_all(clients).await;
    }

    /// Returns whether the request was answered.
    async fn send(&self, service: &Service, ticket: &Arc<Ticket>) -> bool {
        let outcome = service.submit(ticket.message.clone()).await;
        if let Err(status) = &outcome {
            let says_retry = matches!(status.code(), Code::Unavailable | Code::ResourceExhausted);
            assert!(says_retry, "{status}");
        }
        outcome.map(|reply| self.book.record(ticket, reply)).is_ok()
    }

    /// Gets an answer to every request.
    pub(crate) async fn answer_all(&mut self, service: &Service) {
        let mut dice = self.dice();
        let tickets = self.book.to_repeat(&mut dice);
        let insist = async |ticket| {
            while !self.send(service, ticket).await {
                sleep(10 * POLL).await;
            }
        };
        join_all(tickets.iter().map(insist)).await;
    }

    /// Gets an answer to every request, has them all audited, and checks everything.
    pub(crate) async fn settle(&mut self, service: &Service) {
        self.answer_all(service).await;
        service.audit().await.unwrap();
        self.see_trace(service);
        self.book.check_audited();
        if !self.has_lost_history {
            self.book.check_log(&self.path("service"));
        }
        self.count("audits verified");
    }

    fn restart(&mut self) {
        if self.rng.gen_bool(0.7) {
            self.simulation.cut_power().unwrap();
            self.count("power cuts");
            self.lose_folder_perhaps();
        } else {
            self.simulation.restart();
        }
    }

    /// Goes on from the mirror, or from a backup of what the power cut left.
    fn lose_folder_perhaps(&mut self) {
        let (disk, root) = (self.simulation.disk(), self.path("service"));
        let mut options = RestoreOptions::default();
        let source = match self.rng.gen_range(0..6) {
            0 | 1 if self.mirror.is_some() && self.book.answered() > 0 => "mirror",
            0 if self.mirror.is_none() => {
                _ = fs::remove_dir_all(self.path("backup"));
                back_up(
                    &disk,
                    &root,
                    &self.path("backup"),
                    &BackupOptions::default(),
                )
                .unwrap();
                options.risk_reusing_seq = true;
                "backup"
            }
            _ => return,
        };
        fs::remove_dir_all(&root).unwrap();
        restore(&disk, &self.path(source), &root, &options).unwrap();
        self.simulation.cut_power().unwrap();
        self.count(format!("restores from a {source}"));
    }

    pub(crate) async fn finish(mut self) -> Tally {
        let service = self.start(&Arc::default()).await.unwrap();
        self.settle(&service).await;
        service.shutdown().await.unwrap();
        *self.tally.entry("requests".into()).or_default() += self.book.answered();
        self.tally
    }
}
