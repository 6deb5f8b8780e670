//! `sumac govern`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use rand::rngs::OsRng;
use serde_json::json;
use sumac_kvstore::Disk;
use sumac_operator::{Control, Folder, check_arguments, read_signing_key, write_signing_key};
use sumac_proving::Keys;
use sumac_trace::{Change, Charter, Release, ServiceId, SigningKey};

use super::audit::with_progress;
use crate::context::Context;

const RESTART_POLL: Duration = Duration::from_millis(50);

/// Replace a service's operator's key or upgrade its program, as its governor
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac govern operator-key service --governor governor.key
  sumac govern upgrade service --keys new-keys --governor governor.key")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a governor's key, for `sumac init --governor`
    #[command(after_help = "Example:\n  sumac govern new-key governor.key")]
    NewKey {
        /// The file to make
        file: PathBuf,
    },

    /// Give a running service a new key for its receipts and closes
    #[command(after_help = "Example:\n  sumac govern operator-key service --governor governor.key")]
    OperatorKey {
        #[command(flatten)]
        target: Target,
    },

    /// Move a running service to a new release of its program. Run this with the new binary
    ///
    /// The release must keep the backend, the hash suite, the parameters and the tables. A method
    /// that has the name of an earlier one must have its arguments too.
    #[command(
        after_help = "Example:\n  sumac govern upgrade service --keys new-keys --governor governor.key"
    )]
    Upgrade {
        #[command(flatten)]
        target: Target,

        /// The new release's keys. The service takes a copy
        #[arg(long, value_name = "KEYS")]
        keys: PathBuf,
    },
}

#[derive(clap::Args)]
struct Target {
    /// The service's folder
    dir: PathBuf,

    /// The governor's key [default: DIR/governor.key]
    #[arg(long, value_name = "FILE")]
    governor: Option<PathBuf>,

    /// Sign only for the service with this id
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: Option<ServiceId>,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.action {
        Action::NewKey { file } => new_key(&file, context),
        Action::OperatorKey { target } => context.block_on(replace_operator_key(target, context)),
        Action::Upgrade { target, keys } => context.block_on(upgrade(target, &keys, context)),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn new_key(file: &Path, context: &Context) -> Result<()> {
    let taken = file.symlink_metadata().is_ok();
    ensure!(!taken, "{} exists already; name a new file", file.display());
    let key = SigningKey::generate(&mut OsRng);
    write_signing_key(&Disk::real(), file, &key)?;
    let public = key.public_key();
    context.print(&json!({ "governor": public }), format!("governor {public}"))
}

async fn replace_operator_key(target: Target, context: &Context) -> Result<()> {
    let governor = Governor::of(target).await?;
    let public = governor.control.new_operator_key().await?;
    let (number, last_seq, running) = governor.amend(Change::OperatorKey(public), context).await?;
    let json =
        json!({ "amendment": number, "audited": last_seq, "operator": public, "running": running });
    context.print(
        &json,
        format!(
            "from seq {} on, the operator's key is {public}",
            last_seq + 1
        ),
    )
}

async fn upgrade(target: Target, keys: &Path, context: &Context) -> Result<()> {
    let governor = Governor::of(target).await?;
    let keys = Keys::open_among(keys, context.programs())?;
    let (old, new) = (governor.charter.release(), keys.release());
    ensure!(
        old != new,
        "the service runs release {} already",
        new.hash()
    );
    old.check_upgrade(new)
        .context("the service's state cannot carry over")?;
    check_arguments(&governor.charter, new)?;
    governor.folder.add_keys(&keys)?;
    let (number, last_seq, running) = governor
        .amend(Change::Upgrade(new.clone()), context)
        .await?;
    let json = json!({ "amendment": number, "audited": last_seq, "release": new.hash(), "running": running });
    let text = format!(
        "from seq {} on, the service runs {}\nrelease {}",
        last_seq + 1,
        new.name(),
        new.hash()
    );
    context.print(&json, text)?;
    context.note("Verifiers stop at this point until they are told to accept that release.");
    for method in answered_otherwise(old, new) {
        context.note(format!(
            "The result or the reasons of `{method}` have changed. A client that is connected may \
             misname them until it refreshes or connects again."
        ));
    }
    Ok(())
}

/// The kept methods whose replies a client would misread by the old schema. A caller signs neither
/// results nor reasons, and any new `require` may renumber the reasons, so these are no refusal.
fn answered_otherwise<'a>(old: &'a Release, new: &'a Release) -> impl Iterator<Item = &'a str> {
    new.schema().methods.iter().filter_map(|method| {
        let (_, before) = old.schema().method_named(&method.name)?;
        let is_same = method.result == before.result && method.reasons.starts_with(&before.reasons);
        (!is_same).then_some(method.name.as_str())
    })
}

/// A running service, and the key that governs it.
struct Governor {
    folder: Folder,
    charter: Charter,
    key: SigningKey,
    control: Control,
}

impl Governor {
    async fn of(target: Target) -> Result<Self> {
        let folder = Folder::open(&Disk::real(), &target.dir)?;
        let path = target.governor.unwrap_or_else(|| folder.governor_key());
        let key = read_signing_key(&Disk::real(), &path)
            .context("name the governor's key with --governor")?;
        let charter = sumac_operator::read_charter(&folder)?;
        let (service, governor) = (charter.service(), charter.genesis().governor());
        if let Some(pinned) = target.service {
            ensure!(
                pinned == service,
                "the folder holds service {service}, not {pinned}"
            );
        }
        ensure!(
            key.public_key() == governor,
            "{} is not the key of this service's governor, {governor}",
            path.display()
        );
        let control = Control::connect(&folder).await?;
        Ok(Self {
            folder,
            charter,
            key,
            control,
        })
    }

    /// Returns the entry's number, the last `seq` before it, and whether the service runs again.
    async fn amend(&self, change: Change, context: &Context) -> Result<(u32, u64, bool)> {
        let govern = self.control.govern(|chain| {
            (*chain.charter() == self.charter).then(|| chain.sign_amendment(&self.key, change))
        });
        let amendment = with_progress(context, &self.control, govern).await;
        let amendment = amendment
            .context("the change is not confirmed; `sumac status` shows what is in force")?;
        let running = self.restarted(amendment.number()).await;
        if !running {
            context.note("The service has stopped: start it with a binary that holds its program.");
        }
        Ok((amendment.number(), amendment.last_seq(), running))
    }

    /// Waits until the service runs under the entry, or its process has given up.
    async fn restarted(&self, number: u32) -> bool {
        while self.folder.is_served() {
            let status = async { Control::connect(&self.folder).await?.status().await };
            if status
                .await
                .is_ok_and(|status| status.amendments >= number as usize)
            {
                return true;
            }
            tokio::time::sleep(RESTART_POLL).await;
        }
        false
    }
}
