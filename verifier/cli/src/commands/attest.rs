use std::path::PathBuf;

use anyhow::{Context, anyhow};
use sumac_client::internal::open_auditor_key;
use sumac_trace::internal::system_time;
use sumac_trace::{Attestation, Verdict};

use crate::console::{Console, Status};
use crate::files;
use crate::follow::Following;

/// Verify a trace, and sign how far it is audited
///
/// With that attestation, whoever trusts you checks a disclosure without the trace. Nothing is
/// signed for a trace that is invalid, has a time in the future, or is behind its registry. Give
/// --checkpoint, so that you
/// never sign two histories.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify attest https://ledger.example:7450 --service $ID --key auditor.key \\
      --out ledger.attestation --follow --checkpoint ledger.checkpoint")]
pub(crate) struct Args {
    /// Your key, from `sumac-verify keygen`
    #[arg(long, value_name = "FILE")]
    key: PathBuf,

    /// Write the attestation here, in place of an earlier one of yours for this service
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    #[command(flatten)]
    following: Following,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let key = open_auditor_key(&args.key).map_err(|error| anyhow!("{error}"))?;
    let (service, auditor) = (args.following.pin.service, key.public_key());
    files::check_replaceable(&args.out, &Attestation::start(service, auditor))?;
    args.following.run(console, &mut |finding, verifier, _| {
        let (mut json, mut text) = (finding.json(), finding.text());
        let counts = finding.verdict().is_some_and(Verdict::counts);
        if finding.status() != Status::Invalid && counts {
            let attestation = (verifier.attest(&key, system_time()))
                .context("the trace has more amendments than an attestation can list")?;
            files::replace(&args.out, &attestation.to_bytes())?;
            json["auditor"] = auditor.to_string().into();
            text += &format!("\nAttested in {}, as {auditor}.", args.out.display());
        }
        console.print(&json, &text)
    })
}
