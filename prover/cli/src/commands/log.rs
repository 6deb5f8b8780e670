//! `sumac log`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::Value;
use sumac_client::Disclosed;
use sumac_kvstore::Disk;
use sumac_operator::{Folder, Log, Logged};

use crate::context::Context;
use crate::{output, remote};

/// How often `--follow` looks for more.
const POLL: Duration = Duration::from_millis(100);

/// List every request and answer of a service that keeps history, whether or not it runs
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac log service --after 4000 --follow --json")]
pub(crate) struct Args {
    /// The service's folder, or a backup or a mirror
    dir: PathBuf,

    /// Start after this seq
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    after: u64,

    /// Go on as requests are acknowledged
    #[arg(long)]
    follow: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut log = Log::open(&Folder::open(&Disk::real(), &args.dir)?, args.after)?;
    if log.after() > args.after {
        context.note(remote::kept_text(log.after()));
    }
    output::unless_unread(list(&mut log, args.follow, context))
}

fn list(log: &mut Log, follow: bool, context: &Context) -> Result<()> {
    loop {
        match log.read()? {
            Some(logged) => print(logged, log, context)?,
            None if follow => std::thread::sleep(POLL),
            None => return Ok(()),
        }
    }
}

fn print(logged: Logged, log: &Log, context: &Context) -> Result<()> {
    let (seq, name) = (
        logged.disclosure.receipt().seq(),
        logged.disclosure.request().method(),
    );
    let method = log.charter().release_at(seq).schema().method_named(name);
    let (_, method) = method.with_context(|| format!("request {seq} calls no method"))?;
    let mut json = Disclosed::unchecked(logged.disclosure, method)?.to_json();
    if !logged.notified.is_empty() {
        let notified = logged.notified.iter().map(ToString::to_string);
        json.insert("notified".into(), Value::from_iter(notified));
    }
    context.print(&json, remote::request_text(&json))
}
