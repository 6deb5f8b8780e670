//! Reading a registry's entries, with a cache and within a budget.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use indicatif::ProgressBar;
use serde_json::json;
use sumac_client::Error;
use sumac_client::internal::read_file;
use sumac_client::registry::{Breach, Policy, Reader, Registry, read_policy};
use sumac_registry::internal::service_entry;
use sumac_trace::internal::Header;
use sumac_trace::{Heads, ServiceId, TraceError, Verifier};
use tokio::runtime::Runtime;

use crate::console::{Halt, Status, counted, grouped};
use crate::files;
use crate::report::Anchor;
use crate::source::{Access, Input, Source};

/// Above a cache with every close of many years.
const MAX_CACHE_BYTES: u64 = 4 << 30;
/// How often a long reading saves its progress.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Registry")]
pub(crate) struct RegistryArgs {
    /// The registry's server. It is not trusted
    #[arg(long, value_name = "URL", requires = "policy")]
    pub(crate) registry: Option<String>,

    /// The registry's policy, from a source that you trust: its key, and the witnesses to demand
    #[arg(long, value_name = "FILE", requires = "registry")]
    pub(crate) policy: Option<PathBuf>,

    /// Go on from this file if it exists, and keep it up to date, so that only news is read
    #[arg(long, value_name = "FILE", requires = "registry")]
    pub(crate) cache: Option<PathBuf>,

    /// Exit with status 3 after reading this many commits
    #[arg(long, value_name = "COMMITS", default_value_t = 5_000_000)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    budget: u64,

    /// Exit with status 3 unless the witnesses have cosigned this recently
    #[arg(long, value_name = "SECONDS", default_value_t = Policy::MAX_AGE.as_secs())]
    max_age: u64,

    /// Count only replaying witnesses, and on their word skip the commits that leave the entry alone
    #[arg(long)]
    replayed: bool,

    /// Trust the certificate authorities in this PEM file for the registry [default: as --ca]
    #[arg(long, env = "SUMAC_REGISTRY_CA", value_name = "FILE")]
    registry_ca: Option<PathBuf>,
}

/// A connection to a registry.
pub(crate) struct Link<'a> {
    args: &'a RegistryArgs,
    access: &'a Access,
    /// Where evidence against the registry goes.
    evidence: Option<&'a Path>,
    pub(crate) registry: Registry,
    runtime: Runtime,
}

impl RegistryArgs {
    /// For a command that cannot do without a registry.
    pub(crate) fn connect<'a>(
        &'a self,
        access: &'a Access,
        evidence: Option<&'a Path>,
    ) -> anyhow::Result<Link<'a>> {
        let (Some(url), Some(path)) = (&self.registry, &self.policy) else {
            bail!("name the registry with --registry URL and --policy FILE");
        };
        // The message has its cause in it, which the chain of causes would repeat.
        let mut policy = read_policy(path).map_err(|error| anyhow!("{error}"))?;
        policy = policy.max_age(Duration::from_secs(self.max_age));
        if self.replayed {
            policy = policy.replayed()?;
        }
        let endpoint = access.endpoint_trusting(url, self.registry_ca.as_deref())?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build().context("cannot start")?;
        Ok(Link {
            registry: runtime.block_on(endpoint.registry(policy))?,
            args: self,
            access,
            evidence,
            runtime,
        })
    }

    /// Reads the entry of the service whose trace is `input`, if the flags name a registry. The
    /// trace is read after it, so that an honest one has all that is published.
    pub(crate) fn entry_of<'a>(
        &'a self,
        (source, input): (&Source, &mut Input),
        service: ServiceId,
        access: &'a Access,
        evidence: Option<&'a Path>,
    ) -> anyhow::Result<Option<ServiceEntry<'a>>> {
        if self.registry.is_none() {
            return Ok(None);
        }
        let start = input.peek(Header::WITHIN).map_err(TraceError::Io);
        let start = start.and_then(|start| start.ok_or(TraceError::NoGenesis));
        let start = start.map_err(|error| source.unreadable(error))?;
        // The verifier refuses any other genesis, and says why.
        let Some(header) = Header::of_trace(start, service) else {
            return Ok(None);
        };
        let link = self.connect(access, evidence)?;
        let registry = link.registry.policy().registry();
        if let Some(named) = header.binding.map(|binding| binding.registry) {
            ensure!(
                named == registry,
                "the service's genesis names the registry {named}, and the policy is of {registry}"
            );
        }
        let floor = header.binding.map_or(0, |binding| binding.floor);
        let descriptor = service_entry(service, header.governor, floor);
        let reader = link.cached(Reader::of(registry, &descriptor).keeping_values())?;
        let mut entry = ServiceEntry {
            link,
            reader,
            heads: Heads::default(),
            commit: 0,
        };
        entry.refresh().map(|_| Some(entry))
    }
}

