//! What a query costs the server, against the same read as a request with its Groth16 proof.

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use sumac_apps::ledger;
use sumac_primitives::Backend;

use super::workloads::{FORTUNE, HOLDERS, Ledger, account, code};
use crate::harness::{Bench, Node, Order, Role, Service, Task};
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target};

const CONCURRENT_CALLS: usize = 64;

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    let cores = measure::cores();
    let start = |backend| Node::under(backend, bench, &ledger::program(), Role::Local { cores });
    let nodes = [start(Backend::Groth16)?, start(Backend::Spartan)?];
    let ledgers = [Ledger::open(&nodes[0])?, Ledger::open(&nodes[1])?];
    nodes[0].prepare("balance")?;
    let (count, mut best) = (bench.pick(10_000, 50), [Spent::NEVER; 5]);
    for _ in 0..bench.pick(3, 1) {
        let requests = balances(nodes[0].round("balance", bench.pick(8, 1))?);
        best[0].keep_best(ledgers[0].service.prove(&requests, Order::Any)?);
        for (side, best) in best[1..].chunks_mut(2).enumerate() {
            let (node, service) = (&nodes[side], &ledgers[side].service);
            best[0].keep_best(queries(node, service, count, CONCURRENT_CALLS)?);
            best[1].keep_best(queries(node, service, count, 1)?);
        }
    }

    let headings = ["a second", "whole server, CPU µs each", "times cheaper"];
    let mut table = Table::new("The ledger's balance", &["as", "backend"], headings);
    let labels = [
        ["a request, proven in full batches", "Groth16"],
        ["a query, 64 at once", "Groth16"],
        ["a query, one at a time", "Groth16"],
        ["a query, 64 at once", "Spartan"],
        ["a query, one at a time", "Spartan"],
    ];
    for (labels, spent) in labels.iter().zip(best) {
        let figures = [spent.wall.recip(), spent.cpu * 1e6, best[0].cpu / spent.cpu];
        table.row(labels, figures);
    }
    let dearest = best[1..].iter().map(|spent| spent.cpu).fold(0.0, f64::max);
    Ok(Findings {
        tables: vec![table],
        targets: vec![Target::at_least(
            50.0,
            best[0].cpu / dearest,
            "Groth16's CPU time for a proven balance over the dearest query's",
        )],
    })
}

fn balances(count: usize) -> Vec<Task> {
    let balance = |at| Task::new(&account(at % HOLDERS), ledger::balance(code(0)));
    (0..count).map(balance).collect()
}

/// The wall time and the node's CPU time for each. They must leave the trace as it is.
fn queries(node: &Node, service: &Service, count: usize, at_once: usize) -> Result<Spent> {
    let (holders, call) = (
        Vec::from_iter((0..HOLDERS).map(account)),
        ledger::balance(code(0)),
    );
    let (before, cpu) = (service.status()?, node.usage()?.cpu);
    let ask = |at: usize| (service.client()).query(&holders[at % HOLDERS], "balance", call.args());
    let answers = stream::iter(0..count).map(ask).buffer_unordered(at_once);
    let (answers, spent) = timed(|| node.bench.block_on(answers.try_collect::<Vec<_>>()));
    let (cpu, after) = (node.usage()?.cpu - cpu, service.status()?);
    ensure!(
        (answers?.iter()).all(|answer| answer.result() == Ok(&[FORTUNE.into()])),
        "a query has the wrong answer"
    );
    ensure!(
        (before.executed, before.trace_bytes) == (after.executed, after.trace_bytes),
        "queries have changed the trace"
    );
    Ok(Spent { cpu, ..spent }.per(count))
}
