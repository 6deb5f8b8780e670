//! An epoch with one transfer, and a restart, against the size of the state.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use sumac_apps::ledger;
use sumac_primitives::Backend;

use crate::experiments::workloads::Ledger;
use crate::harness::{Bench, Node, Order, Role, Stop};
use crate::measure::{self, Spent};
use crate::report::{Findings, Table, Target, number};

/// After each epoch, so that its writes include those that follow it in the background.
const SETTLE: Duration = Duration::from_secs(1);

/// The Spice paper audits 1,000,000 records in 3.63 minutes on 1,024 cores.
const PAPER_CORE_SECONDS: f64 = 3.63 * 60.0 * 1024.0;

/// What one size of the state costs.
struct Costs {
    epoch: Spent,
    megabytes: f64,
    written: f64,
    trace_bytes: f64,
    /// After a clean stop, and after a crash.
    restarts: [f64; 2],
}

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    let sizes @ [small, _, large, _] = bench.pick(
        [10_000, 100_000, 1_000_000, 10_000_000],
        [10, 100, 1000, 10_000],
    );
    let headings = [
        "CPU s",
        "wall time, s",
        "server at peak, MB",
        "disk writes, kB",
        "trace, kB",
        "restart, s",
        "after a crash, s",
    ];
    let mut table = Table::new("An epoch with one transfer", &["records"], headings).plotting(0..1);
    let mut all = Vec::new();
    for records in sizes {
        let costs = costs(bench, records)?;
        let figures = [
            costs.epoch.cpu,
            costs.epoch.wall,
            costs.megabytes,
            costs.written / 1e3,
            costs.trace_bytes / 1e3,
            costs.restarts[0],
            costs.restarts[1],
        ];
        table.row(&[&number(records as f64)], figures);
        all.push(costs);
    }

    let audit = groth16_audit(bench, small)?;
    let projected = audit * (large / small) as f64;
    let mut peer = Table::new("Auditing a whole state", &["records", "backend"], ["CPU s"]);
    let (small, large) = (number(small as f64), number(large as f64));
    peer.row(&[&small, "Groth16"], [audit]);
    peer.row(&[&large, "Groth16, projected"], [projected]);
    peer.row(&["1,000,000", "the paper's"], [PAPER_CORE_SECONDS]);

    let (costs, epoch) = (
        &all[2],
        format!("an epoch with one transfer on {large} records"),
    );
    let growth = all
        .windows(2)
        .map(|pair| pair[1].epoch.cpu / pair[0].epoch.cpu);
    let targets = vec![
        Target::at_least(
            3000.0,
            projected / costs.epoch.cpu,
            format!("the CPU time of Groth16's audit over that of {epoch}"),
        ),
        Target::at_most(
            1000.0,
            costs.written / 1e3,
            format!("kB written to disk by {epoch}"),
        ),
        Target::at_most(
            160.0,
            costs.trace_bytes / 1e3,
            format!("kB of trace for {epoch}"),
        ),
        Target::at_most(
            11.0,
            growth.fold(0.0, f64::max),
            "an epoch's CPU time over that on a tenth of the records, at worst",
        ),
    ];
    Ok(Findings {
        tables: vec![table, peer],
        targets,
    })
}

fn start(backend: Backend, bench: &Bench) -> Result<Node<'_>> {
    let cores = measure::cores();
    Node::under(backend, bench, &ledger::program(), Role::Local { cores })
}

/// Each restart is in a new process, which inherits no memory and no tables.
fn costs(bench: &Bench, records: u64) -> Result<Costs> {
    let fresh = || start(Backend::Spartan, bench);
    let (loader, node, last) = (fresh()?, fresh()?, fresh()?);
    let mut ledger = Ledger::preloaded(&loader, records)?;
    let restart = ledger.service.move_to(&node, Stop::Clean)?;
    let mut epoch = || {
        let (tasks, before) = (ledger.transfers(1), ledger.service.status()?.trace_bytes);
        let spent = ledger.service.prove(&tasks, Order::Any)?;
        sleep(bench.pick(SETTLE, Duration::ZERO));
        anyhow::Ok((spent, ledger.service.status()?.trace_bytes - before))
    };
    // The first builds the tables of generators.
    epoch()?;

    let (rounds, before) = (bench.pick(4, 1), node.usage()?.written);
    let (mut best, mut trace_bytes) = (Spent::NEVER, 0);
    for _ in 0..rounds {
        let (spent, bytes) = epoch()?;
        best.keep_best(spent);
        trace_bytes = trace_bytes.max(bytes);
    }
    Ok(Costs {
        epoch: best,
        megabytes: node.take_peak_memory()?,
        written: (node.usage()?.written - before) / f64::from(rounds),
        trace_bytes: trace_bytes as f64,
        restarts: [restart, ledger.service.move_to(&last, Stop::Crash)?],
    })
}

fn groth16_audit(bench: &Bench, records: u64) -> Result<f64> {
    let node = start(Backend::Groth16, bench)?;
    let ledger = Ledger::preloaded(&node, records)?;
    node.build_tables(node.keys.mapper()?)?;
    let before = node.usage()?.cpu;
    ensure!(
        !ledger.service.audit()?,
        "an audit balanced over records that no request wrote"
    );
    Ok(node.usage()?.cpu - before)
}
