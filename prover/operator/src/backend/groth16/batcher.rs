//! Turns waiting requests into batch proofs.
//!
//! A batch is closed only when a prover is free for it. So a lone request is proven at once, in the
//! smallest circuit, and under load every batch fills while it waits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sumac_primitives::groth16::CircuitId;
use sumac_trace::Release;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::timeout_at;

use super::proofs::{ProofWriter, Request};
use super::queues::{Queues, Waiting};
use crate::Result;
use crate::jobs::{AppendOrder, beside};
use crate::supervisor::Shutdown;

pub(super) struct Batcher {
    queues: Mutex<Queues<Request>>,
    changed: Notify,
    proofs: Arc<ProofWriter>,
}

impl Batcher {
    pub(super) fn new(release: &Release, wait: Duration, proofs: Arc<ProofWriter>) -> Self {
        let mut sizes = vec![Vec::new(); release.schema().methods.len()];
        for circuit in release.circuits() {
            if let CircuitId::Batch { method, size } = circuit.id {
                sizes[usize::from(method)].push(size);
            }
        }
        Self {
            queues: Mutex::new(Queues::new(sizes, wait)),
            changed: Notify::new(),
            proofs,
        }
    }

    pub(super) fn push(&self, method: u8, epoch: u64, item: Request) {
        let (seq, since) = (item.executed.seq.get(), Instant::now());
        let waiting = Waiting {
            seq,
            epoch,
            since,
            item,
        };
        self.queues.lock().push(method, waiting);
        self.changed.notify_one();
    }

    pub(super) fn cut(&self, epoch: u64) {
        self.queues.lock().cut(epoch);
        self.changed.notify_one();
    }

    pub(super) async fn run(&self, shutdown: &Shutdown) -> Result<()> {
        let mut orders = BTreeMap::<u8, AppendOrder>::new();
        let mut jobs = JoinSet::new();
        loop {
            let next = async {
                self.due().await;
                self.proofs.jobs.acquire().await
            };
            let permit = shutdown.unless(beside(&mut jobs, next)).await??;
            let batch = self.queues.lock().take(Instant::now());
            if let Some(batch) = batch {
                let turn = orders.entry(batch.method).or_default().join();
                jobs.spawn(self.proofs.clone().batch(batch, permit, turn));
            }
        }
    }

    async fn due(&self) {
        loop {
            let due = self.queues.lock().next_due();
            match due {
                Some(due) if due <= Instant::now() => return,
                Some(due) => _ = timeout_at(due.into(), self.changed.notified()).await,
                None => self.changed.notified().await,
            }
        }
    }
}
