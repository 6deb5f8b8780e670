//! `sumac init`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use serde_json::json;
use sumac_client::{Arguments, Fr, Schema, Wallet};
use sumac_operator::{Folder, InitOptions, read_signing_key};
use sumac_proving::Keys;
use sumac_trace::{PublicKey, SigningKey};

use crate::context::Context;
use crate::reading_args::assignment;
use crate::registry_args::RegistryArgs;

/// Make a new service from a program's keys
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac init service --keys keys
  sumac init service --keys keys --governor /media/safe/governor.key
  sumac init service --keys keys --registry https://registry.example:7460 --policy registry.policy")]
pub(crate) struct Args {
    /// The folder to make
    dir: PathBuf,

    /// The program's parameters. An address may be a name in the wallet
    #[arg(value_name = "PARAM=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,

    /// The keys, from `sumac setup` or a ceremony. The service takes a copy
    #[arg(long, value_name = "KEYS")]
    keys: PathBuf,

    /// The governor's key, from `sumac govern new-key` [default: a new one, in DIR/governor.key]
    #[arg(long, value_name = "FILE")]
    governor: Option<PathBuf>,

    /// The governor's public key, if its file is to stay on another machine
    #[arg(long, value_name = "HEX", conflicts_with = "governor")]
    governor_public: Option<PublicKey>,

    /// The wallet in which to look up names
    #[arg(long, env = "SUMAC_WALLET", value_name = "FILE")]
    wallet: Option<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let keys = Keys::open_among(&args.keys, context.programs())?;
    let release = keys.release();
    let params = params(release.schema(), &args.params, args.wallet.as_deref())?;

    let mut options = InitOptions::default();
    let secret = args
        .governor
        .map(|path| read_signing_key(&options.disk, &path));
    options.governor_secret = secret.transpose()?;
    let public = options.governor_secret.as_ref().map(SigningKey::public_key);
    options.governor = public.or(args.governor_public);
    if let Some(link) = args.registry.link()? {
        let floor = context.block_on(args.registry.newest_commit(&link, context));
        let floor = floor.context("a service is bound to a registry that answers")?;
        options.registry = Some((link, floor));
    }
    let genesis = sumac_operator::init(&args.dir, &keys, params, &options)?;

    let (service, dir) = (genesis.id(), args.dir.display());
    let json = json!({
        "service": service,
        "program": release.name(),
        "release": release.hash(),
        "operator": genesis.operator(),
        "governor": genesis.governor(),
        "registry": genesis.registry(),
    });
    // The id is alone on standard output, so that a script can take it.
    context.print(&json, service.to_string())?;
    context.note(format!(
        "{dir} holds a new service of {}. Clients and verifiers pin its id: give it to them by a \
         way that they trust.",
        release.name()
    ));
    if options.governor.is_none() {
        let path = Folder::open(&options.disk, &args.dir)?.governor_key();
        context.note(format!(
            "{} can replace the operator's key and the program. The service runs without it: move it somewhere safe.",
            path.display()
        ));
    }
    if options.registry.is_some() && args.governor_public.is_some() {
        context.note(
            "It publishes nothing until the governor has appointed a writer: serve it, and run \
             `sumac govern operator-key` with --propose.",
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// The leaves of a program's parameters, from their names and texts.
pub(super) fn params(
    schema: &Schema,
    texts: &[(String, String)],
    wallet: Option<&Path>,
) -> Result<Vec<Fr>> {
    // The variable may name a wallet that is yet to be made.
    let wallet = wallet
        .filter(|_| !texts.is_empty())
        .map(Wallet::open)
        .transpose()?;
    let texts = texts
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()));
    let params = Arguments::parse(&schema.params, texts, wallet.as_ref())
        .with_context(|| format!("the parameters do not fit {}", schema.name))?;
    Ok(params.leaves().to_vec())
}
