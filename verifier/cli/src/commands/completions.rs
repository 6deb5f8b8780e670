use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::console::{Console, Status};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify completions bash > ~/.local/share/bash-completion/completions/sumac-verify")]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::Cli::command(),
        "sumac-verify",
        &mut script,
    );
    let script = String::from_utf8(script)?;
    console.print(
        &json!({ "shell": args.shell.to_string(), "script": script }),
        &script,
    )?;
    Ok(Status::Valid)
}
