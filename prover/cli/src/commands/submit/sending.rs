//! Checking a request file and sending it, to a service or to a dictionary.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Map, Value};
use sumac_client::{Error, Schema, ServiceId, Wallet};
use sumac_submit::{
    Answer, Destination, Repeat, RequestFile, SentMark, Submission, default_progress_path,
};

use super::summary;
use crate::context::Context;
use crate::output::{self, count};
use crate::reading_args::FileArgs;
use crate::remote;

const GO_ON: &str = "Run the same command to go on: no row will run twice";

#[derive(clap::Args)]
pub(crate) struct Sending {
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

    /// Where to keep the signed rows and their replies [default: beside the request file]
    #[arg(long, value_name = "FILE")]
    progress: Option<PathBuf>,

    #[command(flatten)]
    reading: FileArgs,
}

impl Sending {
    fn repeat(&self) -> Repeat {
        match (self.again, self.retry_rejected) {
            (true, _) => Repeat::All,
            (_, true) => Repeat::Rejected,
            _ => Repeat::Nothing,
        }
    }

    pub(crate) fn wallet(&self) -> Result<Wallet> {
        Ok(Wallet::open(&self.wallet)?)
    }

    /// Checks the file against `schema`. Unless that is all, it sends the submission that `begin` opens
    /// at the destination `id`, and has `keep` save each reply.
    pub(crate) async fn run<D: Destination>(
        &self,
        (id, schema, wallet): (ServiceId, &Schema, &Wallet),
        begin: impl for<'a> FnOnce(&'a RequestFile, &Path, Repeat) -> Result<Submission<'a, D>>,
        keep: impl Fn(&D::Reply) -> Result<(), Error>,
        context: &Context,
    ) -> Result<ExitCode> {
        let checking = context.spinner("Checking the file");
        let file = RequestFile::read(&self.file, schema, wallet, &self.reading.options())?;
        drop(checking);
        let progress = match &self.progress {
            Some(path) => Ok(path.clone()),
            None => default_progress_path(&self.file, &self.wallet, id),
        };
        // A pipe has no progress file by default, and can still be checked.
        let mark = SentMark::of(&file, id, &self.wallet, progress.as_deref().ok());
        let mut warnings = file.warnings().to_vec();
        warnings.extend(mark.warning(self.repeat()));
        warnings.iter().for_each(|warning| context.warn(warning));
        if self.check {
            summary::print(&file, &warnings, context)?;
            mark.progress_note().inspect(|note| context.note(note));
        }
        ensure!(
            warnings.is_empty() || !self.strict,
            "nothing was sent, because of --strict and {}",
            count(warnings.len() as u64, "warning")
        );
        if self.check {
            return Ok(ExitCode::SUCCESS);
        }
        let submission = begin(&file, &progress?, self.repeat())?;
        if !file.rows().is_empty()
            && let Err(error) = mark.leave(&self.file)
        {
            context.note(format!("A copy of this file will not be noticed: {error}"));
        }
        let rejected = send(submission, file.rows().len(), keep, context).await?;
        Ok(u8::from(self.strict && rejected > 0).into())
    }
}

/// Returns how many of the `rows` stand rejected.
async fn send<D: Destination>(
    mut submission: Submission<'_, D>,
    rows: usize,
    keep: impl Fn(&D::Reply) -> Result<(), Error>,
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
        keep(&answer.reply).map_err(|error| {
            let state = state(&submission);
            anyhow!("row {row} has run, but its receipt is not saved: {error}\n{state} {GO_ON}.")
        })?;
        let json = D::to_json(&answer.reply);
        earlier += usize::from(answer.earlier);
        rejected += usize::from(json.contains_key("rejected"));
        // Rows are under way, so to stop for want of a reader would only leave them in doubt.
        printed = printed.and_then(|()| bar.suspend(|| print(answer, json, context)));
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

fn print<R>(answer: Answer<'_, R>, reply: Map<String, Value>, context: &Context) -> Result<()> {
    let Answer {
        row,
        drawn,
        earlier,
        ..
    } = answer;
    let mut json = remote::with_drawn(reply, drawn);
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

/// Says where a submit stopped, and how to go on.
fn stopped(error: Error, submission: &Submission<'_, impl Destination>) -> anyhow::Error {
    let state = state(submission);
    let Some(row) = submission.next_row() else {
        return anyhow!("{error}\n{state}");
    };
    let advice = match error {
        Error::Expired(_) => "If the trace agrees, add --renew to sign the remaining rows anew",
        Error::Forgotten(_) => "Put the rows that the trace lacks in a new file",
        Error::Refused(_) | Error::Input(_) => {
            "If that will not change, put the remaining rows in a new file"
        }
        _ => GO_ON,
    };
    anyhow!("stopped at row {}: {error}\n{state} {advice}.", row.number)
}

/// Which rows have run, and which may have.
fn state(submission: &Submission<'_, impl Destination>) -> String {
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
