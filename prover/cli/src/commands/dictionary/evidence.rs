//! `sumac dictionary evidence`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_client::internal::read_file;
use sumac_dictionary::{DictionaryId, Evidence};
use sumac_dictionary_server::Runner;

use crate::context::Context;

/// Above a validator's state with a window of full blocks, and one more block.
const MAX_BYTES: u64 = 512 << 20;

/// Check evidence against a sequencer. It exits with status 0 if that holds, and 1 if not
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary evidence commitments/block-12.evidence --dictionary $ID")]
pub(super) struct Args {
    /// A file that a validator, an archive or `sumac-verify dictionary get` wrote
    file: PathBuf,

    /// The dictionary's id, from a source that you trust
    #[arg(long, env = "SUMAC_DICTIONARY", value_name = "ID")]
    dictionary: DictionaryId,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let id = args.dictionary;
    let checked = match Evidence::from_bytes(&read_file(&args.file, MAX_BYTES)?) {
        Ok(evidence) if evidence.genesis().id() != id => Err(format!(
            "it is about the dictionary {}",
            evidence.genesis().id()
        )),
        Ok(evidence) => {
            let runner = Runner::among(context.programs(), evidence.genesis())?;
            evidence.check(id, &runner).map_err(|why| why.to_string())
        }
        Err(why) => Err(why.to_string()),
    };
    let (json, text) = match &checked {
        Ok((block, breach)) => (
            json!({
                "status": "convicted", "block": block, "rule": breach.rule.to_string(),
                "demands": breach.rule.text(), "detail": breach.detail,
            }),
            format!("CONVICTED: the sequencer of {id} signed block {block}: {breach}."),
        ),
        Err(why) => (
            json!({ "status": "invalid", "reason": why }),
            format!("INVALID: this convicts nobody: {why}."),
        ),
    };
    context
        .print(&json, text)
        .map(|()| u8::from(checked.is_err()).into())
}
