//! `sumac setup`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_proving::{Keys, Progress};
use sumac_trace::KeyOrigin;

use super::circuits::Selection;
use crate::context::Context;

/// Make a program's keys. Groth16's are for development: whoever makes them could forge proofs
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac setup ledger keys
  sumac setup ledger keys --backend spartan
  sumac setup ledger small-keys --hash poseidon --max-log-size 13")]
pub(crate) struct Args {
    #[command(flatten)]
    circuits: Selection,

    /// The folder to make
    keys: PathBuf,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let selection = args.circuits;
    let (program, suite) = (context.program(&selection.program)?, selection.hash);
    if selection.is_spartan()? {
        let keys = Keys::setup_spartan(&args.keys, program, suite)?;
        print_keys(context, &args.keys, &keys)?;
        return Ok(ExitCode::SUCCESS);
    }
    let progress = progress(context, "making keys");
    let keys = Keys::setup(
        &args.keys,
        program,
        suite,
        selection.max_log_size(),
        progress,
    )?;
    print_keys(context, &args.keys, &keys)?;
    context.note(
        "Whoever made these keys could forge proofs, and every verifier will say so.\n\
         A service that others must trust takes its keys from a ceremony (`sumac keys import`),\n\
         or needs none: `--backend spartan`.",
    );
    Ok(ExitCode::SUCCESS)
}

/// Shows a bar on a terminal, and otherwise a line for each circuit.
pub(super) fn progress(context: &Context, what: &str) -> impl FnMut(Progress) + Send {
    let (bar, what) = (context.bar(what, 0), what.to_owned());
    move |progress| {
        let Progress { done, total, .. } = progress;
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if bar.is_hidden() {
            tracing::info!(circuit = progress.circuit, "{what}: {done} of {total}");
        }
    }
}

pub(super) fn print_keys(context: &Context, folder: &Path, keys: &Keys) -> Result<()> {
    let release = keys.release();
    let names = keys.circuit_names();
    let (count, program, suite) = (names.len(), release.name(), release.suite());
    let contents = match release.key_origin() {
        KeyOrigin::NoSetup => format!(
            "{count} circuits of {program} ({suite}) for {}, which needs no trusted setup",
            release.backend()
        ),
        origin => format!("the keys of {count} circuits of {program} ({suite}), made by {origin}"),
    };
    let text = format!(
        "{} holds {contents}.\nrelease {}",
        folder.display(),
        release.hash()
    );
    let json = json!({
        "keys": folder.to_string_lossy(),
        "program": release.name(),
        "backend": release.backend(),
        "hash": release.suite(),
        "origin": release.key_origin(),
        "release": release.hash(),
        "circuits": names,
    });
    context.print(&json, text)
}
