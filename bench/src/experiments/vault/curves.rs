//! Accesses a second against the address space, and against a simulated link's latency and bandwidth.

use anyhow::Result;
use sumac_vault::Cipher;

use super::goals::{Costs, power_of_two};
use super::protocol::Cycle;
use super::slow_link::Network;
use super::trio::BARE_BYTES;
use super::workload::Workload;
use super::{cycle, trio};
use crate::harness::Bench;
use crate::report::{Findings, Table, number};

const RATE: &str = "accesses a second";

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    let workload = Workload {
        records: bench.pick(1 << 12, 1 << 8),
        address_bits: 31,
    };
    Ok(Findings {
        tables: vec![
            address_spaces(bench)?,
            latencies(bench, workload)?,
            bandwidths(bench, workload)?,
        ],
        targets: Vec::new(),
    })
}

fn table(by: &str, records: usize, label: &str, figures: &[&str]) -> Table {
    let records = power_of_two(records.ilog2());
    let title = format!("Accesses a second to {records} records, by {by}");
    Table::new(&title, &[label], figures).plotting(0..1)
}

fn measure(bench: &Bench, plan: Cycle) -> Result<Costs> {
    Ok(cycle::run(bench, Cipher::default(), plan)?.0)
}

fn address_spaces(bench: &Bench) -> Result<Table> {
    let records = bench.pick(1 << 13, 1 << 8);
    let spaces: &[u32] = bench.pick(&[16, 19, 22, 25, 28, 31], &[16, 31]);
    let mut turns = Vec::from_iter(spaces.iter().map(|_| Vec::new()));
    for _ in 0..bench.rounds(2) {
        for (&address_bits, turns) in spaces.iter().zip(&mut turns) {
            let plan = Cycle {
                workload: Workload {
                    records,
                    address_bits,
                },
                network: None,
                only_last_filling: false,
            };
            turns.push(measure(bench, plan)?);
        }
    }
    let figures = [RATE, "rounds", "kB"];
    let mut table = table("the address space", records, "addresses", &figures);
    for (bits, turns) in spaces.iter().zip(turns) {
        if let Some(best) = turns.iter().max_by(|a, b| a.rate().total_cmp(&b.rate())) {
            let figures = [best.rate(), best.traffic.rounds, best.traffic.kilobytes()];
            table.row(&[&power_of_two(*bits)], figures);
        }
    }
    Ok(table)
}

fn latencies(bench: &Bench, workload: Workload) -> Result<Table> {
    let figures = [RATE, "rounds", "a bare round, measured ms"];
    let mut table = table("latency", workload.records, "one way", &figures);
    for ms in bench.pick::<&[f64]>(&[0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0], &[0.125, 0.5]) {
        let network = Some(Network {
            latency: ms / 1e3,
            byte_time: 0.0,
        });
        let round = trio::round(bench, (500.0 / ms) as usize, BARE_BYTES, network)?;
        let plan = Cycle {
            workload,
            network,
            only_last_filling: true,
        };
        let costs = measure(bench, plan)?;
        let figures = [costs.rate(), costs.traffic.rounds, 1e3 * round.wall];
        table.row(&[&format!("{ms} ms")], figures);
    }
    Ok(table)
}

fn bandwidths(bench: &Bench, workload: Workload) -> Result<Table> {
    /// The seconds for which each message of the check occupies its line.
    const MESSAGE_TIME: f64 = 0.01;
    let figures = [RATE, "long messages, measured Mbit/s"];
    let mut table = table("bandwidth", workload.records, "each line", &figures);
    for megabits in bench.pick::<&[f64]>(&[10.0, 30.0, 100.0, 300.0, 1000.0], &[30.0, 100.0]) {
        let byte_time = 8.0 / (megabits * 1e6);
        let network = Some(Network {
            latency: 0.0,
            byte_time,
        });
        let bytes = (MESSAGE_TIME / byte_time) as usize;
        let round = trio::round(bench, bench.pick(50, 10), bytes, network)?;
        let plan = Cycle {
            workload,
            network,
            only_last_filling: false,
        };
        let figures = [
            measure(bench, plan)?.rate(),
            8e-6 * bytes as f64 / round.wall,
        ];
        table.row(&[&format!("{} Mbit/s", number(*megabits))], figures);
    }
    Ok(table)
}
