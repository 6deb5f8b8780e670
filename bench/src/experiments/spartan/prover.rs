//! The argument against the crate `spartan2`, on the rows and witnesses of real transfers. No time
//! includes computing a witness, each includes committing to all of it, and every proof is verified.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::iter::zip;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rand::Rng;
use rand::rngs::OsRng;
use serde::Deserialize;
use sumac_apps::ledger;
use sumac_circuits::internal::spartan::Synthesizer;
use sumac_circuits::internal::{Invocation, Machine};
use sumac_groth16::write_wtns;
use sumac_primitives::spartan::{
    self, Inputs, Instance, Job, Part, Place, Point, R1cs, Seed, request_inputs,
};
use sumac_primitives::{Blinding, ExecutedRequest, Fr, Key, Record, Seq};
use sumac_spartan::{Witness, commit_all, commit_scalar};
use sumac_spartan_verifier::Statement;
use sumac_trace::internal::spartan::MAX_INSTANCES;

use crate::experiments::workloads::{HOLDERS, ledger_opening, seeded, transfers};
use crate::harness::{Bench, Task};
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target, cores, number};

pub(crate) const PEER: &str = "spartan2-peer";
const PROVERS: [&str; 3] = ["Sumac", "spartan2, Spartan", "spartan2, NeutronNova"];

pub(crate) fn run(bench: &Bench) -> Result<Findings> {
    let contest = Contest::new(bench)?;
    let (rows, instances) = (contest.r1cs.rows.len(), contest.witnesses.len());
    let title = format!(
        "CPU time of a proof of {} transfers of {} rows, in ns for each row",
        number(instances as f64),
        number(rows as f64)
    );
    let headings = PROVERS
        .iter()
        .chain(&["the faster of those / Sumac", "Sumac's wall time, ms"]);
    let (mut table, mut targets) = (
        Table::new(&title, &["on"], headings).plotting(0..3),
        Vec::new(),
    );
    for threads in 1..=measure::cores().min(2) {
        let (pool, mut sumac, mut peer) =
            (measure::pool(threads)?, Spent::NEVER, [f64::INFINITY; 2]);
        for _ in 0..bench.pick(2, 1) {
            // As the peer does, so that neither pays for its tables.
            for _ in 0..2 {
                sumac.keep_best(pool.install(|| contest.sumac())?);
            }
            let Report {
                spartan,
                neutron_nova,
                ..
            } = contest.peer(threads)?;
            peer = [peer[0].min(spartan), peer[1].min(neutron_nova)];
        }
        let (ratio, on) = (peer[0].min(peer[1]) / sumac.cpu, cores(threads));
        let nanos = [sumac.cpu, peer[0], peer[1]].map(|cpu| cpu * 1e9 / (rows * instances) as f64);
        table.row(&[&on], nanos.into_iter().chain([ratio, sumac.wall * 1e3]));
        targets.push(Target::at_least(
            1.2,
            ratio,
            format!("spartan2's CPU time over Sumac's, {on}"),
        ));
    }
    Ok(Findings {
        tables: vec![table],
        targets,
    })
}

/// One batch, ready for both provers.
struct Contest {
    r1cs: R1cs,
    publics: Vec<Vec<Fr>>,
    witnesses: Vec<Witness>,
    output: Fr,
    /// One instance's rows, and the wires of all.
    files: [PathBuf; 2],
}

/// What the peer prints. Times are the CPU seconds of its best proof.
#[derive(Deserialize)]
struct Report {
    rows: usize,
    instances: usize,
    spartan: f64,
    neutron_nova: f64,
}

