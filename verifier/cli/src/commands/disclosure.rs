use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use serde_json::json;
use sumac_client::{Disclosed, DisclosureFile, Error, Standing};
use sumac_trace::{Attestation, Disclosure, PublicKey, ReceiptStatus};

use super::receipt::{self, Holding};
use crate::console::{Console, Status};
use crate::files;
use crate::report::{Basis, Judgement};
use crate::source::Source;

/// Check a disclosure, and show its caller, arguments and answer
///
/// It exits with status 0 only if the request was accepted and is audited; with 1 if it was rejected
/// or the disclosure is false; and with 3 if it is not audited yet. Check it against the whole trace,
/// or quickly against the attestation of an auditor whom you trust.
///
/// A disclosure does not show who is presenting it, nor whether it was presented before.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("basis").required(true).args(["trace", "attestation"]))]
#[command(after_help = "Examples:
  sumac-verify disclosure paid.disclosure --service $ID --trace ledger.trace
  sumac-verify disclosure paid.disclosure --service $ID --server https://ledger.example:7450 \\
      --attestation ledger.attestation --auditor $KEY")]
pub(crate) struct Args {
    /// A file that `sumac call --disclosure` or `sumac history --disclosures` wrote
    disclosure: PathBuf,

    /// Verify this trace: a file, or a server's URL
    #[arg(long, value_name = "FILE|URL")]
    trace: Option<Source>,

    /// Rely on this attestation, from `sumac-verify attest`
    #[arg(long, value_name = "FILE", requires_all = ["server", "auditor"])]
    #[arg(conflicts_with_all = ["accept_upgrade", "registry"])]
    attestation: Option<PathBuf>,

    /// The public key of the auditor whom you trust, from that auditor
    #[arg(long, value_name = "KEY", conflicts_with = "trace")]
    auditor: Option<PublicKey>,

    /// The service's server, which proves the request into the attestation. It is not trusted
    #[arg(long, env = "SUMAC_SERVER", value_name = "URL")]
    server: Option<String>,

    #[command(flatten)]
    holding: Holding,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let disclosure = match DisclosureFile::read(&args.disclosure) {
        Ok(disclosure) => disclosure,
        Err(error @ Error::Altered(_)) => {
            let json =
                json!({ "status": "invalid", "audited": false, "detail": error.to_string() });
            console.print(&json, &format!("INVALID: {error}."))?;
            return Ok(Status::Invalid);
        }
        // The message has its cause in it, which the chain of causes would repeat.
        Err(error) => return Err(anyhow!("{error}")),
    };
    let (standing, basis) = match (&args.trace, &args.attestation, &args.server, args.auditor) {
        (Some(trace), ..) => against_trace(args, &disclosure, trace, console)?,
        (_, Some(path), Some(url), Some(auditor)) => {
            attested(args, &disclosure, path, url, auditor)?
        }
        _ => unreachable!("clap demands one or the other"),
    };
    let judgement = Judgement::new(disclosure.receipt(), standing.as_ref(), &basis)?;
    console.print(&judgement.json, &judgement.text)?;
    if let Some(Standing::Contradicted(evidence)) = &standing {
        console.note(&files::keep_evidence(
            evidence,
            args.holding.evidence.as_deref(),
        )?);
    }
    Ok(judgement.status)
}

/// There is no standing if the trace is invalid, or is not read as far as the request.
fn against_trace(
    args: &Args,
    disclosure: &Disclosure,
    trace: &Source,
    console: Console,
) -> anyhow::Result<(Option<Standing>, Basis)> {
    let (status, finding) = receipt::hold(disclosure.receipt(), trace, &args.holding, console)?;
    let seq = disclosure.receipt().seq().get();
    let standing = match (status, finding.verdict()) {
        (None, _) | (_, None) => None,
        (Some(ReceiptStatus::Contradicted(evidence)), _) => Some(Standing::Contradicted(evidence)),
        (Some(ReceiptStatus::Pending), Some(verdict)) if verdict.stops_before(seq) => None,
        (Some(status), Some(verdict)) => {
            Some(match Disclosed::check(disclosure, &verdict.charter)? {
                Err(violation) => Standing::False(violation),
                Ok(request) if status == ReceiptStatus::Audited => {
                    Standing::Audited(request.into())
                }
                Ok(request) => Standing::Pending(request.into()),
            })
        }
    };
    Ok((standing, Basis::Trace(finding.into())))
}

fn attested(
    args: &Args,
    disclosure: &Disclosure,
    path: &Path,
    url: &str,
    auditor: PublicKey,
) -> anyhow::Result<(Option<Standing>, Basis)> {
    let attestation = Attestation::from_bytes(&files::read(path)?)
        .map_err(|violation| anyhow!("{}: {}", path.display(), violation.detail()))?;
    let Holding { pin, access, .. } = &args.holding;
    let endpoint = access.endpoint(url)?.service(pin.service);
    let confirm = async {
        let client = endpoint.connect().await?;
        client.confirm(disclosure, &attestation, auditor).await
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().context("cannot start")?;
    let confirmation = runtime.block_on(access.in_time(confirm))??;
    let basis = Basis::Attestation {
        auditor,
        time: attestation.time(),
        verdict: confirmation.verdict.map(Box::new),
    };
    Ok((Some(confirmation.standing), basis))
}
