//! `sumac backup`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use sumac_kvstore::Disk;
use sumac_operator::{BackupOptions, Copied};

use super::registry;
use crate::context::Context;

/// Copy a service or a registry, running or not, to a new folder. The copy holds its secrets and private data
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac backup service backups/monday")]
pub(crate) struct Args {
    /// Its folder
    dir: PathBuf,

    /// The backup's folder, which must be new or empty
    backup: PathBuf,

    /// Go on even if proving keys, stored replies or keys that are not in force are damaged
    #[arg(long)]
    despite_damage: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    super::refuse_other_folders(&args.dir)?;
    let mut options = BackupOptions::default();
    options.despite_damage = args.despite_damage;
    let spinner = context.spinner("copying and checking");
    if let Some(folder) = registry::folder(&args.dir)? {
        let copied = sumac_registry_server::back_up(&folder, &args.backup)?;
        drop(spinner);
        return registry::report(&copied, &args.backup, context);
    }
    let copied = sumac_operator::back_up(&Disk::real(), &args.dir, &args.backup, &options);
    spinner.finish_and_clear();
    let copied = copied?;
    report(&copied, &args.backup, context)?;
    if copied.mirror.is_none() {
        context.note("a backup lacks later requests; to lose none, use `sumac serve --mirror`");
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn report(copied: &Copied, folder: &Path, context: &Context) -> Result<()> {
    for damage in &copied.damaged {
        context.note(format!("warning: {damage}, in the copy too"));
    }
    let (folder, executed, audited) = (folder.display(), copied.executed, copied.audited);
    let text = format!("{folder} holds the service through seq {executed}, audited to {audited}");
    context.print(copied, text)
}
