//! `sumac registry witness`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_kvstore::Disk;
use sumac_registry_server::{Witness, WitnessOptions};

use crate::context::Context;
use crate::registry_args::RegistryArgs;
use crate::serving::{Scrapes, TlsArgs, address, listening_text, stop_signal, until_stopped, url};

/// Run a replaying witness until SIGTERM or Ctrl-C
///
/// It downloads every update of one registry, and cosigns a checkpoint only if every entry has kept
/// the rules. It prints the line that the registry's policy needs for it.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac registry witness witness --registry https://registry.example:7460 --policy registry.policy")]
pub(super) struct Args {
    /// The witness's folder. The first run makes it, with a new key
    dir: PathBuf,

    /// Where to listen for the registry's checkpoints. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7461", value_parser = address)]
    listen: SocketAddr,

    #[command(flatten)]
    scrapes: Scrapes,

    #[command(flatten)]
    registry: RegistryArgs,

    #[command(flatten)]
    tls: TlsArgs,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let link = args.registry.required_link()?;
    let server = (args.tls).options(args.listen, sumac_server::Options::CONNECTIONS)?;
    let options = WitnessOptions {
        disk: Disk::real(),
        server: server.clone(),
        registry: args.registry.access()?.endpoint(&link.url),
        policy: link.policy.parse()?,
    };
    let (scrapes, metrics) = args.scrapes.bind().await?;
    let witness = Witness::start(&args.dir, options).await?;
    let (key, listen, stop) = (witness.key(), witness.address(), stop_signal()?);
    let url = url(&server, listen);
    let json = json!({ "url": url, "listen": listen, "key": key, "metrics": metrics });
    let text = listening_text(&url, metrics);
    context.print(&json, format!("{text}\nwitness replay {key} {url}"))?;
    until_stopped(stop, witness.ended(), scrapes, witness.metrics()).await;
    witness.shutdown().await?;
    Ok(ExitCode::SUCCESS)
}
