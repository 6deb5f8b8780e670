//! A registry in a scratch folder.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sumac_client::Endpoint;
use sumac_client::registry::{self as client, Action, Change, Descriptor, Policy, Reader, Update};
use sumac_kvstore::Disk;
use sumac_registry::{RegistryId, SigningKey};
use sumac_registry_server::{Folder, Options, Origin, Registry};
use tempfile::TempDir;

/// Only a test that has hung takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work)
        .await
        .expect("it hangs")
}

pub(crate) fn key(holder: u8) -> SigningKey {
    SigningKey::from_seed(&[holder; 32])
}

/// An entry of key 1, with floor 0.
pub(crate) fn entry(name: impl ToString) -> Descriptor {
    Descriptor::named(0, &name.to_string(), key(1).public_key().into())
}

/// Commits close as soon as they can.
pub(crate) fn quick() -> Options {
    let mut options = Options::default();
    options.commit_interval = Duration::ZERO;
    options
}

/// After its first commit, it closes one only when it is urged.
pub(crate) fn manual() -> Options {
    let mut options = Options::default();
    options.commit_interval = Duration::from_secs(3600);
    options
}

pub(crate) struct Site {
    scratch: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) folder: Folder,
    pub(crate) id: RegistryId,
}

impl Site {
    pub(crate) fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("registry");
        let folder = sumac_registry_server::init(&Disk::real(), &root, &Origin::OfKey).unwrap();
        let id = folder.policy().unwrap().registry();
        Self {
            scratch,
            root,
            folder,
            id,
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(crate) fn policy(&self) -> Policy {
        self.folder.policy().unwrap()
    }

    /// Puts `lines` in the place of the policy's witnesses and its quorum.
    pub(crate) fn demand(&self, lines: &str) {
        let text = format!("log {}\n{lines}\n", self.policy().log());
        fs::write(self.folder.policy_path(), text).unwrap();
    }

    pub(crate) async fn start(&self, options: Options) -> Running {
        self.start_from(&self.root, options).await
    }

    pub(crate) async fn start_from(&self, root: &Path, options: Options) -> Running {
        self.connect(Registry::start(root, options).await.unwrap())
            .await
    }

    pub(crate) async fn connect(&self, server: Registry) -> Running {
        let endpoint = Endpoint::new(server.address().to_string());
        let client = endpoint.registry(self.policy()).await.unwrap();
        Running {
            server,
            client,
            id: self.id,
        }
    }
}

pub(crate) struct Running {
    pub(crate) server: Registry,
    pub(crate) client: client::Registry,
    id: RegistryId,
}

impl Running {
    /// An update that follows the entry's last cosigned one.
    pub(crate) async fn next(&self, entry: &Descriptor, action: Action, signer: u8) -> Update {
        let head = soon(self.client.latest(entry.id(self.id)))
            .await
            .unwrap()
            .head;
        let update = Update::new(u64::MAX, [Change::new(self.id, entry, head, action)]);
        update.unwrap().approved_by(self.id, &key(signer))
    }

    /// Returns its commit, once that is proven to have it.
    pub(crate) async fn land(&self, update: &Update) -> u64 {
        let promise = soon(self.client.put(update)).await.unwrap();
        let mut confirmed = std::pin::pin!(soon(self.client.confirm(update, &promise)));
        // One that is not taken up would close the next commit early.
        if self.client.commit().await.unwrap() < promise.commit() {
            tokio::select! {
                done = &mut confirmed => return done.map(|()| promise.commit()).unwrap(),
                () = tokio::time::sleep(Duration::from_millis(20)) => self.server.urge(),
            }
        }
        confirmed.await.map(|()| promise.commit()).unwrap()
    }

    pub(crate) async fn set(&self, entry: &Descriptor, byte: u8) -> Update {
        let update = self.next(entry, Action::Value(vec![byte]), 1).await;
        self.land(&update).await;
        update
    }

    pub(crate) async fn values(&self, entry: &Descriptor) -> Vec<Vec<u8>> {
        let mut reader = Reader::of(self.id, entry).keeping_values();
        soon(self.client.read(&mut reader, u64::MAX)).await.unwrap();
        reader.values().unwrap().into()
    }
}

/// One request of HTTP/1.0. Gives the status and the body.
pub(crate) async fn http(address: SocketAddr, start: &str, body: &[u8]) -> (u16, Vec<u8>) {
    let head = format!("{start} HTTP/1.0\r\nContent-Length: {}\r\n\r\n", body.len());
    let request = [head.as_bytes(), body].concat();
    let exchange = move || {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
        stream.write_all(&request).unwrap();
        // A server that has not read all of a request resets the connection after its answer.
        _ = stream.read_to_end(&mut answer);
        answer
    };
    let answer = tokio::task::spawn_blocking(exchange).await.unwrap();
    let end = answer.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
    let status = str::from_utf8(&answer[9..12]).unwrap().parse().unwrap();
    (status, answer[end + 4..].into())
}
