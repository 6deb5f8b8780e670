//! `sumac query`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::Value;
use sumac_client::internal::{plain, time_text};

use crate::context::Context;
use crate::remote::{OneRequest, Server};

/// Ask what a method would answer now, with no seq and no proof. The exit status is 1 if the program
/// rejects it
///
/// Only methods that are marked as queries run so; `sumac describe` shows which. The operator signs
/// the answer, and no audit ever covers it. For one that is proven, use `sumac call`.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac query balance asset=USD --as alice --wallet my.wallet --server http://127.0.0.1:7450")]
pub(crate) struct Args {
    #[command(flatten)]
    request: OneRequest,

    #[command(flatten)]
    server: Server,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let answer = context.block_on(async {
        let _waiting = context.spinner("Asking");
        let call = args.request.read(&args.server, context).await?;
        // The arguments of a request are not sent where they cannot run.
        let (queries, method) = (call.client.queries(), &call.method);
        ensure!(
            queries.contains(method),
            "{method} is no query, so send it with `sumac call`; this service {}",
            match queries.is_empty() {
                true => "has none, or is too old for queries".to_owned(),
                false => format!("has only {}", queries.join(", ")),
            }
        );
        let leaves = call.arguments.leaves();
        Ok(call.client.query(&call.caller, method, leaves).await?)
    })?;
    let (json, as_of) = (answer.to_json(), answer.as_of());
    let text = match answer.result() {
        Ok([]) => "accepted".to_owned(),
        Ok(_) => plain(&json["result"]),
        Err(reason) => format!("rejected: {reason}"),
    };
    let time = json.get("time").and_then(Value::as_u64);
    let time = time.map_or_else(String::new, |time| format!(" and {}", time_text(time)));
    context.print(&json, format!("{text} (unproven, as of seq {as_of}{time})"))?;
    Ok(match answer.result() {
        Ok(_) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    })
}
