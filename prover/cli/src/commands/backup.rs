//! `sumac backup`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sumac_kvstore::Disk;

use crate::context::Context;

/// Copy a service, running or not, to a new folder. The copy holds its secrets and private data
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac backup service backups/monday")]
pub(crate) struct Args {
    /// The service's folder
    dir: PathBuf,

    /// The backup's folder, which must be new or empty
    backup: PathBuf,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let spinner = context.spinner("copying and checking");
    let copied = sumac_operator::back_up(&Disk::real(), &args.dir, &args.backup);
    spinner.finish_and_clear();
    let copied = copied?;
    let (folder, executed, audited) = (args.backup.display(), copied.executed, copied.audited);
    let text = format!("{folder} holds the service through seq {executed}, audited to {audited}");
    context.print(&copied, text)?;
    if copied.mirror.is_none() {
        context.note("a backup lacks later requests; to lose none, use `sumac serve --mirror`");
    }
    Ok(ExitCode::SUCCESS)
}
