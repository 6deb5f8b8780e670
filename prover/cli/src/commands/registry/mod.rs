//! `sumac registry`, and what the commands for any folder do with a registry's.

mod init;
mod put;
mod serve;
mod witness;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_kvstore::Disk;
use sumac_registry_server::{Folder, Status};

use super::demo;
use crate::context::Context;
use crate::output::count;

/// Run or write to a registry: a server of small signed values, each with one provable history
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac registry demo
  sumac registry init registry
  sumac registry serve registry")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Demo(demo::registry::Args),
    Init(init::Args),
    Serve(serve::Args),
    Put(put::Args),
    Witness(witness::Args),
}

impl Args {
    pub(crate) fn is_demo(&self) -> bool {
        matches!(self.action, Action::Demo(_))
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.action {
        Action::Demo(args) => demo::registry::run(&args, context),
        Action::Init(args) => init::run(args, context),
        Action::Serve(args) => context.block_on(serve::run(args, context)),
        Action::Put(args) => context.block_on(put::run(args, context)),
        Action::Witness(args) => context.block_on(witness::run(args, context)),
    }
}

/// The registry in `dir`, unless that holds something else.
pub(super) fn folder(dir: &Path) -> Result<Option<Folder>> {
    let folder = Folder::is_at(dir).then(|| Folder::open(&Disk::real(), dir));
    Ok(folder.transpose()?)
}

pub(super) fn report(status: &Status, dir: &Path, context: &Context) -> Result<ExitCode> {
    let Status {
        registry,
        commit,
        updates,
        waiting,
        is_backup,
        ..
    } = *status;
    let json = json!({
        "registry": registry, "commit": commit, "updates": updates, "waiting": waiting,
        "backup": is_backup,
    });
    let text = format!(
        "{} holds {}the registry {registry}\nthrough commit {commit}, with {}; {waiting} in the open commit",
        dir.display(),
        if is_backup { "a backup of " } else { "" },
        count(updates, "update"),
    );
    context.print(&json, text).map(|()| ExitCode::SUCCESS)
}
