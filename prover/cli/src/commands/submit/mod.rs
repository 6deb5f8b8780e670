//! `sumac submit`

mod summary;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use sumac_client::{Client, Error, ReceiptFile, Reply, Wallet};
use sumac_submit::{Answer, Repeat, RequestFile, SentMark, Submission, default_progress_path};

use crate::context::Context;
use crate::output::{self, count};
use crate::reading_args::FileArgs;
use crate::remote::{self, Server};

const GO_ON: &str = "Run the same command to go on: no row will run twice";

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
    /// The request file
    file: PathBuf,

    /// The wallet that signs for each row's caller
    #[arg(long, env = "SUMAC_WALLET", value_name = "FILE")]
    wallet: PathBuf,

    /// Send nothing: check the file, and show its totals, payees, repeated rows and warnings
    #[arg(long)]
    check: bool,

    /// Refuse a file that gets a warning, and exit with 1 if a row is rejected
    #[arg(long)]
    strict: bool,

    /// Send a finished file once more
    #[arg(long)]
    again: bool,

    /// Sign anew, and send, only the rows of a finished file that the program rejected
    #[arg(long, conflicts_with = "again")]
    retry_rejected: bool,

    /// Save each row's receipt in this folder, as SEQ.receipt
    #[arg(long, value_name = "DIR")]
    receipts: Option<PathBuf>,

    /// Where to keep the signed rows and their replies [default: beside the request file]
    #[arg(long, value_name = "FILE")]
    progress: Option<PathBuf>,

    /// Sign rows anew if the operator says that they expired. If it lies, they run twice
    #[arg(long)]
    renew: bool,

    #[command(flatten)]
    reading: FileArgs,

    #[command(flatten)]
    server: Server,
}

impl Args {
    fn repeat(&self) -> Repeat {
        match (self.again, self.retry_rejected) {
            (true, _) => Repeat::All,
            (_, true) => Repeat::Rejected,
            _ => Repeat::Nothing,
        }
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let wallet = Wallet::open(&args.wallet)?;
    context.block_on(async {
        let client = args.server.connect().await?;
        let checking = context.spinner("Checking the file");
        let options = args.reading.options();
        let file = RequestFile::read(&args.file, &client.schema(), &wallet, &options)?;
        drop(checking);
        let progress = match &args.progress {
            Some(path) => Ok(path.clone()),
            None => default_progress_path(&args.file, &args.wallet, client.service()),
        };
        // A pipe has no progress file by default, and can still be checked.
        let known = progress.as_deref().ok();
        let mark = SentMark::of(&file, client.service(), &args.wallet, known);
        let mut warnings = file.warnings().to_vec();
        warnings.extend(mark.warning(args.repeat()));
        warnings.iter().for_each(|warning| context.warn(warning));
        if args.check {
            summary::print(&file, &warnings, context)?;
            mark.progress_note().inspect(|note| context.note(note));
        }
        ensure!(
            warnings.is_empty() || !args.strict,
            "nothing was sent, because of --strict and {}",
            count(warnings.len() as u64, "warning")
        );
        if args.check {
            return Ok(ExitCode::SUCCESS);
        }
        let submission = begin(&args, &client, &file, &progress?)?;
        if !file.rows().is_empty()
            && let Err(error) = mark.leave(&args.file)
        {
            context.note(format!("A copy of this file will not be noticed: {error}"));
        }
        let rejected = send(&args, submission, file.rows().len(), context).await?;
        Ok(match args.strict && rejected > 0 {
            true => ExitCode::FAILURE,
            false => ExitCode::SUCCESS,
        })
    })
}

fn begin<'a>(
    args: &Args,
    client: &Client,
    file: &'a RequestFile,
    progress: &Path,
) -> Result<Submission<'a>> {
    if let Some(folder) = &args.receipts {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let mut submission = Submission::open(client, file, progress, args.repeat())?;
    if args.renew {
        submission.allow_renewal();
    }
    Ok(submission)
}

/// Returns how many of the `rows` stand rejected.
async fn send(
    args: &Args,
    mut submission: Submission<'_>,
    rows: usize,
    context: &Context,
) -> Result<usize> {
    let bar = context.bar("Sending", rows as u64);
    let (mut earlier, mut rejected, mut printed) = (0, 0, Ok(()));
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
        earlier += usize::from(answer.earlier);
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
                     without --again or --retry-rejected, prints them and sends nothing.";
    match printed {
        Ok(()) => {}
        Err(error) if output::is_unread(&error) => context.note(unprinted),
        Err(error) => bail!("{error:#}\n{counts}. {unprinted}"),
    }
    (submission.next().await).map_err(|error| stopped(error, &submission))?;
    let sent = match earlier {
        0 => String::new(),
        _ if earlier == rows => {
            ", all earlier. Nothing was sent now; --again sends the file once more".into()
        }
        _ if submission.is_retry() => format!("; {} retried now", rows - earlier),
        _ => format!("; {earlier} had their reply before the interruption"),
    };
    let retry = match rejected {
        0 => "",
        _ => " --retry-rejected sends only the rejected rows anew.",
    };
    context.note(format!("{counts}{sent}.{retry}"));
    Ok(rejected)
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
        row.method.name,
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
    let doubt = submission.in_doubt();
    let rest = match doubt.map(|(first, last)| (first.number, last.number)) {
        None => "no other has".into(),
        Some((first, last)) if first == last => format!("row {first} may have run"),
        Some((first, last)) => format!("rows {first} to {last} may have run"),
    };
    let any = match submission.is_retry() {
        true => "Of the rows to retry, any",
        false => "Any rows",
    };
    format!("{any} above row {} have run, and {rest}.", next.number)
}
