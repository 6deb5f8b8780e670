//! A vault's three servers on loopback, and clients of it.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use sumac_client::Wallet;
use sumac_client::vault::{self, CERTIFIED_NAME, Label, Standing, Vault, VaultFile, standings};
use sumac_kvstore::{Disk, Simulation};
use sumac_proto::vault::v1::vault_client::VaultClient;
use tempfile::TempDir;
use tokio::time::{sleep, timeout};
use tonic::transport::{Certificate, Channel, ClientTlsConfig};

use crate::{Cipher, Folder, Options, Server, VAULT_FILE, init};

/// After so long, a test is taken to hang.
pub(super) const HANG: Duration = Duration::from_secs(60);

pub(super) struct Site {
    pub(super) file: VaultFile,
    pub(super) disks: [Simulation; 3],
    /// For each party's next start.
    pub(super) options: [Options; 3],
    pub(super) settings: vault::Settings,
    servers: [Option<Server>; 3],
    folder: TempDir,
}

/// Free ports on a loopback address of this site's own, where nothing takes one while its party is down.
fn addresses() -> [SocketAddr; 3] {
    static SITES: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    let host = Ipv4Addr::new(127, high, low, SITES.fetch_add(1, Ordering::Relaxed));
    let listeners = [(); 3].map(|()| TcpListener::bind((host, 0)).unwrap());
    listeners.each_ref().map(|it| it.local_addr().unwrap())
}

pub(super) fn label(text: &str) -> Label {
    text.parse().unwrap()
}

impl Site {
    /// A vault of which no party runs yet.
    pub(super) fn new(cipher: Cipher) -> Self {
        let (folder, addresses) = (tempfile::tempdir().unwrap(), addresses());
        let (root, names) = (folder.path().join("v"), addresses.map(|it| it.to_string()));
        let disks = [0, 1, 2].map(Simulation::new);
        Self {
            file: init(&disks[0].disk(), &root, &names, cipher, 1 << 13).unwrap(),
            options: [0, 1, 2].map(|party| Options {
                disk: disks[party].disk(),
                ..Options::new(addresses[party])
            }),
            settings: vault::Settings::default(),
            servers: Default::default(),
            disks,
            folder,
        }
    }

    pub(super) async fn serving() -> Self {
        let mut site = Self::new(Cipher::LowMc);
        site.start_all().await;
        site
    }

    pub(super) fn root(&self, party: usize) -> PathBuf {
        self.folder.path().join(format!("v/{party}"))
    }

    pub(super) fn folder(&self, party: usize) -> Folder {
        Folder::open(&Disk::real(), &self.root(party)).unwrap()
    }

    /// Gives a party the vault's file, as it now is.
    pub(super) fn hand_out_file(&self, party: usize) {
        std::fs::write(self.root(party).join(VAULT_FILE), self.file.to_toml()).unwrap();
    }

    pub(super) async fn start(&mut self, party: usize) {
        let server = Server::start(self.folder(party), self.options[party].clone());
        self.servers[party] = Some(server.await.unwrap());
    }

    /// Starts those that are not running, and waits until all serve.
    pub(super) async fn start_all(&mut self) {
        for party in 0..3 {
            if self.servers[party].is_none() {
                self.start(party).await;
            }
        }
        let is_serving = |standing: &Standing| standing.as_ref().is_ok_and(|it| it.serving);
        self.until(|all| all.iter().all(is_serving)).await;
    }

    pub(super) fn server(&self, party: usize) -> &Server {
        self.servers[party].as_ref().unwrap()
    }

    pub(super) async fn stop(&mut self, party: usize) -> crate::Result<()> {
        let server = self.servers[party].take().unwrap();
        timeout(HANG, server.shutdown()).await.unwrap()
    }

    pub(super) async fn stop_all(&mut self) {
        for party in 0..3 {
            self.stop(party).await.unwrap();
        }
    }

    /// Waits until the parties say something of themselves.
    pub(super) async fn until(&self, holds: impl Fn(&[Standing; 3]) -> bool) {
        let started = std::time::Instant::now();
        loop {
            let all = standings(&self.file, &self.settings).await;
            if holds(&all) {
                return;
            }
            assert!(started.elapsed() < HANG, "{all:?}");
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// Waits until a party's state has these words.
    pub(super) async fn until_says(&self, party: usize, words: &str) {
        let says =
            |all: &[Standing; 3]| all[party].as_ref().is_ok_and(|it| it.state.contains(words));
        self.until(says).await;
    }

    /// The client of the wallet whose secret is all `wallet`.
    pub(super) async fn client(&self, wallet: u8) -> Vault {
        self.client_with(wallet, &self.settings).await
    }

    /// A client that sends nothing twice.
    pub(super) async fn impatient(&self, wallet: u8) -> Vault {
        let settings = vault::Settings {
            patience: Duration::ZERO,
            ..self.settings.clone()
        };
        self.client_with(wallet, &settings).await
    }

    pub(super) async fn client_with(&self, wallet: u8, settings: &vault::Settings) -> Vault {
        let wallet = Wallet::from_secret([wallet; 32]);
        Vault::connect(&self.file, settings, wallet).await.unwrap()
    }

    /// A bare connection to one party.
    pub(super) async fn bare(&self, party: usize) -> VaultClient<Channel> {
        let member = &self.file.parties[party];
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(&member.certificate))
            .domain_name(CERTIFIED_NAME);
        let endpoint = Channel::from_shared(format!("https://{}", member.address)).unwrap();
        VaultClient::new(endpoint.tls_config(tls).unwrap().connect().await.unwrap())
    }
}
