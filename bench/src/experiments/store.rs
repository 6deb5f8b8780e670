//! Gets and puts on the paper's key-value store.

use anyhow::Result;
use rand::Rng;
use rand::distributions::{Distribution, WeightedIndex};
use sumac_apps::kv;
use sumac_primitives::Backend;

use super::workloads::{self, HOLDERS, account, preloaded_store};
use crate::harness::{Bench, Node, Order, Role, Task};
use crate::measure::{self, Spent};
use crate::report::{self, Findings, Table, Target, number};

const METHODS: [&str; 2] = ["get", "put"];

/// One stream of requests.
#[derive(Clone, Copy, PartialEq)]
struct Case {
    method: &'static str,
    keys: u64,
    zipfian: bool,
}

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    let sizes @ [_, small, large] = bench.pick([1, 1000, 1_000_000], [1, 100, 1000]);
    let streams = [
        (1, false),
        (small, false),
        (small, true),
        (large, false),
        (large, true),
    ];
    let cases = METHODS.map(|method| {
        streams.map(|(keys, zipfian)| Case {
            method,
            keys,
            zipfian,
        })
    });
    let cases = cases.as_flattened();
    let counts = bench.pick(measure::core_counts(), vec![measure::cores()]);
    let columns = counts
        .iter()
        .map(|&cores| rates(bench, cores, &sizes, cases));
    let columns = columns.collect::<Result<Vec<_>>>()?;

    let headings = counts.iter().map(|&count| report::cores(count));
    let title = format!("{} operations a second", bench.counted());
    let mut table =
        Table::new(&title, &["method", "keys", "drawn"], headings).plotting(0..counts.len());
    for (row, case) in cases.iter().enumerate() {
        let drawn = if case.zipfian { "Zipfian" } else { "uniform" };
        table.row(
            &[case.method, &number(case.keys as f64), drawn],
            columns.iter().map(|rates| rates[row]),
        );
    }

    // One cell of the table drifts by several percent, so a stream's rate is its mean over both
    // methods and all numbers of cores.
    let mean = |stream: (u64, bool)| {
        let cells = columns.iter().flat_map(|rates| cases.iter().zip(rates));
        let own = cells.filter(|(case, _)| (case.keys, case.zipfian) == stream);
        let logs: Vec<f64> = own.map(|(_, rate)| rate.ln()).collect();
        (logs.iter().sum::<f64>() / logs.len() as f64).exp()
    };
    let worst = |a, b| mean(a).min(mean(b)) / mean((small, false));
    let base = format!("over that at {} uniform keys", number(small as f64));
    let at_large = format!("throughput at {} keys {base}", number(large as f64));
    let mut targets = vec![
        Target::at_least(0.9, worst((large, false), (large, true)), at_large),
        Target::at_least(
            0.9,
            worst((small, true), (large, true)),
            format!("throughput with Zipfian keys {base}"),
        ),
    ];
    // Spartan's rate includes the audit, which does grow with the state.
    targets.retain(|_| bench.settings.backend == Backend::Groth16);
    Ok(Findings {
        tables: vec![table],
        targets,
    })
}

/// Each case's best rate. There is a service for each size, and they take turns on one node.
fn rates(bench: &Bench, cores: usize, sizes: &[u64], cases: &[Case]) -> Result<Vec<f64>> {
    let node = Node::start(bench, &kv::program(), Role::Local { cores })?;
    let start = |&keys| preloaded_store(&node, keys);
    let services = sizes.iter().map(start).collect::<Result<Vec<_>>>()?;
    for method in METHODS {
        node.prepare(method)?;
    }
    let (mut rng, mut best) = (workloads::seeded(), vec![Spent::NEVER; cases.len()]);
    for _ in 0..bench.rounds(4) {
        for (case, best) in cases.iter().zip(&mut best) {
            let count = node.round(case.method, bench.pick(2 * cores, 1))?;
            let tasks = tasks(*case, count, &mut rng)?;
            let service = &services[sizes.partition_point(|&size| size < case.keys)];
            best.keep_best(service.prove(&tasks, Order::Any)?);
        }
    }
    Ok(best.iter().map(|spent| spent.wall.recip()).collect())
}

fn tasks(case: Case, count: usize, rng: &mut impl Rng) -> Result<Vec<Task>> {
    /// A prime that spreads the popular keys over the store.
    const STRIDE: u64 = 7919;
    // As in the paper, Zipf's exponent is 1.
    let weight = |rank: u64| if case.zipfian { 1.0 / rank as f64 } else { 1.0 };
    let ranks = WeightedIndex::new((1..=case.keys).map(weight))?;
    // One caller would meet the limit on its rate.
    let callers = Vec::from_iter((0..HOLDERS).map(account));
    let task = |number: usize| {
        let caller = &callers[number % HOLDERS];
        let key = ranks.sample(rng) as u64 * STRIDE % case.keys;
        match case.method {
            "get" => Task::new(caller, kv::get(key)),
            _ => Task::new(caller, kv::put(key, rng.r#gen())),
        }
    };
    Ok((0..count).map(task).collect())
}
