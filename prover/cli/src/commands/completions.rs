//! `sumac completions`

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::Cli;
use crate::context::Context;

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac completions bash > ~/.local/share/bash-completion/completions/sumac")]
pub(crate) struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), binary_name(), &mut script);
    let script = String::from_utf8(script)?.replace('\t', "    ");
    context.print(&json!({ "script": script }), script.trim_end())?;
    Ok(ExitCode::SUCCESS)
}

/// A crate with programs of its own has its own name for this command line.
fn binary_name() -> String {
    let invoked = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&invoked)
        .file_stem()
        .and_then(|name| name.to_str());
    name.unwrap_or("sumac").to_owned()
}
