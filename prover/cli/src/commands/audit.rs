//! `sumac audit`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::json;
use sumac_kvstore::Disk;
use sumac_operator::{Control, Folder, Status};

use crate::context::Context;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
const PUBLICATION_POLL: Duration = Duration::from_millis(50);

/// Have a running service close an epoch over all requests so far, and wait for it
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac audit service")]
pub(crate) struct Args {
    /// The service's folder
    dir: PathBuf,

    /// Also wait until the service's registry has that epoch's close, or a later one
    #[arg(long)]
    published: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let folder = Folder::open(&Disk::real(), &args.dir)?;
    let audited = context.block_on(async {
        let control = Control::connect(&folder).await?;
        let audited = with_progress(context, &control, control.audit()).await?;
        if args.published {
            until_published(context, &control, audited).await?;
        }
        Ok(audited)
    })?;
    context.print(
        &json!({ "audited": audited }),
        format!("audited through seq {audited}"),
    )?;
    Ok(ExitCode::SUCCESS)
}

async fn until_published(context: &Context, control: &Control, seq: u64) -> Result<()> {
    let (spinner, mut told) = (context.spinner("publishing"), None);
    loop {
        let found = control
            .status()
            .await?
            .running
            .and_then(|it| it.publication);
        let found = found.context("the service has no registry; serve it with --registry")?;
        if found.published >= seq {
            return Ok(());
        }
        if let Some(error) = found.error.filter(|error| told.as_ref() != Some(error)) {
            spinner.suspend(|| context.note(format!("waiting for the registry: {error}")));
            told = Some(error);
        }
        tokio::time::sleep(PUBLICATION_POLL).await;
    }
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
