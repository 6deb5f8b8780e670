use std::path::PathBuf;

use anyhow::anyhow;
use indicatif::ProgressBar;
use serde_json::json;
use sumac_client::registry::{Conviction, EntryId, Evidence, Group, Reader, read_policy};

use crate::console::{Console, Status, counted, grouped};
use crate::files;
use crate::registry::RegistryArgs;
use crate::source::Access;

/// Read and check a registry, trusting nothing but its policy
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify registry get $ENTRY --registry https://registry.example:7460 --policy registry.policy")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Prove an entry's value or its absence, and that it has had one history
    #[command(after_help = "Example:
  sumac-verify registry get $ENTRY --registry https://registry.example:7460 \\
      --policy registry.policy --cache entry.cache")]
    Get {
        /// The entry's id, as `sumac registry put` prints it
        entry: EntryId,

        /// List every value that it has had, oldest first
        #[arg(long)]
        history: bool,

        #[command(flatten)]
        reading: Reading,
    },

    /// Run every update again, and hold every entry to the rules
    #[command(after_help = "Example:
  sumac-verify registry audit --registry https://registry.example:7460 --policy registry.policy")]
    #[command(mut_arg("cache", |arg| arg.hide(true)), mut_arg("budget", |arg| arg.hide(true)))]
    Audit {
        #[command(flatten)]
        reading: Reading,
    },

    /// Check evidence against a registry. It exits with status 0 if that holds, and 1 if not
    #[command(after_help = "Example:
  sumac-verify registry evidence breach.evidence --policy registry.policy")]
    Evidence {
        /// A file that --evidence or `sumac registry put` wrote
        file: PathBuf,

        /// The registry's policy, of which only the log's key counts
        #[arg(long, value_name = "FILE")]
        policy: PathBuf,
    },
}

#[derive(clap::Args)]
struct Reading {
    /// If the registry has signed a breach, write the evidence here
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,

    #[command(flatten)]
    access: Access,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    match &args.action {
        Action::Get {
            entry,
            history,
            reading,
        } => get(*entry, *history, reading, console),
        Action::Audit { reading } => audit(reading, console),
        Action::Evidence { file, policy } => {
            let policy = read_policy(policy).map_err(|error| anyhow!("{error}"))?;
            let evidence = Evidence::from_bytes(&files::read(file)?);
            let (status, json, text) = match evidence.and_then(|it| it.check(&policy)) {
                Ok(Conviction { rule, detail, .. }) => (
                    Status::Valid,
                    json!({ "status": "convicted", "rule": rule.to_string(), "detail": detail }),
                    format!(
                        "CONVICTED: the registry {} broke rule {rule}: {detail}.",
                        policy.registry()
                    ),
                ),
                Err(why) => (
                    Status::Invalid,
                    json!({ "status": "invalid", "reason": why.to_string() }),
                    format!("INVALID: this convicts nobody: {why}."),
                ),
            };
            console.print(&json, &text).map(|()| status)
        }
    }
}

fn get(entry: EntryId, history: bool, args: &Reading, console: Console) -> anyhow::Result<Status> {
    let link = args
        .registry
        .connect(&args.access, args.evidence.as_deref())?;
    let reader = Reader::new(link.registry.policy().registry(), entry);
    let mut reader = link.cached(if history {
        reader.keeping_values()
    } else {
        reader
    })?;
    link.read(&mut reader)?;
    let (commit, value) = (
        reader.commit().unwrap_or(0),
        reader.value().map(hex::encode),
    );
    let group = |it: &Group| json!({ "threshold": it.threshold(), "keys": it.keys() });
    let mut json = json!({
        "status": "valid", "entry": entry, "value": value, "commit": commit,
        "changed": reader.changed(), "update": reader.head(),
        "writers": reader.groups().map(|it| group(&it.writers)),
        "keepers": reader.groups().map(|it| group(&it.keepers)),
    });
    let mut lines = vec![match (&value, reader.head()) {
        (Some(value), _) => format!(
            "VALID: as of commit {}, the entry holds {value}",
            grouped(commit)
        ),
        (None, Some(_)) => format!(
            "VALID: as of commit {}, the entry has no value.",
            grouped(commit)
        ),
        (None, None) => format!(
            "VALID: as of commit {}, the entry is absent.",
            grouped(commit)
        ),
    }];
    lines.extend(
        reader
            .changed()
            .map(|at| format!("  changed  in commit {}", grouped(at))),
    );
    lines.extend(reader.groups().map(|it| {
        let keys = it.writers.keys().iter().map(ToString::to_string);
        format!(
            "  writers  {} of {}",
            it.writers.threshold(),
            Vec::from_iter(keys).join(", ")
        )
    }));
    if let Some(values) = reader.values().filter(|_| history) {
        json["history"] = values.iter().map(hex::encode).collect();
        lines.extend(
            values
                .iter()
                .map(|value| format!("  held     {}", hex::encode(value))),
        );
    }
    link.anchor(commit).describe(&mut json, &mut lines);
    console
        .print(&json, &lines.join("\n"))
        .map(|()| Status::Valid)
}

fn audit(args: &Reading, console: Console) -> anyhow::Result<Status> {
    anyhow::ensure!(
        args.registry.cache.is_none(),
        "an audit reads everything, and keeps no cache"
    );
    let link = args
        .registry
        .connect(&args.access, args.evidence.as_deref())?;
    // It may take any time, once the registry has shown that it answers.
    link.run(args.access.in_time(link.registry.commit()))?;
    let bar = ProgressBar::no_length();
    let audit = link.registry.audit(|commit, all| {
        bar.set_length(all);
        bar.set_position(commit);
    });
    let audit = link.run(async { Ok(audit.await) });
    bar.finish_and_clear();
    let audit = audit?;
    let mut json = json!({
        "status": "valid", "commit": audit.commit, "entries": audit.entries, "updates": audit.updates,
    });
    let mut lines = vec![format!(
        "VALID: through commit {}, {} in {} kept every rule.",
        grouped(audit.commit),
        counted(audit.updates, "update"),
        counted(audit.entries, "entry"),
    )];
    link.anchor(audit.commit).describe(&mut json, &mut lines);
    console
        .print(&json, &lines.join("\n"))
        .map(|()| Status::Valid)
}
