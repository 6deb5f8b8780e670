//! The commands. Each file has an `Args`, whose comment is its help, and a `run`.

use std::process::ExitCode;

use anyhow::Result;

use crate::context::Context;

mod completions;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    // Keys

    // Running a service

    // Backup

    // Using a service
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            // Keys

            // Running a service

            // Backup

            // Using a service
            Self::Completions(args) => completions::run(args, context),
        }
    }
}
