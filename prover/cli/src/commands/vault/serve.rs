//! `sumac vault serve`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use serde_json::json;
use sumac_kvstore::Disk;
use sumac_vault::{Folder, Options, Server};

use crate::context::Context;
use crate::serving::{Scrapes, TokenArgs, address, listening_text, stop_signal, until_stopped};

/// Run one party of a vault, until SIGTERM or Ctrl-C. It serves while the other two run as well
///
/// A party that has lost its data is refilled by the other two. It needs only key.pem and vault.toml.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac vault serve vault/0
  sumac vault serve mine --listen 0.0.0.0:7480 --tokens tokens.txt --rate 5")]
pub(super) struct Args {
    /// The party's folder
    dir: PathBuf,

    /// Where to listen [default: its address in vault.toml]
    #[arg(long, value_name = "HOST:PORT", value_parser = address)]
    listen: Option<SocketAddr>,

    /// The requests a second that each token may make, or all callers together without --tokens. 0 is no
    /// limit
    #[arg(long, value_name = "N", default_value_t = 0)]
    rate: u32,

    /// The most open connections
    #[arg(long, value_name = "N", default_value_t = sumac_server::Options::CONNECTIONS)]
    max_connections: usize,

    #[command(flatten)]
    scrapes: Scrapes,

    #[command(flatten)]
    tokens: TokenArgs,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        let folder = Folder::open(&Disk::real(), &self.dir)?;
        let party = folder.number();
        let own = &folder.file().parties[party].address;
        let listen = (self.listen.map_or_else(|| address(own), Ok))
            .map_err(|problem| anyhow!("cannot listen on {own}; give --listen: {problem}"))?;
        let options = Options {
            tokens: self.tokens.read()?,
            rate: self.rate,
            connections: self.max_connections,
            ..Options::new(listen)
        };
        let ((scrapes, metrics), stop) = (self.scrapes.bind().await?, stop_signal()?);
        let server = Server::start(folder, options).await?;
        let (listen, url) = (server.address(), format!("https://{}", server.address()));
        let json = json!({ "url": url, "listen": listen, "party": party, "metrics": metrics });
        context.print(&json, listening_text(&url, metrics))?;
        until_stopped(stop, server.ended(), scrapes, server.metrics()).await;
        server.shutdown().await?;
        tracing::info!("stopped");
        Ok(ExitCode::SUCCESS)
    }
}
