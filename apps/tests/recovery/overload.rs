//! Far more requests than the real binary can prove.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_proto::Refusal;
use sumac_proto::v1::sumac_client::SumacClient;
use tokio::task::JoinSet;
use tonic::Code;
use tonic::transport::Channel;

use crate::book::Book;
use crate::common::Backend;
use crate::ledger::Order;
use crate::processes::Bank;
use crate::setting;

const CLIENTS: usize = 200;
const BACKLOG: u64 = 20;
/// Clients offer this many requests for each one accepted, however fast the machine proves.
const PRESSURE: u64 = 12;
const SAMPLES: u32 = 40;

#[derive(Default)]
struct Offers {
    made: AtomicU64,
    /// Rises by itself too, so that clients notice when there is room again.
    allowance: AtomicU64,
    is_over: AtomicBool,
}

/// Unlike a real client it does not wait as it is told to, but sends the next request.
async fn offer(mut client: SumacClient<Channel>, book: Arc<Book>, offers: Arc<Offers>, seed: u64) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    loop {
        if offers.made.load(Relaxed) >= offers.allowance.load(Relaxed) {
            if offers.is_over.load(Relaxed) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(rng.gen_range(100..300))).await;
            continue;
        }
        offers.made.fetch_add(1, Relaxed);
        let ticket = book.sign(Order::random(&mut rng), &mut rng);
        match client.submit(ticket.message.clone()).await {
            Ok(reply) => {
                book.record(&ticket, reply.into_inner());
                offers.allowance.fetch_add(PRESSURE, Relaxed);
            }
            Err(status) => {
                assert_eq!(status.code(), Code::ResourceExhausted, "{status}");
                assert!(matches!(
                    Refusal::of(&status),
                    Some(Refusal::Overloaded { .. })
                ));
                book.withdraw(&ticket);
            }
        }
    }
}

fn resident_kib(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.unwrap().trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
fn tenfold_overload_leaves_memory_flat_and_all_that_was_accepted_is_audited() {
    let duration = Duration::from_secs(setting("SUMAC_SOAK_SECONDS", 4));
    let mut bank = Bank::new(Backend::Groth16, 2);
    let backlog = BACKLOG.to_string();
    let server = (bank.service).serve(&["--max-backlog", &backlog, "--audit-interval", "10"]);
    // Loads the proving keys, which is growth that says nothing about the load.
    (0..12).for_each(|_| _ = bank.book.sign(Order::random(&mut bank.rng), &mut bank.rng));
    bank.settle(&server);
    let before = bank.book.answered();

    let (offers, mut clients) = (Arc::new(Offers::default()), JoinSet::new());
    for _ in 0..CLIENTS {
        let (client, book) = (bank.connect(&server), bank.book.clone());
        let work = offer(client, book, offers.clone(), bank.rng.r#gen());
        clients.spawn_on(work, bank.runtime.handle());
    }
    let tick = duration / SAMPLES;
    let sample = |_| {
        offers
            .allowance
            .fetch_add(1 + tick.as_millis() as u64 / 10, Relaxed);
        thread::sleep(tick);
        resident_kib(server.pid())
    };
    let memory: Vec<_> = (0..SAMPLES).map(sample).collect();
    let status = bank.service.status();
    offers.is_over.store(true, Relaxed);
    let offered = offers.made.load(Relaxed);
    offers.allowance.store(0, Relaxed);
    bank.runtime.block_on(clients.join_all());
    bank.settle(&server);

    let proven = status["proven"].as_u64().unwrap() - before;
    let peaks: Vec<_> = memory
        .chunks(10)
        .map(|q| *q.iter().max().unwrap())
        .collect();
    println!(
        "{duration:?}: {offered} offered, {proven} proven meanwhile, {} accepted and audited; \
         peak KiB resident in each quarter: {peaks:?}",
        bank.book.answered() - before
    );
    assert!(status["backlog"].as_u64().unwrap() <= BACKLOG);
    assert!(offered >= 10 * proven && bank.book.answered() > before);
    assert!(peaks[3] <= peaks[1] + peaks[1] / 4, "memory grows");
}
