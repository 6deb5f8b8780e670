//! `sumac wallet`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_client::Wallet;

use crate::context::Context;

/// Make a wallet, or show an address. A wallet is one secret, from which each name gets a key
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac wallet new my.wallet
  sumac wallet address my.wallet alice")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a wallet. It never replaces a file
    #[command(after_help = "Example:\n  sumac wallet new my.wallet")]
    New {
        /// The file to create
        file: PathBuf,
    },
    /// Show the address of a name, for others to pay to
    #[command(after_help = "Example:\n  sumac wallet address my.wallet alice")]
    Address {
        /// The wallet
        file: PathBuf,
        /// Any name: it need not have been used before
        name: String,
    },
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.action {
        Action::New { file } => {
            Wallet::create(&file)?;
            let file = file.display().to_string();
            let text = format!("Made {file}. Back it up: nothing else can sign for its addresses.");
            context.print(&json!({ "wallet": file }), text)?;
        }
        Action::Address { file, name } => {
            let address = Wallet::open(file)?.address(&name)?.to_string();
            context.print(&json!({ "address": address }), &address)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
