//! Proofs that a request lies under a close, and that close in the tree of all closes.
//!
//! They come from an index of the trace, which is derived: it is neither copied nor mirrored, no
//! request waits for it, and whatever is wrong with it is cut off and made again.

mod builder;
mod column;
mod index;

use std::sync::Arc;
use std::time::Duration;

use sumac_trace::ServiceId;
use sumac_trace::internal::{Inclusion, SignedEpochEnd};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{sleep, timeout};

use self::builder::Builder;
pub(crate) use self::builder::check;
use self::index::Index;
use crate::supervisor::Shutdown;
use crate::task::{DISK_RETRY, blocking};
use crate::trace::Trace;
use crate::{Error, Folder, Result};

const THREADS: usize = 2;
/// How long a call waits for the index to reach the epochs that it asks for.
const CATCH_UP: Duration = Duration::from_secs(2);
/// The longest pause between two attempts to build an index that keeps failing.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Inclusions {
    folder: Folder,
    service: ServiceId,
    trace: Arc<Trace>,
    /// The index, and how many epochs it holds.
    built: watch::Sender<Option<(Index, u64)>>,
    /// A proof has met a row that is wrong.
    doubted: Notify,
    /// Anyone may ask, so few proofs are made at once.
    threads: Arc<Semaphore>,
}

/// What a call gets.
pub(crate) enum Proven {
    Included(Box<Inclusion>),
    /// The trace has no such request in so many epochs.
    Absent,
    /// The index is being made.
    NotYet,
}

impl Inclusions {
    pub(crate) fn new(folder: &Folder, service: ServiceId, trace: Arc<Trace>) -> Self {
        Self {
            folder: Folder::at(&folder.disk.unmirrored(), folder.root()),
            service,
            trace,
            built: watch::Sender::new(None),
            doubted: Notify::new(),
            threads: Arc::new(Semaphore::new(THREADS)),
        }
    }

    /// Proves request `seq` into the tree of the first `epochs` closes.
    pub(crate) async fn prove(&self, seq: u64, epochs: u64) -> Proven {
        let durable = self.trace.durable();
        if !(1..=durable.audited).contains(&seq) || epochs > durable.epochs {
            return Proven::Absent;
        }
        let mut built = self.built.subscribe();
        let enough = built.wait_for(|built| built.as_ref().is_some_and(|at| at.1 >= epochs));
        let enough = timeout(CATCH_UP, enough).await.ok();
        let Some((index, _)) = enough.and_then(|built| built.ok()?.clone()) else {
            return Proven::NotYet;
        };
        let permit = self.threads.clone().acquire_owned().await;
        let proof = blocking(move || {
            // The work goes on if its call is cancelled.
            let _working = permit;
            index.prove(seq, epochs)
        });
        match proof.await {
            Ok(proof) => proof.map_or(Proven::Absent, |proof| Proven::Included(proof.into())),
            Err(error) => {
                if !error.is_transient() && self.built.send_replace(None).is_some() {
                    tracing::warn!(%error, "the trace's index is made again");
                    self.doubted.notify_one();
                }
                Proven::NotYet
            }
        }
    }

    pub(crate) fn has_closed(&self, epoch: u64) -> bool {
        self.trace.durable().epochs >= epoch
    }

    /// The newest close, once that is of `epoch` or a later one.
    pub(crate) async fn newest_close(&self, epoch: u64) -> Result<SignedEpochEnd> {
        self.trace.until(|at| at.epochs >= epoch).await;
        let (mut built, newest) = (self.built.subscribe(), self.trace.durable().epochs);
        let enough = built.wait_for(|built| built.as_ref().is_some_and(|at| at.1 >= newest));
        let found = enough.await.ok().and_then(|built| built.clone());
        let (index, epochs) = found.ok_or(Error::Stopped)?;
        blocking(move || index.close(epochs)).await
    }

    /// Keeps the index up with the trace's closes, until the service stops.
    pub(crate) async fn run(self: Arc<Self>, shutdown: Shutdown) -> Result<()> {
        let (mut pause, mut doubted) = (DISK_RETRY, None);
        loop {
            match self.build(doubted.take(), &shutdown).await {
                Ok(epochs) => (pause, doubted) = (DISK_RETRY, Some(epochs)),
                Err(_) if shutdown.has_begun() => return Ok(()),
                Err(error) => {
                    tracing::warn!(%error, "cannot index the trace; trying again");
                    pause = LONGEST_PAUSE.min(2 * pause);
                }
            }
            self.built.send_replace(None);
            shutdown.unless(sleep(pause)).await?;
        }
    }

    /// Goes on until the index is doubted, and returns how many epochs it had then.
    async fn build(self: &Arc<Self>, doubted: Option<u64>, shutdown: &Shutdown) -> Result<u64> {
        let mut builder = self.recover(u64::MAX, shutdown).await?;
        // If no checksum tells where the fault lies, nothing is kept.
        if doubted == Some(builder.epochs) {
            builder = self.recover(0, shutdown).await?;
        }
        loop {
            let epochs = builder.epochs;
            (self.built).send_replace(Some((builder.index.clone(), epochs)));
            tokio::select! {
                biased;
                () = self.doubted.notified() => return Ok(epochs),
                closed = shutdown.unless(self.trace.until(|at| at.epochs > epochs)) => {
                    if closed.is_err() {
                        return blocking(|| builder.seal()).await.and(Err(Error::Stopped));
                    }
                }
            }
            builder = blocking(move || builder.step().map(|()| builder)).await?;
        }
    }

    async fn recover(self: &Arc<Self>, most: u64, shutdown: &Shutdown) -> Result<Builder> {
        let (this, shutdown) = (self.clone(), shutdown.clone());
        blocking(move || {
            let (trace, is_stopped) = (this.trace.clone(), || shutdown.has_begun());
            Builder::recover(&this.folder, this.service, trace, most, is_stopped)
        })
        .await
    }
}
