use std::path::PathBuf;

use anyhow::bail;
use serde_json::json;
use sumac_trace::{CompareError, Comparison, Relation, Rule, ServiceId, TraceError};

use crate::console::{Console, Status, counted, grouped};
use crate::files;
use crate::report::{charge, fault_json, torn_text};
use crate::source::{Access, Source};

/// Tell whether one trace extends another, or the operator signed a fork
///
/// It exits with status 0 if one holds all of the other, 1 for a signed fork or a broken trace, and
/// 3 if they differ in a way that convicts no operator, or one ends inside an entry. It checks no
/// proofs.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify compare mine.trace theirs.trace --evidence fork.evidence")]
pub(crate) struct Args {
    /// A file, or a server's URL
    a: Source,

    /// Another
    b: Source,

    /// Refuse traces of any other service
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: Option<ServiceId>,

    /// If the operator signed a fork, write the evidence here
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,

    #[command(flatten)]
    access: Access,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let (a, b) = (args.access.open(&args.a, 0)?, args.access.open(&args.b, 0)?);
    b.bar().finish_and_clear();
    let comparison = match sumac_trace::compare(a, b, args.service) {
        Ok(comparison) => comparison,
        Err(error) => return refuse(args, error, console),
    };
    let (name, mut status, text) = describe(args, &comparison)?;
    let longer = match comparison.relation {
        Relation::FirstExtends => Some("a"),
        Relation::SecondExtends => Some("b"),
        _ => None,
    };
    let json = json!({
        "status": name,
        "service": comparison.service,
        "longer": longer,
        "shared_entries": comparison.shared.entry,
        "shared_audited": comparison.shared_audited,
        "torn_bytes": { "a": comparison.torn[0], "b": comparison.torn[1] },
    });
    let mut text = format!(
        "{}: {text}\nThey share {}, closed through seq {}. No proof was checked.",
        name.to_uppercase(),
        counted(comparison.shared.entry, "entry"),
        grouped(comparison.shared_audited),
    );
    for (source, torn) in [&args.a, &args.b].into_iter().zip(comparison.torn) {
        if torn > 0 {
            text += &format!("\n{source} {}", torn_text(torn));
            status = Status::Short;
        }
    }
    console.print(&json, &text)?;
    if let Relation::Fork(evidence) = &comparison.relation {
        console.note(&files::keep_evidence(evidence, args.evidence.as_deref())?);
    }
    Ok(status)
}

fn describe(args: &Args, found: &Comparison) -> anyhow::Result<(&'static str, Status, String)> {
    let (a, b) = (&args.a, &args.b);
    Ok(match &found.relation {
        Relation::Same => (
            "same",
            Status::Valid,
            "the traces hold the same entries.".into(),
        ),
        Relation::FirstExtends => ("prefix", Status::Valid, format!("{a} extends {b}.")),
        Relation::SecondExtends => ("prefix", Status::Valid, format!("{b} extends {a}.")),
        Relation::Unsigned => (
            "diverged",
            Status::Short,
            "the traces differ, but not under a close in both, so anyone could have made the \
             difference. Compare them again after the next audit."
                .into(),
        ),
        Relation::OtherKeys => (
            "diverged",
            Status::Short,
            "the traces go on under different operator's keys, which convicts no operator. One is \
             signed by a retired key, or the governor appointed two. Ask the governor."
                .into(),
        ),
        Relation::Fork(evidence) => (
            "fork",
            Status::Invalid,
            charge(&evidence.check(found.service)?, None),
        ),
        other => bail!("this build cannot describe the relation {other:?}"),
    })
}

fn refuse(args: &Args, error: CompareError, console: Console) -> anyhow::Result<Status> {
    let (side, source) = if error.is_first {
        ("a", &args.a)
    } else {
        ("b", &args.b)
    };
    match error.error {
        TraceError::Invalid(fault) if fault.violation.rule() == Rule::ServiceId => {
            bail!(
                "{source}: {}; compare traces of one service",
                fault.violation.detail()
            )
        }
        TraceError::Invalid(fault) => {
            let json = json!({ "status": "invalid", "trace": side, "fault": fault_json(&fault) });
            console.print(&json, &format!("INVALID: {source}, {fault}"))?;
            Ok(Status::Invalid)
        }
        other => Err(source.unreadable(other)),
    }
}
