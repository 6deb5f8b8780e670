//! The experiments of b_verify, on a real registry: updates, the commit, and proofs.

mod site;

use anyhow::{Result, ensure};
use rand::Rng;
use sumac_client::registry::{Promise, Reader, Update};
use sumac_registry::internal::{Ask, Page, Step};
use sumac_trace::internal::wire::encode;

use self::site::{Load, Site};
use crate::harness::Bench;
use crate::measure::{self, Spent};
use crate::report::{Findings, Table, Target, number};

/// How many updates or questions a call has, for a client that gathers them.
const GATHERED: usize = 32;
/// The commits over which proofs are measured.
const COMMITS: usize = 10;

/// What a commit's worth of updates has cost the server.
#[derive(Clone, Copy)]
struct Updates {
    /// For each, from its sending to its durable promise.
    admission: Spent,
    /// For all.
    commit: Spent,
    count: usize,
}

impl Updates {
    fn cpu_each(&self) -> f64 {
        self.admission.cpu + self.commit.cpu / self.count as f64
    }
}

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    let (entries, count) = bench.pick((1_000_000, 100_000), (6400, 640));
    let rounds = bench.rounds(3);
    measure::take_peak_memory()?;
    let mut large = Site::load(bench, entries)?;
    let (memory, restart) = (measure::take_peak_memory()?, large.restart()?);
    let mut small = Site::load(bench, entries / 10)?;

    // Each of these is a registry, and how many updates a call has.
    let cases = [(true, 1), (true, GATHERED), (false, GATHERED)];
    let never = Updates {
        admission: Spent::NEVER,
        commit: Spent::NEVER,
        count,
    };
    let (mut best, mut primitives) = ([never; 3], Spent::NEVER);
    for _ in 0..rounds {
        for ((is_large, together), best) in cases.iter().zip(&mut best) {
            let site = if *is_large { &mut large } else { &mut small };
            let updates = site.draw(count)?;
            primitives.keep_best(signatures(site, &updates[..count / 10])?);
            best.admission
                .keep_best(site.put(&updates, *together)?.per(count));
            best.commit.keep_best(site.commit()?);
        }
    }
    drop(small);
    let mut updates = Table::new(
        &format!(
            "{} updates with two signatures each, from {} clients",
            number(count as f64),
            site::CLIENTS
        ),
        &["entries", "in each call"],
        [
            "durable, a second",
            "CPU µs each",
            "over its signatures alone",
            "the commit, s",
            "its CPU s",
        ],
    );
    for ((is_large, together), found) in cases.iter().zip(&best) {
        let size = number(if *is_large { entries } else { entries / 10 } as f64);
        let Updates {
            admission, commit, ..
        } = *found;
        let cost = found.cpu_each();
        let figures = [
            admission.wall.recip(),
            cost * 1e6,
            cost / primitives.cpu,
            commit.wall,
            commit.cpu,
        ];
        updates.row(&[&size, &together.to_string()], figures);
    }
    updates.row(
        &["b_verify's, 1,000,000", "1"],
        [Some(1112.0), None, None, Some(0.927), None],
    );

    let (sizes, [path, fresh]) = proof_sizes(&mut large, count / 10, bench.pick(1000, 20))?;
    let (served, [single, gathered]) = proofs_served(&large, bench.pick(64_000, 640), rounds)?;
    let mut start = Table::new("The server", &["entries"], ["memory, MB", "a restart, s"]);
    start.row(&[&number(entries as f64)], [memory, restart]);

    let [alone, together, tenth] = best;
    let each = |found: Updates, calls: &str| {
        [
            Target::at_most(
                150.0,
                found.cpu_each() * 1e6,
                format!("CPU µs for an update, {calls}"),
            ),
            Target::at_least(
                1e4,
                found.admission.wall.recip(),
                format!("durable updates a second, {calls}"),
            ),
        ]
    };
    let many = format!("{GATHERED} in each call");
    let others = [
        Target::at_most(
            0.25,
            alone.commit.cpu.max(together.commit.cpu),
            "CPU seconds for the commit",
        ),
        Target::at_least(4e4, single, "proofs for each CPU second, one in each call"),
        Target::at_least(4e4, gathered, format!("proofs for each CPU second, {many}")),
        Target::at_most(680.0, path, "bytes in a path"),
        Target::at_most(450.0, fresh, "bytes to stay fresh, for each commit"),
        Target::at_most(
            1.5,
            together.cpu_each() / tenth.cpu_each(),
            "an update's cost, over that with a tenth of the entries",
        ),
    ];
    let targets = each(alone, "one in each call")
        .into_iter()
        .chain(each(together, &many));
    Ok(Findings {
        tables: vec![updates, served, sizes, start],
        targets: targets.chain(others).collect(),
    })
}

