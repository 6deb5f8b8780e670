//! The ledger's transfers from end to end: what the server adds to the engine, how it scales, how
//! long a lone request waits, and what the verifier then spends.

use anyhow::{Result, ensure};
use rand::rngs::OsRng;
use rayon::prelude::*;
use sumac_apps::ledger;
use sumac_circuits::internal::Synthesizer;
use sumac_groth16::{Prover, TableBudget};
use sumac_primitives::Fr;

use super::verifier;
use super::workloads::Ledger;
use crate::harness::{Bench, Node, Order, Role, Service, ServiceOptions};
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target, cores};

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    ensure!(measure::cores() >= 2, "this experiment needs two cores");
    let start = |cores| Node::start(bench, &ledger::program(), Role::Local { cores });
    let nodes = [start(1)?, start(2)?];
    let circuit = nodes[0].keys.largest("transfer")?;
    let mut ledgers = [Ledger::open(&nodes[0])?, Ledger::open(&nodes[1])?];
    nodes
        .iter()
        .try_for_each(|node| node.build_tables(circuit))?;
    let engine = Engine::new(&nodes[0])?;
    let before = ledgers[1].service.trace()?;

    let (mut served, mut bare) = ([Spent::NEVER; 2], [Spent::NEVER; 2]);
    for _ in 0..bench.pick(5, 1) {
        for (index, ledger) in ledgers.iter_mut().enumerate() {
            let (threads, batches) = (index + 1, (index + 1) * bench.pick(4, 2));
            let tasks = ledger.transfers(batches * usize::from(circuit.size()));
            served[index].keep_best(ledger.service.prove(&tasks, Order::Any)?);
            bare[index].keep_best(engine.prove(threads, batches)?.per(tasks.len()));
        }
    }

    let mut findings = steady(served, bare);
    verifier::measure(&ledgers[1].service, &before, &mut findings)?;
    delays(&nodes[1], &mut ledgers[1], &mut findings)?;
    ledgers[1].service.verify()?;
    Ok(findings)
}

/// The engine alone, with tables and a witness at hand.
struct Engine {
    prover: Prover,
    witness: Vec<Fr>,
}

impl Engine {
    fn new(node: &Node) -> Result<Self> {
        let (keys, circuit) = (&node.keys.keys, node.keys.largest("transfer")?);
        let (r1cs, key) = keys.load(circuit)?;
        let prover = Prover::new(r1cs, key, &TableBudget::default())?;
        ensure!(prover.build_tables(), "the tables do not fit their budget");
        Ok(Self {
            prover,
            witness: Synthesizer(keys.machine()).sample_witness(circuit)?,
        })
    }

    fn prove(&self, threads: usize, proofs: usize) -> Result<Spent> {
        let pool = measure::pool(threads)?;
        let prove = |_| self.prover.prove(&self.witness, &mut OsRng).map(drop);
        let (outcome, spent) =
            timed(|| pool.install(|| (0..proofs).into_par_iter().try_for_each(prove)));
        outcome?;
        Ok(spent)
    }
}

fn steady(served: [Spent; 2], bare: [Spent; 2]) -> Findings {
    let headings = [
        "proven a second",
        "whole server, CPU ms each",
        "bare engine, CPU ms each",
    ];
    let mut table = Table::new("A steady stream of transfers", &["on"], headings);
    let mut targets = Vec::new();
    for (count, (served, bare)) in (1..).zip(served.iter().zip(bare)) {
        table.row(
            &[&cores(count)],
            [served.wall.recip(), served.cpu * 1e3, bare.cpu * 1e3],
        );
        let what = format!(
            "the server's CPU time for a transfer over the bare engine's, {}",
            cores(count)
        );
        targets.push(Target::at_most(1.15, served.cpu / bare.cpu, what));
    }
    let what = "transfers a second on two cores over those on one";
    targets.push(Target::at_least(1.8, served[0].wall / served[1].wall, what));
    Findings {
        tables: vec![table],
        targets,
    }
}

/// The lone transfer goes to a server with default settings, and its circuit has no tables. The
/// full batch has them.
fn delays(node: &Node, ledger: &mut Ledger, findings: &mut Findings) -> Result<()> {
    let mut idle = Ledger::on(Service::start(node, ServiceOptions::new(()))?)?;
    let size = node.keys.largest("transfer")?.size();
    let (mut lone, mut full) = (Spent::NEVER, Spent::NEVER);
    for _ in 0..node.bench.pick(7, 2) {
        let (one, batch) = (idle.transfers(1), ledger.transfers(size.into()));
        lone.keep_best(idle.service.prove(&one, Order::Any)?);
        full.keep_best(ledger.service.prove(&batch, Order::Any)?);
    }
    let (lone, full) = (lone.wall, full.wall * f64::from(size));
    let mut table = Table::new(
        "From sending to the proof in the trace, on two idle cores",
        &["sent"],
        ["ms"],
    );
    table.row(&["a lone transfer"], [lone * 1e3]);
    table.row(&[&format!("a full batch of {size}")], [full * 1e3]);
    findings.tables.push(table);
    findings.targets.push(Target::at_most(
        0.25,
        lone / full,
        "a lone transfer's time to its proof over a full batch's",
    ));
    Ok(())
}
