//! `sumac submit`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow, bail};
use serde_json::json;
use sumac_client::{Client, Error, ReceiptFile, Reply, Wallet};
use sumac_submit::{Answer, ReadOptions, RequestFile, Submission, default_progress_path};

use crate::context::Context;
use crate::output::{self, count};
use crate::remote::{self, Server};

const GO_ON: &str = "Run the same command to go on: no row will run twice";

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
    let (mut rejected, mut printed) = (0, Ok(()));
    // The last step marks the run as finished, after which `--again` would repeat it.
    while submission.next_row().is_some()
        && let Some(answer) =
            (submission.next().await).map_err(|error| stopped(error, &submission))?
    {
        let row = answer.row.number;
        if let Some(folder) = &args.receipts {
            save_receipt(folder, &answer.reply).map_err(|error| {
                let state = state(&submission);
                anyhow!(
                    "row {row} has run, but its receipt is not saved: {error}\n{state} {GO_ON}."
                )
            })?;
        }
        rejected += usize::from(answer.reply.result().is_err());
        // Rows are under way, so to stop for want of a reader would only leave them in doubt.
        printed = printed.and_then(|()| bar.suspend(|| print(answer, context)));
        bar.inc(1);
    }
    drop(bar);

    let counts = format!(
        "{}: {} accepted, {rejected} rejected",
        count(rows as u64, "request"),
        rows - rejected
    );
    let unprinted = "Every row has run, but not every reply was printed. The same command, \
                     without --again, prints them and sends nothing.";
    match printed {
        Ok(()) => {}
        Err(error) if output::is_unread(&error) => context.note(unprinted),
        Err(error) => bail!("{error:#}\n{counts}. {unprinted}"),
    }
    (submission.next().await).map_err(|error| stopped(error, &submission))?;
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
    let state = state(submission);
    let Some(row) = submission.next_row() else {
        return anyhow!("{error}\n{state}");
    };
    let advice = match error {
        Error::Expired(_) => "If the trace agrees, add --renew to sign the remaining rows anew",
        Error::Forgotten(_) => "Put the rows that the trace lacks in a new file",
        Error::Refused(_) => "If that will not change, put the remaining rows in a new file",
        _ => GO_ON,
    };
    anyhow!("stopped at row {}: {error}\n{state} {advice}.", row.number)
}

/// Which rows have run, and which may have.
fn state(submission: &Submission<'_>) -> String {
    let Some(next) = submission.next_row() else {
        return "Every row has run.".into();
    };
    let rest = match submission.in_doubt() {
        [] => "no other has".into(),
        [row] => format!("row {} may have run", row.number),
        [first, .., last] => format!("rows {} to {} may have run", first.number, last.number),
    };
    format!("Any rows above row {} have run, and {rest}.", next.number)
}
