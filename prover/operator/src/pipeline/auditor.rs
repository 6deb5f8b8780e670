//! Cuts an epoch, has it audited, and closes it. One epoch is audited at a time, and requests go on
//! meanwhile.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Instant;

use sumac_kvstore::{Pace, Store};
use sumac_trace::SigningKey;
use sumac_trace::internal::{Cut, Entry, NetBlinding, Prefix};
use tokio::sync::{mpsc, watch};

use crate::backend::Driver;
use crate::closed::ClosedEpoch;
use crate::counters::Counters;
use crate::history::History;
use crate::replies::Replies;
use crate::supervisor::Shutdown;
use crate::trace::Trace;
use crate::{Error, Result, memory};

/// Each close reads back the trace that is new to it. Up to this much, it reads the older too.
const MAX_REREAD_BYTES: u64 = 4 << 20;

/// How the rest of the service asks for audits, and follows them.
pub(crate) struct Audits {
    store: Arc<Store>,
    shutdown: Shutdown,
    /// The `seq` through which someone waits for an audit.
    wanted: watch::Sender<u64>,
    /// The last `seq` of the last epoch that is closed, and pruned if that was due.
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
    /// The operator's key in force.
    pub(crate) key: SigningKey,
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) store: Arc<Store>,
    pub(crate) replies: Arc<Replies>,
    pub(crate) history: Option<Arc<History>>,
    pub(crate) trace: Arc<Trace>,
    pub(crate) counters: Arc<Counters>,
}

impl Auditor {
    /// `cuts` gives each cut after `pruned`, once the trace and the backend have it.
    pub(crate) async fn run(
        self,
        mut pruned: Cut,
        mut cuts: mpsc::UnboundedReceiver<Cut>,
        shutdown: Shutdown,
    ) -> Result<()> {
        let (mut closed, mut unread) = (pruned, self.trace.origin());
        loop {
            // After a restart the journal may hold the next cuts already.
            if self.store.pending_progress().cuts == closed.epoch {
                shutdown.unless(self.due(closed.last_seq)).await?;
                let cut = |store: &mut Arc<Store>| Ok(store.cut(|_, _| Vec::new())?);
                shutdown
                    .persist("cut an epoch", self.store.clone(), cut)
                    .await?;
            }
            closed = shutdown.unless(cuts.recv()).await?.ok_or(Error::Stopped)?;
            let (started, Cut { epoch, last_seq }) = (Instant::now(), closed);
            let blinding = self.driver.audit(epoch).await?;
            // Nothing is signed over, or pruned for, before the files are seen to hold it.
            let (is_open, mut read) = (self.trace.durable().epochs < epoch, unread);
            if is_open {
                let proven = self.trace.until(|progress| progress.proven >= last_seq);
                shutdown.unless(proven).await?;
                read = self.read_back(read, &shutdown).await?;
                shutdown.unless(self.close(closed, blinding)).await??;
            }
            if let Some(carried) = self.carried(epoch, &shutdown).await? {
                read = self.read_back(read, &shutdown).await?;
                let checkpoint = ClosedEpoch {
                    epoch,
                    last_seq,
                    carried,
                };
                self.prune(pruned.last_seq, checkpoint, &shutdown).await?;
                pruned = closed;
            }
            if read.bytes - unread.bytes > MAX_REREAD_BYTES {
                unread = read;
            }
            if is_open {
                let took = started.elapsed();
                self.counters.audits.observe(took.as_secs_f64());
                tracing::info!(epoch, audited = last_seq, ?took, "closed an epoch");
            }
            tokio::task::spawn_blocking(memory::release);
            self.audits.finished.send_replace(last_seq);
        }
    }

    /// Waits until there are requests after `audited`, and someone or the backend wants them audited.
    async fn due(&self, audited: u64) {
        let mut wanted = self.audits.wanted.subscribe();
        tokio::select! {
            _ = wanted.wait_for(|wanted| *wanted > audited) => {}
            () = self.driver.due(audited) => {}
        }
    }

    async fn carried(&self, epoch: u64, shutdown: &Shutdown) -> Result<Option<Vec<u8>>> {
        let ask = |(driver, epoch): &mut (Arc<dyn Driver>, u64)| driver.carried(*epoch);
        let asked = shutdown.persist("prune the journal", (self.driver.clone(), epoch), ask);
        Ok(asked.await?.1)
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
        trace
            .append_with(|chain| chain.sign_close(&self.key, blinding).map(Entry::Close))
            .map_err(|violation| Error::Unbalanced {
                epoch: cut.epoch,
                cause: violation.to_string(),
            })?;
        trace.until(|progress| progress.epochs >= cut.epoch).await;
        Ok(())
    }

    /// `before` is the last `seq` that is pruned already.
    async fn prune(&self, before: u64, closed: ClosedEpoch, shutdown: &Shutdown) -> Result<()> {
        let kept = (self.replies.clone(), self.history.clone());
        let state = (kept, self.store.clone(), before, closed);
        let pruned = shutdown.persist("prune the journal", state, |state| {
            let ((replies, history), store, before, closed) = state;
            replies.secure(*before, closed.last_seq)?;
            if let Some(history) = history {
                history.secure(*before, closed.last_seq)?;
            }
            closed.save(store)
        });
        pruned.await.map(drop)
    }
}
