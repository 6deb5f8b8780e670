//! `sumac govern`

mod check;
mod offline;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use rand::rngs::OsRng;
use serde_json::json;
use sumac_client::Endpoint;
use sumac_kvstore::Disk;
use sumac_operator::{
    Appointment, Control, Folder, MAX_GOVERNOR_WAIT, read_charter, read_signing_key,
    write_signing_key,
};
use sumac_proving::Keys;
use sumac_trace::{Amendment, Change, Charter, ServiceId, SigningKey};

use self::check::Outlook;
use self::offline::{Exchange, SignArgs};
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
    ///
    /// If the service has a registry, the new key also becomes the writer of its entry, as soon as
    /// that registry can be reached.
    #[command(after_help = "Example:\n  sumac govern operator-key service --governor governor.key")]
    OperatorKey {
        #[command(flatten)]
        target: Target,
    },

    /// Move a running service to a new release of its program. Run this with the new binary
    ///
    /// The release must keep the backend, the hash suite, the parameters and the tables. A method
    /// that has the name of an earlier one must have its arguments too.
    #[command(after_help = "Examples:
  sumac govern upgrade service --check
  sumac govern upgrade service --keys new-keys --governor governor.key
  sumac govern upgrade service --keys new-keys --propose upgrade.proposal")]
    Upgrade {
        #[command(flatten)]
        target: Target,

        /// The new release's keys. The service takes a copy
        #[arg(long, value_name = "KEYS", required_unless_present = "check")]
        keys: Option<PathBuf>,

        /// Change nothing: say from this binary's source whether the upgrade will pass, and exit with
        /// 1 if not. It needs no keys, and DIR may be a stopped service, a backup or a server's URL
        #[arg(long, conflicts_with = "propose")]
        check: bool,

        /// The program to check [default: the one with the name of the service's]
        #[arg(long, value_name = "NAME", requires = "check", conflicts_with = "keys")]
        program: Option<String>,
    },

    Sign(SignArgs),
}

#[derive(clap::Args)]
struct Target {
    /// The service's folder
    dir: PathBuf,

    /// The governor's key [default: DIR/governor.key]
    #[arg(long, value_name = "FILE")]
    governor: Option<PathBuf>,

    /// The governor is on another machine: write what it must sign to this new file, and stay paused
    /// until `sumac govern sign` has answered with FILE.signed
    #[arg(long, value_name = "FILE", conflicts_with = "governor")]
    propose: Option<PathBuf>,

    /// How long to stay paused for that answer, at most an hour. Then nothing has changed
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 300,
        requires = "propose"
    )]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_GOVERNOR_WAIT.as_secs()))]
    wait: u64,

    /// Sign only for the service with this id
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: Option<ServiceId>,
}

impl Target {
    /// The genesis and the amendments of the service, from its folder or its server.
    async fn charter(&self) -> Result<Charter> {
        let charter = match self.dir.to_str().filter(|dir| dir.contains("://")) {
            Some(url) => Charter::clone(&Endpoint::new(url).connect().await?.charter()),
            None => read_charter(&Folder::open(&Disk::real(), &self.dir)?)?,
        };
        let (service, place) = (charter.service(), self.dir.display());
        if let Some(pinned) = self.service {
            ensure!(
                pinned == service,
                "{place} holds service {service}, not {pinned}"
            );
        }
        Ok(charter)
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.action {
        Action::NewKey { file } => new_key(&file, context),
        Action::OperatorKey { target } => context.block_on(replace_operator_key(target, context)),
        Action::Upgrade {
            target,
            keys: Some(keys),
            check: false,
            ..
        } => context.block_on(upgrade(target, &keys, context)),
        Action::Upgrade {
            target,
            keys,
            program,
            ..
        } => {
            let charter = context.block_on(target.charter())?;
            return check::run(&charter, program.as_deref(), keys.as_deref(), context);
        }
        Action::Sign(args) => offline::sign(&args, context),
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
    let new = keys.release();
    let Outlook { obstacles, notes } = Outlook::of_release(&governor.charter, new);
    ensure!(
        obstacles.is_empty(),
        "nothing has changed: {}",
        obstacles.join(";\n")
    );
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
    notes.into_iter().for_each(|note| context.note(note));
    Ok(())
}

/// A running service, and the way to its governor's signature.
struct Governor {
    folder: Folder,
    charter: Charter,
    signer: Signer,
    control: Control,
}

enum Signer {
    Here(Box<SigningKey>),
    Elsewhere(Exchange),
}

impl Governor {
    async fn of(target: Target) -> Result<Self> {
        let folder = Folder::open(&Disk::real(), &target.dir)?;
        let charter = target.charter().await?;
        let signer = match target.propose {
            Some(path) => Signer::Elsewhere(Exchange::new(path, Duration::from_secs(target.wait))?),
            None => {
                let path = target.governor.unwrap_or_else(|| folder.governor_key());
                let key = read_signing_key(&Disk::real(), &path)
                    .context("name the governor's key with --governor, or use --propose")?;
                let governor = charter.genesis().governor();
                ensure!(
                    key.public_key() == governor,
                    "{} is not the key of this service's governor, {governor}",
                    path.display()
                );
                Signer::Here(key.into())
            }
        };
        let control = Control::connect(&folder).await?;
        Ok(Self {
            folder,
            charter,
            signer,
            control,
        })
    }

    /// Returns the entry's number, the last `seq` before it, and whether the service runs again.
    async fn amend(self, change: Change, context: &Context) -> Result<(u32, u64, bool)> {
        let folder = self.folder.clone();
        let amendment = (self.enact(change, context).await)
            .context("the change is not confirmed; `sumac status` shows what is in force")?;
        let running = restarted(&folder, amendment.number()).await;
        if !running {
            context.note("The service has stopped: start it with a binary that holds its program.");
        }
        Ok((amendment.number(), amendment.last_seq(), running))
    }

    async fn enact(self, change: Change, context: &Context) -> Result<Amendment> {
        let wait = match &self.signer {
            Signer::Here(_) => None,
            Signer::Elsewhere(exchange) => Some(exchange.wait),
        };
        let mut paused = with_progress(context, &self.control, self.control.pause(wait)).await?;
        ensure!(
            *paused.chain.charter() == self.charter,
            "the service is not as the governor expected, so nothing was signed"
        );
        let (proposal, governor) = (
            paused.chain.propose(&change),
            self.charter.genesis().governor(),
        );
        let appointment = match &change {
            Change::OperatorKey(key) => (self.folder.binding(&self.charter)?)
                .map(|binding| Appointment::new(&self.charter, binding, proposal.number, *key)),
            _ => None,
        };
        let (signature, appointed) = match self.signer {
            Signer::Here(key) => (
                proposal.sign(&key),
                appointment.as_ref().map(|it| it.signed_by(&key)),
            ),
            Signer::Elsewhere(exchange) => tokio::select! {
                signed = exchange.signed(&proposal, appointment.as_ref(), governor, context) => signed?,
                error = paused.ended() => return Err(error.into()),
            },
        };
        if let Some((appointment, signed)) = appointment.zip(appointed) {
            appointment.save(&self.folder, &signed)?;
        }
        let amendment = Amendment::new(&proposal, change, signature);
        with_progress(context, &self.control, paused.enact(&amendment)).await?;
        Ok(amendment)
    }
}

/// Waits until the service runs under the entry, or its process has given up.
async fn restarted(folder: &Folder, number: u32) -> bool {
    while folder.is_served() {
        let status = async { Control::connect(folder).await?.status().await };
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
