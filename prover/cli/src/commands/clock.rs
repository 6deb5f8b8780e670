//! `sumac clock`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_client::internal::time_text;
use sumac_kvstore::Disk;
use sumac_operator::{Control, Folder};

use crate::context::Context;

/// Say whether a running service doubts its clock, or have it accept a jump. The exit status is 1
/// while it doubts
///
/// After a large jump of the clock, or a long stop, a service refuses methods that read the time. Its
/// time never goes back, so accept the clock only if it is right: after a time in the future, honest
/// callers are refused until that time comes.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac clock service
  sumac clock service --accept")]
pub(crate) struct Args {
    /// The service's folder
    dir: PathBuf,

    /// The machine's clock is right: go on from what it shows
    #[arg(long)]
    accept: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let folder = Folder::open(&Disk::real(), &args.dir)?;
    let (accepted, status) = context.block_on(async {
        let control = Control::connect(&folder).await?;
        let accepted = match args.accept {
            true => Some(control.accept_clock().await?),
            false => None,
        };
        Ok((accepted, control.status().await?))
    })?;
    let jump = status.running.and_then(|running| running.clock_jump);
    let text = match (jump, accepted) {
        (Some(jump), _) => format!("{jump}; set the clock or, if it is right, add --accept"),
        (None, Some(time)) => format!("accepted the clock at {}", time_text(time)),
        (None, None) => "the service does not doubt its clock".to_owned(),
    };
    context.print(&json!({ "jump": jump, "accepted": accepted }), text)?;
    Ok(jump.map_or(ExitCode::SUCCESS, |_| ExitCode::FAILURE))
}
