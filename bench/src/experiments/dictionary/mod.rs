//! The experiments of Aardvark, on a real dictionary: commitments, validators and archives.
//!
//! A [`Site`] makes all blocks first, and is closed before any validator is timed, so that its threads
//! add no CPU time. Their contexts come from a [`Trapdoor`], since an archive would take many minutes.

mod commitments;
mod merkle;
mod mirror;
mod operations;
mod proofs;
mod site;
mod sizes;
mod transfers;
mod trapdoor;
mod validation;

use anyhow::Result;
use sumac_apps::{kv, ledger};
use sumac_dictionary_server::Runner;

use self::operations::{Operation, Writer};
use self::site::{Chain, Site};
use self::trapdoor::Trapdoor;
use self::validation::Costs;
use crate::experiments::workloads;
use crate::harness::Bench;
use crate::measure;
use crate::report::{Findings, Table, Target, cores, number};

/// An operation, with Aardvark's CPU ms for it, and the targets for that and for its contexts' bytes.
struct Goal {
    operation: Operation,
    aardvark: f64,
    cpu: f64,
    bytes: f64,
}

/// In this order, the deletions take the dictionary back to its first size.
const GOALS: [Goal; 3] = [
    Goal {
        operation: Operation::Modify,
        aardvark: 3.4,
        cpu: 0.12,
        bytes: 90.0,
    },
    Goal {
        operation: Operation::Insert,
        aardvark: 3.5,
        cpu: 0.16,
        bytes: 180.0,
    },
    Goal {
        operation: Operation::Delete,
        aardvark: 6.8,
        cpu: 0.30,
        bytes: 180.0,
    },
];
/// The operations a second of Aardvark's validator on 32 cores, at least and at most.
const AARDVARK_RATES: [f64; 2] = [1000.0, 3000.0];

/// Some blocks, and what they cost a validator. Only Aardvark's operations have a goal.
struct Row {
    name: String,
    chain: Chain,
    costs: Costs,
    goal: Option<&'static Goal>,
}

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    let (keys, blocks, in_a_block) = bench.pick((1_000_000, 10, 10_000), (5000, 3, 400));
    let (transfer_blocks, transfers_in_a_block) = bench.pick((4, 5000), (2, 200));
    let (trapdoor, suite) = (Trapdoor::new()?, bench.settings.hash);
    let commitments = commitments::run(bench, &trapdoor)?;
    let callers = Vec::from_iter((0..in_a_block).map(workloads::account));

    let named = Runner::new(&kv::program(), suite)?;
    let mut site = Site::new(bench, &trapdoor, named.describe(), &Writer)?;
    operations::load(&mut site, keys, &callers[0])?;
    let chains = GOALS
        .iter()
        .map(|goal| goal.operation.chain(&mut site, blocks, &callers));
    let chains = chains.collect::<Result<Vec<_>>>()?;
    let proofs = proofs::measure(&mut site, bench.rounds(3))?;
    let sizes = sizes::measure(site)?;

    let runner = Runner::new(&ledger::program(), suite)?;
    let mut site = Site::new(bench, &trapdoor, runner.describe(), &runner)?;
    let transfers = transfers::chain(
        &mut site,
        &runner,
        &callers,
        transfer_blocks,
        transfers_in_a_block,
    )?;
    site.archive.close()?;
    drop(site);

    let (mut rows, rounds) = (Vec::new(), bench.rounds(2));
    for (goal, chain) in GOALS.iter().zip(chains) {
        rows.push(Row {
            name: goal.operation.name().into(),
            costs: Costs::measure(&chain, &Writer, rounds)?,
            chain,
            goal: Some(goal),
        });
    }
    rows.push(Row {
        name: format!("transfer, among {} holders", number(callers.len() as f64)),
        costs: Costs::measure(&transfers, &runner, rounds)?,
        chain: transfers,
        goal: None,
    });

    let workload = format!(
        "{blocks} blocks of {} on {} keys",
        number(in_a_block as f64),
        number(keys as f64)
    );
    let parts = [
        commitments,
        rates(&rows, &workload),
        cpu_times(&rows),
        blocks_made(&rows),
        sizes,
    ];
    let mut findings = Findings::default();
    for part in parts {
        findings.tables.extend(part.tables);
        findings.targets.extend(part.targets);
    }
    findings.tables.push(proofs);
    Ok(findings)
}

fn rates(rows: &[Row], workload: &str) -> Findings {
    let counts = measure::core_counts();
    let title = format!("A validator's operations a second, over {workload}");
    let headings = counts.iter().map(|count| cores(*count));
    let mut table = Table::new(&title, &["operation"], headings).plotting(0..counts.len());
    // Two cores, unless the machine has only one.
    let (column, mut targets) = (counts.len().min(2) - 1, Vec::new());
    for Row {
        name, costs, goal, ..
    } in rows
    {
        let rates = Vec::from_iter(costs.whole.iter().map(|spent| spent.wall.recip()));
        let what = format!("operations a second on {}: {name}", cores(counts[column]));
        targets.extend(goal.map(|_| Target::at_least(AARDVARK_RATES[1], rates[column], what)));
        table.row(&[name], rates);
    }
    for (which, rate) in ["least", "most"].into_iter().zip(AARDVARK_RATES) {
        let figures = (0..counts.len()).map(|at| (at == counts.len() - 1).then_some(rate));
        table.row(&[&format!("Aardvark's {which}, on 32 cores")], figures);
    }
    Findings {
        tables: vec![table],
        targets,
    }
}

fn cpu_times(rows: &[Row]) -> Findings {
    let mut table = Table::new(
        "A validator's CPU ms for an operation, on one core",
        &["operation"],
        [
            "in all",
            "its signature",
            "the program's run",
            "the rest",
            "Aardvark's",
        ],
    );
    let mut targets = Vec::new();
    for Row {
        name, costs, goal, ..
    } in rows
    {
        let own = [
            costs.whole[0].cpu,
            costs.signatures.cpu,
            costs.program.cpu,
            costs.rest(),
        ];
        let own = own.into_iter().map(|seconds| Some(seconds * 1e3));
        table.row(&[name], own.chain([goal.map(|goal| goal.aardvark)]));
        let what = format!("CPU ms to validate, the signature and the program apart: {name}");
        targets.extend(goal.map(|goal| Target::at_most(goal.cpu, costs.rest() * 1e3, what)));
    }
    Findings {
        tables: vec![table],
        targets,
    }
}

fn blocks_made(rows: &[Row]) -> Findings {
    let mut table = Table::new(
        "The same blocks: their bytes, and an archive that stores them",
        &["operation"],
        [
            "its contexts, bytes",
            "a validator's window, MB",
            "buckets removed",
            "appended a second",
        ],
    );
    let mut targets = Vec::new();
    for Row {
        name, chain, goal, ..
    } in rows
    {
        let bytes = chain.each(chain.context_bytes as f64);
        let window = chain.window_bytes as f64 / 1e6;
        let appended = chain.each(chain.appending).recip();
        table.row(&[name], [bytes, window, chain.removed as f64, appended]);
        let what = format!("bytes of an operation's contexts: {name}");
        targets.extend(goal.map(|goal| Target::at_most(goal.bytes, bytes, what)));
    }
    for (which, bytes) in [("Aardvark's least", 100.0), ("Aardvark's most", 200.0)] {
        table.row(&[which], [Some(bytes), None, None, None]);
    }
    Findings {
        tables: vec![table],
        targets,
    }
}
