//! Cuts an epoch, has it audited, and closes it. One epoch is audited at a time, and requests go on
//! meanwhile.

use std::future::pending;
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sumac_kvstore::{Pace, Store};
use sumac_trace::SigningKey;
use sumac_trace::internal::{Cut, Entry, NetBlinding, Prefix};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use crate::backend::{Audited, Driver};
use crate::closed::ClosedEpoch;
use crate::counters::Counters;
use crate::replies::Replies;
use crate::supervisor::Shutdown;
use crate::trace::Trace;
use crate::{Error, Result};

/// Each close reads back the trace that is new to it. Up to this much, it reads the older too.
const MAX_REREAD_BYTES: u64 = 4 << 20;

/// How the rest of the service asks for audits, and follows them.
pub(crate) struct Audits {
    store: Arc<Store>,
    shutdown: Shutdown,
    /// The `seq` through which someone waits for an audit.
    wanted: watch::Sender<u64>,
    /// The last `seq` of the last epoch that is closed and pruned.
    finished: watch::Sender<u64>,
}

impl Audits {
    pub(crate) fn new(closed: &ClosedEpoch, store: Arc<Store>, shutdown: Shutdown) -> Self {
        Self {
            store,
            shutdown,
            wanted: watch::Sender::new(0),
            finished: watch::Sender::new(closed.last_seq),
        }
    }

    /// Waits until every request answered so far is audited, and returns the last `seq` that is.
    pub(crate) async fn of_answered(&self) -> Result<u64> {
        self.through(self.store.progress().seq).await
    }

    /// The same for every request committed so far, whether it is durable yet or not.
    pub(crate) async fn of_committed(&self) -> Result<u64> {
        self.through(self.store.pending_progress().seq).await
    }

    async fn through(&self, seq: u64) -> Result<u64> {
        self.wanted.send_modify(|wanted| *wanted = seq.max(*wanted));
        let mut finished = self.finished.subscribe();
        let audited = finished.wait_for(|audited| *audited >= seq);
        let audited = self.shutdown.unless(audited).await?;
        audited.map(|audited| *audited).map_err(|_| Error::Stopped)
    }
}

pub(crate) struct Auditor {
    pub(crate) audits: Arc<Audits>,
    /// How long after an audit the next one is due by itself, if ever.
    pub(crate) interval: Option<Duration>,
    /// The operator's key in force.
    pub(crate) key: SigningKey,
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) store: Arc<Store>,
    pub(crate) replies: Arc<Replies>,
    pub(crate) trace: Arc<Trace>,
    pub(crate) counters: Arc<Counters>,
}

impl Auditor {
    /// `cuts` gives each cut after `closed`, once the trace and the backend have it.
    pub(crate) async fn run(
        self,
        mut closed: ClosedEpoch,
        mut cuts: mpsc::UnboundedReceiver<Cut>,
        shutdown: Shutdown,
    ) -> Result<()> {
        let mut unread = self.trace.origin();
        loop {
            // After a restart the journal may hold the next cut already.
            if self.store.pending_progress().cuts == closed.epoch {
                shutdown.unless(self.due(closed.last_seq)).await?;
                let cut = |store: &mut Arc<Store>| Ok(store.cut(|_, _| Vec::new())?);
                shutdown
                    .persist("cut an epoch", self.store.clone(), cut)
                    .await?;
            }
            let cut = shutdown.unless(cuts.recv()).await?.ok_or(Error::Stopped)?;
            let (started, Cut { epoch, last_seq }) = (Instant::now(), cut);
            let Audited { blinding, carried } = self.driver.audit(epoch).await?;
            let proven = self.trace.until(|progress| progress.proven >= last_seq);
            shutdown.unless(proven).await?;
            // Nothing is signed over, or pruned for, before the files are seen to hold it.
            let read = self.read_back(unread, &shutdown).await?;
            shutdown.unless(self.close(cut, blinding)).await??;
            let read = self.read_back(read, &shutdown).await?;
            if read.bytes - unread.bytes > MAX_REREAD_BYTES {
                unread = read;
            }
            let before = closed.last_seq;
            closed = ClosedEpoch {
                epoch,
                last_seq,
                carried,
            };
            self.prune(before, closed.clone(), &shutdown).await?;
            self.counters
                .audits
                .observe(started.elapsed().as_secs_f64());
            tracing::info!(epoch, audited = last_seq, took = ?started.elapsed(), "closed an epoch");
            self.audits.finished.send_replace(last_seq);
        }
    }

    /// Waits until there are requests after `audited`, and someone or the timer wants them audited.
    async fn due(&self, audited: u64) {
        let mut wanted = self.audits.wanted.subscribe();
        let timer = async {
            let Some(interval) = self.interval else {
                return pending().await;
            };
            // By the checkpoint's age, so that restarts do not put the audit off.
            let age = self
                .store
                .checkpoint_time()
                .ok()
                .and_then(|time| time.elapsed().ok());
            sleep(interval.saturating_sub(age.unwrap_or(interval))).await;
            while self.store.progress().seq <= audited {
                sleep(interval).await;
            }
        };
        tokio::select! {
            _ = wanted.wait_for(|wanted| *wanted > audited) => {}
            () = timer => {}
        }
    }

    async fn read_back(&self, start: Prefix, shutdown: &Shutdown) -> Result<Prefix> {
        let read =
            |(trace, start): &(Arc<Trace>, Prefix), pace: &Pace| trace.read_back(*start, pace);
        let state = (self.trace.clone(), start);
        shutdown
            .read("read the trace back", NonZero::<u64>::MAX, state, read)
            .await
    }

    /// Reveals the net blinding of an epoch that is proven, and waits until that is durable.
    async fn close(&self, cut: Cut, blinding: NetBlinding) -> Result<()> {
        let trace = &self.trace;
        // No cut is open if the epoch was closed before a crash, and then nothing is signed.
        trace
            .append_with(|chain| chain.sign_close(&self.key, blinding).map(Entry::Close))
            .map_err(|violation| Error::Unbalanced {
                epoch: cut.epoch,
                cause: violation.to_string(),
            })?;
        trace.until(|progress| progress.epochs >= cut.epoch).await;
        Ok(())
    }

    /// `before` is the last `seq` of the epoch before.
    async fn prune(&self, before: u64, closed: ClosedEpoch, shutdown: &Shutdown) -> Result<()> {
        let state = (self.replies.clone(), self.store.clone(), before, closed);
        let pruned = shutdown.persist("prune the journal", state, |state| {
            let (replies, store, before, closed) = state;
            replies.secure(*before, closed.last_seq)?;
            closed.save(store)
        });
        pruned.await.map(drop)
    }
}
