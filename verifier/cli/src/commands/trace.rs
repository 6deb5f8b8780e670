use std::path::PathBuf;

use crate::console::{Console, Status};
use crate::files;
use crate::follow::Following;
use crate::report::page;

/// Verify a trace, and say how far its audit reaches
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sumac-verify trace ledger.trace --service $ID --through 4387 --html report.html
  sumac-verify trace https://ledger.example:7450 --service $ID --follow --checkpoint ledger.checkpoint")]
pub(crate) struct Args {
    /// Also write the verdict as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    following: Following,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    if let Some(path) = &args.html {
        files::check_replaceable(path, page::START.as_bytes())?;
    }
    args.following.run(console, &mut |finding, _, tally| {
        let mut json = finding.json();
        json["methods"] = tally.methods_json();
        console.print(&json, &finding.text())?;
        args.html.as_ref().map_or(Ok(()), |path| {
            files::replace(path, page::render(finding, tally).as_bytes())
        })
    })
}
