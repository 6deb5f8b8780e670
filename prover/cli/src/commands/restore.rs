//! `sumac restore`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use sumac_kvstore::Disk;
use sumac_operator::RestoreOptions;

use super::backup::report;
use super::registry;
use crate::context::Context;

/// Make a service's folder from its mirror or a backup, unless that copy is stale; or a
/// registry's from a backup
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac restore /mnt/second/mirror service
  sumac restore backups/monday service --not-behind auditor.trace")]
pub(crate) struct Args {
    /// The mirror or the backup
    source: PathBuf,

    /// The service's folder, which must be new or empty
    dir: PathBuf,

    /// Where the service's mirror is now, if not where the backup remembers it
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,

    /// Refuse if this copy of the trace holds anything that the backup lacks. May be repeated
    #[arg(long, value_name = "TRACE")]
    not_behind: Vec<PathBuf>,

    /// Restore with no mirror or trace to check against. If requests were answered after the
    /// backup, they are lost, and their receipts will prove the operator a fraud
    #[arg(long)]
    risk_reusing_seq: bool,

    /// Restore a registry. If it has promised updates since the backup, those are lost, and their
    /// promises will prove it a fraud
    #[arg(long, conflicts_with_all = ["mirror", "not_behind"])]
    risk_breaking_promises: bool,

    /// Go on even if proving keys, stored replies or keys that are not in force are damaged
    #[arg(long)]
    despite_damage: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    if let Some(backup) = registry::folder(&args.source)? {
        ensure!(
            args.risk_breaking_promises || args.risk_reusing_seq,
            "nothing shows that the registry promised no update after this copy was made, and a \
             broken promise would prove it a fraud; if you are sure, give --risk-breaking-promises"
        );
        let restored = sumac_registry_server::restore(&backup, &args.dir)?;
        context.note("never serve the old folder again");
        return registry::report(&restored, &args.dir, context);
    }
    let mut options = RestoreOptions::default();
    options.mirror = args.mirror;
    options.not_behind = args.not_behind;
    options.risk_reusing_seq = args.risk_reusing_seq;
    options.despite_damage = args.despite_damage;
    let spinner = context.spinner("copying and checking");
    let copied = sumac_operator::restore(&Disk::real(), &args.source, &args.dir, &options);
    spinner.finish_and_clear();
    let copied = copied?;
    report(&copied, &args.dir, context)?;
    context.note(match &copied.mirror {
        Some(mirror) => format!("it is not behind its mirror {mirror:?}, and will keep that up"),
        None => "it has no mirror, so never serve the old folder again".to_owned(),
    });
    Ok(ExitCode::SUCCESS)
}
