//! Two worker processes against two local threads, and what the operator costs when it proves
//! nothing itself.

use anyhow::{Result, ensure};
use sumac_apps::ledger;
use sumac_primitives::Backend;

use super::workloads::Ledger;
use crate::harness::{Bench, NatsServer, Node, Order, Role, Usage, wait_for};
use crate::measure::{self, Spent};
use crate::report::{Findings, Table, Target};

const WORKERS: usize = 2;
/// The stages that handle one request at a time. They have different locks and threads, so the
/// slowest of them limits the operator, and their sum is a cautious bound.
const SERIAL_STAGES: [&str; 5] = ["commit", "reexecute", "journal", "feed", "append"];
/// How requests reach the operator. Concurrent transfers among so few holders often conflict.
const ARRIVALS: [(Order, &str); 2] = [
    (Order::AsGiven, "on an ordered stream"),
    (Order::Any, "as concurrent calls on eight accounts"),
];

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    ensure!(
        measure::cores() >= WORKERS,
        "this experiment needs two cores"
    );
    let server = NatsServer::start(bench)?;
    let nats = server.url()?;
    let start = |role| Node::start(bench, &ledger::program(), role);
    let local = start(Role::Local { cores: WORKERS })?;
    let operator = start(Role::Dispatcher { nats: nats.clone() })?;
    let workers = [
        start(Role::Worker { nats: nats.clone() })?,
        start(Role::Worker { nats })?,
    ];
    workers
        .iter()
        .chain([&local])
        .try_for_each(|node| node.prepare("transfer"))?;
    wait_for("the workers to join", || {
        Ok((operator.workers()? == WORKERS).then_some(()))
    })?;
    let mut ledgers = [Ledger::open(&local)?, Ledger::open(&operator)?];

    // A service's first batch pays once for threads, and for the tables that verify its proofs.
    for ledger in &mut ledgers {
        let tasks = ledger.transfers(local.round("transfer", 1)?);
        ledger.service.prove(&tasks, Order::AsGiven)?;
    }

    let count = local.round("transfer", bench.pick(16, 2))?;
    let workers_cpu = || {
        workers
            .iter()
            .map(|node| Ok(node.usage()?.cpu))
            .sum::<Result<f64>>()
    };
    let mut best = [Spent::NEVER; 2];
    let mut costs = ARRIVALS.map(|_| OwnCost::default());
    for _ in 0..bench.rounds(2) {
        for ((order, _), own) in ARRIVALS.into_iter().zip(&mut costs) {
            let tasks = ledgers[0].transfers(count);
            best[0].keep_best(ledgers[0].service.prove(&tasks, order)?);
            let (usage, proving) = (operator.usage()?, workers_cpu()?);
            best[1].keep_best(ledgers[1].service.prove(&tasks, order)?);
            own.add(count, &usage, &operator.usage()?, workers_cpu()? - proving);
        }
    }
    ledgers[1].service.verify()?;

    let title = format!("{} transfers a second", bench.counted());
    let mut table = Table::new(&title, &["proving on"], ["transfers"]);
    table.row(&["two local threads"], [best[0].wall.recip()]);
    table.row(&["two workers, over NATS"], [best[1].wall.recip()]);
    let what = "the throughput of two workers over that of two local threads";
    let mut findings = Findings {
        tables: vec![table],
        targets: vec![Target::at_least(0.85, best[0].wall / best[1].wall, what)],
    };
    for ((_, arrival), own) in ARRIVALS.into_iter().zip(costs) {
        own.report(arrival, &mut findings);
    }
    // Spartan's proofs cost about what the operator does, so no such bound is its aim.
    (findings.targets).retain(|_| bench.settings.backend == Backend::Groth16);
    Ok(findings)
}

/// CPU time, summed over all rounds.
#[derive(Default)]
struct OwnCost {
    requests: usize,
    operator: Usage,
    proving: f64,
}

impl OwnCost {
    fn add(&mut self, requests: usize, before: &Usage, after: &Usage, proving: f64) {
        self.requests += requests;
        self.proving += proving;
        self.operator.cpu += after.cpu - before.cpu;
        for (stage, time) in &after.stages {
            let spent = time - before.stages.get(stage).unwrap_or(&0.0);
            *self.operator.stages.entry(stage.clone()).or_default() += spent;
        }
    }

    fn report(&self, arrival: &str, findings: &mut Findings) {
        let Usage { cpu, stages, .. } = &self.operator;
        let is_serial = |stage: &str| SERIAL_STAGES.contains(&stage);
        let serial: f64 = stages
            .iter()
            .filter(|(stage, _)| is_serial(stage))
            .map(|(_, time)| time)
            .sum();
        let headings = ["CPU µs a transfer", "proving over this"];
        let mut table = Table::new(
            &format!("The operator's own cost for transfers {arrival}"),
            &["stage", "runs"],
            headings,
        );
        let mut row = |stage: &str, runs: &str, time: f64| {
            table.row(
                &[stage, runs],
                [time * 1e6 / self.requests as f64, self.proving / time],
            );
        };
        for (stage, &time) in stages.iter().filter(|(_, time)| **time > 0.0) {
            row(
                stage,
                if is_serial(stage) {
                    "serially"
                } else {
                    "in parallel"
                },
                time,
            );
        }
        row(
            "the rest: gRPC, NATS, verifying proofs",
            "in parallel",
            cpu - stages.values().sum::<f64>(),
        );
        row("all serial stages", "", serial);
        row("the whole operator", "", *cpu);
        row("proving, on the workers", "", self.proving);
        findings.tables.push(table);
        findings.targets.extend([
            Target::at_least(
                50.0,
                self.proving / cpu,
                format!("proving's CPU time over the operator's own, {arrival}"),
            ),
            Target::at_least(
                512.0,
                self.proving / serial,
                format!("proving's CPU time over the operator's serial stages, {arrival}"),
            ),
        ]);
    }
}
