//! `sumac registry put`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;
use sumac_client::internal::{Draft, quoted, spelled};
use sumac_client::registry::{
    Action, Breach, Change, Descriptor, Group, Promise, Registry, Unfit, Update,
};
use sumac_client::{Error, SigningKey, Wallet};
use tokio::time::{sleep, timeout};

use crate::context::Context;
use crate::output::count;
use crate::registry_args::RegistryArgs;

/// For how many commits an update can land.
const LIFETIME: u64 = 1000;
/// The pause while another update of the entry is on its way into a commit.
const PAUSE: Duration = Duration::from_millis(200);
/// A value this long that is nearly all hexadecimal is a mistyped hash.
const HASH_DIGITS: usize = 30;

/// Make or change an entry, and wait for the proof that a commit has it
///
/// An entry is known by its name, its writers and its floor. Several entries change all together or
/// not at all. It exits with 1 if the registry breaks a rule, and then keeps any evidence.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sumac registry put releases $(sha256sum app.tar | cut -c-64) --as ann --wallet my.wallet \\
      --registry https://registry.example:7460 --policy registry.policy
  sumac registry put debits 01ff credits 02ee --as ann --as bob --wallet my.wallet \\
      --registry https://registry.example:7460 --policy registry.policy")]
pub(super) struct Args {
    /// Each entry's name, and its value of at most 256 bytes. A value is hexadecimal if it has only
    /// pairs of such digits, and otherwise text
    #[arg(value_names = ["NAME", "VALUE"], required = true, num_args = 2..)]
    pairs: Vec<String>,

    /// Take every value as text
    #[arg(long)]
    text: bool,

    /// The name in the wallet that writes. With several, the entry needs them all
    #[arg(long = "as", value_name = "WHO", required = true)]
    writers: Vec<String>,

    /// The wallet, from `sumac wallet new`
    #[arg(long, env = "SUMAC_WALLET", value_name = "FILE")]
    wallet: PathBuf,

    /// A commit that has closed, at which the entry's readers can start. Give the same one each time
    #[arg(long, value_name = "COMMIT", default_value_t = 0)]
    floor: u64,

    /// How long to wait in all
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    wait: u32,

    #[command(flatten)]
    registry: RegistryArgs,
}

impl Args {
    fn value(&self, text: &str, context: &Context) -> Result<Vec<u8>> {
        if self.text {
            return Ok(text.into());
        }
        let digits = text.trim().strip_prefix("0x").unwrap_or(text.trim());
        hex::decode(digits).or_else(|_| {
            let others = digits.chars().filter(|c| !c.is_ascii_hexdigit()).count();
            ensure!(
                digits.len() < HASH_DIGITS || others > 3,
                "{} looks like a hash with a digit missing or wrong; mend it, or give --text",
                quoted(text)
            );
            context.note(format!(
                "{} is not hexadecimal, and is taken as text",
                quoted(text)
            ));
            Ok(text.into())
        })
    }

    fn entries(&self, writers: &Group, context: &Context) -> Result<Vec<(Descriptor, Vec<u8>)>> {
        let (pairs, []) = self.pairs.as_chunks() else {
            bail!("a name lacks its value; put quotes around any that has a space");
        };
        let entry = |[name, value]: &[String; 2]| {
            let descriptor = Descriptor::named(self.floor, &spelled(name)?, writers.clone().into());
            Ok((descriptor, self.value(value, context)?))
        };
        pairs.iter().map(entry).collect()
    }
}

pub(super) async fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (link, wallet) = (args.registry.required_link()?, Wallet::open(&args.wallet)?);
    let keys = args.writers.iter().map(|name| wallet.key(name));
    let keys = keys.collect::<Result<Vec<_>, _>>()?;
    let threshold = keys.len().try_into().unwrap_or(u8::MAX);
    let writers = Group::new(threshold, keys.iter().map(SigningKey::public_key))?;
    let entries = args.entries(&writers, context)?;
    let registry = args.registry.connect(&link, context).await?;

    let (spinner, mut promised) = (context.spinner("waiting for a commit"), None);
    let landing = async {
        let (update, promise) = put(&registry, &entries, &keys).await?;
        promised = Some(promise.commit());
        registry.confirm(&update, &promise).await?;
        Ok(promise)
    };
    let landed: Result<Result<_>, _> =
        timeout(Duration::from_secs(args.wait.into()), landing).await;
    drop(spinner);
    let unproven = || match promised {
        Some(commit) => format!("the update is promised for commit {commit}, and not yet proven"),
        None => "the registry has promised nothing".to_owned(),
    };
    let promise = match landed.context("gave up; see that its witnesses run, or raise --wait") {
        Ok(Ok(promise)) => promise,
        Ok(Err(error)) | Err(error) => match error.downcast_ref() {
            Some(Error::Breach(breach)) if !breach.is_stale() => return refuted(breach, context),
            _ => return Err(error.context(unproven())),
        },
    };
    let ids = entries
        .iter()
        .map(|(it, _)| it.id(registry.policy().registry()).to_string());
    let (ids, commit) = (Vec::from_iter(ids), promise.commit());
    let json =
        json!({ "entry": ids[0], "entries": ids, "commit": commit, "update": promise.update() });
    // The ids are alone on standard output, so that a script can take them.
    context.print(&json, ids.join("\n"))?;
    context.note(format!(
        "commit {commit} has {}",
        count(ids.len() as u64, "new value")
    ));
    Ok(ExitCode::SUCCESS)
}

/// Builds on the entries' newest updates, and does so again if another gets in first.
async fn put(
    registry: &Registry,
    entries: &[(Descriptor, Vec<u8>)],
    keys: &[SigningKey],
) -> Result<(Update, Promise)> {
    let id = registry.policy().registry();
    loop {
        let (mut changes, mut commit) = (Vec::new(), 0);
        for (descriptor, value) in entries {
            let latest = registry.latest(descriptor.id(id)).await?;
            changes.push(Change::new(
                id,
                descriptor,
                latest.head,
                Action::Value(value.clone()),
            ));
            commit = latest.commit;
        }
        let update = Update::new(commit.saturating_add(LIFETIME), changes)?;
        let update = keys.iter().fold(update, |it, key| it.approved_by(id, key));
        match registry.put(&update).await {
            Err(Error::Unfit(Unfit::Stale | Unfit::Busy)) => sleep(PAUSE).await,
            promised => return Ok((update, promised?)),
        }
    }
}

/// Only this process has the promise, so evidence is kept unasked.
fn refuted(breach: &Breach, context: &Context) -> Result<ExitCode> {
    let mut json = json!({ "status": "invalid", "rule": breach.rule().to_string(), "detail": breach.detail() });
    let mut text = format!("INVALID: {breach}");
    if let Some(bytes) = breach.evidence().map(|evidence| evidence.to_bytes()) {
        let path = PathBuf::from(format!("registry-{:08x}.evidence", rand::random::<u32>()));
        let kept = Draft::beside(&path).and_then(|draft| draft.publish(&path, &bytes));
        kept.with_context(|| format!("cannot keep the evidence, {}", hex::encode(&bytes)))?;
        json["evidence"] = path.to_string_lossy().into();
        text += &format!(
            "\nAnyone can check it: sumac-verify registry evidence {}",
            path.display()
        );
    }
    context.print(&json, text).map(|()| ExitCode::FAILURE)
}
