//! A large state, made by real requests, under ten times the transfers that it can take. Then its
//! whole trace is verified.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use sumac_apps::ledger;
use sumac_proto::Refusal;
use sumac_proto::v1::SubmitRequest;
use sumac_proto::v1::sumac_client::SumacClient;
use tokio::runtime::Builder;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval};

use crate::experiments::workloads::Ledger;
use crate::harness::{Bench, Node, Order, Role, Stop};
use crate::measure::{self, timed};
use crate::report::{Findings, Table, Target, number};

/// A little over the target, since the last answers of each period take time too.
const OVERLOAD: f64 = 10.5;
const PERIODS: usize = 5;
/// How often the calls that are due go out.
const TICK: Duration = Duration::from_millis(5);
/// Together these hold more calls than a server takes at once, so that slow answers do not slow the
/// flood.
const CONNECTIONS: usize = 40;
const MAX_UNANSWERED: usize = CONNECTIONS * 256;
/// The flood competes with the server's threads for the cores, and one thread would lose.
const THREADS: usize = 4;

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    let cores = measure::cores();
    let start = || Node::start(bench, &ledger::program(), Role::Local { cores });
    let (node, next) = (start()?, start()?);
    let (mut ledger, records) = (Ledger::open(&node)?, bench.pick(1_000_000, 100));
    let issue = ledger.grow(records)?;
    let tasks = ledger.transfers(3 * node.round("transfer", 1)?);
    let transfer = ledger.service.prove(&tasks, Order::Any)?;
    let (capacity, mut peaks) = (transfer.wall.recip(), vec![node.take_peak_memory()?]);
    let mut growing = Table::new(
        &format!("A ledger that grows to {} accounts", number(records as f64)),
        &["requests"],
        ["audited a second", "whole server, CPU ms each"],
    );
    for (what, each) in [("an issue to each", issue), ("then transfers", transfer)] {
        growing.row(&[what], [each.wall.recip(), each.cpu * 1e3]);
    }

    let headings = ["calls a second", "accepted a second", "server at peak, MB"];
    let mut table = Table::new("Then too many transfers", &["minute"], headings);
    table.row(&["before"], [None, None, Some(peaks[0])]);
    let period = bench.pick(Duration::from_secs(60), Duration::from_millis(200));
    let (before, mut flood) = (ledger.service.status()?.audited, Flood::default());
    let mut flooded = 0.0;
    let runtime = Builder::new_multi_thread()
        .worker_threads(THREADS)
        .enable_all()
        .build()?;
    for minute in 1..=PERIODS {
        let (calls, accepted) = (flood.calls, flood.accepted);
        bench.block_on(ledger.service.client().refresh())?;
        let seconds = runtime.block_on(flood.run(&mut ledger, OVERLOAD * capacity, period))?;
        flooded += seconds;
        peaks.push(node.take_peak_memory()?);
        let rates = [flood.calls - calls, flood.accepted - accepted];
        let rates = rates.map(|count| count as f64 / seconds);
        table.row(&[&minute.to_string()], [rates[0], rates[1], peaks[minute]]);
    }

    ledger.service.await_proofs()?;
    let restart = ledger.service.move_to(&next, Stop::Clean)?;
    let (verdict, verifying) = timed(|| ledger.service.verify());
    let audited = verdict?.audited;
    ensure!(
        audited == before + flood.accepted,
        "{} requests were accepted, and {} audited",
        flood.accepted,
        audited - before
    );
    let headings = [
        "requests",
        "restart, s",
        "trace, MB",
        "verifying it, CPU s",
        "verifying it, wall time, s",
    ];
    let mut verified = Table::new("Afterwards", &[], headings);
    let megabytes = ledger.service.status()?.trace_bytes as f64 / 1e6;
    verified.row(
        &[],
        [
            audited as f64,
            restart,
            megabytes,
            verifying.cpu,
            verifying.wall,
        ],
    );

    let highest = |peaks: &[f64]| peaks.iter().copied().fold(0.0, f64::max);
    let offered = flood.calls as f64 / flooded;
    let targets = vec![
        Target::at_least(
            10.0,
            offered / capacity,
            "the calls of the overload over the transfers that the server can take",
        ),
        Target::at_most(
            1.1,
            highest(&peaks[4..]) / highest(&peaks[1..3]),
            "peak memory in the last two minutes of overload over that in the first two",
        ),
        Target::at_most(
            1000.0,
            highest(&peaks),
            format!("the server's peak MB at {} records", number(records as f64)),
        ),
    ];
    Ok(Findings {
        tables: vec![growing, table, verified],
        targets,
    })
}

/// Callers who heed no advice to wait.
#[derive(Default)]
struct Flood {
    calls: u64,
    accepted: u64,
    /// Sent again before any new one is signed, so that signing leaves the server its cores.
    refused: Vec<SubmitRequest>,
}

impl Flood {
    /// Makes `rate` calls a second for a `period`, and waits for their answers. Gives the seconds that
    /// this took.
    async fn run(&mut self, ledger: &mut Ledger<'_>, rate: f64, period: Duration) -> Result<f64> {
        let mut clients = Vec::new();
        for _ in 0..CONNECTIONS {
            clients.push(SumacClient::connect(ledger.service.url().to_owned()).await?);
        }
        self.refused.clear();
        let (started, first) = (Instant::now(), self.calls);
        let (mut unanswered, mut ticks) = (JoinSet::new(), interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while started.elapsed() < period || !unanswered.is_empty() {
            tokio::select! {
                Some(answered) = unanswered.join_next() => self.note(answered?)?,
                _ = ticks.tick() => {
                    let due = first + (rate * started.elapsed().min(period).as_secs_f64()) as u64;
                    let has_room = |open: usize| open < MAX_UNANSWERED && started.elapsed() < period;
                    while self.calls < due && has_room(unanswered.len()) {
                        let mut client = clients[self.calls as usize % CONNECTIONS].clone();
                        let request = self.next(ledger)?;
                        unanswered.spawn(async move {
                            let answer = client.submit(request.clone()).await;
                            (request, answer.map(drop))
                        });
                    }
                }
            }
        }
        Ok(started.elapsed().as_secs_f64())
    }

    fn next(&mut self, ledger: &mut Ledger) -> Result<SubmitRequest> {
        self.calls += 1;
        if let Some(request) = self.refused.pop() {
            return Ok(request);
        }
        let task = ledger.transfers(1);
        Ok(ledger.service.sign(&task)?[0].to_message())
    }

    fn note(&mut self, (request, answer): (SubmitRequest, tonic::Result<()>)) -> Result<()> {
        match answer.as_ref().map_err(Refusal::of) {
            Ok(()) => self.accepted += 1,
            Err(Some(Refusal::Overloaded { .. })) => self.refused.push(request),
            Err(_) => bail!("a call failed: {answer:?}"),
        }
        Ok(())
    }
}
