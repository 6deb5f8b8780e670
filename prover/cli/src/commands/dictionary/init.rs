//! `sumac dictionary init`

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use rand::rngs::OsRng;
use serde_json::json;
use sumac_circuits::Suite;
use sumac_dictionary::{Genesis, Setup};
use sumac_dictionary_server::{InitOptions, Runner};
use sumac_kvstore::Disk;
use sumac_trace::internal::Binding;

use crate::commands::init::params;
use crate::context::Context;
use crate::reading_args::assignment;
use crate::registry_args::RegistryArgs;

/// Make a new dictionary, with its sequencer's key
///
/// Its program is any that takes no hint and does not read the time. All its state and requests are
/// public.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary init public-ledger ledger --ptau powers.ptau")]
pub(super) struct Args {
    /// The folder to make
    dir: PathBuf,

    /// The program
    program: String,

    /// The program's parameters. An address may be a name in the wallet
    #[arg(value_name = "PARAM=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,

    /// A public powers-of-tau file for BN254, of power 10 or more [default: draw the secret alone, which
    /// is for trials only]
    #[arg(long, value_name = "FILE")]
    ptau: Option<PathBuf>,

    /// For how many blocks a proof stays usable, from 1 to 100
    #[arg(long, value_name = "BLOCKS", default_value_t = Genesis::WINDOW)]
    window: u8,

    /// The hash suite of the program's methods: mimc or poseidon
    #[arg(long, value_name = "SUITE", default_value_t)]
    hash: Suite,

    /// The wallet in which to look up names
    #[arg(long, env = "SUMAC_WALLET", value_name = "FILE")]
    wallet: Option<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,
}

pub(super) fn read_ptau(path: &Path) -> Result<Setup> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Setup::from_ptau(file, Setup::WIDTH).with_context(|| format!("cannot use {}", path.display()))
}

pub(super) fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let runner = Runner::new(context.program(&args.program)?, args.hash)?;
    let params = params(runner.schema(), &args.params, args.wallet.as_deref())?;
    let setup = match &args.ptau {
        Some(path) => read_ptau(path)?,
        None => Setup::insecure_alone(Setup::WIDTH, &mut OsRng)?,
    };
    let binding = args.registry.link()?.map(|link| {
        let floor = context.block_on(args.registry.newest_commit(&link, context));
        anyhow::Ok(Binding {
            floor: floor.context("a dictionary is bound to a registry that answers")?,
            registry: link.policy.parse::<sumac_registry::Policy>()?.registry(),
        })
    });
    let options = InitOptions {
        setup,
        window: args.window,
        binding: binding.transpose()?,
    };
    let program = runner.with_params(params).describe().clone();
    let folder = sumac_dictionary_server::init(&Disk::real(), &args.dir, program, options)?;

    let genesis = folder.genesis();
    let json = json!({
        "dictionary": genesis.id(),
        "program": genesis.program().schema.name,
        "sequencer": genesis.sequencer(),
        "window": genesis.window(),
        "registry": genesis.binding().map(|binding| binding.registry),
        "warnings": Vec::from_iter(genesis.warning()),
    });
    // The id is alone on standard output, so that a script can take it.
    context.print(&json, genesis.id().to_string())?;
    context.note(format!(
        "{} holds a new dictionary of {}. Clients and validators pin its id: give it to them by a way \
         that they trust.",
        args.dir.display(),
        args.program
    ));
    if let Some(warning) = genesis.warning() {
        context.warn(&format!("{warning}. For a real one, give --ptau FILE"));
    }
    Ok(ExitCode::SUCCESS)
}
