//! Requests of every method of the apps, in full batches. All of them are accepted.

use anyhow::Result;
use sumac_primitives::Backend;

use super::streams::{App, apps};
use crate::harness::{Bench, Node, Order, Role, Service};
use crate::measure::{self, Spent};
use crate::report::{self, Findings, Table};

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    let cores = measure::cores();
    // Spartan's batches depend on the epoch.
    let has_batches = bench.settings.backend == Backend::Groth16;
    let headings = [report::cores(cores)].into_iter();
    let headings = headings.chain(has_batches.then(|| "a batch holds".into()));
    let title = format!("{} requests a second", bench.counted());
    let mut table = Table::new(&title, &["program", "method"], headings).plotting(0..1);
    for app in apps(bench.settings.hash) {
        let keys = bench.keys(&app.program)?;
        for (stream, rate) in app.streams.iter().zip(rates(bench, &app, cores)?) {
            let batch = has_batches
                .then(|| keys.largest(stream.method))
                .transpose()?;
            let figures = [rate].into_iter().chain(batch.map(|id| id.size().into()));
            table.row(&[app.program.name(), stream.method], figures);
        }
    }
    Ok(Findings {
        tables: vec![table],
        targets: Vec::new(),
    })
}

/// Each method's best rate. The trace must verify at the end.
fn rates(bench: &Bench, app: &App, cores: usize) -> Result<Vec<f64>> {
    let node = Node::start(bench, &app.program, Role::Local { cores })?;
    let service = Service::start(&node, (app.options)().full_batches())?;
    service.prove(&app.opening, Order::AsGiven)?;
    let mut rates = Vec::new();
    for stream in &app.streams {
        if !bench.settings.quick {
            node.prepare(stream.method)?;
        }
        let count = node.round(stream.method, bench.pick(2 * cores, 1))?;
        let mut best = Spent::NEVER;
        for round in 0..bench.rounds(2) {
            let tasks: Vec<_> = (round * count..(round + 1) * count)
                .map(&stream.task)
                .collect();
            best.keep_best(service.prove(&tasks, Order::AsGiven)?);
        }
        rates.push(best.wall.recip());
    }
    service.verify()?;
    Ok(rates)
}
