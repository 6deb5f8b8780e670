//! `sumac vault status`

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_client::vault::{VaultFile, standings};

use crate::context::Context;
use crate::output;
use crate::vault_args::VaultArgs;

const TIMEOUT_SECONDS: u64 = 5;

/// Say how each party stands. The exit status is 1 unless all three are serving
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sumac vault status --vault vault/vault.toml")]
pub(super) struct Args {
    #[command(flatten)]
    vault: VaultArgs,
}

impl Args {
    pub(super) async fn run(mut self, context: &Context) -> Result<ExitCode> {
        self.vault.timeout.get_or_insert(TIMEOUT_SECONDS);
        let file = VaultFile::read(&self.vault.vault)?;
        let standings = standings(&file, &self.vault.settings()).await;
        let (mut parties, mut lines) = (Vec::new(), Vec::new());
        for (number, (party, standing)) in file.parties.iter().zip(&standings).enumerate() {
            let (address, (serving, state)) = (
                &party.address,
                match standing {
                    Ok(reply) => (reply.serving, reply.state.clone()),
                    Err(cause) => (false, format!("no answer ({cause})")),
                },
            );
            lines.push(format!("party {number}  {address}  {state}"));
            parties.push(json!({ "address": address, "serving": serving, "state": state }));
        }
        let serving = parties.iter().all(|party| party["serving"] == true);
        let reply = standings[0].as_ref().ok().filter(|_| serving);
        let (size, most) = reply.map(|it| (it.size, it.max_records)).unzip();
        let full = reply.map(|it| it.size >= it.max_records);
        lines.push(match size.zip(most) {
            Some((size, most)) if size >= most => {
                format!("The vault is full, at its size of {size}.")
            }
            Some((size, most)) => format!("The vault's size is {size}, and it is full at {most}."),
            None => "The vault answers only while all three are serving.".to_owned(),
        });
        let json = json!({
            "serving": serving, "size": size, "max_records": most, "full": full, "parties": parties,
        });
        output::unless_unread(context.print(&json, lines.join("\n")))?;
        Ok(u8::from(!serving).into())
    }
}
