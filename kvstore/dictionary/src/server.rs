//! Builds the parts of a sequencer or an archive, and owns their life.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use sumac_circuits::Program;
use sumac_client::dictionary::Dictionary;
use sumac_dictionary::{Genesis, Key, SignedHeader, Snapshot};
use sumac_server::metrics::{Reading, disk_free, gauges};
use sumac_server::{Listener, Tasks, blocking};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::archive::Archive;
use crate::folder::Folder;
use crate::follower::{self, Follower};
use crate::grpc::Calls;
use crate::options::{ArchiveOptions, Options, SequencerOptions};
use crate::program::Runner;
use crate::publisher::Publisher;
use crate::sequencer::{Job, Sequencer};
use crate::share::Share;
use crate::{Error, Result};

/// How often the store's journal is held against its records.
const PRUNING: Duration = Duration::from_secs(60);

/// A running sequencer or archive. Dropping it tells its tasks to stop, and [`Self::shutdown`] also waits.
pub struct Server {
    address: SocketAddr,
    monitor: Monitor,
    tasks: Tasks<Error>,
}

/// It only reads.
#[derive(Clone)]
struct Monitor {
    folder: Folder,
    archive: Arc<Archive>,
    published: Option<Arc<AtomicU64>>,
    has_evidence: Arc<AtomicBool>,
}

impl Server {
    /// Locks the sequencer's folder `root`, and starts to listen. Its program is one of `programs`.
    pub async fn sequencer(
        root: &Path,
        programs: &[Program],
        options: Options,
        own: SequencerOptions,
    ) -> Result<Self> {
        options.server.check()?;
        let folder = Folder::open(&options.disk, root)?;
        if let Some(binding) = folder
            .genesis()
            .binding()
            .filter(|_| own.registry.is_none())
        {
            return Err(Error::Invalid(format!(
                "the dictionary's genesis names the registry {}; give --registry and --policy",
                binding.registry
            )));
        }
        let key = folder.key()?;
        let (archive, follower) = recover(&folder, programs).await?;
        if archive.share() != Share::ALL {
            return Err(Error::Invalid(format!(
                "{root:?} keeps only the buckets {}, and a sequencer needs all",
                archive.share()
            )));
        }
        let publisher = match own.registry {
            Some(registry) => Some(Publisher::new(registry, key.clone(), archive.clone()).await?),
            None => None,
        };
        let (queue, jobs) = mpsc::unbounded_channel();
        let mut server = Self::listen(folder, archive.clone(), Some(queue), options).await?;
        let sequencer = Sequencer {
            validator: follower.validator,
            runner: follower.runner,
            key,
            archive,
        };
        let stop = server.tasks.stop.clone();
        (server.tasks).spawn(sequencer.run(jobs, own.block_interval, stop.clone()));
        if let Some(publisher) = publisher {
            server.monitor.published = Some(publisher.published.clone());
            server.tasks.spawn(publisher.run(stop));
        }
        Ok(server)
    }

    /// Locks the archive in `root`, or makes one there, and starts to listen and to follow.
    pub async fn archive(
        root: &Path,
        programs: &[Program],
        options: Options,
        own: ArchiveOptions,
    ) -> Result<Self> {
        options.server.check()?;
        let folder = match Folder::find_own(&options.disk, root, own.dictionary)? {
            Some(folder) => folder,
            None => make_archive(root, programs, &options, &own).await?,
        };
        let source = (own.source).dictionary_of(folder.genesis().clone(), &own.archives)?;
        let (archive, follower) = recover(&folder, programs).await?;
        if let Some(share) = own.share.filter(|share| *share != archive.share()) {
            return Err(Error::Invalid(format!(
                "{root:?} keeps the buckets {}; for {share}, choose a new folder",
                archive.share()
            )));
        }
        let mut server = Self::listen(folder, archive, None, options).await?;
        let (monitor, stop) = (server.monitor.clone(), server.tasks.stop.clone());
        server.tasks.spawn(follow(follower, source, monitor, stop));
        Ok(server)
    }

    async fn listen(
        folder: Folder,
        archive: Arc<Archive>,
        queue: Option<mpsc::UnboundedSender<Job>>,
        options: Options,
    ) -> Result<Self> {
        let (listener, mut tasks) = (Listener::public(&options.server).await?, Tasks::default());
        let address = listener.address();
        let calls = Calls::new(archive.clone(), queue, tasks.stop.clone())?;
        tasks.spawn(calls.serve(listener, options.server.tokens));
        tasks.spawn(prune(archive.clone(), tasks.stop.clone()));
        let monitor = Monitor {
            folder,
            archive,
            published: None,
            has_evidence: Arc::default(),
        };
        Ok(Self {
            address,
            monitor,
            tasks,
        })
    }

    /// Its dictionary.
    pub fn genesis(&self) -> &Arc<Genesis> {
        self.monitor.folder.genesis()
    }

