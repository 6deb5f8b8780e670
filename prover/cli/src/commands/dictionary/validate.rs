//! `sumac dictionary validate`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use sumac_client::dictionary::entry;
use sumac_client::registry::{Reader, Registry};
use sumac_dictionary::{Breach, DictionaryId, SignedDigest};
use sumac_dictionary_server::{Error, Stateless};
use sumac_kvstore::Disk;
use sumac_trace::Hash;
use tokio_util::sync::CancellationToken;

use super::init::read_ptau;
use super::servers::{Servers, report_faults};
use crate::context::Context;
use crate::output::count;
use crate::registry_args::RegistryArgs;
use crate::serving::stop_signal;

/// How often a validator that follows reads the registry.
const REGISTRY_INTERVAL: Duration = Duration::from_secs(10);
/// How long one reading of the registry may take.
const REGISTRY_PATIENCE: Duration = Duration::from_secs(120);

/// Check every block, holding only commitments. It ends at the newest block
///
/// It exits with 1 if the sequencer has signed an invalid block or two histories, and keeps the evidence in
/// DIR. The same command goes on from where DIR has come to.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary validate commitments --server http://127.0.0.1:7470 --dictionary $ID
  sumac dictionary validate commitments --server http://127.0.0.1:7470 --dictionary $ID \\
      --from $DIGEST --follow")]
pub(super) struct Args {
    /// The validator's folder. It is made if it is missing
    dir: PathBuf,

    /// The dictionary's id, from a source that you trust
    #[arg(long, env = "SUMAC_DICTIONARY", value_name = "ID")]
    dictionary: DictionaryId,

    /// End at this block, and wait for it if need be
    #[arg(long, value_name = "BLOCK")]
    through: Option<u64>,

    /// Go on until SIGTERM or Ctrl-C, through any outage, with a line after each step
    #[arg(long, conflicts_with = "through")]
    follow: bool,

    /// Start a new DIR after the block with this digest, and take all before it on trust [default: start
    /// at the genesis]
    #[arg(long, value_name = "DIGEST")]
    from: Option<Hash>,

    /// Exit with 1 unless the dictionary's setup is from this powers-of-tau file
    #[arg(long, value_name = "FILE")]
    ptau: Option<PathBuf>,

    #[command(flatten)]
    servers: Servers,

    #[command(flatten)]
    registry: RegistryArgs,
}

struct Run<'a> {
    stateless: Stateless,
    registry: Option<(Registry, Reader)>,
    /// The last published block that the validator has passed through.
    published: Option<u64>,
    warnings: Vec<&'static str>,
    context: &'a Context,
}

pub(super) async fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let setup = args.ptau.as_deref().map(read_ptau).transpose()?;
    let (folder, server) = ((&Disk::real(), &*args.dir), args.servers.link.endpoint()?);
    let servers = (&server, &args.servers.archives[..]);
    let stateless = Stateless::open(
        folder,
        servers,
        args.dictionary,
        args.from,
        context.programs(),
    );
    let stateless = stateless.await?;
    let genesis = stateless.validator().genesis().clone();
    if setup.is_some_and(|setup| setup != *genesis.kzg().setup()) {
        let detail = "the dictionary's setup is not from that .ptau file, so its maker may be able to \
                      forge proofs";
        let json = json!({ "status": "invalid", "detail": detail });
        context.print(&json, format!("INVALID: {detail}."))?;
        return Ok(ExitCode::FAILURE);
    }
    let mut run = Run {
        stateless,
        registry: None,
        published: None,
        warnings: Vec::from_iter(genesis.warning()),
        context,
    };
    if let Some(link) = args.registry.link()? {
        let registry = args.registry.connect(&link, context).await?;
        let id = registry.policy().registry();
        run.registry = Some((registry, Reader::of(id, &entry(&genesis, id)?)));
    } else if genesis.binding().is_some() {
        run.warnings.push(
            "the genesis names a registry, and without --registry and --policy others may be shown \
             another history",
        );
    }
    run.warnings
        .iter()
        .for_each(|warning| context.warn(warning));

    let outcome = match args.follow {
        true => run.follow().await,
        false => run.catch_up(args.through).await,
    };
    match report_faults(run.stateless.dictionary(), outcome, context)
        .map_err(anyhow::Error::downcast)
    {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Ok(Error::Fraud {
            block,
            breach,
            evidence,
        })) => run.print_fraud(block, &breach, &evidence),
        Err(Ok(other)) => Err(other.into()),
        Err(Err(other)) => Err(other),
    }
}

