//! From the journal to proofs in the trace.
//!
//! The `feeder` follows the durable journal: it copies requests and cuts into the trace, and queues
//! the requests. The `batcher` proves them, and the `auditor` cuts and closes epochs. None keeps
//! anything of its own on disk: after a restart, the trace says which work is done.

mod auditor;
mod batcher;
mod blinding;
mod closed;
mod feeder;
mod mappers;
mod queues;
mod slots;

use std::pin::pin;
use std::sync::Arc;

use sumac_proving::{Job, ProveError};
use sumac_trace::internal::groth16::Proof;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub(crate) use self::auditor::{Audits, audit};
use self::batcher::Batcher;
pub(crate) use self::blinding::Prf;
pub(crate) use self::closed::Closed;
use self::slots::Slot;
pub(crate) use self::slots::Slots;
use crate::service::Tasks;
use crate::shared::Shared;
use crate::{Error, Result};

pub(crate) fn start(shared: &Arc<Shared>, closed: Closed, tasks: &mut Tasks) {
    let batcher = Arc::new(Batcher::new(shared));
    // It holds one cut at most: the auditor makes the next only when it has closed this one.
    let (cuts, cut_feed) = mpsc::unbounded_channel();
    tasks.spawn(feeder::run(
        shared.clone(),
        batcher.clone(),
        cuts,
        closed.epoch + 1,
    ));
    tasks.spawn(batcher.run(shared.clone()));
    tasks.spawn(auditor::run(shared.clone(), closed, cut_feed));
}

/// Proves a job in its slot. The prover has verified what it returns.
async fn prove(shared: &Shared, job: Job, _slot: Slot) -> Result<Proof> {
    shared.prover.prove(job).await.map_err(|error| match error {
        ProveError::Stopped => Error::Stopped,
        error => Error::Proving(error.to_string()),
    })
}

/// Waits for `work`, and meanwhile clears finished jobs away. It fails as soon as one of them does.
async fn beside<T>(jobs: &mut JoinSet<Result<()>>, work: impl Future<Output = T>) -> Result<T> {
    let mut work = pin!(work);
    loop {
        tokio::select! {
            biased;
            Some(outcome) = jobs.join_next() => outcome.map_err(Error::bug)??,
            value = &mut work => return Ok(value),
        }
    }
}
