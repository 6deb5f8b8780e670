use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use sumac_client::internal::field_to_text;
use sumac_trace::{
    Conflict, Fr, Hash, JoinError, KeyOrigin, Member, Network, Reconciliation, ServiceId, TagUse,
    TraceError, Verifier,
};

use crate::console::{Console, Status, counted, grouped};
use crate::files;
use crate::registry::{RegistryArgs, ServiceEntry, held};
use crate::report::warnings::{self, NO_SETUP, ONE_PARTY};
use crate::report::{Anchor, Finding, anchor, as_of_text, fault_json};
use crate::source::{Access, Source};

const VERSION: u32 = 1;
/// How many conflicts, and how many unmatched tags, the text lists. JSON lists all.
const MAX_LISTED: usize = 20;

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
    let report = Report {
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

struct Report {
    found: Reconciliation,
    names: Vec<String>,
    anchors: Vec<Option<Anchor>>,
}

fn sums_json(sums: &BTreeMap<String, Fr>) -> Value {
    sums.iter()
        .map(|(name, sum)| (name.clone(), sum.to_string()))
        .collect()
}

fn sums_text(sums: &BTreeMap<String, Fr>) -> String {
    sums.iter()
        .map(|(name, sum)| format!(", {name} {}", grouped(sum)))
        .collect()
}

fn parts(conflict: &Conflict) -> (&'static str, &'static str, Vec<TagUse>) {
    match conflict {
        Conflict::EmittedTwice(a, b) => ("emitted_twice", "emitted twice", vec![*a, *b]),
        Conflict::ConsumedTwice(a, b) => ("consumed_twice", "consumed twice", vec![*a, *b]),
        Conflict::Cycle(uses) => ("cycle", "consumed before they are emitted", uses.clone()),
        _ => ("other", "in conflict", Vec::new()),
    }
}

impl Report {
    fn members(&self) -> impl Iterator<Item = (&String, &Member)> {
        self.names.iter().zip(&self.found.members)
    }

    fn status(&self) -> (Status, &'static str, &'static str) {
        if !self.found.conflicts.is_empty() {
            (
                Status::Invalid,
                "invalid",
                "these traces cannot all be honest",
            )
        } else if !self.found.unmatched.is_empty() {
            let text = if self.members().any(|(_, m)| m.verdict.upgrade.is_some()) {
                "unmatched as of these cuts: a trace is read only up to an upgrade that is not \
                 approved, and the tag may be emitted after it"
            } else {
                "unmatched as of these cuts: a credit is forged, or a trace is out of date"
            };
            (Status::Short, "unmatched", text)
        } else if self.members().any(|(_, it)| it.verdict.future.is_some()) {
            (Status::Short, "short", "a trace has a time in the future")
        } else if self.members().any(|(_, it)| !it.verdict.counts()) {
            (
                Status::Short,
                "short",
                "a trace is not known to be all that its registry has",
            )
        } else if self
            .members()
            .any(|(_, member)| !member.verdict.reaches(None))
        {
            (
                Status::Short,
                "short",
                "a trace ends inside an entry, or upgrades to a release that is not approved",
            )
        } else {
            (
                Status::Valid,
                "valid",
                "each consumed tag was emitted before, once, and consumed once",
            )
        }
    }

    fn use_json(&self, used: &TagUse) -> Value {
        json!({ "service": self.names[used.member], "seq": used.seq, "tag": field_to_text(used.tag) })
    }

    fn use_text(&self, used: &TagUse) -> String {
        format!(
            "\n    {} at seq {}: {}",
            self.names[used.member],
            used.seq,
            field_to_text(used.tag)
        )
    }

    fn json(&self) -> Value {
        let uses = |uses: &[TagUse]| {
            uses.iter()
                .map(|used| self.use_json(used))
                .collect::<Value>()
        };
        let conflicts = self.found.conflicts.iter().map(parts);
        let services = self
            .members()
            .zip(&self.anchors)
            .map(|((name, member), anchor)| {
                json!({
                    "name": name,
                    "emitted": member.emitted,
                    "consumed": member.consumed,
                    "sums": sums_json(&member.sums),
                    "trace": Finding::valid(member.verdict.clone()).anchored(*anchor).json(),
                })
            });
        json!({
            "status": self.status().1,
            "matched": self.found.matched,
            "in_flight": self.found.in_flight,
            "unmatched": uses(&self.found.unmatched),
            "conflicts": conflicts
                .map(|(kind, _, found)| json!({ "kind": kind, "uses": uses(&found) }))
                .collect::<Value>(),
            "sums": sums_json(&self.found.sums),
            "services": services.collect::<Value>(),
        })
    }

    fn text(&self) -> String {
        let Reconciliation {
            matched,
            in_flight,
            unmatched,
            conflicts,
            sums,
            ..
        } = &self.found;
        let (_, name, summary) = self.status();
        let mut text = format!("{}: {summary}.\n", name.to_uppercase());
        text += &format!(
            "{} matched, {} in flight",
            grouped(matched),
            grouped(in_flight)
        );
        text += &format!(
            ", {} unmatched{}",
            grouped(unmatched.len()),
            sums_text(sums)
        );
        text.extend(
            self.members()
                .map(|(name, member)| member_text(name, member)),
        );
        for (_, what, uses) in conflicts.iter().take(MAX_LISTED).map(parts) {
            text += &format!("\nTags {what}:");
            text.extend(uses.iter().map(|used| self.use_text(used)));
        }
        if !unmatched.is_empty() {
            text += "\nTags consumed, and emitted in no closed epoch:";
            text.extend(
                unmatched
                    .iter()
                    .take(MAX_LISTED)
                    .map(|used| self.use_text(used)),
            );
        }
        if conflicts.len().max(unmatched.len()) > MAX_LISTED {
            text += "\nThere are more; --json lists all.";
        }
        let releases = self
            .members()
            .flat_map(|(_, member)| member.verdict.charter.releases());
        let grounds = releases.map(|(_, release)| {
            let keys = match release.key_origin() {
                KeyOrigin::NoSetup => NO_SETUP.to_owned(),
                origin => format!("The keys are claimed to be made by {origin}."),
            };
            format!("\nThe backend is {}. {keys}", release.backend())
        });
        text.extend(BTreeSet::from_iter(grounds));
        if self
            .members()
            .any(|(_, member)| member.verdict.rests_on_one_party())
        {
            text += &format!("\nWarning: {ONE_PARTY}");
        }
        for (name, member) in self.members() {
            let found = warnings::skipped(&member.verdict).into_iter();
            let found = found.chain(warnings::of_upgrades(&member.verdict));
            text.extend(found.map(|warning| format!("\nWarning: at {name}, {warning}")));
        }
        let doubts = self.anchors.iter().filter_map(|it| it.as_ref()?.warning);
        text.extend(
            BTreeSet::from_iter(doubts)
                .iter()
                .map(|it| format!("\nWarning: {it}")),
        );
        text
    }
}

fn member_text(name: &str, member: &Member) -> String {
    let Member {
        verdict,
        emitted,
        consumed,
        sums,
        ..
    } = member;
    let upgrade = verdict.upgrade.as_ref().map(|release| {
        format!(
            "; stopped at the release {}. Once `sumac keys check` satisfies you, list it in \
             `releases`",
            release.hash()
        )
    });
    format!(
        "\n  {name}: emitted {}, consumed {}{}; audited through seq {}{}, {} beyond{}{}",
        grouped(emitted),
        grouped(consumed),
        sums_text(sums),
        grouped(verdict.audited),
        as_of_text(verdict.as_of),
        counted(verdict.unaudited, "request"),
        upgrade.unwrap_or_default(),
        anchor::shortfall(verdict).map_or(String::new(), |it| format!("\n    {it}")),
    )
}
