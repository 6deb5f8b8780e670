//! `sumac vault keep` and `sumac vault list`

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use serde_json::json;
use sumac_client::DisclosureFile;
use sumac_client::vault::Disclosures;

use crate::context::Context;
use crate::vault_args::Owner;
use crate::{disclosure_folder, output};

/// Add disclosures from files to a wallet's list in the vault, as `sumac call --vault` does
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac vault keep paid.disclosure --vault vault.toml --wallet my.wallet")]
pub(super) struct Keep {
    /// From `sumac call --disclosure` or `sumac history --disclosures`
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    owner: Owner,
}

/// List the disclosures that a wallet keeps in the vault, from the oldest on
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac vault list --disclosures found --vault vault.toml --wallet my.wallet")]
pub(super) struct List {
    /// Also save each as DIR/SERVICE-SEQ.disclosure, for `sumac-verify disclosure`
    #[arg(long, value_name = "DIR")]
    disclosures: Option<PathBuf>,

    /// Start after this many
    #[arg(long, value_name = "N", default_value_t = 0)]
    after: u32,

    #[command(flatten)]
    owner: Owner,
}

impl Keep {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        let read = |path: &PathBuf| {
            DisclosureFile::read(path).with_context(|| format!("cannot keep {}", path.display()))
        };
        let disclosures = self.files.iter().map(read).collect::<Result<Vec<_>>>()?;
        let mut list = Disclosures::end_of(self.owner.connect().await?).await?;
        for (path, disclosure) in self.files.iter().zip(&disclosures) {
            let path = path.display().to_string();
            (list.append(disclosure).await).with_context(|| format!("cannot keep {path}"))?;
            context.print(&json!({ "kept": path }), format!("kept {path}"))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl List {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        output::unless_unread(self.list(context).await)
    }

    async fn list(&self, context: &Context) -> Result<()> {
        let vault = self.owner.connect().await?;
        if let Some(folder) = &self.disclosures {
            disclosure_folder::create(folder)?;
        }
        let (mut number, mut seen) = (u64::from(self.after), HashSet::new());
        while let Some(disclosure) = Disclosures::get(&vault, number).await? {
            number += 1;
            if !seen.insert(disclosure.to_bytes()) {
                continue;
            }
            let name = disclosure_folder::file_name(&disclosure);
            let path = self.disclosures.as_ref().map(|folder| folder.join(name));
            if let Some(path) = &path {
                disclosure_folder::save(path, &disclosure)?;
            }
            let (request, receipt) = (disclosure.request(), disclosure.receipt());
            let (service, seq) = (receipt.service().to_string(), receipt.seq().get());
            let (caller, method) = (request.caller().to_string(), request.method());
            let json = json!({
                "number": number, "service": service, "seq": seq, "caller": caller, "method": method,
                "file": path.map(|path| path.display().to_string()),
            });
            let text =
                format!("{number}: {caller} {method}, at seq {seq} of the service {service}");
            context.print(&json, text)?;
        }
        if seen.is_empty() {
            context.note(format!(
                "the wallet's list has no disclosure{}",
                match self.after {
                    0 => String::new(),
                    after => format!(" after the first {after}"),
                }
            ));
        }
        Ok(())
    }
}
