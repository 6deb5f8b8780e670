//! `sumac registry init`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_kvstore::Disk;
use sumac_registry_server::Origin;

use crate::context::Context;

/// Make a new registry, with its key and its policy
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac registry init registry
  sumac registry init registry --origin registry.example:7460")]
pub(super) struct Args {
    /// The folder to make
    dir: PathBuf,

    /// What witnesses know the log by, for good. Usually its URL without the scheme [default: a name
    /// made from its key]
    #[arg(long, value_name = "NAME")]
    origin: Option<String>,

    /// Take the one origin that Sigsum's witnesses accept
    #[arg(long, conflicts_with = "origin")]
    sigsum_origin: bool,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let origin = match args.origin {
        Some(name) => Origin::Named(name),
        None if args.sigsum_origin => Origin::Sigsum,
        None => Origin::OfKey,
    };
    let folder = sumac_registry_server::init(&Disk::real(), &args.dir, &origin)?;
    let (policy, path) = (folder.policy()?, folder.policy_path());
    let (registry, log) = (policy.registry(), policy.log());
    let json = json!({
        "registry": registry, "origin": log.name(), "key": log.to_string(),
        "policy": path.to_string_lossy(),
    });
    // The id is alone on standard output, so that a script can take it.
    context.print(&json, registry.to_string())?;
    context.note(format!(
        "Readers pin {}: give it to them by a way that they trust. It demands no witness yet, so \
         nothing keeps this registry from showing two histories.",
        path.display()
    ));
    Ok(ExitCode::SUCCESS)
}
