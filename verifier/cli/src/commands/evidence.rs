use std::path::PathBuf;

use serde_json::json;
use sumac_trace::internal::Replay;
use sumac_trace::{Charter, Evidence, Fraud, ServiceId};

use crate::console::{Console, Status};
use crate::files;
use crate::report::charge;
use crate::source::{Access, Source};

/// Check evidence of a fork or of a broken receipt, with the service id alone
///
/// It exits with status 0 if the evidence holds, 1 if it does not, and 3 if it holds against a key
/// that --trace does not show to be in force.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify evidence fork.evidence --service $ID")]
pub(crate) struct Args {
    /// A file that --evidence wrote
    file: PathBuf,

    /// The service id, from a source that you trust
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: ServiceId,

    /// Look in this trace for whether the convicted key is the one in force
    #[arg(long, value_name = "FILE|URL")]
    trace: Option<Source>,

    #[command(flatten)]
    access: Access,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let evidence = Evidence::from_bytes(&files::read(&args.file)?);
    let conviction = match evidence.and_then(|evidence| evidence.check(args.service)) {
        Ok(conviction) => conviction,
        Err(why) => {
            let json = json!({ "status": "invalid", "reason": why.to_string() });
            console.print(&json, &format!("INVALID: this convicts nobody: {why}."))?;
            return Ok(Status::Invalid);
        }
    };
    let charter = args
        .trace
        .as_ref()
        .map(|trace| read_charter(args, trace))
        .transpose()?;
    let retired = charter
        .as_ref()
        .map(|charter| charter.has_retired(conviction.key));
    let in_force = charter
        .as_ref()
        .map(|charter| charter.operator() == conviction.key);
    let (fraud, seq) = match conviction.fraud {
        Fraud::BrokenReceipt { seq, .. } => ("broken_receipt", Some(seq)),
        _ => ("fork", None),
    };
    let json = json!({
        "status": "convicted",
        "fraud": fraud,
        "key": conviction.key,
        "in_force": in_force,
        "retired": retired,
        "epoch": conviction.epoch,
        "seq": seq,
    });
    console.print(
        &json,
        &format!("CONVICTED: {}", charge(&conviction, charter.as_ref())),
    )?;
    Ok(if in_force == Some(false) {
        Status::Short
    } else {
        Status::Valid
    })
}

fn read_charter(args: &Args, trace: &Source) -> anyhow::Result<Charter> {
    let chain =
        Replay::open(args.access.open(trace, 0)?, Some(args.service)).and_then(Replay::finish);
    Ok(chain
        .map_err(|error| trace.unreadable(error))?
        .charter()
        .clone())
}