    /// Its last block.
    pub fn head(&self) -> SignedHeader {
        *self.monitor.archive.head().borrow()
    }

    /// The buckets that it keeps.
    pub fn share(&self) -> Share {
        self.monitor.archive.share()
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Damages the archive for good, so that it lies about a key's value. That is for showing that clients
    /// notice.
    pub fn forge_for_demo(&self, key: &Key, value: Vec<u8>) -> Result<()> {
        Ok(self.monitor.archive.forge(key, value)?)
    }

    /// Its metrics, for Prometheus.
    pub fn metrics(&self) -> prometheus_client::registry::Registry {
        let monitor = self.monitor.clone();
        gauges("sumac_dictionary", move || monitor.gauges())
    }

    /// Waits until it stops by itself. [`Self::shutdown`] then says why.
    pub async fn ended(&self) {
        self.tasks.stop.cancelled().await;
    }

    /// Stops, and unlocks the folder.
    pub async fn shutdown(mut self) -> Result<()> {
        let (ended, archive) = (self.tasks.join().await, self.monitor.archive.clone());
        let closed = blocking(move || archive.close()).await?;
        ended.and(closed.map_err(Error::from))
    }
}

async fn recover(folder: &Folder, programs: &[Program]) -> Result<(Arc<Archive>, Follower)> {
    let (folder, programs) = (folder.clone(), programs.to_vec());
    let recovered = blocking(move || {
        let runner = Runner::among(&programs, folder.genesis())?;
        let (archive, validator) = folder.archive()?;
        let follower = Follower {
            folder,
            validator,
            runner,
        };
        Ok((archive.into(), follower))
    });
    recovered.await?
}

/// Makes an archive that has only block 0.
async fn make_archive(
    root: &Path,
    programs: &[Program],
    options: &Options,
    own: &ArchiveOptions,
) -> Result<Folder> {
    let source = (own.source.dictionary(Some(own.dictionary), &own.archives)).await?;
    let genesis = source.genesis().clone();
    Runner::among(programs, &genesis)?;
    let start = source.join(Snapshot::first_digest(&genesis)).await?;
    let first = source.blocks(0..=0, false).await?.blocks.pop();
    let first = first.filter(|block| block.head.header == start.head().header);
    let first = first.ok_or_else(|| Error::invalid("the server's block 0 is not the genesis's"))?;
    let share = own.share.unwrap_or(Share::ALL);
    Folder::make(&options.disk, root, genesis, |it| {
        it.make_archive(share, &first, &start)
    })
}

/// An archive that meets an invalid block goes on serving the last valid state, which its users need then
/// more than ever.
async fn follow(
    mut follower: Follower,
    source: Dictionary,
    monitor: Monitor,
    stop: CancellationToken,
) -> Result<()> {
    let next = |follower: &Follower| follower.validator.head().number() + 1;
    while let Some(news) = follower::news(&source, next(&follower), &stop).await {
        let (archive, stopping) = (monitor.archive.clone(), stop.clone());
        let taken = blocking(move || {
            let blocks = (news.blocks.into_iter()).take_while(|_| !stopping.is_cancelled());
            let taken = follower.take(blocks, &news.head, |block, step| {
                Ok(archive.append(block, &step.base, &step.delta)?)
            });
            taken.map(|()| follower)
        });
        follower = match taken.await? {
            Err(error @ Error::Fraud { .. }) => {
                tracing::error!(%error, "following no further");
                monitor.has_evidence.store(true, Ordering::Relaxed);
                stop.cancelled().await;
                break;
            }
            other => other?,
        };
    }
    Ok(())
}

async fn prune(archive: Arc<Archive>, stop: CancellationToken) -> Result<()> {
    while (stop.run_until_cancelled(tokio::time::sleep(PRUNING)).await).is_some() {
        let archive = archive.clone();
        blocking(move || archive.prune()).await??;
    }
    Ok(())
}

impl Monitor {
    fn gauges(&self) -> Vec<Reading> {
        let header = self.archive.head().borrow().header;
        let gauges = [
            ("block", "The last block.", header.number),
            (
                "transactions",
                "Transactions in all blocks.",
                header.transactions,
            ),
            (
                "buckets",
                "Buckets of the dictionary.",
                self.archive.buckets() as u64,
            ),
            (
                "invalid_block",
                "1 once an archive has evidence against the sequencer.",
                self.has_evidence.load(Ordering::Relaxed).into(),
            ),
        ];
        let unpublished = self.published.as_ref().map(|published| {
            let count = (header.number + 1).saturating_sub(published.load(Ordering::Relaxed));
            (
                "unpublished",
                "Blocks that the registry does not vouch for yet.",
                count,
            )
        });
        let others = unpublished.into_iter().chain(disk_free(&self.folder.root));
        gauges.into_iter().chain(others).collect()
    }
}
