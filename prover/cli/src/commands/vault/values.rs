//! `sumac vault put`, `get` and `delete`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use sumac_client::vault::{Label, MAX_VALUE_BYTES};

use crate::context::Context;
use crate::output::{self, count};
use crate::vault_args::Owner;

/// Store a file of up to 4 KiB under a label, in place of any value that the label had
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac vault put notes notes.txt --vault vault.toml --wallet my.wallet")]
pub(super) struct Put {
    /// Any line of up to 256 characters. Letter case matters, and the vault cannot list labels
    label: Label,

    /// The value, or - for standard input
    file: PathBuf,

    #[command(flatten)]
    owner: Owner,
}

/// Print the value of a label. The exit status is 1 if it has none
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sumac vault get notes --vault vault.toml --wallet my.wallet")]
pub(super) struct Get {
    /// The label that it was stored under
    label: Label,

    #[command(flatten)]
    owner: Owner,
}

/// Remove the value of a label, if it has one
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sumac vault delete notes --vault vault.toml --wallet my.wallet"
)]
pub(super) struct Delete {
    /// The label that it was stored under
    label: Label,

    #[command(flatten)]
    owner: Owner,
}

impl Put {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        let path = self.file.display();
        let value = read(&self.file).with_context(|| format!("cannot read {path}"))?;
        ensure!(
            value.len() <= MAX_VALUE_BYTES,
            "{path} has more than {MAX_VALUE_BYTES} bytes, the most for a value; split it among labels"
        );
        (self.owner.connect().await?.put(&self.label, &value)).await?;
        let text = format!("stored {}", count(value.len() as u64, "byte"));
        context.print(&json!({ "stored": value.len() }), text)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Reads one byte more than a value may have, at most.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path)?),
    };
    let mut value = Vec::new();
    (input.take(MAX_VALUE_BYTES as u64 + 1)).read_to_end(&mut value)?;
    Ok(value)
}

impl Get {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        let value = self.owner.connect().await?.get(&self.label).await?;
        let mut out = io::stdout();
        let printed = match &value {
            // Somebody who shares the wallet may have written it, so a terminal gets it as text.
            _ if context.json() || (value.is_some() && out.is_terminal()) => {
                let text = value
                    .as_deref()
                    .and_then(|bytes| str::from_utf8(bytes).ok());
                let json = json!({ "value": text, "hex": value.as_ref().map(hex::encode) });
                let shown = String::from_utf8_lossy(value.as_deref().unwrap_or_default());
                context.print(&json, shown.trim_end())
            }
            Some(bytes) => (out.write_all(bytes).and_then(|()| out.flush()))
                .context("cannot write to standard output"),
            None => {
                context.note("this wallet has no value under that label");
                Ok(())
            }
        };
        output::unless_unread(printed)?;
        Ok(u8::from(value.is_none()).into())
    }
}

impl Delete {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        self.owner.connect().await?.delete(&self.label).await?;
        context.print(&json!({ "deleted": true }), "the label has no value now")?;
        Ok(ExitCode::SUCCESS)
    }
}
