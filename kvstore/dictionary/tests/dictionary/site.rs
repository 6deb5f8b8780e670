//! A dictionary in a scratch folder, with its servers and a caller.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sumac_client::dictionary::{Dictionary, Record, Reply, Request, Sender};
use sumac_client::{Endpoint, Fr, SigningKey};
use sumac_dictionary::{Ask, Bundle, Genesis, Setup, Transaction};
use sumac_dictionary_server::{
    ArchiveOptions, Folder, InitOptions, Options, Result, Runner, SequencerOptions, Server,
    Stateless, init,
};
use sumac_kvstore::{Disk, Simulation};
use sumac_trace::Hash;
use tempfile::TempDir;

use crate::program::{key_of, program};

pub(crate) const WIDTH: usize = 4;
pub(crate) const WINDOW: u8 = 3;
/// Only a test that has hung takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A method with its two arguments.
pub(crate) type Call = (&'static str, u64, u64);
/// The cells that are present.
pub(crate) type Cells = BTreeMap<u64, u64>;

pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    let work = tokio::time::timeout(PATIENCE, Box::pin(work));
    work.await.expect("it hangs")
}

pub(crate) async fn until(holds: impl Fn() -> bool) {
    soon(async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    })
    .await;
}

/// Waits until `archive` has the last block of `source`.
pub(crate) async fn caught_up(archive: &Server, source: &Server) {
    until(|| archive.head().number() >= source.head().number()).await;
    assert_eq!(archive.head(), source.head());
}

#[track_caller]
pub(crate) fn assert_fails<T>(outcome: Result<T, impl Display>, words: &str) {
    let error = outcome.err().expect("it succeeds").to_string();
    assert!(error.contains(words), "{error}");
}

pub(crate) fn url(server: &Server) -> String {
    format!("http://{}", server.address())
}

/// It gives up as soon as a connection is lost.
pub(crate) fn endpoint(url: &str) -> Endpoint {
    Endpoint::new(url).patience(Duration::ZERO)
}

/// A disk that only notes its syncs, which keeps tests quick.
pub(crate) fn quick_disk() -> Disk {
    Simulation::new(0).disk()
}

pub(crate) fn on(disk: Disk) -> Options {
    Options {
        disk,
        ..Options::default()
    }
}

pub(crate) fn at_once() -> SequencerOptions {
    SequencerOptions {
        block_interval: Duration::ZERO,
        registry: None,
    }
}

pub(crate) fn caller() -> SigningKey {
    SigningKey::from_seed(&[1; 32])
}

pub(crate) fn init_options() -> InitOptions {
    InitOptions {
        setup: Setup::insecure_alone(WIDTH, &mut ChaCha8Rng::seed_from_u64(0)).unwrap(),
        window: WINDOW,
        binding: None,
    }
}

pub(crate) fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path() {
            path if path.is_dir() => copy_folder(&path, &to.join(entry.file_name())),
            path => _ = fs::copy(path, to.join(entry.file_name())).unwrap(),
        }
    }
}

pub(crate) struct Site {
    scratch: TempDir,
    /// The sequencer's folder.
    pub(crate) root: PathBuf,
    pub(crate) folder: Folder,
    pub(crate) genesis: Arc<Genesis>,
    pub(crate) runner: Runner,
}

impl Site {
    pub(crate) fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("sequencer");
        let runner = Runner::new(&program(), Default::default()).unwrap();
        let described = runner.describe().clone();
        let folder = init(&quick_disk(), &root, described, init_options()).unwrap();
        Self {
            scratch,
            root,
            genesis: folder.genesis().clone(),
            folder,
            runner,
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(crate) async fn sequencer(&self) -> Server {
        let started = self.sequencer_in("sequencer", quick_disk());
        started.await.unwrap()
    }

    pub(crate) async fn sequencer_in(&self, name: &str, disk: Disk) -> Result<Server> {
        Server::sequencer(&self.path(name), &[program()], on(disk), at_once()).await
    }

    /// For an archive that follows the first of `urls`, or else the others.
    pub(crate) fn following(&self, urls: &[String]) -> ArchiveOptions {
        ArchiveOptions {
            source: endpoint(&urls[0]),
            archives: urls[1..].to_vec(),
            dictionary: self.genesis.id(),
            share: None,
        }
    }

    /// An archive of `share` that has caught up.
    pub(crate) async fn archive(&self, name: &str, source: &Server, share: &str) -> Server {
        let own = ArchiveOptions {
            share: Some(share.parse().unwrap()),
            ..self.following(&[url(source)])
        };
        let archive = self.archive_in(name, quick_disk(), own).await.unwrap();
        caught_up(&archive, source).await;
        archive
    }

    pub(crate) async fn archive_in(
        &self,
        name: &str,
        disk: Disk,
        own: ArchiveOptions,
    ) -> Result<Server> {
        Server::archive(&self.path(name), &[program()], on(disk), own).await
    }

    pub(crate) async fn validator(&self, name: &str, urls: &[String]) -> Stateless {
        let opened = self.validator_in(name, quick_disk(), urls, None);
        opened.await.unwrap()
    }

    pub(crate) async fn validator_in(
        &self,
        name: &str,
        disk: Disk,
        urls: &[String],
        trusted: Option<Hash>,
    ) -> Result<Stateless> {
        let (root, source, id) = (self.path(name), endpoint(&urls[0]), self.genesis.id());
        let servers = (&source, &urls[1..]);
        Stateless::open((&disk, &root), servers, id, trusted, &[program()]).await
    }

    /// A client that names the first of `urls`, and has the others as archives.
    pub(crate) fn client(&self, urls: &[String]) -> Dictionary {
        let client = endpoint(&urls[0]).dictionary_of(self.genesis.clone(), &urls[1..]);
        client.unwrap()
    }

    pub(crate) fn sender(&self, urls: &[String]) -> Sender<'_> {
        Sender::new(&self.client(urls), &self.runner).unwrap()
    }

