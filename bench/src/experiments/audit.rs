//! A whole audit, from the cut to the last mapper, against the size of the state.

use std::time::Instant;

use anyhow::{Result, ensure};
use sumac_apps::kv;
use sumac_trace::Verifier;

use super::workloads::preloaded_store;
use crate::harness::{Bench, Node, Role};
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target, number};

/// What one audit took.
struct Audit {
    spent: Spent,
    megabytes_before: f64,
    megabytes_at_peak: f64,
    verifying: Spent,
    trace_bytes: usize,
}

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    let sizes = bench.pick([1000, 10_000, 100_000], [10, 30, 60]);
    let headings = [
        "CPU ms a record",
        "wall time, s",
        "server before, MB",
        "server at peak, MB",
        "verifier, CPU ms",
        "trace, kB",
    ];
    let mut table = Table::new("An audit on all cores", &["records"], headings).plotting(0..1);
    let mut figures = Vec::new();
    for records in sizes {
        let audit = audit(bench, records)?;
        let each = audit.spent.cpu / records as f64;
        table.row(
            &[&number(records as f64)],
            [
                each * 1e3,
                audit.spent.wall,
                audit.megabytes_before,
                audit.megabytes_at_peak,
                audit.verifying.cpu * 1e3,
                audit.trace_bytes as f64 / 1e3,
            ],
        );
        figures.push((each, audit.megabytes_at_peak));
    }
    let [_, small, large] = sizes.map(|size| number(size as f64));
    let span = format!("at {large} records over that at {small}");
    let targets = vec![
        Target::at_most(
            1.15,
            figures[2].0 / figures[1].0,
            format!("an audit's CPU time for each record {span}"),
        ),
        Target::at_most(
            1.15,
            figures[2].1 / figures[1].1,
            format!("the server's peak memory in an audit {span}"),
        ),
    ];
    Ok(Findings {
        tables: vec![table],
        targets,
    })
}

/// Each audit has a process of its own, so that none inherits another's memory.
fn audit(bench: &Bench, records: u64) -> Result<Audit> {
    let node = Node::start(
        bench,
        &kv::program(),
        Role::Local {
            cores: measure::cores(),
        },
    )?;
    let service = preloaded_store(&node, records)?;
    node.build_tables(node.keys.mapper()?)?;
    let before = service.trace()?;
    node.take_peak_memory()?;
    let megabytes_before = node.take_peak_memory()?;

    let (cpu, started) = (node.usage()?.cpu, Instant::now());
    ensure!(
        !service.audit()?,
        "an audit balanced over records that no request wrote"
    );
    let spent = Spent {
        wall: started.elapsed().as_secs_f64(),
        cpu: node.usage()?.cpu - cpu,
    };
    let megabytes_at_peak = node.take_peak_memory()?;

    let trace = service.trace()?;
    let (verdict, verifying) =
        timed(|| Verifier::new(&trace[..], service.client().service()).run());
    verdict?;
    Ok(Audit {
        spent,
        megabytes_before,
        megabytes_at_peak,
        verifying,
        trace_bytes: trace.len() - before.len(),
    })
}
