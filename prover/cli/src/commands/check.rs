//! `sumac check`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_kvstore::Disk;
use sumac_operator::{check_folder, damage_in};

use super::registry;
use crate::context::Context;

/// Read every file of a service, a registry, a dictionary, a mirror or a backup, running or not, and
/// name those that are damaged. It changes nothing, and exits with 1 if there are any
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac check service
  sumac check /mnt/second/mirror")]
pub(crate) struct Args {
    /// The folder
    dir: PathBuf,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let spinner = context.spinner("reading every file");
    let found = match registry::folder(&args.dir)? {
        Some(folder) => damage_in(&args.dir, || sumac_registry_server::check(&folder)),
        None if sumac_dictionary_server::Folder::is_at(&args.dir) => damage_in(&args.dir, || {
            sumac_dictionary_server::check(&Disk::real(), &args.dir)
        }),
        None => check_folder(&Disk::real(), &args.dir),
    };
    spinner.finish_and_clear();
    let found = found?;
    let paths: Vec<_> = found
        .iter()
        .map(|damage| damage.path.to_string_lossy())
        .collect();
    let mut lines: Vec<_> = found.iter().map(ToString::to_string).collect();
    if found.is_empty() {
        lines.push(format!("nothing in {} is damaged", args.dir.display()));
    }
    context.print(
        &json!({ "damaged": paths, "details": found }),
        lines.join("\n"),
    )?;
    Ok(ExitCode::from(u8::from(!found.is_empty())))
}
