//! Builds the parts of a party, and owns their life: one run after another.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rand::Rng;
use rand::rngs::OsRng;
use sumac_doram::Peer;
use sumac_kvstore::{Disk, FolderLock, lock_folder};
use sumac_proto::vault::v1::AccessReply;
use sumac_server::metrics::{Reading, disk_free, gauges};
use sumac_server::{Listener, Tasks, Tokens, blocking};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::folder::Folder;
use crate::grpc::Calls;
use crate::links::Links;
use crate::queue::Queue;
use crate::replica::Replica;
use crate::socket::TlsLink;
use crate::standing::{Phase, Standing};
use crate::{Error, Result};

/// The bounds on the pause before the next run. It doubles while runs fail before they serve.
const PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(3));

/// How a party is served.
#[derive(Clone, Debug)]
pub struct Options {
    /// Where its folder lies.
    pub disk: Disk,
    /// The address for clients and parties alike.
    pub listen: SocketAddr,
    /// Who may call, unless everyone may.
    pub tokens: Option<Tokens>,
    /// The requests a second that each token may make, or all callers together if there are no tokens.
    /// 0 is no limit.
    pub rate: u32,
    /// The most open connections of clients.
    pub connections: usize,
}

impl Options {
    /// For everyone who reaches `listen`, on the real disk.
    pub fn new(listen: SocketAddr) -> Self {
        Self {
            disk: Disk::real(),
            listen,
            tokens: None,
            rate: 0,
            connections: sumac_server::Options::CONNECTIONS,
        }
    }
}

/// A running party. Dropping it tells its tasks to stop, and [`Self::shutdown`] also waits.
pub struct Server {
    address: SocketAddr,
    runner: Runner,
    tasks: Tasks<Error>,
}

/// What a run needs.
#[derive(Clone)]
struct Runner {
    disk: Disk,
    folder: Arc<Folder>,
    queue: Arc<Queue>,
    standing: Arc<Mutex<Standing>>,
}

impl Server {
    /// Locks the folder, and starts to listen. It serves once the other two parties run.
    pub async fn start(folder: Folder, options: Options) -> Result<Self> {
        let lock = lock_folder(&options.disk, folder.root())?;
        let listening = sumac_server::Options {
            listen: options.listen,
            tls: Some(folder.tls()),
            connections: options.connections,
            ..Default::default()
        };
        let (links, diversion) = Links::new(&folder)?;
        let listener = (Listener::public(&listening).await?).with_diversion(diversion);
        let standing = Standing::new(folder.file().max_records);
        let runner = Runner {
            disk: options.disk,
            folder: Arc::new(folder),
            queue: Arc::default(),
            standing: Arc::new(Mutex::new(standing)),
        };
        let (queue, standing) = (runner.queue.clone(), runner.standing.clone());
        let calls = Calls::new(queue, standing, options.tokens, options.rate);
        let (address, mut tasks) = (listener.address(), Tasks::default());
        tasks.spawn(calls.serve(listener, tasks.stop.clone()));
        tasks.spawn(runner.clone().run_on(links, lock, tasks.stop.clone()));
        Ok(Self {
            address,
            runner,
            tasks,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its metrics, for Prometheus.
    pub fn metrics(&self) -> prometheus_client::registry::Registry {
        let runner = self.runner.clone();
        gauges("sumac_vault", move || runner.gauges())
    }

    /// Waits until it stops by itself. [`Self::shutdown`] then says why.
    pub async fn ended(&self) {
        self.tasks.stop.cancelled().await;
    }

    /// Stops, and unlocks the folder.
    pub async fn shutdown(mut self) -> Result<()> {
        self.tasks.join().await
    }
}

impl Runner {
    /// Starts a new run whenever one ends, as the cause may lie with another party, or pass.
    async fn run_on(
        self,
        mut links: Links,
        _lock: FolderLock,
        stop: CancellationToken,
    ) -> Result<()> {
        let (mut pause, mut last_failure) = (PAUSES.0, String::new());
        let waiting = |missing| self.standing.lock().phase = Phase::Waiting(missing);
        while let Some(link) = stop.run_until_cancelled(links.gather(waiting)).await {
            let error = self.run_until_broken(link, &mut links, &stop).await?;
            self.queue.close();
            if self.standing.lock().is_serving() {
                (pause, last_failure) = (PAUSES.0, String::new());
            }
            self.standing.lock().fail(&error);
            if let Error::Disk(sumac_kvstore::Error::UnknownVersion { .. }) = error {
                return Err(error);
            } else if !stop.is_cancelled() && error.to_string() != last_failure {
                last_failure = error.to_string();
                tracing::warn!(%error, "not serving");
            }
            // Parties that start over in step could go on breaking each other's links.
            let spread = pause.mul_f64(rand::thread_rng().gen_range(1.0..1.5));
            stop.run_until_cancelled(sleep(spread)).await;
            pause = PAUSES.1.min(2 * pause);
        }
        Ok(())
    }

    /// Runs on a thread of its own, and returns what has ended the run.
    async fn run_until_broken(
        &self,
        link: TlsLink,
        links: &mut Links,
        stop: &CancellationToken,
    ) -> Result<Error> {
        let (hang_up, runner) = (link.hang_up(), self.clone());
        let mut run = pin!(blocking(move || {
            let Err(error) = runner.run(link);
            error
        }));
        tokio::select! {
            error = &mut run => return Ok(error?),
            () = links.redialled() => {}
            () = stop.cancelled() => {}
        }
        drop(hang_up);
        self.queue.wake();
        Ok(match run.await? {
            Error::Protocol(sumac_doram::Error::Link(_)) => {
                let party = Peer::Previous.of(self.folder.number());
                let cause = std::io::Error::other(format!("party {party} has started over"));
                Error::Protocol(cause.into())
            }
            other => other,
        })
    }

    fn run(&self, link: TlsLink) -> Result<std::convert::Infallible> {
        self.standing.lock().phase = Phase::Restoring;
        let (folder, link) = (&self.folder, Box::new(link));
        let (data, settings) = (folder.data(), folder.settings());
        let mut replica = Replica::restore(
            folder.number(),
            link,
            OsRng.r#gen(),
            (&self.disk, &data),
            settings,
        )?;
        self.queue.open();
        let mut was_idle = true;
        loop {
            self.standing.lock().serve(&replica);
            let batch = self.queue.next_batch(replica.party(), was_idle)?;
            was_idle = batch.is_empty();
            if was_idle {
                replica.require_journal()?;
                continue;
            }
            let parts: Vec<_> = batch.iter().map(|it| it.part.as_slice()).collect();
            let answers = replica.run(parts.concat())?;
            for (waiting, part) in batch.into_iter().zip(answers.parts) {
                let (batch, full) = (answers.batch, answers.is_full);
                // A caller that has left needs no answer.
                _ = waiting.reply.send(Ok(AccessReply { part, batch, full }));
            }
            replica.save_if_merged()?;
        }
    }

    fn gauges(&self) -> Vec<Reading> {
        let standing = self.standing.lock().clone();
        let (serving, waiting) = (standing.is_serving().into(), self.queue.len() as u64);
        let own = [
            ("serving", "1 while all three parties serve.", serving),
            (
                "size",
                "The power of two that covered the records at the last cleansing.",
                standing.size,
            ),
            (
                "max_records",
                "The size at which the vault is full.",
                standing.max_records,
            ),
            (
                "batches",
                "Batches that the vault has run.",
                standing.batches,
            ),
            ("waiting", "Requests that wait for a batch.", waiting),
        ];
        own.into_iter()
            .chain(disk_free(self.folder.root()))
            .collect()
    }
}
