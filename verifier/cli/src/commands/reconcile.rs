use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::json;
use sumac_trace::{Hash, JoinError, Network, ServiceId, TraceError, Verifier};

use crate::console::{Console, Status};
use crate::files;
use crate::registry::{RegistryArgs, ServiceEntry, held};
use crate::report::{NetworkReport, fault_json};
use crate::source::{Access, Source};

const VERSION: u32 = 1;

/// Verify several services, and match the tags that they emit and consume
///
/// Only audited epochs count. It exits with status 1 for an invalid trace, a duplicate or a cycle,
/// and 3 for a tag that is consumed and not emitted, which an old trace and a forged credit both
/// cause.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify reconcile network.toml

The file has a table like this for each service. A trace is a URL, or a path from the file's folder.
  [[service]]
  name = \"north\"
  id = \"3f6c…\"
  trace = \"north.trace\"
It may also have a `registry` and its `policy`, which then stand in for the flags.

All must run one release, unless a line before the tables lists those that are approved:
  releases = [\"9a41…\", \"c07e…\"]")]
pub(crate) struct Args {
    /// The services of the network
    #[arg(value_name = "NETWORK.toml")]
    network: PathBuf,

    /// If a trace contradicts the registry, or the registry signed a breach, write the evidence here
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,

    #[command(flatten)]
    access: Access,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NetworkFile {
    version: Option<u32>,
    #[serde(default)]
    releases: Vec<Hash>,
    service: Vec<Service>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Service {
    name: Option<String>,
    id: ServiceId,
    trace: String,
    registry: Option<String>,
    policy: Option<PathBuf>,
}

impl Service {
    fn name(&self) -> String {
        self.name
            .as_ref()
            .unwrap_or(&self.trace)
            .replace('\n', "\\n")
    }
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let file = read(&args.network).with_context(|| args.network.display().to_string())?;
    let folder = args.network.parent().unwrap_or(Path::new(""));
    let mut network = Network::new(file.releases);
    let (evidence, mut anchors) = (args.evidence.as_deref(), Vec::new());
    ensure!(
        args.registry.cache.is_none(),
        "a cache is of one service, so reconcile takes none"
    );
    for service in &file.service {
        let (source, mut flags) = (
            Source::within(folder, &service.trace),
            args.registry.clone(),
        );
        if service.registry.is_some() {
            flags.registry.clone_from(&service.registry);
            flags.policy = service.policy.as_ref().map(|path| folder.join(path));
        }
        let mut input = args.access.open(&source, 0)?;
        let entry = flags.entry_of((&source, &mut input), service.id, &args.access, evidence);
        let entry = entry.with_context(|| service.name())?;
        anchors.push(entry.as_ref().map(ServiceEntry::anchor));
        let mut verifier = held(Verifier::new(input, service.id), entry.as_ref());
        let Err(error) = network.join_verifier(&mut verifier) else {
            continue;
        };
        files::keep_fork(&verifier, evidence, console)?;
        let (name, reason) = (service.name(), error.to_string());
        let fault = match error {
            JoinError::Trace(TraceError::Invalid(fault)) => Some(fault_json(&fault)),
            JoinError::Trace(other) => return Err(source.unreadable(other)),
            _ => None,
        };
        let json =
            json!({ "status": "invalid", "service": name, "reason": reason, "fault": fault });
        console.print(&json, &format!("INVALID: {name}: {reason}."))?;
        return Ok(Status::Invalid);
    }
    let names = file.service.iter().map(Service::name).collect();
    let report = NetworkReport {
        found: network.reconcile(),
        names,
        anchors,
    };
    console.print(&report.json(), &report.text())?;
    Ok(report.status().0)
}

fn read(path: &Path) -> anyhow::Result<NetworkFile> {
    let text = String::from_utf8(files::read(path)?).context("this is not UTF-8 text")?;
    let file: NetworkFile = toml::from_str(&text)
        .context("this is no network file; `sumac-verify reconcile --help` shows one")?;
    ensure!(
        file.version.is_none_or(|version| version == VERSION),
        "this build reads only version {VERSION} of network files"
    );
    ensure!(!file.service.is_empty(), "it lists no service");
    let (mut ids, mut names) = (BTreeSet::new(), BTreeSet::new());
    for service in &file.service {
        ensure!(
            ids.insert(service.id),
            "it lists the service {} twice",
            service.id
        );
        ensure!(
            names.insert(service.name()),
            "it calls two services {}",
            service.name()
        );
        ensure!(
            service.registry.is_some() == service.policy.is_some(),
            "{} needs both a registry and its policy, or neither",
            service.name()
        );
    }
    Ok(file)
}
