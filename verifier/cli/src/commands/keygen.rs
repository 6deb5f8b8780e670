use std::path::PathBuf;

use anyhow::anyhow;
use serde_json::json;
use sumac_client::internal::create_auditor_key;

use crate::console::{Console, Status};

/// Make an auditor's key for `attest`, and print its public half
///
/// Those who trust you give that half to `disclosure --auditor`. Whoever reads the file can sign in
/// your name.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify keygen auditor.key")]
pub(crate) struct Args {
    /// A new file, which only you can read
    file: PathBuf,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    // The message has its cause in it, which the chain of causes would repeat.
    let key = create_auditor_key(&args.file).map_err(|error| anyhow!("{error}"))?;
    let key = key.public_key();
    console.print(&json!({ "key": key }), &key.to_string())?;
    Ok(Status::Valid)
}
