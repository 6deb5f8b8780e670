//! `sumac history`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use sumac_client::{Client, Error, HistoryPage, SigningKey};

use crate::context::Context;
use crate::disclosure_folder;
use crate::output;
use crate::remote::{self, Caller, Server};

/// How long `--follow` waits before it asks again, when nothing has come.
const PAUSE: Duration = Duration::from_millis(500);

/// List an address's requests, and the accepted ones that notified it
///
/// Each is checked against its caller's signature and the operator's receipt. It is the operator's
/// word until `sumac-verify disclosure` finds it audited, and the operator can leave one out.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac history --as bob --follow --wallet my.wallet --server http://127.0.0.1:7450")]
pub(crate) struct Args {
    #[command(flatten)]
    caller: Caller,

    /// Start after this seq
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    after: u64,

    /// Go on as requests arrive, and wait out a server that goes away
    #[arg(long)]
    follow: bool,

    /// Also save each as DIR/SEQ.disclosure, for `sumac-verify disclosure`
    #[arg(long, value_name = "DIR")]
    disclosures: Option<PathBuf>,

    #[command(flatten)]
    server: Server,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (_, reader) = args.caller.open()?;
    if let Some(folder) = &args.disclosures {
        disclosure_folder::create(folder)?;
    }
    output::unless_unread(context.block_on(list(&args, &reader, context)))
}

async fn list(args: &Args, reader: &SigningKey, context: &Context) -> Result<()> {
    let (client, mut after) = (args.server.connect().await?, args.after);
    let mut page = client.history(reader, after).await?;
    loop {
        if page.kept_after > after {
            context.note(remote::kept_text(page.kept_after));
        }
        for request in &page.requests {
            if let Some(folder) = &args.disclosures {
                let path = folder.join(format!("{}.disclosure", request.reply().seq()));
                disclosure_folder::save(&path, request.reply().disclosure())?;
            }
            let json = request.to_json();
            context.print(&json, remote::request_text(&json))?;
        }
        after = page.through;
        page = match (page.has_more, args.follow) {
            (true, false) => client.history(reader, after).await?,
            (false, false) => return Ok(()),
            (_, true) => follow(&client, reader, after, context).await?,
        };
    }
}

async fn follow(
    client: &Client,
    reader: &SigningKey,
    after: u64,
    context: &Context,
) -> Result<HistoryPage> {
    let mut has_said = false;
    loop {
        match client.await_history(reader, after).await {
            Err(error @ Error::Unreachable { .. }) => {
                if !std::mem::replace(&mut has_said, true) {
                    context.note(format!("waiting: {error}"));
                }
                tokio::time::sleep(PAUSE).await;
            }
            Ok(page) if page.requests.is_empty() && !page.has_more => {
                tokio::time::sleep(PAUSE).await;
                return Ok(page);
            }
            page => return Ok(page?),
        }
    }
}
