//! `sumac dictionary`

mod evidence;
mod init;
mod send;
mod serve;
mod servers;
mod validate;

use std::process::ExitCode;

use anyhow::Result;

use super::demo;
use crate::context::Context;

/// Run or use a dictionary: public state that validators check without holding it
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary demo
  sumac dictionary init public-ledger ledger --ptau powers.ptau
  sumac dictionary serve public-ledger")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Demo(demo::dictionary::Args),
    Init(init::Args),
    Serve(serve::Sequencer),
    Archive(serve::Archive),
    Call(send::Call),
    Submit(send::Submit),
    Validate(validate::Args),
    Evidence(evidence::Args),
}

impl Args {
    pub(crate) fn is_demo(&self) -> bool {
        matches!(self.action, Action::Demo(_))
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.action {
        Action::Demo(args) => demo::dictionary::run(&args, context),
        Action::Init(args) => init::run(&args, context),
        Action::Serve(args) => context.block_on(args.run(context)),
        Action::Archive(args) => context.block_on(args.run(context)),
        Action::Call(args) => context.block_on(args.run(context)),
        Action::Submit(args) => context.block_on(args.run(context)),
        Action::Validate(args) => context.block_on(validate::run(&args, context)),
        Action::Evidence(args) => evidence::run(&args, context),
    }
}
