//! `sumac submit`

mod sending;
mod summary;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use sumac_client::{Error, ReceiptFile, Reply};
use sumac_submit::Submission;

pub(super) use self::sending::Sending;
use crate::context::Context;
use crate::remote::Server;

/// Send a file of requests, in its order
///
/// The file is CSV with the columns `caller`, `method` and one for each argument, or JSON Lines
/// with the same names. It is checked whole before the first row is sent. After an interruption
/// the same command goes on, and no row runs twice.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sumac submit payroll.csv --wallet my.wallet --server http://127.0.0.1:7450
  sumac submit payouts.csv --check --decimals amount=2 --rename Payee=to \\
      --set caller=bank --set method=transfer --set asset=USD")]
pub(crate) struct Args {
    /// Save each row's receipt in this folder, as SEQ.receipt
    #[arg(long, value_name = "DIR")]
    receipts: Option<PathBuf>,

    /// Sign rows anew if the operator says that they expired. If it lies, they run twice
    #[arg(long)]
    renew: bool,

    #[command(flatten)]
    sending: Sending,

    #[command(flatten)]
    server: Server,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let wallet = args.sending.wallet()?;
    context.block_on(async {
        let client = args.server.connect().await?;
        let keep =
            |reply: &Reply| (args.receipts.iter()).try_for_each(|it| save_receipt(it, reply));
        let destination = (client.service(), &client.schema(), &wallet);
        let sent = args.sending.run(
            destination,
            |file, progress, repeat| {
                if let Some(folder) = &args.receipts {
                    fs::create_dir_all(folder)
                        .with_context(|| format!("cannot create {}", folder.display()))?;
                }
                let mut submission = Submission::open(&client, file, progress, repeat)?;
                if args.renew {
                    submission.allow_renewal();
                }
                Ok(submission)
            },
            keep,
            context,
        );
        sent.await
    })
}

fn save_receipt(folder: &Path, reply: &Reply) -> Result<(), Error> {
    let path = folder.join(format!("{}.receipt", reply.seq()));
    match ReceiptFile::read(&path) {
        Ok(saved) if saved == *reply.receipt() => Ok(()),
        _ => ReceiptFile::create(&path)?.write(reply.receipt()),
    }
}
