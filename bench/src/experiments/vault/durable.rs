//! Three real servers, with their journals, and real clients over gRPC.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use sumac_client::vault::layout::{ACCESSES, CHUNK_BYTES};
use sumac_client::vault::{Settings, standings};
use sumac_doram::{Cipher, Params};

use super::goals::{Costs, Goal, power_of_two};
use super::protocol::{Ask, Usage};
use super::replicas;
use super::requests::Client;
use super::trio::{self, Trio};
use crate::harness::{Bench, wait_for};
use crate::measure;
use crate::report::{Findings, Table};

/// As many as a batch has requests.
const CLIENTS: usize = 8;
const GOAL: Goal = Goal {
    rounds: 35.0,
    kilobytes: 85.0,
    rate: 400.0,
    cpu_ms: 3.0,
};
/// How often the size of a party's folder is read.
const DISK_WATCH: Duration = Duration::from_millis(20);

/// What the clients have seen of a cycle.
struct Served {
    usage: Usage,
    /// The seconds of each request, from the shortest on.
    latencies: Vec<f64>,
    most_on_disk: u64,
}

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    let params = Params::new(Cipher::default(), CHUNK_BYTES);
    // A quick run fills only a little of the smallest vault.
    let records: usize = bench.pick(1 << 16, 1 << 8);
    let (size, filling) = (records.max(params.least_size), params.cache - params.stash);
    let requests = (size / filling * filling).div_ceil(ACCESSES);

    let mut trio = Trio::new(bench, params.cipher)?;
    let data = trio
        .folders
        .each_ref()
        .map(|folder| folder.join(sumac_vault::DATA_FOLDER));
    serve(bench, &trio)?;
    let connect = |seed| Client::connect(&trio.file, seed as u64, records / CLIENTS);
    let mut clients = bench.block_on(try_join_all((0..CLIENTS).map(connect)))?;
    bench.block_on(try_join_all(clients.iter_mut().map(Client::fill)))?;
    // A restart cleanses, so a cycle starts here.
    restart(bench, &mut trio, &mut clients, size)?;

    let bare_round = trio::bare_round(bench)?;
    let served = cycle(bench, &trio, &data[0], &mut clients, requests)?;
    let on_disk = measure::on_disk(&data[0])?;
    let mut alone = bench.block_on(clients[0].mix(bench.pick(600, 10)))?;
    alone.sort_by(f64::total_cmp);
    let megabytes = trio.ask(&Ask::PeakMemory)?;
    let restart = restart(bench, &mut trio, &mut clients, size)?;
    bench.block_on(try_join_all(clients.iter_mut().map(|it| it.mix(2))))?;
    trio.kill();

    let settings = sumac_vault::Settings {
        params,
        max_records: trio.file.max_records,
    };
    let costs = Costs {
        traffic: replicas::traffic(&data, settings, requests)?,
        usage: served.usage,
        pause: quantile(&served.latencies, 1.0),
        megabytes,
    };
    let name = power_of_two(records.ilog2());
    let title = format!("A durable access to {CHUNK_BYTES}-byte values, with {CLIENTS} clients");
    let (mut table, mut floor) = (Costs::table(&title, "records"), Costs::floor_table());
    costs.add_to(&mut table, &name);
    costs.add_beside(&mut floor, &name, bare_round);
    let targets = GOAL.judge(&mut table, &format!("{name} durable records"), &costs);

    let title = format!("Milliseconds for a request of {ACCESSES} accesses");
    let mut waits = Table::new(&title, &["clients"], ["median", "99th percentile"]);
    for (clients, sorted) in [(1, &alone), (CLIENTS, &served.latencies)] {
        let figures = [0.5, 0.99].map(|share| 1e3 * quantile(sorted, share));
        waits.row(&[&clients.to_string()], figures);
    }
    let figures = [
        "a restart of all three, s",
        "a party's disk after a cleansing, MB",
        "the most seen in a cycle, MB",
    ];
    let mut disks = Table::new("Restarts and disks", &["records"], figures);
    let most = served.most_on_disk.max(on_disk);
    disks.row(&[&name], [restart, on_disk as f64 / 1e6, most as f64 / 1e6]);
    Ok(Findings {
        tables: vec![table, floor, waits, disks],
        targets: targets.into(),
    })
}

/// Starts the servers, and gives the vault's size once all three serve.
fn serve(bench: &Bench, trio: &Trio) -> Result<u64> {
    trio.ask::<()>(&Ask::Serve)?;
    wait_for("the vault", || {
        let standings = bench.block_on(standings(&trio.file, &Settings::default()));
        let sizes = standings.map(|it| it.ok().filter(|it| it.serving).map(|it| it.size));
        Ok(sizes.into_iter().min().flatten())
    })
}

/// Kills all three. It gives the seconds from their new start until they serve.
fn restart(bench: &Bench, trio: &mut Trio, clients: &mut [Client], size: usize) -> Result<f64> {
    trio.kill();
    let start = Instant::now();
    trio.start()?;
    let found = serve(bench, trio)?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(found == size as u64, "the size is {found}, not {size}");
    let reconnecting = clients.iter_mut().map(|it| it.reconnect(&trio.file));
    bench.block_on(try_join_all(reconnecting))?;
    Ok(seconds)
}

/// Has all clients send a cycle's `requests` between them.
fn cycle(
    bench: &Bench,
    trio: &Trio,
    data: &Path,
    clients: &mut [Client],
    requests: usize,
) -> Result<Served> {
    let (old_files, before) = (files(data)?, trio.ask::<Usage>(&Ask::Usage)?);
    let mut most_on_disk = 0;
    let watch = async {
        loop {
            // It fails if a file goes meanwhile.
            most_on_disk = most_on_disk.max(measure::on_disk(data).unwrap_or(0));
            tokio::time::sleep(DISK_WATCH).await;
        }
    };
    let send = async {
        let each = clients.iter_mut().enumerate();
        let each = each.map(|(number, client)| client.mix((requests + number) / CLIENTS));
        let mut latencies = try_join_all(each).await?.concat();
        // Servers answer before they save what they have cleansed. A further request waits for that.
        latencies.extend(clients[0].mix(1).await?);
        anyhow::Ok(latencies)
    };
    let mut latencies = bench.block_on(async {
        tokio::select! {
            latencies = send => latencies,
            never = watch => never,
        }
    })?;
    let after = trio.ask::<Usage>(&Ask::Usage)?;
    ensure!(
        files(data)?.is_disjoint(&old_files),
        "the cycle has had no cleansing, which replaces every file"
    );
    latencies.sort_by(f64::total_cmp);
    let parties = [0, 1, 2].map(|number| after[number].since(before[number]));
    Ok(Served {
        usage: Usage::of_each(parties, latencies.len() * ACCESSES),
        latencies,
        most_on_disk,
    })
}

fn files(folder: &Path) -> Result<HashSet<OsString>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    names.collect()
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}
