//! `sumac status`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sumac_kvstore::Disk;
use sumac_operator::{Control, Error, Folder, Running, Status};
use sumac_proving::WorkerStatus;

use crate::context::Context;

/// Show how far a service's requests are executed, proven and audited, whether or not it runs
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac status service")]
pub(crate) struct Args {
    /// The service's folder
    dir: PathBuf,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let folder = Folder::open(&Disk::real(), &args.dir)?;
    let status = context.block_on(async {
        let asked = async { Control::connect(&folder).await?.status().await };
        match asked.await {
            Err(Error::NotRunning(_) | Error::Stopped) => Ok(Status::of_folder(&folder)?),
            status => Ok(status?),
        }
    })?;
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
        (
            "state",
            status.running.as_ref().map_or("stopped".into(), state),
        ),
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
    if let Some(audit) = status.running.as_ref().and_then(|running| running.audit) {
        let progress = format!(
            "epoch {}: {} of {} mappers",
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

fn state(running: &Running) -> String {
    let trouble = match &running.disk_error {
        Some(error) => format!(", and refusing requests: {error}"),
        None if running.paused => ", and paused for the governor".into(),
        None => String::new(),
    };
    format!("running on {}{trouble}", running.listen)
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
