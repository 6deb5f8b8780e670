//! `sumac audit`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use sumac_kvstore::Disk;
use sumac_operator::{Control, Folder, Status};

use crate::context::Context;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// Have a running service close an epoch over all requests so far, and wait for it
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac audit service")]
pub(crate) struct Args {
    /// The service's folder
    dir: PathBuf,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let folder = Folder::open(&Disk::real(), &args.dir)?;
    let audited = context.block_on(async {
        let control = Control::connect(&folder).await?;
        Ok(with_progress(context, &control, control.audit()).await?)
    })?;
    context.print(
        &json!({ "audited": audited }),
        format!("audited through seq {audited}"),
    )?;
    Ok(ExitCode::SUCCESS)
}

/// Waits for `work`, says if the disk holds it up, and on a terminal shows how the audit is getting on.
pub(super) async fn with_progress<T>(
    context: &Context,
    control: &Control,
    work: impl Future<Output = T>,
) -> T {
    let spinner = context.spinner("auditing");
    let watch = async {
        let mut has_warned = false;
        while let Ok(status) = control.status().await {
            spinner.set_message(progress(&status));
            if let Some(error) = status.running.and_then(|running| running.disk_error)
                && !std::mem::replace(&mut has_warned, true)
            {
                spinner.suspend(|| context.note(format!("waiting for the disk: {error}")));
            }
            tokio::time::sleep(PROGRESS_INTERVAL).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        value = work => value,
        never = watch => never,
    }
}

fn progress(status: &Status) -> String {
    let proven = format!(
        "auditing: {} of {} requests proven",
        status.proven, status.executed
    );
    match status.running.as_ref().and_then(|running| running.audit) {
        Some(audit) => format!(
            "{proven}, {} of {} proofs of the state",
            audit.mapped, audit.mappers
        ),
        None => proven,
    }
}