/// What no server can do without, for each update: checking its signatures in batches, and signing
/// its promise.
fn signatures(site: &Site, updates: &[Update]) -> Result<Spent> {
    let (id, key) = (site.id(), site::key(0));
    let sign = |update: &Update| std::hint::black_box(Promise::sign(id, &key, update.id(id), 1));
    let (all_hold, spent) = measure::timed(|| {
        updates.iter().for_each(|update| _ = sign(update));
        updates.chunks(256).all(|some| Update::are_signed(id, some))
    });
    ensure!(all_hold, "a signature is wrong");
    Ok(spent.per(updates.len()))
}

/// Also gives the bytes of a path, and of one commit's step.
fn proof_sizes(site: &mut Site, changed: usize, sample: usize) -> Result<(Table, [f64; 2])> {
    let mut readers = Vec::new();
    for _ in 0..sample {
        let index = site.rng.gen_range(0..site.entries());
        let mut reader = Reader::of(site.id(), &site.descriptor(index)?);
        site.read(&mut reader)?;
        readers.push(reader);
    }
    let title = format!(
        "Bytes that keep an unchanged entry proven, over commits of {} updates",
        number(changed as f64)
    );
    let mut table =
        Table::new(&title, &["commits"], ["with the cache", "without it"]).plotting(0..2);
    let (mut rows, mut paths) = (Vec::new(), Vec::new());
    for _ in 0..COMMITS {
        let updates = site.draw(changed)?;
        site.put(&updates, GATHERED)?;
        site.commit()?;
        let (mut row, mut unchanged) = (Vec::new(), Vec::new());
        for mut reader in readers {
            let (head, entry) = (reader.head(), reader.entry());
            let (step, whole) = (
                site.advance(&mut reader)?,
                site.page(entry, Ask::Spot(None))?.1,
            );
            let (step, mut whole) = (first_step(&step)?, first_step(&whole)?);
            // A reader makes its entry's own leaf from the update.
            whole.diff.end = None;
            if reader.head() == head {
                row.push([encode(&step).len(), encode(&whole).len()].map(|bytes| bytes as f64));
                unchanged.push(reader);
            }
        }
        readers = unchanged;
        let mean = |column: usize| row.iter().map(|it| it[column]).sum::<f64>() / row.len() as f64;
        rows.push(mean(0));
        paths.push(mean(1));
    }
    for commits in [1, 2, 5, COMMITS] {
        let sums = [&rows, &paths].map(|bytes| bytes[..commits].iter().sum::<f64>());
        table.row(&[&commits.to_string()], sums);
    }
    table.row(&["b_verify's, 1"], [625.0, 994.0]);
    let means = [paths, rows].map(|bytes| bytes.iter().sum::<f64>() / COMMITS as f64);
    Ok((table, means))
}

fn first_step(page: &[u8]) -> Result<Step> {
    Ok(Page::from_bytes(page)?.steps.remove(0))
}

/// Also gives the lower rate of the two kinds of proof, with one and with many in a call.
fn proofs_served(site: &Site, count: usize, rounds: usize) -> Result<(Table, [f64; 2])> {
    let newest = site.newest()?;
    let behind = ("one commit's changes to a path", Ask::After(newest - 1));
    let whole = ("a whole path", Ask::Leap(newest));
    let cases = [
        (behind, 1),
        (behind, GATHERED),
        (whole, 1),
        (whole, GATHERED),
    ];
    let mut best = [Spent::NEVER; 4];
    for _ in 0..rounds {
        for (((_, ask), together), best) in cases.iter().zip(&mut best) {
            best.keep_best(
                site.get(
                    Load {
                        count,
                        together: *together,
                    },
                    *ask,
                )?
                .per(count),
            );
        }
    }
    let figures = ["a second", "for each CPU second of the server"];
    let mut table = Table::new("Proofs served", &["proof", "in each call"], figures);
    for (((what, _), together), spent) in cases.iter().zip(&best) {
        table.row(
            &[what, &together.to_string()],
            [spent.wall.recip(), spent.cpu.recip()],
        );
    }
    table.row(&["b_verify's", "1"], [Some(16_000.0), None]);
    Ok((
        table,
        [0, 1].map(|it| best[it].cpu.max(best[it + 2].cpu).recip()),
    ))
}
