//! Carries what a story's characters tell each other through a vault.
//!
//! Two characters share a wallet, and number their messages. So each knows where the next will lie, and
//! nobody else does.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use sumac_client::vault::Label;
use sumac_client::{Fr, Wallet};
use sumac_primitives::{fields_from_bytes, fields_to_bytes};

use super::printer::{Printer, file_name};
use super::trio::Trio;

pub(super) struct Courier {
    trio: Trio,
    folder: PathBuf,
    /// The sender and the receiver of each message so far.
    messages: Vec<[String; 2]>,
}

impl Courier {
    pub(super) async fn start(printer: &Printer<'_>, folder: &Path) -> Result<Self> {
        Ok(Self {
            trio: Trio::start(printer, folder).await?,
            folder: folder.to_owned(),
            messages: Vec::new(),
        })
    }

    pub(super) fn carried(&self) -> u64 {
        self.messages.len() as u64
    }

    pub(super) async fn carry(
        &mut self,
        printer: &Printer<'_>,
        from: &str,
        to: &str,
        leaves: &[Fr],
    ) -> Result<Vec<Fr>> {
        let ends = [from, to].map(file_name);
        let mut pair = ends.clone();
        pair.sort();
        let wallet = self.folder.join(format!("{}.wallet", pair.join("-")));
        if !wallet.exists() {
            Wallet::create(&wallet)?;
        }
        self.messages.push(ends.clone());
        let number = self.messages.iter().filter(|it| **it == ends).count();
        let text = format!("{from}/{number}");
        let label: Label = text.parse()?;

        let sent = fields_to_bytes(leaves);
        self.trio.connect(&wallet).await?.put(&label, &sent).await?;
        let arrived = self.trio.connect(&wallet).await?.get(&label).await?;
        let arrived = arrived.context("the vault has lost a value")?;
        printer.fact(format!(
            "{from} puts {} bytes in the vault as `{text}`, and {to} gets them",
            arrived.len()
        ))?;
        fields_from_bytes(&arrived).context("the vault has changed a value")
    }

    pub(super) async fn stop(self) {
        self.trio.stop().await;
    }
}