impl Contest {
    fn new(bench: &Bench) -> Result<Self> {
        let machine = Machine::new(&ledger::program(), bench.settings.hash)?;
        let (synthesizer, mut rng) = (Synthesizer::new(&machine)?, seeded());
        let method = machine.schema().method_named("transfer");
        let (part, seed) = (
            Part::Method(method.context("the ledger has no transfer")?.0),
            Seed(rng.r#gen()),
        );
        let r1cs = synthesizer.circuits().r1cs(machine.schema(), part, seed);
        let r1cs = r1cs.context("a transfer has no rows")?;
        let places = places(&r1cs);

        // The peer pads to a power of two, so the batch stops just short of one.
        let most = bench.pick(1 << 20, 1 << 14) / r1cs.rows.len().max(places.len());
        let (opening, count) = (ledger_opening(), (most - 4).min(MAX_INSTANCES));
        let transfers = transfers(HOLDERS, count, &mut rng);
        let requests =
            execute(&machine, opening.iter().chain(&transfers))?.split_off(opening.len());
        let inputs = |one: &ExecutedRequest| request_inputs(one.seq, one.caller, &one.outputs, &[]);
        let publics: Vec<_> = requests.iter().map(inputs).collect();
        // A request's vectors depend on no more of its job than this.
        let job = Job {
            statement: spartan::Statement {
                service: [0; 32],
                release: [0; 32],
                seed,
                part,
                instances: Vec::new(),
                total: Point::IDENTITY,
            },
            inputs: Inputs::Requests {
                params: Vec::new(),
                requests,
            },
            blindings: Vec::new(),
            total_blinding: Fr::default(),
        };

        let (mut witnesses, mut wires, mut output) = (Vec::new(), Vec::new(), Fr::default());
        for (index, public) in publics.iter().enumerate() {
            let vectors = synthesizer.vectors(&machine, &job, index)?;
            output += r1cs
                .run(public, &vectors)
                .context("a transfer breaks a row")?;
            let value = |place: &Place| R1cs::evaluate(&vec![(*place, 1.into())], public, &vectors);
            wires.extend(places.iter().map(value));
            let blindings = (0..r1cs.early).map(|_| Blinding::random().into()).collect();
            witnesses.push(Witness { vectors, blindings });
        }
        let files = ["circuit.r1cs", "witnesses.wtns"].map(|name| bench.scratch(name));
        flatten(&r1cs, &places)?.write_r1cs(File::create(&files[0])?)?;
        write_wtns(&wires, File::create(&files[1])?)?;
        Ok(Self {
            r1cs,
            publics,
            witnesses,
            output,
            files,
        })
    }

    fn sumac(&self) -> Result<Spent> {
        let blinding = Fr::from(Blinding::random());
        let total = commit_scalar(self.output, blinding).into();
        let (instances, committing) = timed(|| {
            let early = self
                .witnesses
                .iter()
                .flat_map(|one| zip(&one.vectors, one.blindings.clone()));
            let early = commit_all(&Vec::from_iter(early));
            let instance = |(public, early): (&Vec<Fr>, &[Point])| Instance {
                public: public.clone(),
                early: early.to_vec(),
            };
            Vec::from_iter(zip(&self.publics, early.chunks(self.r1cs.early)).map(instance))
        });
        let statement = Statement {
            context: &[],
            r1cs: &self.r1cs,
            instances: &instances,
            total,
        };
        let (proof, proving) =
            timed(|| sumac_spartan::prove(statement, &self.witnesses, blinding, &mut OsRng));
        ensure!(
            sumac_spartan::check(statement, &proof),
            "Sumac's proof is invalid"
        );
        Ok(Spent {
            wall: committing.wall + proving.wall,
            cpu: committing.cpu + proving.cpu,
        })
    }

    fn peer(&self, threads: usize) -> Result<Report> {
        let output = measure::pinned(threads, PEER)?.args(&self.files).output();
        let output = output.context("cannot run taskset; install util-linux")?;
        ensure!(
            output.status.success(),
            "{PEER} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let report: Report = serde_json::from_slice(&output.stdout)?;
        ensure!(
            (report.rows, report.instances) == (self.r1cs.rows.len(), self.witnesses.len()),
            "spartan2 had other rows or instances"
        );
        Ok(report)
    }
}

/// Runs tasks on a state that starts empty.
fn execute<'a>(
    machine: &Machine,
    tasks: impl Iterator<Item = &'a Task>,
) -> Result<Vec<ExecutedRequest>> {
    let mut state = BTreeMap::<Key, Record>::new();
    let run = |(seq, task): (u64, &Task)| {
        let (method, _) = machine
            .schema()
            .method_named(task.method())
            .context("no such method")?;
        let call = Invocation {
            method,
            caller: task.caller(),
            time: 0,
            args: task.args(),
            params: &[],
        };
        let seq = Seq::new(seq).context("too many requests")?;
        let execution = machine.execute(&call, &mut &state)?;
        let request = execution.commit(&call, seq, Blinding::random(), |key| {
            Some(state.get(key)?.seq)
        });
        for access in &request.accesses {
            let (key, value) = (access.key, access.new.clone());
            state.insert(key, Record { key, value, seq });
        }
        Ok(request)
    };
    zip(1.., tasks).map(run).collect()
}

/// The constant, the public inputs, and the entries that the rows use. The last rows say that the
/// rest of each message's vector is zero, and the peer is spared those entries.
fn places(r1cs: &R1cs) -> Vec<Place> {
    let rows = r1cs.rows.iter().rev().skip(r1cs.early - 1);
    let used = rows
        .flatten()
        .flatten()
        .map(|(at, _)| (at.vector as usize, at.position as usize));
    let all: BTreeSet<_> = (0..=r1cs.public).map(|at| (0, at)).chain(used).collect();
    all.into_iter()
        .map(|(vector, at)| Place::new(vector, at))
        .collect()
}

/// The rows over one list of wires. Other places hold zero.
fn flatten(r1cs: &R1cs, places: &[Place]) -> Result<sumac_groth16::R1cs> {
    let order = |place: &Place| (place.vector, place.position);
    let term = |(place, weight): &(Place, Fr)| {
        Some((
            *weight,
            places.binary_search_by_key(&order(place), order).ok()?,
        ))
    };
    let matrix = |side: usize| {
        r1cs.rows
            .iter()
            .map(|row| row[side].iter().filter_map(term).collect())
            .collect()
    };
    Ok(sumac_groth16::R1cs::new(
        r1cs.public,
        places.len(),
        [0, 1, 2].map(matrix),
    )?)
}
