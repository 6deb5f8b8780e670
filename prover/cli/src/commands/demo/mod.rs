//! `sumac demo`

mod auditor;
mod cast;
mod courier;
pub(super) mod dictionary;
mod printer;
pub(super) mod registry;
mod scratch;
mod stage;
mod third_party;
mod trio;
pub(super) mod vault;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use sumac_circuits::{Backend, Program, Script, Suite};
use sumac_proving::{Keys, Progress};

use self::printer::Printer;
use self::scratch::Scratch;
use self::stage::Stage;
use crate::context::Context;
use crate::output::count;

/// Circuits this small are quick to make keys for. A real service proves larger batches.
const MAX_LOG_SIZE: u32 = 14;

/// Tell the whole story in a scratch folder: keys, requests, proofs, an audit, and a cheat caught
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac demo
  sumac demo --backend spartan
  sumac demo payments --keep story")]
pub(crate) struct Args {
    /// The program [default: the first that this binary has]
    program: Option<String>,

    /// The proof system: groth16, or spartan, which needs no trusted setup
    #[arg(long, value_name = "BACKEND", default_value_t)]
    backend: Backend,

    /// The hash suite: mimc or poseidon
    #[arg(long, value_name = "SUITE", default_value_t)]
    hash: Suite,

    /// Work in this new folder and leave it, with its keys, services, wallet and traces
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (program, script) = program(args.program.as_deref(), context)?;
    in_folder(args.keep.as_deref(), context, |printer, folder| {
        let keys = match args.backend {
            Backend::Spartan => make_circuits(printer, program, args.hash, folder)?,
            _ => make_keys(printer, program, args.hash, folder)?,
        };
        tell(printer, script, keys, folder)
    })
}

fn program<'a>(name: Option<&str>, context: &'a Context) -> Result<(&'a Program, Script)> {
    let program = match name {
        Some(name) => context.program(name)?,
        None => context
            .programs()
            .first()
            .context("this binary has no program")?,
    };
    let script = program.demo_script().with_context(|| {
        format!(
            "{0} has no demo; its author can add one with `Program::demo`. To try it by hand, \
             start with `sumac setup {0} keys`, then `init`, `serve` and `call`",
            program.name()
        )
    })?;
    Ok((program, script))
}

/// Has `story` told in the new folder `keep`, or in a scratch folder, and prints its summary.
fn in_folder(
    keep: Option<&Path>,
    context: &Context,
    story: impl FnOnce(&Printer<'_>, &Path) -> Result<Value>,
) -> Result<ExitCode> {
    let scratch;
    let folder = match keep {
        Some(folder) => {
            fs::create_dir(folder).with_context(|| {
                format!(
                    "cannot make {}; --keep takes a new folder",
                    folder.display()
                )
            })?;
            folder
        }
        None => {
            scratch = Scratch::new()?;
            scratch.path()
        }
    };

    let started = Instant::now();
    let mut summary = story(&Printer::new(context), folder)?;
    let seconds = started.elapsed().as_secs_f64();
    summary["seconds"] = json!(seconds);
    let next = match keep {
        Some(folder) => format!("Its files are in {}.", folder.display()),
        None => "Add `--keep DIR` to keep its files, or see `sumac --help` to run your own.".into(),
    };
    context.print(&summary, format!("\nThe demo took {seconds:.0} s. {next}"))?;
    Ok(ExitCode::SUCCESS)
}

fn make_circuits(
    printer: &Printer<'_>,
    program: &Program,
    suite: Suite,
    folder: &Path,
) -> Result<Keys> {
    printer.chapter(
        &format!("Build the circuits of the program `{}`", program.name()),
        "Its methods and its audit become circuits, which the service publishes. Spartan has no \
         trusted setup: anyone can build the same circuits from the source.",
    )?;
    let keys = Keys::setup_spartan(&folder.join("keys"), program, suite)?;
    let circuits = count(keys.circuit_names().len() as u64, "circuit");
    printer.fact(format!("{circuits} are ready"))?;
    Ok(keys)
}

fn make_keys(
    printer: &Printer<'_>,
    program: &Program,
    suite: Suite,
    folder: &Path,
) -> Result<Keys> {
    printer.chapter(
        &format!("Make keys for the program `{}`", program.name()),
        "Its methods and its audit become circuits, and each circuit gets a pair of Groth16 keys. \
         Here one party makes them. A real service holds a ceremony.",
    )?;
    let bar = printer.context.bar("making keys", 0);
    let keys = Keys::setup(
        &folder.join("keys"),
        program,
        suite,
        MAX_LOG_SIZE,
        |progress| {
            let Progress { done, total, .. } = progress;
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            if bar.is_hidden() && done > 0 {
                printer
                    .context
                    .note(format!("   making keys: {done} of {total}"));
            }
        },
    )?;
    drop(bar);
    printer.fact(format!(
        "{} with {suite} are ready",
        count(keys.circuits().count() as u64, "circuit")
    ))?;
    Ok(keys)
}

fn tell(printer: &Printer<'_>, script: Script, keys: Keys, folder: &Path) -> Result<Value> {
    let (program, backend) = (keys.release().name().to_owned(), keys.release().backend());
    let (later, proofs) = match backend {
        Backend::Spartan => (
            "Proofs follow when the epoch ends.",
            "The operator commits to the new state, and that fixes the epoch's challenges. Then it \
             proves that each reply follows from the program, and that each record that was read \
             is the one that was last written.",
        ),
        _ => (
            "Proofs follow in the background.",
            "The operator proves that each reply follows from the program. Then an audit proves \
             that each record that was read is the one that was last written.",
        ),
    };
    printer.chapter(
        "Serve it, and send requests",
        &format!("Each request is signed by its caller and sent over gRPC. The reply comes at once, with \
             a receipt that the operator signs. {later}"),
    )?;
    let keys = Arc::new(keys);
    let make = stage::plain(&keys);
    let mut stage = Stage::new(printer, keys.clone(), folder, &make)?;
    stage.play(script)?;

    printer.chapter("Prove and audit", proofs)?;
    let carried = stage.carried();
    let services = stage.close()?;
    ensure!(!services.is_empty(), "the demo's script sent no request");

    let verdicts = auditor::verify(printer, &services)?;
    let disclosed = third_party::check(printer, &services, folder)?;
    let refused = auditor::catch_cheats(printer, &services[0], folder)?;
    let mut summary =
        json!({ "program": program, "backend": backend, "services": verdicts, "refused": refused });
    if !disclosed.is_empty() {
        summary["disclosed"] = disclosed.into();
    }
    if carried > 0 {
        summary["carried"] = carried.into();
    }
    if auditor::is_network(&services)? {
        summary["reconciled"] = auditor::reconcile(printer, &services)?;
    }
    Ok(summary)
}