impl Link<'_> {
    /// `reader`, or the cache in its place.
    pub(crate) fn cached(&self, reader: Reader) -> anyhow::Result<Reader> {
        let Some(path) = &self.args.cache else {
            return Ok(reader);
        };
        if !path.metadata().is_ok_and(|found| found.len() > 0) {
            return files::check_replaceable(path, b"").map(|()| reader);
        }
        let bytes = read_file(path, MAX_CACHE_BYTES).map_err(|error| anyhow!("{error}"))?;
        (reader.resume(self.registry.policy(), &bytes))
            .map_err(|why| anyhow!("{}: {why}; name a new file", path.display()))
    }

    /// Takes `reader` to the newest commit. Whatever the outcome, the cache gets what is proven.
    pub(crate) fn read(&self, reader: &mut Reader) -> anyhow::Result<()> {
        let (bar, mut saved) = (
            ProgressBar::new_spinner(),
            (reader.commit(), Instant::now()),
        );
        let mut spent = 0;
        let outcome = loop {
            let before = reader.commit();
            if let Err(error) = self.run(self.access.in_time(self.registry.read(reader, 1))) {
                break Err(error);
            }
            // A leap costs the same however far it goes.
            let passed = reader.commit().zip(before).filter(|_| !self.args.replayed);
            spent += passed.map_or(1, |(now, before)| now - before);
            if reader.is_current() {
                break Ok(());
            } else if spent >= self.args.budget {
                break Err(self.out_of_budget(reader).into());
            } else if saved.1.elapsed() >= SAVE_INTERVAL {
                self.save(reader)?;
                saved = (reader.commit(), Instant::now());
            }
            bar.set_message(format!("at commit {}", reader.commit().unwrap_or(0)));
        };
        bar.finish_and_clear();
        if saved.0 != reader.commit() {
            self.save(reader)?;
        }
        outcome
    }

    fn save(&self, reader: &Reader) -> anyhow::Result<()> {
        (self.args.cache.iter()).try_for_each(|path| files::replace(path, &reader.to_bytes()))
    }

    /// Runs a call. A breach becomes the command's result.
    pub(crate) fn run<T>(
        &self,
        call: impl Future<Output = std::io::Result<Result<T, Error>>>,
    ) -> anyhow::Result<T> {
        match self.runtime.block_on(call).context("the registry")? {
            Err(Error::Breach(breach)) => Err(self.refuted(&breach).into()),
            other => Ok(other?),
        }
    }

    fn refuted(&self, breach: &Breach) -> Halt {
        let (rule, detail) = (breach.rule(), breach.detail());
        let (status, mut text) = match breach.is_stale() {
            true => (
                Status::Short,
                format!(
                    "STALE: {detail}, so the registry may be showing an old view. Check that clock, \
                     try later, or raise --max-age."
                ),
            ),
            false => (
                Status::Invalid,
                format!(
                    "INVALID: the registry: {detail}.\nIt breaks rule {rule}: {}",
                    rule.text()
                ),
            ),
        };
        if let Some(evidence) = breach.evidence() {
            let check = "sumac-verify registry evidence FILE --policy POLICY";
            let kept = files::keep(&evidence.to_bytes(), self.evidence, check);
            text += &format!(
                "\n{}",
                kept.unwrap_or_else(|error| format!("error: {error:#}"))
            );
        }
        let json = json!({
            "status": status.name(), "audited": 0, "rule": rule.to_string(), "demands": rule.text(),
            "detail": detail, "evidence": breach.evidence().is_some(),
        });
        Halt { status, json, text }
    }

    fn out_of_budget(&self, reader: &Reader) -> Halt {
        let next = match self.args.cache {
            Some(_) => "Run this again to go on.",
            None => "Give --cache FILE to go on from there next time, or raise --budget.",
        };
        let text = format!(
            "UNFINISHED: the budget of {} is spent, and the entry is read through commit {}. {next}",
            counted(self.args.budget, "commit"),
            grouped(reader.commit().unwrap_or(0)),
        );
        let json = json!({ "status": "short", "audited": 0, "read_through": reader.commit() });
        let status = Status::Short;
        Halt { status, json, text }
    }

    /// What a verdict rests on, as of `commit`.
    pub(crate) fn anchor(&self, commit: u64) -> Anchor {
        let policy = self.registry.policy();
        Anchor {
            registry: policy.registry(),
            commit,
            warning: policy.warning(),
        }
    }
}

/// A service's entry, read to the newest commit.
pub(crate) struct ServiceEntry<'a> {
    link: Link<'a>,
    reader: Reader,
    /// As of the last reading that reached the newest commit, which this is.
    heads: Heads,
    commit: u64,
}

impl ServiceEntry<'_> {
    /// Reads on, and says whether the entry has changed.
    pub(crate) fn refresh(&mut self) -> anyhow::Result<bool> {
        self.link.read(&mut self.reader)?;
        let commit = self.reader.commit().unwrap_or(0);
        if std::mem::replace(&mut self.commit, commit) == commit {
            return Ok(false);
        }
        let heads = self.reader.heads().unwrap_or_default();
        Ok(std::mem::replace(&mut self.heads, heads) != self.heads)
    }

    pub(crate) fn heads(&self) -> &Heads {
        &self.heads
    }

    pub(crate) fn anchor(&self) -> Anchor {
        self.link.anchor(self.commit)
    }
}

/// Has `verifier` hold its trace against the entry, if there is one.
pub(crate) fn held(verifier: Verifier<Input>, entry: Option<&ServiceEntry<'_>>) -> Verifier<Input> {
    match entry {
        Some(entry) => verifier.published(entry.heads()),
        None => verifier,
    }
}
