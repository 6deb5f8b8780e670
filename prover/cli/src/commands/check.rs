//! `sumac check`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_dictionary_server as dictionary;
use sumac_kvstore::Disk;
use sumac_operator::{Damage, Remedy, check_folder, damage_in};

use super::registry;
use crate::context::Context;

/// Read every file of a service, a registry, a dictionary, a vault's party, a mirror or a backup,
/// running or not, and name those that are damaged. It changes nothing, and exits with 1 if there are any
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
    let is_dictionary = dictionary::Folder::is_at(&args.dir);
    let is_vault = sumac_vault::Folder::is_at(&args.dir);
    let found = match registry::folder(&args.dir)? {
        Some(folder) => damage_in(&args.dir, || sumac_registry_server::check(&folder)),
        None if is_dictionary => {
            damage_in(&args.dir, || dictionary::check(&Disk::real(), &args.dir))
        }
        None if is_vault => {
            let folder = sumac_vault::Folder::open(&Disk::real(), &args.dir)?;
            damage_in(&args.dir, || folder.check(&Disk::real()))
        }
        None => check_folder(&Disk::real(), &args.dir),
    };
    spinner.finish_and_clear();
    let found = found?;
    let paths: Vec<_> = found
        .iter()
        .map(|damage| damage.path.to_string_lossy())
        .collect();
    let line = |damage: &Damage| {
        let advice = match damage.remedy {
            // A sequencer that went on from a copy, as a service may, would sign a fork.
            Remedy::Restore if is_dictionary => dictionary::AFTER_DAMAGE,
            Remedy::Restart if is_vault => "restart this party, and the other two refill it",
            _ => return damage.to_string(),
        };
        format!("{:?} is damaged: {}; {advice}", damage.path, damage.detail)
    };
    let mut lines: Vec<_> = found.iter().map(line).collect();
    if found.is_empty() {
        lines.push(format!("nothing in {} is damaged", args.dir.display()));
    }
    context.print(
        &json!({ "damaged": paths, "details": found }),
        lines.join("\n"),
    )?;
    Ok(ExitCode::from(u8::from(!found.is_empty())))
}
