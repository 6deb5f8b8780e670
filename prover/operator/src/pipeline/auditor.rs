//! Cuts an epoch, has it mapped, and closes it. One epoch is audited at a time, and requests go on
//! meanwhile.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use sumac_primitives::groth16::DigestBlinding;
use sumac_trace::internal::{Cut, Entry};
use tokio::sync::{mpsc, watch};

use super::closed::Closed;
use super::feeder::Ended;
use super::mappers::{Sums, map};
use crate::shared::Shared;
use crate::task::lock;
use crate::{Error, Result};

/// How the rest of the service asks for audits, and follows them.
pub(crate) struct Audits {
    /// The `seq` through which someone waits for an audit.
    wanted: watch::Sender<u64>,
    /// The last `seq` of the last epoch that is closed and pruned.
    finished: watch::Sender<u64>,
    /// The latest epoch to be mapped, and its number of mappers.
    mapping: Mutex<(u64, u64)>,
}

impl Audits {
    pub(crate) fn new(closed: &Closed) -> Self {
        Self {
            wanted: watch::Sender::new(0),
            finished: watch::Sender::new(closed.last_seq),
            mapping: Mutex::new((0, 0)),
        }
    }

    pub(super) fn mapping(&self, epoch: u64, mappers: u64) {
        *lock(&self.mapping) = (epoch, mappers);
    }

    /// How many mappers `epoch` takes, once its snapshot is there.
    pub(crate) fn mappers_of(&self, epoch: u64) -> Option<u64> {
        let (mapped, mappers) = *lock(&self.mapping);
        (mapped == epoch).then_some(mappers)
    }
}

/// Waits until request `seq` is audited, and returns the last `seq` that is.
pub(crate) async fn audit(shared: &Shared, seq: u64) -> Result<u64> {
    shared
        .audits
        .wanted
        .send_modify(|wanted| *wanted = seq.max(*wanted));
    let mut finished = shared.audits.finished.subscribe();
    let audited = async {
        finished
            .wait_for(|audited| *audited >= seq)
            .await
            .map(|audited| *audited)
    };
    shared
        .unless_ended(audited)
        .await?
        .map_err(|_| Error::Stopped)
}

pub(super) async fn run(
    shared: Arc<Shared>,
    mut closed: Closed,
    mut cuts: mpsc::UnboundedReceiver<Ended>,
) -> Result<()> {
    let stop = &shared.stop;
    loop {
        // After a restart the journal may hold the next cut already.
        if shared.store.pending_progress().cuts == closed.epoch {
            stop.unless(due(&shared, closed.last_seq)).await?;
            let cut = |shared: &mut Arc<Shared>| Ok(shared.store.cut(|_, _| Vec::new())?);
            stop.persist("cut an epoch", shared.clone(), cut).await?;
        }
        let Ended { cut, batches } = stop.unless(cuts.recv()).await?.ok_or(Error::Stopped)?;
        let started = Instant::now();
        let Sums { kept, dropped } = map(&shared, cut.epoch).await?;
        close(&shared, cut, closed.kept + batches - kept - dropped).await?;

        closed = Closed {
            epoch: cut.epoch,
            last_seq: cut.last_seq,
            kept,
        };
        stop.persist(
            "prune the journal",
            (shared.clone(), closed),
            |(shared, closed)| {
                shared.replies.save(closed.last_seq)?;
                closed.save(&shared.store)
            },
        )
        .await?;
        shared
            .metrics
            .audits
            .observe(started.elapsed().as_secs_f64());
        tracing::info!(epoch = cut.epoch, audited = cut.last_seq, took = ?started.elapsed(), "closed an epoch");
        shared.audits.finished.send_replace(cut.last_seq);
    }
}

/// Waits until there are requests after `audited`, and someone or the timer wants them audited.
async fn due(shared: &Shared, audited: u64) {
    let mut wanted = shared.audits.wanted.subscribe();
    let timer = async {
        let Some(interval) = shared.options.audit_interval else {
            return pending().await;
        };
        loop {
            tokio::time::sleep(interval).await;
            if shared.store.progress().seq > audited {
                return;
            }
        }
    };
    tokio::select! {
        _ = wanted.wait_for(|wanted| *wanted > audited) => {}
        () = timer => {}
    }
}

/// Reveals the epoch's net blinding, once its batches are in, and waits until that is durable.
async fn close(shared: &Shared, cut: Cut, blinding: DigestBlinding) -> Result<()> {
    let (stop, trace) = (&shared.stop, &shared.trace);
    stop.unless(trace.until(|extent| extent.proven >= cut.last_seq))
        .await?;
    let key = &shared.signers[&shared.charter.operator()];
    // No cut is open if the epoch was closed before a crash, and then nothing is signed.
    trace
        .append_with(|chain| chain.sign_close(key, blinding.into()).map(Entry::Close))
        .map_err(|violation| Error::Unbalanced {
            epoch: cut.epoch,
            cause: violation.to_string(),
        })?;
    stop.unless(trace.until(|extent| extent.epochs >= cut.epoch))
        .await
}
