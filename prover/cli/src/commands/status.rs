//! `sumac status`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sumac_client::internal::assignments;
use sumac_kvstore::Disk;
use sumac_operator::{Control, Folder, State, Status};
use sumac_proving::WorkerStatus;

use super::registry;
use crate::context::Context;

/// Show how far a service's requests are executed, proven and audited, whether or not it runs
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac status service")]
pub(crate) struct Args {
    /// The service's folder, or a registry's
    dir: PathBuf,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    super::refuse_other_folders(&args.dir)?;
    if let Some(folder) = registry::folder(&args.dir)? {
        return registry::report(&folder.status()?, &args.dir, context);
    }
    let folder = Folder::open(&Disk::real(), &args.dir)?;
    let status = context.block_on(async { Ok(Control::status_of(&folder).await?) })?;
    context.print(&status, text(&status))?;
    Ok(ExitCode::SUCCESS)
}

fn text(status: &Status) -> String {
    let mut rows = vec![
        ("service", status.service.to_string()),
        (
            "program",
            format!("{}, release {}", status.program, status.release),
        ),
        ("backend", status.backend.to_string()),
        ("state", state(status)),
        ("executed", status.executed.to_string()),
        (
            "proven",
            format!("{} ({} without a proof)", status.proven, status.backlog),
        ),
        (
            "audited",
            format!("{} ({} beyond it)", status.audited, status.unaudited),
        ),
        ("epochs", format!("{} closed", status.epochs)),
        ("trace", format!("{} bytes", status.trace_bytes)),
    ];
    if !status.params.is_empty() {
        rows.insert(2, ("params", assignments(&status.params)));
    }
    if let Some(running) = &status.running {
        let (records, most) = (running.records, running.max_records);
        rows.push(("records", format!("{records} of at most {most}")));
        rows.extend(running.queue_error.clone().map(|error| ("queue", error)));
        rows.extend(running.publication.iter().map(|found| {
            let trouble = found
                .error
                .as_ref()
                .map(|error| format!("; stuck: {error}"));
            let (seq, trouble) = (found.published, trouble.unwrap_or_default());
            (
                "published",
                format!("{seq}, in the registry {}{trouble}", found.registry),
            )
        }));
        let doubt = |jump| ("clock", format!("{jump}; see `sumac clock`"));
        rows.extend(running.clock_jump.map(doubt));
        rows.extend(
            running
                .damaged
                .iter()
                .map(|damage| ("damaged", damage.to_string())),
        );
    }
    if let Some(audit) = status.running.as_ref().and_then(|running| running.audit) {
        let progress = format!(
            "epoch {}: {} of {} proofs of the state",
            audit.epoch, audit.mapped, audit.mappers
        );
        rows.push(("auditing", progress));
    }
    rows.extend(status.workers.iter().map(|found| ("worker", worker(found))));
    let lines = rows
        .iter()
        .map(|(name, value)| format!("{name:<9} {value}"));
    lines.collect::<Vec<_>>().join("\n")
}

fn state(status: &Status) -> String {
    let Some(running) = &status.running else {
        return match status.state {
            State::Starting => "starting or stopping",
            State::Unresponsive => "not answering: its process lives, and may be suspended",
            State::Mirror => "a mirror, which is never served",
            State::Backup => "a backup, which is never served",
            State::Running | State::Stopped => "stopped",
        }
        .into();
    };
    let listen = running.listen;
    match &running.disk_error {
        Some(error) if running.refusing => format!("refusing requests on {listen}: {error}"),
        Some(error) => format!("stalled, though it takes requests on {listen}: {error}"),
        None if running.paused => format!("running on {listen}, and paused for the governor"),
        None => format!("running on {listen}"),
    }
}

fn worker(worker: &WorkerStatus) -> String {
    let WorkerStatus {
        name,
        threads,
        busy,
        proofs,
        ..
    } = worker;
    match &worker.refused {
        Some(cause) => format!("{name}: refused: {cause}"),
        None => format!("{name}: {threads} threads, {busy} jobs, {proofs} proofs"),
    }
}
