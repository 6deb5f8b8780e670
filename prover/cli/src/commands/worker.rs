//! `sumac worker`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use prometheus_client::registry::Registry;
use serde_json::json;
use sumac_proving::{Keys, Worker};

use crate::context::Context;
use crate::proving_args::{NatsArgs, PoolArgs};
use crate::serving::{address, bind_metrics, stop_signal};

/// Prove jobs for a service elsewhere, until stopped. A worker sees private data
#[derive(clap::Args)]
#[command(mut_arg("nats", |nats| nats.required(true)), after_help = "Example:
  sumac worker --nats nats://127.0.0.1:4222 --keys keys
  sumac worker --nats tls://nats.example.com --nats-credentials worker.secret --keys keys")]
pub(crate) struct Args {
    /// A copy of the service's keys
    #[arg(long, value_name = "KEYS")]
    keys: PathBuf,

    /// What to call this worker in logs and in `sumac status` [default: HOST-PID]
    #[arg(long)]
    name: Option<String>,

    /// Serve Prometheus metrics at http://HOST:PORT/metrics
    #[arg(long, value_name = "HOST:PORT", value_parser = address)]
    metrics: Option<SocketAddr>,

    #[command(flatten)]
    pool: PoolArgs,

    #[command(flatten)]
    nats: NatsArgs,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let nats = args.nats.options().context("pass --nats URL")?;
    let name = args.name.unwrap_or_else(default_name);
    let keys = Arc::new(Keys::open_among(&args.keys, context.programs())?);
    let pool = args.pool.start(keys.clone())?;
    let threads = pool.threads();
    context.block_on(async {
        let worker = Worker::connect(&nats, &name, keys, Arc::new(pool), threads).await?;
        let metrics = match args.metrics {
            Some(address) => Some(export_metrics(&worker, address).await?),
            None => None,
        };
        let stop = stop_signal()?;
        let json = json!({ "worker": name, "threads": threads, "metrics": metrics });
        let at = metrics.map(|address| format!(", metrics at http://{address}/metrics"));
        let text = format!(
            "worker {name}, threads: {threads}{}",
            at.unwrap_or_default()
        );
        context.print(&json, text)?;
        worker.run(stop).await?;
        Ok(ExitCode::SUCCESS)
    })
}

async fn export_metrics(worker: &Worker, address: SocketAddr) -> Result<SocketAddr> {
    let mut registry = Registry::with_prefix("sumac");
    worker.register_metrics(&mut registry);
    let listener = bind_metrics(address).await?;
    let bound = listener.local_addr()?;
    tokio::spawn(sumac_server::metrics::serve(listener, Arc::new(registry)));
    Ok(bound)
}

fn default_name() -> String {
    const MAX_HOST_CHARS: usize = 48;
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname");
    let host = host.as_deref().unwrap_or("worker").chars();
    let host = host.take_while(|c| c.is_ascii_alphanumeric() || *c == '-');
    let host: String = host.take(MAX_HOST_CHARS).collect();
    format!("{host}-{}", std::process::id())
}
