//! The engine against its peers, on the ledger's own circuits. No time includes the witness, and
//! every proof is verified.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rand::rngs::OsRng;
use serde::Deserialize;
use sumac_apps::ledger;
use sumac_bench_ark::{ArkProver, ArkVerifier};
use sumac_circuits::internal::{Machine, Synthesizer};
use sumac_groth16::{Prover, ProvingKey, R1cs, TableBudget, write_wtns};
use sumac_primitives::Fr;
use sumac_primitives::groth16::CircuitId;

use crate::harness::Bench;
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target, cores};

pub(super) const GNARK_PEER: &str = "gnark-peer";
const PROVERS: [&str; 4] = ["Sumac", "Sumac without tables", "gnark", "ark-groth16"];

pub(super) fn run(bench: &Bench) -> Result<Findings> {
    let keys = bench.keys(&ledger::program())?;
    let (machine, lone) = (keys.keys.machine(), keys.smallest("transfer")?);
    let circuits = bench.pick(
        vec![keys.largest("transfer")?, keys.mapper()?, lone],
        vec![lone],
    );
    let ratios = ["gnark / Sumac", "Sumac's wall time, ms"];
    let title = "CPU time of a proof, in µs for each constraint";
    let mut times =
        Table::new(title, &["circuit", "on"], PROVERS.iter().chain(&ratios)).plotting(0..4);
    let headings = [
        "constraints",
        "making its key, CPU s",
        "building its tables, CPU s",
        "tables, MB",
    ];
    let mut once = Table::new("What Sumac spends once", &["circuit"], headings);
    let mut targets = Vec::new();

    for id in circuits {
        let (name, contest) = (id.name(machine.schema()), Contest::new(bench, machine, id)?);
        let constraints = contest.tabled.r1cs().constraints() as f64;
        let megabytes = contest.tabled.table_bytes() as f64 / 1e6;
        once.row(
            &[&name],
            [
                constraints,
                contest.setup.cpu,
                contest.tables.cpu,
                megabytes,
            ],
        );
        for threads in 1..=measure::cores().min(2) {
            let best = contest.best(threads, bench.pick(3, 1))?;
            let ([sumac, _, gnark, _], on) = (best, cores(threads));
            let micros = best.map(|spent| spent.cpu * 1e6 / constraints);
            times.row(
                &[&name, &on],
                micros
                    .into_iter()
                    .chain([gnark.cpu / sumac.cpu, sumac.wall * 1e3]),
            );
            if id != lone {
                let what = format!("gnark's CPU time over Sumac's: {name}, {on}");
                targets.push(Target::at_least(1.8, gnark.cpu / sumac.cpu, what));
            }
        }
    }
    Ok(Findings {
        tables: vec![times, once],
        targets,
    })
}

/// One circuit and witness, ready for every prover.
struct Contest {
    witness: Vec<Fr>,
    tabled: Prover,
    plain: Prover,
    ark: ArkProver,
    /// gnark's key, then the circuit and the witness.
    files: [PathBuf; 3],
    setup: Spent,
    tables: Spent,
}

/// What `gnark-peer` prints.
#[derive(Deserialize)]
struct GnarkReport {
    constraints: usize,
    cpus: usize,
    cpu_s_per_proof: f64,
    wall_s_per_proof: f64,
}

impl Contest {
    fn new(bench: &Bench, machine: &Machine, id: CircuitId) -> Result<Self> {
        let (shape, witness) = (
            Synthesizer(machine).shape(id)?,
            Synthesizer(machine).sample_witness(id)?,
        );
        let r1cs = R1cs::new(shape.public_inputs, shape.wires, shape.matrices.clone())?;
        let files = ["gnark.key", "circuit.r1cs", "witness.wtns"].map(|name| bench.scratch(name));
        r1cs.write_r1cs(File::create(&files[1])?)?;
        write_wtns(&witness, File::create(&files[2])?)?;

        let (key, setup) = timed(|| ProvingKey::setup(&r1cs, &mut OsRng));
        let plain = Prover::new(r1cs.clone(), key.clone(), &TableBudget::new(0))?;
        let tabled = Prover::new(r1cs, key, &TableBudget::default())?;
        let (built, tables) = timed(|| tabled.build_tables());
        ensure!(built, "the tables do not fit their budget");
        let ark = ArkProver::new(shape.public_inputs, shape.wires, shape.matrices)?;
        Ok(Self {
            witness,
            tabled,
            plain,
            ark,
            files,
            setup,
            tables,
        })
    }

    /// Each prover's best proof, in the order of [`PROVERS`].
    fn best(&self, threads: usize, rounds: usize) -> Result<[Spent; 4]> {
        let pool = measure::pool(threads)?;
        let mut best = [Spent::NEVER; 4];
        for _ in 0..rounds {
            // The first proof of a process pays for its memory, so gnark makes two in each round,
            // and so does the prover that is held against it.
            best[0].keep_best(pool.install(|| self.sumac(&self.tabled))?);
            best[2].keep_best(self.gnark(threads, 2)?);
            best[0].keep_best(pool.install(|| self.sumac(&self.tabled))?);
            best[1].keep_best(pool.install(|| self.sumac(&self.plain))?);
            best[3].keep_best(pool.install(|| self.arkworks())?);
        }
        Ok(best)
    }

    fn sumac(&self, prover: &Prover) -> Result<Spent> {
        let (proof, spent) = timed(|| prover.prove(&self.witness, &mut OsRng));
        let verifier = ArkVerifier::new(prover.verifying_key());
        ensure!(
            verifier.accepts(&proof?, &self.witness),
            "Sumac's proof is invalid"
        );
        Ok(spent)
    }

    fn arkworks(&self) -> Result<Spent> {
        let (proof, spent) = timed(|| self.ark.prove(&self.witness));
        ensure!(
            self.ark.verifier().accepts(&proof?, &self.witness),
            "arkworks' proof is invalid"
        );
        Ok(spent)
    }

    /// gnark sizes its work by the cores that it may use, so it is pinned.
    fn gnark(&self, threads: usize, proofs: usize) -> Result<Spent> {
        let mut command = measure::pinned(threads, GNARK_PEER)?;
        command
            .args(["-n", &proofs.to_string(), "-key"])
            .args(&self.files);
        let output = command
            .output()
            .context("cannot run taskset; install util-linux")?;
        ensure!(
            output.status.success(),
            "{GNARK_PEER} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let report: GnarkReport = serde_json::from_slice(&output.stdout)?;
        let expected = (self.plain.r1cs().constraints(), threads);
        ensure!(
            (report.constraints, report.cpus) == expected,
            "gnark had other constraints or cores"
        );
        Ok(Spent {
            wall: report.wall_s_per_proof,
            cpu: report.cpu_s_per_proof,
        })
    }
}
