//! The flags with which clients reach a vault.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sumac_client::Wallet;
use sumac_client::vault::{Settings, Vault, VaultFile};

use crate::remote::MAX_SECONDS;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct VaultArgs {
    /// The vault's file, vault.toml, from a source that you trust
    #[arg(long, env = "SUMAC_VAULT", value_name = "FILE")]
    pub(crate) vault: PathBuf,

    /// The token that the vault asks for. Other users can see a flag, so prefer the variable
    #[arg(long, env = "SUMAC_VAULT_TOKEN", hide_env_values = true)]
    token: Option<String>,

    /// How long to wait for one answer [default: 60, and 5 for `status`]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=MAX_SECONDS))]
    pub(crate) timeout: Option<u64>,

    /// How long to keep trying while the parties are not serving [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=MAX_SECONDS))]
    patience: Option<u64>,
}

/// A vault, and whose values in it are meant.
#[derive(clap::Args)]
pub(crate) struct Owner {
    /// The wallet, from `sumac wallet new`. Whoever has a copy of it shares its values
    #[arg(long, env = "SUMAC_WALLET", value_name = "FILE")]
    wallet: PathBuf,

    #[command(flatten)]
    vault: VaultArgs,
}

impl VaultArgs {
    pub(crate) fn settings(&self) -> Settings {
        settings(self.token.clone(), (self.timeout, self.patience))
    }
}

impl Owner {
    pub(crate) async fn connect(&self) -> Result<Vault> {
        connect(&self.vault.vault, &self.vault.settings(), &self.wallet).await
    }
}

/// The waits are in seconds.
pub(crate) fn settings(
    token: Option<String>,
    (timeout, patience): (Option<u64>, Option<u64>),
) -> Settings {
    let default = Settings::default();
    Settings {
        token,
        timeout: timeout.map_or(default.timeout, Duration::from_secs),
        patience: patience.map_or(default.patience, Duration::from_secs),
    }
}

pub(crate) async fn connect(file: &Path, settings: &Settings, wallet: &Path) -> Result<Vault> {
    let (file, wallet) = (VaultFile::read(file)?, Wallet::open(wallet)?);
    Ok(Vault::connect(&file, settings, wallet).await?)
}
