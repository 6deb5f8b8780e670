//! A large state, made by real requests, under ten times the transfers that it can take. Then its
//! whole trace is verified.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use sumac_apps::ledger;
use sumac_proto::Refusal;
use sumac_proto::v1::SubmitRequest;
use sumac_proto::v1::sumac_client::SumacClient;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval};

use crate::experiments::workloads::Ledger;
use crate::harness::{Bench, Node, Order, Role, Stop};
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target, cores, number};

/// A little over the target, since the last answers of each period take time too.
const OVERLOAD: f64 = 11.0;
const PERIODS: usize = 5;
/// How often the calls that are due go out.
const TICK: Duration = Duration::from_millis(5);
/// Together these hold more calls than a server takes at once, so that slow answers do not slow the
/// flood.
const CONNECTIONS: usize = 40;
const MAX_UNANSWERED: usize = CONNECTIONS * 256;

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    ensure!(measure::cores() >= 2, "this experiment needs two cores");
    // Making the flood's calls takes about as much as refusing them, so it gets half the cores.
    let (all, half) = (measure::cores(), measure::cores() / 2);
    let start = |cores| Node::start(bench, &ledger::program(), Role::Local { cores });
    let (whole, flooded) = (start(all)?, start(half)?);
    let (mut ledger, records) = (Ledger::open(&whole)?, bench.pick(1_000_000, 100));

    let headings = [
        "audited a second",
        "whole server, CPU ms each",
        "server at peak, MB",
    ];
    let title = format!("A ledger that grows to {} accounts", number(records as f64));
    let (mut growing, mut peaks) = (
        Table::new(&title, &["requests", "on"], headings),
        Vec::new(),
    );
    let mut note = |what, node: &Node, count, each: Spent| {
        let peak = node.take_peak_memory()?;
        growing.row(
            &[what, &cores(count)],
            [each.wall.recip(), each.cpu * 1e3, peak],
        );
        peaks.push(peak);
        anyhow::Ok(each.wall.recip())
    };
    let transfers = |ledger: &mut Ledger| {
        let tasks = ledger.transfers(4 * whole.round("transfer", 1)?);
        ledger.service.prove(&tasks, Order::Any)
    };
    note("an issue to each", &whole, all, ledger.grow(records)?)?;
    note("then transfers", &whole, all, transfers(&mut ledger)?)?;
    let restart = ledger.service.move_to(&flooded, Stop::Clean)?;
    let capacity = note(
        "transfers after a restart",
        &flooded,
        half,
        transfers(&mut ledger)?,
    )?;

    let (before, mut flood) = (ledger.service.status()?.audited, Flood::default());
    let mut findings = flood.measure(&flooded, &mut ledger, capacity, &mut peaks)?;
    findings.tables.insert(0, growing);
    let what = format!("the server's peak MB at {} records", number(records as f64));
    findings
        .targets
        .push(Target::at_most(1000.0, highest(&peaks), what));

    ledger.service.await_proofs()?;
    let (verdict, verifying) = timed(|| ledger.service.verify());
    let audited = verdict?.audited;
    ensure!(
        audited == before + flood.accepted,
        "{} requests were accepted, and {} audited",
        flood.accepted,
        audited - before
    );
    let megabytes = ledger.service.status()?.trace_bytes as f64 / 1e6;
    let mut table = Table::new("The whole run", &["what"], ["figure"]);
    for (what, figure) in [
        ("requests, all of them audited", audited as f64),
        ("the restart, s", restart),
        ("the trace, MB", megabytes),
        ("verifying it, CPU s", verifying.cpu),
        ("verifying it, wall time, s", verifying.wall),
    ] {
        table.row(&[what], [figure]);
    }
    findings.tables.push(table);
    Ok(findings)
}

fn highest(peaks: &[f64]) -> f64 {
    peaks.iter().copied().fold(0.0, f64::max)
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
    /// Overloads a server that can take `capacity` transfers a second. Adds each period's peak
    /// memory to `peaks`.
    fn measure(
        &mut self,
        node: &Node,
        ledger: &mut Ledger,
        capacity: f64,
        peaks: &mut Vec<f64>,
    ) -> Result<Findings> {
        let headings = ["calls a second", "accepted a second", "server at peak, MB"];
        let mut table = Table::new("Then too many transfers", &["minute"], headings);
        let period = node
            .bench
            .pick(Duration::from_secs(60), Duration::from_millis(200));
        let (mut total, first) = (0.0, peaks.len());
        for minute in 1..=PERIODS {
            let (calls, accepted) = (self.calls, self.accepted);
            let seconds = node
                .bench
                .block_on(self.run(ledger, OVERLOAD * capacity, period))?;
            let peak = node.take_peak_memory()?;
            let rates =
                [self.calls - calls, self.accepted - accepted].map(|count| count as f64 / seconds);
            table.row(&[&minute.to_string()], [rates[0], rates[1], peak]);
            peaks.push(peak);
            total += seconds;
        }
        let (peaks, offered) = (&peaks[first..], self.calls as f64 / total);
        let targets = vec![
            Target::at_least(
                10.0,
                offered / capacity,
                "the calls of the overload over the transfers that the server can take",
            ),
            Target::at_most(
                1.1,
                highest(&peaks[PERIODS - 2..]) / highest(&peaks[..2]),
                "peak memory in the last two minutes of overload over that in the first two",
            ),
        ];
        Ok(Findings {
            tables: vec![table],
            targets,
        })
    }

    /// Makes `rate` calls a second for a `period`, and waits for their answers. Gives the seconds that
    /// this took.
    async fn run(&mut self, ledger: &mut Ledger<'_>, rate: f64, period: Duration) -> Result<f64> {
        let mut clients = Vec::new();
        for _ in 0..CONNECTIONS {
            clients.push(SumacClient::connect(ledger.service.url().to_owned()).await?);
        }
        ledger.service.client().refresh().await?;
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
