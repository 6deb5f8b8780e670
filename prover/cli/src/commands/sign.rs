//! `sumac sign`

use std::process::ExitCode;

use anyhow::Result;
use sumac_client::internal::plain;

use crate::context::Context;
use crate::remote::{OneRequest, Server, Times};

/// Print a signed request as JSON, for another gRPC client to send. It runs nothing
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac sign create asset=USD --as bank --wallet my.wallet --server http://127.0.0.1:7450 |
      grpcurl -plaintext -d @ 127.0.0.1:7450 sumac.v1.Sumac/Submit")]
pub(crate) struct Args {
    #[command(flatten)]
    request: OneRequest,

    #[command(flatten)]
    times: Times,

    #[command(flatten)]
    server: Server,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (_, request, drawn) =
        context.block_on(args.request.sign(&args.server, &args.times, context))?;
    let message = request.to_json();
    context.print(&message, format!("{message:#}"))?;
    if !drawn.is_empty() {
        context.note(format!("drawn {}", plain(&drawn.into())));
    }
    Ok(ExitCode::SUCCESS)
}
