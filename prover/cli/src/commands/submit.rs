//! `sumac submit`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use serde_json::json;
use sumac_client::{Client, Error, ReceiptFile, Reply, Wallet};
use sumac_submit::{Answer, ReadOptions, RequestFile, Submission, default_progress_path};

use crate::context::Context;
use crate::output::count;
use crate::remote::{self, Server};

/// Send a file of requests, in its order
///
/// The file is CSV with the columns `caller`, `method` and one for each argument, or JSON Lines
/// with the same names. It is checked whole before the first row is sent. After an interruption
/// the same command goes on, and no row runs twice.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac submit payroll.csv --wallet my.wallet --server http://127.0.0.1:7450")]
pub(crate) struct Args {
    /// The request file
    file: PathBuf,

    /// The wallet that signs for each row's caller
    #[arg(long, env = "SUMAC_WALLET", value_name = "FILE")]
    wallet: PathBuf,

    /// Check the file and send nothing
    #[arg(long)]
    check: bool,

    /// Send a finished file once more
    #[arg(long)]
    again: bool,

    /// Save each row's receipt in this folder, as SEQ.receipt
    #[arg(long, value_name = "DIR")]
    receipts: Option<PathBuf>,

    /// Where to keep the signed rows and their replies [default: beside the request file]
    #[arg(long, value_name = "FILE")]
    progress: Option<PathBuf>,

    /// A column that is no part of the requests, such as a note. May be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,

    /// Take long numbers as they are, though they look rounded by a spreadsheet
    #[arg(long)]
    not_rounded: bool,

    /// Sign rows anew if the operator says that they expired. If it lies, they run twice
    #[arg(long)]
    renew: bool,

    #[command(flatten)]
    server: Server,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let wallet = Wallet::open(&args.wallet)?;
    context.block_on(async {
        let client = args.server.connect().await?;
        let options = ReadOptions {
            ignore: args.ignore.clone(),
            not_rounded: args.not_rounded,
        };
        let checking = context.spinner("Checking the file");
        let file = RequestFile::read(&args.file, &client.schema(), &wallet, &options)?;
        drop(checking);
        match args.check {
            true => summarise(&file, context),
            false => send(&args, &client, &file, context).await,
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn summarise(file: &RequestFile, context: &Context) -> Result<()> {
    let mut methods = BTreeMap::<_, usize>::new();
    file.rows()
        .iter()
        .for_each(|row| *methods.entry(&row.method).or_default() += 1);
    let (requests, fingerprint) = (file.rows().len(), hex::encode(file.fingerprint()));
    let counts: String = methods
        .iter()
        .map(|(name, count)| format!("\n{count:>8} {name}"))
        .collect();
    context.print(
        &json!({ "requests": requests, "methods": methods, "fingerprint": fingerprint }),
        format!(
            "{}, all well formed; nothing was sent{counts}",
            count(requests as u64, "request")
        ),
    )
}

async fn send(args: &Args, client: &Client, file: &RequestFile, context: &Context) -> Result<()> {
    if let Some(folder) = &args.receipts {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let progress = match &args.progress {
        Some(path) => path.clone(),
        None => default_progress_path(&args.file, &args.wallet, client.service())?,
    };
    let mut submission = Submission::open(client, file, &progress, args.again)?;
    if args.renew {
        submission.allow_renewal();
    }
    let (rows, earlier) = (file.rows().len(), submission.answered_earlier());
    let bar = context.bar("Sending", rows as u64);
    let mut rejected = 0;
    while let Some(answer) = submission
        .next()
        .await
        .map_err(|error| stopped(error, &submission))?
    {
        if let Some(folder) = &args.receipts {
            save_receipt(folder, &answer.reply)?;
        }
        rejected += usize::from(answer.reply.result().is_err());
        bar.suspend(|| print(answer, context))?;
        bar.inc(1);
    }
    drop(bar);

    let counts = format!(
        "{}: {} accepted, {rejected} rejected",
        count(rows as u64, "request"),
        rows - rejected
    );
    context.note(match earlier {
        0 => format!("{counts}."),
        _ if earlier < rows => {
            format!("{counts}; {earlier} had their reply before the interruption.")
        }
        _ => format!(
            "{counts}, all earlier. Nothing was sent now; --again sends the file once more."
        ),
    });
    Ok(())
}

fn print(answer: Answer<'_>, context: &Context) -> Result<()> {
    let Answer {
        row,
        reply,
        drawn,
        earlier,
    } = answer;
    let mut json = remote::with_drawn(reply.to_json(), drawn);
    let when = if earlier { " (earlier)" } else { "" };
    let text = format!(
        "row {}: {} {}{when}",
        row.number,
        row.method,
        remote::reply_text(&json)
    );
    json.insert("row".into(), row.number.into());
    if earlier {
        json.insert("earlier".into(), true.into());
    }
    context.print(&json, text)
}

fn save_receipt(folder: &Path, reply: &Reply) -> Result<(), Error> {
    let path = folder.join(format!("{}.receipt", reply.seq()));
    match ReceiptFile::read(&path) {
        Ok(saved) if saved == *reply.receipt() => Ok(()),
        _ => ReceiptFile::create(&path)?.write(reply.receipt()),
    }
}

/// Says where a submit stopped, and how to go on.
fn stopped(error: Error, submission: &Submission<'_>) -> anyhow::Error {
    let Some(row) = submission.next_row() else {
        return error.into();
    };
    let advice = match error {
        Error::Expired(_) => "If the trace agrees, add --renew to sign the remaining rows anew",
        Error::Forgotten(_) => "Put the rows that have not run in a new file",
        Error::Refused(_) => "If that will not change, put the remaining rows in a new file",
        _ => "Run the same command to go on: no row will run twice",
    };
    anyhow!(
        "stopped at row {}: {error}\nAny rows above it have run. {advice}.",
        row.number
    )
}
