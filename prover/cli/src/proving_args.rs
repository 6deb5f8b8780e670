//! The flags that say where and how proofs are made, shared by `serve` and `worker`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use sumac_proving::{Cluster, Keys, NatsOptions, Pool, PoolOptions, Prover};

const MEGABYTE: usize = 1_000_000;

/// The threads of this process.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Proving")]
#[group(skip)]
pub(crate) struct PoolArgs {
    /// Threads that prove [default: one for each core]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=PoolOptions::MAX_THREADS as i64))]
    threads: Option<u16>,

    /// Megabytes for the tables that speed Groth16's proofs up; 0 for none
    #[arg(long, value_name = "MB", default_value_t = PoolOptions::default().table_bytes / MEGABYTE)]
    table_memory: usize,
}

impl PoolArgs {
    pub(crate) fn start(&self, keys: Arc<Keys>) -> Result<Pool> {
        let options = PoolOptions {
            threads: self
                .threads
                .map_or(PoolOptions::default().threads, usize::from),
            table_bytes: self.table_memory.saturating_mul(MEGABYTE),
        };
        Pool::new(keys, options).context("cannot start the proving threads")
    }
}

/// How to reach NATS.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "NATS")]
#[group(skip)]
pub(crate) struct NatsArgs {
    /// The NATS server that carries jobs to workers, or several with commas between
    #[arg(long, value_name = "URL")]
    nats: Option<String>,

    /// Keeps services on one NATS server apart; a service and its workers use the same
    #[arg(long, value_name = "NAME", requires = "nats")]
    #[arg(default_value = NatsOptions::DEFAULT_NAMESPACE)]
    nats_namespace: String,

    /// A .creds file, or a file with an NKey seed, user:password or a token
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_credentials: Option<PathBuf>,

    /// The authority that signed the NATS server's certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_ca: Option<PathBuf>,

    /// A client certificate, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["nats", "nats_key"])]
    nats_cert: Option<PathBuf>,

    /// The client certificate's key, in PEM
    #[arg(long, value_name = "FILE", requires = "nats_cert")]
    nats_key: Option<PathBuf>,

    /// Let jobs, which hold private data, cross the network without TLS
    #[arg(long, requires = "nats")]
    nats_insecure_plaintext: bool,
}

impl NatsArgs {
    pub(crate) fn options(&self) -> Option<NatsOptions> {
        Some(NatsOptions {
            url: self.nats.clone()?,
            namespace: self.nats_namespace.clone(),
            credentials: self.nats_credentials.clone(),
            authority: self.nats_ca.clone(),
            identity: self.nats_cert.clone().zip(self.nats_key.clone()),
            insecure_plaintext: self.nats_insecure_plaintext,
        })
    }
}

/// Where a service's proofs are made.
#[derive(Clone, clap::Args)]
#[group(skip)]
pub(crate) struct ProvingArgs {
    #[command(flatten)]
    pool: PoolArgs,

    #[command(flatten)]
    nats: NatsArgs,

    /// Prove nothing here but Spartan's scans, even when no job reaches a worker or one keeps failing
    #[arg(long, requires = "nats", help_heading = "NATS")]
    no_local_proving: bool,
}

impl ProvingArgs {
    pub(crate) async fn start(&self, keys: Arc<Keys>) -> Result<Arc<dyn Prover>> {
        let Some(nats) = self.nats.options() else {
            return Ok(Arc::new(self.pool.start(keys)?));
        };
        let local = (!self.no_local_proving).then(|| self.pool.start(keys.clone()));
        Ok(Arc::new(
            Cluster::connect(keys, &nats, local.transpose()?).await?,
        ))
    }
}
