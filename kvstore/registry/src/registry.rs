//! Builds the parts of a registry, and owns their life.

use std::net::SocketAddr;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sumac_kvstore::Store;
use sumac_registry::RegistryId;
use sumac_server::metrics::{Reading, disk_free, gauges};
use sumac_server::{Listener, Tasks, blocking};
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::admission::Admission;
use crate::committer::{self, Committer};
use crate::cosigning::{Cosigning, Published};
use crate::folder::Folder;
use crate::grpc::Calls;
use crate::options::{Limits, Options};
use crate::tiles::Tiles;
use crate::{Error, Result};

/// How often the store is asked whether it has failed for good.
const WATCH: Duration = Duration::from_secs(1);

/// A running registry. Dropping it tells its tasks to stop, and [`Self::shutdown`] also waits.
pub struct Registry {
    id: RegistryId,
    address: SocketAddr,
    monitor: Monitor,
    tasks: Tasks<Error>,
}

/// It only reads.
#[derive(Clone)]
struct Monitor {
    folder: Folder,
    limits: Limits,
    committer: Arc<Committer>,
    published: Published,
}

impl Registry {
    /// Locks the registry in `root`, runs its journal again, and starts to listen.
    pub async fn start(root: &Path, options: Options) -> Result<Self> {
        let folder = open(root, &options)?;
        let (identity, policy, own) = (folder.identity()?, folder.policy()?, folder.clone());
        let recover = move || {
            let store = Store::open(&own.disk, &own.store(), &sumac_kvstore::Options::default())?;
            let (book, archive) = committer::recover(&own, &identity, &store)?;
            Ok::<_, Error>((identity, Arc::new(store), book, Arc::new(archive)))
        };
        let (identity, store, book, archive) = blocking(recover).await??;
        let (id, mut tasks) = (policy.registry(), Tasks::default());
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get);

        let signer = (id, identity.key.clone());
        let (admission, jobs) = Admission::new(signer, &options, store.clone(), book);
        let admission = Arc::new(admission);
        let committer = Arc::new(Committer {
            signed: watch::Sender::new(committer::sign(&identity, &archive)),
            identity,
            interval: options.commit_interval,
            admission: admission.clone(),
            store: store.clone(),
            archive: archive.clone(),
            urged: Notify::new(),
            stop: tasks.stop.clone(),
        });
        let signed = committer.signed.subscribe();
        let cosigning = Cosigning::new(policy, archive.clone(), options.renewal, signed)?;
        let published = cosigning.published();
        let tiles = Tiles {
            archive: archive.clone(),
            published: published.clone(),
        };
        let listener = Listener::public(&options.server)
            .await?
            .with_web(Arc::new(tiles));
        let (address, mut first) = (listener.address(), published.clone());
        let calls = Calls {
            registry: id,
            admission: admission.clone(),
            store: store.clone(),
            archive,
            published: published.clone(),
            readers: Arc::new(Semaphore::new(threads)),
        };

        // The start cannot fail from here on, so one that does leaves no task behind.
        let stop = tasks.stop.clone();
        let confirmed = async move {
            if first.wait_for(Option::is_some).await.is_err() {
                // The witnesses have shown the folder to be stale, and all stops.
                std::future::pending::<()>().await;
            }
        };
        tasks.spawn(calls.serve(listener, options.server.tokens, stop.clone()));
        tasks.spawn(admission.run(jobs, threads, stop.clone()));
        tasks.spawn(committer.clone().run(confirmed));
        tasks.spawn(cosigning.run(stop.clone()));
        tasks.spawn(watch_store(store, stop));
        let monitor = Monitor {
            folder,
            limits: options.limits,
            committer,
            published,
        };
        Ok(Self {
            id,
            address,
            monitor,
            tasks,
        })
    }

    /// Its id.
    pub fn id(&self) -> RegistryId {
        self.id
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes the open commit as soon as it has an update, whatever the interval.
    pub fn urge(&self) {
        self.monitor.committer.urged.notify_one();
    }

    /// Its metrics, for Prometheus.
    pub fn metrics(&self) -> prometheus_client::registry::Registry {
        let monitor = self.monitor.clone();
        gauges("sumac_registry", move || monitor.gauges())
    }

    /// Waits until it stops by itself. [`Self::shutdown`] then says why.
    pub async fn ended(&self) {
        self.tasks.stop.cancelled().await;
    }

    /// Stops, and unlocks the folder. The open commit stays open.
    pub async fn shutdown(mut self) -> Result<()> {
        let (ended, store) = (
            self.tasks.join().await,
            self.monitor.committer.store.clone(),
        );
        let closed = blocking(move || store.close()).await?;
        ended.and(closed.map_err(Error::from))
    }
}

/// The folder in `root`, if it can be served with these options.
fn open(root: &Path, options: &Options) -> Result<Folder> {
    if options.limits.entries > Limits::MAX_ENTRIES {
        let most = Limits::MAX_ENTRIES;
        return Err(Error::Invalid(format!(
            "a registry holds at most {most} entries"
        )));
    }
    options.server.check()?;
    let folder = Folder::open(&options.disk, root)?;
    if folder.status()?.is_backup {
        return Err(Error::Invalid(format!(
            "{root:?} is a backup, which is never served; make a registry from it with `sumac restore`"
        )));
    }
    Ok(folder)
}

/// Fails once the store has failed for good.
async fn watch_store(store: Arc<Store>, stop: CancellationToken) -> Result<()> {
    let pause = || stop.run_until_cancelled(tokio::time::sleep(WATCH));
    while pause().await.is_some() {
        store
            .health()
            .or_else(|error| error.is_transient().then_some(()).ok_or(error))?;
    }
    Ok(())
}

impl Monitor {
    fn gauges(&self) -> Vec<Reading> {
        let Committer {
            admission,
            store,
            signed,
            ..
        } = &*self.committer;
        let (journal, commit) = (store.progress(), signed.borrow().commit());
        let cosigned = self
            .published
            .borrow()
            .as_ref()
            .map(|it| it.checkpoint.commit());
        let gauges = [
            ("updates", "Updates that are promised.", journal.seq),
            (
                "waiting",
                "Updates in the open commit.",
                journal.seq - journal.cut_seq,
            ),
            ("commit", "The last commit that is signed.", commit),
            (
                "uncosigned",
                "Commits that no quorum has cosigned since the start.",
                cosigned.map_or(commit + 1, |cosigned| commit.saturating_sub(cosigned)),
            ),
            (
                "entries",
                "Entries.",
                admission.book(|book| book.entries.count()),
            ),
            (
                "entries_limit",
                "The count past which no entry is made.",
                self.limits.entries.into(),
            ),
            (
                "disk_failing",
                "1 while the journal cannot be written.",
                store.health().is_err().into(),
            ),
        ];
        gauges
            .into_iter()
            .chain(disk_free(&self.folder.root))
            .collect()
    }
}
