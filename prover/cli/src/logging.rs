//! Logs, which go to standard error.

use std::io::{self, IsTerminal};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// How much to log: off, error, warn, info, debug or trace [default: info]
    #[arg(long, global = true, help_heading = "Output", env = "SUMAC_LOG")]
    #[arg(value_name = "LEVEL")]
    log: Option<LevelFilter>,

    /// The form of log lines
    #[arg(long, global = true, help_heading = "Output", env = "SUMAC_LOG_FORMAT")]
    #[arg(value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Args {
    pub(crate) fn start(&self, default: LevelFilter) {
        let level = self.log.unwrap_or(default);
        // Libraries only get to warn: below that they log what passes through them, tokens too.
        let filter = Targets::new()
            .with_default(level.min(LevelFilter::WARN))
            .with_target("sumac", level);
        let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr);
        let lines = match self.log_format {
            Format::Text => lines
                .with_target(false)
                .with_ansi(io::stderr().is_terminal())
                .boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        // A binary that has set its own subscriber keeps it.
        let _ = tracing_subscriber::registry()
            .with(lines.with_filter(filter))
            .try_init();
    }
}
