//! The three parties of a demo's vault, on loopback.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sumac_client::Wallet;
use sumac_client::vault::{Settings, Vault, VaultFile};
use sumac_kvstore::Disk;
use sumac_vault::{Cipher, DEFAULT_MAX_RECORDS, Folder, Options, Server};

use super::printer::Printer;

pub(super) struct Trio {
    root: PathBuf,
    file: VaultFile,
    servers: [Option<Server>; 3],
}

impl Trio {
    /// Makes a vault in `folder`, and starts its parties.
    pub(super) async fn start(printer: &Printer<'_>, folder: &Path) -> Result<Self> {
        let (root, cipher) = (folder.join("vault"), Cipher::default());
        let addresses = ["127.0.0.1:0"; 3].map(String::from);
        let file = sumac_vault::init(
            &Disk::real(),
            &root,
            &addresses,
            cipher,
            DEFAULT_MAX_RECORDS,
        )?;
        let servers = [None, None, None];
        let mut trio = Self {
            root,
            file,
            servers,
        };
        for number in 0..3 {
            trio.start_party(number).await?;
        }
        let [first, second, third] = trio.file.parties.each_ref().map(|it| &it.address);
        printer.fact(format!(
            "a vault's parties listen on {first}, {second} and {third}"
        ))?;
        Ok(trio)
    }

    pub(super) fn folder(&self, number: usize) -> PathBuf {
        self.root.join(number.to_string())
    }

    pub(super) async fn start_party(&mut self, number: usize) -> Result<()> {
        let folder = Folder::open(&Disk::real(), &self.folder(number))?;
        let options = Options::new(self.file.parties[number].address.parse()?);
        self.servers[number] = Some(Server::start(folder, options).await?);
        Ok(())
    }

    pub(super) async fn stop_party(&mut self, number: usize) -> Result<()> {
        if let Some(server) = self.servers[number].take() {
            server.shutdown().await?;
        }
        Ok(())
    }

    /// The vault as the wallet in this file sees it.
    pub(super) async fn connect(&self, wallet: &Path) -> Result<Vault> {
        Ok(Vault::connect(&self.file, &Settings::default(), Wallet::open(wallet)?).await?)
    }

    /// Stops all three, which would otherwise warn of each other's end.
    pub(super) async fn stop(mut self) {
        let [first, second, third] = self.servers.each_mut().map(|server| {
            let server = server.take();
            async { Some(server?.shutdown().await) }
        });
        _ = tokio::join!(first, second, third);
    }
}
