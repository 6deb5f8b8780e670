//! The memory alone, against the records that it holds: its targets, and where its time and bytes go.

use anyhow::Result;
use sumac_vault::Cipher;

use super::goals::{Costs, Goal, power_of_two};
use super::meter::{ByPart, Part};
use super::protocol::{Cycle, Usage};
use super::workload::Workload;
use super::{cycle, trio};
use crate::harness::Bench;
use crate::report::{Findings, Table, Target};

const ADDRESS_BITS: u32 = 31;
/// For 2¹⁶ records, and for 2²⁰.
const GOALS: [Goal; 2] = [
    Goal {
        rounds: 35.0,
        kilobytes: 35.0,
        rate: 800.0,
        cpu_ms: 1.5,
    },
    Goal {
        rounds: 42.0,
        kilobytes: 45.0,
        rate: 600.0,
        cpu_ms: 1.8,
    },
];
/// What an access took with the program of GigaDORAM's authors.
const AUTHORS_CPU_MS: f64 = 1.7;

struct Row {
    name: String,
    costs: Costs,
    noted_cpu: ByPart,
    bare_round: Usage,
}

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    // The records, as powers of two. The last and the middle one have targets.
    let sizes: &[u32] = bench.pick(&[12, 14, 16, 18, 20], &[8, 9, 10]);
    let middle = sizes.len() / 2;
    let rows = sizes
        .iter()
        .map(|size| measure(bench, Cipher::LowMc, *size));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let aes = measure(bench, Cipher::Aes, sizes[middle])?;
    let (small, large) = (&rows[middle], &rows[sizes.len() - 1]);

    let title = format!(
        "An access to 8-byte values among {} addresses",
        power_of_two(ADDRESS_BITS)
    );
    let (mut table, mut targets) = (Costs::table(&title, "records"), Vec::new());
    for (row, goal) in [small, large].into_iter().zip(&GOALS) {
        row.costs.add_to(&mut table, &row.name);
        targets.extend(goal.judge(&mut table, &format!("{} records", row.name), &row.costs));
    }
    aes.costs.add_to(&mut table, &aes.name);
    let (costs, what) = (&large.costs, |what| {
        format!("{what}, {} records", large.name)
    });
    let megabytes = costs.megabytes.into_iter().fold(0.0, f64::max);
    targets.extend([
        Target::at_most(15.0, costs.pause, what("seconds of a cleansing")),
        Target::at_most(2000.0, megabytes, what("MB of a party")),
        Target::at_most(
            0.5,
            costs.cpu_ms() / AUTHORS_CPU_MS,
            what("CPU time over that of the authors' program in another run"),
        ),
    ]);

    let (mut floor, detailed) = (Costs::floor_table(), [small, large, &aes]);
    for row in detailed {
        row.costs.add_beside(&mut floor, &row.name, row.bare_round);
    }
    let mut curve =
        Costs::table("Accesses a second, by the records held", "records").plotting(0..1);
    (rows.iter()).for_each(|row| row.costs.add_to(&mut curve, &row.name));
    Ok(Findings {
        tables: vec![table, floor, times(detailed), bytes(detailed), curve],
        targets,
    })
}

fn measure(bench: &Bench, cipher: Cipher, size: u32) -> Result<Row> {
    let name = power_of_two(size) + if cipher == Cipher::Aes { ", AES" } else { "" };
    eprintln!("  {name}");
    let plan = Cycle {
        workload: Workload {
            records: 1 << size,
            address_bits: ADDRESS_BITS,
        },
        network: None,
        only_last_filling: false,
    };
    let bare_round = trio::bare_round(bench)?;
    let (costs, noted_cpu) = cycle::run(bench, cipher, plan)?;
    Ok(Row {
        name,
        costs,
        noted_cpu,
        bare_round,
    })
}

/// Every rebuild is timed, and the rest is divided as in the accesses that were. The cipher and the cache
/// compute between the same messages, so a link cannot tell their times apart.
fn times(rows: [&Row; 3]) -> Table {
    let parts = ["cipher and cache", "table queries", "merges", "cleansing"];
    let mut table = Table::new("CPU µs of an access", &["records"], parts).plotting(0..parts.len());
    for row in rows {
        let of = |part: Part| row.noted_cpu[part as usize];
        let (first, queries) = (of(Part::Cipher) + of(Part::Cache), of(Part::Queries));
        let (merges, cleansing) = (of(Part::Merges), of(Part::Cleansing));
        let scale = (row.costs.usage.cpu - merges - cleansing) / (first + queries);
        let times = [first * scale, queries * scale, merges, cleansing];
        table.row(&[&row.name], times.map(|time| 1e6 * time));
    }
    table
}

fn bytes(rows: [&Row; 3]) -> Table {
    let parts = [
        (Part::Cipher, "cipher"),
        (Part::Cache, "cache"),
        (Part::Queries, "table queries"),
        (Part::Merges, "merges"),
        (Part::Cleansing, "cleansing"),
    ];
    let mut table = Table::new("kB of an access", &["records"], parts.map(|(_, name)| name));
    for row in rows {
        let bytes = parts.map(|(part, _)| row.costs.traffic.bytes[part as usize] / 1e3);
        table.row(&[&row.name], bytes);
    }
    table
}
