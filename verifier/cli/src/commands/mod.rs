//! One module for each command.

mod attest;
mod compare;
mod completions;
mod dictionary;
mod disclosure;
mod evidence;
mod export;
mod fetch;
mod keygen;
mod outputs;
mod receipt;
mod reconcile;
mod registry;
mod trace;

use crate::console::{Console, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Fetch(fetch::Args),
    Trace(trace::Args),
    Receipt(receipt::Args),
    Disclosure(disclosure::Args),
    Keygen(keygen::Args),
    Attest(attest::Args),
    Compare(compare::Args),
    Evidence(evidence::Args),
    Reconcile(reconcile::Args),
    Outputs(outputs::Args),
    Export(export::Args),
    Registry(registry::Args),
    Dictionary(dictionary::Args),
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, console: Console) -> anyhow::Result<Status> {
        match self {
            Self::Fetch(args) => fetch::run(&args, console),
            Self::Trace(args) => trace::run(&args, console),
            Self::Receipt(args) => receipt::run(&args, console),
            Self::Disclosure(args) => disclosure::run(&args, console),
            Self::Keygen(args) => keygen::run(&args, console),
            Self::Attest(args) => attest::run(&args, console),
            Self::Compare(args) => compare::run(&args, console),
            Self::Evidence(args) => evidence::run(&args, console),
            Self::Reconcile(args) => reconcile::run(&args, console),
            Self::Outputs(args) => outputs::run(&args, console),
            Self::Export(args) => export::run(&args, console),
            Self::Registry(args) => registry::run(&args, console),
            Self::Dictionary(args) => dictionary::run(&args, console),
            Self::Completions(args) => completions::run(&args, console),
        }
    }
}
