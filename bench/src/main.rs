//! Sumac's benchmarks: the peers, the figures of the Spice paper, and Sumac's own targets.
//!
//! Each module of `experiments` measures one thing and gives `report::Findings`. They run real
//! services through `harness`. `report` saves the findings as JSON, and turns saved findings into
//! tables and plots. `docs/performance.md` has the method. This crate is internal to Sumac.

mod experiments;
mod harness;
mod measure;
mod replay;
mod report;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use sumac_primitives::{Backend, Suite};

use crate::experiments::Experiment;
use crate::harness::Bench;
use crate::replay::Replay;
use crate::report::{Findings, Saved};

/// Measures Sumac. Run it in release, on a quiet Linux machine.
#[derive(Parser)]
#[command(
    after_help = "Example:\n  sumac-bench all\n  sumac-bench report --page docs/performance.md"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
    /// Print JSON in place of Markdown
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Clone, clap::Args)]
struct Settings {
    /// Use tiny sizes and one round: it shows that everything runs, and its figures mean nothing
    #[arg(long, global = true)]
    quick: bool,
    /// The hash suite: mimc or poseidon
    #[arg(long, global = true, default_value_t)]
    hash: Suite,
    /// The proof system: groth16 or spartan
    #[arg(long, global = true, default_value_t)]
    backend: Backend,
    /// Where results are saved. Scratch services lie here too, so it should be on a real disk
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        default_value = "target/bench"
    )]
    out: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    One(Experiment),
    #[command(flatten)]
    Replay(Replay),
    /// The vault: vault-memory, vault-durable and vault-curves (GigaDORAM's experiments)
    Vault,
    /// Run every experiment
    All,
    /// Run the experiments that measure a target
    Targets,
    /// Print the saved results
    Report {
        /// Also write them between the markers of this page, and draw their plots beside it
        #[arg(long, value_name = "FILE")]
        page: Option<PathBuf>,
    },
    /// A server or a worker, which another run of this program drives
    #[command(hide = true)]
    Node,
    /// One party of a vault, likewise
    #[command(hide = true)]
    Party,
}

fn main() -> Result<()> {
    let Cli {
        command,
        settings,
        json,
    } = Cli::parse();
    let results = match command {
        Command::Node => return harness::run_node(),
        Command::Party => return experiments::run_party(),
        Command::Vault => run(&Experiment::VAULT, settings)?,
        Command::One(experiment) => run(&[experiment], settings)?,
        Command::Replay(replay) => {
            vec![save(&Bench::new(settings)?, replay.name(), |bench| {
                replay.run(bench)
            })?]
        }
        Command::All => run(&Experiment::all(settings.backend), settings)?,
        Command::Targets => run(&Experiment::with_targets(settings.backend), settings)?,
        Command::Report { page } => {
            let results = Saved::read_all(&settings.out, settings.quick)?;
            if let Some(page) = page {
                report::fill_page(&page, &results)?;
            }
            results
        }
    };
    match json {
        true => println!("{}", serde_json::to_string_pretty(&results)?),
        false => print!("{}", report::markdown(&results)),
    }
    Ok(())
}

/// Saves each experiment's results as it ends, so that a later failure loses none.
fn run(experiments: &[Experiment], settings: Settings) -> Result<Vec<Saved>> {
    experiments
        .iter()
        .try_for_each(|experiment| experiment.check(settings.backend))?;
    let bench = Bench::new(settings)?;
    let run =
        |experiment: &Experiment| save(&bench, experiment.name(), |bench| experiment.run(bench));
    experiments.iter().map(run).collect()
}

fn save(bench: &Bench, name: &str, run: impl FnOnce(&Bench) -> Result<Findings>) -> Result<Saved> {
    let started = Instant::now();
    eprintln!("{name}: running");
    let findings = run(bench).with_context(|| format!("`{name}` failed"))?;
    let saved = Saved::new(name, &bench.settings, findings);
    saved.write(&bench.settings.out)?;
    eprintln!("{name}: took {:.0} s", started.elapsed().as_secs_f64());
    Ok(saved)
}
