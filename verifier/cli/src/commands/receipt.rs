use std::path::PathBuf;

use anyhow::{anyhow, bail};
use serde_json::json;
use sumac_client::ReceiptFile;
use sumac_trace::{Receipt, ReceiptStatus, TraceError, Verdict};

use crate::console::{Console, Status};
use crate::files;
use crate::registry::{RegistryArgs, ServiceEntry, held};
use crate::report::{Finding, charge};
use crate::source::{Access, Pin, Source};

/// Hold a receipt against a trace: pending, included, audited or contradicted
///
/// It exits with status 0 once the request is audited, 3 before that, and 1 if the trace is invalid,
/// contradicts the receipt, or shows that the operator did not issue it. A request that comes after
/// an upgrade is pending until --accept-upgrade names that release.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify receipt payment.receipt ledger.trace --service $ID --evidence fraud.evidence")]
pub(crate) struct Args {
    /// A file that `sumac call --receipt` wrote
    receipt: PathBuf,

    /// A file, or a server's URL
    trace: Source,

    #[command(flatten)]
    holding: Holding,
}

/// How a receipt is held against a trace.
#[derive(clap::Args)]
pub(super) struct Holding {
    #[command(flatten)]
    pub(super) pin: Pin,

    /// If the trace contradicts the receipt or the registry, or the registry signed a breach, write
    /// the evidence here
    #[arg(long, value_name = "FILE")]
    pub(super) evidence: Option<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,

    #[command(flatten)]
    pub(super) access: Access,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    // The message has its cause in it, which the chain of causes would repeat.
    let receipt = ReceiptFile::read(&args.receipt).map_err(|error| anyhow!("{error}"))?;
    let (standing, finding) = hold(&receipt, &args.trace, &args.holding, console)?;
    let (name, status, text) = match standing.as_ref().zip(finding.verdict()) {
        Some((standing, verdict)) => describe(standing, &receipt, verdict)?,
        None => (
            "unknown",
            Status::Invalid,
            "This trace can say nothing of the receipt.".into(),
        ),
    };
    let is_beyond = |verdict: &Verdict| verdict.stops_before(receipt.seq().get());
    let is_pending = standing == Some(ReceiptStatus::Pending);
    let json = json!({
        "status": name,
        "seq": receipt.seq().get(),
        "request": receipt.request(),
        "disputed": standing == Some(ReceiptStatus::Disputed),
        "beyond_upgrade": is_pending && finding.verdict().is_some_and(is_beyond),
        "trace": finding.json(),
    });
    let text = format!(
        "{}: {text}\n\nThe trace is {}",
        name.to_uppercase(),
        finding.text()
    );
    console.print(&json, &text)?;
    if let Some(ReceiptStatus::Contradicted(evidence)) = &standing {
        console.note(&files::keep_evidence(
            evidence,
            args.holding.evidence.as_deref(),
        )?);
    }
    Ok(status)
}

/// Verifies a trace, and says what it makes of `receipt` unless it is invalid.
pub(super) fn hold(
    receipt: &Receipt,
    trace: &Source,
    Holding {
        pin,
        evidence,
        registry,
        access,
    }: &Holding,
    console: Console,
) -> anyhow::Result<(Option<ReceiptStatus>, Finding)> {
    let (mut input, evidence) = (access.open(trace, 0)?, evidence.as_deref());
    let entry = registry.entry_of((trace, &mut input), pin.service, access, evidence)?;
    let mut verifier = held(pin.verifier(input), entry.as_ref());
    let (outcome, reach) = (verifier.check_receipt(receipt), verifier.verdict());
    let (standing, outcome) = match outcome {
        // Evidence outlives a later fault, which must still be told.
        Ok((standing @ ReceiptStatus::Contradicted(_), verdict)) => match verifier.run() {
            Err(fault @ TraceError::Invalid(_)) => (Some(standing), Err(fault)),
            _ => (Some(standing), Ok(verdict)),
        },
        Ok((standing, verdict)) => (Some(standing), Ok(verdict)),
        Err(error) => (None, Err(error)),
    };
    // Evidence of a broken receipt takes the file instead.
    if standing.is_none() {
        files::keep_fork(&verifier, evidence, console)?;
    }
    drop(verifier);
    let finding = Finding::of(outcome, reach, None).map_err(|error| trace.unreadable(error))?;
    Ok((
        standing,
        finding.anchored(entry.as_ref().map(ServiceEntry::anchor)),
    ))
}

fn describe(
    standing: &ReceiptStatus,
    receipt: &Receipt,
    verdict: &Verdict,
) -> anyhow::Result<(&'static str, Status, String)> {
    let (seq, service) = (receipt.seq(), verdict.charter.service());
    Ok(match standing {
        ReceiptStatus::Audited => (
            "audited",
            Status::Valid,
            format!("request {seq} ran as the receipt says."),
        ),
        ReceiptStatus::Included if verdict.future.is_some() => (
            "included",
            Status::Short,
            format!("request {seq} is in the trace, which has a time in the future."),
        ),
        ReceiptStatus::Included if verdict.publication.is_some_and(|it| it.closed >= seq.get()) => {
            (
                "included",
                Status::Short,
                format!(
                    "request {seq} is in a closed epoch, which does not count yet, as shown below."
                ),
            )
        }
        ReceiptStatus::Included => (
            "included",
            Status::Short,
            format!("request {seq} is in the trace, and awaits the next audit."),
        ),
        ReceiptStatus::Pending if verdict.stops_before(seq.get()) => (
            "pending",
            Status::Short,
            format!(
                "request {seq} lies beyond an upgrade that is not accepted, so the receipt is not \
                 checked. Waiting will not help: it takes --accept-upgrade, as shown below."
            ),
        ),
        ReceiptStatus::Pending => (
            "pending",
            Status::Short,
            format!("the trace does not yet reach request {seq}."),
        ),
        ReceiptStatus::Disputed => (
            "pending",
            Status::Short,
            format!(
                "the trace differs from the receipt for request {seq}, but only in its unsigned \
                 end, which anyone could have made. Check again after the next audit."
            ),
        ),
        ReceiptStatus::Contradicted(evidence) => {
            let conviction = evidence.check(service)?;
            let text = charge(&conviction, Some(&verdict.charter));
            ("contradicted", Status::Invalid, text)
        }
        ReceiptStatus::NotIssued if receipt.service() != service => (
            "invalid",
            Status::Invalid,
            format!("the receipt is of another service, {}.", receipt.service()),
        ),
        ReceiptStatus::NotIssued => (
            "invalid",
            Status::Invalid,
            format!(
                "the operator's key for seq {seq} did not sign this receipt. If that key has been \
                 replaced since this copy of the trace was made, fetch the trace again."
            ),
        ),
        other => bail!("this build cannot describe the status {other:?}"),
    })
}