impl Run<'_> {
    fn block(&self) -> u64 {
        self.stateless.validator().head().number()
    }

    /// The registry is read first, so that an honest server has all that is published.
    async fn catch_up(&mut self, through: Option<u64>) -> Result<()> {
        let published = self.read_registry().await?;
        let (bar, mut last) = (self.context.bar("Validating", 0), through);
        while last.is_none_or(|last| self.block() < last) {
            let newest = self
                .stateless
                .step(last.unwrap_or(u64::MAX), through.is_some())
                .await?;
            ensure!(
                newest >= self.block() || through.is_some(),
                "the server has only {}, and this validator has seen {}; it is behind, or has lost some",
                count(newest, "block"),
                self.block()
            );
            bar.set_length(*last.get_or_insert(newest));
            bar.set_position(self.block());
        }
        drop(bar);
        if let Some(digest) = published.filter(|it| through.is_none() || it.number <= self.block())
        {
            ensure!(
                digest.number <= self.block(),
                "the registry has block {}, which the server withholds; name an archive with --archive",
                digest.number
            );
            self.pass_through(digest).await?;
        }
        self.print()
    }

    async fn follow(&mut self) -> Result<()> {
        let (signal, stop) = (stop_signal()?, CancellationToken::new());
        let stopping = stop.clone().drop_guard();
        tokio::spawn(async move {
            signal.await;
            drop(stopping);
        });
        let (mut due, mut shown) = (Instant::now(), None);
        while !stop.is_cancelled() {
            if due <= Instant::now() {
                match stop.run_until_cancelled(self.hold_to_registry()).await {
                    Some(Err(error)) if is_passing(&error) => {
                        self.context.warn(&format!("{error:#}"))
                    }
                    other => other.unwrap_or(Ok(()))?,
                }
                due = Instant::now() + REGISTRY_INTERVAL;
            }
            let reached = Some((self.block(), self.published));
            if std::mem::replace(&mut shown, reached) != reached {
                self.print()?;
            }
            self.stateless.follow(&stop).await?;
        }
        Ok(())
    }

    async fn hold_to_registry(&mut self) -> Result<()> {
        let published = self.read_registry().await?;
        match published.filter(|it| Some(it.number) != self.published && it.number <= self.block())
        {
            Some(digest) => self.pass_through(digest).await,
            None => Ok(()),
        }
    }

    async fn read_registry(&mut self) -> Result<Option<SignedDigest>> {
        let Some((registry, reader)) = &mut self.registry else {
            return Ok(None);
        };
        let read = tokio::time::timeout(REGISTRY_PATIENCE, registry.read(reader, u64::MAX)).await;
        read.context("the registry is busy, or waits for its witnesses")??;
        let published = reader
            .value()
            .map(|value| self.stateless.dictionary().published(value));
        Ok(published.transpose()?)
    }

    async fn pass_through(&mut self, digest: SignedDigest) -> Result<()> {
        self.stateless.check_passed(digest).await?;
        self.published = Some(digest.number);
        Ok(())
    }

    fn print_fraud(&self, block: u64, breach: &Breach, evidence: &Path) -> Result<ExitCode> {
        let json = json!({
            "status": "invalid", "block": block, "rule": breach.rule.to_string(),
            "demands": breach.rule.text(), "detail": breach.detail,
            "evidence": evidence.to_string_lossy(), "warnings": self.warnings,
        });
        let text = format!(
            "INVALID: block {block}: {breach}.\nAnyone can check it: sumac dictionary evidence {} \
             --dictionary {}",
            evidence.display(),
            self.stateless.validator().genesis().id()
        );
        self.context.print(&json, text).map(|()| ExitCode::FAILURE)
    }

    fn print(&self) -> Result<()> {
        let validator = self.stateless.validator();
        let (header, keys) = (validator.head().header, validator.keys());
        let json = json!({
            "status": "valid", "block": header.number, "digest": header.digest(),
            "transactions": header.transactions, "keys": keys, "published": self.published,
            "warnings": self.warnings,
        });
        let published = self
            .published
            .map(|block| format!("; the registry has block {block}"));
        let text = format!(
            "VALID: through block {}, with {} and {}{}\n  digest {}",
            header.number,
            count(header.transactions, "transaction"),
            count(keys, "key"),
            published.unwrap_or_default(),
            header.digest()
        );
        self.context.print(&json, text)
    }
}

/// Whether an error says only that some server cannot be heard now.
fn is_passing(error: &anyhow::Error) -> bool {
    let own = error.downcast_ref().and_then(|error| match error {
        Error::Client(error) => Some(error),
        _ => None,
    });
    match own.or(error.downcast_ref()) {
        Some(sumac_client::Error::Breach(breach)) => breach.is_stale(),
        Some(_) => true,
        None => error.is::<tokio::time::error::Elapsed>(),
    }
}
