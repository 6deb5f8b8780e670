//! Replays of real data: every request is proven, audited and verified, and the results are held
//! against a file of expected ones.

mod orders;
mod payments;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use sumac_circuits::{Call, Data};
use sumac_client::Reply;

use crate::harness::Bench;
use crate::report::{Findings, Table};

#[derive(clap::Subcommand)]
pub(crate) enum Replay {
    /// Payment orders, as one paying bank and its receiving ones, and reconcile the banks
    #[command(name = "replay-payments")]
    Payments {
        /// The `order.asc` of the PKDD'99 financial data set
        file: PathBuf,
        /// CSV of `bank,payments,total` that the receiving banks must end with
        #[arg(long, value_name = "FILE")]
        expect: PathBuf,
    },
    /// Order flow, through the dark pool
    #[command(name = "replay-orders")]
    Orders {
        /// CSV of `order,action,side,price,quantity`; actions: limit, immediate, reduce, cancel
        file: PathBuf,
        /// CSV of `taker,maker,price,quantity`: the fills that must come out, in order
        #[arg(long, value_name = "FILE")]
        expect: PathBuf,
    },
}

/// What a replay did.
struct Totals {
    services: usize,
    requests: u64,
    trace_bytes: usize,
    /// The payments or fills that came out as expected.
    matched: usize,
}

impl Replay {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Payments { .. } => "replay-payments",
            Self::Orders { .. } => "replay-orders",
        }
    }

    pub(crate) fn run(&self, bench: &Bench) -> Result<Findings> {
        let started = Instant::now();
        let (what, totals) = match self {
            Self::Payments { file, expect } => ("payments", payments::run(bench, file, expect)?),
            Self::Orders { file, expect } => ("fills", orders::run(bench, file, expect)?),
        };
        let headings = [
            what,
            "services",
            "verified requests",
            "trace, kB",
            "seconds, with keys and audits",
        ];
        let mut table = Table::new(
            &format!("A replay that gave the expected {what}"),
            &[],
            headings,
        );
        let Totals {
            services,
            requests,
            trace_bytes,
            matched,
        } = totals;
        let counts =
            [matched, services, requests as usize, trace_bytes / 1000].map(|count| count as f64);
        table.row(
            &[],
            counts.into_iter().chain([started.elapsed().as_secs_f64()]),
        );
        Ok(Findings {
            tables: vec![table],
            targets: Vec::new(),
        })
    }
}

fn read_rows<T: DeserializeOwned>(path: &Path, delimiter: u8) -> Result<Vec<T>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .from_path(path);
    let rows = reader.and_then(|reader| reader.into_deserialize().collect());
    rows.with_context(|| format!("cannot read {path:?}"))
}

/// The result of a call that must have been accepted.
fn accepted<R: Data>(call: &Call<R>, reply: &Reply) -> Result<R> {
    let rejected = |reason| {
        anyhow!(
            "request {}, a {}, was rejected: {reason}",
            reply.seq(),
            call.method_name()
        )
    };
    Ok(call.result(reply.result().map_err(rejected)?))
}
