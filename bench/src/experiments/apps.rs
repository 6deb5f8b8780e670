//! Proven requests of every method of the apps, in full batches. All of them are accepted.

use anyhow::Result;

use super::streams::{App, apps};
use crate::harness::{Bench, Node, Order, Role, Service};
use crate::measure::{self, Spent};
use crate::report::{self, Findings, Table};

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    let cores = measure::cores();
    let headings = [report::cores(cores), "a batch holds".into()];
    let title = "Proven requests a second";
    let mut table = Table::new(title, &["program", "method"], headings).plotting(0..1);
    for app in apps(bench.settings.hash) {
        let keys = bench.keys(&app.program)?;
        for (stream, rate) in app.streams.iter().zip(rates(bench, &app, cores)?) {
            let size = f64::from(keys.largest(stream.method)?.size());
            table.row(&[app.program.name(), stream.method], [rate, size]);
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
        let circuit = node.keys.largest(stream.method)?;
        if !bench.settings.quick {
            node.build_tables(circuit)?;
        }
        let count = usize::from(circuit.size()) * bench.pick(2 * cores, 1);
        let mut best = Spent::NEVER;
        for round in 0..bench.pick(2, 1) {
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
