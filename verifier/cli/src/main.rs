//! `sumac-verify`: all that an auditor runs. The checks themselves are in `sumac-trace`; this crate
//! finds traces and reports on them. Start at `commands`.

mod commands;
mod console;
mod files;
mod follow;
mod registry;
mod report;
mod source;

use std::process::ExitCode;

use clap::Parser;

use crate::console::{Console, Halt};

const USAGE_OR_IO: u8 = 2;

/// Verifies the trace of a Sumac service, trusting nothing but the service id
#[derive(Parser)]
#[command(
    name = "sumac-verify",
    version,
    after_help = "\
Example:
  sumac-verify fetch https://ledger.example:7450 ledger.trace
  sumac-verify trace ledger.trace --service $ID

Exit status:
  0  valid
  1  invalid
  2  wrong usage, or a file or server cannot be reached
  3  valid so far, but short of what was asked, behind its registry, or with a time in the future"
)]
struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let Cli { json, command } = Cli::parse();
    let console = Console { json };
    let halted = |error: anyhow::Error| {
        let halt: Halt = error.downcast()?;
        console.print(&halt.json, &halt.text).map(|()| halt.status)
    };
    match command.run(console).or_else(halted) {
        Ok(status) => status.into(),
        Err(error) => {
            console.note(&format!("error: {error:#}"));
            USAGE_OR_IO.into()
        }
    }
}
