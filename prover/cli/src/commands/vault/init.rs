//! `sumac vault init`, `keygen` and `assemble`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use serde_json::json;
use sumac_client::internal::NewFile;
use sumac_client::vault::Member;
use sumac_kvstore::Disk;
use sumac_vault::{Cipher, DEFAULT_MAX_RECORDS, PARTY_FILE, VAULT_FILE};

use crate::context::Context;

/// Make all three parties of a vault, as DIR/0, DIR/1 and DIR/2, and the clients' DIR/vault.toml
///
/// Whoever runs this sees all three keys. Operators who distrust each other use `keygen` and `assemble`.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac vault init vault --listen 127.0.0.1:7480,127.0.0.1:7481,127.0.0.1:7482")]
pub(super) struct Init {
    /// The folder to create
    dir: PathBuf,

    /// The three addresses at which clients and parties reach the parties. Port 0 picks a free one
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', required = true)]
    listen: Vec<String>,

    #[command(flatten)]
    terms: Terms,
}

/// Make the folder of one party, with its key, and DIR/party.toml for `sumac vault assemble`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sumac vault keygen mine --listen vault.north.example:7480")]
pub(super) struct Keygen {
    /// The folder to create
    dir: PathBuf,

    /// The address at which clients and the other parties reach it. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT")]
    listen: String,
}

/// Write a vault's file, from those of its three parties. Each operator then copies it into its folder
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sumac vault assemble vault.toml north.toml south.toml east.toml"
)]
pub(super) struct Assemble {
    /// The file to create
    out: PathBuf,

    /// The party.toml of parties 0, 1 and 2
    #[arg(value_name = "PARTY", num_args = 3, required = true)]
    parties: Vec<PathBuf>,

    #[command(flatten)]
    terms: Terms,
}

#[derive(clap::Args)]
struct Terms {
    /// What hides addresses: lowmc, or aes, which is better studied and slower
    #[arg(long, default_value_t)]
    cipher: Cipher,

    /// The size at which the vault is full, in records of 256 bytes: a power of two. It holds at least
    /// half as many
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_RECORDS)]
    max_records: u64,
}

impl Init {
    pub(super) fn run(self, context: &Context) -> Result<ExitCode> {
        let addresses = self.listen.try_into().map_err(|given: Vec<_>| {
            anyhow!("--listen takes three addresses, and got {}", given.len())
        })?;
        let (cipher, max_records) = (self.terms.cipher, self.terms.max_records);
        let file = sumac_vault::init(&Disk::real(), &self.dir, &addresses, cipher, max_records)?;
        let (path, dir) = (self.dir.join(VAULT_FILE), self.dir.display());
        let path = path.display().to_string();
        let addresses = file.parties.map(|party| party.address);
        let text = format!(
            "Made {dir}/0, {dir}/1 and {dir}/2. Give each to one operator, and keep no copy: whoever \
             has two sees who reads what. Clients need {path}."
        );
        context.print(&json!({ "vault": path, "parties": addresses }), text)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Keygen {
    pub(super) fn run(self, context: &Context) -> Result<ExitCode> {
        let Member { address, .. } = sumac_vault::make_key(&Disk::real(), &self.dir, &self.listen)?;
        let path = self.dir.join(PARTY_FILE).display().to_string();
        let text =
            format!("Made a key. Send {path} to the other two operators, and back up key.pem.");
        context.print(&json!({ "party": path, "address": address }), text)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Assemble {
    pub(super) fn run(self, context: &Context) -> Result<ExitCode> {
        let read = |number: usize| Member::read(&self.parties[number]);
        let (parties, terms) = ([read(0)?, read(1)?, read(2)?], self.terms);
        let text = sumac_vault::assemble(parties, terms.cipher, terms.max_records)?.to_toml();
        let path = self.out.display().to_string();
        NewFile::create(&self.out, "a vault's file")?.write_text(&text)?;
        let text = format!("Made {path}. Each party needs it as {VAULT_FILE} in its folder.");
        context.print(&json!({ "vault": path }), text)?;
        Ok(ExitCode::SUCCESS)
    }
}
