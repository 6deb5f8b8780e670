//! The commands. Each file has an `Args`, whose comment is its help, and a `run`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::context::Context;

mod audit;
mod backup;
mod call;
mod check;
mod circuits;
mod clock;
mod completions;
mod demo;
mod describe;
mod dictionary;
mod govern;
mod history;
mod init;
mod keys;
mod log;
mod query;
mod registry;
mod restore;
mod serve;
mod setup;
mod sign;
mod state;
mod status;
mod submit;
mod vault;
mod wallet;
mod worker;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Demo(demo::Args),

    // Keys
    Circuits(circuits::Args),
    Setup(setup::Args),
    Keys(keys::Args),
    Worker(worker::Args),

    // Running a service
    Init(init::Args),
    Serve(serve::Args),
    Status(status::Args),
    State(state::Args),
    Log(log::Args),
    Audit(audit::Args),
    Clock(clock::Args),
    Govern(govern::Args),

    // Backup
    Check(check::Args),
    Backup(backup::Args),
    Restore(restore::Args),

    // Using a service
    Wallet(wallet::Args),
    Describe(describe::Args),
    Call(call::Args),
    Query(query::Args),
    History(history::Args),
    Submit(submit::Args),
    Sign(sign::Args),

    Registry(registry::Args),
    Dictionary(dictionary::Args),
    Vault(vault::Args),
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Demo(args) => demo::run(args, context),

            // Keys
            Self::Circuits(args) => circuits::run(args, context),
            Self::Setup(args) => setup::run(args, context),
            Self::Keys(args) => keys::run(args, context),
            Self::Worker(args) => worker::run(args, context),

            // Running a service
            Self::Init(args) => init::run(args, context),
            Self::Serve(args) => serve::run(args, context),
            Self::Status(args) => status::run(args, context),
            Self::State(args) => state::run(args, context),
            Self::Log(args) => log::run(args, context),
            Self::Audit(args) => audit::run(args, context),
            Self::Clock(args) => clock::run(args, context),
            Self::Govern(args) => govern::run(args, context),

            // Backup
            Self::Check(args) => check::run(args, context),
            Self::Backup(args) => backup::run(args, context),
            Self::Restore(args) => restore::run(args, context),

            // Using a service
            Self::Wallet(args) => wallet::run(args, context),
            Self::Describe(args) => describe::run(args, context),
            Self::Call(args) => call::run(args, context),
            Self::Query(args) => query::run(args, context),
            Self::History(args) => history::run(args, context),
            Self::Submit(args) => submit::run(args, context),
            Self::Sign(args) => sign::run(args, context),

            Self::Registry(args) => registry::run(args, context),
            Self::Dictionary(args) => dictionary::run(args, context),
            Self::Vault(args) => vault::run(args, context),
            Self::Completions(args) => completions::run(args, context),
        }
    }
}

/// For the commands that take a service's folder.
fn refuse_other_folders(dir: &Path) -> Result<()> {
    let (kind, backups) = if sumac_dictionary_server::Folder::is_at(dir) {
        ("dictionary", "its archives")
    } else if sumac_vault::Folder::is_at(dir) {
        ("vault", "its other two parties")
    } else {
        return Ok(());
    };
    bail!(
        "{dir:?} is a {kind}'s folder, and this command is for services; see `sumac {kind} --help`. \
         A {kind}'s backups are {backups}"
    )
}
