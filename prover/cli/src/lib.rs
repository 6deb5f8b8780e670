//! The `sumac` command line as a library: hand [`run`] your programs, and your binary can make
//! their keys, serve them, call them and audit them.
//!
//! Each command is one file under `commands/`.

mod commands;
mod context;
mod disclosure_folder;
mod logging;
mod output;
mod proving_args;
mod reading_args;
mod registry_args;
mod remote;
mod serving;
mod vault_args;

use std::process::ExitCode;

use clap::Parser;
use sumac_circuits::Program;
use tracing::level_filters::LevelFilter;

use crate::commands::Command;
use crate::context::Context;

/// The exit status of a command that could not do its job. It is also clap's for bad usage, and
/// leaves 1 to mean "the answer is no".
const FAILED: u8 = 2;

/// Runs state machines whose every answer anyone can verify.
#[derive(Parser)]
#[command(name = "sumac", version, after_help = "Example:\n  sumac demo")]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print results as JSON
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,

    #[command(flatten)]
    logging: logging::Args,
}

/// Runs the command that the process's arguments name, and returns its exit status.
pub fn run(programs: impl IntoIterator<Item = Program>) -> ExitCode {
    let cli = Cli::parse();
    // The demos' servers would log in the middle of their stories.
    cli.logging.start(match cli.command {
        Command::Demo(_) => LevelFilter::WARN,
        Command::Registry(ref args) if args.is_demo() => LevelFilter::ERROR,
        Command::Dictionary(ref args) if args.is_demo() => LevelFilter::ERROR,
        Command::Vault(ref args) if args.is_demo() => LevelFilter::ERROR,
        _ => LevelFilter::INFO,
    });
    let context = Context::new(programs.into_iter().collect(), cli.json);
    cli.command.run(&context).unwrap_or_else(|error| {
        output::report(&error, cli.json);
        ExitCode::from(FAILED)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn assert_examples(command: &clap::Command) {
        let help = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        assert!(
            help.contains("Example"),
            "`{command} --help` has no example"
        );
        command.get_subcommands().for_each(assert_examples);
    }

    #[test]
    fn every_command_is_well_formed_and_has_an_example() {
        Cli::command().debug_assert();
        assert_examples(&Cli::command());
    }
}
