//! `sumac vault`

mod disclosures;
mod init;
mod serve;
mod status;
mod values;

use std::process::ExitCode;

use anyhow::Result;

use super::demo;
use crate::context::Context;

/// Run or use a vault: a store that three servers keep, and none can read
///
/// It is private only while all three follow the protocol, and no two collude.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac vault demo
  sumac vault init vault --listen 127.0.0.1:7480,127.0.0.1:7481,127.0.0.1:7482
  sumac vault serve vault/0")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Demo(demo::vault::Args),
    Init(init::Init),
    Keygen(init::Keygen),
    Assemble(init::Assemble),
    Serve(serve::Args),
    Status(status::Args),
    Put(values::Put),
    Get(values::Get),
    Delete(values::Delete),
    Keep(disclosures::Keep),
    List(disclosures::List),
}

impl Args {
    pub(crate) fn is_demo(&self) -> bool {
        matches!(self.action, Action::Demo(_))
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.action {
        Action::Demo(args) => demo::vault::run(&args, context),
        Action::Init(args) => args.run(context),
        Action::Keygen(args) => args.run(context),
        Action::Assemble(args) => args.run(context),
        Action::Serve(args) => context.block_on(args.run(context)),
        Action::Status(args) => context.block_on(args.run(context)),
        Action::Put(args) => context.block_on(args.run(context)),
        Action::Get(args) => context.block_on(args.run(context)),
        Action::Delete(args) => context.block_on(args.run(context)),
        Action::Keep(args) => context.block_on(args.run(context)),
        Action::List(args) => context.block_on(args.run(context)),
    }
}
