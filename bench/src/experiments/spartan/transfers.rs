//! Audited requests under Spartan, against proven ones under Groth16: what each costs the server,
//! how that scales with cores, and what the verifier then spends.

use anyhow::{Context, Result, ensure};
use sumac_apps::ledger;
use sumac_primitives::Backend;

use crate::experiments::streams;
use crate::experiments::verifier::Gain;
use crate::experiments::workloads::Ledger;
use crate::harness::{Bench, Node, Order, Role, Service, Stop};
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target, cores, number};

const BACKENDS: [Backend; 2] = [Backend::Spartan, Backend::Groth16];
const TWO_CORES: Role = Role::Local { cores: 2 };

/// Requests a second, from the Spice paper's Figures 9 and 10.
const PAPER: [(&str, f64); 3] = [
    ("a bare get or put", 1370.0),
    ("its fastest method", 1167.0),
    ("the dark pool's submit", 488.0),
];
const PAPER_CORES: usize = 512;

/// The best that some requests did.
#[derive(Clone, Copy)]
struct Best {
    server: Spent,
    client: f64,
}

impl Best {
    const NEVER: Self = Self {
        server: Spent::NEVER,
        client: f64::INFINITY,
    };

    fn keep(&mut self, (server, client): (Spent, f64)) {
        self.server.keep_best(server);
        self.client = self.client.min(client);
    }
}

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    ensure!(measure::cores() >= 2, "this experiment needs two cores");
    let start = |backend, role| Node::under(backend, bench, &ledger::program(), role);
    let one = start(Backend::Spartan, Role::Local { cores: 1 })?;
    let (two, peer) = (
        start(Backend::Spartan, TWO_CORES)?,
        start(Backend::Groth16, TWO_CORES)?,
    );
    let (mut ledger, mut groth16) = (Ledger::open(&two)?, Ledger::open(&peer)?);
    let accounts = bench.pick(100_000, 30);
    ledger.grow(accounts)?;
    peer.prepare("transfer")?;
    let before = [ledger.service.trace()?, groth16.service.trace()?];

    let [mut on_one, mut on_two, mut proven] = [Best::NEVER; 3];
    for _ in 0..bench.pick(4, 1) {
        for (node, best) in [(&one, &mut on_one), (&two, &mut on_two)] {
            ledger.service.move_to(node, Stop::Clean)?;
            // A whole backlog, so that one epoch is proven while the next is executed.
            let tasks = ledger.transfers(2 * node.round("transfer", 1)?);
            best.keep(ledger.service.prove_with_client(&tasks, Order::Any)?);
            let tasks = groth16.transfers(peer.round("transfer", bench.pick(8, 2))?);
            proven.keep(groth16.service.prove_with_client(&tasks, Order::Any)?);
        }
    }
    let [submit, proven_submit] = submits(bench)?;

    let headings = [
        "a second",
        "whole server, CPU ms each",
        "client, CPU ms each",
    ];
    let title = format!(
        "Audited under Spartan, on {} accounts; proven under Groth16",
        number(accounts as f64)
    );
    let mut table = Table::new(&title, &["request", "backend", "on"], headings);
    for (request, backend, count, best) in [
        ("transfer", "Spartan", 1, on_one),
        ("transfer", "Spartan", 2, on_two),
        ("transfer", "Groth16", 2, proven),
        ("the dark pool's submit", "Spartan", 2, submit),
        ("the dark pool's submit", "Groth16", 2, proven_submit),
    ] {
        let figures = [
            best.server.wall.recip(),
            best.server.cpu * 1e3,
            best.client * 1e3,
        ];
        table.row(&[request, backend, &cores(count)], figures);
    }
    for (request, rate) in PAPER {
        let figures = [Some(rate), Some(PAPER_CORES as f64 * 1e3 / rate), None];
        table.row(&[request, "the paper's", &cores(PAPER_CORES)], figures);
    }
    // Beside a server on one core the client has another. On two, it may take from them.
    let shared = if measure::cores() == 2 {
        on_two.client / 2.0
    } else {
        0.0
    };
    let over = |method| {
        format!("Groth16's CPU time for a proven {method} over Spartan's for an audited one")
    };
    let mut findings = Findings {
        tables: vec![table],
        targets: vec![
            Target::at_least(
                20.0,
                proven.server.cpu / on_two.server.cpu,
                over("transfer"),
            ),
            Target::at_least(
                20.0,
                proven_submit.server.cpu / submit.server.cpu,
                over("submit"),
            ),
            Target::at_least(
                1.7,
                on_one.server.wall / (on_two.server.wall - shared),
                "transfers a second on two cores over those on one, the client's time apart",
            ),
        ],
    };
    findings.tables.push(signing(&mut ledger, &mut groth16)?);
    verifying(
        bench,
        [&ledger.service, &groth16.service],
        &before,
        &mut findings,
    )?;
    Ok(findings)
}