    /// Runs each of `calls` once, in order.
    pub(crate) async fn run(&self, sequencer: &Server, calls: &[Call]) -> Vec<Reply> {
        run(&mut self.sender(&[url(sequencer)]), calls).await
    }

    /// Makes a block for each of `cells`, which adds 1 to it.
    pub(crate) async fn blocks(&self, sequencer: &Server, cells: impl IntoIterator<Item = u64>) {
        let mut sender = self.sender(&[url(sequencer)]);
        for cell in cells {
            run(&mut sender, &[("add", cell, 1)]).await;
        }
    }

    /// The cells below `end` that `server` proves to be present, as of its last block.
    pub(crate) async fn cells(&self, server: &Server, end: u64) -> Cells {
        let client = self.client(&[url(server)]);
        read(&client, end, server.head().number()).await.unwrap()
    }
}

pub(crate) async fn sign(
    sender: &mut Sender<'_>,
    calls: &[Call],
) -> Result<Vec<Transaction>, sumac_client::Error> {
    let genesis = sender.dictionary().genesis().clone();
    let args = Vec::from_iter(calls.iter().map(|(_, a, b)| [*a, *b].map(Fr::from)));
    let requests = calls.iter().zip(&args).map(|((method, ..), args)| {
        Request::new(&genesis.program().schema, caller(), method, args).unwrap()
    });
    sender.sign(&Vec::from_iter(requests)).await
}

/// Settles all that can run of `chain`.
pub(crate) async fn settle(sender: &mut Sender<'_>, chain: &[Transaction]) -> Vec<Reply> {
    let mut replies = Vec::new();
    while replies.len() < chain.len() {
        match soon(sender.settle(&chain[replies.len()..])).await.unwrap() {
            some if some.is_empty() => break,
            some => replies.extend(some),
        }
    }
    replies
}

pub(crate) async fn run(sender: &mut Sender<'_>, calls: &[Call]) -> Vec<Reply> {
    let mut replies = Vec::new();
    while replies.len() < calls.len() {
        let chain = soon(sign(sender, &calls[replies.len()..])).await.unwrap();
        replies.extend(settle(sender, &chain).await);
    }
    replies
}

/// `transaction` with fresh contexts.
pub(crate) async fn bundle(client: &Dictionary, transaction: Transaction) -> Bundle {
    let proofs = client.prove(transaction.asks(), client.newest()).await;
    let proofs = proofs.unwrap();
    let bundle = Bundle::new(transaction, |ask| {
        let found = proofs.iter().find(|it| it.proof.ask == ask);
        found.map(|it| it.proof.context.clone()).ok_or(ask)
    });
    bundle.unwrap()
}

/// Checks that `replies` are those of methods that returned `sums`.
#[track_caller]
pub(crate) fn assert_sums(replies: &[Reply], sums: &[u64]) {
    let results = replies.iter().flat_map(|reply| reply.result().unwrap());
    let sums = sums.iter().copied().map(Fr::from);
    assert_eq!(Vec::from_iter(results.copied()), Vec::from_iter(sums));
}

/// The cells below `end`, each proven present or absent.
pub(crate) async fn read(
    client: &Dictionary,
    end: u64,
    at_least: u64,
) -> Result<Cells, sumac_client::Error> {
    let genesis = client.genesis();
    let asks = (0..end).map(|cell| Ask::covering(key_of(genesis, cell)));
    let mut proofs = soon(client.prove(asks, at_least)).await?;
    proofs.sort_by_key(|it| it.proof.ask);
    assert_eq!(proofs.len() as u64, end);
    let present = (0..).zip(proofs).filter_map(|(cell, proven)| {
        let record = Record::at(genesis.program(), proven.proof.ask.key).unwrap();
        let value = record.value_json(proven.value()?).unwrap();
        Some((cell, value.to_string().trim_matches('"').parse().unwrap()))
    });
    Ok(present.collect())
}

/// Has `validator` validate every block through `last`.
pub(crate) async fn validate(validator: &mut Stateless, last: u64) -> Result<()> {
    soon(async {
        while validator.validator().head().number() < last {
            validator.step(last, true).await?;
        }
        Ok(())
    })
    .await
}
