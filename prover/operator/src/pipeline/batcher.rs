//! Turns waiting requests into batch proofs.
//!
//! A batch is closed only when a prover is free for it. So a lone request is proven at once, in the
//! smallest circuit, and under load every batch fills while it waits.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use sumac_primitives::ExecutedRequest;
use sumac_primitives::groth16::{
    BatchJob, BatchStatement, BlindedDigest, CircuitId, DigestBlinding,
};
use sumac_proving::Job;
use sumac_trace::internal::{Entry, groth16 as entry};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::timeout_at;

use super::queues::{Batch, Queues, Waiting};
use super::slots::{Lane, Slot, Turn};
use super::{beside, prove};
use crate::metrics::Stage;
use crate::shared::Shared;
use crate::task::{blocking, lock};
use crate::{Error, Result};

/// A request that waits for its proof.
pub(super) struct Unproven {
    pub(super) executed: ExecutedRequest,
    /// Its public inputs, as a verifier will take them from the trace.
    pub(super) public: sumac_primitives::Slot,
    /// Its term of its batch's blinding.
    pub(super) blinding: DigestBlinding,
}

pub(super) struct Batcher {
    queues: Mutex<Queues<Unproven>>,
    changed: Notify,
}

impl Batcher {
    pub(super) fn new(shared: &Shared) -> Self {
        let release = shared.charter.release();
        let mut sizes = vec![Vec::new(); release.schema().methods.len()];
        for circuit in release.circuits() {
            if let CircuitId::Batch { method, size } = circuit.id {
                sizes[usize::from(method)].push(size);
            }
        }
        Self {
            queues: Mutex::new(Queues::new(sizes, shared.options.batch_wait)),
            changed: Notify::new(),
        }
    }

    pub(super) fn push(&self, method: u8, epoch: u64, item: Unproven) {
        let (seq, since) = (item.executed.seq.get(), Instant::now());
        lock(&self.queues).push(
            method,
            Waiting {
                seq,
                epoch,
                since,
                item,
            },
        );
        self.changed.notify_one();
    }

    pub(super) fn cut(&self, epoch: u64) {
        lock(&self.queues).cut(epoch);
        self.changed.notify_one();
    }

    pub(super) async fn run(self: Arc<Self>, shared: Arc<Shared>) -> Result<()> {
        let mut lanes: Vec<Lane> = shared
            .machine
            .schema()
            .methods
            .iter()
            .map(|_| Lane::default())
            .collect();
        let mut jobs = JoinSet::new();
        loop {
            let next = async {
                self.due().await;
                shared.slots.acquire().await
            };
            let slot = shared.stop.unless(beside(&mut jobs, next)).await??;
            if let Some(batch) = lock(&self.queues).take(Instant::now()) {
                let turn = lanes[usize::from(batch.method)].join();
                jobs.spawn(prove_batch(shared.clone(), batch, slot, turn));
            }
        }
    }

    async fn due(&self) {
        loop {
            let due = lock(&self.queues).next_due();
            match due {
                Some(due) if due <= Instant::now() => return,
                Some(due) => _ = timeout_at(due.into(), self.changed.notified()).await,
                None => self.changed.notified().await,
            }
        }
    }
}

async fn prove_batch(
    shared: Arc<Shared>,
    batch: Batch<Unproven>,
    slot: Slot,
    turn: Turn,
) -> Result<()> {
    let (method, size, count) = (batch.method, batch.size, batch.items.len() as u16);
    let started = Instant::now();
    let prepare = {
        let shared = shared.clone();
        move || {
            shared
                .metrics
                .time(Stage::BatchStatement, || job(&shared, batch))
        }
    };
    let (job, digest) = blocking(prepare).await?;
    let proof = prove(&shared, job, slot).await?;
    shared.metrics.batch_proven(count, size, started.elapsed());
    tracing::debug!(method, size, count, took = ?started.elapsed(), "proved a batch");
    let entry = Entry::Batch(entry::Batch {
        method,
        size,
        count,
        digest,
        proof,
    });
    turn.take(|| {
        shared
            .metrics
            .time(Stage::Append, || shared.trace.append(entry))
    })
    .await
}

/// The job, with public inputs that are the operator's own, and the digest among them.
fn job(shared: &Shared, batch: Batch<Unproven>) -> Result<(Job, BlindedDigest)> {
    let (layout, suite) = (&shared.machine.schema().layout, shared.machine.suite());
    let blinding = batch.items.iter().map(|item| item.blinding).sum();
    let (requests, slots) = batch
        .items
        .into_iter()
        .map(|item| (item.executed, item.public))
        .unzip();
    let job = BatchJob {
        method: batch.method,
        params: shared.charter.genesis().params().to_vec(),
        requests,
        blinding,
    };
    let statement = BatchStatement {
        slots,
        params: job.params.clone(),
        digest: job.digest(layout, suite),
    };
    let inputs = statement.public_inputs(batch.size).map_err(Error::bug)?;
    Ok((Job::batch(batch.size, job, inputs), statement.digest))
}
