//! `sumac registry serve`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use sumac_registry_server::{Limits, Options, Registry};

use crate::context::Context;
use crate::serving::{
    AccessArgs, Scrapes, address, interval, listening_text, stop_signal, until_stopped, url,
};

/// Run a registry until SIGTERM or Ctrl-C. It takes its witnesses from DIR/policy
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac registry serve registry
  sumac registry serve registry --listen 0.0.0.0:7460 --tls-cert cert.pem --tls-key key.pem --tokens tokens.txt")]
pub(super) struct Args {
    /// The registry's folder, from `sumac registry init`
    dir: PathBuf,

    /// Where to listen, for gRPC and for the log's tiles. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7460", value_parser = address)]
    listen: SocketAddr,

    /// The least time from one commit to the next, such as 10 or 0.5. Each commit costs every reader
    /// some bytes
    #[arg(long, value_name = "SECONDS", value_parser = interval)]
    #[arg(default_value_t = Options::COMMIT_INTERVAL.as_secs_f64())]
    commit_interval: f64,

    #[command(flatten)]
    scrapes: Scrapes,

    #[command(flatten)]
    access: AccessArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// The most entries; past it, an update that would make one is refused
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.entries)]
    max_entries: u32,

    /// The most entries whose making one key may approve
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.writer_entries)]
    max_writer_entries: u32,

    /// The updates a second that one key may keep up; 0 for any number
    #[arg(long, value_name = "UPDATES", default_value_t = Limits::DEFAULT.writer_rate)]
    writer_rate: u32,

    /// The updates that one key may send at once, ahead of its rate
    #[arg(long, value_name = "UPDATES", default_value_t = Limits::DEFAULT.writer_burst)]
    writer_burst: u32,

    /// The most open connections
    #[arg(long, value_name = "N", default_value_t = sumac_server::Options::CONNECTIONS)]
    max_connections: usize,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (mut options, limits) = (Options::default(), &args.limits);
    options.server = args.access.options(args.listen, limits.max_connections)?;
    options.commit_interval = Duration::from_secs_f64(args.commit_interval);
    options.limits.entries = limits.max_entries;
    options.limits.writer_entries = limits.max_writer_entries;
    options.limits.writer_rate = limits.writer_rate;
    options.limits.writer_burst = limits.writer_burst;
    let (scrapes, metrics) = args.scrapes.bind().await?;
    let registry = Registry::start(&args.dir, options.clone()).await?;
    let (id, listen, stop) = (registry.id(), registry.address(), stop_signal()?);
    let url = url(&options.server, listen);
    tracing::info!(registry = %id, "serving");
    let json = json!({ "url": url, "listen": listen, "registry": id, "metrics": metrics });
    context.print(&json, listening_text(&url, metrics))?;
    until_stopped(stop, registry.ended(), scrapes, registry.metrics()).await;
    registry.shutdown().await?;
    tracing::info!("stopped");
    Ok(ExitCode::SUCCESS)
}
