//! The real binary with real proofs, killed and stopped under load.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_proto::Refusal;
use sumac_proto::v1::sumac_client::SumacClient;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tonic::transport::Channel;

use crate::book::{Book, Ticket};
use crate::common::{Backend, Server, Service, Suite, failure, wait_for};
use crate::ledger::Order;
use crate::run::Tally;
use crate::site::phase;
use crate::{count, setting};

const CLIENTS: usize = 4;

/// A ledger in a scratch folder, and the book of its clients.
pub(crate) struct Bank {
    pub(crate) service: Service,
    pub(crate) book: Arc<Book>,
    pub(crate) runtime: Runtime,
    pub(crate) rng: ChaCha8Rng,
}

/// Clients that send new requests until their server goes away.
pub(crate) struct Load(JoinSet<()>);

impl Bank {
    pub(crate) fn new(backend: Backend, seed: u64) -> Self {
        let service = Service::init_with("ledger", Suite::Mimc, backend, &[]);
        let (book, mut rng) = (Book::new(&service.trace()), ChaCha8Rng::seed_from_u64(seed));
        book.sign(Order::CREATE, &mut rng);
        Self {
            service,
            book,
            runtime: Runtime::new().unwrap(),
            rng,
        }
    }

    pub(crate) fn connect(&self, server: &Server) -> SumacClient<Channel> {
        let connecting = SumacClient::connect(server.url.clone());
        self.runtime.block_on(connecting).unwrap()
    }

