//! The Groth16 backend. The `batcher` proves requests as they come, and the `mappers` prove an
//! epoch's snapshot. Both get every blinding from `blindings`, and make no sum of their own.

mod batcher;
mod blindings;
mod mappers;
mod proofs;
mod queues;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sumac_primitives::ExecutedRequest;

use self::batcher::Batcher;
use self::blindings::Blindings;
use self::mappers::Mappers;
use self::proofs::{ProofWriter, Request};
use super::{Audited, Driver, Setup, Unproven};
use crate::Result;
use crate::supervisor::Shutdown;

pub(super) struct Groth16 {
    blindings: Arc<Blindings>,
    batcher: Batcher,
    mappers: Mappers,
    shutdown: Shutdown,
}

impl Groth16 {
    pub(super) fn new(setup: Setup<'_>) -> Result<Self> {
        let Setup {
            charter,
            store,
            trace,
            ..
        } = setup;
        let blindings = Arc::new(Blindings::new(
            setup.blinding_secret,
            charter.service(),
            setup.closed,
        )?);
        let proofs = Arc::new(ProofWriter {
            machine: setup.machine.clone(),
            params: charter.genesis().params().to_vec(),
            jobs: setup.jobs.clone(),
            trace: trace.clone(),
            counters: setup.counters.clone(),
        });
        let release = charter.release();
        Ok(Self {
            batcher: Batcher::new(release, setup.batch_wait, proofs.clone()),
            mappers: Mappers::new(release, store.clone(), blindings.clone(), proofs)?,
            blindings,
            shutdown: setup.shutdown.clone(),
        })
    }
}

impl Driver for Groth16 {
    fn request(&self, epoch: u64, executed: ExecutedRequest, unproven: Option<Unproven>) {
        let blinding = self.blindings.count(epoch, &executed);
        if let Some(Unproven { method, public }) = unproven {
            let request = Request {
                executed,
                public,
                blinding,
            };
            self.batcher.push(method, epoch, request);
        }
    }

    fn cut(&self, epoch: u64) {
        self.batcher.cut(epoch);
    }

    fn run(&self) -> BoxFuture<'_, Result<()>> {
        self.batcher.run(&self.shutdown).boxed()
    }

    fn audit(&self, epoch: u64) -> BoxFuture<'_, Result<Audited>> {
        Box::pin(async move {
            self.mappers.map(epoch, &self.shutdown).await?;
            Ok(self.blindings.close(epoch))
        })
    }

    fn audit_size(&self, epoch: u64) -> Option<u64> {
        self.mappers.count_of(epoch)
    }
}