/// The dark pool's `submit` under each backend. The orders depend on each other, so they go in order.
fn submits(bench: &Bench) -> Result<[Best; 2]> {
    let (app, mut best) = (streams::dark_pool(), [Best::NEVER; 2]);
    let stream = app.streams.iter().find(|stream| stream.method == "submit");
    let stream = stream.context("the dark pool has no `submit`")?;
    for (backend, best) in BACKENDS.into_iter().zip(&mut best) {
        let node = Node::under(backend, bench, &app.program, TWO_CORES)?;
        let service = Service::start(&node, (app.options)().full_batches())?;
        service.prove(&app.opening, Order::AsGiven)?;
        node.prepare(stream.method)?;
        let count = node.round(stream.method, bench.pick(16, 1))?;
        let tasks = Vec::from_iter((0..count).map(&stream.task));
        best.keep(service.prove_with_client(&tasks, Order::AsGiven)?);
        service.verify()?;
    }
    Ok(best)
}

fn signing<'a>(spartan: &mut Ledger<'a>, groth16: &mut Ledger<'a>) -> Result<Table> {
    let mut table = Table::new("Signing a transfer", &["backend"], ["client, CPU µs"]);
    for (backend, ledger) in [("Spartan", spartan), ("Groth16", groth16)] {
        let tasks = ledger.transfers(2000);
        let (signed, spent) = timed(|| ledger.service.sign(&tasks));
        table.row(&[backend], [spent.per(signed?.len()).cpu * 1e6]);
    }
    Ok(table)
}

fn verifying(
    bench: &Bench,
    services: [&Service; 2],
    before: &[Vec<u8>; 2],
    findings: &mut Findings,
) -> Result<()> {
    let after = [services[0].trace()?, services[1].trace()?];
    let mut gains = [0, 1].map(|side| Gain::new(services[side], &before[side], &after[side]));
    // Groth16's trace is short, so its time needs more rounds to settle.
    for (gain, rounds) in gains.iter_mut().zip([1, 9]) {
        (0..bench.pick(rounds, 1)).try_for_each(|_| gain.round())?;
    }
    let headings = ["CPU µs each", "bytes of trace each"];
    let mut table = Table::new(
        "Verifying those transfers on one thread",
        &["backend"],
        headings,
    );
    let each @ [[spartan, bytes], [groth16, _]] = gains.each_ref().map(Gain::each);
    for (backend, [time, bytes]) in ["Spartan, with its epochs", "Groth16"]
        .into_iter()
        .zip(each)
    {
        table.row(&[backend], [time * 1e6, bytes]);
    }
    findings.tables.push(table);
    findings.targets.extend([
        Target::at_most(320.0, bytes, "bytes of trace for a transfer"),
        Target::at_most(
            3.0,
            spartan / groth16,
            "the verifier's time for a transfer over Groth16's",
        ),
    ]);
    Ok(())
}
