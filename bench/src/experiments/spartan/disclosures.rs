//! One customer of a service with a million requests: checking a disclosure on an auditor's word,
//! against verifying the trace, and reading one history. The checks are runs of `sumac-verify`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sumac_apps::ledger;
use sumac_client::{Disclosed, DisclosureFile};

use crate::experiments::workloads::{Ledger, account};
use crate::harness::{Bench, Node, Order, Relay, Role, Service, ServiceOptions};
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target, number};

/// How many holders' histories are read, and how many disclosures are checked.
const SAMPLES: usize = 20;

/// The verifier, which is built beside this program.
pub(crate) fn verifier() -> Result<PathBuf> {
    let path = std::env::current_exe()?.with_file_name("sumac-verify");
    ensure!(
        path.is_file(),
        "`disclosures` needs {path:?}; build it with `cargo build --release -p sumac-verify`"
    );
    Ok(path)
}

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    let cores = measure::cores();
    let node = Node::start(bench, &ledger::program(), Role::Local { cores })?;
    let mut ledger = Ledger::on(Service::start(&node, ServiceOptions::new(()).history())?)?;
    let (holders, total) = bench.pick((100_000, 1_000_000), (30, 90));
    ledger.grow(holders)?;
    while let left @ 1.. = total - ledger.service.status()?.executed as usize {
        let tasks = ledger.transfers(left.min(100_000));
        ledger.service.prove(&tasks, Order::Any)?;
    }
    let (service, status) = (&ledger.service, ledger.service.status()?);
    let (histories, reading) = histories(bench, service, holders)?;
    let listed = histories.iter().map(Vec::len).sum::<usize>();

    let desk = Desk::new(bench, service)?;
    let whole = desk.attest()?;
    let (mut slowest, mut most_bytes) = (0.0f64, 0);
    for (at, history) in histories.iter().enumerate() {
        let (time, bytes) = desk.check(&history[at % history.len()])?;
        (slowest, most_bytes) = (slowest.max(time), most_bytes.max(bytes));
    }

    let (requests, epochs) = (number(total as f64), number(status.epochs as f64));
    let title = format!("Checking one of {requests} requests, in {epochs} epochs");
    let mut checks = Table::new(&title, &["by"], ["wall time, s", "bytes"]);
    checks.row(&["verifying the trace"], [whole, status.trace_bytes as f64]);
    checks.row(&["an attestation"], [slowest, most_bytes as f64]);

    let headings = ["requests in it", "wall time, ms", "server, CPU ms"];
    let mut history = Table::new("Reading a whole history", &["of"], headings);
    let each = listed as f64 / SAMPLES as f64;
    history.row(&["a holder"], [each, reading.wall * 1e3, reading.cpu * 1e3]);
    let mut disk = Table::new("On the server's disk", &["in"], ["bytes for each request"]);
    for name in ["trace", "index", "history"] {
        let bytes = size(&service.root().join(name))?;
        disk.row(&[name], [bytes as f64 / total as f64]);
    }
    Ok(Findings {
        tables: vec![checks, history, disk],
        targets: vec![
            Target::at_most(
                8000.0,
                most_bytes as f64,
                "bytes to check a disclosure, beyond the genesis",
            ),
            Target::at_least(
                1000.0,
                whole / slowest,
                "the time to verify the trace over the time to check a disclosure",
            ),
        ],
    })
}

/// The histories of some holders, and the wall time and the server's CPU time for each.
fn histories(
    bench: &Bench,
    service: &Service,
    holders: usize,
) -> Result<(Vec<Vec<Disclosed>>, Spent)> {
    let read = async |holder: usize| {
        let (reader, mut after, mut requests) = (account(holder), 0, Vec::new());
        loop {
            let page = service.client().history(&reader, after).await?;
            requests.extend(page.requests);
            after = page.through;
            if !page.has_more {
                return Ok::<_, anyhow::Error>(requests);
            }
        }
    };
    // Holder 0 issues to all.
    let sampled = (1..=SAMPLES).map(|at| at * (holders - 1) / SAMPLES);
    let cpu = service.node().usage()?.cpu;
    let (histories, spent) = timed(|| {
        sampled
            .map(|at| bench.block_on(read(at)))
            .collect::<Result<_>>()
    });
    let cpu = service.node().usage()?.cpu - cpu;
    Ok((histories?, Spent { cpu, ..spent }.per(SAMPLES)))
}

fn size(path: &Path) -> Result<u64> {
    match path.is_dir() {
        true => fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum(),
        false => Ok(path.metadata()?.len()),
    }
}

/// A folder in which the verifier runs, with an auditor's key.
struct Desk<'a> {
    service: &'a Service<'a>,
    folder: PathBuf,
    auditor: String,
}

impl<'a> Desk<'a> {
    fn new(bench: &Bench, service: &'a Service<'a>) -> Result<Self> {
        let mut desk = Self {
            service,
            folder: bench.scratch("desk"),
            auditor: String::new(),
        };
        fs::create_dir(&desk.folder)?;
        desk.auditor = desk.verify(&["keygen", "key"])?.0.trim().to_owned();
        Ok(desk)
    }

    /// What it printed, and its wall time. It must exit with 0.
    fn verify(&self, words: &[&str]) -> Result<(String, f64)> {
        let mut command = Command::new(verifier()?);
        command.env("SUMAC_SERVICE", self.service.client().service().to_string());
        let (output, spent) = timed(|| command.current_dir(&self.folder).args(words).output());
        let output = output?;
        let [out, errors] = [output.stdout, output.stderr].map(String::from_utf8);
        ensure!(output.status.success(), "{words:?}: {}{}", out?, errors?);
        Ok((out?, spent.wall))
    }

    /// The time to verify the whole trace, from its file and on all cores.
    fn attest(&self) -> Result<f64> {
        let trace = std::path::absolute(self.service.root().join("trace"))?;
        let trace = trace.to_str().context("the path of --out is not UTF-8")?;
        let words = ["attest", trace, "--key", "key", "--out", "attestation"];
        Ok(self.verify(&words)?.1)
    }

    /// The best time to check a request, and all bytes that the checker needs but the genesis: both
    /// files, and the connection in both directions.
    fn check(&self, request: &Disclosed) -> Result<(f64, u64)> {
        let name = format!("{}.disclosure", request.reply().seq());
        _ = fs::remove_file(self.folder.join(&name));
        DisclosureFile::create(self.folder.join(&name))?.write(request.reply().disclosure())?;
        let check = |server: &str| {
            let trust = ["--attestation", "attestation", "--auditor", &self.auditor];
            self.verify(&[&["disclosure", &name, "--server", server], &trust[..]].concat())
        };
        let url = self.service.url();
        let relay = Relay::to(url.trim_start_matches("http://").parse()?)?;
        check(&relay.address.to_string())?;
        let files = size(&self.folder.join(&name))? + size(&self.folder.join("attestation"))?;
        let bytes = relay.bytes()? + files - self.service.genesis()?.to_bytes().len() as u64;
        let mut best = f64::INFINITY;
        for _ in 0..3 {
            best = best.min(check(url)?.1);
        }
        Ok((best, bytes))
    }
}
