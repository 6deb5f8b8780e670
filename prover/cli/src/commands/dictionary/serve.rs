//! `sumac dictionary serve` and `sumac dictionary archive`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use sumac_dictionary::DictionaryId;
use sumac_dictionary_server::{ArchiveOptions, Options, SequencerOptions, Server, Share};
use sumac_kvstore::Disk;

use super::servers::Servers;
use crate::context::Context;
use crate::registry_args::RegistryArgs;
use crate::serving::{
    AccessArgs, Scrapes, TlsArgs, address, interval, listening_text, stop_signal, until_stopped,
    url,
};

/// Run a dictionary's sequencer, with an archive of its own, until SIGTERM or Ctrl-C
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary serve public-ledger
  sumac dictionary serve public-ledger --listen 0.0.0.0:7470 --tls-cert cert.pem --tls-key key.pem")]
pub(super) struct Sequencer {
    /// The dictionary's folder, from `sumac dictionary init`
    dir: PathBuf,

    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7470", value_parser = address)]
    listen: SocketAddr,

    /// The least time from one block to the next. A client must get its proofs within a window of these
    #[arg(long, value_name = "SECONDS", value_parser = interval)]
    #[arg(default_value_t = SequencerOptions::BLOCK_INTERVAL.as_secs_f64())]
    block_interval: f64,

    #[command(flatten)]
    serving: Serving,

    #[command(flatten)]
    access: AccessArgs,

    #[command(flatten)]
    registry: RegistryArgs,
}

/// Run a further archive, which validates every block and gives clients their proofs
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary archive copy --server http://127.0.0.1:7470 --dictionary $ID
  sumac dictionary archive odd --server http://127.0.0.1:7470 --dictionary $ID --buckets 1/2")]
pub(super) struct Archive {
    /// The archive's folder. It is made if it is missing
    dir: PathBuf,

    /// The dictionary's id, from a source that you trust
    #[arg(long, env = "SUMAC_DICTIONARY", value_name = "ID")]
    dictionary: DictionaryId,

    /// The buckets to keep, by their remainders and a divisor: 0/2 is the even ones, and 0,2/3 two of
    /// every three [default: as the folder has, or all]
    #[arg(long, value_name = "SHARE")]
    buckets: Option<Share>,

    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7471", value_parser = address)]
    listen: SocketAddr,

    #[command(flatten)]
    serving: Serving,

    #[command(flatten)]
    tls: TlsArgs,

    #[command(flatten)]
    servers: Servers,
}

#[derive(clap::Args)]
struct Serving {
    /// The most open connections
    #[arg(long, value_name = "N", default_value_t = sumac_server::Options::CONNECTIONS)]
    max_connections: usize,

    #[command(flatten)]
    scrapes: Scrapes,
}

impl Sequencer {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        let own = SequencerOptions {
            block_interval: Duration::from_secs_f64(self.block_interval),
            registry: self.registry.endpoint()?,
        };
        let server = (self.access).options(self.listen, self.serving.max_connections)?;
        let start = |options| Server::sequencer(&self.dir, context.programs(), options, own);
        self.serving.run(server, start, context).await
    }
}

impl Archive {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        let own = ArchiveOptions {
            source: self.servers.link.endpoint()?,
            archives: self.servers.archives,
            dictionary: self.dictionary,
            share: self.buckets,
        };
        let server = self
            .tls
            .options(self.listen, self.serving.max_connections)?;
        let start = |options| Server::archive(&self.dir, context.programs(), options, own);
        self.serving.run(server, start, context).await
    }
}

impl Serving {
    async fn run<F: Future<Output = sumac_dictionary_server::Result<Server>>>(
        &self,
        options: sumac_server::Options,
        start: impl FnOnce(Options) -> F,
        context: &Context,
    ) -> Result<ExitCode> {
        let (scrapes, metrics) = self.scrapes.bind().await?;
        let server = start(Options {
            disk: Disk::real(),
            server: options.clone(),
        });
        let server = server.await?;
        let (id, listen, stop) = (server.genesis().id(), server.address(), stop_signal()?);
        let (url, block) = (url(&options, listen), server.head().number());
        tracing::info!(dictionary = %id, block, buckets = %server.share(), "serving");
        (server.genesis().warning()).inspect(|warning| tracing::warn!("{warning}"));
        let json = json!({
            "url": url, "listen": listen, "dictionary": id, "block": block, "metrics": metrics,
        });
        context.print(&json, listening_text(&url, metrics))?;
        until_stopped(stop, server.ended(), scrapes, server.metrics()).await;
        server.shutdown().await?;
        tracing::info!("stopped");
        Ok(ExitCode::SUCCESS)
    }
}