    /// Each client waits up to `pause` between two requests, which bounds what has to be proven.
    pub(crate) fn load(&mut self, server: &Server, pause: Duration) -> Load {
        let mut clients = JoinSet::new();
        for _ in 0..CLIENTS {
            let (mut client, book) = (self.connect(server), self.book.clone());
            let mut rng = ChaCha8Rng::seed_from_u64(self.rng.r#gen());
            let work = async move {
                loop {
                    let ticket = book.sign(Order::random(&mut rng), &mut rng);
                    if send(&mut client, &book, &ticket).await.is_err() {
                        return;
                    }
                    sleep(pause.mul_f64(rng.r#gen())).await;
                }
            };
            clients.spawn_on(work, self.runtime.handle());
        }
        Load(clients)
    }

    /// Waits until `count` more requests have been answered.
    pub(crate) fn await_replies(&self, count: u64) {
        let (wanted, book) = (self.book.answered() + count, &self.book);
        let answered = async {
            while book.answered() < wanted {
                sleep(Duration::from_millis(1)).await;
            }
        };
        let patient = async { tokio::time::timeout(Duration::from_secs(180), answered).await };
        self.runtime
            .block_on(patient)
            .expect("no more replies come");
    }

    /// Waits for the clients of a server that has ended.
    pub(crate) fn join(&self, load: Load) {
        self.runtime.block_on(load.0.join_all());
    }

    /// Sends again whatever may have been lost, each of which must be answered, and as before.
    pub(crate) fn repeat(&mut self, server: &Server) {
        let status = self.service.status();
        assert!(status["executed"].as_u64().unwrap() >= self.book.last_seq());
        self.see_trace();
        let mut client = self.connect(server);
        for ticket in self.book.to_repeat(&mut self.rng) {
            let sending = send(&mut client, &self.book, &ticket);
            self.runtime.block_on(sending).unwrap();
        }
    }

    pub(crate) fn see_trace(&self) {
        let revealed = self.service.status()["trace_bytes"].as_u64().unwrap();
        self.book.see_trace(&self.service.trace(), revealed);
    }

    /// Has every request answered and audited, and checks them all.
    pub(crate) fn settle(&mut self, server: &Server) {
        self.repeat(server);
        self.service.audit();
        self.see_trace();
        self.book.check_audited();
    }
}

/// Sends a request until the service has room for it.
async fn send(
    client: &mut SumacClient<Channel>,
    book: &Book,
    ticket: &Arc<Ticket>,
) -> Result<(), tonic::Status> {
    loop {
        match client.submit(ticket.message.clone()).await {
            Ok(reply) => break book.record(ticket, reply.into_inner()),
            Err(status) => match Refusal::of(&status) {
                Some(Refusal::Overloaded { .. }) => sleep(Duration::from_millis(50)).await,
                _ => return Err(status),
            },
        }
    }
    Ok(())
}

fn kill_9_under_load_loses_nothing(backend: Backend) {
    let (kills, seed) = (
        count("SUMAC_KILLS", backend, 3, 2),
        setting("SUMAC_KILL_SEED", 0),
    );
    let mut bank = Bank::new(backend, seed);
    let mirror = bank.service.path("mirror");
    let flags = [
        "--audit-interval",
        "1",
        "--mirror",
        mirror.to_str().unwrap(),
    ];
    let (mut audits, mut phases) = (1, Tally::new());
    for kill in 0..kills {
        // The second half runs with a mirror.
        let server = bank
            .service
            .serve(&flags[..if kill < kills / 2 { 2 } else { 4 }]);
        if kill % 3 == 2 {
            bank.settle(&server);
            audits += 1;
        } else {
            bank.repeat(&server);
        }
        // Either a burst, so that the kill falls among journal writes, or a trickle that lasts
        // until proofs and audits are under way.
        let pause = Duration::from_millis(if kill % 2 == 0 { 0 } else { 1000 });
        let (load, replies) = (bank.load(&server, pause), bank.rng.gen_range(4..16));
        bank.await_replies(replies);
        server.kill();
        bank.join(load);
        *phases
            .entry(phase(&bank.service.trace()).into())
            .or_default() += 1;
    }
    let server = bank.service.serve(&flags);
    bank.settle(&server);
    let (requests, epochs) = (bank.book.answered(), &bank.service.status()["epochs"]);
    println!("{kills} kills under {backend}, {phases:?}");
    println!("{requests} requests, {epochs} epochs, {audits} audits verified");
}
under_each_backend!(kill_9_under_load_loses_nothing);

#[test]
fn sigterm_under_load_stops_cleanly_and_a_damaged_or_missing_sled_is_rebuilt() {
    let mut bank = Bank::new(Backend::Groth16, 1);
    let server = bank.service.serve(&[]);
    let second = failure(
        bank.service
            .command(&["serve"])
            .args(["--listen", "127.0.0.1:0"]),
    );
    assert!(second.contains("in use by another process"), "{second}");
    bank.repeat(&server);
    let load = bank.load(&server, Duration::ZERO);
    bank.await_replies(4);
    server.stop();
    bank.join(load);

    let rebuilds = |server: &Server| server.log().matches("rebuilding sled").count();
    let server = bank.service.serve(&[]);
    assert_eq!(rebuilds(&server), 0);
    server.stop();

    let sled = bank.service.dir.join("store/sled");
    let instance = fs::read_dir(&sled).unwrap().next().unwrap().unwrap().path();
    fs::write(instance.join("db"), [0xa5; 4096]).unwrap();
    let server = bank.service.serve(&[]);
    assert_eq!(rebuilds(&server), 1);
    server.stop();

    fs::remove_dir_all(&sled).unwrap();
    let server = bank.service.serve(&[]);
    assert_eq!(rebuilds(&server), 2);
    let replies = bank.book.answered();
    (0..3).for_each(|_| _ = bank.book.sign(Order::random(&mut bank.rng), &mut bank.rng));
    bank.settle(&server);
    assert!(bank.book.answered() >= replies + 3);
    let is_journal = |name: &str| name.starts_with("journal-");
    wait_for("the closed epoch's journal to be pruned", || {
        let mut names = fs::read_dir(bank.service.dir.join("store")).unwrap();
        let any = names.any(|name| is_journal(&name.unwrap().file_name().to_string_lossy()));
        (!any).then_some(())
    });
}
